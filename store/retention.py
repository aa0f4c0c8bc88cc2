"""Prunes what is old, a few rows at a time. It never touches anything that is still needed."""

from collections.abc import Callable, Sequence

from sqlalchemy import Column, ColumnElement, Table, delete, exists, func, or_, select, text

from store import inbox
from store.admit import DEDUPE_SECONDS
from store.database import Database
from store.durations import DAY
from store.tables import approvals, delivery_ids, drafts, events, outbox, routines, runs, steps, threads, versions
from store.transaction import Tx

_ROWS_A_PASS = 500
_DRAFT_SECONDS = 7 * DAY
_THREAD_SECONDS = 30 * DAY

Prune = Callable[[Tx, Sequence[int], float], None]


async def prune(database: Database, keep_seconds: float) -> None:
    cutoff = database.clock() - keep_seconds
    for table, prune_some in ((runs, _prune_runs), (events, _prune_events), (outbox, _prune_messages)):
        after: int | None = 0
        while after is not None:
            after = await database.write(_pass, table, prune_some, after, cutoff)
    await database.write(_prune_trials, cutoff)
    for key, age, lifetime in (
        (delivery_ids.c.key, delivery_ids.c.created_at, DEDUPE_SECONDS),
        (drafts.c.id, drafts.c.created_at, _DRAFT_SECONDS),
        (threads.c.key, threads.c.used_at, max(keep_seconds, _THREAD_SECONDS)),
    ):
        while await database.write(_prune_lapsed, key, age, lifetime):
            pass


def _pass(tx: Tx, table: Table, prune_some: Prune, after: int, cutoff: float) -> int | None:
    """Ids rise with time, so walk them until the rows are young. Return where to go on from."""
    query = select(table.c.id, table.c.created_at).where(table.c.id > after).order_by(table.c.id).limit(_ROWS_A_PASS)
    old = [row_id for row_id, created_at in tx.run(query) if created_at < cutoff]
    if not old:
        return None
    prune_some(tx, old, cutoff)
    return int(old[-1])


def _live_routine(*conditions: ColumnElement[bool]) -> ColumnElement[bool]:
    return exists().where(routines.c.handle.is_not(None), *conditions)


def _prune_runs(tx: Tx, ids: Sequence[int], cutoff: float) -> None:
    needed = or_(
        exists().where(outbox.c.run_id == runs.c.id, outbox.c.state == "pending"),
        _live_routine(routines.c.id == runs.c.routine_id, routines.c.last_result_run == runs.c.id),
    )
    spent = delete(runs).where(runs.c.id.in_(ids), runs.c.finished_at < cutoff, ~needed)
    gone = tx.run(spent.returning(runs.c.id)).scalars().all()
    for table in (steps, approvals, outbox):
        tx.run(delete(table).where(table.c.run_id.in_(gone)))


def _prune_events(tx: Tx, ids: Sequence[int], _cutoff: float) -> None:
    shelf = func.coalesce(events.c.shelf, "")
    on_offer = ~routines.c.active | (routines.c.resumed_at > tx.now - inbox.OFFER_SECONDS)
    needed = or_(
        exists().where(runs.c.event_id == events.c.id),
        shelf == "debouncing",
        (shelf == "paused") & _live_routine(routines.c.id == events.c.routine_id, on_offer),
    )
    inbox.forget(tx, events.c.id.in_(ids), ~needed)


def _prune_messages(tx: Tx, ids: Sequence[int], cutoff: float) -> None:
    tx.run(delete(outbox).where(outbox.c.id.in_(ids), outbox.c.run_id.is_(None), outbox.c.finished_at < cutoff))


def _prune_trials(tx: Tx, cutoff: float) -> None:
    """A routine's last stays, so that its number, which is cached, is never used again."""
    later = versions.alias()
    has_later = exists().where(later.c.routine_id == versions.c.routine_id, later.c.number < versions.c.number)
    in_use = exists().where(runs.c.routine_id == versions.c.routine_id, runs.c.version == versions.c.number)
    tx.run(delete(versions).where(text("versions.number < 0"), versions.c.created_at < cutoff, has_later, ~in_use))


def _prune_lapsed(tx: Tx, key: Column[str], age: Column[float], lifetime: float) -> bool:
    lapsed = select(key).where(age < tx.now - lifetime).limit(_ROWS_A_PASS)
    return bool(tx.run(delete(key.table).where(key.in_(lapsed))).rowcount)
