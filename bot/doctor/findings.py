"""What a check saw."""

from typing import Literal, NamedTuple


class Finding(NamedTuple):
    verdict: Literal["ok", "off", "unknown", "FAULT"]
    """What is `off` is not set up, and what is `unknown` could not be checked. Neither is a fault."""
    words: str


def ok(saw: str) -> Finding:
    return Finding("ok", saw)


def off(saw: str) -> Finding:
    return Finding("off", saw)


def unknown(why: str) -> Finding:
    return Finding("unknown", why)


def fault(saw: str, mend: str = "") -> Finding:
    """With no `mend`, `saw` says how."""
    return Finding("FAULT", f"{saw.rstrip('.')}. {mend}".rstrip())
