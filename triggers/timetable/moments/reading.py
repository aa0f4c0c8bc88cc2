"""Reads a moment in words, or says why it cannot."""

import re
from datetime import UTC, datetime
from itertools import pairwise
from zoneinfo import ZoneInfo

from triggers.timetable.cron import is_cron
from triggers.timetable.moments.dates import Said, clash
from triggers.timetable.moments.instants import instants
from triggers.timetable.moments.moment import PAST, Ambiguous, Moment, checked
from triggers.timetable.moments.pieces import DOTTED_DATE, EXAMPLES, SLOTS, Piece, misspelt, scan, zone_name
from triggers.timetable.refusal import Unreadable
from triggers.timetable.text import listed, tidy
from triggers.timetable.zones import place_names, read_zone, zone_meanings

_REPEAT_WORDS = re.compile(r"\b(?:every|each|alternat\w+|twice|m-f)\b|^(?:on )?weekday")


class Repeating(Unreadable):
    """The text says that it repeats, so it is a schedule if it is anything."""


def read_moment(text: str, zone: str, now: datetime) -> Moment:
    """`zone` applies unless the text names its own. `now` must be aware."""
    text, now = tidy(text), now.astimezone(UTC)
    said = _by_slot(text)
    home = read_zone(zone)
    found = {
        at: named
        for named in reversed(_zones(said, home))
        for version in _versions(said)
        for at in instants(version, named, home, now)
    }
    if len(found) == 1:
        return checked(*found.popitem(), now)
    readings, refusals = [], []
    for at in sorted(found):
        try:
            readings.append(checked(at, found[at], now))
        except Unreadable as refusal:
            refusals.append(refusal)
    if not readings:
        raise Unreadable(f'"{text}" is ambiguous, and no reading of it can be used. {refusals[-1]}')
    choices = listed((reading.words for reading in readings), "or")
    others = " Read another way, it is past or too far ahead." if refusals else ""
    raise Ambiguous(f'"{text}" is ambiguous. Did you mean {choices}?{others}', tuple(readings))


def _by_slot(text: str) -> Said:
    lower = text.lower().rstrip("!")
    pieces = [piece for piece in scan(lower) if piece.text not in (",", "-")]
    if _repeats(lower, pieces):
        raise Repeating(f'"{text}" repeats, and this takes a single time. For something that repeats, use /routine.')
    said: dict[str, Piece] = {}
    for piece in pieces:
        if piece.kind == "AGO":
            raise Unreadable(f'"{piece.text}" is {PAST}')
        if piece.kind not in SLOTS:
            raise _unknown(piece, after_clock="clock" in said)
        if (earlier := said.setdefault(SLOTS[piece.kind], piece)) is not piece:
            raise clash(earlier, piece)
    if not said.keys() - {"zone", "part", "shift"} and not any(piece.kind == "IN_PART" for piece in pieces):
        raise Unreadable(f'I don\'t understand "{text}" as a time. Try {EXAMPLES}.')
    _check_loose_numbers(said, lower)
    return said


def _repeats(text: str, pieces: list[Piece]) -> bool:
    if any(piece.kind in ("EVERY", "OFTEN") for piece in pieces) or _REPEAT_WORDS.search(text):
        return True
    kinds = [piece.kind for piece in pieces if piece.text not in ("and", "&", "to", "through", "thru", "the")]
    if any(one == other and one in ("WEEKDAY", "NTH") for one, other in pairwise(kinds)):
        return True
    if any(piece.text == "and" for piece in pieces) and kinds.count("CLOCK") > 1:
        return True
    if re.search(r"\bof (?:the|a) month", text) and not {"EDGE", "NTH"} >= set(kinds) - {"CLOCK", "ZONE"}:
        return True
    # Both "15 03 2027" and "@noon" begin as cron does.
    return is_cron(text) and not re.fullmatch(r"\d+ \d+ \d+|@noon.*", text)


def _check_loose_numbers(said: Said, text: str) -> None:
    """A number with no "at" and a length with no "in" are read only where they can be nothing else."""
    day, time = said.get("day"), said.get("clock")
    if day and day.kind == "LENGTH" and (weekday := said.get("weekday")):
        raise clash(day, weekday)
    if day and time and time.kind == "NUMBER":
        # "Jan 15 - 17" is a range of days.
        dashed = day.kind in ("DATE", "NTH") and "-" in text[day.end : time.start] + text[time.end : day.start]
        if dashed or day.kind in ("SPAN", "LENGTH"):
            raise clash(day, time)
    if time and time.kind == "NUMBER" and len(said) == 1 and re.fullmatch(r"\d\d?", time.text):
        raise Unreadable(f'I don\'t understand "{text}" alone. Write "at {time.text}:00" or "in {time.text} minutes".')


def _unknown(piece: Piece, after_clock: bool) -> Unreadable:
    word = piece.text
    if piece.kind == "NO_UNIT":
        return Unreadable(f'I don\'t understand "{word}". Give a unit, as in "in 5 minutes" or "in 2 days".')
    if piece.kind == "VAGUE":
        return Unreadable(f'I don\'t understand "{word}" as an exact time. Try {EXAMPLES}.')
    advice = f"Try {EXAMPLES}."
    if (close := misspelt(word)) and close != word:
        advice = f'Did you mean "{close}"?'
    elif after_clock and (word in place_names() or re.fullmatch(r"[a-z]{1,3}t|[a-z_]+/[a-z_/]+", word)):
        try:
            read_zone(word)
        except Unreadable as refusal:
            advice = str(refusal)
    return Unreadable(f'I don\'t understand "{word}" in a time. {advice}')


def _zones(said: Said, home: ZoneInfo) -> tuple[ZoneInfo, ...]:
    if (piece := said.get("zone")) and piece.kind == "ZONE":
        return zone_meanings(zone_name(piece))
    in_utc = "day" in said and said["day"].kind == "STAMP" and said["day"].text.endswith("z")
    return (read_zone("UTC") if in_utc else home,)


def _versions(said: Said) -> list[Said]:
    """With nothing beside it, "15.03" is a date as well as a time."""
    time = said.get("clock")
    if not time or said.keys() - {"clock", "zone"} or not re.fullmatch(DOTTED_DATE, time.text):
        return [said]
    hour, minute = time.text.split(".")
    as_date: Said = {"day": time._replace(kind="DATE")}
    if int(hour) > 23 or len(minute) == 1:
        return [as_date]
    return [said, as_date] if int(hour) else [said]
