"""The workspace's people and places, as Slack tells of them. What decides access is remembered only briefly."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any, TypeVar

from cachetools import LRUCache

from bot.slack.api import Json, SlackApi, SlackError, Trouble
from playbooks.access import AmbiguousName, Channel, DirectoryDown, Group, Person, is_group

Answer = TypeVar("Answer")

# How many seconds an answer is good for.
_FRESH, _MEMBERSHIP, _PROFILE, _LISTING = 2, 5, 60, 300
# Listing everything is slow and tightly rationed, so a name that is missing asks again only this often.
_RELISTING = 20
_ANSWERS_KEPT = 20_000


class SlackDirectory:
    def __init__(self, slack: SlackApi, now: Callable[[], float]) -> None:
        self._slack, self._now = slack, now
        self._answers: LRUCache[tuple[Any, ...], tuple[float, asyncio.Task[Any]]] = LRUCache(_ANSWERS_KEPT)

    async def person(self, reference: str, *, fresh: bool = False) -> Person | None:
        found = await self._named(self._list_people, reference, fresh) if reference[0] == "@" else reference
        return await self._recall(_FRESH if fresh else _PROFILE, self._ask_person, found) if found else None

    async def channel(self, reference: str, *, fresh: bool = False) -> Channel | None:
        found = await self._named(self._channels_by_name, reference, fresh) if reference[0] == "#" else reference
        if found is None:
            return None
        channel = await self._recall(_LISTING if not fresh else _MEMBERSHIP, self._ask_channel, found)
        if fresh and not (channel and channel.joined):  # someone who was told to invite the bot may just have
            channel = await self._recall(0, self._ask_channel, found)
        return channel

    async def everyone(self) -> list[Person]:
        return await self._recall(0, self._list_everyone)

    def forget(self, user_id: str) -> None:
        self._answers.pop((self._ask_person.__name__, user_id), None)

    async def group(self, reference: str) -> Group | None:
        groups = await self.groups()
        return next((group for group in groups if reference.lower() in (group.id.lower(), f"@{group.name}")), None)

    async def groups(self) -> list[Group]:
        return await self._recall(_PROFILE, self._list_groups)

    async def members(self, channel_or_group: str) -> frozenset[str]:
        return await self._recall(_MEMBERSHIP, self._ask_members, channel_or_group)

    async def readable_by(self, person: Person) -> frozenset[str]:
        joined = self._recall(_MEMBERSHIP, self._ask_joined, person.id)
        if not person.full_member:
            return await joined
        own, public = await asyncio.gather(joined, self._public_or_none())
        return public | own

    async def _public_or_none(self) -> frozenset[str]:
        """Listing them is rationed, and without it a person still sees all that belongs to their own channels."""
        try:
            return await self._recall(_LISTING, self._public_channels)
        except DirectoryDown:
            return frozenset()

    async def _recall(self, good_for: float, ask: Callable[..., Awaitable[Answer]], *about: str) -> Answer:
        """Callers share one request, which goes on even if they all stop waiting, so that a second try is quick."""
        key = (ask.__name__, *about)
        asked_at, task = self._answers.get(key, (0, None))
        if task is None or (task.done() and (_failed(task) or not 0 <= self._now() - asked_at < good_for)):
            task = asyncio.ensure_future(ask(*about))
            task.add_done_callback(_failed)
            self._answers[key] = (self._now(), task)
        try:
            answer: Answer = await asyncio.shield(task)
        except SlackError as error:
            advice = "Try again shortly." if error.may_pass else "The operator must check the app's token and scopes."
            raise DirectoryDown(f"Slack could not be asked who is who: {error.code}. {advice}") from None
        return answer

    async def _named(
        self, listing: Callable[[], Awaitable[dict[str, list[str]]]], reference: str, fresh: bool
    ) -> str | None:
        name = reference[1:].casefold()
        ids = (await self._recall(_LISTING, listing)).get(name)
        if fresh and not ids:
            ids = (await self._recall(_RELISTING, listing)).get(name)
        if ids and len(ids) > 1:
            raise AmbiguousName(f"{reference} could be any of {', '.join(ids[:5])}. Give the ID.")
        return ids[0] if ids else None

    async def _about(self, method: str, **arguments: str) -> Json | None:
        try:
            return await self._slack.ask(method, **arguments)
        except SlackError as error:
            if error.trouble is Trouble.REFUSED:
                return None
            raise

    async def _ask_person(self, user_id: str) -> Person | None:
        answer = await self._about("users.info", user=user_id)
        return await self._person(answer["user"]) if answer else None

    async def _list_everyone(self) -> list[Person]:
        return [await self._person(user) async for user in self._slack.each("users.list", "members")]

    async def _person(self, user: Json) -> Person:
        own = await self._slack.identity()
        organisation = (user.get("enterprise_user") or {}).get("enterprise_id")
        colleague = user.get("team_id") == own["team_id"] or (organisation and organisation == own.get("enterprise_id"))
        return Person(
            user["id"],
            user.get("profile", {}).get("display_name") or user.get("name") or user["id"],
            zone=user.get("tz"),
            admin=bool(colleague and (user.get("is_admin") or user.get("is_owner"))),
            guest=bool(user.get("is_restricted") or user.get("is_ultra_restricted")),
            outsider=not colleague,
            deactivated=bool(user.get("deleted")),
            bot=bool(user.get("is_bot")) or user["id"] == "USLACKBOT",
        )

    async def _ask_channel(self, channel_id: str) -> Channel | None:
        answer = None if channel_id[0] == "D" else await self._about("conversations.info", channel=channel_id)
        return _channel(answer["channel"]) if answer else None

    async def _ask_members(self, place: str) -> frozenset[str]:
        if is_group(place):
            answer = await self._about("usergroups.users.list", usergroup=place)
            return frozenset(answer["users"] if answer else ())
        try:
            return frozenset(
                [each async for each in self._slack.each("conversations.members", "members", channel=place)]
            )
        except SlackError as error:
            if error.trouble is Trouble.REFUSED:
                return frozenset()
            raise

    async def _ask_joined(self, user_id: str) -> frozenset[str]:
        types = "public_channel,private_channel,mpim"
        joined = self._slack.each("users.conversations", "channels", user=user_id, types=types)
        return frozenset([user_id, *[channel["id"] async for channel in joined]])

    async def _list_people(self) -> dict[str, list[str]]:
        ids: dict[str, list[str]] = {}
        async for user in self._slack.each("users.list", "members"):
            if not user.get("deleted"):
                for name in {user["name"].casefold(), user.get("profile", {}).get("display_name", "").casefold()} - {
                    ""
                }:
                    ids.setdefault(name, []).append(user["id"])
        return ids

    async def _list_groups(self) -> list[Group]:
        answer = await self._about("usergroups.list")  # refused on a free plan, which has none
        return [Group(group["id"], group["handle"].lower()) for group in answer["usergroups"]] if answer else []

    async def _list_channels(self) -> list[Channel]:
        listed = self._slack.each("conversations.list", "channels", types="public_channel,private_channel")
        return [_channel(channel) async for channel in listed]

    async def _channels_by_name(self) -> dict[str, list[str]]:
        return {channel.name.casefold(): [channel.id] for channel in await self._list_channels()}

    async def _public_channels(self) -> frozenset[str]:
        return frozenset(channel.id for channel in await self._list_channels() if not channel.private)


def _failed(task: asyncio.Task[Any]) -> bool:
    return task.cancelled() or task.exception() is not None


def _channel(described: Json) -> Channel:
    private = any(described.get(flag) for flag in ("is_private", "is_mpim", "is_im"))
    joined = bool(described.get("is_member", private))  # a private one is shown only to its members
    return Channel(described["id"], described.get("name", ""), private, bool(described.get("is_archived")), joined)
