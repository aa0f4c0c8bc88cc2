"""From the clock on the wall to instants, which are whole seconds since the Unix epoch."""

from bisect import bisect_left
from datetime import date, datetime, time, timedelta
from functools import lru_cache
from typing import NamedTuple
from zoneinfo import ZoneInfo

DAY_SECONDS = 86_400

_EPOCH_DAY = date(1970, 1, 1).toordinal()
_SECOND = timedelta(seconds=1)
# In a gap or a repeated hour, fold 0 has the offset from before the change and fold 1 the one from after it.
_DAY_START = time(0)
_DAY_END = time(23, 59, 59, fold=1)


class Stretch(NamedTuple):
    """A part of one day in which the clock is not changed. It reads `s` seconds past midnight at `origin + s`."""

    start: int
    stop: int
    origin: int


def stretches(zone: ZoneInfo, day: date) -> tuple[Stretch, ...]:
    """One stretch, or two on the day of a clock change: apart for a gap, overlapping for a repeated hour."""
    midnight = (day.toordinal() - _EPOCH_DAY) * DAY_SECONDS
    before = midnight - _seconds(zone.utcoffset(datetime.combine(day, _DAY_START)))
    after = midnight - _seconds(zone.utcoffset(datetime.combine(day, _DAY_END)))
    if before == after:
        return (Stretch(0, DAY_SECONDS, before),)
    change = _clock_change(zone, midnight)
    return Stretch(0, min(change - before, DAY_SECONDS), before), Stretch(max(change - after, 0), DAY_SECONDS, after)


def fixed_instant(day: tuple[Stretch, ...], second: int) -> int:
    """When a fixed time happens: the first pass of a repeated hour, or the end of a gap."""
    stretch = day[0] if second < day[0].stop else day[-1]
    return stretch.origin + max(second, stretch.start)


def local_day(zone: ZoneInfo, instant: int) -> date:
    return datetime.fromtimestamp(instant, zone).date()


def _seconds(offset: timedelta | None) -> int:
    return offset // _SECOND if offset else 0


@lru_cache(maxsize=1024)
def _clock_change(zone: ZoneInfo, midnight: int) -> int:
    """zoneinfo does not list its transitions, so search the instants that the day could cover in any zone."""

    def offset_at(instant: int) -> timedelta | None:
        return datetime.fromtimestamp(instant, zone).utcoffset()

    instants = range(midnight - DAY_SECONDS, midnight + 2 * DAY_SECONDS)
    earlier = offset_at(instants[0])
    return instants[bisect_left(instants, True, key=lambda instant: offset_at(instant) != earlier)]
