"""A moment that has been checked, and its read-back."""

from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from zoneinfo import ZoneInfo

from triggers.timetable.names import MONTH_NAMES, WEEKDAY_NAMES
from triggers.timetable.refusal import Unreadable
from triggers.timetable.wall import DAY_SECONDS, fixed_instant, stretches
from triggers.timetable.zones import read_zone

FURTHEST_DAYS = 180
TOO_FAR = f"more than {FURTHEST_DAYS} days ahead. Choose an earlier time."
PAST = "in the past. Choose a time that is still ahead."

_SECONDS_MATTER = timedelta(minutes=2)
# Beyond this there is no call to name the day, which might not fit a datetime in every zone.
_FAR_OFF = timedelta(days=36_500)


@dataclass(frozen=True, slots=True)
class Moment:
    at: datetime  # in UTC
    zone: ZoneInfo
    words: str


class Ambiguous(Unreadable):
    """`readings` holds those that could be used, earliest first. It has only one if the others are out of range."""

    def __init__(self, message: str, readings: tuple[Moment, ...]) -> None:
        super().__init__(message)
        self.readings = readings


def moment_at(at: datetime, zone: str, now: datetime) -> Moment:
    """Checks a time that came from a picker or a tool."""
    if at.utcoffset() is None:
        raise Unreadable("That time has no zone. Give it an offset, as in 2027-02-01T14:30:00Z.")
    now = now.astimezone(UTC)
    check_distance((at - now).days)
    return checked(at.astimezone(UTC).replace(microsecond=0), read_zone(zone), now)


def check_distance(days: float) -> None:
    if abs(days) > _FAR_OFF.days:
        raise Unreadable(f"That is {TOO_FAR if days > 0 else PAST}")


def checked(at: datetime, zone: ZoneInfo, now: datetime) -> Moment:
    """Both datetimes are in UTC."""
    words = _read_back(at, zone, now)
    if at <= now:
        raise Unreadable(f"{words} is {PAST}")
    # The limit holds by either count, so that "in 180 days" passes whichever way the clocks change meanwhile.
    limit = timedelta(days=FURTHEST_DAYS)
    if at - now > limit and at > same_time_on(now.astimezone(zone).date() + limit, zone, now):
        raise Unreadable(f"{words} is {TOO_FAR}")
    return Moment(at, zone, words)


def on_the_wall(day: date, second: int, zone: ZoneInfo) -> datetime:
    """When the clock reads `second` past the start of `day`. That may run into the next day."""
    days, second = divmod(second, DAY_SECONDS)
    return datetime.fromtimestamp(fixed_instant(stretches(zone, day + timedelta(days)), second), UTC)


def same_time_on(day: date, zone: ZoneInfo, now: datetime) -> datetime:
    local = now.astimezone(zone)
    return on_the_wall(day, local.hour * 3600 + local.minute * 60 + local.second, zone)


def date_words(day: date) -> str:
    return f"{day.day} {MONTH_NAMES[day.month - 1]} {day.year}"


def _read_back(at: datetime, zone: ZoneInfo, now: datetime) -> str:
    local = at.astimezone(zone)
    seconds = f":{local:%S}" if local.second and abs(at - now) < _SECONDS_MATTER else ""
    second_pass = ", after the clocks go back" if local.fold else ""
    return f"{WEEKDAY_NAMES[local.weekday()]} {date_words(local)} at {local:%H:%M}{seconds}{second_pass} ({zone.key})"
