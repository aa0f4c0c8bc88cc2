"""One campaign: load and faults together, then calm, and then the audit."""

import asyncio
import time
from collections import Counter
from dataclasses import dataclass

from store.durations import HOUR
from tests.faults.injector import Injector
from tests.faults.invariants import STUCK, Audit, unsettled
from tests.faults.load import Load
from tests.faults.stage import staged

_SETTLE_SECONDS = 90


@dataclass
class Report:
    faults: Counter
    work: Counter
    duplicates: Counter
    hand_overs: list[float]
    violations: list[tuple[str, str]]
    logs: dict[str, list[str]]

    def save_logs(self, folder):
        folder.mkdir(parents=True, exist_ok=True)
        for name, lines in self.logs.items():
            (folder / f"{name}.log").write_text("\n".join(lines))


async def campaign(database, nodes, seed, *, faults, seconds=float("inf"), languages=("javascript",)):
    """It goes on until that many faults have struck, or for that long."""
    async with staged(database, nodes) as stage:
        load, injector = Load(stage, seed), Injector(stage, seed)
        await load.prepare(languages)
        deadline = time.monotonic() + seconds
        async with asyncio.TaskGroup() as group:
            sending, deciding = group.create_task(load.send()), group.create_task(load.decide())
            await injector.run(lambda: injector.counts.total() >= faults or time.monotonic() > deadline)
            load.going = False
            stage.canary.all_clear.set()
            await asyncio.wait_for(sending, _SETTLE_SECONDS)
            # First with the clock left behind where it has been, since moving it on would free whatever waits for it.
            stage.clock.jump(-HOUR)
            _, stuck = await _settled(stage, None)
            stage.clock.jump(stage.clock.furthest - stage.clock() + HOUR)
            ticks_until = stage.clock()
            runs, still_stuck = await _settled(stage, ticks_until)
            deciding.cancel()
        audit = Audit(stage, load, runs, ticks_until)
        violations = [*((STUCK, what) for what in (still_stuck or stuck)[:10]), *audit.violations()]
        logs = {"faults": injector.history, **{node.name: node.log for node in stage.nodes}}
        return Report(injector.counts, audit.work, audit.duplicates, stage.canary.hand_overs, violations, logs)


async def _settled(stage, fired_until):
    """The ledger, once nothing is left to do or time is up, and what is left."""
    deadline = time.monotonic() + _SETTLE_SECONDS
    while True:
        left = await _unfired(stage, fired_until) if fired_until else []
        runs = await stage.listed("/runs")
        left += unsettled(stage, runs)
        if not left or time.monotonic() > deadline:
            return runs, left
        await asyncio.sleep(1)


async def _unfired(stage, until):
    left = [f"{each['id']} has not fired" for each in await stage.listed("/followups")]
    moment = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(until))
    overdue = [each for each in await stage.listed("/routines") if each["next_run"] and each["next_run"] <= moment]
    return left + [f"{each['handle']} has not ticked" for each in overdue]
