"""Which results a data endpoint may serve: those that were delivered, by a version that had `expose`."""

from typing import NamedTuple

from sqlalchemy import bindparam, func, select

from store import routines
from store.routines import Routine
from store.runs import DELIVERED
from store.tables import runs
from store.transaction import Tx

ROWS_A_PASS = 500


class Served(NamedTuple):
    """They sort in the order in which they finished."""

    finished_at: float
    run_id: int
    size: int


_size = func.length(runs.c.result)  # which neither database reads the result to learn
_its = runs.c.routine_id == bindparam("routine_id")
_GOOD = select(runs.c.version, runs.c.finished_at, runs.c.id, _size).where(
    _its,
    runs.c.id.between(bindparam("low"), bindparam("high")),
    runs.c.status.in_(DELIVERED),
    runs.c.tested_in.is_(None),
    _size.is_not(None),
)
# No index holds only good runs, so a pass first finds its ends in the index of all the routine's runs.
_ids = select(runs.c.id).where(_its).limit(ROWS_A_PASS)
_above = _ids.where(runs.c.id >= bindparam("start")).order_by(runs.c.id).subquery()
_below = _ids.where(runs.c.id <= bindparam("start")).order_by(runs.c.id.desc()).subquery()
_HIGH_END = select(func.max(_above.c.id))
_LOW_END = select(func.min(_below.c.id), func.count())


def latest(tx: Tx, routine: Routine) -> Served | None:
    run_id = routine.last_result_run
    return next(iter(_between(tx, routine.id, run_id, run_id)), None) if run_id else None


def start_of_history(tx: Tx, routine_id: int, last: Served) -> int:
    """A little above the latest result, since runs that began after it may have been approved before it."""
    return tx.run(_HIGH_END, routine_id=routine_id, start=last.run_id).scalar() or last.run_id


def pass_down(tx: Tx, routine_id: int, start: int) -> tuple[list[Served], int | None]:
    """Those among the next `ROWS_A_PASS` runs, and where to go on from."""
    low, count = tx.run(_LOW_END, routine_id=routine_id, start=start).one()
    return _between(tx, routine_id, low, start) if count else [], low - 1 if count == ROWS_A_PASS else None


def _between(tx: Tx, routine_id: int, low: int, high: int) -> list[Served]:
    rows = tx.run(_GOOD, routine_id=routine_id, low=low, high=high).all()
    definitions = routines.definitions(tx, {(routine_id, row.version) for row in rows})
    return [Served(*row[1:]) for row in rows if definitions[routine_id, row.version].expose]
