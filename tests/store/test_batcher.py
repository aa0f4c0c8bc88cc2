import asyncio

import pytest
from sqlalchemy import insert, text
from sqlalchemy.exc import DBAPIError

from store import lanes, routines
from store.batcher import LARGEST_BATCH, Batcher, Unavailable
from store.tables import facts
from tests.store.rig import definition


def remember(tx, names):
    tx.run_each(insert(facts), [{"name": name, "value": b""} for name in names])
    if "bad" in names:
        raise ValueError("bad")
    return [name.upper() for name in names]


async def test_concurrent_callers_share_a_commit_and_get_their_own_answers(rig):
    commits = []
    rig.database.after_commit(commits.append)
    assert await asyncio.gather(*(rig.database.write_item(remember, name) for name in "abc")) == ["A", "B", "C"]
    assert len(commits) == 1


async def test_a_bad_item_fails_alone_and_leaves_nothing_behind(rig):
    calls = [rig.database.write_item(remember, name) for name in ("a", "bad", "b")]
    first, bad, last = await asyncio.gather(*calls, return_exceptions=True)
    assert (first, type(bad), last) == ("A", ValueError, "B")
    assert await rig.count(facts) == 2


async def test_a_bad_statement_is_not_taken_for_an_outage(rig):
    calls = rig.write(lambda tx: tx.run(text("SELECT nothing_here FROM facts"))), rig.write(remember, ["a"])
    bad, good = await asyncio.gather(*calls, return_exceptions=True)
    assert isinstance(bad, DBAPIError)
    assert good == ["A"]


async def test_what_is_rolled_back_wakes_no_lane_and_caches_no_definition(rig):
    routine = await rig.routine(await rig.create())

    def change(tx):
        lanes.wake(tx, ["a"])
        routines.revise(tx, routine, definition(name="Never saved"), None, rescheduled=False)
        routines.definition(tx, routine.id, 2)
        raise ValueError

    with pytest.raises(ValueError):
        await rig.write(change)
    await rig.edit(routine.id, name="Saved")
    assert (await rig.read(routines.definition, routine.id, 2)).name == "Saved"
    assert rig.woken == []


async def test_a_failing_listener_neither_fails_the_write_nor_silences_the_others(rig):
    commits = []
    rig.database.after_commit(lambda effects: 1 / 0)
    rig.database.after_commit(commits.append)
    assert await rig.write(remember, ["a"]) == ["A"]
    assert commits


async def test_a_write_goes_ahead_when_its_caller_stops_waiting(rig):
    rig.database.write_item(remember, "a").cancel()
    await rig.database.write_item(remember, "b")
    assert await rig.count(facts) == 2


async def test_a_person_goes_ahead_of_a_backlog(rig):
    order = []
    backlog = [rig.write(lambda tx: order.append("backlog")) for _ in range(2 * LARGEST_BATCH)]
    await asyncio.gather(*backlog, rig.database.write_first(lambda tx: order.append("person")))
    assert order[0] == "person"


async def test_a_stream_of_urgent_calls_does_not_starve_the_rest():
    order = []

    async def transact(body):
        body(None)
        if len(order) < 10:
            batcher.submit(note, "urgent", urgent=True)

    def note(tx, items):
        order.extend(items)

    batcher = Batcher(transact)
    batcher.submit(note, "urgent", urgent=True)
    await batcher.submit(note, "ordinary")
    await batcher.finish()
    assert order[:2] == ["urgent", "ordinary"]


async def test_a_commit_that_failed_is_never_repeated():
    applied = []

    async def transact(body):
        body(None)
        raise RuntimeError("no answer")

    batcher = Batcher(transact)
    calls = [batcher.submit(lambda tx, items: applied.extend(items), name) for name in "ab"]
    assert [type(error) for error in await asyncio.gather(*calls, return_exceptions=True)] == [Unavailable] * 2
    assert applied == ["a", "b"]


async def test_closing_does_not_wait_for_a_database_that_hangs(monkeypatch):
    monkeypatch.setattr("store.batcher._FINISH_SECONDS", 0.01)
    batcher = Batcher(lambda body: asyncio.Future())
    calls = [batcher.submit(lambda tx, items: None, number, urgent=bool(number)) for number in (0, 1)]
    await batcher.finish()

    assert [type(call.exception()) for call in calls] == [Unavailable, Unavailable]
