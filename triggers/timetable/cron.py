"""Five-field cron, with Debian's meaning."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import lru_cache

from triggers.timetable.days import LAST, WHOLE_WEEK, Days
from triggers.timetable.names import MONTHS, WEEKDAYS
from triggers.timetable.refusal import Unreadable
from triggers.timetable.rules import OnTheClock
from triggers.timetable.text import listed, tidy

_MACROS = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
}

_LABEL = re.compile(r"cron(?:tab)?\b:? ?")
_SHAPE = re.compile(r"@[a-z]|\d(?:[\d,/-]*\d)? \d(?:[\d,/-]*\d)? [\dl?]|(?:.* )?\*(?:[ /,]|$)", re.ASCII)
_ITEM = re.compile(r"(?:\*|(?P<first>\w+)(?:-(?P<last>\w+))?)(?:/(?P<step>\d+))?", re.ASCII)
_NTH_WEEKDAY = re.compile(r"(\w+)#([1-5])|(\w+)l|l(\d)", re.ASCII)


@dataclass(frozen=True)
class _Field:
    name: str
    lowest: int
    highest: int
    names: Mapping[str, int] = field(default_factory=dict)
    extras: str = ""
    longest_step: int | None = None

    def expand(self, items: list[str]) -> set[int]:
        return {value for item in items for value in self._expand_item(item)}

    def value(self, written: str) -> int:
        value = int(written) if written.isdigit() else self.names.get(written)
        if value is None or not self.lowest <= value <= self.highest:
            raise self._refusal(written)
        return value

    def _expand_item(self, item: str) -> list[int]:
        match = _ITEM.fullmatch(item)
        if not match or not (step := int(match["step"] or 1)):
            raise self._refusal(item)
        if step > (size := self.longest_step or self.highest - self.lowest + 1):
            raise Unreadable(
                f'"{item}" does not mean every {step}: a step in the {self.name} field starts again after {size}. '
                'Write the interval in words, such as "every 90 minutes", "every 36 hours" or "every 45 days at 9am".'
            )
        first = self.value(match["first"]) if match["first"] else self.lowest
        if match["last"]:
            last = self.value(match["last"])
        else:
            last = first if match["first"] and not match["step"] else self.highest
        if first <= last:
            return list(range(first, last + 1, step))
        if step > 1:
            raise Unreadable(
                f'"{item}" in the {self.name} field steps through a range that wraps, which crons disagree about. '
                "List the values instead."
            )
        return [*range(first, self.highest + 1), *range(self.lowest, last + 1)]

    def _refusal(self, written: str) -> Unreadable:
        return Unreadable(
            f'I don\'t understand "{written}": it is not a valid {self.name} in cron. '
            f"Use {self.lowest} to {self.highest}{self.extras}, *, a list, a range or a step."
        )


_MINUTE = _Field("minute", 0, 59)
_HOUR = _Field("hour", 0, 23)
_DATE = _Field("day of the month", 1, 31, extras=", L")
_MONTH = _Field("month", 1, 12, MONTHS, ", jan to dec")
_WEEKDAY = _Field(
    "day of the week", 0, 7, {name: (day + 1) % 7 for name, day in WEEKDAYS.items()}, ", sun to sat, 1#2, 5L", 7
)


def is_cron(text: str) -> bool:
    """Whether the text is meant as cron, valid or not."""
    return bool(_LABEL.match(text) or _SHAPE.match(text))


def read_cron(text: str) -> OnTheClock:
    if label := _LABEL.match(text):
        text = tidy(text[label.end() :])
    if text.startswith("@") and text not in _MACROS:
        raise Unreadable(f'I don\'t understand "{text}". The cron macros are {listed(_MACROS)}.')
    fields = _MACROS.get(text, text).split()
    if len(fields) != 5:
        raise Unreadable(
            f'Cron has five fields (minute, hour, day of the month, month, day of the week), but "{text}" has '
            f'{len(fields)}. For example, "0 9 * * 1-5" is 09:00 on weekdays.'
        )
    minute, hour, dates, months, weekdays = fields
    minutes, hours = sorted(_MINUTE.expand(minute.split(","))), sorted(_HOUR.expand(hour.split(",")))
    return OnTheClock(
        slots=tuple(each * 60 + past for each in hours for past in minutes),
        days=_read_days(dates, months, weekdays),
        fixed=not (minute.startswith("*") or hour.startswith("*")),
    )


# Most expressions differ only in their times, so they can share one value for their days.
@lru_cache(maxsize=1024)
def _read_days(date_field: str, month_field: str, weekday_field: str) -> Days:
    dates = _read_dates(date_field.split(","))
    months = frozenset(_MONTH.expand(month_field.split(",")))
    weekdays, nth_weekdays = _read_weekdays(weekday_field.split(","))
    either = not (date_field.startswith("*") or weekday_field.startswith("*"))
    every_date, every_weekday = dates.issuperset(range(1, 32)), weekdays == WHOLE_WEEK
    if either and (every_date or every_weekday):
        return Days(months=months)
    return Days(
        dates=frozenset() if every_date else dates,
        weekdays=frozenset() if every_weekday else weekdays,
        nth_weekdays=frozenset((nth, day) for nth, day in nth_weekdays if day not in weekdays),
        either=either,
        months=months,
    )


def _read_dates(items: list[str]) -> frozenset[int]:
    dates = _DATE.expand([item for item in items if item != "l"])
    return frozenset(dates | {LAST} if "l" in items else dates)


def _read_weekdays(items: list[str]) -> tuple[frozenset[int], set[tuple[int, int]]]:
    """Renumbers from cron's Sunday = 0 or 7 to Monday = 0."""
    plain, nth_weekdays = [], set()
    for item in items:
        if match := _NTH_WEEKDAY.fullmatch(item):
            day = _WEEKDAY.value(match[1] or match[3] or match[4])
            nth_weekdays.add((int(match[2] or LAST), (day - 1) % 7))
        else:
            plain.append(item)
    return frozenset((day - 1) % 7 for day in _WEEKDAY.expand(plain)), nth_weekdays
