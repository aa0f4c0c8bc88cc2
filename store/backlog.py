"""How much work is in the lanes, and since when. It is counted from their indexes, so no write pays for it."""

from typing import Any, NamedTuple

from sqlalchemy import Column, ColumnElement, Table, func, select, true

from store.database import Database
from store.tables import outbox, runs
from store.transaction import Tx

_ROWS_A_PASS = 5000


class Backlog(NamedTuple):
    depth: int
    oldest_at: float | None


class _Queue(NamedTuple):
    table: Table
    order: tuple[Column[Any], ...]
    """The columns of its index by lane."""
    unbegun: ColumnElement[bool]


class _Tally(NamedTuple):
    after: tuple[object, ...] = ("",)
    """A place in the index, or the start of one. It is empty at the end."""
    depth: int = 0
    oldest_id: int | None = None
    oldest_at: float | None = None


# A run that has begun is not late, however long it works or has waited for a person.
_RUNS = _Queue(runs, (runs.c.lane, runs.c.id), runs.c.started_at.is_(None))
_MESSAGES = _Queue(outbox, (outbox.c.lane, outbox.c.priority, outbox.c.id), true())


async def of_runs(database: Database) -> Backlog:
    """Those that are queued or running, and the oldest that has not begun."""
    return await _measure(database, _RUNS)


async def of_messages(database: Database) -> Backlog:
    return await _measure(database, _MESSAGES)


async def _measure(database: Database, queue: _Queue) -> Backlog:
    tally = _Tally()
    while tally.after:
        tally = await database.read(_pass, queue, tally)
    return Backlog(tally.depth, tally.oldest_at)


def _pass(tx: Tx, queue: _Queue, tally: _Tally) -> _Tally:
    # Column by column, since SQLite does not seek by a row value that includes the row's id.
    *same, last = tally.after
    following = select(*queue.order).where(
        *(column == value for column, value in zip(queue.order, same, strict=False)), queue.order[len(same)] > last
    )
    following = following.order_by(*queue.order)
    page = following.limit(_ROWS_A_PASS).subquery()
    count, first_id = tx.run(select(func.count(), func.min(page.c.id))).one()
    oldest = None
    if count and (tally.oldest_id is None or first_id < tally.oldest_id):
        its = queue.table.c
        unbegun = select(its.id, its.created_at).where(its.id.in_(select(page.c.id)), queue.unbegun)
        oldest = tx.run(unbegun.order_by(its.id).limit(1)).first()
    if oldest and (tally.oldest_id is None or oldest.id < tally.oldest_id):
        tally = tally._replace(oldest_id=oldest.id, oldest_at=oldest.created_at)
    end = tx.run(following.offset(_ROWS_A_PASS - 1).limit(1)).first() if count == _ROWS_A_PASS else None
    return tally._replace(after=tuple(end or same), depth=tally.depth + count)
