"""What started a run, or might have: a webhook request exactly as it came, a channel message or a check's finding."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from sqlalchemy import select

from store.among import among
from store.definition import Definition
from store.tables import events
from store.transaction import Tx

Source = Literal["webhook", "channel", "condition", "ticket", "chat"]

_THREADS = select(events.c.id, events.c.thread).where(among(events.c.id, "ids"))


@dataclass(frozen=True, slots=True)
class Event:
    headers: dict[str, str]
    body: bytes
    """For any source but a webhook, the event's fields as JSON."""
    source: Source = "webhook"


def get(tx: Tx, event_id: int) -> Event:
    return Event(*tx.run(select(events.c.headers, events.c.body, events.c.source).where(events.c.id == event_id)).one())


def received_at(tx: Tx, event_id: int) -> float | None:
    at: float | None = tx.run(select(events.c.created_at).where(events.c.id == event_id)).scalar()
    return at


def threads(tx: Tx, event_ids: Collection[int]) -> dict[int, tuple[str, str]]:
    """The channel and the thread of those that are messages."""
    found = tx.run(_THREADS, ids=list(event_ids)) if event_ids else ()
    return {event_id: (thread[0], thread[1]) for event_id, thread in found if thread}


def belongs(definition: Definition, source: str, thread: Sequence[str] | None) -> bool:
    """Whether the routine's trigger of today could have brought it. One from before may be private to other people."""
    return source == definition.trigger and (
        not definition.channel or bool(thread and thread[0] == definition.channel.source)
    )


class Past(NamedTuple):
    id: int
    outcome: str
    created_at: float
    label: str | None


def recent(tx: Tx, routine_id: int, definition: Definition) -> list[Past]:
    """The last few that can be run again, newest first."""
    query = select(*(events.c[name] for name in (*Past._fields, "source", "thread"))).where(
        events.c.routine_id == routine_id, events.c.body.is_not(None)
    )
    rows = tx.run(query.order_by(events.c.id.desc()).limit(200))
    return [Past(*row[:-2]) for row in rows if belongs(definition, *row[-2:])]


def latest(tx: Tx, routine_id: int, definition: Definition) -> int | None:
    """For a test: the newest that passed the filter, or else the newest of the last few."""
    found = recent(tx, routine_id, definition)
    passed = [each for each in found if each.outcome not in ("filtered", "duplicate")]
    return (passed or found)[0].id if found else None
