import asyncio
from pathlib import Path
from typing import get_args

import pytest

from store import (
    advisories,
    audit,
    decisions,
    drafts,
    inbox,
    journal,
    lanes,
    memory,
    outcomes,
    retention,
    routines,
    tables,
    threads,
    tickets,
)
from store.admit import DEDUPE_SECONDS, Arrival, admit
from store.durations import DAY
from store.outcomes import Ending
from store.routines import Sight
from store.runs import Outcome
from store.tickets import Ticket, Turn
from tests.store.rig import definition, done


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


async def rest(rig):
    """As their drainers would."""
    leases, rig.woken = rig.woken, []
    while leases:
        leases = [lease for lease in await rig.write(lanes.rest, leases) if lease]


async def test_an_idle_lane_goes_and_a_drainer_that_froze_never_has_it_again(rig):
    await rig.write(lanes.wake, ["a:1"])
    await rig.write(lanes.take_over)
    frozen, rig.woken = list(rig.woken), rig.woken[-1:]
    await rig.write(lanes.wake, ["a:paced"])
    await rig.write(lanes.pace, "a:paced", rig.now + 60)
    await rest(rig)
    await rig.write(lanes.wake, ["a:busy"])
    busy = rig.woken.pop()
    for _ in range(3):
        await prune(rig, 0)
        for step in (lambda tx: None, lambda tx: lanes.wake(tx, ["a:1"])):
            await rig.write(step)
            for lease in frozen:
                with pytest.raises(lanes.LaneLost):
                    await rig.write(lanes.hold, [lease])
        await rest(rig)
    await rig.write(lanes.hold, [busy])
    assert await rig.read(lanes.paced_until, "a:paced") == rig.now + 60


async def sizes(rig):
    return {table.name: await rig.count(table) for table in tables.metadata.sorted_tables}


async def test_under_steady_load_every_table_and_the_file_level_off(rig):
    """A round is 50 days, so that the audit trail's 400 pass too."""
    routine = await rig.create(webhook={})
    ticket = await rig.write(tickets.create, Ticket("CENG", "Ongoing", "UOWNER"))

    def by_people(tx, number, passing):
        for _ in range(40):
            tickets.add_turn(tx, ticket.id, Turn("told", "answered"))
            audit.record(tx, "UOWNER", "approved", routine)
        memory.remember(tx, passing, "key", "x" * 5000, 1 << 20)
        drafts.keep(tx, "UOWNER", {})
        threads.bind(tx, [f"key-{number}"], "COPS", "1.2")
        chat = routines.create(tx, f"CHAT-{number}", definition(), None, None, "chat")
        return admit(tx, [Arrival(chat, "chat")])[0].run_id

    levels, files = [], []
    for number in range(14):
        admitted = await asyncio.gather(*(rig.hook(routine, f"{number}-{n}", b"x" * 3000) for n in range(40)))
        await rig.write(outcomes.finish, [Ending(each.run_id, done(), "node") for each in admitted])
        passing = await rig.create(schedule="every day at 9am")
        await rig.run_once(passing)
        await rig.finish(await rig.write(by_people, number, passing))
        await rig.delete(passing)
        for destination in ("COPS", "CENG"):
            await rig.send(destination)
        await rest(rig)
        await prune(rig, 50)
        if number in (9, 13):
            levels.append(await sizes(rig))
            await rig.restart()  # which folds SQLite's log into the file
            files.append(rig.place.stat().st_size if isinstance(rig.place, Path) else 0)

    assert levels[0] == levels[1] and files[1] <= files[0] * 1.02
    assert (levels[1]["routines"], levels[1]["runs"], levels[1]["turns"]) == (2, 1, 100)


async def test_decisions_leave_the_audit_trail_after_400_days_and_changes_never_do(rig):
    routine = await rig.create()
    for action in get_args(audit.Action):
        await rig.write(audit.record, "UOWNER", action, routine)
    await prune(rig, 399)
    assert await rig.count(tables.audit) == len(get_args(audit.Action))
    await prune(rig, 2)
    left = {change.action for change in await rig.read(audit.page, routine, None, 100)}
    assert set(get_args(audit.Action)) - left == {"approved", "rejected", "cancelled", "replayed"}


async def test_a_deleted_routine_stays_whole_for_undo_and_then_leaves_only_its_audit_trail(rig):
    routine = await rig.create(schedule="every day at 9am", project="CENG")
    await rig.write(memory.remember, routine, "key", 1, 1000)
    await rig.edit(routine, playbook="Another.")
    rig.now += 100 * DAY
    await rig.delete(routine)
    await rig.write(audit.record, "UOWNER", "deleted", routine)
    rig.now += 29 * DAY
    await retention.prune(rig.database, 60)
    assert (await rig.read(memory.recall, routine, "key"), await rig.count(tables.versions)) == (1, 2)

    await prune(rig, 2)
    assert {name for name, rows in (await sizes(rig)).items() if rows} - {"facts"} == {"audit"}
    assert len(await rig.read(audit.page, Sight("UOTHER", ["CENG"]), None, 10)) == 1
    assert await rig.read(audit.page, Sight("UOTHER", ["COTHER"]), None, 10, admin=True) == []


async def test_a_deleted_routine_stays_while_a_ticket_a_message_or_the_watchers_numbering_needs_it(rig):
    maker, sender = await rig.create(), await rig.create()
    ticket = await rig.write(tickets.create, Ticket("CENG", "Made", "UOWNER", made_by=maker))
    await rig.write(advisories.tell, await rig.routine(sender), "deleted", "by someone")
    watchers = [await rig.write(routines.create, f"W-{n}", definition(), None, None, "watcher") for n in (1, 2)]
    for each in (maker, sender, *watchers):
        await rig.delete(each)
    await prune(rig, 100)

    assert set(await rig.read(routines.by_id, [maker, sender, *watchers])) == {maker, sender, watchers[1]}
    assert await rig.read(routines.next_watcher_handle) == "W-3" and await rig.routine(ticket.routine_id)


async def test_a_ticket_keeps_every_turn_that_its_worker_can_be_shown(rig):
    made = [await rig.write(tickets.create, Ticket("CENG", "Talk", "UOWNER")) for _ in range(3)]
    for ticket, count in zip(made, (350, 3, 101), strict=True):
        await asyncio.gather(*(rig.write(tickets.add_turn, ticket.id, Turn(str(n), "")) for n in range(count)))
    before = [await rig.read(tickets.conversation, ticket.id, 1 << 30) for ticket in made]
    await prune(rig, 0)

    assert [await rig.read(tickets.conversation, ticket.id, 1 << 30) for ticket in made] == before
    assert await rig.count(tables.turns) == sum(map(len, before))


async def test_a_pass_frees_a_bounded_number_of_bytes(rig):
    routine = await rig.create(webhook={})
    for _ in range(4):
        await rig.finish((await rig.hook(routine, body=b"x" * (3 << 20))).run_id, Outcome("clean"))
    left = []
    rig.database.before_commit(lambda tx: left.append(len(inbox.page(tx, routine, None, 10))))
    await prune(rig, 31)
    assert set(left) == {4, 3, 2, 1, 0}


async def test_rows_from_a_clock_that_was_far_ahead_hold_up_nothing(rig, monkeypatch):
    monkeypatch.setattr(retention, "_ROWS_A_PASS", 2)
    routine = await rig.create()
    for days in (1000, -1000):
        rig.now += days * DAY
        for _ in range(3):
            await rig.run_once(routine, Outcome("clean"))
    await prune(rig, 31)
    assert await rig.count(tables.runs) == 3


async def test_a_round_ends_though_more_keeps_lapsing(rig):
    routine = await rig.create(webhook={})
    for number in range(40):
        await rig.hook(routine, str(number))
        rig.now += 1
    rig.now += DEDUPE_SECONDS - 20
    rig.database.after_commit(lambda _: setattr(rig, "now", rig.now + 1))
    await retention.prune(rig.database, 30 * DAY)
    assert await rig.count(tables.delivery_ids) == 20
