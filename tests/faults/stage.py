"""One installation and the world around it."""

import asyncio
import random
import tempfile
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import aiohttp

from tests.faults.canary import Canary
from tests.faults.nodes import Clock, Node
from tests.faults.outside import AilingModel, AilingSite, AilingSlack
from tests.faults.postgres import Breakable, breakable
from tests.service.rig import API_TOKEN, eventually

TAKEOVER_SECONDS = 3
_SENDER_WAITS = aiohttp.ClientTimeout(total=2)


@dataclass
class Stage:
    slack: AilingSlack
    site: AilingSite
    model: AilingModel
    clock: Clock
    postgres: Breakable | None
    http: aiohttp.ClientSession
    nodes: list[Node]
    canary: Canary

    def any_url(self):
        """As a load balancer would choose, which does not know that a node is frozen."""
        return random.choice([node.url for node in self.nodes if node.url] or [None])

    def aim_slack(self):
        url = self.any_url()
        self.slack.workspace.transport.events_url = url and f"{url}/slack/events"

    async def all_ready(self):
        await eventually(lambda: all(node.url for node in self.nodes), 120)

    async def hook(self, routine, token):
        """Whether it was acknowledged."""
        headers = {"Authorization": f"Bearer {routine['webhook_secret']}", "Idempotency-Key": token}
        if url := self.any_url():
            with suppress(aiohttp.ClientError, TimeoutError):
                hook = f"{url}/hooks/{routine['handle']}"
                async with self.http.post(hook, json={"token": token}, headers=headers, timeout=_SENDER_WAITS) as sent:
                    return sent.status == 200
        return False

    async def api(self, method, path, body=None):
        """For before and after the faults."""
        for _ in range(50):  # a node learns that its connection to the database has gone by using it
            await self.all_ready()
            url, headers = f"{self.any_url()}/api/v1{path}", {"Authorization": f"Bearer {API_TOKEN}"}
            async with self.http.request(method, url, json=body, headers=headers) as answer:
                if answer.status != 503:
                    assert answer.ok, await answer.text()
                    return await answer.json()
            await asyncio.sleep(0.2)
        raise AssertionError(f"{path} is still unavailable")

    async def listed(self, path):
        """Oldest first."""
        page = await self.api("GET", f"{path}?limit=1000")
        items = page["items"]
        while page["next"]:
            page = await self.api("GET", f"{path}?limit=1000&cursor={page['next']}")
            items += page["items"]
        return items[::-1]


@asynccontextmanager
async def staged(database, node_count):
    async with AsyncExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        postgres = stack.enter_context(breakable()) if database == "postgresql" else None
        slack = await stack.enter_async_context(AilingSlack())
        site = await stack.enter_async_context(AilingSite())
        model = await stack.enter_async_context(AilingModel(site))
        http = await stack.enter_async_context(aiohttp.ClientSession())
        nodes = []
        canary = await stack.enter_async_context(Canary(nodes))
        stage = Stage(slack, site, model, Clock(folder / "clock"), postgres, http, nodes, canary)
        settings = {
            **slack.settings,
            "watchbill_api_token": API_TOKEN,
            "watchbill_secret_key": "the-key-of-a-fault-campaign",
            "watchbill_model": "scripted",
            "watchbill_model_url": model.url,
            "watchbill_private_hosts": "127.0.0.1",
            "watchbill_takeover": f"{TAKEOVER_SECONDS}s",
            **({"database_url": postgres.new_database()} if postgres else {}),
        }
        for name in (f"node-{number}" for number in range(1, node_count + 1)):
            node = Node(name, folder / name, stage.clock, settings, stage.aim_slack)
            nodes.append(node)
            stack.push_async_callback(node.close)
            node.start()
        await stage.all_ready()
        yield stage
