"""Tickets and their boards. Any full member who can read a project can work in it."""

import re
import zlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Annotated, Any, NamedTuple, TypeVar

from pydantic import BaseModel, StringConstraints

from bot.actions import fields, repos, running
from bot.actions.desk import Actor, Desk, NotFound, Refusal, id_of
from bot.actions.projects import project_for
from bot.actions.references import resolve
from playbooks import access
from playbooks import tickets as rules
from playbooks.access import Person
from playbooks.connections.hosts import hosts_named_in
from playbooks.missions.shipping import WAITING_FOR_CI
from store import (
    advisories,
    audit,
    drafts,
    followups,
    missions,
    outcomes,
    projects,
    routines,
    runs,
    shifts,
    tickets,
    worktrees,
)
from store.definition import Line, Lines, Words
from store.followups import FollowUp
from store.missions import Mission
from store.projects import Column, Project
from store.runs import Run
from store.shifts import Shift
from store.tickets import Ticket
from store.transaction import Tx
from store.worktrees import Standing

Result = TypeVar("Result")
Reference = str | int

TICKET_ID = re.compile(r"#?t[-–‑]?0*([0-9]{1,9})", re.IGNORECASE)


class _Words(BaseModel):
    title: Annotated[Line, StringConstraints(max_length=200)]
    description: Annotated[Words, StringConstraints(max_length=20_000)] = ""
    labels: Lines = ()


class NewTicket(_Words):
    project: Line
    owner: Line
    assignee: Line | None = None
    attended: bool = False
    repos: Lines = ()


class Hold(NamedTuple):
    step_key: str
    label: str
    implicit: bool
    """It is a hold of Watchbill's own, and no step of a mission."""


@dataclass(slots=True)
class Card:
    ticket: Ticket
    project: Project
    blockers: list[Ticket]
    upcoming: list[FollowUp]
    last_run: Run | None
    made_by: str | None
    mission: Mission | None
    shift: Shift | None
    pulls: list[Standing]

    @property
    def hold(self) -> Hold | None:
        if self.mission and (held := self.mission.held_at):
            let_go = self.mission.state == "stopped" and self.column.key in (projects.REVIEW, self.project.finished.key)
            return None if let_go else Hold(held.step.key, held.step.label, implicit=False)
        if self.last_run and self.last_run.status == "waiting":
            if not self.last_run.reason:
                return Hold("approval", "Waiting for a person", implicit=True)
            for_ci = self.last_run.reason.startswith(WAITING_FOR_CI)
            return Hold(*(("ci-green", WAITING_FOR_CI) if for_ci else ("reset", "Waiting for a reset")), implicit=True)
        return None

    @property
    def column(self) -> Column:
        return self.project.column(self.ticket.stage) or self.project.columns[0]

    @property
    def working(self) -> bool:
        return bool(self.last_run and self.last_run.finished_at is None)


def card_of(tx: Tx, ticket_id: int) -> Card | None:
    if (ticket := tickets.get(tx, ticket_id)) is None:
        return None
    maker = routines.by_id(tx, [ticket.made_by])[ticket.made_by].first_handle if ticket.made_by else None
    mission = missions.get(tx, ticket.mission)
    going = mission if mission and mission.state == "running" else None
    # A message to the worker may have been answered while its mission waits.
    last_run = runs.get(tx, going.run_id if going else ticket.last_run) if ticket.last_run else None
    project = projects.get(tx, ticket.project)
    return Card(
        ticket,
        project,
        tickets.open_blockers(tx, ticket_id),
        followups.of_ticket(tx, ticket_id),
        last_run,
        maker,
        mission,
        shifts.pending_for(tx, ticket_id),
        [each for _, each in worktrees.of_ticket(tx, ticket_id).values() if each.pull] if ticket.repos else [],
    )


async def find(desk: Desk, actor: Actor, reference: Reference) -> Card:
    if isinstance(reference, str):
        if not (number := TICKET_ID.fullmatch(reference) or TICKET_ID.fullmatch(f"t{reference}")):
            raise NotFound(f"“{reference[:100]}” is not a ticket's ID, which looks like T-12.")
        reference = int(number[1])
    card = await desk.database.read(card_of, reference)
    if card is None or (actor and card.ticket.project not in await desk.directory.readable_by(actor)):
        raise NotFound(f"There is no ticket T-{reference}.")
    return card


async def find_to_change(desk: Desk, actor: Actor, reference: Reference) -> Card:
    card = await find(desk, actor, reference)
    if actor and not actor.full_member:
        raise Refusal(f"Only full members of this workspace can work on {card.ticket.handle}.")
    return card


async def page(desk: Desk, before: int | None, most: int) -> list[Card]:
    def read(tx: Tx) -> list[Card]:
        return [card for ticket in tickets.page(tx, before, most) if (card := card_of(tx, ticket.id))]

    return await desk.database.read(read)


async def checked(desk: Desk, actor: Actor, given: Mapping[str, Any]) -> Ticket:
    new = fields.read(NewTicket, {**({"owner": actor.id} if actor else {}), **given})
    project = await project_for(desk, actor, new.project, "create tickets")
    owner = await _colleague(desk, "owner", new.owner, project)
    assignee = await _colleague(desk, "assignee", new.assignee, project) if new.assignee else None
    ticket = Ticket(
        project,
        new.title,
        owner.id,
        new.description,
        list(new.labels),
        assignee.id if assignee else None,
        owner.zone or "UTC",
        attended=new.attended,
        repos=[repo.name for repo in await repos.named(desk, project, new.repos)],
    )
    rules.trust_hosts_in(ticket, f"{new.title}\n{new.description}")
    return ticket


async def create(desk: Desk, actor: Actor, new: Ticket) -> Card:
    def write(tx: Tx) -> int:
        ticket = tickets.create(tx, new)
        audit.record(tx, id_of(actor), "created", ticket.routine_id)
        _tell_assignee(tx, ticket, ticket.owner, "when it was made")
        return ticket.id

    return await find(desk, None, await desk.database.write_first(write))


def fingerprints(ticket: Ticket) -> dict[str, int]:
    """Of what the edit form shows, to tell later who changed what."""
    return {name: zlib.crc32(repr(getattr(ticket, name)).encode()) for name in _Words.model_fields}


async def edit(
    desk: Desk, actor: Actor, reference: Reference, given: Mapping[str, Any], seen: Mapping[str, int]
) -> None:
    """Only what differs from the ticket as it was `seen` is written, so that a colleague's edit is never undone."""
    new = fields.read(_Words, given)

    def apply(tx: Tx, ticket: Ticket) -> None:
        typed = replace(ticket, title=new.title, description=new.description, labels=list(new.labels))
        before, theirs, mine = _hosts_in(ticket), fingerprints(ticket), fingerprints(typed)
        for name in (name for name in mine if mine[name] != seen[name]):
            if theirs[name] not in (seen[name], mine[name]):
                raise Refusal(
                    "Someone else has changed this since you opened the form. Copy your text, and open it again.", name
                )
            setattr(ticket, name, getattr(typed, name))
        # What a run wrote does not become a person's by being left as it is.
        after = _hosts_in(ticket)
        ticket.hosts = [*(host for host in ticket.hosts if host not in before - after), *sorted(after - before)][-50:]
        rules.align_worker(tx, ticket)
        tickets.save(tx, ticket)

    await change(desk, actor, await find_to_change(desk, actor, reference), apply)


def _hosts_in(ticket: Ticket) -> set[str]:
    return set(hosts_named_in(f"{ticket.title}\n{ticket.description}"))


def column_named(card: Card, name: str) -> Column:
    """`to` may be the word before the name, or a part of it."""
    words = " ".join(name.split())
    for reading in (words, re.sub("^to ", "", words, flags=re.IGNORECASE)):
        if column := card.project.named(reading) or card.project.named(reading.strip("\"'`.“”")):
            return column
    names = ", ".join(column.name for column in card.project.columns)
    raise Refusal(f"The board of {card.ticket.handle} has no column “{name[:100]}”. It has {names}.", "column")


async def move(desk: Desk, actor: Actor, reference: Reference, *, name: str = "", key: str | None = None) -> str:
    card = await find_to_change(desk, actor, reference)
    stage, by = key or column_named(card, name).key, actor.id if actor else None
    return await change(
        desk, actor, card, lambda tx, ticket: rules.move(tx, ticket, stage, by, has_model=desk.has_model)
    )


async def wake(desk: Desk, person: Person, reference: Reference, message: str) -> None:
    await change(
        desk,
        person,
        await _with_worker(desk, person, reference),
        lambda tx, ticket: rules.wake(tx, ticket, message, person.id),
    )


async def stop(desk: Desk, actor: Actor, reference: Reference) -> Ticket:
    card = await find_to_change(desk, actor, reference)
    if card.working and card.last_run and card.last_run.routine_id != card.ticket.routine_id:
        await running.cancel(desk, actor, card.last_run.id)  # a routine's run, and so by its rules
        return card.ticket
    reason = f"Stopped by @{actor.name}." if actor else "Stopped through the API."

    def write(tx: Tx) -> int:
        if stopped := outcomes.cancel(tx, runs.unfinished_ids(tx, card.ticket.routine_id), id_of(actor), reason):
            audit.record(tx, id_of(actor), "cancelled", card.ticket.routine_id, "its worker's turns")
        return stopped

    if not await desk.database.write_first(write):
        raise Refusal(f"The worker of {card.ticket.handle} is not at work.")
    return card.ticket


async def assign(desk: Desk, actor: Actor, reference: Reference, to: str | None) -> Ticket:
    card = await find_to_change(desk, actor, reference)
    assignee = (await _colleague(desk, "assignee", to, card.ticket.project)).id if to else None

    def apply(tx: Tx, ticket: Ticket) -> Ticket:
        if ticket.assignee != assignee:
            ticket.assignee = assignee
            rules.align_worker(tx, ticket)
            tickets.save(tx, ticket)
            _tell_assignee(tx, ticket, actor.id if actor else None, f"by @{actor.name}" if actor else "through the API")
        return ticket

    return await change(desk, actor, card, apply)


async def block(
    desk: Desk, actor: Actor, reference: Reference, by: Reference, *, blocked: bool = True
) -> tuple[Ticket, Ticket]:
    card, blocker = await find_to_change(desk, actor, reference), (await find(desk, actor, by)).ticket

    def apply(tx: Tx, ticket: Ticket) -> None:
        if blocked:
            rules.block(tx, ticket, blocker)
        else:
            tickets.set_blocked(tx, ticket.id, blocker.id, False)
            tickets.save(tx, ticket)

    await change(desk, actor, card, apply)
    return card.ticket, blocker


async def recurring_draft(desk: Desk, person: Person, reference: Reference) -> str:
    """A routine's form, filled with its plan or else its description."""
    ticket = (await find_to_change(desk, person, reference)).ticket
    filled: dict[str, Any] = {
        "name": ticket.title[:80],
        "kind": "markdown",
        "playbook": ticket.plan or ticket.description or ticket.title,
    }
    filled |= {"schedule": "every monday at 09:00", "project": ticket.project, "repos": ticket.repos}
    filled |= {"autonomy": "propose"} if ticket.repos else {}
    return await desk.database.write_first(drafts.keep, person.id, {"fields": {**filled, "deliver": [ticket.project]}})


def _tell_assignee(tx: Tx, ticket: Ticket, by: str | None, how: str) -> None:
    if ticket.assignee not in (None, by):
        routine = routines.by_id(tx, [ticket.routine_id])[ticket.routine_id]
        advisories.tell(tx, routine, "assigned", how, [ticket.assignee or ""])


async def _with_worker(desk: Desk, actor: Actor, reference: Reference) -> Card:
    card = await find_to_change(desk, actor, reference)
    if not desk.has_model:
        raise Refusal(rules.NO_MODEL)
    return card


async def _colleague(desk: Desk, field: str, reference: str, project: str) -> Person:
    (person,) = await resolve(desk.directory, field, [reference], "person")
    assert isinstance(person, Person)
    if not await access.may_work_in(desk.directory, person, project):
        raise Refusal(f"`{field}`: @{person.name} is not a full member who can read the ticket's channel.", field)
    return person


async def change(desk: Desk, actor: Actor, card: Card, apply: Callable[[Tx, Ticket], Result]) -> Result:
    def recorded(tx: Tx) -> Result:
        ticket = tickets.lock(tx, card.ticket.id)
        before = _audited(tx, ticket)
        result = apply(tx, ticket)
        if changed := [name for name, value in _audited(tx, ticket).items() if value != before[name]]:
            audit.record(tx, id_of(actor), "edited", ticket.routine_id, ", ".join(changed))
        return result

    try:
        return await desk.database.write_first(recorded)
    except rules.Hindered as cause:
        raise Refusal(str(cause)) from None


def _audited(tx: Tx, ticket: Ticket) -> dict[str, object]:
    words = {name: getattr(ticket, name) for name in (*_Words.model_fields, "assignee", "repos", "attended", "mission")}
    return {**words, "column": ticket.stage, "blockers": tickets.blocker_ids(tx, ticket.id)}
