"""What the service and a sandbox say to each other.

The child's standard output is the result, as it comes. On standard input it gets one line that describes the job, the
event's bytes, and then a line for each reply. It speaks on standard error, in lines of JSON after `MARK`; the other
lines there are the runtime's own. A script can write any of this itself, so nothing here is trusted.
"""

import json
import math
from dataclasses import dataclass
from typing import Any

from playbooks.sandbox.script import Script
from playbooks.sandbox.source import tidied
from store.prose import well_formed

MARK = b"\x1e"

_LONGEST_ERROR = 1000


@dataclass(frozen=True, slots=True)
class Started:
    """The runtime is up. Whatever goes wrong from here on is the script's doing."""


@dataclass(frozen=True, slots=True)
class ToolCall:
    name: str
    positional: list[Any]
    keywords: dict[str, Any]


@dataclass(frozen=True, slots=True)
class Sleep:
    seconds: float
    until: float


@dataclass(frozen=True, slots=True)
class Raised:
    kind: str
    text: str
    line: int | None
    out_of_memory: bool


Message = Started | ToolCall | Sleep | Raised


def job(script: Script, *, only_check: bool) -> bytes:
    return encoded(
        language=script.language,
        source=tidied(script.language, script.source),
        tools=None if script.tools is None else list(script.tools),
        seed=str(script.seed),
        now=script.now,
        zone=script.zone,
        event_bytes=len(script.event),
        only_check=only_check,
    )


def encoded(**fields: Any) -> bytes:
    return json.dumps(fields, allow_nan=False).encode() + b"\n"


def decoded(line: bytes) -> Message:
    """Raises ValueError for anything but a message."""
    try:
        fields = json.loads(line.removeprefix(MARK).decode(), parse_constant=_finite, parse_float=_finite)
        if b"\\ud" in line.lower():
            fields = json.loads(well_formed(json.dumps(fields, ensure_ascii=False)))
        match fields:
            case {"started": True}:
                return Started()
            case {"call": str(name), "positional": list(positional), "keywords": dict(keywords)}:
                return ToolCall(name, positional, keywords)
            case {"sleep": int() | float() as seconds, "until": int() | float() as until}:
                return Sleep(float(seconds), float(until))
            case {"raised": str(kind), "text": str(text), "line": int() | None as number, "memory": bool(memory)}:
                text = text if len(text) <= _LONGEST_ERROR else text[: _LONGEST_ERROR - 1] + "…"
                return Raised(kind[:100], text, number if number and 0 < number < 10**9 else None, memory)
    except (RecursionError, OverflowError) as error:
        raise ValueError(str(error)) from None
    raise ValueError("not a message")


def _finite(text: str) -> float:
    if not math.isfinite(number := float(text)):
        raise ValueError("not a finite number")
    return number
