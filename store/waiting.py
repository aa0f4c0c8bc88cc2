"""A run that waits is only rows: for people to decide, or for a time to come."""

from sqlalchemy import update

from store import approvals, lanes, queue, routines, runs, tickets, timers
from store.approvals import Audience
from store.journal import RunStopped
from store.runs import Run
from store.subjects import Subject
from store.tables import runs as runs_table
from store.timers import Timer
from store.transaction import Lease, Tx


def for_people(
    tx: Tx, lease: Lease, run_id: int, step: int | None, subject: Subject, audience: Audience | None
) -> None:
    run = _set_aside(tx, lease, run_id)
    definition = routines.definition(tx, run.routine_id, run.version)
    about = routines.by_id(tx, [run.routine_id])[run.routine_id].about(definition)
    approvals.ask(tx, about, audience.asked_by(definition) if audience else definition, run.id, step, subject)


def until(tx: Tx, lease: Lease, run_id: int, worked: float, at: float, reason: str) -> None:
    """It then goes on from its journal, and may find that it has to wait again."""
    _set_aside(tx, lease, run_id, worked=worked, reason=reason)
    timers.put(tx, [Timer("resume", str(run_id), at)])


def is_for_a_time(tx: Tx, run_id: int) -> bool:
    return bool(timers.get(tx, "resume", [str(run_id)]))


def resume(tx: Tx, fired: list[Timer]) -> None:
    for run in runs.lock(tx, [int(timer.key) for timer in fired]).values():
        if run.status == "waiting":
            queue.enqueue(tx, routines.lock(tx, [run.routine_id])[run.routine_id], run.id)


def _set_aside(tx: Tx, lease: Lease, run_id: int, **changes: object) -> Run:
    lanes.hold(tx, [lease])
    run = runs.lock(tx, [run_id])[run_id]
    if run.status not in ("queued", "running"):
        raise RunStopped
    tx.run(update(runs_table).where(runs_table.c.id == run_id), status="waiting", lane=None, **changes)
    if run.ticket_id:
        tickets.touch(tx, run.ticket_id)
    return run
