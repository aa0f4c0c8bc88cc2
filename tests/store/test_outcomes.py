import pytest

from store import journal, outcomes, runs, tables
from store.durations import HOUR
from store.journal import RunStopped
from store.outcomes import Ending
from store.runs import Outcome
from store.subjects import Action
from tests.store.rig import START, at, done, failed, put_to_people


async def test_a_result_goes_to_each_destination_once_with_its_warnings(rig):
    routine = await rig.create(deliver=["COPS", "UANN", "COPS"])
    run = await rig.run(await rig.run_once(routine, done("Hello", warnings=("Careful",))))
    assert (run.status, run.warnings, run.node, run.finished_at) == ("warned", ["Careful"], "node", START)
    assert [(to, notice.prose.text, notice.warnings) for to, notice in await rig.posted("result")] == [
        ("COPS", "Hello", ("Careful",)),
        ("UANN", "Hello", ("Careful",)),
    ]


async def test_a_clean_run_says_nothing_and_keeps_the_last_result(rig):
    routine = await rig.create()
    assert await rig.read(journal.last_result, routine, None) is None
    await rig.run_once(routine, done("Hello"))
    await rig.run_once(routine, Outcome("clean"))
    assert await rig.count(tables.outbox) == 1
    assert await rig.read(journal.last_result, routine, None) == (START, "Hello")


async def test_a_late_result_says_when_it_was_due(rig):
    routine = await rig.create(schedule="daily at 9am")
    await rig.sweep("2027-01-04T14:00Z")
    await rig.finish(*await rig.queued(routine))
    assert [notice.late_for for notice in await rig.send("COPS")] == [at("2027-01-04T09:00Z")]


async def test_the_first_ending_stands(rig):
    routine = await rig.create()
    run = await rig.ask_for_run(routine)
    assert await rig.write(outcomes.finish, [Ending(run, done()), Ending(run, failed())]) == 1
    assert await rig.cancel(run) == await rig.finish(run) == 0
    assert (await rig.statuses(routine), await rig.count(tables.outbox)) == (["done"], 1)


async def test_three_failures_in_a_row_pause_a_schedule_and_say_why(rig):
    routine = await rig.create(schedule="every hour", notify=["UANN"])
    for outcome in (failed(), failed(), Outcome("clean"), failed(), Outcome("capped", reason="Tokens."), failed()):
        await rig.run_once(routine, outcome)
    assert (await rig.routine(routine)).active
    await rig.run_once(routine, failed("No such page."))
    paused = await rig.routine(routine)
    assert not paused.active
    assert paused.paused_reason == "It failed 3 times in a row. The last time: No such page."
    assert await rig.told("paused") == ["UANN"]
    await rig.sweep(after=HOUR)
    assert await rig.queued(routine) == []

    await rig.resume(routine)
    await rig.run_once(routine, failed())
    assert (await rig.routine(routine)).active


async def test_failures_never_pause_a_routine_that_events_trigger(rig):
    routine = await rig.create(webhook={})
    for _ in range(4):
        await rig.finish((await rig.hook(routine)).run_id, failed())
    assert (await rig.routine(routine)).active


async def test_a_result_that_waits_for_approval_breaks_a_row_of_failures(rig):
    routine = await rig.create(schedule="every hour", approval={})
    for outcome in (failed(), failed(), done(), failed()):
        await rig.run_once(routine, outcome)
    assert (await rig.routine(routine)).active


async def test_a_failure_is_told_at_once_and_its_repeats_are_folded(rig):
    routine = await rig.create()
    for reason in "AAABCDE":
        await rig.run_once(routine, failed(reason))
    assert [notice.reason for notice in await rig.send("UOWNER")] == ["A", "B", "C"]
    await rig.sweep(after=HOUR)
    assert [(notice.count, notice.last_reason) for notice in await rig.send("UOWNER")] == [(4, "E")]
    await rig.sweep(after=HOUR)
    await rig.run_once(routine, failed("E"))
    assert [notice.kind for notice in await rig.send("UOWNER")] == ["run_failed"]


async def test_cancelling_a_running_run_stops_it_and_lists_its_writes(rig):
    run, entry = await rig.start(await rig.create())
    await rig.write(journal.add, entry("write", "POST /refunds", finished=True, tokens=7))
    await rig.write(journal.add, entry("write", "POST /mail", tokens=5))
    await rig.cancel(run)
    with pytest.raises(RunStopped):
        await rig.write(journal.add, entry("tool"))
    ended = await rig.run(run)
    assert ended.reason == "Cancelled. Writes already made: POST /refunds; POST /mail (outcome unknown)."
    assert (ended.tokens, ended.worked, rig.stopped) == (12, 1.5, [run])


async def test_a_test_is_told_to_its_tester_and_leaves_no_other_trace(rig):
    routine = await rig.create(kind="template", approval={"approvers": ["UBOB"]})
    await rig.finish(await rig.ask_for_run(routine, started_by="UANN", tested_in="COPS"))
    await rig.finish(await rig.ask_for_run(routine, tested_in="COPS"), failed())
    ((to, notice),) = await rig.posted("tested")
    assert (to, notice.approvers, notice.destinations) == ("UANN", ("UBOB",), ("COPS",))
    after = await rig.routine(routine)
    assert (after.unfinished, after.failures, after.last_result_run) == (0, 0, None)
    assert await rig.count(tables.outbox) == 1
    assert (await rig.ledger(routine), await rig.read(runs.latest, [routine])) == ([], {})


async def test_deleting_a_routine_ends_every_kind_of_unfinished_run(rig):
    routine = await rig.create(schedule="every hour", overlap="queue", approval={})
    await rig.run_once(routine)
    _, entry = await rig.start(routine)
    await rig.write(put_to_people, entry("approval"), Action("Go on?"))
    await rig.start(routine)
    await rig.ask_for_run(routine)
    await rig.sweep("2027-01-04T09:00Z")
    assert await rig.statuses(routine) == ["waiting", "waiting", "running", "queued", "queued"]
    assert await rig.delete(routine) == 5
    assert await rig.statuses(routine) == ["cancelled"] * 5
    assert await rig.told("approval_moved") == ["UOWNER"] * 2
    assert ((await rig.routine(routine)).unfinished, await rig.count(tables.timers)) == (0, 0)
