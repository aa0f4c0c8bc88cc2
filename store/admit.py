"""The only way in. One transaction records an event, dedupes it, applies pause, overlap and budget, and
writes the run.
"""

import hashlib
from collections import Counter
from dataclasses import dataclass
from typing import Any, Literal

from sqlalchemy import bindparam, delete, func, insert, select, update

from store import advisories, inbox, queue, routines, spending, ticket_runs, totals
from store.among import among
from store.definition import Definition
from store.durations import DAY, HOUR, MINUTE
from store.events import Event
from store.inbox import Debounce
from store.routines import Routine
from store.runs import Cause
from store.tables import delivery_ids, events, runs
from store.tables import routines as routines_table
from store.transaction import Tx

DEDUPE_SECONDS = 4 * DAY
# Until a channel's history has been read past a message, it may be found there again, however long Watchbill was away.
_MESSAGES_LINGER = 180 * DAY
# The most runs that bots can start in each span. One unanswered message ends a loop, whether it is quick or slow.
BOT_CAPS = {MINUTE: 20, HOUR: 100, DAY: 500}

Verdict = Literal["ran", "filtered", "duplicate", "debounced", "paused", "capped", "gone", "full", "no_room"]

_STORES_NOTHING = ("gone", "full", "no_room")
_ASKED_FOR = ("manual", "replay", "ticket", "chat")
_REASONS = {
    "duplicate": "It had been received already.",
    "debounced": "It is the latest of a burst, and runs unless another follows.",
    "capped": "Bots have fired it so often that it looks like a loop.",
}
_SHELVES = {"paused": "paused", "debounced": "debouncing", "capped": "capped"}


@dataclass(slots=True)
class Arrival:
    routine_id: int
    trigger: Cause
    event: Event | None = None
    delivery_ids: tuple[str, ...] = ()
    """It is a duplicate if any of these has been seen."""
    most_queued: int | None = None
    most_stored: int | None = None
    label: str | None = None
    filtered_because: str | None = None
    debounce: Debounce | None = None
    thread: tuple[str, str] | None = None
    bot_posted_at: float | None = None
    found_in_history_at: float | None = None
    """Set for a message that was not heard as it was posted, or may not have been."""
    stored_event: int | None = None
    due_at: float | None = None
    late: bool = False
    skip_because: str | None = None
    started_by: str | None = None
    tested_in: str | None = None
    trial: tuple[int, Definition] | None = None
    """For a backtest, or a worker on another account: the version to run instead of the current one."""
    ticket_id: int | None = None
    depth: int = 0


@dataclass(slots=True)
class Admitted:
    """`gone`, `full` and `no_room` store nothing. `ran` means that the ledger has a row, which may be a skipped one."""

    verdict: Verdict
    run_id: int | None = None


_keyed = among(delivery_ids.c.key, "keys")
_SEEN = select(delivery_ids).where(_keyed)
_FORGET = delete(delivery_ids).where(_keyed)
_REMEMBER = insert(delivery_ids)
_ticks = runs.c.due_at.is_not(None)
_last_tick = select(func.max(runs.c.due_at)).where(runs.c.routine_id == routines_table.c.id, _ticks).scalar_subquery()
_LAST_TICKS = select(routines_table.c.id, _last_tick).where(among(routines_table.c.id, "ids"))
_TICKED = select(runs.c.id).where(runs.c.routine_id == bindparam("routine"), runs.c.due_at == bindparam("tick"))
_BOT_RUNS = select(events.c.bot_at).where(
    events.c.routine_id == bindparam("routine"),
    events.c.bot_at > bindparam("since"),
    events.c.bot_at <= bindparam("until"),
)


def admit(tx: Tx, arrivals: list[Arrival]) -> list[Admitted]:
    found = routines.lock(tx, {arrival.routine_id for arrival in arrivals})
    keys = [_dedupe_keys(arrival) for arrival in arrivals]
    seen = _seen_before(tx, arrivals, keys)
    answers: list[Admitted] = []
    new_events: list[tuple[dict[str, Any], dict[str, Any] | None, Arrival]] = []
    new_keys, new_runs = [], []

    for arrival, its_keys in zip(arrivals, keys, strict=True):
        routine = found.get(arrival.routine_id)
        answer = Admitted(_verdict(tx, arrival, routine, not seen.isdisjoint(its_keys)))
        if answer.verdict == "ran" and arrival.bot_posted_at:
            unwritten = [
                row["bot_at"] for row, _, each in new_events if each.routine_id == arrival.routine_id and row["bot_at"]
            ]
            answer.verdict = (
                "capped" if _too_many_bots(tx, arrival.routine_id, arrival.bot_posted_at, unwritten) else "ran"
            )
        answers.append(answer)
        if routine is None or answer.verdict in _STORES_NOTHING:
            continue
        # A duplicate's own id is not learned, or a captured request could be sent under the id of one still to come.
        if answer.verdict != "duplicate":
            seen.update(its_keys)
            counts_from = tx.now + (_MESSAGES_LINGER if arrival.trigger == "channel" else 0)
            new_keys += [{"key": key, "created_at": counts_from} for key in its_keys if arrival.delivery_ids]
        elif arrival.found_in_history_at:
            continue
        run = _run_row(tx, arrival, routine) if answer.verdict == "ran" else None
        if run:
            new_runs.append((run, answer, routine))
        unaffordable = run["reason"] if run and run["status"] == "capped" else None
        if arrival.event:
            routine.inbox_bytes += len(arrival.event.body)
            row = _event_row(tx, arrival, arrival.event, "capped" if unaffordable else answer.verdict)
            new_events.append(({**row, "reason": unaffordable or row["reason"]}, run, arrival))
        if answer.verdict == "capped":
            advisories.tell_once(tx, routine, "capped", _REASONS["capped"], HOUR)
        elif unaffordable:
            advisories.tell_once(tx, routine, "over_budget", unaffordable, DAY)

    tx.run_each(_REMEMBER, new_keys)
    held = []
    for event_id, (row, run, arrival) in zip(
        tx.insert_numbered(events, [row for row, _, _ in new_events]), new_events, strict=True
    ):
        if run:
            run["event_id"] = event_id
        elif arrival.debounce and row["outcome"] == "debounced":
            held.append((arrival.routine_id, event_id, arrival.debounce))
    inbox.hold(tx, held)
    run_ids = tx.insert_numbered(runs, [run for run, _, _ in new_runs])
    for run_id, (run, answer, routine) in zip(run_ids, new_runs, strict=True):
        answer.run_id = run_id
        if run["status"] == "capped":
            tx.effects.ended.append((run_id, routine.handle or "", "capped", run["reason"]))
        if run["status"] == "queued" and run["lane"] is None:
            routine.held_run = run_id
        if routine.ticketing and run["status"] == "queued" and run["tested_in"] is None:
            tx.run(update(runs).where(runs.c.id == run_id), ticket_id=ticket_runs.opened_for(tx, routine, run_id))
    routines.save_counters(tx, found.values())
    not_run = [run["status"] for run, _, _ in new_runs if run["status"] != "queued" and run["tested_in"] is None]
    totals.add(tx, "runs", Counter(not_run))
    queue.wake(tx, [run["lane"] for run, _, _ in new_runs if run["lane"]])
    return answers


def _dedupe_keys(arrival: Arrival) -> set[str]:
    if arrival.due_at is not None:
        return {_tick_key(arrival.routine_id, arrival.due_at)}
    return {
        hashlib.sha256(f"{arrival.routine_id}:{each}".encode(errors="surrogatepass")).hexdigest()
        for each in arrival.delivery_ids
    }


def _tick_key(routine_id: int, due_at: float) -> str:
    return f"{routine_id}@{due_at:.0f}"


def _seen_before(tx: Tx, arrivals: list[Arrival], keys: list[set[str]]) -> set[str]:
    seen: set[str] = set()
    if asked := [key for arrival, its in zip(arrivals, keys, strict=True) if arrival.delivery_ids for key in its]:
        known = dict[str, float](tx.fetch(_SEEN, keys=asked))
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


def _verdict(tx: Tx, arrival: Arrival, routine: Routine | None, seen: bool) -> Verdict:
    if routine is None or routine.deleted:
        return "gone"
    if seen and arrival.found_in_history_at:
        return "duplicate"
    verdict = _fate(arrival, routine, seen)
    if verdict == "ran" and arrival.most_queued is not None and routine.unfinished >= arrival.most_queued:
        return "full"
    if arrival.event and arrival.most_stored:
        fits = inbox.make_room(tx, routine, len(arrival.event.body), arrival.most_stored)
        if not fits:
            return "no_room"
    return verdict


def _too_many_bots(tx: Tx, routine_id: int, posted_at: float, unwritten: list[float]) -> bool:
    """By when they were posted, so that catching up after downtime is no burst."""
    earlier = [*tx.run(_BOT_RUNS, routine=routine_id, since=posted_at - DAY, until=posted_at).scalars(), *unwritten]
    return any(sum(0 <= posted_at - at < span for at in earlier) >= most for span, most in BOT_CAPS.items())


def _fate(arrival: Arrival, routine: Routine, seen: bool) -> Verdict:
    if seen:
        return "duplicate"
    if arrival.filtered_because:
        return "filtered"
    posted_in_pause = arrival.found_in_history_at and arrival.found_in_history_at < (routine.resumed_at or 0)
    if (posted_in_pause or not routine.active) and arrival.trigger not in _ASKED_FOR:
        return "paused"
    return "debounced" if arrival.debounce else "ran"


def _event_row(tx: Tx, arrival: Arrival, event: Event, outcome: Verdict) -> dict[str, Any]:
    return {
        "routine_id": arrival.routine_id,
        "source": event.source,
        "outcome": outcome,
        "reason": arrival.filtered_because if outcome == "filtered" else _REASONS.get(outcome),
        "shelf": _SHELVES.get(outcome),
        "label": arrival.label,
        "thread": arrival.thread,
        "bot_at": arrival.bot_posted_at if outcome == "ran" else None,
        "created_at": tx.now,
        "headers": event.headers,
        "size": len(event.body),
        "body": event.body,
    }


def _run_row(tx: Tx, arrival: Arrival, routine: Routine) -> dict[str, Any]:
    """Apply overlap and budget, and count the run on `routine`. A run that a person asks for is never skipped."""
    tested = arrival.tested_in is not None
    lane: str | None = queue.lane_for(routine, tested=tested, kind=arrival.trial[1].kind if arrival.trial else None)
    # A test finds out when it runs, so that its tester is told.
    over_budget = routine.budget and routine.kind == "markdown" and not tested and spending.over_budget(routine, tx.now)
    skip_because = arrival.skip_because or over_budget or None
    not_run = "capped" if over_budget and not arrival.skip_because else "skipped"
    if routine.unfinished and arrival.trigger not in _ASKED_FOR and not skip_because:
        if routine.overlap == "skip":
            skip_because = "The run before it was still running or waiting for a person."
        elif routine.overlap == "queue" and arrival.trigger == "schedule":
            if routine.held_run is not None:
                skip_because = "An earlier tick was already queued behind a run that had not finished."
            else:
                lane, routine.held_run = None, 0  # its id is filled in once it has one
    if not skip_because and not tested:
        routine.unfinished += 1
        week = routines.week_of(tx.now)
        routine.week, routine.week_runs = week, 1 + (routine.week_runs if routine.week == week else 0)
    return {
        "routine_id": routine.id,
        "version": arrival.trial[0] if arrival.trial else routine.version,
        "trigger": arrival.trigger,
        "status": not_run if skip_because else "queued",
        "lane": None if skip_because else lane,
        "event_id": arrival.stored_event,
        "due_at": arrival.due_at,
        "late": arrival.late,
        "started_by": arrival.started_by,
        "tested_in": arrival.tested_in,
        "ticket_id": arrival.ticket_id,
        "depth": arrival.depth,
        "created_at": tx.now,
        "finished_at": tx.now if skip_because else None,
        "worked": 0,
        "tokens": 0,
        "reason": skip_because,
    }
