"""The requests that routines received, exactly as they came."""

from dataclasses import dataclass

from sqlalchemy import select

from store.tables import events
from store.transaction import Tx


@dataclass(frozen=True, slots=True)
class Event:
    headers: dict[str, str]
    body: bytes


def get(tx: Tx, event_id: int) -> Event:
    return Event(*tx.run(select(events.c.headers, events.c.body).where(events.c.id == event_id)).one())


def received_at(tx: Tx, event_id: int) -> float | None:
    at: float | None = tx.run(select(events.c.created_at).where(events.c.id == event_id)).scalar()
    return at


def latest(tx: Tx, routine_id: int) -> int | None:
    query = select(events.c.id).where(events.c.routine_id == routine_id, events.c.body.is_not(None))
    event_id: int | None = tx.run(query.order_by(events.c.id.desc()).limit(1)).scalar()
    return event_id
