"""Runs git so that nothing of the machine's, the user's or the repo's own configuration counts."""

import asyncio
import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

from playbooks.limits import KB
from playbooks.repos.records import RepoError
from playbooks.sandbox.process import Command, started
from playbooks.sandbox.script import SandboxUnavailable

SECONDS = 900

ATTRIBUTES = "* -text -filter -ident !eol !working-tree-encoding !diff !merge !conflict-marker-size\n"
"""For `info/attributes`, which outranks every .gitattributes. Files stay byte for byte as they were committed."""

_INHERITED = ("PATH", "GIT_SSL_CAINFO", "GIT_SSL_CAPATH")
_ENVIRONMENT = {
    "LC_ALL": "C.UTF-8",
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_ATTR_NOSYSTEM": "1",
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_NO_REPLACE_OBJECTS": "1",
    "GIT_ALLOW_PROTOCOL": "http:https",
}
_CONFIG = {
    "core.hooksPath": os.devnull,
    "core.fsmonitor": "false",
    "core.quotePath": "false",
    "checkout.workers": "4",
    "credential.helper": "",
    "submodule.recurse": "false",
    "maintenance.auto": "false",
    "gc.autoDetach": "false",
    "fetch.unpackLimit": "1",
    "user.name": "Watchbill",
    "user.email": "watchbill@watchbill.invalid",
}


class GitFailed(RepoError):
    """Git failed for a reason that is not known to lie with the remote."""

    def __init__(self, said: str) -> None:
        super().__init__(f"Git failed: {gist(said)}")


class GitTooSlow(RepoError):
    pass


@dataclass(frozen=True, slots=True)
class Answer:
    code: int
    output: bytes
    errors: str


@dataclass(frozen=True, slots=True)
class Git:
    folder: Path | None = None
    tree: Path | None = None

    async def __call__(self, *words: str, stdin: bytes = b"", environment: Mapping[str, str] | None = None) -> str:
        answer = await self.attempt(*words, stdin=stdin, environment=environment)
        if answer.code:
            raise GitFailed(answer.errors)
        return answer.output.decode(errors="surrogateescape").removesuffix("\n")

    async def attempt(
        self,
        *words: str,
        stdin: bytes = b"",
        config: Mapping[str, str] | None = None,
        environment: Mapping[str, str] | None = None,
        enough: Callable[[bytearray], bool] = lambda _: False,
        seconds: float = SECONDS,
    ) -> Answer:
        """`enough` sees the output as it grows, and may trim it. When it says so git is stopped, with code 0."""
        place = ("-C", str(self.tree), "--work-tree=.") if self.tree else ()
        command = Command(["git", *place, *words], self._environment(config or {}) | dict(environment or {}))
        try:
            async with asyncio.timeout(seconds), started(command) as child:
                child.stdin.write(stdin)
                child.stdin.write_eof()
                errors = asyncio.create_task(_tail(child.stderr))
                try:
                    output = bytearray()
                    while chunk := await child.stdout.read(256 * KB):
                        output += chunk
                        if enough(output):
                            return Answer(0, bytes(output), "")
                    said = await errors
                finally:
                    errors.cancel()
                if (code := await child.wait()) == 127:
                    raise RepoError(
                        "Git is not installed where Watchbill runs. An operator must add git 2.38 or later."
                    )
                return Answer(code, bytes(output), said)
        except TimeoutError:
            raise GitTooSlow(f"`git {words[0]}` did not finish in {seconds:g} seconds.", passing=True) from None
        except SandboxUnavailable as error:
            raise RepoError(f"Git could not be started: {error.__cause__}.", passing=True) from None

    def _environment(self, config: Mapping[str, str]) -> dict[str, str]:
        """Settings go here, where other users cannot read them, and not in the arguments or a file."""
        settings = _CONFIG | dict(config)
        variables = {name: os.environ[name] for name in _INHERITED if name in os.environ} | _ENVIRONMENT
        for number, (key, value) in enumerate(settings.items()):
            variables |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
        return variables | {"GIT_CONFIG_COUNT": str(len(settings)), "GIT_DIR": str(self.folder or os.devnull)}


def gist(said: str) -> str:
    lines = (line.strip() for line in said.splitlines() if not line.startswith("hint:"))
    return " ".join(filter(None, lines))[-500:]


def readable(text: str) -> str:
    """A file's name or content need not be UTF-8, but whatever leaves this package is."""
    return text.encode(errors="surrogateescape").decode(errors="replace")


async def _tail(stream: asyncio.StreamReader) -> str:
    said = b""
    while chunk := await stream.read(64 * KB):
        said = (said + chunk)[-16 * KB :]
    return said.decode(errors="replace")
