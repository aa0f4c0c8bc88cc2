"""English names for days, months and numbers."""

import re

# Not from `calendar`, whose names follow the process's locale.
WEEKDAY_NAMES = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
MONTH_NAMES = (
    *("January", "February", "March", "April", "May", "June"),
    *("July", "August", "September", "October", "November", "December"),
)

WEEKDAYS = {
    spelling: number
    for number, name in enumerate(map(str.lower, WEEKDAY_NAMES))
    for spelling in (name, f"{name}s", name[:3], f"{name[:3]}s")
} | {"thur": 3, "thurs": 3}

WORKDAY = r"(?:week|work|working|business)[ -]?day"

MONTHS = {
    spelling: number for number, name in enumerate(map(str.lower, MONTH_NAMES), 1) for spelling in (name, name[:3])
} | {"sept": 9}

_UNITS = ("one", "two", "three", "four", "five", "six", "seven", "eight", "nine")
_TEENS = ("ten", "eleven", "twelve", "thirteen", "fourteen", "fifteen", "sixteen", "seventeen", "eighteen", "nineteen")
_TENS = ("twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety")
ORDINAL_NAMES = (
    *("first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth", "ninth", "tenth"),
    *("eleventh", "twelfth", "thirteenth", "fourteenth", "fifteenth", "sixteenth", "seventeenth", "eighteenth"),
    *("nineteenth", "twentieth"),
)
_VALUES = (
    {word: value for value, word in enumerate(_UNITS + _TEENS, 1)}
    | {word: value * 10 for value, word in enumerate(_TENS, 2)}
    | {word: value for value, word in enumerate(ORDINAL_NAMES, 1)}
    | {"thirtieth": 30}
)

NUMBER_WORDS = rf"(?:(?:{'|'.join(_TENS)})(?:[ -]?(?:{'|'.join(_UNITS)}))?|{'|'.join(_TEENS + _UNITS)})"
ORDINAL_WORDS = rf"(?:(?:twenty|thirty)[ -](?:{'|'.join(ORDINAL_NAMES[:9])})|{'|'.join(ORDINAL_NAMES)}|thirtieth)"


def read_number(written: str) -> int:
    """The value of `45`, `forty-five`, `21st` or `twenty-first`."""
    if written[0].isdigit():
        return int(written.rstrip("stndrh"))
    if written in _VALUES:
        return _VALUES[written]
    return sum(_VALUES[word] for word in re.findall(r"[a-z]+?ty|[a-z]+", written))


def ordinal(number: int) -> str:
    suffix = "th" if 11 <= number % 100 <= 13 else {1: "st", 2: "nd", 3: "rd"}.get(number % 10, "th")
    return f"{number}{suffix}"


def weekday_range(first: int, last: int) -> set[int]:
    """Both ends and the days between them, through the end of the week if need be."""
    return {(first + ahead) % 7 for ahead in range((last - first) % 7 + 1)}
