"""The workspace as one `apply` sees it. Slack rations its answers, and a thousand files name the same few places."""

import asyncio
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any, TypeVar

from playbooks.access import Channel, Directory, Group, Person

Answer = TypeVar("Answer")


class LookUps:
    """A Directory that asks each question once."""

    def __init__(self, directory: Directory) -> None:
        self._directory = directory
        self._answers: dict[tuple[object, ...], asyncio.Future[Any]] = {}
        self.names: dict[str, str] = {}

    async def person(self, reference: str, *, fresh: bool = False) -> Person | None:
        return await self._once(partial(self._directory.person, reference, fresh=fresh), "person", reference, fresh)

    async def channel(self, reference: str, *, fresh: bool = False) -> Channel | None:
        return await self._once(partial(self._directory.channel, reference, fresh=fresh), "channel", reference, fresh)

    async def group(self, reference: str) -> Group | None:
        return await self._once(partial(self._directory.group, reference), "group", reference)

    async def members(self, channel_or_group: str) -> frozenset[str]:
        return await self._once(partial(self._directory.members, channel_or_group), "members", channel_or_group)

    async def readable_by(self, person: Person) -> frozenset[str]:
        return await self._once(partial(self._directory.readable_by, person), "readable", person.id)

    async def everyone(self) -> list[Person]:
        return await self._once(self._directory.everyone, "everyone")

    async def _once(self, ask: Callable[[], Awaitable[Answer]], *question: object) -> Answer:
        if question not in self._answers:
            self._answers[question] = asyncio.ensure_future(ask())
        answer: Answer = await self._answers[question]
        if isinstance(answer, Person | Channel | Group):
            self.names[answer.id] = f"{'#' if isinstance(answer, Channel) else '@'}{answer.name}"
        return answer
