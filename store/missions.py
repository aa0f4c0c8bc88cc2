"""A run's own copy of the steps that it is held to, with the receipt of each that has passed."""

from dataclasses import dataclass, field
from typing import Literal

from pydantic import TypeAdapter
from sqlalchemy import delete, insert, select, update

from store import tickets
from store.definition import MissionChoice, Mode
from store.library import Level, Step
from store.tables import missions
from store.transaction import Tx


@dataclass(frozen=True, slots=True)
class Receipt:
    level: Level
    at: float
    how: str
    """In Watchbill's own words."""
    evidence: str = ""
    """What the check printed, the judge said or the person gave as a reason."""
    by: tuple[str, ...] = ()
    skipped: bool = False


@dataclass(slots=True)
class Entry:
    step: Step
    phase: str
    implicit: bool = False
    """The ticket's own work where nobody ticked it, or a built-in hold. It leaves no receipt."""
    added_by: str | None = None
    state: Literal["open", "passed", "inapplicable"] = "open"
    receipt: Receipt | None = None
    note: str = ""
    """Why it did not apply, or why its check last failed."""
    fingerprint: str = ""
    """Of the code, when it was settled."""

    @property
    def holds(self) -> bool:
        return self.state == "open" and not self.implicit and self.step.kind != "guidance"


@dataclass(slots=True)
class Mission:
    choice: MissionChoice
    mode: Mode
    entries: list[Entry]
    notes: list[str] = field(default_factory=list)
    """What its template named and could not have."""
    ticked: tuple[str, ...] = ()
    """The steps that a person chose for this very ticket."""
    amendable: bool = True
    """Not while missions are off."""
    account: str = ""
    run_id: int = 0
    ticket_id: int | None = None
    watcher: str | None = None
    """Who started it and is waiting for it."""
    state: Literal["running", "finished", "stopped"] = "running"
    current: str | None = None

    def entry(self, key: str) -> Entry | None:
        return next((each for each in self.entries if each.step.key == key), None)

    @property
    def shown(self) -> list[Entry]:
        return [each for each in self.entries if not each.implicit]

    @property
    def held_at(self) -> Entry | None:
        holding = [each for each in self.entries if each.holds]
        return next((each for each in holding if each.step.key == self.current), next(iter(holding), None))

    @property
    def required_open(self) -> list[Entry]:
        return [each for each in self.entries if each.holds and each.step.required]


_MISSION = TypeAdapter(Mission)


def get(tx: Tx, run_id: int | None) -> Mission | None:
    stored = tx.run(select(missions.c.content).where(missions.c.run_id == run_id)).scalar() if run_id else None
    return _MISSION.validate_json(stored) if stored else None


def begin(tx: Tx, mission: Mission, ticket: tickets.Ticket | None) -> None:
    """The caller saves the ticket. A test has none."""
    if ticket:
        if (earlier := get(tx, ticket.mission)) and earlier.state != "running":
            tx.run(delete(missions).where(missions.c.run_id == earlier.run_id))
        ticket.mission, mission.ticket_id = mission.run_id, ticket.id
    tx.run(insert(missions), run_id=mission.run_id, ticket_id=mission.ticket_id, content=_dumped(mission))


def save(tx: Tx, mission: Mission) -> None:
    tx.run(update(missions).where(missions.c.run_id == mission.run_id), content=_dumped(mission))
    if mission.ticket_id:
        tickets.touch(tx, mission.ticket_id)


def _dumped(mission: Mission) -> str:
    return _MISSION.dump_json(mission, exclude_defaults=True).decode()
