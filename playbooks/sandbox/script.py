"""What goes into a sandbox, and what can come out."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from store.definition import Language


@dataclass(frozen=True, slots=True)
class Script:
    """Given the same fields and the same answers, a script does the same again."""

    language: Language
    source: str
    event: bytes = field(default=b"{}", repr=False)
    """JSON in UTF-8. Only the sandbox parses it."""
    tools: Mapping[str, tuple[str, ...]] | None = None
    """Each tool's parameters in positional order, or none if they are not known. With None there is no `bot`."""
    seed: int = 0
    now: float = 0
    zone: str = "UTC"


@dataclass(frozen=True, slots=True)
class Answer:
    value: Any
    now: float
    """The script's clock moves to this, though never backwards."""


Call = Callable[[str, dict[str, Any]], Awaitable[Answer]]


class BadCall(Exception):
    """A tool was given the wrong arguments. The script sees a TypeError."""


class BadScript(Exception):
    """The source cannot be run: "line 3: invalid syntax"."""


class ScriptFailed(Exception):
    """The message is a reason for the routine's owner."""

    def __init__(self, reason: str, printed: str = "") -> None:
        super().__init__(reason)
        self.printed = printed


class SandboxUnavailable(Exception):
    """The sandbox cannot start, so none of the script ran. The message says how to mend it."""
