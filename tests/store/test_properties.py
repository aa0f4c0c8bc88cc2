import asyncio
import re
from contextlib import AsyncExitStack
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from hypothesis.stateful import run_state_machine_as_test

from store.durations import DAY, HOUR
from tests.store.machine import StoreMachine
from tests.store.rig import START, running

quick = settings(max_examples=15, suppress_health_check=[HealthCheck.function_scoped_fixture])


@pytest.fixture
def store(migrated):
    """A rig, and what runs its coroutines. All of a test's examples share one connection, and so one event loop."""
    with asyncio.Runner() as runner:
        stack = AsyncExitStack()
        yield runner.run(stack.enter_async_context(running(migrated))), runner.run
        runner.run(stack.aclose())


def test_runs_approvals_and_lanes_follow_the_model(store, migrated):
    stories = 40 if isinstance(migrated, Path) else 15  # each statement costs more on PostgreSQL
    run_state_machine_as_test(
        lambda: StoreMachine(*store), settings=settings(max_examples=stories, stateful_step_count=40)
    )


@quick
@given(
    missed=st.sampled_from(["catch-up", "skip"]),
    within=st.sampled_from(["5m", "any"]),
    gaps=st.lists(
        st.sampled_from([1, 59, 60, 840, 899, 900, 901, 960]) | st.integers(-HOUR, 9 * DAY), min_size=4, max_size=10
    ),
)
def test_every_tick_is_accounted_for_once_whatever_the_downtime(store, missed, within, gaps):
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

    rig, run = store
    run(rig.empty())
    run(story(rig))
