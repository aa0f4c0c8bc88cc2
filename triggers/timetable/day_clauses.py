"""What the clauses about days mean together."""

from collections.abc import Mapping
from dataclasses import replace

from triggers.timetable.days import EVERY_DAY, LAST, WEEKEND, WHOLE_WEEK, WORKING_WEEK, Days, Stride, Unit
from triggers.timetable.grammar import Clause
from triggers.timetable.names import MONTHS, WEEKDAYS, ordinal, read_number, weekday_range
from triggers.timetable.refusal import Unreadable, ambiguous

LATEST_DATE = 28

_UNITS: dict[str, Unit] = {"d": "day", "e": "day", "w": "week", "f": "week", "m": "month"}
_LONGEST_STRIDE = {"day": 366, "week": 52, "month": 12}


def read_multiple(clause: Clause) -> int:
    """The 3 of `every 3 days` or `every third hour`, and the 2 of `every other week`."""
    if numbers := clause.find("NUMBER", "ORDINAL"):
        return read_number(numbers[0].text)
    return 2 if clause.find("OTHER", "ALTERNATE") else 1


def read_period(clause: Clause) -> Stride:
    """Reads `daily`, `every 3 days`, `every other week`, or the unit of `twice a month`."""
    word = clause.parts[-1].text
    period = Stride(read_multiple(clause) * (2 if word.startswith("fortnight") else 1), _UNITS[word[0]])
    longest = _LONGEST_STRIDE[period.unit]
    if not 1 <= period.count <= longest:
        raise Unreadable(f'I can\'t repeat "{clause.text}". Use from 1 to {longest} {period.unit}s.')
    return period


def read_days(said: Mapping[str, Clause], period: Stride | None) -> tuple[Days, Stride | None]:
    """The days that a schedule may run on, and its stride if it leaves some of them out."""
    if "dates" in said:
        days, period = _read_dates(said, period)
    elif "of_month" in said or (period and period.unit == "month"):
        raise Unreadable('Say which day of the month, such as "monthly on the 1st" or "last friday of the month".')
    else:
        days, period = _read_weekdays(said, period)
    stride = period if period and period.count > 1 else None
    if months := said.get("months"):
        if stride:
            raise Unreadable(f'I can\'t both count {stride.unit}s and keep to "{months.text}". Leave one of them out.')
        days = replace(days, months=frozenset(MONTHS[name.text] for name in months.parts))
    return days, stride


def _read_weekdays(said: Mapping[str, Clause], period: Stride | None) -> tuple[Days, Stride | None]:
    named, exception = said.get("weekdays"), said.get("exception")
    weekdays = (_weekday_set(named) if named else WHOLE_WEEK) - (_weekday_set(exception) if exception else set())
    if not weekdays:
        raise Unreadable("That schedule would never run: the exception takes away all of its days. Leave at least one.")
    if named and named.find("OTHER", "ALTERNATE"):
        if named.find("WORKDAYS"):
            raise ambiguous(named.text, "every other week on weekdays", "mon, wed and fri")
        if any(part.kind == "EVERY" for part in named.parts[1:]):
            raise Unreadable(f'"{named.text}" mixes fortnightly days with weekly ones. Make two schedules.')
        if period not in (None, Stride(1, "week"), Stride(2, "week")):
            raise Unreadable(f'"{named.text}" already says how often. Leave out the other interval.')
        period = Stride(2, "week")
    if period and period.unit == "week" and not named:
        if period.count == 1 or exception:
            raise Unreadable('Say which day of the week, such as "weekly on monday at 9am".')
        period = Stride(period.count * 7, "day")
    if period and period.unit == "day" and period.count > 1 and weekdays != WHOLE_WEEK:
        raise Unreadable(
            f"Every {period.count} days moves through the week, so it can't keep to certain days. "
            'Name the days alone, such as "mon, wed and fri", or count weeks: "every 2 weeks on friday".'
        )
    return (EVERY_DAY if weekdays == WHOLE_WEEK else Days(weekdays=weekdays)), period


def _weekday_set(clause: Clause) -> frozenset[int]:
    days = {WEEKDAYS[day.text] for day in clause.find("WEEKDAY")}
    for span in clause.find("day_range"):
        days |= weekday_range(*(WEEKDAYS[day.text] for day in span.parts))
    if clause.find("WORKDAYS"):
        days |= WORKING_WEEK
    if clause.find("WEEKEND"):
        days |= WEEKEND
    return frozenset(days)


def _read_dates(said: Mapping[str, Clause], period: Stride | None) -> tuple[Days, Stride | None]:
    clause = said["dates"]
    if other := said.get("weekdays") or said.get("exception"):
        raise Unreadable(
            f'I don\'t understand "{other.text}" together with "{clause.text}". '
            'Use days of the week or days of the month, or a form like "first monday of the month".'
        )
    if period and period.unit != "month":
        raise Unreadable(
            f'"{clause.text}" is a day of the month, but the schedule repeats by the {period.unit}. '
            'Write it like "monthly on the 1st".'
        )
    monthly = bool(period) or "of_month" in said or "months" in said
    match [part.kind for part in clause.parts]:
        case ["EVERY", "ORDINAL", "DAY"] if (count := read_number(clause.parts[1].text)) > 1:
            if monthly:
                raise ambiguous(clause.text, f"every {count} days", f"monthly on the {ordinal(count)}")
            return EVERY_DAY, read_period(clause)
        case ["EVERY", "ORDINAL", "WEEKDAY" | "WORKDAYS"] if not monthly:
            position, day = (part.text for part in clause.parts[1:])
            if (count := read_number(position)) > 1:
                raise ambiguous(clause.text, f"every {count} weeks on {day}", f"{position} {day} of the month")
        case ["LAST", "WEEKDAY"] if not monthly:
            raise Unreadable(f'"{clause.text}" does not repeat. Write "{clause.text} of the month".')
    return _month_days(clause), period


def _month_days(clause: Clause) -> Days:
    """A noun covers the positions before it: "first and third monday" names two Mondays."""
    dates: set[int] = set()
    working_dates: set[int] = set()
    nth_weekdays: set[tuple[int, int]] = set()
    positions: list[int] = []
    for part in clause.parts:
        if part.kind not in ("DAY", "WORKDAYS", "WEEKDAY"):
            positions += _positions(part)
            continue
        if part.kind == "DAY":
            dates.update(positions)
        elif part.kind == "WORKDAYS":
            # In "the 15th and last business day", the 15th is more likely a date.
            if positions[-1] == LAST and (number := max(positions)) > 5:
                last = f"last {part.text}"
                raise ambiguous(
                    ordinal(number), f"{ordinal(number)} day and {last}", f"{ordinal(number)} {part.text} and {last}"
                )
            working_dates.update(_within(positions, 20, part.text))
        else:
            nth_weekdays.update((position, WEEKDAYS[part.text]) for position in _within(positions, 5, part.text))
        positions = []
    dates.update(positions)
    for date in dates:
        if date == 0 or date > LATEST_DATE:
            raise Unreadable(
                f"{'Not every' if 0 < date <= 31 else 'No'} month has a {ordinal(date)}. "
                f'Choose a day from 1 to {LATEST_DATE}, or write "the last day of the month".'
            )
    return Days(
        dates=frozenset(dates),
        working_dates=frozenset(working_dates),
        nth_weekdays=frozenset(nth_weekdays),
        either=bool(nth_weekdays and (dates or working_dates)),
    )


def _positions(part: Clause) -> list[int]:
    match part.kind:
        case "ORDINAL" | "NUMBER":
            return [read_number(part.text)]
        case "LAST" | "EDGE":
            return [1 if part.text in ("start", "beginning") else LAST]
        case "date_range":
            first, last = (read_number(end.text) for end in part.parts)
            if not first <= last <= 31:
                raise Unreadable(
                    f"The {ordinal(first)} to the {ordinal(last)} is not a range within one month. "
                    'Write it like "the 1st to the 5th", or list the days.'
                )
            return list(range(first, last + 1))
    return []


def _within(positions: list[int], highest: int, noun: str) -> list[int]:
    for position in positions:
        if position == 0 or position > highest:
            raise Unreadable(
                f'I can\'t count to the {ordinal(position)} "{noun}" of a month. '
                f"Use the 1st to the {ordinal(highest)}, or the last."
            )
    return positions
