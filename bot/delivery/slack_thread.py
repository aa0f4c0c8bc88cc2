"""Posts one message of the outbox, which may take a thread and a file, so that no part of it arrives twice.

Each post's intent is stored first. An intent that is still there at the next try, after an unclear failure or a crash,
is looked for in the channel's history before anything is posted again.
"""

import asyncio
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field
from typing import NamedTuple

from anyio import to_process

from bot.slack.api import Json, SlackApi, SlackError, Trouble
from bot.slack.posts import Post, Style
from playbooks.access import is_person
from store import lanes, outbox
from store.database import Clock, Database
from store.outbox import Message
from store.transaction import Lease, Tx

BURST = 10
_MOST_PARTS = 4
_LONGEST_SLEEP = 2
# How far Slack's clock may be from ours. Its signatures allow the same.
_SKEW_SECONDS = 300
_LARGE_BODY = 50_000
_BREAKDOWNS_A_STYLE = 4
_NO_THREAD = (
    "cannot_reply_to_message",
    "thread_not_found",
    "invalid_thread_ts",
    "restricted_action_non_threadable_channel",
    "restricted_action_thread_locked",
)
_UNEDITABLE = ("message_not_found", "cant_update_message", "edit_window_closed")


class NotYet(Exception):
    def __init__(self, until: float) -> None:
        self.until = until


@dataclass(slots=True)
class Pace:
    """A channel takes a short burst, and then one post a second. `until` is when it will have caught up."""

    clock: Clock
    until: float

    async def wait(self) -> None:
        ready = self.until - (BURST - 1)
        if (pause := ready - self.clock()) > _LONGEST_SLEEP:
            raise NotYet(ready)
        if pause > 0:
            await asyncio.sleep(pause)

    def room(self) -> float:
        """How many more it takes at once."""
        return BURST - max(self.until - self.clock(), 0)

    def spend(self) -> float:
        self.until = max(self.until, self.clock()) + 1
        return self.until


def hold(tx: Tx, lease: Lease, seconds: float) -> None:
    """Let nothing be posted in the channel for that long."""
    outbox.set_pace(tx, lease, tx.now + seconds + BURST - 1)


def _note_progress(tx: Tx, notes: list[tuple[Lease, int, Json, float | None]]) -> None:
    """A post puts its channel a burst behind at most. A pace past that is from before the clock was set back."""

    def pace(lease: Lease, until: float | None) -> float:
        return lanes.paced_until(tx, lease.key) if until is None else min(until, tx.now + BURST + 1)

    outbox.note_progress(tx, [(lease, message, progress, pace(lease, to)) for lease, message, progress, to in notes])


class Under(NamedTuple):
    """A thread to post in."""

    channel: str
    ts: str
    also_in_channel: bool = False


@dataclass(slots=True)
class _Progress:
    channel: str | None = None
    under: str | None = None
    together: list[int] = field(default_factory=list)
    """The other messages of a digest."""
    ts: str | None = None
    """Of the first part."""
    parts: int = 0
    style: int = Style.MARKDOWN
    """Of the first part, for when it is edited."""
    needs_file: bool = False
    no_files: bool = False
    intent_at: float | None = None
    breakdowns: int = 0

    @property
    def thread(self) -> str | None:
        return self.under or self.ts


class Posting:
    def __init__(
        self, database: Database, slack: SlackApi, lease: Lease, messages: Sequence[Message], pace: Pace
    ) -> None:
        self._database, self._slack, self._lease, self._message, self._pace = database, slack, lease, messages[0], pace
        self._progress = _Progress(**self._message.progress or {})
        self._progress.together = [each.id for each in messages[1:]]
        self._also_in_channel = False

    async def send(self, post: Post, under: Under | None = None) -> tuple[str, str]:
        """Return the channel and the thread that it is in."""
        progress = self._progress
        if under and not progress.parts and progress.intent_at is None:
            progress.channel, progress.under, self._also_in_channel = under
        try:
            await self._send(post)
            return progress.channel or "", progress.thread or ""
        except NotYet:
            await self._save()
            raise
        finally:
            self._message.progress = asdict(self._progress)

    async def update(self, posted: Message, post: Post) -> bool:
        """Redraw the first part of an earlier message. False if Slack no longer allows that."""
        earlier = _Progress(**posted.progress or {})
        if earlier.ts is None:
            return True  # it has not been posted, and will show how things stand when it is
        return await self.edit(earlier.channel or "", earlier.ts, post, earlier.style)

    async def edit(self, channel: str, ts: str, post: Post, first_style: int = Style.MARKDOWN) -> bool:
        pieces, _ = await _pieces(post, _MOST_PARTS)
        for style in list(Style)[first_style:]:
            await self._database.read(lanes.check, self._lease)  # or an old state could be drawn over a newer one
            try:
                await self._slack.send("chat.update", channel=channel, ts=ts, **post.part(pieces, 0, style, "label"))
                return True
            except SlackError as error:
                if error.code in _UNEDITABLE:
                    break
                if error.trouble is not Trouble.LAYOUT:
                    raise
        return False

    async def note(self, change: Callable[[Tx], None]) -> None:
        """Store where it went, unless the lane has been lost."""
        await self._database.write(lanes.while_held, self._lease, change)

    async def whisper(self, post: Post, channel: str) -> bool:
        """Show it to its recipient alone, in a channel. False if it is too long for that, or Slack refuses."""
        pieces, more = await _pieces(post, 1)
        if more or self._message.progress:
            return False
        part = post.part(pieces, 0, Style.MARKDOWN, _marker(self._message, 0))
        await self._database.read(lanes.check, self._lease)
        try:
            await self._slack.send("chat.postEphemeral", channel=channel, user=self._message.destination, **part)
        except SlackError:
            return False
        return True

    async def _send(self, post: Post) -> None:
        progress = self._progress
        pieces, more = await _pieces(post, sys.maxsize if progress.no_files else _MOST_PARTS)
        while progress.parts < len(pieces):
            await self._post_part(post, pieces)
        if post.body and (more or progress.needs_file):
            try:
                await self._upload(post.body.text)
            except SlackError as error:
                if error.may_pass or progress.needs_file:
                    raise
                progress.no_files = True  # an admin has turned uploads off, so all of it goes in the thread
                await self._send(post)

    async def _post_part(self, post: Post, pieces: list[str]) -> None:
        progress = self._progress
        marker = _marker(self._message, progress.parts)
        posted = await self._find(lambda message: _carries(message, marker))
        # Some layouts make Slack itself fail, every time, which must not hold up the channel for a day.
        style = Style(min(progress.breakdowns // _BREAKDOWNS_A_STYLE, Style.FILE_ONLY))
        while not posted:
            progress.style = progress.style if progress.parts else style
            progress.needs_file |= style is Style.FILE_ONLY
            await self._intend()
            try:
                posted = await self._slack.send(
                    "chat.postMessage",
                    channel=progress.channel or self._message.destination,
                    thread_ts=progress.thread,
                    reply_broadcast=(self._also_in_channel and bool(progress.under) and not progress.parts) or None,
                    metadata=None if style else {"event_type": "watchbill_delivery", "event_payload": {"id": marker}},
                    unfurl_links=False,
                    unfurl_media=False,
                    **post.part(pieces, progress.parts, style, marker),
                )
            except SlackError as error:
                self._settle(error)
                progress.breakdowns += error.code == "internal_error"
                if error.code in _NO_THREAD and progress.under and not progress.parts:
                    progress.under = None
                elif error.trouble is Trouble.LAYOUT and style is not Style.FILE_ONLY:
                    style = Style(style + 1)
                else:
                    raise
        progress.channel, progress.ts = posted["channel"], progress.ts or posted["ts"]
        progress.parts, progress.intent_at = progress.parts + 1, None

    async def _upload(self, text: str) -> None:
        progress, message = self._progress, self._message
        name = f"{message.notice.about.handle}-{message.run_id or message.id}.md"
        if not await self._find(lambda found: any(file.get("name") == name for file in found.get("files", ()))):
            await self._intend()
            try:
                await self._slack.upload(
                    progress.channel or "", progress.thread or "", name, text.encode(errors="replace")
                )
            except SlackError as error:
                self._settle(error)
                raise
        progress.intent_at = None

    async def _intend(self) -> None:
        await self._pace.wait()
        self._progress.intent_at = time.time()  # to be compared with Slack's timestamps
        held_at = time.monotonic()
        await self._save(self._pace.spend())
        await self._database.confirm(self._lease, held_at)

    def _settle(self, error: SlackError) -> None:
        if error.trouble is not Trouble.UNCLEAR:
            self._progress.intent_at = None

    async def _save(self, paced_until: float | None = None) -> None:
        progress = asdict(self._progress)
        await self._database.write_item(_note_progress, (self._lease, self._message.id, progress, paced_until))

    async def _find(self, is_it: Callable[[Json], bool]) -> Json | None:
        """The post that an open intent stands for, if it arrived."""
        progress, destination = self._progress, self._message.destination
        if progress.intent_at is None:
            return None
        try:
            channel = progress.channel or destination
            if is_person(channel):
                channel = (await self._slack.ask("conversations.open", users=channel))["channel"]["id"]
            async for message in self._slack.each(
                "conversations.replies" if progress.thread else "conversations.history",
                "messages",
                channel=channel,
                ts=progress.thread,
                oldest=f"{progress.intent_at - _SKEW_SECONDS:.6f}",
                latest=f"{progress.intent_at + _SKEW_SECONDS:.6f}",
                include_all_metadata=True,
            ):
                if is_it(message):
                    return {**message, "channel": channel}
        except SlackError as error:
            if error.may_pass:
                raise
            # With no way to look, twice is better than never.
        progress.intent_at = None
        return None


async def _pieces(post: Post, most: int) -> tuple[list[str], bool]:
    if post.body and len(post.body.text) > _LARGE_BODY:
        return await to_process.run_sync(post.pieces, most, cancellable=True)
    return post.pieces(most)


def _marker(message: Message, part: int) -> str:
    # With the time, since ids start again in a new database.
    return f"watchbill-{message.id}-{message.created_at:.0f}-{part}"


def _carries(message: Json, marker: str) -> bool:
    """Slack may drop metadata, and is not known to keep block ids, so each post has both."""
    in_metadata = (message.get("metadata") or {}).get("event_payload", {}).get("id") == marker
    return in_metadata or any(block.get("block_id") == marker for block in message.get("blocks") or ())
