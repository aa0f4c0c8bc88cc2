"""A workspace and an empty Bolt app on one port, and short ways to write Block Kit."""

import asyncio
import time
from contextlib import asynccontextmanager
from dataclasses import dataclass, field

import pytest
from aiohttp import web
from slack_bolt.adapter.aiohttp import to_aiohttp_response, to_bolt_request
from slack_bolt.async_app import AsyncApp
from slack_bolt.authorization import AuthorizeResult
from slack_sdk.errors import SlackApiError
from slack_sdk.web.async_client import AsyncWebClient

from bot.local.workspace import Workspace

TOKEN = "the-token-in-the-link"
SCOPES = (
    *("commands", "chat:write", "app_mentions:read", "users:read", "usergroups:read", "files:write", "im:write"),
    *("channels:read", "groups:read", "im:read", "channels:history", "groups:history", "im:history"),
)
EVENTS = ("app_home_opened", "app_mention", "message.channels", "message.groups", "message.im")


def manifest(scopes=SCOPES, events=EVENTS):
    command = {"command": "/demo", "description": "Try things", "usage_hint": "[anything]", "should_escape": True}
    return {
        "features": {
            "app_home": {"home_tab_enabled": True, "messages_tab_enabled": True},
            "slash_commands": [command],
            "shortcuts": [{"name": "Follow up", "type": "message", "callback_id": "follow_up"}],
        },
        "oauth_config": {"scopes": {"bot": list(scopes)}},
        "settings": {"event_subscriptions": {"bot_events": list(events)}},
    }


@dataclass
class Clock:
    now: float = field(default_factory=time.time)

    def __call__(self):
        return self.now


@dataclass
class Rig:
    workspace: Workspace
    client: AsyncWebClient
    bolt: AsyncApp
    clock: Clock
    base_url: str
    port: int

    def record(self, listen):
        """Ack what `listen` matches, and collect the payloads."""
        bodies = []

        @listen
        async def collect(ack, body):
            bodies.append(body)
            await ack()

        return bodies


@asynccontextmanager
async def running(app_manifest=None, port=0, **options):
    clock = Clock()
    workspace = Workspace(app_manifest or manifest(), token=TOKEN, clock=clock, **options)

    async def events(request):
        return await to_aiohttp_response(await bolt.async_dispatch(await to_bolt_request(request)))

    server = web.Application()
    server.router.add_post("/slack/events", events)
    server.add_subapp("/local", workspace.application())
    runner = web.AppRunner(server)
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", port).start()
    port = runner.addresses[0][1]
    base_url = f"http://127.0.0.1:{port}/local"
    workspace.connect(base_url, f"http://127.0.0.1:{port}/slack/events")
    client = AsyncWebClient(workspace.bot_token, base_url=base_url + "/api/", retry_handlers=[])
    identity = await client.auth_test()

    async def authorize():
        return AuthorizeResult.from_auth_test_response(bot_token=workspace.bot_token, auth_test_response=identity)

    bolt = AsyncApp(client=client, signing_secret=workspace.signing_secret, authorize=authorize)
    try:
        yield Rig(workspace, client, bolt, clock, base_url, port)
    finally:
        await runner.cleanup()


async def eventually(probe):
    async with asyncio.timeout(5):
        while True:
            if found := probe():
                return found
            await asyncio.sleep(0.01)


async def error_of(call):
    with pytest.raises(SlackApiError) as caught:
        await call
    return caught.value.response["error"]


def plain(text):
    return {"type": "plain_text", "text": text}


def section(text, **more):
    return {"type": "section", "text": {"type": "mrkdwn", "text": text}, **more}


def markdown(text):
    return {"type": "markdown", "text": text}


def button(label, action_id="go", **more):
    return {"type": "button", "text": plain(label), "action_id": action_id, **more}


def actions(*elements):
    return {"type": "actions", "elements": list(elements)}


def option(value):
    return {"text": plain(value.title()), "value": value}


def entry(block_id, kind="plain_text_input", block=None, **element):
    """An input block whose label is its id."""
    element = {"type": kind, "action_id": "value", **element}
    return {
        "type": "input",
        "block_id": block_id,
        "label": plain(block_id.title()),
        "element": element,
        **(block or {}),
    }


def modal(*blocks, title="Form", **more):
    view = {"type": "modal", "callback_id": "form", "title": plain(title), "submit": plain("Save")}
    return {**view, "blocks": list(blocks), **more}
