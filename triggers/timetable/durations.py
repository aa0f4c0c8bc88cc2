"""Lengths of time in hours, minutes and seconds, as people write them."""

import re
from fractions import Fraction

from triggers.timetable.names import NUMBER_WORDS, read_number

AMOUNT = rf"(?:\d*\.\d+|\d+|{NUMBER_WORDS})"
_UNIT = r"(?:hours?|hrs?|h|minutes?|mins?|m|seconds?|secs?|s)(?![a-z])"
_TERM = rf"{AMOUNT}(?: and a half)?[ -]?{_UNIT}"

DURATION = (
    r"(?:half|1/2|quarter)[ -](?:of )?(?:an[ -])?(?:hour|hr)"
    r"|\d+h[0-5]\d(?!\d| ?m)"
    rf"|(?:{_TERM}|hour|hr|minute|min)(?: and a half| ?(?:and )?{_TERM}(?! past| after))?"
)

SECONDS_IN = {"h": 3600, "m": 60, "s": 1}


def read_amount(written: str) -> Fraction:
    """The value of a text that matches `AMOUNT`."""
    return Fraction(read_number(written) if written[0].isalpha() else written)


def read_duration(written: str) -> Fraction:
    """The seconds in a text that matches `DURATION`."""
    if written.startswith(("half", "1/2")):
        return Fraction(1800)
    if written.startswith("quarter"):
        return Fraction(900)
    if re.fullmatch(r"\d+h\d\d", written):
        written += "m"
    if written.startswith(("h", "m")):
        written = f"1 {written}"
    total = Fraction()
    for amount, half, unit, late_half in re.findall(rf"({AMOUNT})( and a half)?[ -]?({_UNIT})( and a half)?", written):
        total += (read_amount(amount) + Fraction(bool(half) + bool(late_half), 2)) * SECONDS_IN[unit[0]]
    return total
