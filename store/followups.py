"""Follow-ups that have yet to fire. One that has fired is a run in the ledger, and a message to its person."""

import re
from collections.abc import Collection
from dataclasses import asdict, dataclass
from typing import Literal

from sqlalchemy import ColumnElement, delete, insert

from store import outbox, people, tickets, timers
from store.notices import About, Result
from store.outbox import Letter
from store.prose import Prose
from store.runs import Ended
from store.tables import followups, select_record
from store.timers import Timer
from store.transaction import Tx

Act = Literal["remind", "wake", "move"]

MOST_A_TICKET = 25

MENTION = re.compile(r"<(?:([@#]|!subteam\^)([A-Z0-9]+)|!(here|channel|everyone))(?:\|([^<>]*))?>")


class TooMany(Exception):
    pass


@dataclass(slots=True)
class FollowUp:
    person: str
    """Who made it, or for a run's own, who minded the ticket then."""
    at: float
    zone: str
    action: Act
    message: str
    """For a move, the column's name when it was made. Unless it is `made_by` a run, its person typed each mention."""
    ticket_id: int | None = None
    stage: str | None = None
    unless_done: bool = False
    made_by: str | None = None
    """The name of the worker or routine that made it, if no person did."""
    depth: int = 0
    channel: str | None = None
    thread_ts: str | None = None
    id: int = 0

    @property
    def handle(self) -> str:
        return f"F-{self.id}"

    @property
    def quiet_message(self) -> str:
        """With names for its mentions, so that it pings nobody."""
        return MENTION.sub(
            lambda found: ("#" if found[1] == "#" else "@") + (found[3] or found[4] or found[2]).removeprefix("@"),
            self.message,
        )


_ALL = select_record(followups, FollowUp)


def get(tx: Tx, ids: Collection[int]) -> list[FollowUp]:
    return _soonest(tx, len(ids), followups.c.id.in_(ids))


def of_ticket(tx: Tx, ticket_id: int) -> list[FollowUp]:
    return _soonest(tx, MOST_A_TICKET, followups.c.ticket_id == ticket_id)


def of_person(tx: Tx, person: str, skip: int, most: int) -> list[FollowUp]:
    return _soonest(tx, most, followups.c.person == person, skip=skip)


def page(tx: Tx, before: int | None, most: int) -> list[FollowUp]:
    query = _ALL.order_by(followups.c.id.desc()).limit(most)
    return [FollowUp(*row) for row in tx.run(query if before is None else query.where(followups.c.id < before))]


def add(tx: Tx, new: FollowUp) -> FollowUp:
    if new.ticket_id:
        tickets.touch(tx, new.ticket_id)  # which also holds its row while they are counted
        if len(of_ticket(tx, new.ticket_id)) >= MOST_A_TICKET:
            raise TooMany(f"T-{new.ticket_id} has {MOST_A_TICKET} follow-ups, which is the limit. Cancel one first.")
    row = {name: value for name, value in asdict(new).items() if name != "id"}
    made = FollowUp(**row, id=tx.run(insert(followups).returning(followups.c.id), **row).scalar_one())
    timers.put(tx, [Timer("followup", str(made.id), made.at)])
    return made


def take(tx: Tx, followup: FollowUp) -> bool:
    """Remove it, to fire or to cancel it. False if someone else just has."""
    if not tx.run(delete(followups).where(followups.c.id == followup.id)).rowcount:
        return False
    timers.drop(tx, "followup", [str(followup.id)])
    if followup.ticket_id:
        tickets.touch(tx, followup.ticket_id)
    return True


def record(
    tx: Tx, followup: FollowUp, person: str, status: Ended, words: Prose, *, late: bool, tell: bool = True
) -> None:
    """Put it in the ledger as a run of that person's own, and tell them, in its thread if it was made in one."""
    routine_id, run_id = people.record(
        tx, person, "followup", status, words.text, late=late, ticket_id=followup.ticket_id
    )
    if tell:
        about = About(routine_id, followup.handle, f"Follow-up {followup.handle}", person)
        result = Result(about, run_id, words, late_for=followup.at if late else None, thread_ts=followup.thread_ts)
        outbox.post(tx, [Letter(followup.channel or person, result, run_id)])


def _soonest(tx: Tx, most: int, *conditions: ColumnElement[bool], skip: int = 0) -> list[FollowUp]:
    query = _ALL.where(*conditions).order_by(followups.c.at, followups.c.id).offset(skip).limit(most)
    return [FollowUp(*row) for row in tx.run(query)]
