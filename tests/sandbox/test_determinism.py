"""A script resumes by running again, so it must do the same again."""

import asyncio
import time

import pytest

from playbooks.sandbox import Answer
from tests.sandbox.rig import NOW, Tools, by_language, run


@by_language(
    """
    import os, random, secrets, uuid
    for value in (random.random(), random.Random().random(), os.urandom(999).hex(), secrets.token_hex(), uuid.uuid4()):
        print(value)
    """,
    """
    import { randomBytes } from "node:crypto";
    for (const value of [Math.random(), crypto.randomUUID(), crypto.getRandomValues(new Uint32Array(4)).join()])
        console.log(value);
    console.log(randomBytes(8).toString("hex"));
    """,
)
@pytest.mark.parametrize("seed", [0, -1, 2**127])
async def test_entropy_follows_the_seed(language, source, seed):
    first, again, other = [await run(language, source, seed=each) for each in (seed, seed, seed + 1)]
    assert first == again
    assert not set(first.splitlines()) & set(other.splitlines())


async def test_pythons_hashes_do_not_depend_on_the_build():
    assert await run("python", "import sys; print(sys.flags.hash_randomization, hash('a'))") == "0 -468864544\n"


@by_language(
    """
    import datetime, sqlite3, time
    def show():
        (stored,) = sqlite3.connect(":memory:").execute("select unixepoch()").fetchone()
        print(*{int(t) for t in (time.time(), time.time_ns() / 1e9, datetime.datetime.now().timestamp(), stored)})
        print(round(time.monotonic()))
    show(); bot.fetch("u"); show(); time.sleep(3600); show(); bot.fetch("u"); show()
    """,
    """
    import { setTimeout as sleep } from "node:timers/promises";
    function show() {
        const formatted = new Intl.DateTimeFormat("en", { dateStyle: "medium", timeStyle: "long" }).format();
        const all = [Date.now(), +new Date(), Date.parse(Date()), Temporal.Now.zonedDateTimeISO().epochMilliseconds];
        console.log(...new Set([...all, Date.parse(formatted)].map((time) => time / 1000)));
        console.log(Math.round(performance.now() / 1000));
    }
    show(); await bot.fetch("u"); show();
    await sleep(1800e3); await new Promise((resolve) => setTimeout(resolve, 1800e3)); show();
    await bot.fetch("u"); show();
    """,
)
async def test_the_clock_moves_forward_with_answers_and_a_past_sleep_is_not_slept_again(language, source):
    expected = [str(value) for elapsed in (0, 60, 3660, 3660) for value in (NOW + elapsed, elapsed)]
    assert (await asyncio.wait_for(run(language, source), 60)).split() == expected


@by_language("import time; time.sleep(1); bot.fetch('u')", "setTimeout(() => bot.fetch('u'), 1000)")
async def test_a_sleep_in_the_present_waits(language, source):
    began, called = time.time(), []

    async def call(name, arguments):
        called.append(time.time())
        return Answer(None, began)

    await run(language, source, call, now=began)
    assert called[0] >= began + 0.99


async def test_python_tells_local_time():
    source = """
        import datetime as d, logging, time, zoneinfo
        print(d.datetime.now(), d.date.today(), d.datetime(2024, 7, 1).astimezone())
        print(time.strftime("%H:%M %Z %z %%z"), time.ctime(), time.tzname, time.timezone)
        print(d.datetime.now(zoneinfo.ZoneInfo("America/New_York")), time.mktime(time.localtime()))
        print(logging.Formatter().formatTime(logging.makeLogRecord({})))
    """
    assert (await run("python", source, zone="Australia/Adelaide")).splitlines() == [
        "2023-11-15 08:43:20 2023-11-15 2024-07-01 00:00:00+09:30",
        "08:43 ACDT +1030 %z Wed Nov 15 08:43:20 2023 ('ACST', 'ACDT') -34200",
        f"2023-11-14 17:13:20-05:00 {NOW}.0",
        "2023-11-15 08:43:20,000",
    ]


async def test_javascript_tells_local_time():
    source = "console.log(new Date().getHours(), `${Temporal.Now.zonedDateTimeISO()}`, new Date() instanceof Date)"
    printed = await run("javascript", source, zone="Australia/Adelaide")
    assert printed == "8 2023-11-15T08:43:20+10:30[Australia/Adelaide] true\n"


async def test_concurrent_calls_are_served_one_at_a_time_in_order():
    source = """
        await Promise.all([30e6, 1, 1000].map(async (size, n) => {
            await crypto.subtle.digest("SHA-256", new Uint8Array(size));
            await bot.fetch(`first ${n}`);
            await bot.fetch(`second ${n}`);
        }));
        bot.fetch("not awaited");
    """
    tools, serving = Tools(), asyncio.Lock()

    async def call(name, arguments):
        assert not serving.locked()
        async with serving:
            await asyncio.sleep(0.01)
            return await tools(name, arguments)

    await run("javascript", source, call)
    expected = [f"{which} {n}" for which in ("first", "second") for n in range(3)] + ["not awaited"]
    assert [arguments["url"] for _, arguments in tools.calls] == expected


async def test_timers_fire_by_the_scripts_clock():
    source = """
        setTimeout(() => console.log("after the call"), 90e3);
        setTimeout(() => console.log("during the call"), 30e3);
        clearTimeout(setTimeout(() => console.log("cleared"), 1));
        setInterval(() => {}, 1e6).unref();
        let ticks = 0;
        const ticking = setInterval(() => ++ticks == 2 && (clearInterval(ticking), console.log("ticked")), 100e3);
        await bot.fetch("u");
        console.log("answered");
    """
    assert (await run("javascript", source)).splitlines() == ["answered", "during the call", "after the call", "ticked"]
