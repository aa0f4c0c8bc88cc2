import asyncio

from store import decisions, drafts, journal, retention, tables
from store.durations import DAY
from store.runs import Outcome
from tests.store.rig import done


async def prune(rig, days_later):
    rig.now += days_later * DAY
    await retention.prune(rig.database, 30 * DAY)


async def test_an_old_run_goes_with_all_that_belongs_to_it(rig):
    routine = await rig.create(webhook={}, approval={})
    run, entry = await rig.start(routine)
    await rig.write(journal.add, entry("tool", finished=True))
    await rig.finish(run)
    await rig.write(decisions.reject, (await rig.approval(run)).id, "UOWNER")
    await rig.finish((await rig.hook(routine, "x")).run_id, Outcome("clean"))
    await rig.write(drafts.keep, "UOWNER", {})
    await rig.send("UOWNER")
    await prune(rig, 29)
    assert await rig.statuses(routine) == ["rejected", "clean"]
    await prune(rig, 2)
    for name in ("runs", "steps", "approvals", "outbox", "events", "delivery_ids", "drafts"):
        assert await rig.count(tables.metadata.tables[name]) == 0, name


async def test_what_is_unfinished_unsent_or_the_latest_result_is_kept(rig):
    gated = await rig.create(webhook={}, approval={"expires": "180d"})
    waiting, queued = (await rig.hook(gated)).run_id, (await rig.hook(gated)).run_id
    await rig.finish(waiting)
    await rig.send("UOWNER")
    routine = await rig.create()
    await rig.run_once(routine, done("sent"))
    await rig.send("COPS")
    unsent = await rig.run_once(routine, done("unsent"))
    await rig.edit(routine, deliver=["CNEW"])
    latest = await rig.run_once(routine, done("latest"))
    await rig.send("CNEW")
    await prune(rig, 100)
    assert [run.id for run in await rig.ledger(routine)] == [unsent, latest]
    assert (await rig.queued(gated), await rig.count(tables.events)) == ([queued], 2)
    await rig.write(decisions.approve, (await rig.approval(waiting)).id, "UOWNER")
    assert (await rig.told("approval_moved"), len(await rig.send("COPS"))) == (["UOWNER"], 2)


async def test_a_run_is_kept_for_the_whole_time_after_it_finishes(rig):
    routine = await rig.create()
    run = await rig.ask_for_run(routine)
    rig.now += 20 * DAY
    await rig.finish(run, Outcome("clean"))
    await prune(rig, 29)
    assert await rig.statuses(routine) == ["clean"]


async def test_what_arrived_while_paused_is_kept_until_a_week_after_the_routine_resumes(rig):
    routine = await rig.create(webhook={}, active=False)
    await rig.hook(routine)
    await prune(rig, 100)
    assert await rig.count(tables.events) == 1
    await rig.resume(routine)
    await prune(rig, 6)
    assert (await rig.count(tables.events), (await rig.routine(routine)).inbox_bytes) == (1, 2)
    await prune(rig, 2)
    assert (await rig.count(tables.events), (await rig.routine(routine)).inbox_bytes) == (0, 0)


async def test_a_delivery_id_outlives_a_short_retention(rig):
    routine = await rig.create(webhook={})
    await rig.finish((await rig.hook(routine, "x")).run_id, Outcome("clean"))
    rig.now += 3 * DAY
    await retention.prune(rig.database, 60)
    assert (await rig.ledger(routine), (await rig.hook(routine, "x")).verdict) == ([], "duplicate")


async def test_pruning_gets_past_more_needed_rows_than_one_pass_reads(rig, monkeypatch):
    monkeypatch.setattr(retention, "_ROWS_A_PASS", 2)
    busy, routine = await rig.create(webhook={}), await rig.create()
    await asyncio.gather(*(rig.hook(busy, str(n)) for n in range(5)))
    await rig.run_once(routine, Outcome("clean"))
    await prune(rig, 31)
    assert (await rig.count(tables.runs), await rig.count(tables.delivery_ids)) == (5, 0)
