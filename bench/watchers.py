"""10,000 watchers at five minutes, on one host whose 100 KB pages differ at every request."""

import asyncio
import random
import time
from collections import Counter, defaultdict
from itertools import pairwise

from aiohttp import web

from bench.installation import installation, many_at_once
from bot.local.cast import OLIVE, OPS

WATCHERS, EVERY = 10_000, 300
# Long enough for each to have two checks by the clock, whose distance shows whether it is on time.
SECONDS = 2 * EVERY + 10
CHECKS = ({}, {"contains": "major outage"}, {"matches": r"incident \d+"}, {"lacks": "operational", "select": "#status"})


def _page() -> str:
    chance = random.Random(1)
    words = ["".join(chance.choices("etaoinshrdlu", k=chance.randint(2, 9))) for _ in range(3000)]
    rows = ""
    while len(rows) < 100_000:
        title, text = (" ".join(chance.choices(words, k=count)) for count in (4, 25))
        rows += f'<li class="row"><a href="/{len(rows)}"><b>{title}</b></a><p>{text}</p><span hidden>x</span></li>\n'
    return f'<!doctype html><title>Status</title><p id="status">All systems operational</p><ul>{rows}</ul>'


async def measure() -> None:
    page, asked = _page(), defaultdict[str, list[float]](list)

    async def serve(request: web.BaseRequest) -> web.Response:
        asked[request.path].append(now := time.monotonic())
        return web.Response(text=f"{page}<script>nonce = {now}</script>", content_type="text/html")

    runner = web.ServerRunner(web.Server(serve, access_log=None))
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0).start()
    site = f"http://127.0.0.1:{runner.addresses[0][1]}"
    async with installation(watchbill_private_hosts="127.0.0.1") as bot:

        async def add(number: int) -> None:
            check = {"url": f"{site}/{number}", **CHECKS[number % len(CHECKS)]}
            await bot.api("POST", "/watchers", {**check, "owner": OLIVE, "deliver": OPS})

        await many_at_once(add, range(WATCHERS))
        asked.clear()
        used = bot.processor_seconds()
        await asyncio.sleep(SECONDS)
        cores, memory = (bot.processor_seconds() - used) / SECONDS, bot.megabytes()
        alerts = len((await bot.api("GET", "/runs"))["items"])
    await runner.cleanup()

    drift = sorted(abs(later - earlier - EVERY) for times in asked.values() for earlier, later in pairwise(times))
    each_second = Counter(int(at) for times in asked.values() for at in times)
    rate = each_second.total() / SECONDS
    print("| | |\n|---|---|")
    print(f"| Watchers checked twice or more | {sum(len(times) > 1 for times in asked.values()):,} of {WATCHERS:,} |")
    print(f"| Off the period, 99th percentile and worst | {drift[len(drift) * 99 // 100]:.2f} s, {drift[-1]:.2f} s |")
    print(f"| Cores used, workers included | {cores:.2f} |\n| Memory, workers included | {memory:.0f} MB |")
    print(f"| Requests a second, mean and busiest | {rate:.0f}, {max(each_second.values())} |")
    print(f"| False alerts | {alerts} |")
