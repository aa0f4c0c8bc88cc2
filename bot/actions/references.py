"""Turns the people and places that a definition names into IDs, and checks that each can play its part."""

import asyncio
import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from bot.actions.desk import Refusal
from playbooks.access import AmbiguousName, Channel, Directory, Group, Person


@dataclass(frozen=True, slots=True)
class Address:
    id: str


Sort = Literal["person", "group", "channel", "email"]
Found = Person | Group | Channel | Address

_ID = re.compile(r"[UWSCGD][A-Z0-9]{6,20}")
_AS_SLACK_WRITES_IT = re.compile(r"<(?:[@#]|!subteam\^)([A-Z0-9]+)(?:\|[^>]*)?>")
_FORMS = {
    "person": "a person (@name)",
    "group": "a user group (@name)",
    "channel": "a channel (#name)",
    "email": "an email address",
}
_EMAIL = re.compile(r"(?:mailto:)?([a-z0-9!#$%&'*+/=?^_`{|}~.-]{1,64}@[a-z0-9-]{1,63}(?:\.[a-z0-9-]{1,63}){1,8})")


async def resolve(directory: Directory, field: str, references: Iterable[str], *sorts: Sort) -> list[Found]:
    try:
        found = await asyncio.gather(*(_resolve(directory, field, reference, sorts) for reference in references))
    except AmbiguousName as doubt:
        raise Refusal(f"`{field}`: {doubt}", field) from None
    return list({each.id: each for each in found}.values())


async def _resolve(directory: Directory, field: str, reference: str, sorts: tuple[Sort, ...]) -> Found:
    if "email" in sorts and (address := _EMAIL.fullmatch(reference.lower())):
        return Address(address[1])
    written = reference  # a reply in Slack can make a name of a token, and not of a bare ID
    reference = token[1] if (token := _AS_SLACK_WRITES_IT.fullmatch(reference)) else reference
    first = reference[0] if reference[0] in "@#" or _ID.fullmatch(reference) else "?"
    if first in "#CGD" and "channel" in sorts:
        return _usable_channel(field, written, await directory.channel(reference, fresh=True))
    if first in "@UW" and "person" in sorts and (person := await directory.person(reference, fresh=first == "@")):
        if person.deactivated or person.bot:
            raise Refusal(f"`{field}`: @{person.name} is {'a bot' if person.bot else 'deactivated'}.", field)
        return person
    if first in "@S" and "group" in sorts and (group := await directory.group(reference)):
        return group
    if first in "@S" and (group := await directory.group(reference)):
        raise Refusal(f"`{field}` cannot take a user group such as @{group.name}.", field)
    if first in "@UW" and "person" in sorts:
        raise Refusal(f"`{field}`: I cannot find anyone called {written}.", field)
    takes = " or ".join(_FORMS[sort] for sort in sorts)
    raise Refusal(f"`{field}` takes {takes}, and “{written}” is not one.", field)


def _usable_channel(field: str, reference: str, channel: Channel | None) -> Channel:
    if channel is None:
        raise Refusal(f"`{field}`: I cannot find the channel {reference}. If it is private, invite me to it.", field)
    if channel.archived:
        raise Refusal(f"`{field}`: #{channel.name} is archived.", field)
    return channel


def label(found: Found) -> str:
    if isinstance(found, Address):
        return found.id
    return f"{'#' if isinstance(found, Channel) else '@'}{found.name}"
