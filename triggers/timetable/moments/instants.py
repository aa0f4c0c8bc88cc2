"""Which instants the phrases of a moment could mean together. Every phrase takes effect, or the text is refused."""

from datetime import UTC, date, datetime, timedelta
from math import ceil
from zoneinfo import ZoneInfo

from triggers.timetable.moments.dates import Occurrences, Said, clash, day_readings, weekday_of
from triggers.timetable.moments.moment import check_distance, date_words, on_the_wall, same_time_on
from triggers.timetable.moments.pieces import Piece
from triggers.timetable.moments.spans import Span, read_span
from triggers.timetable.names import WEEKDAY_NAMES
from triggers.timetable.refusal import Unreadable
from triggers.timetable.times import DAY_MINUTES, DEFAULT_TIME, NOON, PARTS, clock, part_named, read_time

_DAY_SLOTS = {"day", "weekday", "period"}


def instants(said: Said, zone: ZoneInfo, home: ZoneInfo, now: datetime) -> list[datetime]:
    """In UTC, and not yet checked against the past or the limit. `home` is the person's own zone."""
    day, today = said.get("day"), now.astimezone(zone).date()
    if day and day.kind == "STAMP":
        _allow_only(said, day, "zone", "weekday")
        return [_stamp(day, said.get("weekday"), zone, today)]
    if day and day.kind in ("SPAN", "LENGTH"):
        span = read_span(day.text)
        if span.seconds or not span.on_the_calendar:
            _allow_only(said, day, "zone")
            start = same_time_on(span.after(today), zone, now) if span.on_the_calendar else now
            return [start + timedelta(seconds=ceil(span.seconds))]
        if not said.keys() - {"day", "zone"}:
            return [same_time_on(span.after(today), zone, now)]
    found = _from(today, said, zone, now)
    # Where the named zone is on another date, "tomorrow" may be its or the person's.
    if day and day.kind in ("DAY", "SPAN", "LENGTH") and (own := now.astimezone(home).date()) != today:
        found += _from(own, said, zone, now)
        return [at for at in found if at > now] or found[:1]
    return found


def _allow_only(said: Said, piece: Piece, *slots: str) -> None:
    for slot, other in said.items():
        if other is not piece and slot not in slots:
            raise clash(piece, other)


def _stamp(piece: Piece, weekday: Piece | None, zone: ZoneInfo, today: date) -> datetime:
    try:
        day = date.fromisoformat(piece.core[:10])
    except ValueError:
        raise Unreadable(f'"{piece.core[:10]}" is not a valid date. Write it as year, month and day.') from None
    try:
        at = datetime.fromisoformat(piece.core.upper()).replace(microsecond=0)
    except ValueError:
        raise Unreadable(f'"{piece.core[11:]}" is not a valid time. Write it like 17:30:00.') from None
    check_distance((day - today).days)
    if weekday and weekday_of(weekday) != day.weekday():
        raise _contradiction(day, weekday)
    return at.astimezone(UTC) if at.tzinfo else on_the_wall(day, at.hour * 3600 + at.minute * 60 + at.second, zone)


def _from(today: date, said: Said, zone: ZoneInfo, now: datetime) -> list[datetime]:
    readings, minutes = day_readings(said, today), _minutes(said)
    if not said.keys() & _DAY_SLOTS:
        if "shift" in said:
            raise clash(said["shift"], said.get("clock", said["shift"]))
        return [_first_ahead(readings[0], [minute % DAY_MINUTES], zone, now)[1][0] for minute in minutes]
    found: list[datetime] = []
    contradictions = []
    for days in readings:
        if shift := said.get("shift"):
            # "A week from friday" counts from that day even when its hour has passed.
            day = next((day for day in days if day >= today), days[-1])
            ahead = _first_ahead([_whole_days(shift, said).after(day)], minutes, zone, now)[1]
        else:
            day, ahead = _first_ahead(days, minutes, zone, now)
        if (weekday := said.get("weekday")) and weekday_of(weekday) != day.weekday():
            contradictions.append(_contradiction(day, weekday))
        else:
            found += ahead
    if not found:
        raise contradictions[0]
    return found


def _first_ahead(days: Occurrences, minutes: list[int], zone: ZoneInfo, now: datetime) -> tuple[date, list[datetime]]:
    """The first day on which a reading is still ahead, with those that are. Failing that, the last of all."""
    for day in days:
        if ahead := [at for minute in minutes if (at := on_the_wall(day, minute * 60, zone)) > now]:
            return day, ahead
    return days[-1], [on_the_wall(days[-1], max(minutes) * 60, zone)]


def _whole_days(shift: Piece, said: Said) -> Span:
    span = read_span(shift.text)
    if span.seconds:
        raise clash(shift, next(piece for slot, piece in said.items() if slot in _DAY_SLOTS))
    return span


def _contradiction(day: date, weekday: Piece) -> Unreadable:
    actual, written = WEEKDAY_NAMES[day.weekday()], WEEKDAY_NAMES[weekday_of(weekday)]
    return Unreadable(
        f"{date_words(day)} is a {actual}, not a {written}. The weekday contradicts the date: correct one of them."
    )


def _minutes(said: Said) -> list[int]:
    """Each reading of the time, counted from the start of the day named. A night runs past the day's end."""
    part = _part(said)
    if "clock" not in said:
        if part not in (None, "morning"):
            raise Unreadable(f'Say what time in the {part}: add one such as "at {clock(PARTS[part][0] + 120)}".')
        return [DEFAULT_TIME]
    text = said["clock"].core.removesuffix(" sharp")
    time = read_time(text)
    if part == "night" and time.bare and time.minute // 60 == 5:
        return [time.other_half, time.minute + DAY_MINUTES]
    if part == "night" and time.twelve_hour and PARTS["evening"][0] <= time.minute:
        return [time.minute]
    if part:
        time = time.during(part)
    late = part in ("evening", "night") and time.minute < NOON
    if late and time.minute == 0:
        return [DAY_MINUTES]
    if late or text.endswith("midnight"):
        return [time.minute, time.minute + DAY_MINUTES]
    return [time.minute, time.other_half] if time.doubtful else [time.minute]


def _part(said: Said) -> str | None:
    pieces = [piece for piece in said.values() if piece.kind in ("DAY", "PART", "IN_PART")]
    texts = [piece.text.replace("tonite", "tonight") for piece in pieces]
    parts = {part_named(text) for text in texts if any(part in text for part in PARTS)}
    if len(parts) > 1 and parts != {"evening", "night"}:
        raise clash(*pieces)
    return min(parts, default=None)
