"""Reads `[TICKET] WHEN[:] MESSAGE` in any of its phrasings, and the forms that wake a worker or move a card."""

import re
from datetime import datetime

from bot.actions.followups import Wish
from triggers.timetable import Ambiguous, Unreadable, read_moment, split_followup

_TICKET = re.compile(r"#?(t(?P<hyphen>[-–‑])?[0-9]{1,9})[:,]?(?:\s+|$)", re.IGNORECASE)
_IF_NOT_DONE = r"(?:unless|if\s+not)\s+(?:it['’]?s\s+|it\s+is\s+)?done\b"
_UNLESS = rf"(?P<unless>{_IF_NOT_DONE}[\s,:]*)?"
_WAKE = rf"wake(?:\s+(?:up|it|(?:the\s+)?worker)\b)*(?P<late>\s+{_IF_NOT_DONE})?(?:\s*[:,–—-]|\s|$)"
_ACT = rf"(?:(?P<wake>{_WAKE})|(?P<move>move\s+(?:(?:it|the\s+card)\s+)?))"
_AFTER_A_TIME = re.compile(
    rf"(?P<when>.{{1,200}}?)(?<![\s,:])[\s,:]++{_UNLESS}{_ACT}\s*(?P<rest>.*)", re.IGNORECASE | re.DOTALL
)
_IN_A_MESSAGE = re.compile(rf"{_UNLESS}{_ACT}?\s*(?P<rest>.*)", re.IGNORECASE | re.DOTALL)
_AT_THE_END = re.compile(rf"(?<=\S)[ ,]{{1,3}}{_IF_NOT_DONE}\.?\Z", re.IGNORECASE)


def read_followup(text: str, zone: str, now: datetime) -> tuple[str, Wish]:
    """The words of its time, and the rest. Raises Unreadable."""
    named = _TICKET.match(text)
    rest = text[named.end() :] if named else text
    if named and (found := _AFTER_A_TIME.fullmatch(rest)) and _is_a_time(found["when"], zone, now):
        return found["when"], _wish(found, named[1])
    when, message = split_followup(rest, zone, now)
    if not named and (named := _TICKET.match(message)):
        wish = _for_a_ticket(message[named.end() :], named[1])
        return when, Wish(message) if wish.action == "remind" and not wish.unless_done else wish
    if named:
        wish = _for_a_ticket(message, named[1])
        # "t2 instances" are no ticket, and a ticket's card would show the reminder to its channel.
        if named["hyphen"] or wish.action != "remind" or wish.unless_done:
            return when, wish
        when, message = split_followup(text, zone, now)
    # Without a ticket, "move the sofa" and "wake up early" are only things to be reminded of.
    needs_one = re.match(rf"{_IF_NOT_DONE}|wake\s*:", message, re.IGNORECASE)
    return when, _for_a_ticket(message, None) if needs_one else Wish(message)


def read_without_its_time(text: str) -> Wish:
    """For the form, when the time could not be read."""
    named = _TICKET.match(text)
    if not (named and named["hyphen"]):
        return Wish(text)
    found = _AFTER_A_TIME.fullmatch(rest := text[named.end() :])
    return _wish(found, named[1]) if found else Wish(rest, ticket=named[1])


def _for_a_ticket(message: str, ticket: str | None) -> Wish:
    found = _IN_A_MESSAGE.fullmatch(message)
    assert found, "it matches anything"
    return _wish(found, ticket)


def _wish(found: re.Match[str], ticket: str | None) -> Wish:
    unless_done = bool(found["unless"] or found["late"])
    if found["wake"]:  # all that follows is for the worker
        return Wish(found["rest"], "wake", ticket, unless_done)
    rest, at_the_end = _AT_THE_END.subn("", found["rest"])
    return Wish(rest, "move" if found["move"] else "remind", ticket, unless_done or bool(at_the_end))


def _is_a_time(text: str, zone: str, now: datetime) -> bool:
    try:
        read_moment(text, zone, now)
    except Unreadable as error:
        return isinstance(error, Ambiguous)
    return True
