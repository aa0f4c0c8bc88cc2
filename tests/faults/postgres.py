"""A throwaway PostgreSQL that can be stopped, crashed and kept from writing."""

import os
import shutil
import subprocess
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from tests import databases


class Breakable(databases.Server):
    def restart(self, mode, seconds):
        self._run("pg_ctl", "stop", "-w", "-D", "data", "-m", mode)
        time.sleep(seconds)
        self._start_again()

    def fill_disk(self, seconds):
        """No process of it can write to a file. As on a full disk, it panics at the next write to its log."""
        postmaster = psutil.Process(int((self._directory / "data" / "postmaster.pid").read_text().split()[0]))
        for process in (postmaster, *postmaster.children()):
            # As its own user, since root in a container may not limit another's. A child may have ended by now.
            limit = ["prlimit", f"--pid={process.pid}", "--fsize=0:", "--core=0:"]
            subprocess.run(limit, user=self._user, capture_output=True, check=process is postmaster)
        time.sleep(seconds)
        with suppress(RuntimeError):  # it may have given up by itself
            self.stop()
        self._start_again()

    def _start_again(self):
        options = f"-h 127.0.0.1 -p {self.port} {databases._SETTINGS}"
        deadline = time.monotonic() + 60
        while True:
            try:
                return self._run("pg_ctl", "start", "-w", "-D", "data", "-l", "log", "-o", options)
            except RuntimeError:  # its last processes are still ending
                if time.monotonic() > deadline:
                    raise
                time.sleep(0.2)


def is_installed():
    return databases._programs() is not None


@contextmanager
def breakable():
    user = "postgres" if os.geteuid() == 0 else None
    with tempfile.TemporaryDirectory(prefix="watchbill-faults-") as directory:
        if user:
            shutil.chown(directory, user)
        server = Breakable(databases._programs(), Path(directory), user)
        try:
            server.start()
            yield server
        finally:
            server.stop()
