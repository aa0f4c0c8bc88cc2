"""Lengths of time as people write them: `45s`, `15m`, `2h`, `3d`."""

import re

MINUTE, HOUR, DAY = 60, 3600, 86_400

_UNITS = {
    **dict.fromkeys(("s", "sec", "secs", "second", "seconds"), 1),
    **dict.fromkeys(("m", "min", "mins", "minute", "minutes"), MINUTE),
    **dict.fromkeys(("h", "hr", "hrs", "hour", "hours"), HOUR),
    **dict.fromkeys(("d", "day", "days"), DAY),
    **dict.fromkeys(("w", "week", "weeks"), 7 * DAY),
}
_PART = re.compile(r"([0-9]{1,9}(?:\.[0-9]{1,9})?)\s*([a-z]+)\s*")


def seconds(text: str) -> int:
    """Read a duration, or raise ValueError."""
    cleaned = text.strip().lower()
    parts = _PART.findall(cleaned) if len(cleaned) < 50 and not _PART.sub("", cleaned) else []
    if not parts or any(unit not in _UNITS for _, unit in parts):
        raise ValueError(f"“{text[:50]}” is not a duration. Write it like 45s, 15m, 2h or 3d")
    total = round(sum(float(number) * _UNITS[unit] for number, unit in parts))
    if total < 1:
        raise ValueError("a duration must be at least 1s")
    return total


def written(total: int) -> str:
    """The shortest exact way to write a duration with one unit."""
    unit, size = next(pair for pair in (("d", DAY), ("h", HOUR), ("m", MINUTE), ("s", 1)) if total % pair[1] == 0)
    return f"{total // size}{unit}"
