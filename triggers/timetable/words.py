"""Turns a schedule in words into a rule. Every clause takes effect, or the text is refused."""

import re
from collections.abc import Mapping
from fractions import Fraction

from triggers.timetable.day_clauses import read_days, read_multiple, read_period
from triggers.timetable.days import EVERY_DAY, Days, Stride
from triggers.timetable.durations import read_duration
from triggers.timetable.grammar import Clause, parse
from triggers.timetable.names import read_number
from triggers.timetable.refusal import Unreadable, ambiguous
from triggers.timetable.rules import SHORTEST_GAP, Elapsed, Interval, OnTheClock, Rule, keeps_to_the_clock
from triggers.timetable.times import (
    DAY_MINUTES,
    DEFAULT_TIME,
    NOON,
    PARTS,
    Window,
    WrittenTime,
    clock,
    part_named,
    read_time,
    settle_list,
    settle_window,
)
from triggers.timetable.tokens import EXAMPLES

_LONGEST_STEP = 366 * DAY_MINUTES
_COUNTS = {"once": 1, "twice": 2, "thrice": 3}

Said = Mapping[str, Clause]


def read_words(text: str) -> Rule:
    said = _by_kind(parse(text))
    if said.keys() <= {"times", "months"} and not any(time.find("TIME") for time in _parts(said, "times")):
        raise Unreadable(f'I don\'t understand "{text}" as a schedule. Try {EXAMPLES}.')
    _check_times_share_days(said)
    step, period = _read_step(said), _read_period(said)
    if step and step % DAY_MINUTES == 0 and "times" in said and not period:
        period = Stride(step // DAY_MINUTES, "day")
        step = None
    days, stride = read_days(said, period)
    rule = _interval_rule(said, step, days, stride) if step else _fixed_rule(said, days, stride)
    if "count" in said:
        _check_count(said, rule, period)
    return rule


def _by_kind(clauses: tuple[Clause, ...]) -> Said:
    said: dict[str, Clause] = {}
    for clause in clauses:
        if clause.kind == "two_ways":
            unit = "week" if clause.text.endswith("weekly") else "month"
            raise ambiguous(clause.text, f"every 2 {unit}s", f"twice a {unit}")
        earlier = said.setdefault(clause.kind, clause)
        if earlier is not clause and not (clause.kind == "period" and read_period(earlier) == read_period(clause)):
            raise Unreadable(
                f'I don\'t understand "{clause.text}" after "{earlier.text}". '
                'Join a list with "and", such as "mon and thu at 9am and 5pm", or make two schedules.'
            )
    return said


def _check_times_share_days(said: Said) -> None:
    """In "daily at 9am and 10am on weekends", the weekend may belong to the last time alone."""
    order = [kind for kind in said if kind in ("period", "times", "weekdays")]
    if order != ["period", "times", "weekdays"] or len(said["times"].parts) < 2 or "count" in said:
        return
    if read_period(said["period"]).unit == "day":
        raise Unreadable(
            f'"{said["weekdays"].text}" is ambiguous here: it could apply to every time or only to the last. '
            f'Leave out "{said["period"].text}", or make two schedules.'
        )


def _parts(said: Said, kind: str) -> tuple[Clause, ...]:
    return said[kind].parts if kind in said else ()


def _read_period(said: Said) -> Stride | None:
    clauses = [said["period"]] if "period" in said else []
    if "count" in said and said["count"].find("DAY", "UNIT"):
        clauses.append(said["count"])
    periods = [read_period(clause) for clause in clauses]
    # "Twice a day" counts the times on whichever days the rest picks.
    if len(periods) == 2 and periods[1] not in (periods[0], Stride(1, "day")):
        raise Unreadable(f'"{clauses[0].text}" and "{clauses[1].text}" disagree. Keep one of them.')
    if periods == [Stride(1, "day")] and "period" not in said:
        return None
    return periods[0] if periods else None


def _read_step(said: Said) -> int | None:
    """The minutes between runs, for `every 2 hours`, `hourly` or `twice an hour`."""
    if clause := said.get("interval"):
        seconds = read_duration(clause.parts[-1].text.replace("hourly", "hour")) * read_multiple(clause)
    elif (clause := said.get("count")) and clause.find("DURATION"):
        seconds = read_duration(clause.parts[-1].text) / _read_count(clause)
    elif "marks" in said and said["marks"].text.endswith("hour"):
        clause, seconds = said["marks"], Fraction(3600)
    else:
        return None
    if seconds < SHORTEST_GAP * 60:
        raise Unreadable(f'"{clause.text}" is too often. Runs must be at least {SHORTEST_GAP} minutes apart.')
    if seconds % 60 or seconds > _LONGEST_STEP * 60:
        raise Unreadable(f'I can\'t repeat "{clause.text}". Use a whole number of minutes, up to a year.')
    return seconds // 60


def _fixed_rule(said: Said, days: Days, stride: Stride | None) -> OnTheClock:
    if said.keys() & {"window", "marks"} or said.keys() >= {"beginning", "times"}:
        raise Unreadable(
            'A range of hours or a minute past the hour needs an interval, such as "hourly from 9am to 5pm" or '
            '"hourly at :15". For single times, write "at 9am and 5pm".'
        )
    part = _part_of_day(said["part"]) if "part" in said else None
    clauses = _parts(said, "times") or _parts(said, "beginning")
    if not clauses:
        if part not in (None, "morning"):
            raise Unreadable(f'Say what time in the {part}, such as "every {part} at {clock(PARTS[part][0] + 120)}".')
        return OnTheClock((DEFAULT_TIME,), days, stride)
    times = [_written_time(clause, part) for clause in clauses]
    for clause, time in zip(clauses, times, strict=True):
        said_part = _part_of_day(clause) if clause.find("IN_PART") else part
        if said_part in ("evening", "night") and time.minute < NOON and days != EVERY_DAY:
            raise Unreadable(
                f'"{time.text}" on a named {said_part} is ambiguous: it could be early on that day or on the next. '
                f'Leave out "{said_part}", and name the day on which {clock(time.minute)} falls.'
            )
    return OnTheClock(settle_list(times), days, stride)


def _interval_rule(said: Said, step: int, days: Days, stride: Stride | None) -> Rule:
    if "part" in said:
        raise Unreadable(f'"{said["part"].text}" has no exact hours. Give a window, such as "from 9am to noon".')
    interval = Interval(step, _read_window(said["window"]) if "window" in said else None)
    marks = sorted({_read_mark(mark.text) for mark in _parts(said, "marks")})
    if marks and not _marks_fit(step, marks):
        raise Unreadable(
            f'Runs {step} minutes apart can\'t keep to "{said["marks"].text}". '
            'Leave that out, or use whole hours, as in "hourly at :15".'
        )
    if said.keys() & {"times", "beginning"}:
        return OnTheClock(_slots_from_times(said, step), days, stride, fixed=False)
    if not keeps_to_the_clock(step):
        if stride:
            raise Unreadable(
                f"I can't count both {step} minutes and {stride.count} {stride.unit}s from the last change. "
                'Use an interval that fits the clock, such as "every 30 minutes" or "every 2 hours".'
            )
        rule = Elapsed(interval, days, marks[0] if marks else None)
        if marks and not _marked_slots(interval, marks):
            raise _no_mark_in_window(said)
        return rule
    if not marks:
        return OnTheClock(interval.slots(), days, stride, fixed=False, interval=interval)
    if not (slots := _marked_slots(interval, marks)):
        raise _no_mark_in_window(said)
    return OnTheClock(slots, days, stride, fixed=False)


def _marks_fit(step: int, marks: list[int]) -> bool:
    if step % 60 == 0:
        return len(marks) == 1 or keeps_to_the_clock(step)
    return 60 % step == 0 and len({mark % step for mark in marks}) == 1 and len(marks) in (1, 60 // step)


def _marked_slots(interval: Interval, marks: list[int]) -> tuple[int, ...]:
    window = interval.window or Window(0, DAY_MINUTES - 1)
    delays = {(mark - window.start) % min(interval.step, 60) for mark in marks}
    offsets = (ahead for delay in delays for ahead in range(delay, window.length + 1, interval.step))
    return tuple(sorted((window.start + ahead) % DAY_MINUTES for ahead in offsets))


def _no_mark_in_window(said: Said) -> Unreadable:
    return Unreadable(f'That schedule would never run: "{said["marks"].text}" is not inside its window. Widen it.')


def _slots_from_times(said: Said, step: int) -> tuple[int, ...]:
    """For `every 6 hours starting at 3am` and `every 12 hours at 9am and 9pm`."""
    clause = said.get("beginning") or said["times"]
    if keeps_to_the_clock(step) and len(said.keys() & {"times", "beginning", "window", "marks"}) == 1:
        times = settle_list([_written_time(time) for time in clause.parts])
        slots = tuple(range(times[0] % step, DAY_MINUTES, step))
        if times == slots or (clause.kind == "beginning" and times[0] == slots[0]):
            return slots
        if clause.kind == "beginning":
            raise Unreadable(
                f'Starting at "{clause.text}" is ambiguous: the runs could stop at midnight or go on through the '
                f'night. Write "from {clock(times[0])} to 23:59" or "starting at {clock(slots[0])}".'
            )
    raise Unreadable(
        f'I don\'t understand the time "{clause.text}" together with that interval. Give a window, as in '
        '"every 2 hours from 9am to 5pm", a minute, as in "hourly at :15", or only times: "daily at 9am and 5pm".'
    )


def _read_window(clause: Clause) -> Window | None:
    start, end = clause.parts
    if end.text not in ("24", "24:00"):
        return settle_window(_written_time(start), _written_time(end))
    opens = _written_time(start).settled()
    return Window(opens, 0) if opens else None


def _written_time(clause: Clause, part: str | None = None) -> WrittenTime:
    time = read_time(clause.parts[0].text)
    if clause.find("IN_PART"):
        time = time.during(_part_of_day(clause))
    return time.during(part) if part else time


def _part_of_day(clause: Clause) -> str:
    return part_named(clause.parts[-1].text)


def _read_mark(text: str) -> int:
    if "half" in text:
        return 30
    if "quarter" in text:
        return 15
    if text == "on the hour":
        return 0
    digits = re.search(r"\d+", text)
    minute = int(digits[0]) if digits else read_number(re.split(r" ?min| past| after", text)[0])
    if minute > 59:
        raise Unreadable(f'"{text}" is not a valid time. Minutes past the hour run from :00 to :59.')
    return minute


def _read_count(clause: Clause) -> int:
    text = clause.parts[0].text
    count = _COUNTS.get(text) or read_number(re.sub(r" ?(times?|x)$", "", text))
    if not count:
        raise Unreadable(f'A schedule that runs "{text}" would never run. Write it like "twice a day at 9am and 5pm".')
    return count


def _check_count(said: Said, rule: Rule, period: Stride | None) -> None:
    """A count such as `twice a day` adds nothing to the rule, so it has to agree with it."""
    clause = said["count"]
    count = _read_count(clause)
    if len(clause.parts) == 1:
        if not period and not any(said[kind].find("EVERY", "HOURLY") for kind in said):
            raise Unreadable(f'"{clause.text}" does not say how often to repeat. Write it like "{clause.text} a day".')
        if "interval" in said and count == 1:
            return
    elif clause.find("DURATION") and "interval" not in said and len(_parts(said, "marks")) <= 1:
        return
    unit = "day" if clause.find("DAY") or not period else period.unit
    if clause.find("DURATION") or _runs_in(unit, rule) != count:
        example = {"day": "at 9am and 5pm", "week": "on mon and thu", "month": "on the 1st and 15th"}[unit]
        raise Unreadable(
            f'The schedule says "{clause.parts[0].text}" but does not name that many runs. '
            f'Name each one, as in "twice a {unit} {example}", or use an interval such as "every 12 hours".'
        )


def _runs_in(unit: str, rule: Rule) -> int | None:
    if isinstance(rule, Elapsed):
        return None
    days = rule.days
    in_month = len(days.dates) + len(days.working_dates) + len(days.nth_weekdays)
    return len(rule.slots) * {"day": 1, "week": len(days.weekdays) or 7, "month": in_month}[unit]
