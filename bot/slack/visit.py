"""One command, click or submitted form: who it came from, where, and the ways to answer."""

from dataclasses import dataclass

from bot.actions.desk import Desk, Refusal
from bot.slack.api import Json, SlackApi, SlackError
from bot.slack.blocks import Screen
from bot.slack.directory import SlackDirectory
from playbooks.access import Person


@dataclass(frozen=True, slots=True)
class Visit:
    desk: Desk
    slack: SlackApi
    directory: SlackDirectory
    command: str
    person: Person
    channel: str
    trigger_id: str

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
