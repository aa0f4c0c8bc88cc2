"""A time as a tool's argument."""

from contextlib import suppress
from datetime import datetime
from zoneinfo import ZoneInfo

from playbooks.sandbox import BadCall
from playbooks.work import Work
from store.durations import seconds

_LATEST = 1e11


def instant(work: Work, name: str, given: str | float, *, ahead: bool) -> float:
    """A duration counts by the run's own clock, so that it is the same when the run resumes."""
    if isinstance(given, str):
        with suppress(ValueError):
            length = seconds(given.removeprefix("in ").removesuffix(" ago"))
            return work.now + (length if ahead else -length)
        with suppress(ValueError, OverflowError):
            at = datetime.fromisoformat(given.strip())
            return at.replace(tzinfo=at.tzinfo or ZoneInfo(work.definition.timezone)).timestamp()
    elif 0 <= given < 1000 * _LATEST:
        return given if given < _LATEST else given / 1000  # JavaScript counts milliseconds
    raise BadCall(f"`{name}` must be a duration such as 16h, or an RFC 3339 time.")
