"""The tickets, follow-ups and steps that name a person, and passing those to another."""

from collections.abc import Collection
from typing import TypeVar

from sqlalchemy import func, or_, select, union, update

from store import library, missions, shifts, tickets
from store.library import Shelf, Step, Tuning
from store.tables import followups, libraries
from store.tables import shifts as shifts_table
from store.tables import tickets as tickets_table
from store.tickets import Ticket
from store.transaction import Tx

Naming = TypeVar("Naming", Step, Tuning)


def open_tickets(tx: Tx, person: str, made_by: int | None = None) -> list[Ticket]:
    """Those that they own, are assigned or have scheduled, of all or of one routine's."""
    its = tickets_table.c
    scheduled = select(shifts_table.c.ticket_id).where(shifts_table.c.person == person)
    ways = (its.owner == person, its.assignee == person, its.id.in_(scheduled))
    if made_by:
        ids = tx.run(select(its.id).where(its.made_by == made_by, or_(*ways))).scalars().all()
    else:
        ids = tx.run(union(*(select(its.id).where(way) for way in ways))).scalars().all()
    return [ticket for each in sorted(ids) if (ticket := tickets.get(tx, each)) and not tickets.is_done(tx, ticket)]


def pass_ticket(tx: Tx, ticket: Ticket, old: str, new: str) -> None:
    """The caller saves it. Receipts stay under the names of those who gave them."""
    ticket.owner = new if ticket.owner == old else ticket.owner
    ticket.assignee, ticket.started_by = (new if each == old else each for each in (ticket.assignee, ticket.started_by))
    if (shift := shifts.pending_for(tx, ticket.id)) and shift.person == old:
        tx.run(update(shifts_table).where(shifts_table.c.id == shift.id), person=new)
    if (mission := missions.get(tx, ticket.mission)) and mission.watcher == old:
        mission.watcher = new
        missions.save(tx, mission)
        ticket.revision = tickets.lock(tx, ticket.id).revision


def shared_followups(tx: Tx, person: str) -> list[tuple[int, str]]:
    """Those on a ticket or in a channel's thread, each with its channel. The others are theirs alone."""
    its = followups.c
    place = func.coalesce(
        select(tickets_table.c.project).where(tickets_table.c.id == its.ticket_id).scalar_subquery(), its.channel
    )
    found = tx.run(select(its.id, place).where(its.person == person)).all()
    return [(number, channel) for number, channel in found if channel and channel[0] in "CG"]


def pass_followups(tx: Tx, old: str, new: str, readable: Collection[str]) -> int:
    ids = [number for number, channel in shared_followups(tx, old) if channel in readable]
    tx.run(update(followups).where(followups.c.id.in_(ids)).values(person=new))
    return len(ids)


def shelves_naming(tx: Tx, person: str) -> list[str | None]:
    """The projects, and None for the organisation, with a step that they approve."""
    scopes = tx.run(select(libraries.c.scope).where(libraries.c.content.contains(f'"{person}"'))).scalars().all()
    return [scope or None for scope in scopes if _with_another(shelf := _shelf(tx, scope or None), person, "") != shelf]


def pass_steps(tx: Tx, project: str | None, old: str, new: str) -> bool:
    """False leaves them as they are, since a step's quorum could no longer be met."""
    changed = _with_another(_shelf(tx, project), old, new)
    if any(
        0 < len(step.approvers) < step.quorum and not _has_a_group(step.approvers) for step in changed.steps.values()
    ):
        return False
    library.save(tx, project, changed)
    return True


def _shelf(tx: Tx, project: str | None) -> Shelf:
    return library.of_project(tx, project) if project else library.of_organisation(tx)


def _has_a_group(approvers: Collection[str]) -> bool:
    return any(each[0] == "S" for each in approvers)


def _with_another(shelf: Shelf, old: str, new: str) -> Shelf:
    def swapped(named: dict[str, Naming]) -> dict[str, Naming]:
        return {
            key: each.model_copy(
                update={"approvers": tuple(dict.fromkeys(new if who == old else who for who in each.approvers))}
            )
            for key, each in named.items()
        }

    templates = {
        key: each.model_copy(update={"settings": swapped(each.settings)}) for key, each in shelf.templates.items()
    }
    tightened = {"tightened": swapped(shelf.tightened)} if isinstance(shelf, library.ProjectLibrary) else {}
    return shelf.model_copy(update={"steps": swapped(shelf.steps), "templates": templates, **tightened})
