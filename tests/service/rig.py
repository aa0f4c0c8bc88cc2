"""The whole service, with a local workspace on another port as its Slack. Time can be moved on, and Slack broken."""

import asyncio
import inspect
import time
from collections import defaultdict
from contextlib import AsyncExitStack

import aiohttp
from aiohttp import web

from bot.local.cast import ENG, OLIVE, OPS
from bot.local.workspace import Workspace
from bot.service import running
from bot.settings import Settings
from bot.slack.manifest import app_manifest

API_TOKEN = "the-operators-token"
SECRET_KEY = "the-key-that-every-node-has"
UNFINISHED = ("queued", "running", "waiting")


async def eventually(probe, seconds=15):
    deadline = time.monotonic() + seconds
    while True:
        found = probe()
        if found := await found if inspect.isawaitable(found) else found:
            return found
        assert time.monotonic() < deadline, f"it never happened: {inspect.getsource(probe).strip()}"
        await asyncio.sleep(0.01)


class Slack:
    """`faults[method]` lists what befalls its next calls: an error's name, an HTTP status, "drop" or an async hook."""

    def __init__(self, clock=time.time):
        self.workspace = Workspace(app_manifest("", None), token="unused", clock=clock)
        self.faults = defaultdict(list)
        self.calls = []

    async def __aenter__(self):
        app = web.Application(middlewares=[self._interfere], client_max_size=16 << 20)
        app.add_subapp("/local", self.workspace.application())
        self._runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.05)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0).start()
        self.url = f"http://127.0.0.1:{self._runner.addresses[0][1]}/local"
        self.workspace.connect(self.url, None)
        return self

    async def __aexit__(self, *_):
        await self._runner.cleanup()

    @property
    def settings(self):
        return {
            "slack_bot_token": self.workspace.bot_token,
            "slack_signing_secret": self.workspace.signing_secret,
            "slack_api_url": f"{self.url}/api",
        }

    @web.middleware
    async def _interfere(self, request, handler):
        method = request.path.rpartition("/")[2]
        self.calls.append(method)
        fault = self.faults[method].pop(0) if self.faults[method] else None
        if fault is None:
            return await handler(request)
        if callable(fault):
            return await fault(request, handler)
        if fault == "drop":
            answer = await handler(request)
            request.transport.abort()
            return answer
        if fault == 429:
            return web.json_response({"ok": False, "error": "ratelimited"}, status=429, headers={"Retry-After": "60"})
        if isinstance(fault, int):
            return web.Response(status=fault, text="<html>unavailable</html>", content_type="text/html")
        return web.json_response({"ok": False, "error": fault})


class Users:
    """What people and programs do to a service at `url`."""

    def __init__(self, slack):
        self.slack, self.workspace = slack, slack.workspace
        self.url = None

    async def request(self, method, path, body=None, token=API_TOKEN, **options):
        headers = ({"Authorization": f"Bearer {token}"} if token is not None else {}) | options.pop("headers", {})
        async with aiohttp.request(method, self.url + path, json=body, headers=headers, **options) as answer:
            return answer.status, await answer.json()

    async def api(self, method, path, body=None):
        status, answer = await self.request(method, "/api/v1" + path, body)
        assert status < 300, answer
        return answer

    async def routine(self, name, playbook="hello", **fields):
        defaults = {"kind": "template", "owner": OLIVE, "deliver": OPS, "state": "active"}
        return await self.api("POST", "/routines", {"name": name, "playbook": playbook, **defaults, **fields})

    async def connect(self, name, **settings):
        return await self.api("PUT", f"/connections/{name}", {"allow": "everyone", **settings})

    async def refused(self, method, path, body=None):
        status, answer = await self.request(method, "/api/v1" + path, body)
        assert status == 422, answer
        return answer["error"]

    async def handles(self):
        return [routine["handle"] for routine in (await self.api("GET", "/routines"))["items"]]

    async def inbox(self, handle):
        """Oldest first."""
        return (await self.api("GET", f"/routines/{handle}/inbox?limit=1000"))["items"][::-1]

    async def outcomes(self, handle):
        return [entry["outcome"] for entry in await self.inbox(handle)]

    async def results(self, handle, count):
        """Oldest first, once that many runs have finished."""

        async def probe():
            runs = (await self.api("GET", f"/routines/{handle}/runs?limit=1000"))["items"]
            return len(runs) >= count and all(run["status"] not in UNFINISHED for run in runs) and runs

        return [run["result"] for run in reversed(await eventually(probe))]

    async def hook(self, routine, payload, **options):
        return await self.request("POST", f"/hooks/{routine['handle']}", payload, routine["webhook_secret"], **options)

    async def run(self, handle):
        """Run it, and return the run once it has finished or waits."""
        run = await self.api("POST", f"/routines/{handle}/run")
        return await self.run_when(run["id"], lambda run: run["status"] not in ("queued", "running"))

    async def run_when(self, run_id, holds):
        async def probe():
            run = await self.api("GET", f"/runs/{run_id}")
            return holds(run) and run

        return await eventually(probe)

    async def delivered(self, run_id):
        """The run, once nothing of it is left to send."""
        return await self.run_when(
            run_id,
            lambda run: run["status"] not in UNFINISHED and all(d["state"] != "pending" for d in run["deliveries"]),
        )

    def private(self, user, channel):
        return [message for message in self.workspace.messages_in(channel, user) if message.only_for]

    async def type(self, text, user=OLIVE, channel=ENG):
        """Type a command, and return its private reply if it has one."""
        before = len(self.private(user, channel))
        await self.workspace.type(user, channel, text)
        return next(iter(self.private(user, channel)[before:]), None)

    async def press(self, message, label, user=OLIVE, index=0):
        """Press a button, and return the new private reply, or else the message as it is now."""
        before = len(self.private(user, message.channel))
        await self.workspace.press(user, message, label, index)
        return next(iter(self.private(user, message.channel)[before:]), None) or self.now_shown(message, user)

    async def start_ticket(self, name="T-1", user=OLIVE):
        """With what the picker begins from."""
        await self.type(f"/ticket start {name}", user)
        before = len(self.private(user, ENG))
        assert await self.workspace.submit(user) == {}
        await eventually(lambda: self.private(user, ENG)[before:])

    def now_shown(self, message, user=None):
        return next(each for each in self.workspace.messages_in(message.channel, user) if each.ts == message.ts)

    def find(self, text, channel=OPS, viewer=None):
        return [message for message in self.workspace.messages_in(channel, viewer) if text in message.words]

    async def sees(self, text, channel=OPS, viewer=None, seconds=15):
        return (await eventually(lambda: self.find(text, channel, viewer), seconds))[-1]


class Rig(Users):
    def __init__(self, slack, clock, **settings):
        super().__init__(slack)
        self.clock, self.settings, self.service = clock, {**slack.settings, **settings}, None
        self._stack = AsyncExitStack()

    async def start(self, **settings):
        self.settings |= settings
        given = Settings(port=0, watchbill_api_token=API_TOKEN, **self.settings)
        self.service = await self._stack.enter_async_context(running(given, self.clock))
        self.url = self.service.url
        self.workspace.connect(self.slack.url, None if given.slack_app_token else f"{self.url}/slack/events")

    async def stop(self):
        await self._stack.aclose()

    async def restart(self, after=0, **settings):
        await self.stop()
        self.clock.ahead += after
        await self.start(**settings)

    async def wait(self, seconds):
        self.clock.ahead += seconds
        await self.service.clock.sweep()


class Clock:
    ahead = 0

    def __call__(self):
        return time.time() + self.ahead
