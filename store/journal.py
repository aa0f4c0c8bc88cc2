"""Each model turn and tool call of a run, in order. A run resumes by playing these back."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from sqlalchemy import Double, bindparam, func, insert, select, update

from store import lanes, routines, runs, spending, tickets, totals, usage
from store.runs import Run
from store.tables import runs as runs_table
from store.tables import select_record, steps
from store.transaction import Lease, Tx
from store.usage import Use

StepKind = Literal["prompt", "model", "tool", "change", "approval", "write", "rehearsal"]


class RunStopped(Exception):
    """The run is no longer running: a person cancelled it."""


@dataclass(slots=True)
class Step:
    """One that has no `finished_at` is an intent: a question that is open, or a write whose outcome is unknown."""

    number: int
    kind: StepKind
    summary: str
    started_at: float
    finished_at: float | None
    asked: str | None
    request: Any
    result: Any


@dataclass(slots=True)
class StepSummary:
    run_id: int
    kind: StepKind
    summary: str
    started_at: float
    finished_at: float | None


class Entry(NamedTuple):
    """A step to write, with what the run has used up so far."""

    lease: Lease
    run_id: int
    step: Step
    worked: float
    tokens: int = 0
    charge: tuple[int, float] | None = None
    """The routine that pays for it, and the dollars."""
    use: Use | None = None


_RUNS_LOOKED_BACK = 100

_CHANGE_RUN = update(runs_table).where(runs_table.c.id == bindparam("run_id"))
_START = _CHANGE_RUN.values(
    status="running", started_at=func.coalesce(runs_table.c.started_at, bindparam("now", type_=Double))
)
_ACCOUNT = _CHANGE_RUN.where(runs_table.c.status == "running").values(
    worked=bindparam("worked_now"), tokens=runs_table.c.tokens + bindparam("more_tokens")
)
_PRICE = _CHANGE_RUN.values(usd=func.coalesce(runs_table.c.usd, 0) + bindparam("more_usd"))
_CHANGE_STEP = update(steps).where(steps.c.run_id == bindparam("of_run"), steps.c.number == bindparam("step"))


def start(tx: Tx, starts: list[tuple[Lease, int, str, str | None]]) -> list[Run | None]:
    """Mark runs as running on a node, with a model. One that was cancelled meanwhile gives None."""
    lanes.hold(tx, {lease for lease, *_ in starts})
    found = runs.lock(tx, [run_id for _, run_id, *_ in starts])
    ready = {run.id: run for run in found.values() if run.status in ("queued", "running")}
    tx.run_each(
        _START,
        [
            {"run_id": run_id, "node": node, "model": model, "now": tx.now}
            for _, run_id, node, model in starts
            if run_id in ready
        ],
    )
    for run in ready.values():
        _show_on_its_card(tx, run)
    return [ready.get(run_id) for _, run_id, *_ in starts]


def load(tx: Tx, run_id: int) -> list[Step]:
    query = select_record(steps, Step).where(steps.c.run_id == run_id).order_by(steps.c.number)
    return [Step(*row) for row in tx.run(query)]


def summaries(tx: Tx, run_ids: Collection[int], kind: StepKind | None = None) -> list[StepSummary]:
    query = select_record(steps, StepSummary).where(steps.c.run_id.in_(run_ids))
    if kind:
        query = query.where(steps.c.kind == kind)
    return [StepSummary(*row) for row in tx.run(query.order_by(steps.c.run_id, steps.c.number))]


def add(tx: Tx, entry: Entry) -> None:
    _account(tx, entry)
    step = entry.step
    tx.run(insert(steps), run_id=entry.run_id, **{name: getattr(step, name) for name in Step.__slots__})


def complete(tx: Tx, entry: Entry) -> None:
    """Record how an intended step turned out."""
    _account(tx, entry)
    step = entry.step
    changes = {"summary": step.summary, "result": step.result, "finished_at": step.finished_at}
    tx.run(_CHANGE_STEP, of_run=entry.run_id, step=step.number, **changes)


def settle_step(tx: Tx, run_id: int, number: int, result: Any) -> None:
    tx.run(_CHANGE_STEP, of_run=run_id, step=number, result=result, finished_at=tx.now)


def recalled(tx: Tx, run_id: int) -> dict[str, Any]:
    """What a run first found under each key that it recalled."""
    query = select(steps.c.request, steps.c.result).where(
        steps.c.run_id == run_id, steps.c.kind == "tool", steps.c.request.is_not(None)
    )
    return {request["recall"]: result for request, result in tx.run(query.order_by(steps.c.number.desc()))}


def last_result(tx: Tx, routine_id: int, before_run: int | None) -> tuple[float, str] | None:
    """When the routine last produced a result, and what it was."""
    run_id = routines.by_id(tx, [routine_id])[routine_id].last_result_run
    if before_run:
        earlier = runs.page(tx, routine_id, before_run, _RUNS_LOOKED_BACK)
        run_id = next((run.id for run in earlier if run.status in runs.DELIVERED), None)
    if run_id is None:
        return None
    row = tx.run(select(runs_table.c.finished_at, runs_table.c.result).where(runs_table.c.id == run_id)).first()
    return (row.finished_at, row.result) if row else None


def _show_on_its_card(tx: Tx, run: Run) -> None:
    if run.ticket_id:
        tickets.touch(tx, run.ticket_id)


def _account(tx: Tx, entry: Entry) -> None:
    lanes.hold(tx, [entry.lease])
    if not tx.run(_ACCOUNT, run_id=entry.run_id, worked_now=entry.worked, more_tokens=entry.tokens).rowcount:
        raise RunStopped
    totals.add(tx, "spent", {"tokens": entry.tokens})
    if entry.use:
        usage.record(tx, entry.use)
    if entry.charge:
        tx.run(_PRICE, run_id=entry.run_id, more_usd=entry.charge[1])
        spending.charge(tx, *entry.charge)
