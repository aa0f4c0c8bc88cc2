"""Each command, form, route and call of the command line, on a very large installation and on a tenth of it."""

import asyncio
import tempfile
from collections.abc import Callable
from pathlib import Path

from bench.installation import Installation, installation, many_at_once, medians, timed
from bench.screens import fill
from bot.local.cast import ADA, DANA, ENG, EVE, OLIVE
from tests.files.command import Command

# Routines, runs, and approvals that wait.
SIZES = ((1000, 100_000, 1000), (10_000, 1_000_000, 10_000))
ADMISSION = "a webhook's answer"

_COMMANDS = (
    *("/routine", "/routine list", "/routine history", "/routine connect", "/routine audit"),
    *(f"/routine {verb} hook" for verb in ("show", "history", "inbox", "audit", "run", "test", "pause", "resume")),
    *("/routine new n{} daily at 9am: say hello", "/routine transfer n{} to @eve", "/routine show gate"),
    *("/routine show nothing", "/watch list", "/followup list", "/followup in 9 days: x", "/ticket board"),
    *("/ticket show T-1", "/routine new", "/routine edit hook", "/ticket settings"),
)
_ROUTES = (
    *("/routines?limit=20", "/routines/hook", "/routines/gate/runs?limit=20", "/routines/hook/inbox?limit=20"),
    *("/runs?limit=20", "/runs/1", "/audit?limit=20", "/tickets?limit=20", "/followups?limit=20", "/connections"),
)


async def measure() -> None:
    print("| Median | A tenth | Very large | Ratio |\n|---|---|---|---|")
    await ratios(
        lambda name, small, large: print(f"| {name} | {small:.1f} ms | {large:.1f} ms | {large / small:.2f} |")
    )


async def ratios(report: Callable[[str, float, float], None] = lambda *_: None) -> dict[str, float]:
    found = {}
    async with installation() as small, installation() as large:
        bots, hooks = (small, large), {}
        for bot, size in zip(bots, SIZES, strict=True):
            hooks[bot] = await _fill(bot, *size)

        async def save_the_form(bot: Installation, turn: int) -> None:
            await bot.workspace.type(OLIVE, ENG, "/routine edit hook")
            await bot.workspace.fill(OLIVE, {"playbook": f"Edit {turn}"})
            await bot.workspace.submit(OLIVE)

        tasks = {
            ADMISSION: lambda bot, turn: bot.hook(hooks[bot], {"n": turn}),
            **{f"`{line}`": lambda bot, turn, line=line: _type(bot, line.format(turn)) for line in _COMMANDS},
            "`/routine audit` by an admin": lambda bot, _: bot.workspace.type(ADA, ENG, "/routine audit"),
            "`/routine delete n{}`": lambda bot, turn: bot.workspace.type(EVE, ENG, f"/routine delete n{turn}"),
            "opening and saving the form": save_the_form,
            "App Home": lambda bot, _: bot.workspace.open_home(OLIVE),
            "App Home of the approver": lambda bot, _: bot.workspace.open_home(DANA),
            **{f"`GET {path}`": lambda bot, _, path=path: bot.api("GET", path) for path in _ROUTES},
            "`PUT /routines/hook`": lambda bot, n: bot.api("PUT", "/routines/hook", hooks[bot] | {"playbook": str(n)}),
            "`POST /routines/hook/backtest`": lambda bot, _: bot.api("POST", "/routines/hook/backtest", hooks[bot]),
            "`PUT` and `DELETE /connections/api`": _connect_and_remove,
            "`watchbill apply` of one file": _apply,
        }
        for name, task in tasks.items():
            few, many = await medians(timed(task), bots, turns=5 if task is _apply else 30)
            found[name] = many / few
            report(name, few, many)
    return found


async def _type(bot: Installation, line: str) -> None:
    await bot.workspace.type(OLIVE, ENG, line)
    if bot.workspace.modal(OLIVE):
        await bot.workspace.close_modal(OLIVE)


async def _connect_and_remove(bot: Installation, _turn: int) -> None:
    await bot.connect("api", hosts="example.com", secret="a-secret")
    await bot.api("DELETE", "/connections/api")


async def _apply(bot: Installation, turn: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        cli = Command(Path(folder), bot.url)
        cli.write("one.md", "name: One\nowner: '@olive'", f"Hello {turn}")
        await cli.ok("apply", "one.md")


async def _fill(bot: Installation, routines: int, runs: int, waiting: int) -> dict:
    await fill(bot, routines, runs, 25)
    rule = {"approvers": [DANA], "channel": bot.new_channel()}
    bot.workspace.channels[rule["channel"]].members.add(DANA)
    gate = await bot.routine("gate", webhook={}, approval=rule)
    await many_at_once(lambda n: bot.hook(gate, {"n": n}), range(waiting))
    await asyncio.sleep(3)
    return await bot.routine("hook", "{{ '' }}", webhook={})
