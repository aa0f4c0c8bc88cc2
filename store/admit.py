"""The only way in. One transaction records an event, dedupes it, applies pause and overlap, and writes the run."""

import hashlib
from dataclasses import dataclass
from typing import Any, Literal

from sqlalchemy import bindparam, delete, func, insert, select

from store import queue, routines
from store.definition import Trigger
from store.durations import DAY
from store.events import Event
from store.routines import Routine
from store.tables import delivery_ids, events, runs
from store.tables import routines as routines_table
from store.transaction import Tx

DEDUPE_SECONDS = 4 * DAY

Verdict = Literal["ran", "duplicate", "paused", "gone", "full"]


@dataclass(slots=True)
class Arrival:
    routine_id: int
    trigger: Trigger
    event: Event | None = None
    delivery_id: str | None = None
    most_queued: int | None = None
    stored_event: int | None = None
    due_at: float | None = None
    late: bool = False
    skip_because: str | None = None
    started_by: str | None = None
    tested_in: str | None = None


@dataclass(slots=True)
class Admitted:
    """`gone` and `full` store nothing. `ran` means that the ledger has a row, which may be a skipped one."""

    verdict: Verdict
    run_id: int | None = None


_keyed = delivery_ids.c.key.in_(bindparam("keys", expanding=True))
_SEEN = select(delivery_ids).where(_keyed)
_FORGET = delete(delivery_ids).where(_keyed)
_REMEMBER = insert(delivery_ids)
_ticks = runs.c.due_at.is_not(None)
_last_tick = select(func.max(runs.c.due_at)).where(runs.c.routine_id == routines_table.c.id, _ticks).scalar_subquery()
_LAST_TICKS = select(routines_table.c.id, _last_tick).where(routines_table.c.id.in_(bindparam("ids", expanding=True)))
_TICKED = select(runs.c.id).where(runs.c.routine_id == bindparam("routine"), runs.c.due_at == bindparam("tick"))
_ADD_EVENTS = insert(events).returning(events.c.id)
_ADD_RUNS = insert(runs).returning(runs.c.id)


def admit(tx: Tx, arrivals: list[Arrival]) -> list[Admitted]:
    found = routines.lock(tx, {arrival.routine_id for arrival in arrivals})
    keys = [_dedupe_key(arrival) for arrival in arrivals]
    seen = _seen_before(tx, arrivals, keys)
    answers: list[Admitted] = []
    new_keys, new_events, new_runs = [], [], []

    for arrival, key in zip(arrivals, keys, strict=True):
        routine = found.get(arrival.routine_id)
        answer = Admitted(_verdict(arrival, routine, key in seen))
        answers.append(answer)
        if routine is None or answer.verdict in ("gone", "full"):
            continue
        if key and key not in seen:
            seen.add(key)
            if arrival.delivery_id:
                new_keys.append({"key": key, "created_at": tx.now})
        run = _run_row(tx, arrival, routine) if answer.verdict == "ran" else None
        if run:
            new_runs.append((run, answer, routine))
        if arrival.event:
            new_events.append((_event_row(tx, routine, arrival.event, answer.verdict), run))

    tx.run_each(_REMEMBER, new_keys)
    event_ids = tx.insert_numbered(_ADD_EVENTS, [row for row, _ in new_events])
    for event_id, (_, run) in zip(event_ids, new_events, strict=True):
        if run:
            run["event_id"] = event_id
    run_ids = tx.insert_numbered(_ADD_RUNS, [run for run, _, _ in new_runs])
    for run_id, (run, answer, routine) in zip(run_ids, new_runs, strict=True):
        answer.run_id = run_id
        if run["status"] == "queued" and run["lane"] is None:
            routine.held_run = run_id
    routines.save_counters(tx, {routine.id: routine for _, _, routine in new_runs}.values())
    queue.wake(tx, [run["lane"] for run, _, _ in new_runs if run["lane"]])
    return answers


def _dedupe_key(arrival: Arrival) -> str | None:
    if arrival.delivery_id:
        return hashlib.sha256(f"{arrival.routine_id}:{arrival.delivery_id}".encode(errors="surrogatepass")).hexdigest()
    return None if arrival.due_at is None else _tick_key(arrival.routine_id, arrival.due_at)


def _tick_key(routine_id: int, due_at: float) -> str:
    return f"{routine_id}@{due_at:.0f}"


def _seen_before(tx: Tx, arrivals: list[Arrival], keys: list[str | None]) -> set[str]:
    seen: set[str] = set()
    if asked := [key for arrival, key in zip(arrivals, keys, strict=True) if arrival.delivery_id]:
        known = dict[str, float](tx.run(_SEEN, keys=asked).all())
        seen = {key for key, at in known.items() if tx.now - at <= DEDUPE_SECONDS}
        if lapsed := known.keys() - seen:
            tx.run(_FORGET, keys=list(lapsed))
    # A clock that was set back brings a tick round again.
    if ticks := [(arrival.routine_id, arrival.due_at) for arrival in arrivals if arrival.due_at is not None]:
        last = dict[int, float | None](tx.run(_LAST_TICKS, ids=[routine_id for routine_id, _ in ticks]).all())
        for routine_id, due_at in ticks:
            if due_at <= (last.get(routine_id) or 0) and tx.run(_TICKED, routine=routine_id, tick=due_at).first():
                seen.add(_tick_key(routine_id, due_at))
    return seen


def _verdict(arrival: Arrival, routine: Routine | None, seen: bool) -> Verdict:
    if routine is None or routine.deleted:
        return "gone"
    if seen:
        return "duplicate"
    if not routine.active and arrival.trigger != "manual":
        return "paused"
    if arrival.most_queued is not None and routine.unfinished >= arrival.most_queued:
        return "full"
    return "ran"


def _event_row(tx: Tx, routine: Routine, event: Event, outcome: Verdict) -> dict[str, Any]:
    return {
        "routine_id": routine.id,
        "outcome": outcome,
        "created_at": tx.now,
        "headers": event.headers,
        "size": len(event.body),
        "body": None if outcome == "duplicate" else event.body,
    }


def _run_row(tx: Tx, arrival: Arrival, routine: Routine) -> dict[str, Any]:
    """Apply the overlap rule, and count the run on `routine`. A run that a person asks for is never skipped."""
    tested = arrival.tested_in is not None
    lane: str | None = queue.lane_for(routine, tested=tested)
    skip_because = arrival.skip_because
    if routine.unfinished and arrival.trigger != "manual" and not skip_because:
        if routine.overlap == "skip":
            skip_because = "The run before it was still running or waiting for a person."
        elif routine.overlap == "queue" and arrival.trigger == "schedule":
            if routine.held_run is not None:
                skip_because = "An earlier tick was already queued behind a run that had not finished."
            else:
                lane, routine.held_run = None, 0  # its id is filled in once it has one
    if not skip_because and not tested:
        routine.unfinished += 1
    return {
        "routine_id": routine.id,
        "version": routine.version,
        "trigger": arrival.trigger,
        "status": "skipped" if skip_because else "queued",
        "lane": None if skip_because else lane,
        "event_id": arrival.stored_event,
        "due_at": arrival.due_at,
        "late": arrival.late,
        "started_by": arrival.started_by,
        "tested_in": arrival.tested_in,
        "created_at": tx.now,
        "finished_at": tx.now if skip_because else None,
        "worked": 0,
        "tokens": 0,
        "reason": skip_because,
    }
