"""What one person's home screen counts and lists."""

from collections.abc import Collection
from typing import NamedTuple

from sqlalchemy import bindparam, case, func, select

from store import routines
from store.routines import Sight
from store.tables import awaited, runs
from store.tables import routines as routines_table
from store.transaction import Tx


class Counts(NamedTuple):
    active: int
    paused: int
    runs_this_week: int


_RECENT = (
    select(runs.c.status)
    .where(runs.c.routine_id == bindparam("routine"), runs.c.tested_in.is_(None))
    .order_by(runs.c.id.desc())
    .limit(bindparam("most"))
)
_AWAITED = select(awaited.c.approval_id).where(awaited.c.approver == bindparam("approver"))


def counts(tx: Tx, sight: Sight) -> Counts:
    table = routines_table.c
    this_week = case((table.week == routines.week_of(tx.now), table.week_runs), else_=0)
    query = select(func.count(), func.sum(case((table.active, 1), else_=0)), func.sum(this_week))
    total, active, ran = tx.run(
        query.where(table.sort == "routine", table.handle.is_not(None), routines.seen_with(sight))
    ).one()
    return Counts(active or 0, total - (active or 0), ran or 0)


def recent_statuses(tx: Tx, routine_ids: Collection[int], most: int) -> dict[int, list[str]]:
    """Oldest first."""
    return {each: list(tx.run(_RECENT, routine=each, most=most).scalars())[::-1] for each in routine_ids}


def awaited_groups(tx: Tx) -> list[str]:
    """The user groups that some request waits for, found by hopping along the index."""
    groups: list[str] = []
    following = select(func.min(awaited.c.approver)).where(
        awaited.c.approver > bindparam("after"), awaited.c.approver < "T"
    )
    while group := tx.run(following, after=groups[-1] if groups else "S").scalar():
        groups.append(group)
    return [group for group in groups if group[0] == "S"]


def awaiting(tx: Tx, approvers: Collection[str], after: int, most: int) -> list[int]:
    """The oldest open requests that name any of them."""
    query = _AWAITED.where(awaited.c.approval_id > after).order_by(awaited.c.approval_id).limit(most)
    return sorted({each for approver in approvers for each in tx.run(query, approver=approver).scalars()})[:most]
