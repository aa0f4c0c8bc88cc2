"""Where a time at either end of a line stops and the message begins."""

import re
from collections.abc import Sequence

from triggers.timetable.moments.line import Line
from triggers.timetable.moments.pieces import SLOTS, Piece, misspelt, zone_name
from triggers.timetable.moments.spans import is_elapsed
from triggers.timetable.names import MONTHS, read_number
from triggers.timetable.refusal import Unreadable
from triggers.timetable.zones import is_short_name, place_names

PAUSES = (",", "-")
COLON_ADVICE = 'Put the time first and a colon after it, as in "tomorrow at 9am: check the deploy".'


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_LINKS = _words("and or & &amp; / + - to through thru until till til")
# After one of these, a time is what the message is about: "move the meeting to friday".
_GOVERNORS = _words(
    "to for from of about re until till til since before after by than vs between due within "
    "the a an my our your his her their \" ' ` ("
)
# These change the time that they touch.
_BEFORE_A_TIME = _words("early late mid half quarter past next nxt last every each not except starting")
_AFTER_A_TIME = _words("of or ago past ish -ish am pm a.m. p.m. week weeks half quarter o'clock hrs hours before after")
# "On the 3rd may need cover", "in 2 days 30 minute call".
_MAY_END_SOONER = re.compile(r"the \w+ may$|(?:day|week)s? \d+[ -]?m(?!o)\w*$|(?:day|week)s? (?!1 )\d+[ -]hour$")
_OPEN_A_CLOCK = _words("at @ early late sometime around")
_BEFORE_A_WEEKDAY = _words("following other first second third fourth 1st 2nd 3rd 4th")
# After one of these, a small number is no hour.
_NUMBERED = _words(
    "pr mr issue ticket bug task item step part phase sprint week version v release build node room page chapter "
    "section level tier stage round number no top option"
)
_ALSO_WORDS = _words("sat sun wed mon mons suns sats")
_ZONES_ALSO_WORDS = _words("central mountain wet uk z zulu")
_PLACES_ALSO_WORDS = _words("wake christmas easter center reunion general east west north south us etc oral")


def shown(line: Line, piece: Piece) -> str:
    """Fit to quote in a refusal."""
    return "".join(filter(str.isprintable, " ".join(line.as_typed(piece).split())[:60]))


def unclear(line: Line, piece: Piece) -> Unreadable:
    doubt = f'I can\'t tell whether "{shown(line, piece)}" is part of the time or of the message.'
    return Unreadable(f"{doubt} {COLON_ADVICE}")


def is_weak(piece: Piece) -> bool:
    """Whether a piece is as likely to be an ordinary part of a sentence."""
    if piece.kind in ("DATE", "NTH"):
        return piece.text == piece.core and bool(
            piece.kind == "NTH" or re.fullmatch(r"\d+\W\d+(?:\.\d\d)?", piece.text)
        )
    weak_kinds = ("WORD", "NUMBER", "LENGTH", "PART", "OFTEN", "ZONE", "HOME", "NO_UNIT")
    return piece.kind in weak_kinds or piece.text in _ALSO_WORDS


def is_past(piece: Piece) -> bool:
    return piece.kind == "AGO" or (piece.core.startswith(("yesterday", "last ")) and piece.kind != "EDGE")


def is_governed(line: Line, index: int) -> bool:
    piece = line.at(index)
    if piece.text.startswith(("by ", "of ", "before ", "from ")):
        return True
    before = line.at(index - 1).text
    if re.fullmatch(r"at \w+", piece.text) and re.fullmatch(r"(?:look|glanc|peek|point|aim)\w*", before):
        return _is_bare(piece)
    return before in _GOVERNORS and not piece.text.startswith(("at ", "in ", "on ", "@"))


def has_clock(pieces: Sequence[Piece]) -> bool:
    return any(piece.kind in ("CLOCK", "NUMBER", "STAMP") or _is_elapsed(piece) for piece in pieces)


def has_day(pieces: Sequence[Piece]) -> bool:
    return any(SLOTS.get(piece.kind) in ("day", "weekday", "period") for piece in pieces)


def leading_end(line: Line, start: int, stop: int) -> int:
    """The end of the time that opens a run of pieces about time."""
    taken: list[Piece] = []
    end = start
    for index in range(start, stop):
        piece = line.at(index)
        if piece.text in PAUSES:
            continue
        followed = index + 1 < stop and not is_weak(line.at(index + 1))
        if taken and not (_fits(taken, piece) and (followed or _ends_a_time(line, index, taken))):
            _check_left_over(line, index, taken, followed)
            break
        taken.append(piece)
        end = index + 1
    if is_unknown_zone(line, end):
        return end + 1
    if taken[0].kind != "EVERY":
        _check_word_after(line, end, taken)
    return end


def trailing_start(line: Line, start: int, stop: int) -> int:
    """The start of the time that closes a run of pieces about time."""
    taken: list[int] = []
    for index in reversed(range(start, stop)):
        if line.at(index).text in PAUSES:
            continue
        if not _fits([line.at(other) for other in taken], line.at(index)):
            break
        taken.append(index)
    while len(taken) > 1 and not _starts_a_time(line, taken[-1], [line.at(other) for other in taken[:-1]]):
        taken.pop()
    _check_before(line, taken[-1], [line.at(index) for index in taken])
    return taken[-1]


def _fits(taken: Sequence[Piece], piece: Piece) -> bool:
    """Whether one moment could hold them all. A repeating or vague one takes anything, to be refused whole."""
    pieces = [*taken, piece]
    kinds = {other.kind for other in pieces}
    if "EVERY" in kinds:
        return True
    if "OFTEN" in kinds and len(pieces) > 1 and kinds & {"DAY", "SPAN", "DATE"}:
        return False
    if len(pieces) > 1 and any(map(_is_elapsed, pieces)):
        return False
    slots = [SLOTS[other.kind] for other in pieces if other.kind in SLOTS]
    if kinds >= {"DAY", "WEEKDAY"} or ("PERIOD" in kinds and "day" in slots and "NTH" not in kinds):
        return False
    return len(set(slots)) == len(slots)


def _ends_a_time(line: Line, index: int, taken: Sequence[Piece]) -> bool:
    """Whether a piece that would fit belongs to the time before it, when the message comes next."""
    piece, before, after = line.at(index), line.at(index - 1), line.at(index + 1)
    if piece.kind == "NTH" and before.kind == "WEEKDAY":
        return True
    if not is_weak(piece) or (after.text in ("to", "", *PAUSES) and piece.kind != "LENGTH"):
        return True
    match piece.kind:
        case "NUMBER":
            if after.kind in ("PART", "ZONE") and not _is_weak_zone(after):
                return True
            doubtful = _could_be_clock(piece) and before.text not in PAUSES and before.kind != "SPAN"
        case "PART":
            if before.kind not in ("CLOCK", "NUMBER"):
                return before.text not in PAUSES
            doubtful = _is_bare(before) and piece.text != "morning"
        case "ZONE" | "HOME":
            if not _is_weak_zone(piece):
                return True
            doubtful = has_clock(taken)
        case "LENGTH" | "NO_UNIT":
            doubtful = not has_day(taken) and piece.kind == "NO_UNIT"
        case "DATE" if before.kind == "WEEKDAY":
            return True
        case _:
            doubtful = not has_day(taken)
    if doubtful:
        raise unclear(line, piece)
    return False


def _starts_a_time(line: Line, index: int, rest: Sequence[Piece]) -> bool:
    """Whether a piece that would fit belongs to the time after it, when the message comes before."""
    piece = line.at(index)
    if not is_weak(piece):
        return True
    match piece.kind:
        case "NUMBER":
            doubtful = bool(re.fullmatch(r"\d\d?\.?(?:00|15|30|45)|\d\d?[ap]", piece.text)) and _could_be_clock(piece)
            before = line.at(index - 1)
            hour = re.fullmatch(r"[1-9]|1[0-2]|[a-z]+", piece.text) and _could_be_clock(piece)
            doubtful = doubtful or before.kind == "NUMBER" or bool(hour and before.text not in _NUMBERED | _GOVERNORS)
        case "PART":
            doubtful = piece.text != "morning" and not has_day(rest) and any(map(_is_bare, rest))
        case "ZONE" | "HOME" | "NO_UNIT":
            return False
        case "LENGTH":
            doubtful = line.at(index + 1).kind == "WEEKDAY" and "week" in piece.text
        case _:
            return not has_day(rest) or line.at(index + 1).kind in ("DATE", "NTH", "PERIOD")
    if doubtful:
        raise unclear(line, piece)
    return False


def _is_weak_zone(piece: Piece) -> bool:
    """A zone that is also a word or a country: "central heating", "Turkey order"."""
    if piece.kind != "ZONE" or piece.text.endswith(("time", "zone", ")")):
        return False
    name = zone_name(piece)
    return name in _ZONES_ALSO_WORDS or (name.isalpha() and not is_short_name(name))


def _check_left_over(line: Line, index: int, taken: Sequence[Piece], followed: bool) -> None:
    """A second time that touches the first cannot be put down to the message."""
    piece, last = line.at(index), taken[-1]
    if piece.kind == "NUMBER" and line.at(index - 1).text != ",":
        minutes = re.fullmatch(r"[0-5]\d|fifteen|(?:twenty|thirty|forty|fifty).*", piece.text)
        in_hours = last.kind == "SPAN" and re.search(r"(?:hours?|hrs?|h)$", last.text)
        doubtful = bool(minutes and (_is_bare(last) or (in_hours and read_number(piece.text) % 5 == 0)))
        doubtful = doubtful or (last.kind == "CLOCK" and _is_bare(last) and line.at(index - 1).text == "-")
    elif piece.kind == "LENGTH":
        doubtful = not has_clock(taken) and bool(re.fullmatch(r"(?:[7-9]|\d\d) ?h(?:\d\d)?|\d{4} ?h\w*", piece.text))
    elif piece.kind == "WEEKDAY":
        doubtful = followed or (last.kind == "WEEKDAY" and not is_weak(piece))
    else:
        doubtful = not is_weak(piece)
    if doubtful:
        raise unclear(line, piece)


def _check_word_after(line: Line, end: int, taken: Sequence[Piece]) -> None:
    word, following = line.at(end), line.at(end + 1)
    if _MAY_END_SOONER.search(taken[-1].text) and word.text not in ("to", *PAUSES):
        raise unclear(line, taken[-1])
    if word.text == "(" and following.kind != "WORD" and not is_weak(following):
        raise unclear(line, following)
    second_time = not is_weak(following) or (following.kind == "NUMBER" and taken[-1].kind in ("CLOCK", "DATE", "NTH"))
    if word.text in _LINKS - {"-"} and second_time:
        raise unclear(line, following)
    if word.kind != "WORD":
        return
    if word.text in ("before", "after") and following.kind == "WORD" and taken[-1].kind != "WEEKDAY":
        return
    if word.text in _AFTER_A_TIME and not (word.text in ("am", "pm") and has_clock(taken)):
        raise unclear(line, word)
    leads_to_time = word.text in _OPEN_A_CLOCK or (word.text in ("about", "from", "for") and second_time)
    if has_clock(taken):
        _check_place(line, end, taken)
    elif leads_to_time or re.fullmatch(r"\d+[-:.h]\d+(?:[-:.]\d+)*|~\d.*", word.text):
        raise unclear(line, word)
    if word.text in ("on", "next", "this", "in") and not has_day(taken):
        check_spelling(line, following, taken)
        if word.text == "on" and following.text.isalpha() and following.text not in ("call", *_GOVERNORS):
            raise unclear(line, following)
    check_spelling(line, word, taken)


def _check_place(line: Line, end: int, taken: Sequence[Piece]) -> None:
    """After a clock time, a place or an abbreviation may be a zone that is not known by that name."""
    if any(piece.kind == "ZONE" or _is_elapsed(piece) for piece in taken):
        return
    index = end + (line.at(end).text in ("in", "("))
    piece = line.at(index)
    one, two, three = (line.at(index + ahead).text.rstrip(".") for ahead in range(3))
    shouted = line.as_typed(piece).isupper() and not line.typed.isupper() if piece.text else False
    if (
        {one.rpartition("/")[2].replace("_", " "), f"{one} {two}"} & place_names() - _PLACES_ALSO_WORDS
        or (two == "time" and not re.match(r"sheet|off|track|entr|log", three) and one not in ("the", "a", "my"))
        or (one in ("us", "u.s") and line.at(index + 1).kind == "ZONE")
        or (three == "time" and line.between(index, index + 2).istitle())
        or (shouted and re.fullmatch(r"[a-z]{2}t|[a-z]{1,2}[sd]t|wib|ut[a-z]|nyc?|sf|la", one))
        or re.fullmatch(r"[+-]\d[\d:]*", one)
    ):
        raise unclear(line, piece)


def is_unknown_zone(line: Line, index: int) -> bool:
    """With no vowel, "PTT" after a time is no word of the message."""
    piece = line.at(index)
    abbreviation = re.fullmatch(r"(?!gpt|txt|jwt)[b-df-hj-np-tv-xz]{2,3}t", piece.text)
    return bool(abbreviation) and piece.kind == "WORD" and line.at(index - 1).kind == "CLOCK"


def _check_before(line: Line, start: int, taken: Sequence[Piece]) -> None:
    index = start - 1 - (line.at(start - 1).text in PAUSES)
    word, first = line.at(index), line.at(start)
    if is_governed(line, start) or (word.text in _LINKS and not is_weak(line.at(index - 1))):
        raise unclear(line, first)
    if first.kind == "CLOCK" and has_day([word]) and not is_weak(word):
        raise unclear(line, first)
    if not is_weak(word) and not is_governed(line, index) and not is_past(word):
        if word.kind != "WEEKDAY" or not any(piece.kind in ("DAY", "SPAN") for piece in taken):
            raise unclear(line, word)
    elif index == start - 1 and _changes(word, first, taken):
        raise unclear(line, word)
    check_spelling(line, word, taken)


def _changes(word: Piece, first: Piece, taken: Sequence[Piece]) -> bool:
    if word.text in MONTHS:
        return word.text != "may" and not has_day(taken)
    if word.text in _BEFORE_A_WEEKDAY:
        return first.kind == "WEEKDAY" and " " not in first.text
    return word.text in _BEFORE_A_TIME and first.kind != "SPAN"


def check_spelling(line: Line, word: Piece, taken: Sequence[Piece]) -> None:
    """A slip such as "tomorow" must not pass for a word of the message while the time lacks what it says."""
    if word.kind != "WORD" or not (meant := misspelt(word.text.rstrip(".!?"))) or word.text.startswith(meant):
        return
    if meant in ("minutes", "hours"):
        return
    if meant in ("morning", "afternoon", "evening", "midnight"):
        lacking = not has_clock(taken) or any(map(_is_bare, taken))
    else:
        lacking = not has_day(taken)
    if lacking and word.text.isprintable():
        raise Unreadable(f'I don\'t understand "{word.text}". Did you mean "{meant}"? If not: {COLON_ADVICE}')


def _is_elapsed(piece: Piece) -> bool:
    return piece.kind in ("SPAN", "LENGTH") and is_elapsed(piece.text)


def _is_bare(piece: Piece) -> bool:
    """A clock time with no am or pm."""
    return piece.kind in ("CLOCK", "NUMBER") and not re.search(r"[\d ][ap]\.? ?m|\d[ap]|noon|mid", piece.core)


def _could_be_clock(piece: Piece) -> bool:
    if piece.text[0].isalpha():
        return read_number(piece.text) <= 12
    clock = r"(?:[01]?\d|2[0-4])(?:\.?[0-5]\d|:\d|[ap])?"
    return piece.text != "1:1" and bool(re.fullmatch(clock, piece.text))
