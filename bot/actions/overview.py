"""What one person's home screen shows, beyond the lists that commands have too."""

from typing import NamedTuple

from bot.actions import deciding, finding
from bot.actions.desk import Desk
from playbooks.access import Person
from store import approvals, overview, routines, runs, tickets
from store.approvals import Approval
from store.overview import Counts
from store.routines import Sight
from store.tickets import Ticket
from store.transaction import Tx


class Waiting(NamedTuple):
    approval: Approval
    name: str
    """Of its routine."""


async def counts(desk: Desk, person: Person) -> Counts:
    sight = await finding.sight_of(desk, person)
    assert sight
    return await desk.database.read(overview.counts, sight)


async def waiting(desk: Desk, person: Person, after: int, most: int) -> tuple[list[Waiting], int | None]:
    """The oldest requests that this person can still decide, and where the next page starts."""
    groups = await desk.database.read(overview.awaited_groups) if person.full_member else []
    approvers = [person.id, *[group for group in groups if person.id in await desk.directory.members(group)]]

    def read(tx: Tx) -> tuple[list[Waiting], int | None]:
        ids, found = overview.awaiting(tx, approvers, after, most + 1), []
        for approval in filter(None, (approvals.get(tx, each) for each in ids[:most])):
            if person.id not in approval.votes and (run := runs.get(tx, approval.run_id)):
                found.append(Waiting(approval, routines.definition(tx, run.routine_id, run.version).name))
        return found, ids[most - 1] if ids[most:] else None

    found, following = await desk.database.read(read)
    return [each for each in found if await deciding.may_see(desk, person, each.approval)], following


async def assigned(desk: Desk, person: Person, most: int) -> list[Ticket]:
    return await desk.database.read(
        tickets.assigned_to, Sight(person.id, await desk.directory.readable_by(person)), most
    )
