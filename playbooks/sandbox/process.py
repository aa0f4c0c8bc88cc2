"""A child process that takes none of the service's signals, and cannot outlive it."""

import asyncio
import os
import signal
import socket
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import AsyncExitStack, ExitStack, asynccontextmanager, suppress
from dataclasses import dataclass, field
from subprocess import DEVNULL, PIPE, Popen

from playbooks.limits import KB
from playbooks.sandbox.script import SandboxUnavailable

# A supervisor may signal every process at once. Only the service may act on that, or the run would look failed.
# Ignoring them is not enough: Deno sets handlers after half a second, one of them for SIGUSR1, the signal that asks
# for a debugger, and a script may signal its own process.
_BLOCKED = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGUSR1)
# A busy script never notices that the service has gone. This does, when its input closes.
_WARDEN = 'read _; kill -s KILL -- "-$0"'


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
    process: Popen[bytes]
    stdin: asyncio.StreamWriter
    stdout: asyncio.StreamReader
    stderr: asyncio.StreamReader

    def kill(self) -> None:
        _kill(self.process)

    async def wait(self) -> int:
        """For when its output has ended, so that it is about to."""
        return await _ended(self.process)


@asynccontextmanager
async def started(command: Command, *, longest_line: int = 64 * KB) -> AsyncIterator[Child]:
    """The child must do nothing lasting before it has read some input: until then, nothing guards it."""
    limits = "ulimit -c 0; " + (f"ulimit -d {command.data_bytes // KB} 2>/dev/null; " if command.data_bytes else "")
    processes: list[Popen[bytes]] = []
    async with AsyncExitStack() as stack:
        stack.push_async_callback(_end, processes)
        try:
            with ExitStack() as lent:
                ours, theirs = [], []
                for _ in range(3):
                    near, far = socket.socketpair()
                    ours.append(stack.enter_context(near))
                    theirs.append(lent.enter_context(far).fileno())
                processes.append(_shell(limits + 'exec "$0" "$@"', command.arguments, command.environment, theirs))
            processes.append(_shell(_WARDEN, [str(processes[0].pid)], {}, [PIPE, DEVNULL, DEVNULL]))
        except OSError as error:
            raise SandboxUnavailable(
                f"The sandbox could not start a process: {error}. Check the machine's free memory and process limits."
            ) from error
        streams = []
        for near in ours:
            given = socket.socket(fileno=near.detach())  # the loop closes it from here on
            reader, writer = await asyncio.open_unix_connection(sock=given, limit=longest_line)
            stack.callback(writer.transport.abort)
            streams.append((reader, writer))
        yield Child(processes[0], streams[0][1], streams[1][0], streams[2][0])


def _shell(line: str, words: Sequence[str], environment: Mapping[str, str], streams: list[int]) -> Popen[bytes]:
    """Not through the event loop: uvloop clears the child's signal mask, and its full fork takes longer than this."""
    stdin, stdout, stderr = streams
    usual = signal.pthread_sigmask(signal.SIG_BLOCK, _BLOCKED)
    try:
        return Popen(
            ["/bin/sh", "-c", line, *words],
            stdin=stdin,
            stdout=stdout,
            stderr=stderr,
            env=environment,
            cwd="/",
            start_new_session=True,
        )
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, usual)


def _kill(process: Popen[bytes]) -> None:
    if process.returncode is None:  # not reaped yet, so the id is still its own
        with suppress(ProcessLookupError, PermissionError):  # macOS refuses to signal a group of zombies
            os.killpg(process.pid, signal.SIGKILL)


async def _ended(process: Popen[bytes]) -> int:
    pause = 0.001
    while (status := process.poll()) is None:
        await asyncio.sleep(pause)
        pause = min(pause * 1.5, 0.1)
    return status


async def _end(processes: list[Popen[bytes]]) -> None:
    for process in processes:
        _kill(process)
        if process.stdin:
            process.stdin.close()
    for process in processes:
        await _ended(process)
