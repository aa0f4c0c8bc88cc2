"""Tickets: their cards, what blocks them, and what their workers have been told and have answered."""

from collections.abc import Collection
from dataclasses import asdict, dataclass, field
from itertools import islice
from typing import Any, NamedTuple

from sqlalchemy import delete, func, insert, select, true, update

from store import outbox, projects, routines
from store.definition import ApprovalRule, Caps, Definition
from store.notices import CardChanged
from store.outbox import Letter
from store.routines import Sight
from store.tables import blockers, select_record, tickets, turns
from store.transaction import Tx

MOST_COUNTED = 1000
_LONGEST_KEPT = 20_000


@dataclass(slots=True)
class Ticket:
    project: str
    title: str
    owner: str
    description: str = ""
    labels: list[str] = field(default_factory=list)
    assignee: str | None = None
    zone: str = "UTC"
    hosts: list[str] = field(default_factory=list)
    """Those that people typed, or that the run that made it had."""
    made_by: int | None = None
    """The routine whose run made it."""
    payer: int | None = None
    """The routine whose month its worker spends from: the first in the line of runs that led to it."""
    recurring: bool = False
    stage: str = ""
    """The key of its column."""
    plan: str | None = None
    started_by: str | None = None
    last_run: int | None = None
    mission: int | None = None
    """The run of its latest."""
    attended: bool = False
    """A failed check asks a person, also when nobody started its worker."""
    repos: list[str] = field(default_factory=list)
    routine_id: int = 0
    revision: int = 0
    drawn: int = 0
    """The revision that its card shows."""
    card_channel: str | None = None
    card_ts: str | None = None
    created_at: float = 0
    id: int = 0

    @property
    def handle(self) -> str:
        return f"T-{self.id}"

    @property
    def brief(self) -> dict[str, Any]:
        """What its worker and its checks are shown."""
        names = ("title", "description", "labels", "plan", "owner", "repos")
        return {"id": self.handle, **{name: getattr(self, name) for name in names}}

    @property
    def minders(self) -> list[str]:
        """Who hears of what its worker does unasked: the first of these who still can."""
        return [person for person in (self.assignee, self.started_by, self.owner) if person]

    def worker(self, hosts: Collection[str], caps: Caps) -> Definition:
        people = tuple(dict.fromkeys(filter(None, (self.owner, self.assignee, self.started_by))))
        return Definition(
            name=f"{self.handle} {self.title}"[:80],
            playbook=self.title,
            owner=self.owner,
            editors=(self.assignee,) if self.assignee else (),
            project=self.project,
            deliver=(self.project,),
            notify=tuple(dict.fromkeys((self.project, self.owner))),
            approval=ApprovalRule(approvers=people, channel=self.project, hold_result=False),
            timezone=self.zone,
            hosts=tuple(dict.fromkeys([*self.hosts, *hosts]))[-50:],
            caps=caps,
            timeout="2h",
        )


class Turn(NamedTuple):
    told: str
    answered: str


_ALL = select_record(tickets, Ticket)
_CARD = ("id", "drawn", "card_channel", "card_ts")


def get(tx: Tx, ticket_id: int) -> Ticket | None:
    row = tx.run(_ALL.where(tickets.c.id == ticket_id)).first()
    return Ticket(*row) if row else None


def with_card(tx: Tx, channel: str, ts: str) -> int | None:
    ticket_id: int | None = tx.run(
        select(tickets.c.id).where(tickets.c.card_ts == ts, tickets.c.card_channel == channel)
    ).scalar()
    return ticket_id


def lock(tx: Tx, ticket_id: int) -> Ticket:
    return Ticket(*tx.run(_ALL.where(tickets.c.id == ticket_id).with_for_update()).one())


def create(tx: Tx, ticket: Ticket, caps: Caps | None = None) -> Ticket:
    """In the board's first column, unless it names one that the board has."""
    project = projects.get(tx, ticket.project)
    stage = (project.column(ticket.stage) or project.columns[0]).key
    row = {**asdict(ticket), "stage": stage, "created_at": tx.now}
    del row["id"]
    made = Ticket(**row, id=tx.run(insert(tickets).returning(tickets.c.id), **row).scalar_one())
    made.routine_id = routines.create(tx, made.handle, made.worker((), caps or Caps()), None, None, "ticket")
    save(tx, made)
    return made


def save(tx: Tx, ticket: Ticket) -> None:
    """Also have its card drawn again. The caller holds its row."""
    ticket.revision += 1
    tx.run(
        update(tickets).where(tickets.c.id == ticket.id), **{k: v for k, v in asdict(ticket).items() if k not in _CARD}
    )
    routine = routines.by_id(tx, [ticket.routine_id])[ticket.routine_id]
    about = routine.about(routines.definition(tx, routine.id, routine.version))
    outbox.post(tx, [Letter(ticket.project, CardChanged(about, first=ticket.revision == 1))])


def shift(tx: Tx, ticket: Ticket, stage: str) -> None:
    """To that column, if the board has it. The caller saves it."""
    project = projects.get(tx, ticket.project)
    if project.column(stage) and stage != ticket.stage:
        if project.finished.key in (stage, ticket.stage):
            for held in held_up_by(tx, ticket.id):
                touch(tx, held)
        ticket.stage = stage


def touch(tx: Tx, ticket_id: int) -> None:
    save(tx, lock(tx, ticket_id))


def note_card(tx: Tx, ticket_id: int, revision: int, channel: str, ts: str) -> None:
    tx.run(update(tickets).where(tickets.c.id == ticket_id), drawn=revision, card_channel=channel, card_ts=ts)


def reused_by(tx: Tx, routine_id: int, project: str) -> Ticket | None:
    query = select(tickets.c.id).where(
        tickets.c.made_by == routine_id, tickets.c.recurring == true(), tickets.c.project + "" == project
    )
    ticket_id = tx.run(query.limit(1)).scalar()
    return lock(tx, ticket_id) if ticket_id else None


def page(tx: Tx, before: int | None, most: int) -> list[Ticket]:
    query = _ALL.order_by(tickets.c.id.desc()).limit(most)
    return [Ticket(*row) for row in tx.run(query if before is None else query.where(tickets.c.id < before))]


def in_column(tx: Tx, project: str, stage: str, most: int, before: int | None = None) -> tuple[int, list[Ticket]]:
    """How many there are, up to MOST_COUNTED, and the newest."""
    there = (tickets.c.project == project, tickets.c.stage == stage)
    count = select(func.count()).select_from(select(tickets.c.id).where(*there).limit(MOST_COUNTED).subquery())
    newest = _ALL.where(*there, *([tickets.c.id < before] if before else [])).order_by(tickets.c.id.desc()).limit(most)
    return tx.run(count).scalar_one(), [Ticket(*row) for row in tx.run(newest)]


def assigned_to(tx: Tx, sight: Sight, most: int) -> list[Ticket]:
    """The newest that are not in Done."""
    query = _ALL.where(tickets.c.assignee == sight.person).order_by(tickets.c.id.desc()).limit(MOST_COUNTED // 5)
    found = (Ticket(*row) for row in tx.run(query).all())
    visible = (each for each in found if each.project in sight.homes and each.stage != projects.DONE)
    return list(islice((each for each in visible if not is_done(tx, each)), most))


def is_done(tx: Tx, ticket: Ticket) -> bool:
    return ticket.stage == projects.get(tx, ticket.project).finished.key


def blocker_ids(tx: Tx, ticket_id: int) -> list[int]:
    return list(
        tx.run(
            select(blockers.c.blocker).where(blockers.c.ticket_id == ticket_id).order_by(blockers.c.blocker)
        ).scalars()
    )


def open_blockers(tx: Tx, ticket_id: int) -> list[Ticket]:
    found = (get(tx, each) for each in blocker_ids(tx, ticket_id))
    return [blocker for blocker in found if blocker and not is_done(tx, blocker)]


def held_up_by(tx: Tx, blocker: int) -> list[int]:
    return list(tx.run(select(blockers.c.ticket_id).where(blockers.c.blocker == blocker)).scalars())


def set_blocked(tx: Tx, ticket_id: int, blocker: int, blocked: bool) -> None:
    tx.run(delete(blockers).where(blockers.c.ticket_id == ticket_id, blockers.c.blocker == blocker))
    if blocked:
        tx.run(insert(blockers), ticket_id=ticket_id, blocker=blocker)


def add_turn(tx: Tx, ticket_id: int, turn: Turn) -> int:
    row = {"ticket_id": ticket_id, "told": turn.told, "answered": turn.answered[:_LONGEST_KEPT]}
    return tx.insert_numbered(turns, [row])[0]


def turns_after(tx: Tx, ticket_id: int, after: int, most: int) -> list[tuple[int, str, str]]:
    """The latest, oldest first."""
    query = select(turns.c.id, turns.c.told, turns.c.answered).where(turns.c.ticket_id == ticket_id, turns.c.id > after)
    return [tuple(row) for row in tx.run(query.order_by(turns.c.id.desc()).limit(most))][::-1]


def conversation(tx: Tx, ticket_id: int, most_characters: int) -> list[Turn]:
    """Oldest first, as many of the latest as fit. These outlive the runs that they came from."""
    query = select(turns.c.told, turns.c.answered).where(turns.c.ticket_id == ticket_id).order_by(turns.c.id.desc())
    kept: list[Turn] = []
    for told, answered in tx.run(query.limit(100)).all():
        if (most_characters := most_characters - len(told) - len(answered)) < 0:
            break
        kept.append(Turn(told, answered))
    return kept[::-1]
