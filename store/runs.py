"""The ledger: every run, skipped ones included. Tests are runs too, but no list shows them."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Literal

from sqlalchemy import ColumnElement, func, select

from store import routines
from store.among import among
from store.definition import Trigger
from store.prose import Prose
from store.routines import NEARBY_ROWS, Sight
from store.tables import routines as routines_table
from store.tables import runs, select_record
from store.transaction import Tx

Ended = Literal["done", "clean", "warned", "capped", "failed", "skipped", "rejected", "cancelled"]
Status = Literal["queued", "running", "waiting"] | Ended

Cause = Trigger | Literal["replay", "ticket", "followup", "chat"]

BACKTEST = "backtest"
"""In `tested_in`, where whoever asked for the test reads it from the ledger."""
UNFINISHED = ("queued", "running", "waiting")
DELIVERED = ("done", "warned")


@dataclass(frozen=True, slots=True)
class Outcome:
    status: Ended
    prose: Prose | None = None
    reason: str | None = None
    warnings: tuple[str, ...] = ()


@dataclass(slots=True)
class Run:
    id: int
    routine_id: int
    version: int
    trigger: Cause
    status: Status
    event_id: int | None
    due_at: float | None
    late: bool
    started_by: str | None
    tested_in: str | None
    created_at: float
    started_at: float | None
    finished_at: float | None
    worked: float
    node: str | None
    model: str | None
    tokens: int
    usd: float | None
    thread_key: str | None
    ticket_id: int | None
    depth: int
    reason: str | None
    warnings: list[str] | None


_ALL = select_record(runs, Run)
_BY_ID = _ALL.where(among(runs.c.id, "ids"))
_LOCK = _BY_ID.order_by(runs.c.id).with_for_update()
_untested = runs.c.tested_in.is_(None)
_newest = select(runs.c.id).where(runs.c.routine_id == routines_table.c.id, _untested)
_LATEST_IDS = select(_newest.order_by(runs.c.id.desc()).limit(1).scalar_subquery()).where(
    among(routines_table.c.id, "ids")
)


def get(tx: Tx, run_id: int) -> Run | None:
    row = tx.run(_BY_ID, ids=[run_id]).first()
    return Run(*row) if row else None


def lock(tx: Tx, ids: Collection[int]) -> dict[int, Run]:
    return {row[0]: Run(*row) for row in tx.fetch(_LOCK, ids=ids)}


def results(tx: Tx, ids: Collection[int]) -> dict[int, str]:
    query = select(runs.c.id, runs.c.result).where(runs.c.id.in_(ids), runs.c.result.is_not(None))
    return {row.id: row.result for row in tx.run(query)}


def result_sizes(tx: Tx, ids: Collection[int]) -> dict[int, int]:
    query = select(runs.c.id, func.length(runs.c.result)).where(runs.c.id.in_(ids))
    return {run_id: size or 0 for run_id, size in tx.run(query)}


def latest(tx: Tx, routine_ids: Collection[int]) -> dict[int, Run]:
    ids = [run_id for run_id in tx.run(_LATEST_IDS, ids=list(routine_ids)).scalars() if run_id]
    return {row.routine_id: Run(*row) for row in tx.run(_BY_ID, ids=ids)}


def page(tx: Tx, of: int | Sight | None, before: int | None, most: int) -> list[Run]:
    """Newest first: the runs of one routine, of those that a person may see, or of all."""
    listed: list[ColumnElement[bool]] = [_untested] if before is None else [_untested, runs.c.id < before]
    if isinstance(of, Sight):
        return _page_seen_with(tx, of, listed, most)
    return _newest_first(tx, most, *listed, *([] if of is None else [runs.c.routine_id == of]))


def of_event(tx: Tx, event_id: int) -> Run | None:
    """Its latest real run."""
    return next(iter(_newest_first(tx, 1, runs.c.event_id == event_id, _untested)), None)


def finished_among(tx: Tx, ids: Collection[int]) -> list[int]:
    return list(tx.run(select(runs.c.id).where(runs.c.id.in_(ids), runs.c.finished_at.is_not(None))).scalars())


def unfinished_ids(tx: Tx, routine_id: int) -> list[int]:
    query = select(runs.c.id).where(runs.c.routine_id == routine_id, runs.c.finished_at.is_(None))
    return list(tx.run(query.order_by(runs.c.id.desc())).scalars())


def _newest_first(tx: Tx, most: int, *conditions: ColumnElement[bool]) -> list[Run]:
    return [Run(*row) for row in tx.run(_ALL.where(*conditions).order_by(runs.c.id.desc()).limit(most))]


def _page_seen_with(tx: Tx, sight: Sight, listed: list[ColumnElement[bool]], most: int) -> list[Run]:
    newest = select(runs.c.id).where(*listed).order_by(runs.c.id.desc())
    floor = (tx.run(newest.limit(1)).scalar() or 0) - NEARBY_ROWS
    its_routine = routines_table.c.id == runs.c.routine_id
    visible = select(routines_table.c.id).where(its_routine, routines.seen_with(sight)).exists()
    nearby = _newest_first(tx, most, *listed, runs.c.id > floor, visible)
    if len(nearby) == most or floor <= 0:
        return nearby

    # Other people's runs crowd theirs out. A page can only come from the `most` routines that ran last.
    last = newest.where(its_routine).limit(1).scalar_subquery().label("last")
    seen = select(routines_table.c.id, last).where(routines_table.c.id.in_(routines.ids_seen_with(sight)))
    ids: list[int] = []
    for routine_id, last_id in tx.run(seen.order_by(last.desc().nulls_last()).limit(most)).all():
        if last_id is None or (len(ids) == most and last_id < ids[-1]):
            break
        its_runs = tx.run(newest.where(runs.c.routine_id == routine_id).limit(most)).scalars()
        ids = sorted([*ids, *its_runs], reverse=True)[:most]
    return _newest_first(tx, most, runs.c.id.in_(ids))
