"""One command, click or submitted form: who it came from, where, and the ways to answer."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from dataclasses import dataclass

from bot.actions.desk import Desk, Refusal
from bot.slack.api import Json, SlackApi, SlackError
from bot.slack.blocks import Screen
from bot.slack.directory import SlackDirectory
from playbooks.access import Person


@asynccontextmanager
async def in_time(deadline: float) -> AsyncIterator[None]:
    """For what must come before a form's commit. What was being asked goes on, so a second try is quick."""
    try:
        async with asyncio.timeout_at(deadline):
            yield
    except TimeoutError:
        raise Refusal("Slack is slow to say who is who, so nothing was done. Try again.") from None


@dataclass(frozen=True, slots=True)
class Visit:
    desk: Desk
    slack: SlackApi
    directory: SlackDirectory
    prefix: str
    person: Person
    channel: str
    trigger_id: str
    deadline: float
    """On the event loop's clock: when a form's checks must be over."""

    @property
    def command(self) -> str:
        return f"/{self.prefix}routine"

    @property
    def watch(self) -> str:
        return f"/{self.prefix}watch"

    @property
    def here(self) -> str:
        return self.channel if self.channel[0] in "CG" else self.person.id

    def in_time(self) -> AbstractAsyncContextManager[None]:
        return in_time(self.deadline)

    async def home(self) -> str:
        """Where a routine that is made here belongs. A conversation that the bot cannot see counts as the person's."""
        channel = await self.directory.channel(self.channel, fresh=True) if self.channel[0] in "CG" else None
        return channel.id if channel else self.person.id

    async def open_form(self, view: Json) -> None:
        try:
            await self.slack.send("views.open", trigger_id=self.trigger_id, view=view)
        except SlackError as error:
            raise Refusal(f"Slack did not open the form ({error.code}). Try again.") from None

    async def whisper(self, screen: Screen) -> None:
        """A private reply where there is no request to answer: in the channel if the bot is there, else directly."""
        try:
            await self.slack.send("chat.postEphemeral", channel=self.channel, user=self.person.id, **screen.message())
        except SlackError:
            await self.slack.send("chat.postMessage", channel=self.person.id, unfurl_links=False, **screen.message())
