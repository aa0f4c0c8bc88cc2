"""The local workspace as the rest of the project sees it."""

import asyncio
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

from aiohttp import web

from bot.local.api.routes import WebApi
from bot.local.composer import Composer
from bot.local.directory import Channel, Group, User
from bot.local.errors import Json, NotAcknowledged, NotPossible
from bot.local.guard import this_machine_only
from bot.local.interactions import Interactions
from bot.local.manifest import Manifest
from bot.local.messages import File, Message
from bot.local.page import Page
from bot.local.team import Team
from bot.local.views import View

__all__ = ["Channel", "File", "Group", "Message", "NotAcknowledged", "NotPossible", "User", "View", "Workspace"]


class Workspace:
    """A small Slack, with made-up people.

    The methods that act as a person return once the bot has acked. They raise `NotAcknowledged` when it did not,
    and `NotPossible` when Slack's client would not have let the person do that.
    """

    def __init__(
        self,
        manifest: Mapping[str, Any],
        *,
        token: str,
        state_file: Path | None = None,
        suggestions: Sequence[str] = (),
        clock: Callable[[], float] = time.time,
    ) -> None:
        team = self._team = Team(Manifest(manifest), state_file, clock)
        self._token = token
        self._composer = Composer(team)
        self._interactions = Interactions(team)
        self._page = Page(team, self._composer, self._interactions, token, suggestions)
        self.bot_token = team.bot_token
        self.app_token = team.app_token
        self.signing_secret = team.transport.signing_secret
        self.refusals = team.refusals
        self.users = team.directory.users
        self.channels = team.directory.channels
        self.groups = team.directory.groups
        self.pacing = team.pacing
        self.transport = team.transport

    def application(self) -> web.Application:
        """To be mounted with `add_subapp`."""

        async def hang_up(_: web.Application) -> None:
            await asyncio.gather(self._page.hang_up(), self.transport.hang_up())

        async def close(_: web.Application) -> None:
            await self.transport.close()

        application = web.Application(middlewares=[this_machine_only])
        application.add_routes([*WebApi(self._team).routes(), *self._page.routes()])
        application.on_shutdown.append(hang_up)
        application.on_cleanup.append(close)
        return application

    def connect(self, base_url: str, events_url: str | None) -> None:
        """Say where the workspace is mounted, and where the bot takes signed requests. None means Socket Mode."""
        self._team.base_url = base_url.rstrip("/")
        self.transport.events_url = events_url

    @property
    def link(self) -> str:
        return f"{self._team.base_url}/?{urlencode({'token': self._token})}"

    def messages_in(self, channel: str, viewer: str | None = None) -> list[Message]:
        """Oldest first, with thread replies. A user's id stands for their direct messages with the bot."""
        found = self._team.directory.conversation(channel)
        return self._team.history.visible(found.id if found else channel, viewer)

    def modal(self, user: str) -> View | None:
        return self._team.views.top(user)

    def home(self, user: str) -> View | None:
        return self._team.views.homes.get(user)

    async def type(self, user: str, channel: str, text: str, thread_ts: str | None = None) -> None:
        """Send a message or a slash command, written as a person would write it."""
        await self._composer.type(user, channel, text, thread_ts)

    async def post(self, user: str, channel: str, body: Json, thread_ts: str | None = None) -> Message:
        """Post `text`, `blocks` and `attachments` just as given, the way another app does."""
        return await self._composer.post(user, channel, body, thread_ts)

    async def press(self, user: str, where: Message | View, label: str, index: int = 0) -> None:
        """Press a button or an overflow option. `index` picks among those with the same label."""
        await self._interactions.press(user, where, label, index)

    async def choose(self, user: str, where: Message | View, key: str, value: Any) -> None:
        """Set a menu or other control anywhere, found by its `block_id` or else its `action_id`."""
        await self._interactions.choose(user, where, key, value)

    async def use_shortcut(self, user: str, message: Message, name: str) -> None:
        await self._interactions.use_shortcut(user, message, name)

    async def fill(self, user: str, values: Mapping[str, Any]) -> None:
        """Set inputs of the open modal, by `block_id`."""
        await self._interactions.fill(user, values)

    async def submit(self, user: str) -> dict[str, str]:
        """Returns the errors that the form now shows, by `block_id`."""
        return await self._interactions.submit(user)

    async def close_modal(self, user: str) -> None:
        await self._interactions.close_modal(user, whole_stack=False)

    async def open_home(self, user: str) -> None:
        await self._interactions.open_tab(user, "home")
