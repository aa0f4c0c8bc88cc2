"""Missions with the shipped library and with 200 steps, and what held tickets cost."""

import asyncio

from bench.installation import Installation, compare, installation, many_at_once, timed
from bot.local.cast import ENG, OLIVE
from tests.scripted import ScriptedModel
from tests.service.missions import own_step, started, ticket

STEPS, HELD = 200, 1000


async def measure() -> None:
    async with ScriptedModel() as model:
        settings = {"watchbill_model": "scripted", "watchbill_model_url": model.url}
        async with installation(**settings) as small, installation(**settings) as large:
            bots = (small, large)
            for number in range(len((await large.api("GET", "/library"))["steps"]), STEPS):
                await own_step(
                    large, f"step-{number}", instructions="Look closely. " * 100, rubric="It is right. " * 50
                )
            for bot in bots:
                await ticket(bot)
                await _until_held(bot)
            before = large.megabytes()
            await many_at_once(lambda _: _until_held(large), range(HELD))
            grown = large.megabytes() - before

            print(f"| Median | Shipped | {STEPS} steps, {HELD:,} held | Ratio |\n|---|---|---|---|")
            await compare("`/ticket start`, until the picker is open", timed(_open_picker), bots)
            for line in ("/ticket settings", "/ticket show T-2"):
                await compare(f"`{line}`", timed(lambda bot, _, line=line: bot.workspace.type(OLIVE, ENG, line)), bots)
            await compare("`GET /library`", timed(lambda bot, _: bot.api("GET", "/library")), bots)
            await compare(
                "A new ticket, until it is held at a sign-off", timed(lambda bot, _: _until_held(bot)), bots, 20
            )
            print(f"\n{HELD:,} held tickets took {grown:.0f} MB more.")


async def _open_picker(bot: Installation, _turn: int) -> None:
    await bot.workspace.type(OLIVE, ENG, "/ticket start T-1")
    await bot.workspace.close_modal(OLIVE)


async def _until_held(bot: Installation) -> None:
    run = (await started(bot, "implement", "sign-off"))["last_run"]
    while (await bot.api("GET", f"/runs/{run}"))["status"] != "waiting":  # noqa: ASYNC110
        await asyncio.sleep(0.005)
