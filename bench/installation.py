"""A service in a process of its own, with a local workspace in this one as its Slack."""

import asyncio
import statistics
import tempfile
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path
from typing import Any

import aiohttp
import psutil

from bot.local.cast import BOT, ENG, OLIVE
from bot.local.directory import Channel
from tests.service.process import serving
from tests.service.rig import API_TOKEN, Slack, Users


class Installation(Users):
    def __init__(self, slack: Slack, folder: str, http: aiohttp.ClientSession, settings: dict[str, str]) -> None:
        super().__init__(slack)
        self._folder, self._http, self._settings = folder, http, settings
        self._running = AsyncExitStack()
        self.database = Path(folder, "data", "watchbill.db")
        slack.workspace.pacing.burst = 1_000_000

    async def start(self) -> float:
        """Start or restart it, and return the seconds until it was ready."""
        await self.stop()
        started = time.perf_counter()
        service = serving(self._folder, watchbill_api_token=API_TOKEN, **self.slack.settings, **self._settings)
        process, self.url = await self._running.enter_async_context(service)
        self.process = psutil.Process(process.pid)
        self.workspace.connect(self.slack.url, f"{self.url}/slack/events")
        return time.perf_counter() - started

    async def stop(self) -> None:
        await self._running.aclose()

    async def request(self, method: str, path: str, body: Any = None, token: str = API_TOKEN) -> tuple[int, Any]:
        headers = {"Authorization": f"Bearer {token}"}
        async with self._http.request(method, self.url + path, json=body, headers=headers) as answer:
            return answer.status, await answer.json()

    def processor_seconds(self) -> float:
        return sum(sum(each.cpu_times()[:4]) for each in (self.process, *self.process.children()))

    def megabytes(self) -> float:
        return sum(each.memory_info().rss for each in (self.process, *self.process.children())) / 2**20

    def new_channel(self) -> str:
        channel = f"CBENCH{len(self.workspace.channels):05}"
        self.workspace.channels[channel] = Channel(channel, channel.lower(), {OLIVE, BOT})
        return channel

    def next_post(self) -> Awaitable[float]:
        """When the bot's next message reaches Slack."""
        arrival: asyncio.Future[float] = asyncio.get_running_loop().create_future()

        async def note(request: Any, handler: Any) -> Any:
            arrival.set_result(time.perf_counter())
            return await handler(request)

        self.slack.faults["chat.postMessage"].append(note)
        return arrival


@asynccontextmanager
async def installation(database_url: str | None = None, **settings: str) -> AsyncIterator[Installation]:
    if database_url:
        settings |= {"database_url": database_url, "watchbill_secret_key": "a key for a benchmark"}
    with tempfile.TemporaryDirectory() as folder:
        async with Slack() as slack, aiohttp.ClientSession() as http:
            made = Installation(slack, folder, http, settings)
            try:
                await made.start()
                yield made
            finally:
                await made.stop()


@asynccontextmanager
async def commands_meanwhile(bot: Installation, line: str) -> AsyncIterator[list[float]]:
    """Someone types this ten times a second, whether or not it was answered. Gives each wait in milliseconds."""
    waits: list[float] = []

    async def type_once() -> None:
        began = time.perf_counter()
        await bot.workspace.type(OLIVE, ENG, line)
        waits.append(1000 * (time.perf_counter() - began))

    async def keep_typing() -> None:
        while True:
            typed.create_task(type_once())
            await asyncio.sleep(0.1)

    async with asyncio.TaskGroup() as typed:
        typing = typed.create_task(keep_typing())
        yield waits
        typing.cancel()


async def many_at_once(make: Callable[[int], Awaitable[object]], numbers: Iterable[int]) -> None:
    remaining = iter(numbers)

    async def work() -> None:
        for number in remaining:
            await make(number)

    await asyncio.gather(*(work() for _ in range(32)))


def timed(do: Callable[[Installation, int], Awaitable[object]]) -> Callable[[Installation, int], Awaitable[float]]:
    async def seconds(bot: Installation, turn: int) -> float:
        started = time.perf_counter()
        await do(bot, turn)
        return time.perf_counter() - started

    return seconds


async def medians(
    seconds: Callable[[Installation, int], Awaitable[float]], bots: Sequence[Installation], turns: int
) -> list[float]:
    """In milliseconds. The installations take turns, so that noise falls on all."""
    samples: list[list[float]] = [[] for _ in bots]
    for turn in range(turns):
        for bot, taken in zip(bots, samples, strict=True):
            taken.append(await seconds(bot, turn))
            await asyncio.sleep(0.01)
    return [statistics.median(taken) * 1000 for taken in samples]


async def compare(
    name: str, seconds: Callable[[Installation, int], Awaitable[float]], bots: Sequence[Installation], turns: int = 60
) -> None:
    small, large = await medians(seconds, bots, turns)
    print(f"| {name} | {small:,.1f} ms | {large:,.1f} ms | {large / small:.2f} |", flush=True)
