"""App Home and the lists, on a small installation and on a very large one."""

import asyncio
import sqlite3
import statistics
import time
from contextlib import closing
from datetime import datetime

from bench.installation import Installation, compare, installation, many_at_once, timed
from bot.local.cast import DANA, ENG, OLIVE

# The small one has enough to fill a page of each list, so that both draw the same.
SIZES = ((25, 100, 25), (10_000, 1_000_000, 100_000))
_COUNT = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < :count) "
_RUNS = (
    "INSERT INTO runs (routine_id, version, trigger, status, late, created_at, finished_at, worked, tokens, result) "
    "SELECT 1 + i % :routines, 1, 'schedule', 'done', 0, :now, :now, 0, 0, CAST('A result' AS BLOB) FROM n"
)
_FOLLOWUPS = (
    "INSERT INTO followups (person, at, zone, action, unless_done, depth, message) "
    "SELECT :person, :now + 86400 + i * 100, 'UTC', 'remind', 0, 0, CAST('Look again' AS BLOB) FROM n"
)
_TIMERS = "INSERT INTO timers (kind, key, due_at) SELECT 'followup', id, at FROM followups"


async def measure() -> None:
    async with installation() as small, installation() as large:
        bots = (small, large)
        for bot, size in zip(bots, SIZES, strict=True):
            await fill(bot, *size)
        print("| Median | Small | Large | Ratio |\n|---|---|---|---|")
        await compare("App Home", timed(lambda bot, _: bot.workspace.open_home(OLIVE)), bots)
        await compare("App Home of someone who owns nothing", timed(lambda bot, _: bot.workspace.open_home(DANA)), bots)
        for line in ("/routine list", "/routine history", "/watch list", "/followup list", "/ticket board"):
            await compare(f"`{line}`", timed(lambda bot, _, line=line: bot.workspace.type(OLIVE, ENG, line)), bots)
        await compare(
            "`/followup in 9 days: …`",
            timed(lambda bot, _: bot.workspace.type(DANA, ENG, "/followup in 9 days: x")),
            bots,
        )
        for path in ("/followups", "/tickets", "/runs"):
            await compare(
                f"`GET {path}?limit=20`", timed(lambda bot, _, path=path: bot.api("GET", f"{path}?limit=20")), bots
            )
        delays = [await _delay(large) * 1000 for _ in range(10)]
        print(f"\nA reminder reached Slack {statistics.median(delays):.0f} ms after its time, on the large one.")
        print(f"The worst of {len(delays)} took {max(delays):.0f} ms.")


async def fill(bot: Installation, routines: int, runs: int, followups: int) -> None:
    channels = [bot.new_channel() for _ in range(min(routines, 100))]

    async def add(number: int) -> None:
        await bot.routine(
            f"report-{number}", schedule=f"{number % 60} 9 29 2 *", deliver=channels[number % len(channels)]
        )

    await many_at_once(add, range(routines))
    # Over many boards, since each card is a message and a channel takes one a second.
    await many_at_once(
        lambda n: bot.api("POST", "/tickets", {"title": f"Task {n}", "project": channels[n % 25], "owner": OLIVE}),
        range(max(25, routines // 40)),
    )
    await asyncio.sleep(3)
    await bot.stop()
    with closing(sqlite3.connect(bot.database)) as database, database:
        database.execute(_COUNT + _RUNS, {"count": runs, "routines": routines, "now": time.time()})
        database.execute(_COUNT + _FOLLOWUPS, {"count": followups, "person": OLIVE, "now": time.time()})
        database.execute(_TIMERS)
    await bot.start()


async def _delay(bot: Installation) -> float:
    arrival = bot.next_post()
    await bot.workspace.type(DANA, ENG, "/followup in 2 seconds: now")
    due = datetime.fromisoformat((await bot.api("GET", "/followups?limit=1"))["items"][0]["at"]).timestamp()
    return await arrival - time.perf_counter() + time.time() - due
