"""One script in one process, from handing it over to saying how it ended."""

import asyncio
import time
from contextlib import suppress

import psutil

from playbooks.limits import KB, MB, size_in_words
from playbooks.sandbox import messages
from playbooks.sandbox.arguments import named
from playbooks.sandbox.messages import Raised, Sleep, Started, ToolCall
from playbooks.sandbox.process import Child, Command, started
from playbooks.sandbox.script import BadCall, BadScript, Call, Script, ScriptFailed

_CALL_BYTES = 4 * MB
_NOISE_BYTES = 16 * MB
_WATCH_SECONDS = 0.02
_V8_OUT_OF_MEMORY = (b"Fatal JavaScript out of memory", b"Fatal process out of memory", b"memory allocation of")


class NeverStarted(Exception):
    """The runtime ended before it reached the script. The message is the last that it said."""


class Conversation:
    def __init__(self, script: Script, call: Call | None, *, memory_bytes: int, output_bytes: int) -> None:
        """With no `call`, the source is only checked."""
        self._script, self._call = script, call
        self._memory_bytes, self._output_bytes = memory_bytes, output_bytes
        self._call_bytes = max(_CALL_BYTES, 2 * output_bytes)
        self._printed = bytearray()
        self._noise, self._noise_bytes = b"", 0
        self._started = False
        self._raised: Raised | None = None
        self._stopped_for: str | None = None
        self._gone = asyncio.Event()

    async def hold(self, command: Command) -> str:
        async with started(command, longest_line=self._call_bytes) as child:
            chores = [asyncio.create_task(self._hand_over(child)), output := asyncio.create_task(self._collect(child))]
            if command.resident_bytes:
                chores.append(asyncio.create_task(self._watch_memory(child, command.resident_bytes)))
            try:
                # In the caller's own task, so that whatever `call` raises goes straight up.
                await self._serve(child)
                await output
                if not (self._raised or self._stopped_for):
                    await child.wait()
            finally:
                child.kill()
                for chore in chores:
                    chore.cancel()
                await asyncio.wait(chores)
        return self._result(child.process.returncode)

    async def _hand_over(self, child: Child) -> None:
        await _send(child, messages.job(self._script, only_check=self._call is None))
        await _send(child, self._script.event)

    async def _collect(self, child: Child) -> None:
        while chunk := await child.stdout.read(64 * KB):
            room = self._output_bytes - len(self._printed)
            self._printed += chunk[:room]
            if len(chunk) > room:
                limit = size_in_words(self._output_bytes)
                self._stop(child, f"The script printed more than the limit of {limit}. Make its result shorter.")
        self._gone.set()

    async def _watch_memory(self, child: Child, most: int) -> None:
        await asyncio.sleep(_WATCH_SECONDS)
        try:
            process = psutil.Process(child.process.pid)
            while process.memory_info().rss <= most:  # noqa: ASYNC110 (the kernel has no event for this)
                await asyncio.sleep(_WATCH_SECONDS)
        except psutil.NoSuchProcess:
            return
        except (psutil.Error, OSError):
            self._stop(child, "The script was stopped, because its use of memory could not be measured.")
        else:
            self._stop(child, self._out_of_memory())

    async def _serve(self, child: Child) -> None:
        while not self._stopped_for:
            try:
                line = await child.stderr.readline()
            except ValueError:
                limit = size_in_words(self._call_bytes)
                return self._stop(child, f"The script gave a tool more than the limit of {limit}.")
            if self._stopped_for or not line.endswith(b"\n"):
                return self._overhear(child, line)
            if line.startswith(messages.MARK):
                await self._heed(child, line)
            else:
                self._overhear(child, line)
            if self._raised:
                return child.kill()
            await asyncio.sleep(0)  # lines that are already buffered would not let anything else run
        return None

    async def _heed(self, child: Child, line: bytes) -> None:
        try:
            message = messages.decoded(line)
        except ValueError:
            return self._stop(child, "The script sent a message that could not be read.")
        match message:
            case Started():
                self._started = True
            case Raised():
                self._raised = message
            case ToolCall():
                await _send(child, await self._answer(message))
            case Sleep(seconds, until):
                # A script that is resuming has slept through this already: its clock is behind the real one.
                if (left := min(seconds, until - time.time())) > 0:
                    with suppress(TimeoutError):
                        async with asyncio.timeout(left):
                            await self._gone.wait()
                await _send(child, messages.encoded())
        return None

    async def _answer(self, asked: ToolCall) -> bytes:
        try:
            arguments = named(self._script.tools or {}, asked.name, asked.positional, asked.keywords)
            assert self._call, "a script that is only checked has no tools"
            answer = await self._call(asked.name, arguments)
        except BadCall as mistake:
            return messages.encoded(mistake=str(mistake))
        return messages.encoded(value=answer.value, now=answer.now)

    def _overhear(self, child: Child, line: bytes) -> None:
        """Keep what the runtime itself says, which explains a crash."""
        if line.strip():
            self._noise = (self._noise + line)[-16 * KB :]
        self._noise_bytes += len(line)
        if self._noise_bytes > _NOISE_BYTES:
            limit = size_in_words(_NOISE_BYTES)
            self._stop(child, f"The script wrote more than the limit of {limit} to standard error.")

    def _stop(self, child: Child, reason: str) -> None:
        self._stopped_for = self._stopped_for or reason
        child.kill()

    def _result(self, status: int | None) -> str:
        if not (self._started or self._printed):  # its output can be read ahead of its first message
            last_words = self._noise.decode(errors="replace").strip()[-300:]
            raise NeverStarted(self._stopped_for or " ".join(last_words.split()) or f"status {status}")
        if self._call is None and (raised := self._raised) and not raised.out_of_memory:
            raise BadScript(f"line {raised.line}: {raised.text}" if raised.line else raised.text)
        printed = self._printed.decode(errors="replace")
        if reason := self._stopped_for or self._failure(status):
            raise ScriptFailed(reason, printed)
        return printed

    def _failure(self, status: int | None) -> str | None:
        if raised := self._raised:
            if raised.out_of_memory:
                return self._out_of_memory()
            where = f" at line {raised.line}" if raised.line else ""
            return f"The script failed{where}: " + ": ".join(filter(None, (raised.kind, raised.text)))
        if not status:
            return None
        if any(sign in self._noise for sign in _V8_OUT_OF_MEMORY):
            return self._out_of_memory()
        if b"Top-level await promise never resolved" in self._noise:
            return "The script failed: It awaits something that can never happen."
        if status > 0:
            return f"The script exited with status {status}."
        return f"The script's process was ended by signal {-status}."

    def _out_of_memory(self) -> str:
        return f"The script needed more than the limit of {size_in_words(self._memory_bytes)} of memory."


async def _send(child: Child, data: bytes) -> None:
    """In pieces, so that no second copy of a large event is buffered. A child that has gone explains itself later."""
    with suppress(ConnectionError):
        for start in range(0, len(data), 256 * KB):
            if child.stdin.is_closing():
                return
            child.stdin.write(data[start : start + 256 * KB])
            await child.stdin.drain()
