"""The vocabulary of moments: cuts any text into phrases about time and the words between them."""

import re
from collections.abc import Iterable
from difflib import get_close_matches
from functools import cache
from typing import NamedTuple

from triggers.timetable.moments.spans import SPAN
from triggers.timetable.names import MONTH_NAMES, MONTHS, NUMBER_WORDS, ORDINAL_WORDS, WEEKDAY_NAMES, WEEKDAYS, WORKDAY
from triggers.timetable.times import IN_PART, PARTS, TIME
from triggers.timetable.zones import ZONE, is_zone, place_names

EXAMPLES = '"in 2 hours", "tomorrow at 9am", "friday 15:00" or "March 3"'

_TOMORROW = ("tomorrow", "tmrw", "tmr", "tmw", "tomoz")
DAYS_AHEAD = {
    **{f"day after {word}": 2 for word in _TOMORROW},
    **dict.fromkeys(_TOMORROW, 1),
    **dict.fromkeys(("today", "tonight", "tonite"), 0),
    "yesterday": -1,
}


def _any_of(words: Iterable[str]) -> str:
    return f"(?:{'|'.join(sorted(words, key=len, reverse=True))})"


_PLURALS = [f"{name.lower()}s" for name in WEEKDAY_NAMES]
_WEEKDAY = _any_of(WEEKDAYS.keys() - _PLURALS)
_MONTH = _any_of(MONTHS)
_PART = _any_of(PARTS)
_DAY = _any_of(DAYS_AHEAD)
_NUMBER = rf"(?:\d+|{NUMBER_WORDS})"
_ORDINAL = rf"(?:\d+(?:st|nd|rd|th)|{ORDINAL_WORDS})"
_DAY_OF_MONTH = rf"(?:{_ORDINAL}|\d\d?)"
_YEAR = r"(?:(?:,? |-)(?:19|20)\d\d)?"
_AT = r"(?:at (?:about |around )?|@ ?|around |by )"
_ON = r"(?:on |by )?"
_HOUR = rf"(?:{TIME}|{_NUMBER})"
_SECONDS = r"\d\d:\d\d:\d\d(?:\.\d+)?"
_OFFSET = r"(?:z|[+-]\d\d(?::?\d\d)?)"
_CYCLE = rf"(?:{_any_of(WEEKDAYS)}|{WORKDAY}s?|weekends?|{_PART}|day|week|fortnight|month|quarter|year)"
DOTTED_DATE = r"\d\d?\.(?:0?[1-9]|1[0-2])"

_EDGE_OF = r"(?:the )?(?:end|start|beginning|middle|close) of (?:the |this |next )?"
_HOLIDAY = r"(?:christmas|xmas|new year'?s?|easter|thanksgiving|halloween|boxing)(?: eve| day)?"

# Tried in this order. A VAGUE phrase is about time but has no reading: it is known so that it is never left over.
_PHRASES = (
    ("STAMP", rf"(?:on |at )?\d{{4}}-\d\d-\d\d(?:[t ]{_SECONDS}{_OFFSET}?|(?:t| (?=.{{5}}[z+]))\d\d:\d\d{_OFFSET}?)"),
    ("EVERY", rf"(?:every|each) (?:other |single |{_ORDINAL} )?(?:{SPAN}|{_CYCLE}(?:-{_WEEKDAY})?|{_ORDINAL})"),
    ("EVERY", rf"(?:once|twice|{_NUMBER} times) (?:an?|per) (?:hour|{_CYCLE})|on (?:{_any_of(_PLURALS)}|weekdays)"),
    (
        "OFTEN",
        r"(?:(?:half[ -])?hour|dai|night|(?:bi-?)?(?:week|month)|fortnight|year)ly|everyday",
    ),
    ("OFTEN", rf"{_any_of(_PLURALS)}|{WORKDAY}s|(?:on )?weekends|{_WEEKDAY}(?:[-/]{_WEEKDAY})+"),
    ("EDGE", rf"(?:{_AT}|on )?(?:the )?(?:end|last day) of (?:the |this |next )?(?:month|{_MONTH})|eom"),
    ("VAGUE", rf"{_ON}(?:the )?(?:{_ORDINAL}|last) (?:{_WEEKDAY}|week) (?:of|in) (?:\w+ month|{_MONTH})"),
    ("VAGUE", rf"{_ON}(?:the )?(?:{_WEEKDAY}|week|month) after next|(?:the day|{SPAN}) before|the day after(?! to?m)"),
    ("VAGUE", rf"{_AT}?(?:{_EDGE_OF}(?:day|week|month|quarter|year|business|{_MONTH})|eod|eow|cob|first thing)"),
    ("VAGUE", rf"{_AT}?(?:lunch ?time|dawn|dusk|sunrise|sunset|(?:early|late|mid(?!night))[ -]?{_PART})"),
    ("VAGUE", rf"(?:at|after|before|around) (?:breakfast|lunch|dinner)|after work|on {_HOLIDAY}"),
    ("VAGUE", rf"{_AT}?(?:(?:a )?quarter (?:to|till?|of|after)|half|{_NUMBER}(?: min\w*)? past) {_HOUR}"),
    ("VAGUE", rf"(?:before|after) (?:{TIME})|between {_HOUR} and {_HOUR}|(?:{_AT}|from )?{_HOUR}-(?:{TIME})"),
    ("VAGUE", rf"in \d+(?:[-,]| to | or | (?=\d/))(?:\d/)?{SPAN}"),
    ("SHIFT", rf"(?:in )?{SPAN} (?:from|after)(?= (?:the |this |next )?(?:{_DAY}|{_WEEKDAY}|{_MONTH}|\d))"),
    ("AGO", rf"{SPAN} ago|last night"),
    (
        "SPAN",
        rf"(?:in (?:about |around |exactly |~)?|after |\+){SPAN}(?:'?s?'? time(?! (?:the|sheet|off|out))| from now)?",
    ),
    ("SPAN", rf"{SPAN} (?:from now|later)"),
    ("DAY", rf"(?:later |by |the (?=day))?{_DAY}|(?:later )?this {_PART}"),
    ("WEEKDAY", rf"{_ON}(?:(?:this |the )?(?:up)?coming |this |next |last )?{_WEEKDAY}(?:(?<!day)\.(?= \S))?"),
    ("PERIOD", r"(?:of |by )?(?:this|next|last) (?:weekend|week|month)|(?:on|at|over) the weekend"),
    ("DATE", rf"{_ON}(?:the )?{_DAY_OF_MONTH}(?: of |\. |[ -])?{_MONTH}{_YEAR}"),
    ("DATE", rf"{_ON}{_MONTH}(?:\.? (?:the )?|-)?{_DAY_OF_MONTH}(?! ?[ap]\.?m\b){_YEAR}"),
    ("DATE", rf"(?:at |{_ON})(?:\d{{4}}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/]\d\d?[-/](?:\d\d){{1,2}})"),
    ("DATE", rf"{_ON}(?:\d\d?\.\d\d?\.(?:\d\d){{1,2}}|\d\d?/\d\d?)"),
    ("DATE", rf"on {DOTTED_DATE}\.?|{DOTTED_DATE}\.?(?=,? (?:at \d|{TIME}))"),
    ("NTH", rf"(?:{_ON}(?:the )?\d+(?:st|nd|rd|th)|on the {_DAY_OF_MONTH})(?: of the month)?"),
    ("NTH", rf"the {ORDINAL_WORDS}(?: of the month|(?= of | at |:|$))"),
    ("NUMBER", r"(?:\d+\.\d+(?:\.\d+)*|\d+:\d|\d+[ap])(?! ?[ap]\.? ?m\b)"),
    ("CLOCK", rf"(?:{_AT}{_HOUR}|{TIME})(?: sharp)?"),
    ("LENGTH", rf"(?!hour|hr|min){SPAN}"),
    ("IN_PART", IN_PART),
    ("PART", _PART),
    ("VAGUE", r"in (?:a few|a|few|several) (?:bit|while|moment|sec|second|minutes|mins|hours|days|weeks|months)"),
    ("VAGUE", rf"in (?:{_MONTH}|20\d\d)|(?:next|this) year|noonish|(?:at )?(?:this|the same|same) time"),
    ("VAGUE", r"(?:at ?|@ ?)\d[^\s,]*(?<![:.])|\d[\d:.;]* ?(?:[ap]m\S*|-?ish)(?<![:.,])|\d\d?;\d\d"),
    ("NO_UNIT", rf"in {_NUMBER}"),
    ("NUMBER", rf"(?!one){_NUMBER}"),
    ("HOME", r"(?:my|local) time"),
)
# What each kind that can be read says. A moment says each thing once.
SLOTS = {
    **dict.fromkeys(("STAMP", "SPAN", "LENGTH", "DAY", "DATE", "NTH", "EDGE"), "day"),
    **dict.fromkeys(("CLOCK", "NUMBER"), "clock"),
    **dict.fromkeys(("PART", "IN_PART"), "part"),
    **dict.fromkeys(("ZONE", "HOME"), "zone"),
    "WEEKDAY": "weekday",
    "PERIOD": "period",
    "SHIFT": "shift",
}

# Not the start of "tomorrow's", "monday.com" or "9:30".
_END = r"(?![\w/=&]|[-'.]\w|@[^\d ]|[:;]\d|(?<=\d)(?:%|,\d))"
_LEAD_IN = re.compile(rf"{_AT}|on ")
_OTHER = re.compile(r"<[^<>\s][^<>\n]*>|[^\s,:;\"`()]+(?::[^\s,;\"`()]+)*|.", re.DOTALL)
# No phrase is this long. Looking no further keeps the scan linear.
_REACH = 120

_SPELLINGS = [
    *("tomorrow", "today", "tonight", "morning", "afternoon", "evening", "midnight", "minutes", "hours"),
    *(name.lower() for name in (*WEEKDAY_NAMES, *MONTH_NAMES) if len(name) > 5),
]


class Piece(NamedTuple):
    kind: str  # a phrase's, or ZONE, or WORD for anything else
    text: str
    start: int
    end: int

    @property
    def core(self) -> str:
        """Without a leading "at" or "on"."""
        lead_in = _LEAD_IN.match(self.text)
        return self.text[lead_in.end() :] if lead_in else self.text


def scan(text: str) -> list[Piece]:
    """Cuts a lower-case text whose spaces come singly."""
    pieces = []
    start = 0
    while start < len(text):
        if text[start] == " ":
            start += 1
            continue
        kind, end = _next(text, start)
        pieces.append(Piece(kind, text[start:end], start, end))
        start = end
    return pieces


def zone_name(piece: Piece) -> str:
    match = _patterns()[1].match(piece.text)
    return match["name"] if match else piece.text


def misspelt(word: str) -> str | None:
    """The word about time that this one is, or may be a slip for."""
    close = get_close_matches(word, _SPELLINGS, n=1, cutoff=0.8) if len(word) < 12 else None
    return close[0] if close else None


def _next(text: str, start: int) -> tuple[str, int]:
    phrases, zones = _patterns()
    limit = start + _REACH
    if (match := phrases.match(text, start, limit)) and match.lastindex and match.end() < limit:
        return _PHRASES[match.lastindex - 1][0], match.end()
    if match := zones.match(text, start, limit):
        region, slash, _ = match["name"].partition("/")
        if is_zone(match["name"]) or (slash and region in place_names()):
            return "ZONE", match.end()
    other = _OTHER.match(text, start)
    return "WORD", other.end() if other else len(text)


@cache
def _patterns() -> tuple[re.Pattern[str], re.Pattern[str]]:
    phrases = "|".join(f"({pattern})" for _, pattern in _PHRASES)
    end = f"(?u:{_END})"
    return re.compile(f"(?:{phrases}){end}", re.ASCII), re.compile(ZONE + end, re.ASCII)
