"""Slack, the model and a web site as the nodes meet them. Each keeps what reached it, and can be made to misbehave."""

import asyncio
import json
import re
import time
from collections import Counter, defaultdict
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from aiohttp import web

from tests.scripted import ScriptedModel, Site, calls, says
from tests.service.rig import Slack

TOKEN = re.compile(r"tok-[a-z0-9]+-\d+")
"""Each piece of work carries one, from its sender to wherever it ends up."""
AILMENTS = ("fails", "throttles", "hangs", "drops")

_WAIT_FOR_A_REQUEST = 8


class Health:
    def __init__(self):
        self._ailment, self._seconds, self._chance = None, 0, None
        self._struck = asyncio.Event()

    async def suffer(self, ailment, seconds, chance):
        """For that long after the first request that it strikes. False if none came."""
        self._ailment, self._seconds, self._chance = ailment, seconds, chance
        self._struck.clear()
        with suppress(TimeoutError):
            await asyncio.wait_for(self._struck.wait(), _WAIT_FOR_A_REQUEST)
            await asyncio.sleep(seconds)
        self._ailment = None
        return self._struck.is_set()

    async def answer(self, request, do):
        """A request that fails or is dropped has taken effect half of the time, and its sender cannot tell."""
        await request.read()
        if not (ailment := self._ailment):
            return await do()
        self._struck.set()
        if ailment == "throttles":
            return web.json_response({"ok": False, "error": "ratelimited"}, status=429, headers={"Retry-After": "1"})
        if ailment == "hangs":
            await asyncio.sleep(4 * self._seconds)
            return await do()
        if self._chance.random() < 0.5:
            await do()
        if ailment == "drops" and request.transport:
            request.transport.abort()
        return web.Response(status=503, text="<html>unavailable</html>", content_type="text/html")


class AilingSlack(Slack):
    def __init__(self):
        super().__init__()
        self.health = Health()
        self.private_replies = 0
        """How many were tried, whether or not they arrived."""
        self.workspace.pacing.burst = 1_000_000  # the nodes' clock jumps, and Slack's does not
        self.workspace.transport.retry_delays = ()

    @web.middleware
    async def _interfere(self, request, handler):
        self.private_replies += "/respond/" in request.path
        return await self.health.answer(request, partial(handler, request))


class Delivered(NamedTuple):
    id: str
    routine: str
    run: int
    text: str


class AilingSite(Site):
    """Results are delivered to `/sink`. Playbooks write to `/write`."""

    def __init__(self):
        super().__init__()
        self.health = Health()
        self.delivered = []
        self.written = defaultdict(list)
        """When each body arrived."""
        self.unconfirmed = Counter()
        """For each run, how often the site took its result and did not say so. Its sender has to send that again."""

    async def _receive(self, request):
        async def take():
            if request.path == "/write":
                self.written[body.decode()].append(time.monotonic())
            else:
                sent = json.loads(body)
                self.delivered.append(Delivered(headers["webhook-id"], sent["routine"], sent["run"], sent["text"]))
                taken.append(sent["run"])
            return web.Response(text="ok")

        async def respond():
            answer = await self.health.answer(request, take)
            self.unconfirmed.update(taken if answer.status != 200 else ())
            return answer

        body, headers, taken = await request.read(), request.headers, []
        return await asyncio.shield(respond())  # it goes on when the connection has gone


class AilingModel(ScriptedModel):
    """It has an agent write its event's token to the site."""

    def __init__(self, site):
        super().__init__()
        self.health, self._site = Health(), site

    async def _receive(self, request):
        return await self.health.answer(request, partial(super()._receive, request))

    async def _answer(self, request):
        self.requests.clear()
        # The prompt also has the routine's last result, in which the token is spelled otherwise.
        token = TOKEN.search(request.body.decode())[0]
        write = calls("fetch", url=f"{self._site.url}/write", method="POST", body=token)
        self.script = [write, says(f"Wrote {token.upper()}")]
        return await super()._answer(request)
