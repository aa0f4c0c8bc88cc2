"""The real `watchbill` command, beside a running service."""

import asyncio
import os
import pty
import sys
import termios
from contextlib import asynccontextmanager, suppress
from typing import NamedTuple

from tests.service.process import ROOT
from tests.service.rig import API_TOKEN, eventually


class Ended(NamedTuple):
    code: int
    output: str
    errors: str


class Command:
    def __init__(self, folder, service_url):
        self.folder = folder
        self.settings = {"PORT": service_url.rpartition(":")[2], "WATCHBILL_API_TOKEN": API_TOKEN}

    def write(self, name, front, playbook="hello"):
        """A template's file. `front` starts on line 3."""
        return self.save(name, f"---\nkind: template\n{front}\n---\n{playbook}\n")

    def save(self, name, content):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    async def __call__(self, *arguments, stdin=b"", cwd=".", **variables):
        pipe = asyncio.subprocess.PIPE
        async with self._started(arguments, cwd, variables, stdin=pipe, stdout=pipe, stderr=pipe) as process:
            output, errors = await process.communicate(stdin)
        return Ended(process.returncode, output.decode(), errors.decode())

    async def ok(self, *arguments, **options):
        code, output, errors = await self(*arguments, **options)
        assert (code, errors) == (0, ""), errors
        return output

    async def refused(self, *arguments, **options):
        code, output, errors = await self(*arguments, **options)
        assert (code, output) == (1, "") and "Traceback" not in errors, output + errors
        return errors

    async def on_a_terminal(self, *arguments, asks, types, meanwhile=None):
        """Its exit code, and all that the terminal showed."""
        ours, theirs = pty.openpty()
        os.set_blocking(ours, False)
        shown = bytearray()

        def screen():
            with suppress(BlockingIOError):
                while True:
                    shown.extend(os.read(ours, 65536))
            return shown.decode()

        try:
            async with self._started(arguments, ".", {}, stdin=theirs, stdout=theirs, stderr=theirs) as process:
                await eventually(lambda: asks in screen(), 60)
                if asks.startswith("Secret"):  # turning the echo off, just after the question, discards what was typed
                    await eventually(lambda: not termios.tcgetattr(theirs)[3] & termios.ECHO, 60)
                if meanwhile:
                    await meanwhile()
                os.write(ours, f"{types}\n".encode())
                await process.wait()
            return process.returncode, screen()
        finally:
            os.close(ours)
            os.close(theirs)

    @asynccontextmanager
    async def _started(self, arguments, cwd, variables, **streams):
        environment = {"PYTHONPATH": str(ROOT), "WATCHBILL_DATA_DIR": "data", **self.settings, **variables}
        # In a session of its own, so that a prompt never reaches for the terminal that runs the tests.
        process = await asyncio.create_subprocess_exec(
            sys.executable,
            "-m",
            "bot",
            *arguments,
            cwd=self.folder / cwd,
            env=environment,
            start_new_session=True,
            **streams,
        )
        try:
            async with asyncio.timeout(120):
                yield process
        finally:
            with suppress(ProcessLookupError):
                process.kill()
            await process.wait()
