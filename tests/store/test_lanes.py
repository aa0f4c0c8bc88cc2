import asyncio

import pytest

from store import journal, lanes, outbox, outcomes, queue
from store.batcher import Unavailable
from store.dispatch import InProcess
from store.lanes import LaneLost
from store.outcomes import Ending
from tests.store.rig import done, until


class Drainer:
    """Finishes each run that it finds, and notes every lease that it is given."""

    def __init__(self, rig):
        self.rig, self.finished, self.leases = rig, [], []

    async def __call__(self, lease):
        self.leases.append(lease)
        database = self.rig.database
        while jobs := await database.read_item(queue.next_jobs, lease.key):
            await database.write_item(outcomes.finish_drained, (lease, [Ending(job.run_id, done()) for job in jobs]))
            self.finished += [job.run_id for job in jobs]

    async def _ignore(self, lease):
        pass

    async def __aenter__(self):
        self._dispatch = InProcess(self.rig.database)
        await self._dispatch.start({"runs": self, "slack": self._ignore})
        return self

    async def __aexit__(self, *_):
        await self._dispatch.stop()


async def test_only_the_wake_that_finds_a_lane_idle_dispatches_it(rig):
    await rig.write(lanes.wake, ["a", "a"])
    await rig.write(lanes.wake, ["a"])
    assert len(rig.woken) == 1


async def test_a_lane_cannot_rest_past_a_wake_that_it_has_not_seen(rig):
    await rig.write(lanes.wake, ["a"])
    await rig.write(lanes.wake, ["a"])
    (renewed,) = await rig.write(lanes.rest, rig.woken)
    assert await rig.write(lanes.rest, [renewed]) == [None]
    await rig.write(lanes.wake, ["a"])
    assert [lease.epoch for lease in rig.woken] == [1, 2]


async def test_a_stale_lease_changes_nothing(rig):
    routine = await rig.create()
    await rig.run_once(routine)
    run, entry = await rig.start(routine)
    stale, stale_post, message = rig.lease(f"runs:{routine}"), rig.lease("slack:COPS"), await rig.next_message("COPS")
    await rig.write(lanes.take_over)
    for change, *arguments in [
        (outcomes.finish_drained, [(stale, [Ending(run, done())])]),
        (journal.start, [(stale, run, "other", "model")]),
        (journal.add, entry("tool")),
        (queue.claim, [stale]),
        (lanes.rest, [stale]),
        (outbox.mark_sent, [(stale_post, message)]),
    ]:
        with pytest.raises(LaneLost):
            await rig.write(change, *arguments)
    assert await rig.statuses(routine) == ["done", "running"]
    assert await rig.read(journal.load, run) == []
    assert await rig.next_message("COPS") == message


async def test_a_start_picks_up_what_the_last_process_left(rig):
    routine = await rig.create()
    left = [await rig.ask_for_run(routine), await rig.ask_for_run(routine)]
    await rig.restart()
    async with Drainer(rig) as drainer:
        await until(lambda: drainer.finished == left)


async def test_a_lane_woken_during_the_start_gets_one_drainer(rig):
    routine = await rig.create(webhook={})
    admitted = rig.hook(routine)
    async with Drainer(rig) as drainer:
        await until(lambda: drainer.finished)
    assert drainer.finished == [(await admitted).run_id]
    assert len({lease.epoch for lease in drainer.leases}) == 1


async def test_no_wake_is_lost_while_producers_race_the_drainer(rig):
    routine = await rig.create(webhook={})

    async def produce(pause):
        for _ in range(15):
            await rig.hook(routine)
            await asyncio.sleep(pause)

    async with Drainer(rig) as drainer:
        await asyncio.gather(*(produce(pause) for pause in (0, 0.003, 0.011)))
        await until(lambda: len(drainer.finished) >= 45)
    assert drainer.finished == [run.id for run in await rig.ledger(routine)]


async def test_a_drain_that_crashes_is_tried_again(rig, caplog):
    class Clumsy(Drainer):
        async def __call__(self, lease):
            if not self.leases:
                self.leases.append(lease)
                raise RuntimeError("dropped it")
            await super().__call__(lease)

    await rig.ask_for_run(await rig.create())
    async with Clumsy(rig) as drainer:
        await until(lambda: drainer.finished)
    assert "dropped it" in caplog.text


@pytest.mark.parametrize("happened", [True, False])
async def test_a_commit_whose_answer_is_lost_leaves_its_lane_with_one_drainer(rig, monkeypatch, happened):
    routine, engine = await rig.create(webhook={}), rig.database._engine
    write = engine.write

    async def lose_the_answer(work):
        def body(connection):
            work(connection)
            if not happened:
                raise ConnectionResetError

        monkeypatch.undo()
        await write(body)
        raise ConnectionResetError

    async with Drainer(rig) as drainer:
        monkeypatch.setattr(engine, "write", lose_the_answer)
        with pytest.raises(Unavailable):
            await rig.hook(routine, "x")
        assert (await rig.hook(routine, "x")).verdict == ("duplicate" if happened else "ran")
        await until(lambda: drainer.finished)
    assert len(drainer.finished) == len(drainer.leases) == 1


async def test_a_burst_of_ticks_is_all_recorded_and_then_all_drained(rig, monkeypatch):
    monkeypatch.setattr("triggers.clock._TIMERS_A_READ", 4)
    monkeypatch.setattr("store.dispatch._LANES_AT_A_TIME", 3)
    for _ in range(10):
        await rig.create(schedule="daily at 09:00 UTC")

    async with Drainer(rig) as drainer:
        await rig.sweep("2027-01-04T09:00:01Z")
        await until(lambda: len(drainer.finished) == 10)
    assert len(drainer.leases) == 10
