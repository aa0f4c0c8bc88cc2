"""What became of each event, and the room that their bodies take.

An event that must be found again by itself sits on a shelf: one that was paused or capped, the latest of
a burst that is being debounced, or a refused request.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from sqlalchemy import ColumnElement, bindparam, delete, exists, func, insert, select, update

from store import routines, timers
from store.durations import DAY
from store.routines import Routine
from store.tables import events, runs
from store.timers import Timer
from store.transaction import Tx

Fate = Literal["ran", "filtered", "duplicate", "debounced", "paused", "capped", "refused"]

REFUSALS_KEPT = 5
OFFER_SECONDS = 7 * DAY
"""How long after a resume the events of the pause are still protected."""
# A burst that never ends would otherwise never run.
_LONGEST_BURST, _SHORTEST_LONGEST_BURST = 10, 60
_BODIES_A_PASS = 1000
_MOST_COUNTED = 10_000


@dataclass(slots=True)
class Received:
    id: int
    routine_id: int
    source: str
    outcome: Fate
    reason: str | None
    label: str | None
    thread: tuple[str, str] | None
    created_at: float
    size: int
    has_body: bool
    run_id: int | None
    run_status: str | None


class Refused(NamedTuple):
    routine_id: int
    source: str
    reason: str


class Debounce(NamedTuple):
    key: str
    seconds: float


_its_runs = select(runs.c.id).where(runs.c.event_id == events.c.id, runs.c.tested_in.is_(None))
_last = _its_runs.order_by(runs.c.id.desc()).limit(1)
_RECEIVED = select(
    *(
        events.c[name]
        for name in ("id", "routine_id", "source", "outcome", "reason", "label", "thread", "created_at", "size")
    ),
    events.c.body.is_not(None),
    _last.scalar_subquery(),
    _last.with_only_columns(runs.c.status).scalar_subquery(),
)
_ADD = insert(events).inline()
_CHANGE = update(events).where(events.c.id == bindparam("event_id"))


def get(tx: Tx, event_id: int) -> Received | None:
    row = tx.run(_RECEIVED.where(events.c.id == event_id)).first()
    return Received(*row) if row else None


def page(tx: Tx, routine_id: int, before: int | None, most: int) -> list[Received]:
    query = _RECEIVED.where(events.c.routine_id == routine_id).order_by(events.c.id.desc()).limit(most)
    return [Received(*row) for row in tx.run(query if before is None else query.where(events.c.id < before))]


def beginning(tx: Tx, event_id: int, size: int) -> tuple[dict[str, str], bytes]:
    """Its headers and the start of its body."""
    row = tx.run(select(events.c.headers, func.substr(events.c.body, 1, size)).where(events.c.id == event_id)).one()
    return row[0], bytes(row[1] or b"")


def passed_over(tx: Tx, routine_id: int, shelf: str, most: int = _MOST_COUNTED, after: int = 0) -> list[int]:
    """Oldest first, those that were `paused` or `capped`, and that nobody has replayed."""
    query = select(events.c.id).where(*_shelved(routine_id, shelf), events.c.id > after, events.c.body.is_not(None))
    return list(tx.run(query.order_by(events.c.id).limit(most)).scalars())


def mark(tx: Tx, event_ids: Collection[int], outcome: Fate, reason: str | None, shelf: str | None = None) -> None:
    tx.run_each(
        _CHANGE, [{"event_id": each, "outcome": outcome, "reason": reason, "shelf": shelf} for each in event_ids]
    )


def refuse(tx: Tx, refusals: list[Refused]) -> None:
    """Anyone can send these, so only the latest few are kept, without bodies."""
    for routine_id in sorted({refusal.routine_id for refusal in refusals}):
        latest = [refusal for refusal in refusals if refusal.routine_id == routine_id][-REFUSALS_KEPT:]
        fixed = {"outcome": "refused", "shelf": "refused", "created_at": tx.now, "headers": {}, "size": 0}
        tx.run_each(_ADD, [{**refusal._asdict(), **fixed} for refusal in latest])
        older = select(events.c.id).where(*_shelved(routine_id, "refused")).order_by(events.c.id.desc())
        tx.run(delete(events).where(events.c.id.in_(older.offset(REFUSALS_KEPT))))


def hold(tx: Tx, held: Sequence[tuple[int, int, Debounce]]) -> None:
    """Make each event (by routine and id) the latest of its burst, and start the wait again."""
    if not held:
        return
    keys = [f"{routine_id}:{debounce.key}" for routine_id, _, debounce in held]
    bursts, replaced = timers.get(tx, "debounce", keys), []
    for key, (_, event_id, debounce) in zip(keys, held, strict=True):
        payload: dict[str, Any] = {"event": event_id, "began": tx.now}
        if burst := bursts.get(key):
            replaced.append(burst.payload["event"])
            payload["began"] = burst.payload["began"]
        latest = payload["began"] + max(_LONGEST_BURST * debounce.seconds, _SHORTEST_LONGEST_BURST)
        bursts[key] = Timer("debounce", key, min(tx.now + debounce.seconds, latest), payload)
    mark(tx, replaced, "debounced", "A later event of the same burst took its place.")
    timers.put(tx, list(bursts.values()))


def make_room(tx: Tx, routine: Routine, size: int, most: int) -> bool:
    """Drop the oldest bodies that nothing needs until `size` more bytes fit. The caller saves `routine`'s counters."""
    if routine.inbox_bytes + size <= most:
        return True
    keeps_paused = not routine.active or tx.now - (routine.resumed_at or 0) < OFFER_SECONDS
    spare = select(events.c.id, events.c.size).where(
        events.c.routine_id == routine.id,
        events.c.body.is_not(None),
        func.coalesce(events.c.shelf, "").not_in(["debouncing", *(["paused"] if keeps_paused else [])]),
        ~exists().where(runs.c.event_id == events.c.id, runs.c.finished_at.is_(None)),
    )
    while routine.inbox_bytes + size > most:
        dropped = []
        for event_id, freed in tx.run(spare.order_by(events.c.id).limit(_BODIES_A_PASS)).all():
            dropped.append(event_id)
            routine.inbox_bytes -= freed
            if routine.inbox_bytes + size <= most * 0.99:  # a little more than it must, so that this is seldom
                break
        if not dropped:
            return False
        tx.run(update(events).where(events.c.id.in_(dropped)).values(body=None, shelf=None))
    return True


def forget(tx: Tx, *conditions: ColumnElement[bool]) -> None:
    """Delete events, and give their room back."""
    gone = tx.run(
        delete(events).where(*conditions).returning(events.c.routine_id, events.c.size, events.c.body.is_not(None))
    ).all()
    found = routines.lock(tx, {routine_id for routine_id, _, _ in gone})
    for routine_id, size, had_body in gone:
        found[routine_id].inbox_bytes -= size if had_body else 0
    routines.save_counters(tx, found.values())


def _shelved(routine_id: int, shelf: str) -> tuple[ColumnElement[bool], ...]:
    return events.c.routine_id == routine_id, events.c.shelf == shelf
