import asyncio
from contextlib import asynccontextmanager

import aiohttp
import pytest

from bot.web import hooks
from tests.service.rig import eventually

CAP = 40


@pytest.fixture
async def bot(stopped, monkeypatch):
    monkeypatch.setattr(hooks, "_REQUESTS_IN_FLIGHT", CAP)  # the real one takes more sockets than a shell may have
    await stopped.start(watchbill_max_webhook="100KB")
    return stopped


@asynccontextmanager
async def stalled(bot):
    """A transaction that does not end, as when the disk or the server hangs."""
    began, over = asyncio.Event(), False

    def hang(tx):
        began.set()
        while not over:
            tx.let_others_run()

    hanging = bot.service.desk.database.write(hang)
    await began.wait()
    try:
        yield
    finally:
        over = True
        await hanging


async def post(bot, routine, number, padding=0):
    url, headers = f"{bot.url}/hooks/{routine['handle']}", {"Authorization": f"Bearer {routine['webhook_secret']}"}
    async with aiohttp.request("POST", url, json={"n": number, "padding": "x" * padding}, headers=headers) as answer:
        return answer.status, answer.headers.get("Retry-After")


async def test_a_flood_past_the_cap_is_told_to_retry_and_every_200_is_stored(bot, site):
    site.pages["/"] = "ok"
    routine = await bot.routine("echo", "{{ payload.n }}", webhook={}, deliver=site.url)
    async with stalled(bot):
        flood = [asyncio.create_task(post(bot, routine, number)) for number in range(3 * CAP)]
        await eventually(lambda: sum(each.done() for each in flood) >= 2 * CAP)
        assert [each.result() for each in flood if each.done()] == [(503, "5")] * 2 * CAP
        assert (await bot.request("GET", "/healthz"))[0] == 200

    taken = [number for number, (status, _) in enumerate(await asyncio.gather(*flood)) if status == 200]
    assert len(taken) == CAP and sorted(map(int, await bot.results("echo", CAP))) == taken
    for number in sorted(set(range(3 * CAP)) - set(taken)):
        assert await post(bot, routine, number) == (200, None)
    assert sorted(map(int, await bot.results("echo", 3 * CAP))) == list(range(3 * CAP))


async def test_large_bodies_are_turned_away_once_they_fill_their_room_and_the_room_comes_back(bot, site):
    site.pages["/"] = "ok"
    routine = await bot.routine("echo", "{{ payload.n }}", webhook={}, deliver=site.url)
    async with stalled(bot):
        flood = [asyncio.create_task(post(bot, routine, number, 60_000)) for number in range(CAP)]
        await eventually(lambda: sum(each.done() for each in flood) >= CAP // 2)

    answers = await asyncio.gather(*flood)
    taken = [number for number, (status, _) in enumerate(answers) if status == 200]
    assert set(answers) == {(200, None), (503, "5")} and len(taken) < CAP
    assert sorted(map(int, await bot.results("echo", len(taken)))) == taken
    assert set(await asyncio.gather(*(post(bot, routine, 0, 100_000) for _ in range(4)))) == {(200, None)}
