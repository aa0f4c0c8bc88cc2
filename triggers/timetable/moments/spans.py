"""Lengths of time from seconds to years, as in "in 2 days and 3 hours"."""

import re
from calendar import monthrange
from datetime import date, timedelta
from fractions import Fraction
from itertools import pairwise
from typing import NamedTuple

from triggers.timetable.days import WORKING_WEEK
from triggers.timetable.durations import AMOUNT, DURATION, SECONDS_IN, read_amount, read_duration
from triggers.timetable.moments.moment import check_distance
from triggers.timetable.names import WORKDAY
from triggers.timetable.refusal import Unreadable
from triggers.timetable.wall import DAY_SECONDS

_UNIT = rf"(?:{WORKDAY}s?|days?|d|weeks?|wks?|w|fortnights?|months?|mos?|mths?|years?|yrs?|y)(?![a-z])"
_CALENDAR = rf"(?:half an? |an? |{AMOUNT}(?: and a half)?[ -]?){_UNIT}(?: and a half)?"
_ELAPSED = rf"(?:an? )?(?:{DURATION})"
_THEN = r"(?:,? and |,? |(?<=[a-z])(?=\d))(?!hour|hr|min)"
_COUPLE = r"(?:a )?couple(?: of)?"
SPAN = (
    rf"(?:{_COUPLE} (?:{_UNIT}|hours|hrs|minutes|mins)"
    rf"|(?:{_CALENDAR}(?:{_THEN}{_CALENDAR}){{0,2}}|{_ELAPSED})(?:{_THEN}{_ELAPSED}){{0,2}})"
)

_DAYS = {"d": 1, "w": 7, "f": 14}
_MONTHS = {"m": 1, "y": 12}


class Span(NamedTuple):
    months: int = 0
    days: int = 0
    workdays: int = 0
    seconds: Fraction = Fraction()

    @property
    def on_the_calendar(self) -> bool:
        return bool(self.months or self.days or self.workdays)

    def after(self, day: date) -> date:
        """Leaves out the seconds. A month that is too short ends the count on its last day."""
        year, month = divmod(day.year * 12 + day.month - 1 + self.months, 12)
        day = date(year, month + 1, min(day.day, monthrange(year, month + 1)[1])) + timedelta(self.days)
        for _ in range(self.workdays):
            day += timedelta(1)
            while day.weekday() not in WORKING_WEEK:
                day += timedelta(1)
        return day


def read_span(text: str) -> Span:
    """Reads the `SPAN` in a text."""
    months = days = workdays = seconds = Fraction()
    units = []
    for term in re.finditer(rf"(?:(?<![a-z])|(?=\d))(?:({_CALENDAR})|({DURATION}))", re.sub(_COUPLE, "2", text)):
        if term[2]:
            seconds += read_duration(term[2])
            units += [SECONDS_IN[unit] for unit in re.findall(r"(?<![a-z])(?:h(?!alf)|m|s(?![ie][xv]))", term[2])]
            continue
        count, unit = _read_term(term[1])
        if re.match(WORKDAY, unit):
            workdays += count
            units.append(DAY_SECONDS)
        else:
            days += count * _DAYS.get(unit[0], 0)
            months += count * _MONTHS.get(unit[0], 0)
            units.append((_DAYS.get(unit[0]) or _MONTHS[unit[0]] * 31) * DAY_SECONDS)
    if any(earlier <= later for earlier, later in pairwise(units)):
        raise Unreadable(f'I don\'t understand "{text}". Give each unit once, largest first: "in 1 hour 30 minutes".')
    if months % 1 or workdays % 1:
        raise Unreadable(f'I don\'t understand "{text}": it has no exact length. Count whole days or hours.')
    check_distance(int(months * 31 + days + workdays + seconds / DAY_SECONDS))
    return Span(int(months), int(days), int(workdays), seconds + days % 1 * DAY_SECONDS)


def is_elapsed(text: str) -> bool:
    """Whether the `SPAN` in a text has only hours, minutes and seconds."""
    return not re.search(rf"(?<![a-z]){_UNIT}", text)


def _read_term(term: str) -> tuple[Fraction, str]:
    half, amount, unit = re.findall(rf"(?:(half) an?|an?|({AMOUNT}))(?: and a half)?[ -]?({_UNIT})", term)[0]
    if half:
        return Fraction(1, 2), unit
    return (read_amount(amount) if amount else 1) + Fraction(term.count("and a half"), 2), unit
