"""Reading a mission's receipts, and amending one that is running. A mission goes by its run."""

from dataclasses import dataclass

from bot.actions import tickets
from bot.actions.desk import Desk, NotFound, Refusal
from playbooks import access
from playbooks.access import Person
from playbooks.missions import progress
from playbooks.missions.audiences import audience_of
from playbooks.missions.catalogue import Catalogue, Offer
from playbooks.missions.choosing import BadChoice, stretches
from store import audit, missions, routines, runs
from store.definition import Definition
from store.library import LONGEST_TEXT
from store.missions import Entry, Mission
from store.prose import well_formed
from store.tickets import Ticket
from store.transaction import Tx


@dataclass(frozen=True, slots=True)
class Found:
    mission: Mission
    ticket: Ticket
    of_routine: Definition | None
    """Where a routine's run has it."""


async def find(desk: Desk, person: Person, run_id: int) -> Found:
    mission = await desk.database.read(missions.get, run_id)
    if not (mission and mission.ticket_id):
        raise NotFound("That mission has been replaced by a later one. Look at the card as it is now.")
    ticket = (await tickets.find(desk, person, mission.ticket_id)).ticket

    def definition(tx: Tx) -> Definition | None:
        run = runs.get(tx, run_id)
        return routines.definition(tx, run.routine_id, run.version) if run and run.trigger != "ticket" else None

    return Found(mission, ticket, await desk.database.read(definition))


async def may_read_evidence(desk: Desk, person: Person, found: Found) -> bool:
    """What a routine's checks said may quote its result, which is only for where that goes."""
    return not found.of_routine or await access.may_read_result(desk.directory, person, found.of_routine)


async def to_amend(desk: Desk, person: Person, run_id: int) -> Found:
    found = await find(desk, person, run_id)
    await tickets.find_to_change(desk, person, found.ticket.id)
    routine = found.of_routine
    if routine and not (access.may_change(person, routine) or person.id in found.ticket.minders):
        raise Refusal(f"This mission is a run of “{routine.name}”. Only its owner, editors and admins can amend it.")
    return found


async def skip(desk: Desk, person: Person, run_id: int, key: str, reason: str) -> Entry:
    found = await to_amend(desk, person, run_id)
    if not (reason := well_formed(reason).strip()[:LONGEST_TEXT]):
        raise Refusal("Give a reason. It is kept under your name.", "reason")
    step = _open_entry(found.mission, key).step
    if step.kind == "person":  # or a skip would be a way round its approvers
        audience = audience_of(step, found.ticket.owner, found.of_routine)
        if not await access.may_approve(desk.directory, person, list(audience.approvers)):
            raise Refusal(f"“{step.label}” is a person's step, so only one of its approvers can skip it.", "step")
        if audience.quorum > 1:
            raise Refusal(f"“{step.label}” needs {audience.quorum} approvals, so no one person can skip it.", "step")

    def change(tx: Tx) -> Entry:
        mission = missions.get(tx, run_id) or _running(tx, found)  # a stopped one holds its card too
        progress.skip(tx, mission, entry := _open_entry(mission, key), person.id, reason)
        audit.record(tx, person.id, "skipped", found.ticket.routine_id, f"the step {key}")
        return entry

    return await desk.database.write_first(change)


async def addable(desk: Desk, found: Found) -> list[Offer]:
    _require_running(found.mission, found.ticket)
    catalogue = await desk.database.read(Catalogue.read, found.ticket.project)
    offers = [each for each in catalogue.offers.values() if each.step.fits(stretches(found.mission.mode))]
    return [each for each in offers if not each.barred and not found.mission.entry(each.step.key)]


async def add(desk: Desk, person: Person, run_id: int, key: str) -> str:
    """Return its label."""
    found = await to_amend(desk, person, run_id)

    def change(tx: Tx) -> str:
        try:
            step = progress.add(tx, _running(tx, found), Catalogue.read(tx, found.ticket.project), key, person.id)
        except BadChoice as cause:
            raise Refusal(str(cause), "step") from None
        audit.record(tx, person.id, "edited", found.ticket.routine_id, f"added the step {key}")
        return step.label

    return await desk.database.write_first(change)


def _running(tx: Tx, found: Found) -> Mission:
    return _require_running(missions.get(tx, found.mission.run_id), found.ticket)


def _require_running(mission: Mission | None, ticket: Ticket) -> Mission:
    if not (mission and mission.state == "running"):
        raise Refusal(f"The mission of {ticket.handle} is no longer running, so nothing was changed.")
    return mission


def _open_entry(mission: Mission, key: str) -> Entry:
    if not ((entry := mission.entry(key)) and entry.holds):
        raise Refusal("That step is no longer open, so nothing was changed.", "step")
    return entry
