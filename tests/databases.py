"""Throwaway databases of both kinds. A conftest.py imports the fixtures that it needs, and `postgresql`."""

import asyncio
import itertools
import os
import shutil
import socket
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path

import pytest

from store.database import Database

KINDS = ("sqlite", "postgresql")

_SETTINGS = "-c fsync=off -c full_page_writes=off -c shared_buffers=16MB -c unix_socket_directories="


class Server:
    """A PostgreSQL on loopback that lives in one temporary directory."""

    def __init__(self, programs, directory, user, settings=_SETTINGS):
        self._programs, self._directory, self._user, self._settings = programs, directory, user, settings
        self._numbers = itertools.count(1)
        self.port = None

    def start(self):
        self._run("initdb", "-D", "data", "-U", "watchbill", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync")
        # Another worker may take the port between our finding it and the server binding it.
        for tries_left in (2, 1, 0):
            self.port = _free_port()
            options = f"-h 127.0.0.1 -p {self.port} -c unix_socket_directories= {self._settings}"
            try:
                self._run("pg_ctl", "start", "-w", "-D", "data", "-l", "log", "-o", options)
                return
            except RuntimeError as error:
                if not tries_left:
                    error.add_note((self._directory / "log").read_text())
                    raise

    def stop(self):
        if (self._directory / "data" / "postmaster.pid").exists():
            self._run("pg_ctl", "stop", "-w", "-D", "data", "-m", "immediate")

    def url(self, name):
        return f"postgresql://watchbill@127.0.0.1:{self.port}/{name}"

    def sql(self, statement):
        self._run("psql", "-X", "-d", self.url("postgres"), "-c", statement)

    def new_database(self):
        """The URL of a new, empty database."""
        name = f"test_{next(self._numbers)}"
        self.sql(f"CREATE DATABASE {name}")
        return self.url(name)

    @contextmanager
    def migrated_database(self):
        """The URL of a copy of a migrated database, which is quicker than migrating. It is dropped at the end."""
        name = f"test_{next(self._numbers)}"
        self.sql(f"CREATE DATABASE {name} TEMPLATE {self._template}")
        try:
            yield self.url(name)
        finally:
            self.sql(f"DROP DATABASE {name} WITH (FORCE)")

    @cached_property
    def _template(self):
        with ThreadPoolExecutor(1) as apart:  # this thread's event loop belongs to the test
            return apart.submit(asyncio.run, migrate(self.new_database())).result().rpartition("/")[2]

    def _run(self, program, *arguments):
        done = subprocess.run(
            [self._programs / program, *arguments], cwd=self._directory, user=self._user, capture_output=True, text=True
        )
        if done.returncode:
            raise RuntimeError(f"{program} failed: {done.stderr or done.stdout}")


async def migrate(place):
    await (await Database.open(place, time.time)).close()
    return place


def _programs():
    on_path = shutil.which("initdb")
    packaged = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"), key=lambda path: float(path.parts[-3]))
    initdb = Path(on_path).resolve() if on_path else packaged[-1] if packaged else None
    return initdb and initdb.parent


def _free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


class Missing(Exception):
    pass


@contextmanager
def throwaway_server(*, durable=False):
    """If `durable`, it has the usual settings, and so syncs."""
    programs = _programs()
    if not programs:
        raise Missing("PostgreSQL is not installed: there is no initdb on PATH or in /usr/lib/postgresql/*/bin")
    user = "postgres" if os.geteuid() == 0 else None
    # Not under pytest's own temporary directory, which only its owner can enter.
    with tempfile.TemporaryDirectory(prefix="watchbill-postgresql-") as directory:
        if user:
            try:
                shutil.chown(directory, user)
            except LookupError:
                raise Missing("PostgreSQL does not run as root, and there is no user called postgres") from None
        server = Server(programs, Path(directory), user, "" if durable else _SETTINGS)
        try:
            server.start()
            yield server
        finally:
            server.stop()


@pytest.fixture(scope="session")
def postgresql():
    """Each pytest-xdist worker gets its own."""
    try:
        with throwaway_server() as server:
            yield server
    except Missing as missing:
        pytest.skip(str(missing))


@pytest.fixture(params=KINDS)
def location(request, tmp_path):
    """What `Database.open` takes: the path of a new SQLite file, or the URL of an empty PostgreSQL database."""
    if request.param == "sqlite":
        return tmp_path / "watchbill.db"
    return request.getfixturevalue("postgresql").new_database()


@pytest.fixture(params=KINDS)
def database_url(request):
    """The setting of that name: nothing for SQLite, or the URL of a migrated PostgreSQL database."""
    if request.param == "sqlite":
        yield None
    else:
        with request.getfixturevalue("postgresql").migrated_database() as url:
            yield url
