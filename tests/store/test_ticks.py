import asyncio
from itertools import pairwise

import pytest

from store import timers
from store.durations import DAY, HOUR
from store.timers import Timer
from tests.store.rig import HANDLERS, at, nothing, until
from triggers.clock import Clock
from triggers.schedules import next_runs
from triggers.timetable import read_schedule

NINE = at("2027-01-04T09:00Z")


async def hourly(rig, **fields):
    return await rig.create(**{"schedule": "every hour", "overlap": "parallel", "kind": "template", **fields})


async def hours(rig, routine):
    """Each row as the hours since nine o'clock at which it was due, and what became of it."""
    return [((run.due_at - NINE) / HOUR, "late" if run.late else run.status) for run in await rig.ledger(routine)]


async def test_a_tick_is_recorded_once_whatever_the_sweeps_and_restarts(rig):
    routine = await hourly(rig)
    await rig.sweep("2027-01-04T08:59:59.999Z")
    assert await hours(rig, routine) == []
    rig.now = NINE
    await asyncio.gather(rig.sweep(), rig.sweep())
    await rig.restart()
    await rig.sweep(after=1800)
    assert await hours(rig, routine) == [(0, "queued")]


async def test_a_clock_set_back_repeats_no_tick_even_when_the_timer_is_made_anew(rig):
    routine = await hourly(rig)
    for moment in ("09:00", "10:00", "08:45"):
        await rig.sweep(f"2027-01-04T{moment}Z")
    await rig.pause(routine)
    await rig.resume(routine)
    for moment in ("09:00", "10:00", "11:00"):
        await rig.sweep(f"2027-01-04T{moment}Z")
    assert await hours(rig, routine) == [(0, "queued"), (1, "queued"), (2, "queued")]


DOWNTIME = [
    ({}, 59, [(0, "queued")], None),
    ({}, 60, [(0, "late")], None),
    ({}, 5 * HOUR + 600, [(0, "skipped"), (5, "late")], "5 ticks were missed"),
    ({}, HOUR + 5, [(0, "skipped"), (1, "queued")], "1 tick was missed"),
    ({"missed": "skip"}, 60, [(0, "skipped")], "1 tick was missed"),
    ({"missed": "skip"}, 5 * HOUR + 600, [(0, "skipped")], "6 ticks were missed"),
    ({"missed": "skip"}, 5 * HOUR + 59, [(0, "skipped"), (5, "queued")], "5 ticks were missed"),
    ({"catch_up_within": "10m"}, HOUR + 600, [(0, "skipped"), (1, "late")], "1 tick was missed"),
    ({"catch_up_within": "10m"}, HOUR + 601, [(0, "skipped")], "only within 10m"),
    ({"schedule": "mondays at 9am"}, 2 * DAY, [(0, "skipped")], "only within 1d"),
    ({"schedule": "mondays at 9am", "catch_up_within": "any"}, 6 * DAY, [(0, "late")], None),
    ({}, 365 * DAY + 600, [(0, "skipped"), (8760, "late")], "8760 ticks were missed"),
]


async def test_after_downtime_the_latest_tick_may_run_and_the_rest_share_one_row(rig):
    for fields, overdue, rows, reason in DOWNTIME:
        await rig.empty()
        routine = await hourly(rig, **fields)
        await rig.sweep("2027-01-04T09:00Z", after=overdue)
        assert await hours(rig, routine) == rows, (fields, overdue)
        first = (await rig.ledger(routine))[0]
        assert reason in first.reason if reason else first.reason is None


async def test_time_spent_paused_is_not_missed(rig):
    routine = await hourly(rig)
    await rig.pause(routine)
    await rig.sweep("2027-01-04T13:30Z")
    await rig.resume(routine)
    await rig.sweep("2027-01-04T14:00Z")
    assert await hours(rig, routine) == [(5, "queued")]


async def test_a_new_schedule_replaces_the_coming_tick_and_removing_it_stops_them(rig):
    routine = await hourly(rig)
    await rig.edit(routine, schedule="daily at 11am")
    await rig.sweep("2027-01-04T11:00Z")
    await rig.edit(routine, schedule=None)
    await rig.sweep(after=DAY)
    assert await hours(rig, routine) == [(2, "queued")]


async def test_a_tick_that_fell_due_just_before_an_edit_is_not_lost(rig):
    routine = await hourly(rig)
    rig.now = NINE + 0.5
    await rig.edit(routine, schedule="daily at 11am")
    await rig.sweep("2027-01-04T11:00Z")
    assert await hours(rig, routine) == [(0, "queued"), (2, "queued")]


async def test_other_edits_keep_an_interval_in_step_and_apply_to_the_coming_tick(rig):
    routine = await hourly(rig, schedule="every 5 hours")
    rig.now += HOUR
    await rig.edit(routine, name="Renamed", missed="skip")
    await rig.sweep("2027-01-04T13:40Z")
    assert await hours(rig, routine) == [(4.5, "skipped")]


@pytest.mark.parametrize(
    ("schedule", "day", "expected"),
    [
        ("daily at 02:30", "2027-03-14", ["07:00"]),
        ("daily at 01:30", "2027-11-07", ["05:30"]),
        ("every hour", "2027-11-07", ["05:00", "06:00", "07:00", "08:00"]),
    ],
)
async def test_a_change_of_the_clocks_neither_drops_nor_doubles_a_tick(rig, schedule, day, expected):
    rig.now = at(f"{day}T04:30Z")
    routine = await hourly(rig, schedule=schedule, timezone="America/New_York")
    for _ in range(7):
        await rig.sweep(after=1800)
    assert [(run.due_at, run.late) for run in await rig.ledger(routine)] == [
        (at(f"{day}T{moment}Z"), False) for moment in expected
    ]


async def test_a_broken_timer_is_put_off_and_the_others_fire(rig, caplog):
    routine = await hourly(rig)
    await rig.write(timers.put, [Timer("tick", "0", NINE - 1, {"schedule": "whenever", "zone": "UTC"})])
    await rig.sweep("2027-01-04T09:00Z")
    assert await hours(rig, routine) == [(0, "queued")]
    assert await rig.read(timers.earliest) == NINE + 60
    assert "the tick timer 0 failed" in caplog.text


async def test_slow_kinds_of_timer_fire_a_few_to_a_commit_in_order(rig):
    commits = []
    clock = Clock(rig.database, {"expiry": lambda tx, fired: commits.append({each.due_at for each in fired})}, nothing)
    await rig.write(timers.put, [Timer("expiry", str(n), n) for n in range(100)])
    await clock.sweep()
    assert sum(map(len, commits)) == 100
    assert max(map(len, commits)) <= 20
    assert all(max(earlier) < min(later) for earlier, later in pairwise(commits))


async def test_a_started_clock_fires_what_was_overdue_and_what_is_added_later(rig):
    routine = await hourly(rig)
    rig.now = NINE
    clock = Clock(rig.database, HANDLERS, nothing)
    clock.start()
    try:
        await until(lambda: rig.woken)
        await rig.write(timers.put, [Timer("lane", "slack:COPS", NINE)])
        await until(lambda: len(rig.woken) == 2)
    finally:
        await clock.stop()
    assert await hours(rig, routine) == [(0, "queued")]


@pytest.mark.parametrize(
    "schedule", ["every 2 days at 09:00 UTC", "every 3 days at 09:00 UTC", "every 7 hours", "daily"]
)
async def test_ticks_go_on_as_the_card_showed_them(rig, schedule):
    routine, began = await rig.create(schedule=schedule), rig.now
    for shown in next_runs(read_schedule(schedule, "UTC"), began, began, 4):
        assert await rig.read(timers.earliest) == shown
        await rig.sweep(after=shown - rig.now)
    assert len(await rig.ledger(routine)) == 4
