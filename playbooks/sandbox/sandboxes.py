"""The one way to check or run a script."""

import asyncio
from contextlib import suppress
from pathlib import Path

from platformdirs import user_cache_path

from playbooks.sandbox import javascript
from playbooks.sandbox.conversation import Conversation, NeverStarted
from playbooks.sandbox.process import Command
from playbooks.sandbox.python import Python
from playbooks.sandbox.script import Call, SandboxUnavailable, Script, ScriptFailed
from store.definition import Language

# Slack gives a form three seconds to answer. A check takes a tenth or two.
_CHECK_SECONDS = 1.5


class Sandboxes:
    """Every script gets a new process. How many run at once, and for how long, is up to the caller."""

    def __init__(self, *, memory_bytes: int, output_bytes: int, cache: Path | None = None) -> None:
        self._memory_bytes, self._output_bytes = memory_bytes, output_bytes
        self._python = Python((cache or user_cache_path("watchbill") / "sandbox").absolute())

    async def prepare(self, language: Language) -> None:
        """Slow only the first time on a machine. `run` does it too, but then it counts against the caller's timeout."""
        if language == "python":
            await self._python.prepare()
        else:
            javascript.deno()

    async def check(self, language: Language, source: str) -> None:
        """Raises BadScript, and runs none of the source. What cannot be checked in time passes: its run will tell."""
        with suppress(TimeoutError, NeverStarted, SandboxUnavailable, ScriptFailed):
            async with asyncio.timeout(_CHECK_SECONDS):
                script = Script(language, source)
                unbuilt = language == "python" and not await self._python.is_built()
                command = self._python.stand_in(self._memory_bytes) if unbuilt else self._command(script)
                await self._conversation(script, None).hold(command)

    async def run(self, script: Script, call: Call) -> str:
        """What the script printed. Cancelling this, or any exception from `call` but BadCall, kills the script."""
        await self.prepare(script.language)
        try:
            try:
                return await self._conversation(script, call).hold(self._command(script))
            except NeverStarted:
                # The cache may be damaged, or may have come from a machine with another processor.
                if script.language != "python" or not await self._python.rebuild_once():
                    raise
                return await self._conversation(script, call).hold(self._command(script))
        except NeverStarted as last_words:
            raise SandboxUnavailable(
                f"The {script.language} sandbox could not start ({last_words}). "
                "Check the sandbox's memory limit, install Watchbill's requirements again, and restart it."
            ) from None

    async def close(self) -> None:
        """Stops a build. A script ends with the task that runs it."""
        await self._python.close()

    def _command(self, script: Script) -> Command:
        if script.language == "python":
            return self._python.command(self._memory_bytes)
        return javascript.command(script, self._memory_bytes)

    def _conversation(self, script: Script, call: Call | None) -> Conversation:
        return Conversation(script, call, memory_bytes=self._memory_bytes, output_bytes=self._output_bytes)
