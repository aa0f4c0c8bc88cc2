"""The vocabulary of schedules: cuts a text into the terminals of the grammar."""

import re
from difflib import get_close_matches
from functools import cache
from typing import NamedTuple

from triggers.timetable.durations import DURATION
from triggers.timetable.names import MONTHS, NUMBER_WORDS, ORDINAL_WORDS, WEEKDAYS, WORKDAY
from triggers.timetable.refusal import Unreadable
from triggers.timetable.times import IN_PART, TIME

EXAMPLES = '"every weekday at 9am", "every 2 hours from 9am to 5pm", "monthly on the 1st" or cron, like "0 9 * * 1-5"'

# Tried in this order, before single words.
_PHRASES = {
    "MARK": (
        r"(?:xx)?:\d+(?: past(?: the hour)?)?|minute \d+|on the (?:half[ -])?hour"
        rf"|(?:half|(?:a )?quarter|(?:\d+|{NUMBER_WORDS})(?: ?min(?:ute)?s?)?) (?:past|after)"
        rf"(?: the hour|(?! (?:\d|{NUMBER_WORDS}|noon|mid)))"
    ),
    "HOURLY": r"(?:half[ -]?|quarter[ -]?)?hourly",
    "COUNT": rf"once|twice|thrice|(?:\d+|{NUMBER_WORDS}) ?(?:times?|x)",
    "DURATION": rf"{DURATION}|(?<=every )second$",
    "TIME": TIME,
    "ORDINAL": rf"\d+(?:st|nd|rd|th)|{ORDINAL_WORDS}",
    "NUMBER": rf"\d+|{NUMBER_WORDS}",
    "EDGE": r"(?:start|beginning|end)(?= of )",
    "WORKDAYS": rf"{WORKDAY}s?|m-f",
    "WEEKEND": r"week-?ends?(?: days?)?",
    "DAY": r"days? of the week",
    "IN_PART": IN_PART,
    "OF_MONTH": r"(?:of|in) (?:the |a )?month",
    "TWO_WAYS": r"bi-?(?:weekly|monthly)",
    "EVERY": r"every single",
    "_FROM": r"(?:starting|beginning)(?: at| from)?",
    "_EXCEPT": r"except(?: for)?|excluding|but not|apart from|other than",
}

_WORDS = (
    {
        word: kind
        for kind, words in {
            "EVERY": "every each",
            "OTHER": "other",
            "ALTERNATE": "alternate alternating",
            "ADVERB": "daily everyday weekly fortnightly monthly",
            "DAY": "day days d",
            "UNIT": "week weeks wk wks w fortnight month months",
            "PART": "morning mornings afternoon afternoons evening evenings night nights nightly",
            "LAST": "last final",
            "_PER": "a an per",
            "_AT": "at @",
            "_ON": "on during",
            "_IN": "in",
            "_OF": "of",
            "_THE": "the",
            "_ONLY": "only",
            "_AND": "and & + /",
            "_COMMA": ",",
            "_FROM": "from",
            "_BETWEEN": "between",
            "_TO": "to - through thru until till til",
        }.items()
        for word in words.split()
    }
    | dict.fromkeys(WEEKDAYS, "WEEKDAY")
    | dict.fromkeys(MONTHS, "MONTH_NAME")
)

# What may end one item of a list, and what may begin the next.
_LIST_NEIGHBOURS = (
    ({"WEEKDAY", "WORKDAYS", "WEEKEND"}, {"WEEKDAY", "WORKDAYS", "WEEKEND"}),
    ({"TIME", "NUMBER", "IN_PART"}, {"TIME", "NUMBER"}),
    ({"ORDINAL", "NUMBER"}, {"NUMBER"}),
    ({"ORDINAL", "LAST", "WEEKDAY"}, {"ORDINAL", "LAST", "_THE"}),
    ({"MARK"}, {"MARK"}),
    ({"MONTH_NAME"}, {"MONTH_NAME"}),
)

_PLACE = re.compile(r"<[#@][^\s|>]+(?:\|(?P<label>[^\s>]+))?|#(?P<name>[^\W\d][\w-]*)")
_SENDER_FOR = {"prometheus": "alertmanager", "svix": "standard"}


class Word(NamedTuple):
    kind: str
    text: str


def cut(text: str) -> list[Word]:
    words = []
    for match in _scanner().finditer(text):
        if match.lastgroup:
            words.append(Word(match.lastgroup, match[0]))
        elif kind := _WORDS.get(word := match[0].removesuffix(".")):
            words.append(Word(kind, word))
        else:
            raise _unknown(text, match)
    return _sort_commas(words)


def _sort_commas(words: list[Word]) -> list[Word]:
    """A comma joins a list or parts two clauses. Telling which takes more lookahead than the parser has."""
    result: list[Word] = []
    for word, following in zip(words, [*words[1:], None], strict=False):
        if word.kind == "_COMMA" and result and following:
            if following.kind in ("_AND", "_COMMA"):
                continue
            if any(result[-1].kind in ends and following.kind in begins for ends, begins in _LIST_NEIGHBOURS):
                word = Word("_AND", word.text)
        result.append(word)
    return result


def _unknown(text: str, match: re.Match[str]) -> Unreadable:
    word = match[0].removesuffix(".")
    if place := _PLACE.match(text, match.start()):
        name = place["name"] or (place["label"] if place[0].startswith("<#") else None)
        advice = f"write `to #{name}`" if name else "put `to` before it, as in `to #ops`"
        return Unreadable(f"I don't understand a channel or a person in a schedule. To send results there, {advice}.")
    if sender := _SENDER_FOR.get(word):
        return Unreadable(f'I don\'t understand "{word}" in a schedule. For its webhooks, write `on {sender}`.')
    if not word.isalpha():
        word = text[: match.start()].rpartition(" ")[2] + text[match.start() :].partition(" ")[0]
    close = get_close_matches(word, [*_WORDS, "weekday", "weekend", "hourly", "hours", "minutes"], n=1, cutoff=0.8)
    advice = f'Did you mean "{close[0]}"?' if close and word.isalpha() else f"Try {EXAMPLES}."
    return Unreadable(f'I don\'t understand "{word}" in a schedule. {advice}')


@cache
def _scanner() -> re.Pattern[str]:
    # A number may touch its unit, as in 3d. Every other phrase ends where a word does.
    phrases = "|".join(
        rf"(?P<{kind}>{pattern})" + (r"(?:(?<=\d)(?!\d)|\b)" if kind == "NUMBER" else r"(?!\w)")
        for kind, pattern in _PHRASES.items()
    )
    return re.compile(rf"(?=\S)(?:{phrases}|(?u:[^\W\d]+)\.?|.)", re.ASCII)
