"""The schedules that a form's pickers can express, to words and back."""

from dataclasses import dataclass
from datetime import time
from typing import Literal

from triggers.timetable.day_clauses import LATEST_DATE
from triggers.timetable.days import LAST, WHOLE_WEEK, WORKING_WEEK, Days
from triggers.timetable.names import WEEKDAY_NAMES, ordinal
from triggers.timetable.readback import every
from triggers.timetable.rules import Elapsed, Interval, keeps_to_the_clock
from triggers.timetable.schedule import Timetable
from triggers.timetable.text import listed


@dataclass(frozen=True)
class Cadence:
    repeat: Literal["interval", "daily", "weekly", "monthly"]
    minutes: int = 60  # interval only
    window: tuple[time, time] | None = None  # interval only
    days: tuple[int, ...] = ()  # Monday is 0; weekly, or an interval's days (empty: every day)
    at: time = time(9)  # daily, weekly, monthly
    month_day: int = 1  # monthly: 1 to 28, or -1 for the last day

    @property
    def text(self) -> str:
        """Plain words, with no zone, that `read_schedule` reads as exactly this."""
        if self.repeat == "monthly":
            day = "last day" if self.month_day == LAST else ordinal(self.month_day)
            return f"monthly on the {day} at {self.at:%H:%M}"
        names = [] if self.repeat == "daily" else self._day_names()
        if self.repeat != "interval":
            return f"every {listed(names or ['day'])} at {self.at:%H:%M}"
        window = f" from {self.window[0]:%H:%M} to {self.window[1]:%H:%M}" if self.window else ""
        days = f" on {listed(f'{name}s' for name in names)}" if names else ""
        return f"{every(self.minutes)}{window}{days}"

    def _day_names(self) -> list[str]:
        days = frozenset(self.days)
        if days == WORKING_WEEK:
            return ["weekday"]
        return [] if days == WHOLE_WEEK else [WEEKDAY_NAMES[day] for day in sorted(days)]


def cadence_of(timetable: Timetable) -> Cadence | None:
    """The pickers' settings for exactly these runs, if there are any."""
    rule = timetable.rule
    if isinstance(rule, Elapsed):
        return _interval_cadence(rule.interval, rule.days) if rule.mark is None else None
    if rule.stride:
        return None
    if not rule.fixed:
        interval = rule.interval or Interval.through(rule.slots)
        return _interval_cadence(interval, rule.days) if interval and keeps_to_the_clock(interval.step) else None
    if len(rule.slots) > 1:
        return None
    at, days = _time(rule.slots[0]), rule.days
    if days == Days(weekdays=days.weekdays):
        return Cadence("weekly" if days.weekdays else "daily", days=tuple(sorted(days.weekdays)), at=at)
    if days == Days(dates=days.dates) and len(days.dates) == 1 and max(days.dates) <= LATEST_DATE:
        return Cadence("monthly", at=at, month_day=max(days.dates))
    return None


def _interval_cadence(interval: Interval, days: Days) -> Cadence | None:
    if days != Days(weekdays=days.weekdays):
        return None
    window = (_time(interval.window.start), _time(interval.window.end)) if interval.window else None
    return Cadence("interval", interval.step, window, tuple(sorted(days.weekdays)))


def _time(minute: int) -> time:
    return time(*divmod(minute, 60))
