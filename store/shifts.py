"""Night Shift: tickets that start when an account's usage resets. A row lasts until its morning message."""

from dataclasses import asdict, dataclass
from datetime import datetime, time, timedelta
from zoneinfo import ZoneInfo

from sqlalchemy import ColumnElement, delete, insert, select, update

from store import audit, people, tickets, timers
from store.definition import MissionChoice
from store.prose import Prose
from store.tables import preferences, select_record, shifts
from store.timers import Timer
from store.transaction import Tx

USUAL_MORNING = "08:00"
LONGEST = "8h"


@dataclass(slots=True)
class Shift:
    ticket_id: int
    person: str
    zone: str
    account: str
    choice: MissionChoice
    at: float
    postponed: int = 0
    run_id: int | None = None
    trouble: str | None = None
    """Why it could not start, or go on."""
    id: int = 0

    @property
    def pending(self) -> bool:
        return self.run_id is None and self.trouble is None


def get(tx: Tx, shift_id: int) -> Shift | None:
    return next(iter(_where(tx, shifts.c.id == shift_id)), None)


def pending_for(tx: Tx, ticket_id: int) -> Shift | None:
    return next((each for each in _where(tx, shifts.c.ticket_id == ticket_id) if each.pending), None)


def of_person(tx: Tx, person: str) -> list[Shift]:
    return _where(tx, shifts.c.person == person)


def add(tx: Tx, new: Shift) -> None:
    row = {name: getattr(new, name) for name in asdict(new) if name != "id"}
    (new.id,) = tx.insert_numbered(shifts, [row])
    save(tx, new)


def save(tx: Tx, shift: Shift) -> None:
    changes = {name: getattr(shift, name) for name in ("at", "postponed", "run_id", "trouble")}
    tx.run(update(shifts).where(shifts.c.id == shift.id), **changes)
    if shift.pending:
        timers.put(tx, [Timer("shift", str(shift.id), shift.at)])
    tickets.touch(tx, shift.ticket_id)


def remove(tx: Tx, shift: Shift) -> None:
    tx.run(delete(shifts).where(shifts.c.id == shift.id))
    if shift.pending:
        timers.drop(tx, "shift", [str(shift.id)])
        tickets.touch(tx, shift.ticket_id)


def call_off(tx: Tx, shift: Shift, by: str | None, why: str) -> None:
    """Whoever scheduled it is told, unless it was their own doing."""
    remove(tx, shift)
    audit.record(tx, by, "cancelled", tickets.lock(tx, shift.ticket_id).routine_id, "its Night Shift")
    if by != shift.person:
        people.tell(tx, shift.person, "Night Shift", Prose(f"T-{shift.ticket_id} will not start at the reset. {why}"))


def morning_of(tx: Tx, person: str) -> str:
    return tx.run(select(preferences.c.morning).where(preferences.c.person == person)).scalar() or USUAL_MORNING


def set_morning(tx: Tx, person: str, zone: str, morning: str) -> None:
    tx.run(delete(preferences).where(preferences.c.person == person))
    tx.run(insert(preferences), person=person, morning=morning)
    if timers.get(tx, "morning", [person]):
        timers.put(tx, [Timer("morning", person, next_morning(tx, person, zone, tx.now))])


def expect_morning(tx: Tx, person: str, zone: str) -> None:
    if not timers.get(tx, "morning", [person]):
        timers.put(tx, [Timer("morning", person, next_morning(tx, person, zone, tx.now))])


def next_morning(tx: Tx, person: str, zone: str, after: float) -> float:
    today, at = datetime.fromtimestamp(after, ZoneInfo(zone)), time.fromisoformat(morning_of(tx, person))
    mornings = (datetime.combine(today + timedelta(days), at, today.tzinfo).timestamp() for days in range(3))
    return next(each for each in mornings if each > after)


def _where(tx: Tx, condition: ColumnElement[bool]) -> list[Shift]:
    return [Shift(*row) for row in tx.run(select_record(shifts, Shift).where(condition).order_by(shifts.c.id))]
