"""Which days the words of a moment could mean."""

import re
from calendar import monthrange
from collections.abc import Iterable, Mapping
from contextlib import suppress
from datetime import date, timedelta

from triggers.timetable.moments.moment import PAST, check_distance
from triggers.timetable.moments.pieces import DAYS_AHEAD, EXAMPLES, Piece
from triggers.timetable.moments.spans import Span, read_span
from triggers.timetable.names import MONTHS, ORDINAL_WORDS, WEEKDAYS, read_number
from triggers.timetable.refusal import Unreadable

Said = Mapping[str, Piece]
# The occurrences of one reading, in order. The first that is still ahead is meant.
Occurrences = list[date]

_WEEK = timedelta(7)
_LEAP_YEARS_APART = 8


def day_readings(said: Said, today: date) -> list[Occurrences]:
    """One entry for each way to read the day. A weekday beside a date is left for the caller to check."""
    day, period, weekday = said.get("day"), said.get("period"), said.get("weekday")
    if day and period and (day.kind != "NTH" or not period.text.endswith("month")):
        raise clash(day, period)
    if period and period.text.startswith(("last", "of last")):
        raise Unreadable(f'"{period.text}" is {PAST}')
    if day:
        return _named_day(day, period, weekday, today)
    if period:
        return _in_period(period, weekday, today)
    return _weekday(weekday, today) if weekday else [[today, today + timedelta(1), today + timedelta(2)]]


def weekday_of(piece: Piece) -> int:
    return WEEKDAYS[piece.text.split()[-1].removesuffix(".")]


def clash(one: Piece, other: Piece) -> Unreadable:
    one, other = sorted((one, other), key=lambda piece: piece.start)
    return Unreadable(f'I don\'t understand "{other.text}" together with "{one.text}". Give one time, like {EXAMPLES}.')


def _named_day(day: Piece, period: Piece | None, weekday: Piece | None, today: date) -> list[Occurrences]:
    match day.kind:
        case "DAY":
            ahead = next((ahead for word, ahead in DAYS_AHEAD.items() if day.text.endswith(word)), 0)
            return [[today + timedelta(ahead)]]
        case "SPAN" | "LENGTH":
            reached = read_span(day.text).after(today)
            if weekday and re.fullmatch(r"in \w+ ?w(?:eeks?|ks?)?", day.text) and weekday.core.count(" ") == 0:
                return [[_in_week_of(reached, weekday_of(weekday))]]
            return [[reached]]
        case "EDGE":
            month = _month_in(day.text)
            first = _month_start(today, (month - today.month) % 12 if month else int("next" in day.text))
            return [[first.replace(day=monthrange(first.year, first.month)[1])]]
        case "NTH":
            offsets = [int("next" in period.text)] if period else range(4)
            starts = [_month_start(today, months) for months in offsets]
            number = read_number(day.core.removeprefix("the ").removesuffix(" of the month"))
            return [_existing(day, ((start.year, start.month, number) for start in starts))]
    return _dates(day, today)


def _dates(piece: Piece, today: date) -> list[Occurrences]:
    written = re.findall(rf"\d+|{ORDINAL_WORDS}", piece.text)
    numbers = [read_number(number) for number in written]
    if month := _month_in(piece.text):
        orders, year = [(month, numbers[0])], numbers[1:]
    elif len(written[0]) == 4:
        orders, year = [(numbers[1], numbers[2])], numbers[:1]
    else:
        orders = sorted({(numbers[0], numbers[1]), (numbers[1], numbers[0])})
        year = [int(digits) + 2000 * (len(digits) == 2) for digits in written[2:]]
    years = year or range(today.year, today.year + _LEAP_YEARS_APART + 1)
    readings = []
    for month, number in orders:
        with suppress(Unreadable):
            readings.append(_existing(piece, ((year, month, number) for year in years)))
    if not readings:
        raise _no_such_date(piece)
    check_distance((readings[0][0] - today).days)
    return readings


def _weekday(piece: Piece, today: date) -> list[Occurrences]:
    this_week = _in_week_of(today, weekday_of(piece))
    match piece.core.split()[:-1]:
        case ["last"]:
            raise Unreadable(f'"{piece.text}" is {PAST}')
        case ["next"]:
            return [[this_week], [this_week + _WEEK]] if this_week > today else [[this_week + _WEEK]]
        case ["this"] if this_week == today:
            return [[today]]
        case [*_, "coming" | "upcoming"] if this_week == today:
            return [[today + _WEEK]]
    return [[this_week, this_week + _WEEK]]


def _in_period(period: Piece, weekday: Piece | None, today: date) -> list[Occurrences]:
    which, unit = period.text.split()[-2:]
    later = which == "next"
    if unit == "weekend":
        weeks = [0, 1] if later and today.weekday() < 5 else [int(later)]
        numbers = [weekday_of(weekday)] if weekday else [5, 6]
        days = [_in_week_of(today + _WEEK * week, number) for week in weeks for number in numbers]
        return [[day] for day in days if day >= today or weekday]
    if weekday and unit == "week":
        return [[_in_week_of(today + _WEEK * later, weekday_of(weekday))]]
    if weekday or not later:
        raise Unreadable(f'I don\'t understand which day of "{which} {unit}" is meant. Try {EXAMPLES}.')
    if unit == "week":
        return [[_in_week_of(today + _WEEK, 0)], [today + _WEEK]]
    return [[_month_start(today, 1)], [Span(months=1).after(today)]]


def _in_week_of(day: date, weekday: int) -> date:
    return day + timedelta(weekday - day.weekday())


def _month_start(today: date, months: int) -> date:
    return Span(months=months).after(today.replace(day=1))


def _month_in(text: str) -> int | None:
    return next((MONTHS[word] for word in re.findall("[a-z]+", text) if word in MONTHS), None)


def _existing(piece: Piece, candidates: Iterable[tuple[int, int, int]]) -> Occurrences:
    days = []
    for candidate in candidates:
        with suppress(ValueError, OverflowError):
            days.append(date(*candidate))
    if not days:
        raise _no_such_date(piece)
    return days


def _no_such_date(piece: Piece) -> Unreadable:
    return Unreadable(f'"{piece.core}" is not a valid date. Write one that exists, like "March 3" or "2027-03-03".')
