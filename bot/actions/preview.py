"""Reading a schedule or a time back before anything is saved."""

from datetime import UTC, datetime
from typing import NamedTuple
from zoneinfo import ZoneInfo

from bot.actions.desk import Refusal
from triggers.schedules import next_runs
from triggers.timetable import Moment, Unreadable, read_moment, read_schedule, read_zone


class Preview(NamedTuple):
    words: str
    zone: ZoneInfo
    coming: list[float]


def preview(schedule: str, zone: str, now: float) -> Preview:
    try:
        timetable = read_schedule(schedule, read_zone(zone).key)
    except Unreadable as error:
        raise Refusal(str(error), "schedule") from None
    return Preview(timetable.words, timetable.zone, next_runs(timetable, now, now, 3))


def preview_moment(text: str, zone: str, now: float) -> Moment:
    """Where the text has two readings, the refusal's cause is the `Ambiguous` that holds them."""
    try:
        return read_moment(text, zone, datetime.fromtimestamp(now, UTC))
    except Unreadable as error:
        raise Refusal(str(error), "when") from error
