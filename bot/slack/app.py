"""The connection to Slack, over HTTP or Socket Mode, through Bolt."""

import asyncio
import logging
import os
import re
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING

from aiohttp import web
from slack_bolt import BoltResponse
from slack_bolt.adapter.aiohttp import to_aiohttp_response, to_bolt_request
from slack_bolt.async_app import AsyncApp
from slack_bolt.authorization import AuthorizeResult

from bot.environment import BadSetting
from bot.slack.api import Json, SlackApi, SlackError
from bot.slack.hearing import Hearing
from bot.slack.router import Router
from playbooks.access import DirectoryDown
from store.batcher import Unavailable
from triggers.channels import Channels

if TYPE_CHECKING:
    from slack_bolt.adapter.socket_mode.aiohttp import AsyncSocketModeHandler

log = logging.getLogger(__name__)

_ANY = re.compile(".*")
_CHECK_SECONDS = 10


class SlackApp:
    def __init__(
        self,
        slack: SlackApi,
        router: Router,
        hearing: Hearing,
        channels: Channels,
        user_changed: Callable[[str, bool], None],
        signing_secret: str,
    ) -> None:
        self._slack, self._router, self._hearing, self._channels = slack, router, hearing, channels
        self._user_changed = user_changed
        self._socket: AsyncSocketModeHandler | None = None
        self._connecting: asyncio.Task[None] | None = None
        # Bolt only receives. Given these, it would make calls of its own, or turn into an OAuth app.
        for name in ("SLACK_BOT_TOKEN", "SLACK_CLIENT_ID", "SLACK_CLIENT_SECRET"):
            os.environ.pop(name, None)
        # Its default polls for the acknowledgement, which adds 10 ms. The router keeps Slack's deadline itself.
        self._bolt = AsyncApp(
            name="watchbill",
            client=slack.tokenless,
            signing_secret=signing_secret,
            authorize=_authorize,
            process_before_response=True,
        )
        self._bolt.command(_ANY)(_listener(router.command))
        self._bolt.action(_ANY)(_listener(router.action))
        self._bolt.view(_ANY)(_listener(router.submission))
        self._bolt.shortcut(_ANY)(_listener(self._shortcut))
        self._bolt.event(_ANY)(_listener(self._event))

    async def connect(self, app_token: str | None) -> None:
        """A bad token stops start-up. An outage does not, since webhooks and schedules must go on meanwhile."""
        await _check("SLACK_BOT_TOKEN", self._slack.identity())
        if app_token:
            from slack_bolt.adapter.socket_mode.aiohttp import AsyncSocketModeHandler

            # The library itself retries a bad token for ever.
            await _check("SLACK_APP_TOKEN", self._slack.open_connection(app_token))
            self._socket = AsyncSocketModeHandler(self._bolt, app_token)
            self._connecting = asyncio.create_task(self._socket.connect_async())  # type: ignore[no-untyped-call]

    async def close(self) -> None:
        if self._connecting:
            self._connecting.cancel()
        await self._router.close()
        if self._socket:
            await self._socket.close_async()  # type: ignore[no-untyped-call]

    async def _event(self, body: Json) -> Json:
        """It is acknowledged once it is stored. If this raises, Slack sends it again."""
        event = body["event"]
        if event["type"] == "app_home_opened" and event.get("tab") == "home":
            return await self._router.home_opened(event["user"])
        if event["type"] == "user_change":
            self._user_changed(event["user"]["id"], bool(event["user"].get("deleted")))
        if event["type"] not in ("message", "app_mention") or not (
            heard := await self._hearing.heard(event["channel"], event)
        ):
            return {}
        # A mention in a channel comes as both kinds of event. Each kind has one job.
        is_direct = event.get("channel_type") == "im"
        if event["type"] == "message" and not is_direct:
            await self._channels.hear(heard)
        elif not heard.bot and "edited" not in event:
            await self._router.spoken_to(
                event, *await self._hearing.around_the_mention(event.get("text") or "", is_direct)
            )
        return {}

    async def _shortcut(self, body: Json) -> Json:
        return await self._router.shortcut(body, await self._hearing.read(body["channel"]["id"], body["message"]))

    async def handle_http(self, request: web.Request) -> web.Response:
        try:
            incoming = await to_bolt_request(request)
        except (ValueError, LookupError, AttributeError, TypeError):  # Bolt parses before it verifies
            return web.Response(status=400, text="This is not a request from Slack.")
        return await to_aiohttp_response(await self._bolt.async_dispatch(incoming))


async def _authorize() -> AuthorizeResult:
    """There is one workspace, so there is nothing to look up."""
    return AuthorizeResult(enterprise_id=None, team_id=None)


def _listener(answer: Callable[[Json], Awaitable[Json]]) -> Callable[[Json], Awaitable[BoltResponse]]:
    async def listen(body: Json) -> BoltResponse:
        try:
            return BoltResponse(status=200, body=await answer(body) or "")
        except (SlackError, DirectoryDown, Unavailable) as outage:
            log.warning("a request from Slack was not taken, and an event is sent again: %s", outage)
            return BoltResponse(status=503, body="")

    return listen


async def _check(setting: str, call: Awaitable[Json]) -> None:
    try:
        async with asyncio.timeout(_CHECK_SECONDS):
            await call
    except SlackError as error:
        if error.code == "HTTP 404":
            raise BadSetting("SLACK_API_URL is not the address of Slack's Web API: it answered 404") from None
        if not error.may_pass:
            raise BadSetting(f"Slack refused {setting}: {error.code}") from None
        log.warning("%s could not be checked (%s); starting anyway", setting, error.code)
    except TimeoutError:
        log.warning("%s could not be checked, since Slack did not answer; starting anyway", setting)
