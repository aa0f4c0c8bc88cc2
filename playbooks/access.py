"""Who may do what. These are the rules alone; finding out who someone is happens above."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Protocol

from store.connections import EVERYONE, Connection
from store.definition import Definition
from store.routines import Routine


class DirectoryDown(Exception):
    """The workspace could not be asked just now."""


class AmbiguousName(Exception):
    """More than one person goes by that name."""


@dataclass(frozen=True, slots=True)
class Person:
    id: str
    name: str
    zone: str | None = None
    admin: bool = False
    guest: bool = False
    outsider: bool = False
    deactivated: bool = False
    bot: bool = False

    @property
    def full_member(self) -> bool:
        return not (self.guest or self.outsider or self.deactivated or self.bot)


@dataclass(frozen=True, slots=True)
class Channel:
    id: str
    name: str
    private: bool
    archived: bool
    joined: bool
    """Whether the bot is in it."""


@dataclass(frozen=True, slots=True)
class Group:
    id: str
    name: str


class Directory(Protocol):
    """The workspace's people and places. Each is found by ID or by name, and None means that there is none."""

    async def person(self, reference: str, *, fresh: bool = False) -> Person | None: ...
    async def channel(self, reference: str, *, fresh: bool = False) -> Channel | None: ...
    async def everyone(self) -> list[Person]:
        """As they are now, the deactivated among them."""

    async def group(self, reference: str) -> Group | None: ...
    async def members(self, channel_or_group: str) -> frozenset[str]: ...
    async def readable_by(self, person: Person) -> frozenset[str]:
        """The channels whose messages that person can read, and their own ID for their direct messages."""


def is_person(reference: str) -> bool:
    return reference[0] in "UW"


def is_group(reference: str) -> bool:
    return reference[0] == "S"


def may_change(person: Person, definition: Definition) -> bool:
    return person.full_member and (person.admin or person.id in definition.keepers)


def may_read_secrets(person: Person, definition: Definition) -> bool:
    return person.full_member and person.id in definition.keepers


async def may_see(directory: Directory, person: Person, routine: Routine, definition: Definition) -> bool:
    """A ticket belongs to its project, even if its owner has left that."""
    keeps = routine.sort != "ticket" and person.id in definition.keepers
    return keeps or definition.home in await directory.readable_by(person)


async def may_read_result(directory: Directory, person: Person, definition: Definition) -> bool:
    """A result belongs to where it is sent, which may be narrower than where its routine lives."""
    readable = await directory.readable_by(person)
    keeps = person.id in definition.keepers and definition.sources <= readable
    return keeps or not readable.isdisjoint(definition.destinations)


async def may_work_in(directory: Directory, person: Person, project: str) -> bool:
    if not person.full_member or is_person(project):
        return person.full_member and person.id == project
    channel = await directory.channel(project)
    return bool(channel and (not channel.private or person.id in await directory.members(project)))


async def is_told(directory: Directory, person: Person, definition: Definition) -> bool:
    """Whether its failures reach them anyway."""
    told = definition.told
    if person.id in told or any([person.id in await directory.members(group) for group in filter(is_group, told)]):
        return True
    return not (await directory.readable_by(person)).isdisjoint(told)


async def may_approve(directory: Directory, person: Person, approvers: list[str]) -> bool:
    """Guests and people from other organisations count only by name, never through a group."""
    if person.id in approvers:
        return not person.deactivated
    groups = [approver for approver in approvers if is_group(approver)]
    return person.full_member and any([person.id in await directory.members(group) for group in groups])


async def may_use(directory: Directory, person: Person, connection: Connection) -> bool:
    if not person.full_member or connection.personal_to:
        return person.full_member and person.id == connection.personal_to
    allowed = connection.settings.allow
    return person.admin or EVERYONE in allowed or await may_approve(directory, person, list(allowed))


async def is_in(directory: Directory, person: Person, channel: Channel) -> bool:
    """Deactivating someone takes them out of every channel, though a public one is nothing personal."""
    return not channel.private if person.deactivated else person.id in await directory.members(channel.id)


async def private_among(directory: Directory, places: Iterable[str]) -> list[str]:
    """A channel that the bot cannot see counts as private."""
    found = {place: None if is_person(place) else await directory.channel(place) for place in places}
    return [place for place, channel in found.items() if not channel or channel.private]
