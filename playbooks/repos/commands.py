"""Runs a repo's commands in bubblewrap, and holds them to limits, of which it has none itself."""

import asyncio
import shutil
import tempfile
from collections.abc import Sequence
from contextlib import nullcontext, suppress
from pathlib import Path
from subprocess import DEVNULL, PIPE, STDOUT, Popen

import psutil

from playbooks.connections.hosts import PrivateHosts
from playbooks.limits import KB, size_in_words
from playbooks.repos import bubblewrap
from playbooks.repos.folders import remove, to_the_end
from playbooks.repos.proxy import proxy
from playbooks.repos.records import Ran

AT_ONCE = 4
MOST_PROCESSES = 1024
HEAD_BYTES, TAIL_BYTES = 4 * KB, 12 * KB

_LOOK_SECONDS = 0.1
_MEND = "An operator must install bubblewrap 0.8 or later, on a Linux machine that allows user namespaces."


class _Output(asyncio.Protocol):
    def __init__(self, most: int) -> None:
        self.size = 0
        self.ended = asyncio.Event()
        self._head_bytes, self._tail_bytes = min(HEAD_BYTES, most // 4), min(TAIL_BYTES, most - most // 4)
        self._kept = bytearray()

    def data_received(self, data: bytes) -> None:
        self.size += len(data)
        self._kept += data
        del self._kept[self._head_bytes : -self._tail_bytes]

    def connection_lost(self, exc: Exception | None) -> None:
        self.ended.set()

    def text(self) -> str:
        left_out = self.size - len(self._kept)
        gap = f"\n[{size_in_words(left_out)} left out]\n".encode() if left_out else b""
        kept = self._kept[: self._head_bytes] + gap + self._kept[self._head_bytes :]
        return kept.replace(b"\0", b"").decode(errors="replace")


class Commands:
    def __init__(
        self,
        private_hosts: PrivateHosts,
        hidden: Sequence[Path],
        *,
        seconds: float,
        memory_bytes: int,
        output_bytes: int,
    ) -> None:
        self._private_hosts = private_hosts
        self._hidden = hidden
        self._seconds = seconds
        self._memory_bytes = memory_bytes
        self._output_bytes = output_bytes
        self._places = asyncio.Semaphore(AT_ONCE)
        self._probing = asyncio.Lock()
        self._probed = False
        self._fault: str | None = None

    async def fault(self) -> str | None:
        async with self._probing:
            if not self._probed:
                self._fault, self._probed = await self._probe(), True
        return self._fault

    async def run(self, command: str, folder: Path, *, network: bool, stop: asyncio.Event) -> Ran:
        if fault := await self.fault():
            return Ran(None, "", fault)
        refusals: set[str] = set()
        try:
            async with self._places, proxy(self._private_hosts, refusals) if network else nullcontext() as socket:
                ran = await self._supervise(command, folder, socket, stop, self._seconds)
        finally:
            await remove(folder / "tmp")
        return Ran(ran.code, ran.output + "".join(f"\n[{refusal}]" for refusal in sorted(refusals)), ran.trouble)

    async def _probe(self) -> str | None:
        if not shutil.which("bwrap"):
            return f"Commands cannot run here, as there is no sandbox. {_MEND}"
        with tempfile.TemporaryDirectory(prefix="watchbill-") as folder:
            ran = await self._supervise("true", Path(folder), None, asyncio.Event(), 30)
        if ran.code == 0:
            return None
        return f"Commands cannot run here, as the sandbox does not start ({ran.output.strip() or ran.trouble}). {_MEND}"

    async def _supervise(
        self, command: str, folder: Path, socket: Path | None, stop: asyncio.Event, seconds: float
    ) -> Ran:
        try:
            words = await to_the_end(asyncio.to_thread(bubblewrap.arguments, command, folder, self._hidden, socket))
            # From the loop's thread, as the sandbox dies with the thread that started it. And with a real pipe, where
            # uvloop would give a socket, which scripts cannot open as /dev/stderr.
            process = Popen(  # noqa: ASYNC220
                [shutil.which("bwrap") or "bwrap", *words],
                stdin=DEVNULL,
                stdout=PIPE,
                stderr=STDOUT,
                env={},
                start_new_session=True,
            )
        except (OSError, ValueError) as error:
            return Ran(None, "", f"The command could not be started: {error}.")
        output = _Output(self._output_bytes)
        try:
            await asyncio.get_running_loop().connect_read_pipe(lambda: output, process.stdout)
            async with asyncio.timeout(seconds):
                trouble = await self._watch(process, output, stop)
        except TimeoutError:
            trouble = f"The command timed out after {seconds:g} seconds."
        finally:
            await to_the_end(_end(process))
        await output.ended.wait()
        if not trouble and process.returncode < 0:
            trouble = "The sandbox was stopped from outside."
        return Ran(None if trouble else process.returncode, output.text(), trouble)

    async def _watch(self, process: Popen[bytes], output: _Output, stop: asyncio.Event) -> str | None:
        while True:
            with suppress(TimeoutError):
                async with asyncio.timeout(_LOOK_SECONDS):
                    await output.ended.wait()
            if output.size > self._output_bytes:
                return f"The command wrote too much output: over {size_in_words(self._output_bytes)}."
            if process.poll() is not None:
                return None
            if stop.is_set():
                return "The command was stopped, as its checkout was closed."
            if trouble := await asyncio.to_thread(_overreach, process.pid, self._memory_bytes):
                return trouble


def _overreach(pid: int, most_bytes: int) -> str | None:
    processes = _descendants(pid, recursive=True)
    if len(processes) > MOST_PROCESSES:
        return f"The command started more than {MOST_PROCESSES:,} processes."
    # The first sum is quick, but counts a shared page once for each process.
    if all(sum(_memory(each, exact) for each in processes) > most_bytes for exact in (False, True)):
        return f"The command ran out of memory: it may use {size_in_words(most_bytes)}."
    return None


def _memory(process: psutil.Process, exact: bool) -> int:
    try:
        return int(getattr(process.memory_full_info(), "pss", 0)) if exact else process.memory_info().rss
    except psutil.AccessDenied:
        return _memory(process, False) if exact else 0
    except psutil.NoSuchProcess:
        return 0


def _descendants(pid: int, *, recursive: bool) -> list[psutil.Process]:
    try:
        return psutil.Process(pid).children(recursive)
    except psutil.NoSuchProcess:
        return []


async def _end(process: Popen[bytes]) -> None:
    """Kills the sandbox's process 1. Bubblewrap ends after it, and by then the kernel has ended all the others."""
    while process.poll() is None:
        for child in await asyncio.to_thread(_descendants, process.pid, recursive=False):
            with suppress(psutil.NoSuchProcess):
                child.kill()
        await asyncio.sleep(0.005)
