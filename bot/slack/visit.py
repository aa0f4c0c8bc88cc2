"""One command, click or submitted form: who it came from, where, and the ways to answer."""

import asyncio
import json
from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager, asynccontextmanager, suppress
from dataclasses import dataclass

from bot.actions.desk import Desk, Refusal
from bot.slack.api import Json, SlackApi, SlackError
from bot.slack.blocks import Screen, button, note
from bot.slack.directory import SlackDirectory
from playbooks.access import Person
from store import drafts


class FormOffered(Exception):
    """Only a click can open it, so the reply is a button."""

    def __init__(self, screen: Screen) -> None:
        self.screen = screen


@asynccontextmanager
async def in_time(deadline: float) -> AsyncIterator[None]:
    """For what must come before a form's commit. What was being asked goes on, so a second try is quick."""
    try:
        async with asyncio.timeout_at(deadline):
            yield
    except TimeoutError:
        raise Refusal("Slack is slow to say who is who, so nothing was done. Try again.") from None


def origin_of(view: Json) -> Json:
    origin: Json = json.loads(view["private_metadata"])
    return origin


@dataclass(frozen=True, slots=True)
class Visit:
    desk: Desk
    slack: SlackApi
    directory: SlackDirectory
    prefix: str
    person: Person
    channel: str
    trigger_id: str | None
    """A message has none, and so cannot open a form."""
    deadline: float
    """On the event loop's clock: when a form's checks must be over."""

    thread_ts: str | None = None

    def slash(self, name: str) -> str:
        return f"/{self.prefix}{name}"

    @property
    def command(self) -> str:
        return self.slash("routine")

    @property
    def watch(self) -> str:
        return self.slash("watch")

    @property
    def here(self) -> str:
        return self.channel if self.channel[0] in "CG" else self.person.id

    def origin(self, **more: object) -> str:
        """What a form carries until it is submitted."""
        return json.dumps({"channel": self.channel, **more})

    def in_time(self) -> AbstractAsyncContextManager[None]:
        return in_time(self.deadline)

    async def home(self) -> str:
        """Where a routine that is made here belongs. A conversation that the bot cannot see counts as the person's."""
        channel = await self.directory.channel(self.channel, fresh=True) if self.channel[0] in "CG" else None
        return channel.id if channel else self.person.id

    async def board(self) -> str:
        """The project here. A card is public, so it never moves to somewhere else unasked."""
        if (project := await self.home()) != self.here:
            raise Refusal("I am not in this channel, so it has no board. Invite me with `/invite @watchbill`.")
        return project

    async def open_form(self, view: Json) -> None:
        if self.trigger_id is None:
            draft_id = await self.desk.database.write_first(drafts.keep, self.person.id, {"view": view})
            raise FormOffered(note(f"*{view['title']['text']}*", button("Open the form", "form", draft_id, "primary")))
        try:
            await self.slack.send("views.open", trigger_id=self.trigger_id, view=view)
        except SlackError as error:
            raise Refusal(f"Slack did not open the form ({error.code}). Try again.") from None

    async def whisper(self, screen: Screen) -> None:
        """A private reply where there is no request to answer: in the channel if the bot is there, else directly."""
        message, in_a_channel = {**screen.message(), "thread_ts": self.thread_ts}, self.channel[0] in "CG"
        if in_a_channel:
            with suppress(SlackError):
                await self.slack.send("chat.postEphemeral", channel=self.channel, user=self.person.id, **message)
                return
            message["thread_ts"] = None
        await self.slack.send("chat.postMessage", channel=self.person.id, unfurl_links=False, **message)
