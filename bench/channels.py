"""What a channel message costs, with 10 routines that listen elsewhere and with 10,000."""

import time
from collections.abc import Awaitable, Callable

from bench.installation import Installation, compare, installation, many_at_once, timed
from bot.local.cast import ENG, EVE, GENERAL, OPS

SIZES = (10, 10_000)


async def measure() -> None:
    async with installation() as small, installation() as large:
        bots = (small, large)
        for bot, count in zip(bots, SIZES, strict=True):
            await _add_listeners(bot, count)

        async def message_to_result(bot: Installation, turn: int) -> float:
            arrival, started = bot.next_post(), time.perf_counter()
            await bot.workspace.post(EVE, ENG, {"text": f"case {turn % 10}."})
            return await arrival - started

        def acknowledged(channel: str) -> Callable[[Installation, int], Awaitable[float]]:
            return timed(lambda bot, turn: bot.workspace.post(EVE, channel, {"text": f"message {turn}"}))

        print("| Median | {:,} elsewhere | {:,} elsewhere | Ratio |\n|---|---|---|---|".format(*SIZES))
        await compare("A message that nothing listens to", acknowledged(GENERAL), bots)
        await compare("A message that one routine stores", acknowledged(OPS), bots)
        await compare("Message to result, among ten listeners", message_to_result, bots)


async def _add_listeners(bot: Installation, count: int) -> None:
    channels = [bot.new_channel() for _ in range(min(count, 500))]
    await many_at_once(lambda n: bot.routine(f"other-{n}", channel={"in": channels[n % len(channels)]}), range(count))
    await bot.routine("quiet", channel={"in": OPS, "matches": "never"})
    for case in range(10):
        await bot.routine(
            f"case-{case}", "{{ text }}", channel={"in": ENG, "matches": rf"case {case}\."}, deliver=bot.new_channel()
        )
