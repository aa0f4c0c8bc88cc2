"""What slow and waiting runs cost the rest, and how scripts, backtests and files fare on small and large inputs."""

import asyncio
import tempfile
import time
from pathlib import Path

from bench.installation import Installation, compare, installation, many_at_once, timed
from bot.local.cast import DANA, ENG, OLIVE
from tests.files.command import Command
from tests.scripted import HANGS, ScriptedModel, calls, says
from tests.service.rig import eventually

AGENTS, WAITING, FILES = 200, 10_000, (1, 1000)


async def measure() -> None:
    async with ScriptedModel() as model:
        settings = {"watchbill_model": "gpt-4o", "watchbill_model_url": model.url}
        async with installation(**settings) as idle, installation(**settings) as busy:
            for bot in (idle, busy):
                await bot.routine("warm", "Say hello.", kind="markdown")
                await bot.run("warm")
            await _beside_slow_agents(idle, busy, model)
            await _waiting(idle, model)
    await _files()


async def _beside_slow_agents(idle: Installation, busy: Installation, model: ScriptedModel) -> None:
    model.script, asked, bots = [HANGS], len(model.requests), (idle, busy)
    await many_at_once(lambda n: busy.routine(f"slow-{n}", "Think.", kind="markdown"), range(AGENTS))
    await many_at_once(lambda n: busy.api("POST", f"/routines/slow-{n}/run"), range(AGENTS))
    await model.asked(asked + AGENTS)
    model.script = [says("Hello")]
    sources = {"template": "hello", "python": "print(1)", "javascript": "console.log(1)", "markdown": "Say hello."}
    hooks = {}
    for bot in bots:
        for kind, source in sources.items():
            hooks[bot, kind] = await bot.routine(kind, source, kind=kind, webhook={}, deliver=bot.new_channel())

    def to_slack(kind: str):
        async def seconds(bot: Installation, turn: int) -> float:
            await asyncio.sleep(max(0, turn - 8) and 0.5)  # Slack's pace for one channel
            arrival, started = bot.next_post(), time.perf_counter()
            await bot.hook(hooks[bot, kind], {"n": turn})
            return await arrival - started

        return seconds

    async def chat(bot: Installation, _turn: int) -> float:
        channel = bot.new_channel()
        arrival, started = bot.next_post(), time.perf_counter()
        await bot.workspace.type(OLIVE, channel, "@watchbill hello")
        return await arrival - started

    def backtest(kind: str):
        edit = {"playbook": sources[kind] + "\n"}
        return timed(lambda bot, _: bot.api("POST", f"/routines/{kind}/backtest", hooks[bot, kind] | edit))

    print(f"| Median | Idle | {AGENTS} agents wait on the model | Ratio |\n|---|---|---|---|")
    await compare("`/routine show`", timed(lambda bot, _: bot.type("/routine show template")), bots)
    await compare("`/routine new`", timed(lambda bot, n: bot.type(f"/routine new r{n} on demand: say hi")), bots)
    for kind in sources:
        await compare(f"Webhook to Slack message, {kind}", to_slack(kind), bots, turns=20)
    await compare("A mention to its answer", chat, bots, turns=20)
    for kind in sources:
        await compare(f"Backtest on five events, {kind}", backtest(kind), bots, turns=10)
    await busy.stop()


async def _waiting(bot: Installation, model: ScriptedModel) -> None:
    """The first thousand fill the caches, which have bounds of their own."""
    model.script = [calls("approve", action="Go ahead")]
    rule = {"approvers": [DANA], "channel": ENG}
    await bot.routine("gate", "Ask first.", kind="markdown", approval=rule, overlap="parallel")
    print("\n| Agent runs waiting for approval | Memory |\n|---|---|")
    started = 0
    for total in (1000, WAITING + 1000):
        await many_at_once(lambda _: bot.api("POST", "/routines/gate/run"), range(started, total))
        started = total
        await eventually(lambda: _all_wait(bot), 1200)
        print(f"| {total:,} | {bot.process.memory_info().rss / 2**20:.0f} MB |", flush=True)
    await bot.start()
    print(f"| The same, after a restart | {bot.process.memory_info().rss / 2**20:.0f} MB |")


async def _all_wait(bot: Installation) -> bool:
    await asyncio.sleep(1)
    return all(run["status"] == "waiting" for run in (await bot.api("GET", "/routines/gate/runs?limit=50"))["items"])


async def _files() -> None:
    rows: dict[str, list[float]] = {}
    for count in FILES:
        with tempfile.TemporaryDirectory() as folder:
            async with installation() as bot:
                cli = Command(Path(folder), bot.url)
                for n in range(count):
                    front = f"name: R {n}\nkind: template\nowner: '@olive'\nschedule: every weekday at 9am"
                    cli.save(f"routines/{n}.md", f"---\n{front}\n---\n" + "Some words to say.\n" * 30)
                for name, arguments in (
                    ("`apply`, all new", ("apply", "routines")),
                    ("`apply`, unchanged", ("apply", "routines")),
                    ("`export`", ("export", "out")),
                    ("`connect list`", ("connect", "list")),
                ):
                    started = time.perf_counter()
                    await cli.ok(*arguments)
                    rows.setdefault(name, []).append(time.perf_counter() - started)
    print("\n| The whole command, once | {:,} routine | {:,} routines |\n|---|---|---|".format(*FILES))
    for name, (small, large) in rows.items():
        print(f"| {name} | {small:.2f} s | {large:.2f} s |")
