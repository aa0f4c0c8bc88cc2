"""A child process that takes none of the service's signals, and cannot outlive it."""

import asyncio
import os
import signal
from asyncio.subprocess import DEVNULL, PIPE, Process
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field

from playbooks.limits import KB
from playbooks.sandbox.script import SandboxUnavailable

# A supervisor may signal every process at once. Only the service may act on that, or the run would look failed.
_DEAF = "trap '' INT TERM HUP; "
# A busy script never notices that its pipes have closed. This does, however the service ended.
_WARDEN = _DEAF + 'read _; kill -s KILL -- "-$0"'


@dataclass(frozen=True, slots=True)
class Command:
    arguments: Sequence[str]
    environment: Mapping[str, str] = field(default_factory=dict)
    data_bytes: int | None = None
    """The most that the kernel lets it allocate."""
    resident_bytes: int | None = None
    """For a runtime that cannot hold a script to the memory limit: the size at which it has to be stopped."""


@dataclass(frozen=True, slots=True)
class Child:
    process: Process
    stdin: asyncio.StreamWriter
    stdout: asyncio.StreamReader
    stderr: asyncio.StreamReader

    def kill(self) -> None:
        _kill(self.process)


@asynccontextmanager
async def started(command: Command, *, longest_line: int = 64 * KB) -> AsyncIterator[Child]:
    """The child must do nothing lasting before it has read some input: until then, nothing guards it."""
    limits = "ulimit -c 0; " + (f"ulimit -d {command.data_bytes // KB} 2>/dev/null; " if command.data_bytes else "")
    processes: list[Process] = []
    try:
        try:
            process = await _shell(
                _DEAF + limits + 'exec "$0" "$@"', command.arguments, command.environment, PIPE, longest_line
            )
            processes.append(process)
            processes.append(await _shell(_WARDEN, [str(process.pid)], {}, DEVNULL, KB))
        except OSError as error:
            raise SandboxUnavailable(
                f"The sandbox could not start a process: {error}. Check the machine's free memory and process limits."
            ) from error
        assert process.stdin and process.stdout and process.stderr
        yield Child(process, process.stdin, process.stdout, process.stderr)
    finally:
        for each in processes:
            _kill(each)
        await asyncio.shield(_reap(processes))


async def _shell(line: str, words: Sequence[str], environment: Mapping[str, str], output: int, limit: int) -> Process:
    return await asyncio.create_subprocess_exec(
        *("/bin/sh", "-c", line, *words),
        stdin=PIPE,
        stdout=output,
        stderr=output,
        env=dict(environment),
        cwd="/",
        start_new_session=True,
        limit=limit,
    )


def _kill(process: Process) -> None:
    if process.returncode is None:
        with suppress(ProcessLookupError, PermissionError):  # macOS refuses to signal a group of zombies
            os.killpg(process.pid, signal.SIGKILL)


async def _reap(processes: list[Process]) -> None:
    for process in processes:
        if process.stdin:
            process.stdin.close()
        # A pipe with unread output is never closed, and asyncio waits for that.
        for stream in (process.stdout, process.stderr):
            while stream and await stream.read(64 * KB):
                pass
        await process.wait()
