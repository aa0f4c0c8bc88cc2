"""How runs end: the ledger row, the routine's counters and the messages that follow, in one transaction."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from sqlalchemy import bindparam, update

from store import approvals, events, failures, journal, lanes, outbox, queue, routines, runs
from store.definition import Definition
from store.notices import About, Result, RunFailed, Tested
from store.outbox import Letter
from store.prose import Prose
from store.routines import Routine
from store.runs import DELIVERED, UNFINISHED, Outcome, Run
from store.subjects import HeldResult
from store.tables import runs as runs_table
from store.transaction import Lease, Tx


class Ending(NamedTuple):
    run_id: int
    outcome: Outcome
    node: str | None = None
    people: tuple[str, ...] = ()
    """Who approved the result, or who cancelled the run."""


_CHANGE = update(runs_table).where(runs_table.c.id == bindparam("run_id"))
_CANCELS_A_PASS = 1000


def finish_drained(tx: Tx, batches: list[tuple[Lease, list[Ending]]]) -> None:
    lanes.hold(tx, [lease for lease, _ in batches])
    finish(tx, [ending for _, endings in batches for ending in endings])


def cancel(tx: Tx, run_ids: Sequence[int], by: str | None, reason: str) -> int:
    """Return how many of them had not finished yet."""
    outcome, people = Outcome("cancelled", reason=reason), (by,) if by else ()
    return sum(
        finish(tx, [Ending(run_id, outcome, people=people) for run_id in run_ids[start : start + _CANCELS_A_PASS]])
        for start in range(0, len(run_ids), _CANCELS_A_PASS)
    )


def finish(tx: Tx, endings: Sequence[Ending]) -> int:
    """End runs, or hold their results for approval. The first ending stands; return how many these were."""
    open_runs = {
        run.id: run for run in runs.lock(tx, [ending.run_id for ending in endings]).values() if run.status in UNFINISHED
    }
    found = routines.lock(tx, {run.routine_id for run in open_runs.values()})
    definitions = routines.definitions(tx, {(run.routine_id, run.version) for run in open_runs.values()})
    rows: list[dict[str, Any]] = []
    letters: list[Letter] = []

    for ending in endings:
        if not (run := open_runs.pop(ending.run_id, None)):
            continue
        routine, definition = found[run.routine_id], definitions[run.routine_id, run.version]
        about, outcome = routine.about(definition), _with_writes(tx, run, ending.outcome)
        rows.append(_row(tx, run, outcome, ending.node))
        if outcome.status not in DELIVERED:
            _withdraw(tx, run, ending.people)
        if run.tested_in is not None and run.started_by:
            letters.append(Letter(run.started_by, _tested(tx, about, definition, run, outcome), run.id))
        elif outcome.status not in DELIVERED:
            _count(tx, routine, definition, run, outcome)
        elif definition.approval and definition.approval.hold_result and not ending.people:
            rows[-1].update(status="waiting", finished_at=None)
            held = HeldResult(outcome.prose or Prose(""), outcome.warnings, definition.deliver)
            approvals.ask(tx, about, definition, run.id, None, held)
        else:
            _count(tx, routine, definition, run, outcome)
            late_for = run.due_at if run.late else None
            result = Result(about, run.id, outcome.prose or Prose(""), outcome.warnings, late_for, ending.people)
            letters += outbox.to_each(definition.deliver, result, run.id)

    tx.run_each(_CHANGE, rows)
    for routine in found.values():
        if routine.held_run and routine.unfinished == 1:
            queue.enqueue(tx, routine, routine.held_run)
            routine.held_run = None
    routines.save_counters(tx, found.values())
    outbox.post(tx, letters)
    return len(rows)


def _row(tx: Tx, run: Run, outcome: Outcome, node: str | None) -> dict[str, Any]:
    return {
        "run_id": run.id,
        "status": outcome.status,
        "lane": None,
        "started_at": run.started_at or (tx.now if node else None),
        "finished_at": tx.now,
        "node": node or run.node,
        "reason": outcome.reason,
        "warnings": outcome.warnings or None,
        "result": outcome.prose.text if outcome.prose else None,
    }


def _count(tx: Tx, routine: Routine, definition: Definition, run: Run, outcome: Outcome) -> None:
    routine.unfinished -= 1
    if routine.held_run == run.id:
        routine.held_run = None
    if outcome.status in DELIVERED and outcome.prose:
        routine.last_result_run = run.id
    if outcome.status in ("failed", "capped"):
        notice = RunFailed(routine.about(definition), run.id, outcome.status, outcome.reason or "")
        failures.report(tx, routine, definition, notice)
    elif outcome.status in (*DELIVERED, "clean"):
        routine.failures = 0


def _with_writes(tx: Tx, run: Run, outcome: Outcome) -> Outcome:
    """A run that stops short says what it had already done outside."""
    if outcome.status in (*DELIVERED, "clean") or run.started_at is None:
        return outcome
    made = [
        step.summary if step.finished_at else f"{step.summary} (outcome unknown)"
        for step in journal.summaries(tx, [run.id], "write")
    ]
    return replace(outcome, reason=f"{outcome.reason} Writes already made: {'; '.join(made)}.") if made else outcome


def _withdraw(tx: Tx, run: Run, people: tuple[str, ...]) -> None:
    """Stop whatever is still working or waiting for a run that has ended."""
    if run.status == "running":
        tx.effects.stopped_runs.append(run.id)
    elif run.status == "waiting":
        for approval in approvals.of_runs(tx, [run.id]):
            if approval.state == "pending":
                approval.state, approval.decided_by = "cancelled", next(iter(people), None)
                approvals.save(tx, approval)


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
