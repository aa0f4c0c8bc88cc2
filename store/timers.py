"""Everything that happens later is a row here. Firing a timer and moving it on are one transaction."""

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any, Literal, NamedTuple

from sqlalchemy import bindparam, delete, func, select, text, update

from store import lanes
from store.among import among
from store.columns import Json
from store.tables import outbox, timers
from store.transaction import Tx

TimerKind = Literal[
    "tick", "lane", "reminder", "expiry", "failures", "debounce", "check", "expect", "quiet", "followup", "resume",
    "shift", "shift_end", "morning",
]  # fmt: skip


class Timer(NamedTuple):
    kind: TimerKind
    key: str
    due_at: float
    payload: Any = None


Handler = Callable[[Tx, list[Timer]], None]
"""Acts on due timers of one kind. Each is gone unless the handler puts it back."""

# The same words mean the same to both databases.
_PUT = text(
    "INSERT INTO timers (kind, key, due_at, payload) VALUES (:kind, :key, :due_at, :payload) "
    "ON CONFLICT (kind, key) DO UPDATE SET due_at = excluded.due_at, payload = excluded.payload"
).bindparams(bindparam("payload", type_=Json))
_named = (timers.c.kind == bindparam("of_kind"), among(timers.c.key, "keys"))
_is_due = timers.c.due_at <= bindparam("now")
_GET = select(timers).where(*_named)
_DROP = delete(timers).where(*_named)
_DUE = select(timers.c.kind, timers.c.key).where(_is_due).order_by(timers.c.due_at).limit(bindparam("most"))
_TAKE = delete(timers).where(*_named, _is_due).returning(timers)
_EARLIEST = select(func.min(timers.c.due_at))


def put(tx: Tx, new: Sequence[Timer]) -> None:
    if new:
        tx.run_each(_PUT, [timer._asdict() for timer in new])
        soonest = min(timer.due_at for timer in new)
        tx.effects.earliest_timer = min(soonest, tx.effects.earliest_timer or soonest)
        if any(timer.kind == "lane" for timer in new):
            lanes.note_wait(tx)


def get(tx: Tx, kind: TimerKind, keys: Collection[str]) -> dict[str, Timer]:
    return {row.key: Timer(*row) for row in tx.run(_GET, of_kind=kind, keys=list(keys))}


def drop(tx: Tx, kind: TimerKind, keys: Collection[str]) -> None:
    tx.run(_DROP, of_kind=kind, keys=list(keys))


def due(tx: Tx, most: int) -> list[tuple[TimerKind, str]]:
    return [(kind, key) for kind, key in tx.run(_DUE, now=tx.now, most=most)]


def earliest(tx: Tx) -> float | None:
    due_at: float | None = tx.run(_EARLIEST).scalar()
    return due_at


def fire(tx: Tx, handlers: Mapping[TimerKind, Handler], names: Sequence[tuple[TimerKind, str]]) -> None:
    """Fire those of the named timers that are still due: someone else may have moved or fired them."""
    for kind in dict.fromkeys(kind for kind, _ in names):
        keys = [key for of_kind, key in names if of_kind == kind]
        if taken := [Timer(*row) for row in tx.run(_TAKE, of_kind=kind, keys=keys, now=tx.now).all()]:
            handlers[kind](tx, taken)


def postpone(tx: Tx, kind: TimerKind, key: str, seconds: float) -> None:
    tx.run(update(timers).where(*_named).values(due_at=tx.now + seconds), of_kind=kind, keys=[key])


def rewind(tx: Tx) -> None:
    """A tick or a follow-up is for a time on the clock. A retry or a pace is for a while, so it goes back with it."""
    if seconds := lanes.seconds_set_back(tx):
        lanes.rewind(tx, seconds)
        tx.run(update(timers).where(timers.c.kind == "lane").values(due_at=timers.c.due_at - seconds))
        backing_off = update(outbox).where(outbox.c.lane.is_not(None), outbox.c.not_before > tx.now)
        tx.run(backing_off.values(not_before=outbox.c.not_before - seconds))


def wake_lanes(tx: Tx, fired: list[Timer]) -> None:
    lanes.wake(tx, [timer.key for timer in fired])
