import asyncio
import re
from contextlib import AsyncExitStack

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from store import approvals, decisions
from store.durations import DAY, HOUR
from store.runs import UNFINISHED, Outcome
from tests.store.rig import START, done, failed, running

quick = settings(max_examples=15, suppress_health_check=[HealthCheck.function_scoped_fixture])


@pytest.fixture
def play(migrated):
    """Run a story on an emptied store. All of a test's examples share one connection, and so one event loop."""
    with asyncio.Runner() as runner:
        stack = AsyncExitStack()
        rig = runner.run(stack.enter_async_context(running(migrated)))

        def run(story):
            runner.run(rig.empty())
            runner.run(story(rig))

        yield run
        runner.run(stack.aclose())


MOVES = ["tick", "tick", "ask", "done", "done", "clean", "fail", "cancel", "approve", "reject", "expire", "resume"]


async def move(rig, routine, name, pick):
    if name in ("tick", "expire"):
        await rig.sweep(after=HOUR if name == "tick" else 4 * DAY)
    elif name == "ask":
        await rig.ask_for_run(routine)
    elif name == "resume":
        await rig.resume(routine)
    elif name in ("done", "clean", "fail"):
        for run in (await rig.queued(routine))[:1]:
            await rig.finish(run, {"done": done(), "clean": Outcome("clean"), "fail": failed()}[name])
    elif ids := [run.id for run in await rig.ledger(routine) if run.status in UNFINISHED]:
        if name == "cancel":
            await rig.cancel(ids[pick % len(ids)])
        elif requests := await rig.read(approvals.of_runs, ids):
            await rig.write(getattr(decisions, name), requests[pick % len(requests)].id, "UOWNER")


@quick
@given(
    overlap=st.sampled_from(["queue", "skip", "parallel"]),
    moves=st.lists(st.tuples(st.sampled_from(MOVES), st.integers(0, 5)), min_size=8, max_size=16),
)
def test_the_counter_always_equals_the_unfinished_runs_and_none_is_stranded(play, overlap, moves):
    async def story(rig):
        routine = await rig.create(schedule="every hour", kind="template", overlap=overlap, approval={})
        for name, pick in moves:
            await move(rig, routine, name, pick)
            row, ledger = await rig.routine(routine), await rig.ledger(routine)
            assert row.unfinished == sum(run.status in UNFINISHED for run in ledger)
            assert all((run.finished_at is None) == (run.status in UNFINISHED) for run in ledger)
            assert row.held_run is None or row.unfinished > 1
            ready = [run.id for run in ledger if run.status == "queued" and run.id != row.held_run]
            assert await rig.queued(routine) == ready

    play(story)


@quick
@given(
    missed=st.sampled_from(["catch-up", "skip"]),
    within=st.sampled_from(["5m", "any"]),
    gaps=st.lists(
        st.sampled_from([1, 59, 60, 840, 899, 900, 901, 960]) | st.integers(-HOUR, 9 * DAY), min_size=4, max_size=10
    ),
)
def test_every_tick_is_accounted_for_once_whatever_the_downtime(play, missed, within, gaps):
    async def story(rig):
        fields = {"kind": "template", "overlap": "parallel", "missed": missed, "catch_up_within": within}
        routine, latest = await rig.create(schedule="every 15 minutes", **fields), START
        for gap in gaps:
            await rig.sweep(after=gap)
            latest = max(latest, rig.now)
        coming = START + 900
        for run in await rig.ledger(routine):
            assert run.due_at == coming
            coming += 900 * (int(re.match(r"\d+", run.reason)[0]) if run.status == "skipped" else 1)
        assert coming - 900 <= latest < coming

    play(story)
