"""The state that the Web API, the people and the page all share."""

import asyncio
import logging
import secrets
from collections.abc import Callable, Sequence
from pathlib import Path

from bot.local import cast
from bot.local.allowances import Origin, Pacing, response_urls, trigger_ids
from bot.local.directory import Channel, sample_directory
from bot.local.errors import Json, Refusal
from bot.local.history import History
from bot.local.manifest import Manifest
from bot.local.messages import File, Message
from bot.local.transport import Transport, Undelivered
from bot.local.views import Views

logger = logging.getLogger(__name__)

REFUSALS_KEPT = 500


class Team:
    def __init__(self, manifest: Manifest, state_file: Path | None, clock: Callable[[], float]) -> None:
        self.manifest = manifest
        self.clock = clock
        self.base_url = ""
        self.bot_token = f"xoxb-local-{secrets.token_hex(16)}"
        self.app_token = f"xapp-local-{secrets.token_hex(16)}"
        self.refusals: list[tuple[str, str, str]] = []
        self.watchers: set[asyncio.Event] = set()
        self.directory = sample_directory()
        self.history = History(self.directory, state_file, clock, self.changed)
        self.views = Views(self.changed)
        self.transport = Transport()
        self.triggers = trigger_ids(clock)
        self.responses = response_urls(clock)
        self.pacing = Pacing(clock)

    def changed(self) -> None:
        for watcher in self.watchers:
            watcher.set()

    def note_refusal(self, method: str, refusal: Refusal) -> None:
        logger.debug("The local workspace refused %s: %s", method, refusal)
        self.refusals.append((method, refusal.error, refusal.detail))
        del self.refusals[:-REFUSALS_KEPT]

    def post(
        self,
        channel: str,
        user: str,
        body: Json,
        *,
        thread_ts: str | None = None,
        only_for: str | None = None,
        files: Sequence[File] = (),
    ) -> Message:
        # A reply to a reply joins the same thread. A reply to nothing lands in the channel.
        parent = self.history.find(channel, thread_ts) if thread_ts else None
        root = (parent.thread_ts or parent.ts) if parent else None
        author = self.directory.users.get(user)
        bot_id = author.bot_id if author and author.is_bot else None
        message = Message(channel, self.history.next_ts(), user, body, root, only_for, list(files), bot_id)
        self.history.save(message)
        return message

    def whisper(self, user: str, channel: str, text: str, thread_ts: str | None = None) -> None:
        """One of Slack's own private replies."""
        self.post(channel, cast.SLACKBOT, {"text": text}, thread_ts=thread_ts, only_for=user)

    def response_url(self, origin: Origin) -> str:
        return f"{self.base_url}/respond/{self.responses.issue(origin)}"

    def permalink(self, message: Message) -> str:
        thread = f"?thread_ts={message.thread_ts}&cid={message.channel}" if message.thread_ts else ""
        return f"{self.base_url}/archives/{message.channel}/p{message.ts.replace('.', '')}{thread}"

    async def ask_bot(self, kind: str, payload: Json) -> Json:
        try:
            return await self.transport.send(kind, payload)
        except Undelivered as failure:
            error = "operation_timeout" if failure.reason == "http_timeout" else "dispatch_failed"
            self.note_refusal("ack", Refusal(error, f"{payload.get('command') or payload['type']}: {failure}"))
            raise

    def envelope(self, event: Json) -> Json:
        return {
            "type": "event_callback",
            "team_id": cast.TEAM,
            "api_app_id": cast.APP,
            "event": {"event_ts": event.get("ts") or self.history.next_ts(), **event},
            "event_id": "Ev" + secrets.token_hex(6).upper(),
            "event_time": int(self.clock()),
            "authorizations": [{"team_id": cast.TEAM, "user_id": cast.BOT, "is_bot": True}],
        }

    def message_events(self, channel: Channel, described: Json) -> list[Json]:
        """The events that the bot is due for this message."""
        if cast.BOT not in channel.members:
            return []
        event = described | {"channel": channel.id}
        if author := self.directory.users.get(described.get("user", "")):
            event |= {"team": author.team_id, "user_team": author.team_id}
        events = []
        if f"message.{channel.family}" in self.manifest.events:
            events.append(event | {"channel_type": channel.family.removesuffix("s")})
        mentions_bot = f"<@{cast.BOT}>" in event.get("text", "") and event["user"] != cast.BOT
        if mentions_bot and not channel.is_im and "subtype" not in event and "app_mention" in self.manifest.events:
            events.append(event | {"type": "app_mention"})
        return [self.envelope(event) for event in events]

    def echo(self, channel: Channel, described: Json) -> None:
        """Slack also tells an app of the messages that nobody waits on it for, such as its own."""
        for event in self.message_events(channel, described):
            self.transport.send_event_later(event)
