import asyncio

from store import events, queue, tables
from store.admit import DEDUPE_SECONDS
from store.durations import HOUR
from tests.store.rig import definition


async def verdicts(*admissions):
    return [admitted.verdict for admitted in await asyncio.gather(*admissions)]


async def test_a_delivery_id_runs_once_for_each_routine_across_a_restart(rig):
    a, b = await rig.create(webhook={}), await rig.create(webhook={})
    assert await verdicts(rig.hook(a, "x"), rig.hook(b, "x"), rig.hook(a, "x")) == ["ran", "ran", "duplicate"]
    await rig.restart()
    assert await verdicts(rig.hook(a, "x")) == ["duplicate"]
    assert [await rig.statuses(each) for each in (a, b)] == [["queued"], ["queued"]]


async def test_a_delivery_id_is_remembered_for_four_days_from_its_first_use(rig):
    routine = await rig.create(webhook={})
    await rig.hook(routine, "x")
    rig.now += DEDUPE_SECONDS
    assert await verdicts(rig.hook(routine, "x")) == ["duplicate"]
    rig.now += 1
    assert await verdicts(rig.hook(routine, "x"), rig.hook(routine, "x")) == ["ran", "duplicate"]


async def test_equal_bodies_with_no_id_are_two_events(rig):
    routine = await rig.create(webhook={})
    assert await verdicts(*(rig.hook(routine, blank) for blank in (None, None, "", ""))) == ["ran"] * 4


async def test_a_paused_routine_keeps_its_events_and_runs_only_when_asked(rig):
    routine = await rig.create(webhook={}, active=False)
    assert await verdicts(rig.hook(routine, "x", b"first"), rig.hook(routine, "x", b"again")) == ["paused", "duplicate"]
    assert (await rig.read(events.get, await rig.read(events.latest, routine, definition(webhook={})))).body == b"first"
    assert [await rig.ask_for_run(routine)] == await rig.queued(routine)


async def test_a_full_routine_stores_nothing_so_the_retry_runs(rig):
    routine = await rig.create(webhook={})
    burst = [rig.hook(routine, name, most_queued=2) for name in "abca"]
    assert await verdicts(*burst) == ["ran", "ran", "full", "duplicate"]
    assert await rig.count(tables.events) == 3
    await rig.finish((await rig.queued(routine))[0])
    assert await verdicts(rig.hook(routine, "c", most_queued=2)) == ["ran"]


async def test_a_deleted_or_unknown_routine_stores_nothing(rig):
    routine = await rig.create(webhook={})
    await rig.delete(routine)
    assert await verdicts(rig.hook(routine, "x"), rig.hook(routine + 1)) == ["gone", "gone"]
    assert await rig.count(tables.events) == await rig.count(tables.delivery_ids) == 0


async def test_a_burst_queues_in_arrival_order_and_each_run_has_its_own_event(rig):
    ids = [await rig.create(webhook={}) for _ in range(3)]
    admitted = await asyncio.gather(*(rig.hook(ids[n % 3], body=b"%d" % n) for n in range(300)))
    for offset, routine in enumerate(ids):
        jobs = await rig.database.read_item(queue.next_jobs, f"runs:{routine}")
        expected = [(admitted[n].run_id, b"%d" % n) for n in range(offset, 300, 3)]
        assert [(job.run_id, job.event.body) for job in jobs] == expected


async def test_an_empty_body_comes_with_its_job_and_a_large_one_is_left_to_be_fetched(rig):
    routine, large = await rig.create(webhook={}), b"x" * (queue.SMALL_EVENT_BYTES + 1)
    await asyncio.gather(rig.hook(routine, body=b""), rig.hook(routine, body=large))
    empty, big = await rig.database.read_item(queue.next_jobs, f"runs:{routine}")
    assert (empty.event.body, big.event) == (b"", None)
    assert (await rig.read(events.get, big.event_id)).body == large


async def test_skip_records_why_a_tick_did_not_run_but_never_skips_a_person(rig):
    routine = await rig.create(schedule="every hour")
    await rig.sweep("2027-01-04T09:00Z")
    await rig.sweep(after=HOUR)
    await rig.ask_for_run(routine)
    assert await rig.statuses(routine) == ["queued", "skipped", "queued"]
    assert "still running or waiting" in (await rig.ledger(routine))[1].reason


async def test_queue_holds_one_tick_until_the_run_before_it_stops_waiting(rig):
    routine = await rig.create(schedule="every hour", overlap="queue", approval={})
    await rig.sweep("2027-01-04T09:00Z")
    (first,) = await rig.queued(routine)
    await rig.finish(first)
    await rig.sweep(after=HOUR)
    await rig.sweep(after=HOUR)
    assert await rig.statuses(routine) == ["waiting", "queued", "skipped"]
    assert await rig.queued(routine) == []
    await rig.cancel(first)
    assert await rig.queued(routine) == [(await rig.ledger(routine))[1].id]


async def test_cancelling_a_held_tick_makes_room_for_the_next(rig):
    routine = await rig.create(schedule="every hour", overlap="queue")
    await rig.sweep("2027-01-04T09:00Z")
    await rig.sweep(after=HOUR)
    first, held = await rig.ledger(routine)
    await rig.cancel(held.id)
    await rig.sweep(after=HOUR)
    await rig.cancel(first.id)
    assert await rig.statuses(routine) == ["cancelled", "cancelled", "queued"]
    assert len(await rig.queued(routine)) == 1


async def test_an_event_that_waits_for_a_person_does_not_hold_up_the_next(rig):
    routine = await rig.create(webhook={}, approval={})
    await rig.finish((await rig.hook(routine)).run_id)
    assert [(await rig.hook(routine)).run_id] == await rig.queued(routine)


async def test_each_parallel_run_gets_a_slot_of_its_own(rig):
    routine = await rig.create(webhook={}, overlap="parallel")
    admitted = [await rig.hook(routine), *await asyncio.gather(rig.hook(routine), rig.hook(routine))]
    assert await rig.write(queue.claim, rig.woken) == [True] * 3
    jobs = await rig.read(queue.next_jobs, [lease.key for lease in rig.woken])
    assert sorted(job.run_id for (job,) in jobs) == [each.run_id for each in admitted]


async def test_parallel_runs_past_the_last_slot_wait_in_the_pool(rig):
    routine = await rig.create(webhook={}, overlap="parallel")
    await asyncio.gather(*(rig.hook(routine) for _ in range(queue.SLOTS + 1)))
    assert await rig.write(queue.claim, rig.woken) == [True] * queue.SLOTS
    assert await rig.write(queue.claim, rig.woken[:2]) == [True, False]


async def test_deep_lanes_read_together_all_get_work_without_each_bringing_a_full_read(rig):
    ids = [await rig.create(webhook={}) for _ in range(4)]
    await asyncio.gather(*(rig.hook(routine) for routine in ids for _ in range(260)))
    found = await rig.read(queue.next_jobs, [f"runs:{routine}" for routine in ids])
    assert all(found)
    assert sum(map(len, found)) <= 512
