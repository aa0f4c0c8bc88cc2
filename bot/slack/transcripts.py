"""Reads channels and threads for runs."""

import re
from collections.abc import AsyncGenerator, Iterator
from contextlib import aclosing, contextmanager

from bot.slack.api import Json, SlackApi, SlackError, Trouble
from bot.slack.hearing import NEW_CONTENT, Hearing
from playbooks.access import Directory, DirectoryDown, is_person
from playbooks.transcripts import History, Said, Unreadable

_MARKER = re.compile(r"watchbill-([0-9]{1,18})-([0-9]{1,12})-[0-9]+")
_LONGEST_THREAD = 5000
# A history lists no replies, so they are looked for under this many earlier messages, of any age.
_MOST_QUIET_PARENTS = 5000


class SlackTranscripts:
    def __init__(self, slack: SlackApi, hearing: Hearing, directory: Directory) -> None:
        self._slack, self._hearing, self._directory = slack, hearing, directory

    async def channel(self, channel: str, since: float, most: int) -> History:
        found: dict[str, Json] = {}
        quiet, searched_back_to = 0, None
        with _sorted_errors():
            history = self._slack.each("conversations.history", "messages", patient=True, channel=channel)
            async with aclosing(history):
                async for parent in history:
                    if (quiet := quiet + (float(parent["ts"]) < since)) > _MOST_QUIET_PARENTS:
                        searched_back_to = float(parent["ts"])
                        break
                    has_new_replies = parent.get("reply_count") and float(parent.get("latest_reply") or since) >= since
                    thread = [parent, *(await self._replies(channel, parent["ts"]) if has_new_replies else ())]
                    found |= {each["ts"]: each for each in thread if float(each["ts"]) >= since}
                    if len(found) >= most:
                        break
            return History((await self._said(channel, list(found.values())))[-most:], searched_back_to)

    async def thread(self, place: str, ts: str) -> list[Said]:
        with _sorted_errors():
            if is_person(place):
                place = (await self._slack.ask("conversations.open", users=place))["channel"]["id"]
            return await self._said(place, await self._replies(place, ts))

    async def _replies(self, channel: str, ts: str) -> list[Json]:
        replies = self._slack.each(
            "conversations.replies", "messages", patient=True, channel=channel, ts=ts, include_all_metadata=True
        )
        return await _first(replies, _LONGEST_THREAD)

    async def _said(self, channel: str, messages: list[Json]) -> list[Said]:
        own, said = await self._slack.identity(), []
        for message in sorted({each["ts"]: each for each in messages}.values(), key=lambda each: float(each["ts"])):
            if message.get("subtype") in NEW_CONTENT:
                ours = message.get("user") == own["user_id"] or message.get("bot_id", "") == own.get("bot_id")
                heard = await self._hearing.read(channel, _without_label(message) if ours else message)
                author = None if ours or heard.bot or not heard.user else await self._directory.person(heard.user)
                marker = _marker(message) if ours else None
                said.append(Said(heard.ts, heard.thread_ts, heard.text, heard.link, author, ours, marker))
        return said


async def _first(items: AsyncGenerator[Json, None], most: int) -> list[Json]:
    found = []
    async with aclosing(items):
        async for item in items:
            found.append(item)
            if len(found) == most:
                break
    return found


def _without_label(message: Json) -> Json:
    """Of a delivery, only the body. Of a reply to a command, only its headline, since a card can hold secrets."""
    if not _marker(message):
        return {**message, "blocks": []}
    blocks = [block for block in message.get("blocks") or () if block.get("type") != "context"]
    return {**message, "blocks": blocks, "text": "" if blocks else message.get("text")}


def _marker(message: Json) -> tuple[int, int] | None:
    ids = [(message.get("metadata") or {}).get("event_payload", {}).get("id")]
    ids += [block.get("block_id") for block in message.get("blocks") or ()]
    found = next(filter(None, (_MARKER.fullmatch(str(each)) for each in ids)), None)
    return (int(found[1]), int(found[2])) if found else None


@contextmanager
def _sorted_errors() -> Iterator[None]:
    try:
        yield
    except SlackError as error:
        if error.may_pass:
            raise DirectoryDown(f"Slack did not give the messages: {error.code}.") from None
        advice = "Invite me with `/invite @watchbill`." if error.trouble is Trouble.REFUSED else "Tell the operator."
        raise Unreadable(f"Slack refused ({error.code}). {advice}") from None
