"""Who changed what, and when. An entry commits with its change, and only those about single runs are ever pruned."""

from dataclasses import dataclass
from typing import Literal

from sqlalchemy import insert, or_, select

from store import routines
from store.routines import Routine, Sight
from store.tables import audit, select_record
from store.tables import routines as routines_table
from store.transaction import Tx

Action = Literal[
    "created", "edited", "paused", "resumed", "deleted", "restored", "transferred", "rotated", "connected",
    "disconnected", "approved", "rejected", "cancelled", "replayed", "skipped", "retired", "scheduled",
]  # fmt: skip


@dataclass(frozen=True, slots=True)
class Change:
    id: int
    at: float
    by: str | None
    action: Action
    subject: str
    home: str | None
    detail: str
    """It names fields, and never holds their values."""


def record(tx: Tx, by: str | None, action: Action, routine: Routine | int, detail: str = "") -> None:
    routine = routines.by_id(tx, [routine])[routine] if isinstance(routine, int) else routine
    row = {"subject": routine.first_handle, "routine_id": routine.id, "detail": detail}
    tx.run(insert(audit), at=tx.now, by=by, action=action, **row)


def record_other(tx: Tx, by: str | None, action: Action, subject: str, home: str | None, detail: str = "") -> None:
    """For what is no routine. Whoever can read `home` sees it; with none, admins do."""
    tx.run(insert(audit), at=tx.now, by=by, action=action, subject=subject, home=home, detail=detail)


def page(tx: Tx, of: int | Sight | None, before: int | None, most: int, *, admin: bool = False) -> list[Change]:
    """Newest first: of one routine, of what a person may see, or of all."""
    query = select_record(audit, Change).order_by(audit.c.id.desc()).limit(most)
    if before is not None:
        query = query.where(audit.c.id < before)
    if isinstance(of, Sight):
        its_routine = select(routines_table.c.id).where(routines_table.c.id == audit.c.routine_id)
        seen = [its_routine.where(routines.seen_with(of)).exists(), audit.c.home.in_(of.homes)]
        query = query.where(or_(*seen, *([audit.c.routine_id.is_(None) & audit.c.home.is_(None)] if admin else [])))
    elif of is not None:
        query = query.where(audit.c.routine_id == of)
    return [Change(*row) for row in tx.run(query)]
