"""Which days of the calendar a schedule runs on."""

from calendar import monthrange
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date
from itertools import pairwise
from typing import Literal

LAST = -1
WHOLE_WEEK = frozenset(range(7))
WORKING_WEEK = frozenset(range(5))
WEEKEND = WHOLE_WEEK - WORKING_WEEK
WHOLE_YEAR = frozenset(range(1, 13))

# Short of `date.max`, so that every instant of the day fits a datetime in every zone.
FINAL_DAY = date(9999, 12, 28)

# Twenty-eight years hold every way that dates and weekdays can line up.
_CYCLE = date(2001, 1, 1), date(2029, 1, 1)

Unit = Literal["day", "week", "month"]


@dataclass(frozen=True, slots=True)
class Days:
    """Picks days by date and by weekday, as cron's two day fields do. A side left empty picks every day."""

    dates: frozenset[int] = frozenset()  # 1 to 31, or LAST
    working_dates: frozenset[int] = frozenset()  # the same, counting only Monday to Friday
    weekdays: frozenset[int] = frozenset()  # Monday is 0
    nth_weekdays: frozenset[tuple[int, int]] = frozenset()  # (1 to 5 or LAST, weekday)
    either: bool = False  # one side is enough; set only when both pick something
    months: frozenset[int] = WHOLE_YEAR

    @property
    def by_date(self) -> bool:
        return bool(self.dates or self.working_dates)

    @property
    def by_weekday(self) -> bool:
        return bool(self.weekdays or self.nth_weekdays)

    def starting(self, first: date, last: date = FINAL_DAY) -> Iterator[date]:
        number, final = first.toordinal(), last.toordinal()
        while number <= final:
            day = date.fromordinal(number)
            if day.month not in self.months:
                number += _days_left(day)
            elif self._picks(day):
                yield day
            number += 1

    def ever_occur(self) -> bool:
        return any(self.starting(*_CYCLE))

    def ever_adjoin(self) -> bool:
        return any((later - earlier).days == 1 for earlier, later in pairwise(self.starting(*_CYCLE)))

    def _picks(self, day: date) -> bool:
        if self.either:
            return self._picks_date(day) or self._picks_weekday(day)
        return (not self.by_date or self._picks_date(day)) and (not self.by_weekday or self._picks_weekday(day))

    def _picks_date(self, day: date) -> bool:
        if day.day in self.dates or (LAST in self.dates and day.day >= 28 and not _days_left(day)):
            return True
        if not self.working_dates or (weekday := day.weekday()) not in WORKING_WEEK:
            return False
        position = sum((weekday - back) % 7 in WORKING_WEEK for back in range(day.day))
        is_last = _days_left(day) < (3 if weekday == 4 else 1)
        return position in self.working_dates or (is_last and LAST in self.working_dates)

    def _picks_weekday(self, day: date) -> bool:
        weekday = day.weekday()
        return (
            weekday in self.weekdays
            or ((day.day + 6) // 7, weekday) in self.nth_weekdays
            or ((LAST, weekday) in self.nth_weekdays and _days_left(day) < 7)
        )


EVERY_DAY = Days()


@dataclass(frozen=True, slots=True)
class Stride:
    """Every `count` days, weeks or months."""

    count: int
    unit: Unit

    def lands_on(self, day: date, origin: date) -> bool:
        return (self._index(day) - self._index(origin)) % self.count == 0

    def _index(self, day: date) -> int:
        if self.unit == "month":
            return day.year * 12 + day.month
        # Day 1 of the calendar is a Monday, which is where weeks start.
        return (day.toordinal() - 1) // (7 if self.unit == "week" else 1)


def _days_left(day: date) -> int:
    return monthrange(day.year, day.month)[1] - day.day
