"""Where each condition stands: its baseline, and how its last check went."""

from collections.abc import Collection
from dataclasses import asdict, dataclass
from typing import Any

from sqlalchemy import bindparam, delete, func, insert, select, update

from store.among import among
from store.tables import checks, select_record
from store.transaction import Tx


@dataclass(slots=True)
class Standing:
    routine_id: int
    subject: str
    """A digest of what is watched, and since when. With another, the baseline no longer holds."""
    revision: int = 0
    wanted: bool = False
    """Whether a check is due."""
    checked_at: float | None = None
    saw: str | None = None
    error: str | None = None
    failures: int = 0
    validators: Any = None
    """What tells that the baseline's page has not changed, without reading it. Unset until there is a baseline."""


_named = among(checks.c.routine_id, "ids")
_GET = select_record(checks, Standing).where(_named)
_BASELINES = _GET.with_only_columns(checks.c.routine_id, checks.c.baseline)
_WANT = update(checks).where(_named).values(wanted=True)
_CHANGE = update(checks).where(checks.c.routine_id == bindparam("of"))


def of(tx: Tx, routine_ids: Collection[int]) -> dict[int, Standing]:
    return {row[0]: Standing(*row) for row in tx.run(_GET, ids=list(routine_ids))} if routine_ids else {}


def baselines(tx: Tx, routine_ids: list[int]) -> list[bytes | None]:
    found = dict[int, bytes | None](tx.run(_BASELINES, ids=routine_ids).all())
    return [found.get(routine_id) for routine_id in routine_ids]


def want(tx: Tx, routine_ids: list[int]) -> None:
    tx.run(_WANT, ids=routine_ids)


def count_for(tx: Tx, host: str, most: int) -> int:
    some = select(checks.c.routine_id).where(checks.c.host == host).limit(most).subquery()
    return int(tx.run(select(func.count()).select_from(some)).scalar_one())


def start(tx: Tx, standing: Standing, host: str) -> None:
    drop(tx, standing.routine_id)
    tx.run(insert(checks), host=host, **asdict(standing))


def save(tx: Tx, standing: Standing, baseline: bytes | None) -> None:
    """With no baseline given, the old one stays. The caller holds the routine's row."""
    tx.run(_CHANGE, of=standing.routine_id, **asdict(standing), **({"baseline": baseline} if baseline else {}))


def drop(tx: Tx, routine_id: int) -> None:
    tx.run(delete(checks).where(checks.c.routine_id == routine_id))
