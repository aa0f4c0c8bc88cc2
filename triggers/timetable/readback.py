"""Says what a rule does. The words come from the rule, never from the text that was typed."""

from triggers.timetable.days import EVERY_DAY, LAST, WHOLE_YEAR, WORKING_WEEK, Days, Stride
from triggers.timetable.names import MONTH_NAMES, ORDINAL_NAMES, WEEKDAY_NAMES, ordinal
from triggers.timetable.rules import Elapsed, Interval, OnTheClock, Rule
from triggers.timetable.text import listed
from triggers.timetable.times import DAY_MINUTES, clock

_MOST_TIMES_LISTED = 6
_COUNTED = "counted from the last change"


def read_back(rule: Rule, zone: str) -> str:
    words = _elapsed(rule) if isinstance(rule, Elapsed) else _on_the_clock(rule)
    return f"{words[0].upper()}{words[1:]} ({zone})"


def every(minutes: int) -> str:
    if minutes % 60:
        return f"every {minutes} minutes"
    return "every hour" if minutes == 60 else f"every {minutes // 60} hours"


def _elapsed(rule: Elapsed) -> str:
    mark = "" if rule.mark is None else f" at :{rule.mark:02}"
    days = "on any day" if rule.days == EVERY_DAY else _days(rule.days, None)
    return f"{every(rule.interval.step)}{mark}{_window(rule.interval)}, {days}, {_COUNTED}"


def _on_the_clock(rule: OnTheClock) -> str:
    days = _days(rule.days, rule.stride)
    counted = f", {_COUNTED}" if rule.stride else ""
    if pattern := _pattern(rule):
        return f"{pattern}, {days}{counted}"
    pause = "," if rule.days.by_date and rule.days.by_weekday else ""
    return f"{days}{pause} at {listed(map(clock, rule.slots))}{counted}"


def _pattern(rule: OnTheClock) -> str | None:
    """The times of day in brief, unless a plain list says them better."""
    few = len(rule.slots) <= _MOST_TIMES_LISTED
    if few and rule.fixed:
        return None
    interval = rule.interval or Interval.through(rule.slots)
    if interval and len(rule.slots) > 1:
        if len(rule.slots) * interval.step != DAY_MINUTES:
            return f"{every(interval.step)}{_window(interval)}"
        if interval.step == 60:
            return f"every hour at :{rule.slots[0] % 60:02}"
        return f"{every(interval.step)} from {clock(rule.slots[0])}"
    hours, minutes = sorted({slot // 60 for slot in rule.slots}), sorted({slot % 60 for slot in rule.slots})
    if few or len(hours) * len(minutes) != len(rule.slots):
        return None
    marks = listed(f":{minute:02}" for minute in minutes)
    which = "every hour" if len(hours) == 24 else f"the hours {listed(f'{hour:02}' for hour in hours)}"
    return f"at {marks} past {which}"


def _window(interval: Interval) -> str:
    return f" from {clock(interval.window.start)} to {clock(interval.window.end)}" if interval.window else ""


def _days(days: Days, stride: Stride | None) -> str:
    if stride and stride.unit == "day":
        return f"every {stride.count} days"
    if stride and stride.unit == "week":
        named = _weekdays(days.weekdays, "and") if days.weekdays else "day"
        return f"every {stride.count} weeks on {f'each {named}' if named.islower() else named}"
    some_months = days.months != WHOLE_YEAR
    months = listed(MONTH_NAMES[month - 1] for month in sorted(days.months)) if some_months else "every month"
    if stride:
        months = f"every {ordinal(stride.count)} month"
    if days.by_date and days.by_weekday and not days.either:
        allowed = [f"a {_weekdays(days.weekdays, 'or')}"] if days.weekdays else []
        allowed += [f"the {position}" for position in _nth_weekdays(days)]
        return f"on the {listed(_dates(days))} of {months}, when that is {' or '.join(allowed)}"
    phrases = []
    if positions := _dates(days) + _nth_weekdays(days):
        phrases.append(f"on the {listed(positions)} of {months}")
    if days.weekdays or not positions:
        named = _weekdays(days.weekdays, "and") if days.weekdays else "day"
        phrases.append(f"every {named} in {months}" if some_months else f"every {named}")
    return " and also ".join(phrases)


def _weekdays(weekdays: frozenset[int], joiner: str) -> str:
    return "weekday" if weekdays == WORKING_WEEK else listed((WEEKDAY_NAMES[day] for day in sorted(weekdays)), joiner)


def _dates(days: Days) -> list[str]:
    dates = ["last day" if date == LAST else ordinal(date) for date in sorted(days.dates, key=_last_at_the_end)]
    if dates and LAST not in days.dates and (days.working_dates or (days.nth_weekdays and days.either)):
        # Without a noun of its own, "the 1st and last Friday" would be two Fridays.
        dates[-1] += " day"
    return dates + [f"{_position(date)} weekday" for date in sorted(days.working_dates, key=_last_at_the_end)]


def _nth_weekdays(days: Days) -> list[str]:
    in_order = sorted(days.nth_weekdays, key=lambda pair: (_last_at_the_end(pair[0]), pair[1]))
    return [f"{_position(position)} {WEEKDAY_NAMES[day]}" for position, day in in_order]


def _position(position: int) -> str:
    return "last" if position == LAST else ORDINAL_NAMES[position - 1]


def _last_at_the_end(position: int) -> tuple[bool, int]:
    return position == LAST, position
