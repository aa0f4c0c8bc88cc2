"""How runs end: the ledger row, the routine's counters and the messages that follow, in one transaction."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from sqlalchemy import bindparam, update

from store import (
    approvals,
    events,
    failures,
    journal,
    lanes,
    outbox,
    queue,
    routines,
    runs,
    ticket_runs,
    tickets,
    totals,
)
from store.among import among
from store.approvals import Request
from store.definition import Definition
from store.notices import About, Result, RunFailed, Tested
from store.outbox import Letter
from store.places import THREAD
from store.prose import Prose
from store.routines import Routine
from store.runs import BACKTEST, DELIVERED, UNFINISHED, Outcome, Run
from store.subjects import HeldResult
from store.tables import runs as runs_table
from store.transaction import Lease, Tx


class Ending(NamedTuple):
    run_id: int
    outcome: Outcome
    node: str | None = None
    people: tuple[str, ...] = ()
    """Who approved the result, or who cancelled the run."""
    thread_key: str | None = None


_WELL = (*DELIVERED, "clean")
_CHANGE = update(runs_table).where(runs_table.c.id == bindparam("run_id"))
_END_UNSTARTED = (
    update(runs_table)
    .where(among(runs_table.c.id, "ids"), runs_table.c.status == "queued")
    .where(runs_table.c.started_at.is_(None), runs_table.c.tested_in.is_(None), runs_table.c.ticket_id.is_(None))
    .returning(runs_table.c.id, runs_table.c.routine_id)
)
_CANCELS_A_PASS = 1000


def finish_drained(tx: Tx, batches: list[tuple[Lease, list[Ending]]]) -> None:
    lanes.hold(tx, [lease for lease, _ in batches])
    finish(tx, [ending for _, endings in batches for ending in endings])


def cancel(tx: Tx, run_ids: Sequence[int], by: str | None, reason: str) -> int:
    """Return how many of them had not finished yet."""
    outcome, people = Outcome("cancelled", reason=reason), (by,) if by else ()
    cancelled = 0
    for start in range(0, len(run_ids), _CANCELS_A_PASS):
        some = run_ids[start : start + _CANCELS_A_PASS]
        ended = _cancel_unstarted(tx, some, reason)
        others = [Ending(run_id, outcome, people=people) for run_id in some if run_id not in ended]
        cancelled += len(ended) + (finish(tx, others) if others else 0)
    return cancelled


def finish(tx: Tx, endings: Sequence[Ending]) -> int:
    """End runs, or hold their results for approval. The first ending stands; return how many these were."""
    open_runs = {
        run.id: run for run in runs.lock(tx, [ending.run_id for ending in endings]).values() if run.status in UNFINISHED
    }
    found = routines.lock(tx, {run.routine_id for run in open_runs.values()})
    definitions = routines.definitions(tx, {(run.routine_id, run.version) for run in open_runs.values()})
    stopping_short = {ending.run_id for ending in endings if ending.outcome.status not in _WELL}
    writes = _writes(tx, [run.id for run in open_runs.values() if run.started_at and run.id in stopping_short])
    answered = (
        run
        for run in open_runs.values()
        if run.trigger == "chat" or THREAD in definitions[run.routine_id, run.version].deliver
    )
    threads = events.threads(tx, [run.event_id for run in answered if run.event_id])
    rows: list[dict[str, Any]] = []
    letters: list[Letter] = []
    held: list[Request] = []
    withdrawn: dict[int, str | None] = {}
    ended: list[str] = []

    for ending in endings:
        if not (run := open_runs.pop(ending.run_id, None)):
            continue
        routine, definition = found[run.routine_id], definitions[run.routine_id, run.version]
        about, outcome = routine.about(definition), _with_writes(ending.outcome, writes.get(run.id))
        run.thread_key = ending.thread_key or run.thread_key
        rows.append(_row(tx, run, outcome, ending.node))
        if outcome.status not in DELIVERED and run.status == "running":
            tx.effects.stopped_runs.append(run.id)
        elif outcome.status not in DELIVERED and run.status == "waiting":
            withdrawn[run.id] = next(iter(ending.people), None)
        if run.tested_in is not None:
            if run.started_by and run.tested_in != BACKTEST:
                letters.append(Letter(run.started_by, _tested(tx, about, definition, run, outcome), run.id))
            continue
        # What counts is how the playbook did, not what a person makes of its result days later.
        if outcome.status in _WELL and run.status != "waiting":
            routine.failures = 0
        prose = outcome.prose or Prose("")
        if outcome.status not in DELIVERED:
            _count(tx, routine, definition, run, outcome)
            ended.append(outcome.status)
        elif definition.approval and definition.approval.hold_result and not ending.people:
            rows[-1].update(status="waiting", finished_at=None)
            if run.ticket_id:
                tickets.touch(tx, run.ticket_id)
            written = tuple(_writes(tx, [run.id] if run.started_at else []).get(run.id, ()))
            subject = HeldResult(prose, outcome.warnings, definition.deliver, written=written)
            held.append(Request(about, definition, run.id, None, subject))
        else:
            _count(tx, routine, definition, run, outcome)
            ended.append(outcome.status)
            late_for = run.due_at if run.late else None
            result = Result(about, run.id, prose, outcome.warnings, late_for, ending.people, run.thread_key)
            letters += _addressed(result, definition, threads.get(run.event_id or 0))

    tx.run_each(_CHANGE, rows)
    _withdraw_requests(tx, withdrawn)
    approvals.ask_all(tx, held)
    _save_counts(tx, found.values())
    totals.add(tx, "runs", Counter(ended))
    outbox.post(tx, letters)
    return len(rows)


def _addressed(result: Result, definition: Definition, thread: tuple[str, str] | None) -> list[Letter]:
    """With no message to answer, as when a person runs it, `thread` is the channel that the routine listens to."""
    places = [place for place in definition.deliver if place != THREAD]
    if not thread and definition.conversation and definition.conversation.place in places:
        thread = definition.conversation[:2]
    if thread:
        reply = Letter(thread[0], replace(result, thread_key=None, thread_ts=thread[1]), result.run)
        others = places if THREAD in definition.deliver else [place for place in places if place != thread[0]]
        return [reply, *outbox.to_each(others, result, result.run)]
    return outbox.to_each(definition.destinations, result, result.run)


def _cancel_unstarted(tx: Tx, run_ids: Sequence[int], reason: str) -> Collection[int]:
    """A deleted routine may have a very long queue, and these runs have nothing to withdraw or to tell."""
    ending = {"status": "cancelled", "lane": None, "finished_at": tx.now, "reason": reason}
    ended = dict[int, int](tx.run(_END_UNSTARTED, ids=list(run_ids), **ending).all())
    counts = Counter(ended.values())
    found = routines.lock(tx, counts).values()
    for routine in found:
        routine.unfinished -= counts[routine.id]
        if routine.held_run in ended:
            routine.held_run = None
    _save_counts(tx, found)
    totals.add(tx, "runs", {"cancelled": len(ended)})
    return ended


def _save_counts(tx: Tx, changed: Collection[Routine]) -> None:
    """Also start a held tick that has nothing left to wait for."""
    for routine in changed:
        if routine.held_run and routine.unfinished == 1:
            queue.enqueue(tx, routine, routine.held_run)
            routine.held_run = None
    routines.save_counters(tx, changed)


def _row(tx: Tx, run: Run, outcome: Outcome, node: str | None) -> dict[str, Any]:
    return {
        "run_id": run.id,
        "status": outcome.status,
        "lane": None,
        "started_at": run.started_at or (tx.now if node else None),
        "finished_at": tx.now,
        "node": node or run.node,
        "thread_key": run.thread_key,
        "reason": outcome.reason,
        "warnings": list(outcome.warnings) or None,
        "result": outcome.prose.text if outcome.prose else None,
    }


def _count(tx: Tx, routine: Routine, definition: Definition, run: Run, outcome: Outcome) -> None:
    routine.unfinished -= 1
    if outcome.status in ("failed", "capped") or definition.kind != "template" or definition.has_agent:
        tx.effects.ended.append((run.id, routine.handle or definition.name, outcome.status, outcome.reason))
    if run.ticket_id:
        ticket_runs.ended(tx, routine, definition, run, outcome)
    if routine.held_run == run.id:
        routine.held_run = None
    if outcome.status in _WELL:
        routine.well_at = tx.now
    if outcome.status in DELIVERED and outcome.prose:
        routine.last_result_run = run.id
    if outcome.status in ("failed", "capped"):
        notice = RunFailed(routine.about(definition), run.id, outcome.status, outcome.reason or "")
        failures.report(
            tx, routine, definition, notice, run.started_by if run.trigger in ("manual", "ticket", "chat") else None
        )


def _writes(tx: Tx, run_ids: Collection[int]) -> dict[int, list[str]]:
    made: dict[int, list[str]] = {}
    for step in journal.summaries(tx, run_ids, "write") if run_ids else ():
        made.setdefault(step.run_id, []).append(step.summary + ("" if step.finished_at else " (outcome unknown)"))
    return made


def _with_writes(outcome: Outcome, made: list[str] | None) -> Outcome:
    """A run that stops short says what it had already done outside."""
    if not made or outcome.status in _WELL:
        return outcome
    return replace(outcome, reason=f"{outcome.reason or ''} Writes already made: {'; '.join(made)}.".lstrip())


def _withdraw_requests(tx: Tx, ended_by: Mapping[int, str | None]) -> None:
    if ended_by:
        pending = [approval for approval in approvals.of_runs(tx, list(ended_by)) if approval.state == "pending"]
        for approval in pending:
            approval.state, approval.decided_by = "cancelled", ended_by[approval.run_id]
        approvals.save(tx, *pending)


def _tested(tx: Tx, about: About, definition: Definition, run: Run, outcome: Outcome) -> Tested:
    delivers = outcome.status in DELIVERED
    holds = delivers and definition.approval is not None and definition.approval.hold_result
    return Tested(
        about,
        asked_in=run.tested_in or "",
        asked_at=run.created_at,
        status=outcome.status,
        prose=outcome.prose,
        reason=outcome.reason,
        warnings=outcome.warnings,
        would_have=tuple(step.summary for step in journal.summaries(tx, [run.id], "rehearsal")),
        approvers=definition.approvers if holds else (),
        destinations=definition.deliver if delivers else (),
        event_at=events.received_at(tx, run.event_id) if run.event_id else None,
    )
