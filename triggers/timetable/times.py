"""Times of day, as minutes past midnight, and the rules for a time with no am or pm."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from triggers.timetable.names import NUMBER_WORDS, read_number
from triggers.timetable.refusal import Unreadable, ambiguous

DAY_MINUTES = 1440
NOON = 720
DEFAULT_TIME = 9 * 60

_MERIDIEM = r"(?: ?[ap]\.? ?m\b\.?|(?<=\d)[ap]\b)"
_HOUR = rf"(?:\d+|{NUMBER_WORDS})"
TIME = (
    r"(?:12(?::00)? ?)?(?:noon|midday|midnight)"
    rf"|(?:half|(?:a )?quarter) past {_HOUR}{_MERIDIEM}?"
    rf"|{_HOUR} ?o'? ?clock{_MERIDIEM}?"
    rf"|\d+(?:[:.]\d+)+{_MERIDIEM}?"
    rf"|{_HOUR}{_MERIDIEM}"
)

# Four bare digits must look like 0905 or 1730, so that a year is not taken for a time.
_DIGITS = re.compile(r"(\d\d?)(?:[:.](\d\d)(?::00)?)?|(0\d)(\d\d)|(\d\d)(00|15|30|45)")

IN_PART = r"in the (?:morning|afternoon|evening|night)s?|at night"

# The first and last minute of each part of the day. The night runs past midnight.
PARTS = {"morning": (0, 719), "afternoon": (720, 1139), "evening": (960, 1440), "night": (1080, 1799)}


class Window(NamedTuple):
    """Includes both ends, and crosses midnight when it ends before it starts."""

    start: int
    end: int

    @property
    def length(self) -> int:
        return (self.end - self.start) % DAY_MINUTES


@dataclass(frozen=True)
class WrittenTime:
    text: str
    minute: int  # as if on a 24-hour clock
    bare: bool = False  # nothing says which half of the day is meant
    twelve_hour: bool = False  # am, pm or a part of the day says so

    @property
    def other_half(self) -> int:
        return (self.minute + NOON) % DAY_MINUTES

    def during(self, part: str) -> "WrittenTime":
        first, last = PARTS[part]
        for minute in (self.minute, self.other_half) if self.bare else (self.minute,):
            # "5 at night" is said of the dusk as well as of the dawn.
            if part == "night" and self.bare and minute // 60 == 5:
                raise self.doubt()
            if (minute - first) % DAY_MINUTES <= last - first:
                return WrittenTime(self.text, minute, twelve_hour=True)
        raise Unreadable(f'"{self.text}" is not in the {part}. Leave out "{part}", and give the time with am or pm.')

    @property
    def doubtful(self) -> bool:
        return self.bare and self.minute < 7 * 60

    def settled(self) -> int:
        if self.doubtful:
            raise self.doubt()
        return self.minute

    def doubt(self) -> Unreadable:
        morning, afternoon = sorted((self.minute, self.other_half))
        return ambiguous(self.text, _twelve_hour_clock(morning), _twelve_hour_clock(afternoon))


def read_time(text: str) -> WrittenTime:
    """Reads a number, or a text that matches `TIME`."""
    if text.endswith(("noon", "midday", "midnight")):
        return WrittenTime(text, 0 if text.endswith("midnight") else NOON)
    meridiem = re.search(f"{_MERIDIEM}$", text)
    digits = _in_digits(text[: meridiem.start()] if meridiem else text)
    if meridiem and digits.isdigit() and len(digits) in (3, 4):
        digits = f"{digits[:-2]}:{digits[-2:]}"
    if match := _DIGITS.fullmatch(digits):
        hour, minute, *_ = (*(int(group) for group in match.groups() if group), 0)
        if minute < 60 and meridiem and 1 <= hour <= 12:
            return WrittenTime(text, hour % 12 * 60 + minute + NOON * ("p" in meridiem[0]), twelve_hour=True)
        if minute < 60 and not meridiem and hour < 24:
            return WrittenTime(text, hour * 60 + minute, bare=hour <= 12 and not digits.startswith("0"))
    raise Unreadable(f'"{text}" is not a valid time. Write it like 9am, 5:30pm or 17:30.')


def part_named(text: str) -> str:
    return next(part for part in PARTS if part in text)


def settle_list(times: Sequence[WrittenTime]) -> tuple[int, ...]:
    """The distinct times in order. A bare one is refused where its neighbours suggest the evening."""
    for index, time in enumerate(times):
        if not time.bare or time.minute >= NOON:
            continue
        shares_later_pm = any(later.twelve_hour and later.minute > time.other_half for later in times[index + 1 :])
        follows_later_time = any(
            (earlier.bare or earlier.twelve_hour) and time.minute <= earlier.minute < time.other_half
            for earlier in times[:index]
        )
        if shares_later_pm or follows_later_time:
            raise time.doubt()
    return tuple(sorted({time.settled() for time in times}))


def settle_window(start: WrittenTime, end: WrittenTime) -> Window:
    """As for a list: `7-11pm` and `9 to 7` are not taken for windows of 16 and 22 hours."""
    window = Window(start.settled(), end.settled())
    length = window.length or DAY_MINUTES
    if start.bare and end.twelve_hour and 0 < Window(start.other_half, end.minute).length < length:
        raise start.doubt()
    on_24_hour_clock = not start.twelve_hour and (start.minute >= 13 * 60 or re.fullmatch(r"\d\d\D?\d\d", end.text))
    if end.bare and not on_24_hour_clock and 0 < Window(start.minute, end.other_half).length < length:
        raise end.doubt()
    if not window.length:
        raise Unreadable(
            f'A window from "{start.text}" to "{end.text}" is ambiguous: it could be one moment or the whole day. '
            "Give two different times, or leave the window out."
        )
    return window


def clock(minute: int) -> str:
    return f"{minute // 60:02}:{minute % 60:02}"


def _twelve_hour_clock(minute: int) -> str:
    past = f":{minute % 60:02}" if minute % 60 else ""
    return f"{minute // 60 % 12 or 12}{past}{'am' if minute < NOON else 'pm'}"


def _in_digits(text: str) -> str:
    fraction, _, hour = re.sub(r" ?o'? ?clock", "", text).rpartition(" past ")
    if hour[0].isalpha():
        hour = str(read_number(hour))
    return f"{hour}:{30 if fraction == 'half' else 15}" if fraction else hour
