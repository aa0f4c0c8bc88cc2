"""What people wait for, with 10 routines and with 10,000."""

import asyncio
import time

from bench.installation import Installation, compare, installation, many_at_once, timed
from bot.local.cast import ENG, OLIVE

HOOKS = 10
LARGE = 10_000


async def measure() -> None:
    async with installation() as small, installation() as large:
        bots = (small, large)
        hooks = {bot: await _add_hooks(bot) for bot in bots}
        await _add_schedules(large, LARGE - HOOKS)

        async def webhook_to_message(bot: Installation, turn: int) -> float:
            arrival, started = bot.next_post(), time.perf_counter()
            await bot.hook(hooks[bot][turn % HOOKS], {"n": turn, "padding": "x" * 1000})
            return await arrival - started

        print(f"| Median | {HOOKS} routines | {LARGE:,} routines | Ratio |\n|---|---|---|---|")
        await compare("Ready after starting", lambda bot, _: bot.start(), bots, turns=5)
        await asyncio.sleep(2)
        low, high = (bot.megabytes() for bot in bots)
        print(f"| Idle memory | {low:.0f} MB | {high:.0f} MB | {high / low:.2f} |")
        await compare("Webhook to Slack message", webhook_to_message, bots)
        for line in ("list", "history", "show hook-3", "pause hook-3", "new n{} daily at 9am: say hello"):
            await compare(
                f"`/routine {line.split()[0]}`", timed(lambda bot, turn, line=line: _type(bot, line.format(turn))), bots
            )
        await compare("`GET /routines?limit=10`", timed(lambda bot, _: bot.api("GET", "/routines?limit=10")), bots)
        await compare("`GET /runs?limit=10`", timed(lambda bot, _: bot.api("GET", "/runs?limit=10")), bots)


async def _type(bot: Installation, line: str) -> None:
    await bot.workspace.type(OLIVE, ENG, f"/routine {line}")


async def _add_hooks(bot: Installation) -> list[dict[str, str]]:
    # A channel each, so that Slack's pace of one message a second is not what is measured.
    return [
        await bot.routine(f"hook-{n}", "{{ payload.n }}", webhook={}, deliver=bot.new_channel()) for n in range(HOOKS)
    ]


async def _add_schedules(bot: Installation, count: int) -> None:
    channels = [bot.new_channel() for _ in range(100)]

    async def add(number: int) -> None:
        schedule = f"{number % 60} {number % 24} 29 2 *"  # a leap day, so that none falls due
        await bot.routine(f"report-{number}", schedule=schedule, deliver=channels[number % len(channels)])

    await many_at_once(add, range(count))
