"""Reads `[TICKET] WHEN[:] MESSAGE` in any of its phrasings, and the forms that wake a worker or move a card."""

import re
from datetime import datetime

from bot.actions.followups import Wish
from bot.actions.tickets import TICKET_ID
from triggers.timetable import Ambiguous, Unreadable, read_moment, split_followup

_UNLESS = r"(?P<unless>unless\s+(?:it['’]?s\s+|it\s+is\s+)?done\b[\s,:]*)?"
_ACT = r"(?:(?P<wake>wake(?:\s+(?:the\s+)?worker)?\s*(?::|$))|(?P<move>move\s+(?:(?:it|the\s+card)\s+)?(?:to\s+)?))"
_AFTER_A_TIME = re.compile(rf"(?P<when>.{{1,200}}?)[\s,:]+{_UNLESS}{_ACT}\s*(?P<rest>.*)", re.IGNORECASE | re.DOTALL)
_IN_A_MESSAGE = re.compile(rf"{_UNLESS}{_ACT}?\s*(?P<rest>.*)", re.IGNORECASE | re.DOTALL)
_UNLESS_AT_THE_END = re.compile(r"(?<=\S)[ ,]{1,3}unless done\.?\Z", re.IGNORECASE)


def read_followup(text: str, zone: str, now: datetime) -> tuple[str, Wish]:
    """The words of its time, and the rest. Raises Unreadable."""
    first, rest = [*text.split(maxsplit=1), "", ""][:2]
    ticket = first.rstrip(":,") if TICKET_ID.fullmatch(first.rstrip(":,")) else None
    if ticket is None:
        when, message = split_followup(text, zone, now)
        found = _IN_A_MESSAGE.fullmatch(message)
        assert found
        # Without a ticket, "move the sofa" is only something to be reminded of.
        return when, _wish(found, None) if found["unless"] or (found["wake"] and found["rest"]) else Wish(message)
    rest, at_the_end = _UNLESS_AT_THE_END.subn("", rest)
    if (found := _AFTER_A_TIME.fullmatch(rest)) and _is_a_time(found["when"], zone, now):
        when = found["when"]
    else:
        when, message = split_followup(rest, zone, now)
        found = _IN_A_MESSAGE.fullmatch(message)
        assert found
    wish = _wish(found, ticket)
    wish.unless_done |= bool(at_the_end)
    return when, wish


def _wish(found: re.Match[str], ticket: str | None) -> Wish:
    return Wish(
        found["rest"], "wake" if found["wake"] else "move" if found["move"] else "remind", ticket, bool(found["unless"])
    )


def _is_a_time(text: str, zone: str, now: datetime) -> bool:
    try:
        read_moment(text, zone, now)
    except Unreadable as error:
        return isinstance(error, Ambiguous)
    return True
