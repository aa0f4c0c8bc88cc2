"""The two databases. Each runs the same plain functions on a connection, in its own way."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, Protocol

from filelock import FileLock, Timeout
from sqlalchemy import URL, Connection, create_engine, event
from sqlalchemy.exc import DisconnectionError
from sqlalchemy.util import greenlet_spawn

Work = Callable[[Connection], None]

APPLICATION = "watchbill"
"""What its connections to PostgreSQL are called there."""

_WRITE_TURN = 0x5741_5443_4842  # any number that nothing else in the database locks
_TAKE_TURN = f"SELECT pg_advisory_xact_lock({_WRITE_TURN})"
_SESSION = """
-- A node that freezes in a transaction would hold up all the others.
SET idle_in_transaction_session_timeout = '5s';
-- Nothing is acknowledged before it is on disk.
SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off';
"""
# That timeout does not run between preparing a statement and sending its values, nor while a result is being read.
_FROZEN_SECONDS = 5
_END_THE_FROZEN = f"""
SELECT pg_terminate_backend(pid) FROM pg_stat_activity
WHERE datname = current_database() AND usename = current_user AND application_name = '{APPLICATION}'
    AND xact_start IS NOT NULL AND wait_event IN ('ClientRead', 'ClientWrite')
    AND state_change < clock_timestamp() - interval '{_FROZEN_SECONDS} s'
"""
_CONNECT_SECONDS, _STATEMENT_SECONDS = 10, 60


class CannotOpen(Exception):
    """The database cannot be used, for a reason that the operator can mend."""


class Engine(Protocol):
    async def read(self, work: Work) -> None:
        """All of its statements see one snapshot."""

    async def glance(self, work: Work) -> None:
        """A read without a snapshot, which saves PostgreSQL two round trips."""

    async def write(self, work: Work) -> None:
        """Return once the work is on disk. One call at a time."""

    async def close(self) -> None: ...


class SQLite:
    """Statements run on the event loop, and only the commit, which waits for the disk, runs in a thread.

    A statement in a thread gives up the interpreter at every row, and under load waits milliseconds to get it back.
    So every query must use an index and touch a bounded number of rows.
    """

    def __init__(self, path: Path) -> None:
        self._lock = FileLock(path.with_suffix(".lock"), thread_local=False)
        try:
            self._lock.acquire(blocking=False)
        except Timeout:
            raise CannotOpen(f"another Watchbill is using {path}. Stop it, or set WATCHBILL_DATA_DIR") from None
        self._engine = create_engine(
            URL.create("sqlite", database=str(path)),
            connect_args={"check_same_thread": False, "isolation_level": None},
            hide_parameters=True,
        )
        event.listen(self._engine, "connect", self._configure)
        try:
            self._writer, self._reader = self._engine.connect(), self._engine.connect()
        except Exception:
            self._lock.release()
            raise
        self._committer: Any = self._writer.connection.dbapi_connection
        self._writing = False
        self._disk = ThreadPoolExecutor(1, "commit")

    @staticmethod
    def _configure(connection: Any, _record: object) -> None:
        for pragma in ("journal_mode=WAL", "synchronous=FULL", "fullfsync=ON", "journal_size_limit=67108864"):
            connection.execute(f"PRAGMA {pragma}")

    async def read(self, work: Work) -> None:
        self._reader.exec_driver_sql("BEGIN")  # one snapshot for all of its statements
        try:
            work(self._reader)
        finally:
            self._reader.rollback()

    async def glance(self, work: Work) -> None:
        # Each commit empties the reader's cache of pages, and leaves the writer's warm.
        work(self._reader if self._writing else self._writer)

    async def write(self, work: Work) -> None:
        self._writing = True
        try:
            self._committer.execute("BEGIN IMMEDIATE")
            await greenlet_spawn(work, self._writer)  # so that a long one can `let_others_run`
            await asyncio.get_running_loop().run_in_executor(self._disk, self._committer.commit)
        except Exception:
            self._committer.rollback()
            self._writing = False
            raise
        self._writing = False  # not once cancelled, when the commit may still be under way

    async def close(self) -> None:
        self._disk.shutdown()
        self._reader.close()
        self._writer.close()
        self._engine.dispose()
        self._lock.release()


class PostgreSQL:
    """Write transactions take turns across all nodes, as they do on SQLite.

    Each is a batch that locks many rows in no fixed order, so side by side they could deadlock.
    """

    def __init__(self, url: str, application: str = APPLICATION) -> None:
        # Imported here, since it costs a SQLite installation start-up time and memory.
        from sqlalchemy.ext.asyncio import create_async_engine

        engine = partial(
            create_async_engine,
            "postgresql+asyncpg://",
            # A statement is prepared again for each length of a list in it, and the usual cache holds only 100.
            connect_args={
                "async_creator_fn": partial(connect, url, application),
                "prepared_statement_cache_size": 1000,
            },
            pool_size=1,
            max_overflow=0,
            hide_parameters=True,
        )
        self._url = url
        self._writer = engine(isolation_level="READ COMMITTED")  # so that it sees what committed while it waited
        self._reader = engine(isolation_level="REPEATABLE READ")
        self._glancer = engine(isolation_level="AUTOCOMMIT")
        for each in (self._writer, self._reader, self._glancer):
            event.listen(each.sync_engine, "checkout", _replace_if_closed)

    async def read(self, work: Work) -> None:
        async with self._reader.connect() as connection:
            await connection.run_sync(work)

    async def glance(self, work: Work) -> None:
        async with self._glancer.connect() as connection:
            await connection.run_sync(work)

    async def write(self, work: Work) -> None:
        watching = asyncio.create_task(self._end_the_frozen())
        try:
            async with self._writer.begin() as connection:
                await connection.exec_driver_sql(_TAKE_TURN)
                await connection.run_sync(work)
        finally:
            watching.cancel()

    async def _end_the_frozen(self) -> None:
        """A write that takes this long may be waiting for a node that will never go on."""
        await asyncio.sleep(_FROZEN_SECONDS)
        while True:
            with suppress(Exception):  # if the database is in trouble, the write itself says so
                connection = await connect(self._url)
                try:
                    await connection.execute(_END_THE_FROZEN)
                finally:
                    connection.terminate()
            await asyncio.sleep(1)

    async def close(self) -> None:
        for engine in (self._reader, self._glancer, self._writer):
            await engine.dispose()


def _replace_if_closed(connection: Any, _record: object, _proxy: object) -> None:
    """Or the first request after the database has restarted would fail, however much later it came."""
    if connection.driver_connection.is_closed():
        raise DisconnectionError


async def connect(url: str, application: str = APPLICATION) -> Any:
    """asyncpg reads the URL itself, so `postgres://` and options such as `sslmode` work as they do for psql."""
    import asyncpg

    connection = await asyncpg.connect(
        url,
        timeout=_CONNECT_SECONDS,
        command_timeout=_STATEMENT_SECONDS,
        server_settings={"application_name": application},
    )
    try:
        await connection.execute(_SESSION)
    except BaseException:
        connection.terminate()
        raise
    return connection


async def open_engine(location: Path | str, prepare: Work) -> Engine:
    """Open a SQLite file, for this process alone, or a PostgreSQL URL, and run a first transaction."""
    try:
        engine = SQLite(location) if isinstance(location, Path) else PostgreSQL(location)
        try:
            await engine.write(prepare)
        except BaseException:
            await engine.close()
            raise
    except CannotOpen:
        raise
    except Exception as error:
        where = location if isinstance(location, Path) else "at DATABASE_URL"
        cause = str(getattr(error, "orig", None) or error).partition("\n")[0] or "it did not answer"
        raise CannotOpen(f"the database {where} cannot be opened: {cause}") from error
    return engine
