"""What runs cost. A routine's month is a counter, and months are those of UTC."""

from datetime import UTC, datetime

from sqlalchemy import bindparam, case, select, update

from store import routines, totals
from store.routines import Routine
from store.tables import routines as routines_table
from store.tables import runs
from store.transaction import Tx

_RUNS_AVERAGED = 20

_so_far = case((routines_table.c.month == bindparam("this_month"), routines_table.c.month_usd), else_=0.0)
_CHARGE = (
    update(routines_table)
    .where(routines_table.c.id == bindparam("payer"))
    .values(month=bindparam("this_month"), month_usd=_so_far + bindparam("usd"))
)


def dollars(amount: float) -> str:
    """Small amounts keep two digits that mean something."""
    if amount >= 0.1 or not amount:
        return f"${amount:,.2f}"
    decimals = min(1 - int(f"{amount:e}".partition("e")[2]), 6)
    return f"${amount:.{decimals}f}".rstrip("0").ljust(5, "0")


def charge(tx: Tx, routine_id: int, usd: float) -> None:
    tx.run(_CHARGE, payer=routine_id, this_month=_month_of(tx.now), usd=usd)
    totals.add(tx, "spent", {"usd": usd})


def this_month(routine: Routine, now: float) -> float:
    return routine.month_usd if routine.month == _month_of(now) else 0


def over_budget(routine: Routine, now: float) -> str | None:
    """Why it may spend no more, if it may not."""
    if routine.budget is None or (spent := this_month(routine, now)) < routine.budget:
        return None
    return f"It has spent {dollars(spent)} this month, and its cap is {dollars(routine.budget)} (`caps.usd_per_month`)."


def stopped(tx: Tx, routine_id: int) -> str | None:
    return over_budget(routines.by_id(tx, [routine_id])[routine_id], tx.now)


def recent(tx: Tx, routine_id: int) -> list[tuple[float, float | None]]:
    """When its latest real runs began and what they cost, newest first."""
    query = select(runs.c.created_at, runs.c.usd).where(
        runs.c.routine_id == routine_id, runs.c.tested_in.is_(None), runs.c.finished_at.is_not(None)
    )
    return [(at, usd) for at, usd in tx.run(query.order_by(runs.c.id.desc()).limit(_RUNS_AVERAGED))]


def _month_of(at: float) -> int:
    day = datetime.fromtimestamp(at, UTC)
    return day.year * 12 + day.month
