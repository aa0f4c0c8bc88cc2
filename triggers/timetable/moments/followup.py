"""Parts a follow-up into its time and its message, by their form alone."""

from collections.abc import Sequence
from datetime import datetime

from triggers.timetable.moments.edges import (
    COLON_ADVICE,
    PAUSES,
    check_spelling,
    has_clock,
    has_day,
    is_governed,
    is_past,
    is_unknown_zone,
    is_weak,
    leading_end,
    shown,
    trailing_start,
    unclear,
)
from triggers.timetable.moments.line import Line
from triggers.timetable.moments.pieces import Piece
from triggers.timetable.refusal import Unreadable

_QUOTES = ('"', "`")
# More than any one time has, and few enough that comparing them with each other stays cheap.
_MOST_PIECES = 24


def split_followup(text: str, zone: str, now: datetime) -> tuple[str, str]:
    """The time and the message of `WHEN[:] MESSAGE`, `WHEN to MESSAGE` or `MESSAGE WHEN`, both as typed.

    The split is the same in every zone and at every time. `read_moment` judges the first part.
    """
    line = Line(text)
    start = _after_opening(line)
    if settled := _settled(line, start):
        return settled
    stop = len(line.pieces)
    while stop > start and not line.at(stop - 1).text.strip(".!?"):
        stop -= 1
    odd_zone = is_unknown_zone(line, stop - 1)
    stop -= odd_zone
    lead_stop, tail_start = _run_end(line, start), _run_start(line, start, stop)
    lead, tail = line.pieces[start:lead_stop], line.pieces[tail_start:stop]
    if lead and lead_stop >= stop:
        return line.between(start, stop + odd_zone), ""
    if _is_firm(lead) or (_stands_alone(lead) and not _is_firm(tail)):
        return _leading(line, start, lead_stop, stop)
    if _is_firm(tail) or _stands_alone(tail):
        first = _trailing(line, start, tail_start, stop)
        return line.between(first, stop + odd_zone), line.between(start, first - (line.at(first - 1).text in PAUSES))
    raise _no_time(line, start)


def _after_opening(line: Line) -> int:
    """Skips the "me to" of "remind me to"."""
    start = int(line.at(0).text == "me" and (line.at(1).text == "to" or line.at(1).kind != "WORD"))
    return start + (line.at(start).text == "to")


def _settled(line: Line, start: int) -> tuple[str, str] | None:
    """The split at a colon that follows a leading time."""
    quoted = line.at(start).text in _QUOTES
    end = first = start + quoted
    while end < first + _MOST_PIECES and _may_be_in_a_time(line, end, first):
        end += 1
    pieces = line.pieces[first:end]
    if not any(piece.kind != "WORD" and not is_weak(piece) for piece in pieces) and not _stands_alone(pieces):
        return None
    if quoted and line.at(end).text != line.at(start).text:
        return None
    mark = line.at(end + quoted)
    # After a space, a colon that touches the next word opens an emoji.
    emoji = mark.start > line.at(end + quoted - 1).end and line.folded[mark.end : mark.end + 1].strip()
    if (mark.text == ":" and not emoji) or (quoted and mark.text == "to"):
        return line.between(first, end), line.between(end + quoted + 1, len(line.pieces))
    if quoted and is_weak(line.pieces[-1]):
        return line.between(first, end), line.between(end + 1, len(line.pieces))
    return None


def _may_be_in_a_time(line: Line, index: int, first: int) -> bool:
    piece = line.at(index)
    if piece.kind != "WORD" or (line.at(first).kind == "EVERY" and piece.text not in (":", "", *_QUOTES)):
        return True
    joins = piece.text in (*PAUSES, "and", "or") and line.at(index + 1).kind != "WORD"
    return index > first and joins


def _run_end(line: Line, start: int) -> int:
    """The end of the pieces about time that open the line."""
    end = start
    while end < start + _MOST_PIECES and _in_run(line, end):
        end += 1
    return end if line.at(start).text not in PAUSES else start


def _run_start(line: Line, start: int, stop: int) -> int:
    first = stop
    while first > max(start, stop - _MOST_PIECES) and _in_run(line, first - 1):
        first -= 1
    return first


def _in_run(line: Line, index: int) -> bool:
    piece = line.at(index)
    if piece.text == "and":
        return line.at(index - 1).kind == "EVERY" and line.at(index + 1).kind == "WEEKDAY"
    return piece.kind != "WORD" or (piece.text in PAUSES and line.at(index + 1).kind != "WORD")


def _is_firm(run: Sequence[Piece]) -> bool:
    return not all(map(is_weak, run))


def _stands_alone(run: Sequence[Piece]) -> bool:
    """Whether weak pieces make a time, in a line that has no better one."""
    return any(
        piece.kind in ("WEEKDAY", "DATE", "OFTEN", "NO_UNIT", "LENGTH") or piece.text.startswith("the ")
        for piece in run
    )


def _leading(line: Line, start: int, run_end: int, stop: int) -> tuple[str, str]:
    end = leading_end(line, start, run_end)
    when = line.pieces[start:end]
    mark = line.at(end)
    joined = mark.text in PAUSES or (mark.text in (":", ";", ".") and mark.start == when[-1].end)
    said_to = line.at(end + joined).text == "to"
    if not _is_firm(when) and not _stands_alone(when):
        raise unclear(line, when[0])
    # "Friday 3pm meeting notes tomorrow" opens with a time too, but not in the way that "in 2 hours" does.
    announced = when[0].kind in ("DAY", "SPAN") or when[0].text != when[0].core
    complete = has_day(when) and has_clock(when)
    if not (said_to or (announced and complete) or when[0].kind == "EVERY") or not _is_firm(when):
        for index in range(_run_start(line, end + 1, stop), stop):
            if _is_free(line, index):
                raise unclear(line, line.at(index))
    _check_message(line, end, stop, when)
    return line.between(start, end), line.between(end + joined + said_to, len(line.pieces))


def _trailing(line: Line, start: int, run_start: int, stop: int) -> int:
    """The start of the time that closes the line."""
    first = trailing_start(line, run_start, stop)
    when = line.pieces[first:stop]
    last = when[-1]
    if not _is_firm(when) and not (_stands_alone(when) and (last.kind != "LENGTH" or " " not in last.text)):
        raise unclear(line, last)
    if last.kind == "NUMBER" and when[0].kind in ("DATE", "SPAN"):
        raise unclear(line, last)
    _check_message(line, start, first, when)
    return first


def _is_free(line: Line, index: int) -> bool:
    """Whether a piece is a time, and neither it nor the time that it continues is what the message is about."""
    if is_weak(line.at(index)) or is_past(line.at(index)) or is_governed(line, index):
        return False
    before = line.at(index - 1)
    return before.kind == "WORD" or is_weak(before) or not is_governed(line, index - 1)


def _check_message(line: Line, start: int, stop: int, when: Sequence[Piece]) -> None:
    """In "tomorrow call Dana at 3pm", the message holds what the time lacks."""
    if any(piece.kind in ("EVERY", "OFTEN", "VAGUE", "AGO", "NO_UNIT") for piece in when):
        return
    lacking = set() if has_day(when) else {"DAY", "WEEKDAY", "DATE", "NTH", "PERIOD", "EDGE", "SPAN", "EVERY"}
    if not has_clock(when):
        lacking |= {"CLOCK", "IN_PART", "VAGUE"}
    if all(piece.kind == "WEEKDAY" for piece in when if has_day([piece])) and has_day(when):
        lacking.add("PERIOD")
    for index in range(start, stop):
        if line.at(index).kind in lacking and _is_free(line, index):
            raise unclear(line, line.at(index))
    if start < stop:
        for index in {start, stop - 1}:
            check_spelling(line, line.at(index), when)


def _no_time(line: Line, start: int) -> Unreadable:
    for index in (start, len(line.pieces) - 1):
        check_spelling(line, line.at(index), ())
    for piece in line.pieces[start:]:
        if not is_weak(piece):
            found = f'I found "{shown(line, piece)}" in the middle, and no time at the start or the end.'
            return Unreadable(f"{found} {COLON_ADVICE}")
    return Unreadable(f"I don't understand when: there is no time at the start or the end. {COLON_ADVICE}")
