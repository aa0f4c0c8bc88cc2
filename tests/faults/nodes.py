"""Nodes as real processes, each started again when it ends, and the clock that they share."""

import asyncio
import os
import re
import resource
import signal
import sys
import time
from contextlib import suppress

import psutil

from tests.faults.launcher import shared_offset
from tests.service.process import ROOT

_STOP_SECONDS = 30


def _new_offset(path):
    path.write_bytes(bytes(8))
    return shared_offset(path)


class Clock:
    def __init__(self, path):
        self.path, self._offset, self._furthest = path, _new_offset(path), 0
        self.widest_skew = 0

    def __call__(self):
        return time.time() + self._offset[0]

    @property
    def furthest(self):
        """No node has seen a later time."""
        return max(self._furthest, self()) + self.widest_skew

    def jump(self, seconds):
        self._furthest = max(self._furthest, self())
        self._offset[0] += seconds


class Node:
    def __init__(self, name, folder, clock, settings, on_change):
        self.name, self.folder, self._clock, self._on_change = name, folder, clock, on_change
        self._settings = {**settings, "port": 0, "watchbill_data_dir": "data", "watchbill_node": name}
        self.url = None
        """None unless it is listening, so that nothing is sent to a port that has been given up."""
        self.frozen = False
        self.log = []
        self.bad_ends = []
        self._process = self._supervisor = self._told_to_end = self._skew = None

    @property
    def pid(self):
        return self._process.pid

    def calls_from(self, port):
        with suppress(psutil.NoSuchProcess):
            return any(each.laddr.port == port for each in psutil.Process(self.pid).net_connections("tcp4"))
        return False

    def start(self):
        self.folder.mkdir()
        self._skew = _new_offset(self.folder / "skew")
        self._supervisor = asyncio.create_task(self._supervise())

    async def close(self):
        if self._supervisor:
            self._supervisor.cancel()
            await asyncio.gather(self._supervisor, return_exceptions=True)

    async def kill(self):
        await self._end(signal.SIGKILL).wait()

    async def terminate(self):
        process = self._end(signal.SIGTERM)
        try:
            await asyncio.wait_for(process.wait(), _STOP_SECONDS)
        except TimeoutError:
            self.bad_ends.append(f"{self.name} was still running {_STOP_SECONDS} s after SIGTERM")
            process.kill()

    async def freeze(self, seconds):
        process, self.frozen = self._process, True
        process.send_signal(signal.SIGSTOP)
        try:
            await asyncio.sleep(seconds)
        finally:
            self.frozen = False
            with suppress(ProcessLookupError):
                process.send_signal(signal.SIGCONT)

    async def skew(self, ahead, seconds):
        self._clock.widest_skew = max(self._clock.widest_skew, ahead)
        self._skew[0] = ahead
        await asyncio.sleep(seconds)
        self._skew[0] = 0

    async def limit_files(self, size, seconds):
        """A write past that offset of any file fails, for this process alone."""
        process = self._process
        with suppress(ProcessLookupError):
            _, hard = resource.prlimit(process.pid, resource.RLIMIT_FSIZE)
            resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (size, hard))
            await asyncio.sleep(seconds)
            if process.returncode is None:
                resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (hard, hard))

    def _end(self, number):
        self._told_to_end = number
        self._listens_at(None)
        self._process.send_signal(number)
        return self._process

    def _listens_at(self, url):
        self.url = url
        self._on_change()

    async def _supervise(self):
        # Under a limit on files, Python would leave truncated bytecode for everyone else to load.
        environment = {"PATH": os.environ["PATH"], "PYTHONPATH": str(ROOT), "PYTHONDONTWRITEBYTECODE": "1"}
        environment |= {name.upper(): str(value) for name, value in self._settings.items()}
        command = (sys.executable, "-m", "tests.faults.launcher", str(self._clock.path), "skew")
        while True:
            self._told_to_end, was_ready = None, False
            self._process = process = await asyncio.create_subprocess_exec(
                *command,
                cwd=self.folder,
                env=environment,
                stdout=asyncio.subprocess.PIPE,
                stderr=asyncio.subprocess.STDOUT,
                start_new_session=True,  # a group with a stopped member is hung up on when its shell ends
            )
            try:
                async for line in process.stdout:
                    self.log.append(line.decode(errors="replace").rstrip())
                    if ready := re.match(r"Watchbill is ready at ([^\s,]+)", self.log[-1]):
                        was_ready = True
                        self._listens_at(ready[1])
                status = await process.wait()
            finally:
                self._listens_at(None)
                with suppress(ProcessLookupError):
                    process.kill()
                await process.wait()
            # It may refuse to start while the database is away.
            if was_ready and status != {signal.SIGKILL: -signal.SIGKILL, signal.SIGTERM: 0}.get(self._told_to_end):
                self.bad_ends.append(f"{self.name} ended with status {status}: {self.log[-1]}")
            self.log.append(f"-- ended with status {status}")
