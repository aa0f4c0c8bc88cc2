"""Gives a run its mission, from the library as it stands at that moment."""

from collections.abc import Collection
from dataclasses import replace
from typing import Any

from playbooks.missions.catalogue import Catalogue
from playbooks.missions.choosing import BadChoice, mission_for, stretches
from playbooks.missions.presets import Traits
from playbooks.missions.shipped import OPEN_PR, SHIPPED
from store import missions, ticket_runs, tickets
from store.definition import Definition, MissionChoice, Mode
from store.handles import handle_from
from store.missions import Entry, Mission
from store.runs import Run
from store.tickets import Ticket
from store.transaction import Tx

MISSIONS_OFF = "Missions are off for this project, so it takes no steps, preset or template."


def traits_of(ticket: Ticket) -> Traits:
    return Traits(tuple(ticket.labels), len(ticket.description), bool(ticket.repos))


def traits_of_routine(definition: Definition) -> Traits:
    return Traits((), len(definition.playbook), bool(definition.repos))


def planned(catalogue: Catalogue, choice: MissionChoice, traits: Traits, settled: Collection[str] = ()) -> Mission:
    """While missions are off, it has only the ticket's own work, and waits for the CI of its pull request."""
    if catalogue.enabled:
        return mission_for(catalogue, choice, traits, settled)
    if choice.steps or choice.preset or choice.template:
        raise BadChoice(MISSIONS_OFF)
    mission = mission_for(Catalogue.bare(), MissionChoice(mode=choice.mode, steps=()), traits)
    mission.entries += [Entry(SHIPPED["ci-green"], "")] if mission.entry(OPEN_PR.key) else []
    mission.entries, mission.amendable = [replace(each, implicit=True) for each in mission.entries], False
    return mission


def for_a_ticket(tx: Tx, ticket: Ticket, choice: MissionChoice) -> Mission:
    """A build keeps the receipts of the plan that it follows."""
    earlier = missions.get(tx, ticket.mission)
    planning = (
        [each for each in earlier.entries if each.step.mode == "planning" and not each.step.whole_run]
        if earlier
        else []
    )
    planning = [] if any(each.state == "open" for each in planning) else planning
    mission = planned(
        Catalogue.read(tx, ticket.project), choice, traits_of(ticket), [each.step.key for each in planning]
    )
    mission.ticked = choice.steps or ()
    mission.entries[:0] = [each for each in planning if mission.mode == "build" and not mission.entry(each.step.key)]
    return mission


def again(tx: Tx, ticket: Ticket, stopped: Mission | None, mode: Mode) -> Mission:
    """With those of a stopped mission's steps that can still be had, or else the defaults."""
    catalogue = Catalogue.read(tx, ticket.project)
    if not (stopped and catalogue.enabled and stopped.mode in (mode, "both")):
        return for_a_ticket(tx, ticket, MissionChoice(mode=mode))
    had = [catalogue.offers.get(each.step.key) for each in stopped.entries if not each.implicit]
    steps = [each.step.key for each in had if each and not each.barred and (mode != "build" or each.step.fits([mode]))]
    mode, template = (
        mode if mode == "build" else stopped.mode,
        catalogue.templates.get(handle_from(stopped.choice.template or "")),
    )
    name = template.name if template and template.mode in stretches(mode) else None
    mission = for_a_ticket(
        tx, ticket, MissionChoice(mode=mode, steps=tuple(steps), template=name, preset=stopped.choice.preset)
    )
    mission.ticked = stopped.ticked
    return mission


def for_a_routine(tx: Tx, run: Run, definition: Definition) -> dict[str, Any]:
    """Return the run's `ticket`, or else the `reason` why it can have no mission."""
    assert definition.mission
    catalogue = Catalogue.read(tx, definition.home)
    try:
        mission = planned(catalogue, definition.mission, traits_of_routine(definition))
    except BadChoice as cause:
        return {"reason": f"Its mission cannot begin. {cause}"}
    mission.run_id, mission.watcher = run.id, None if run.tested_in is not None else run.started_by
    ticket = tickets.lock(tx, run.ticket_id) if run.ticket_id else None
    if ticket and (blockers := tickets.open_blockers(tx, ticket.id)):
        names = ", ".join(each.handle for each in blockers)
        return {"reason": f"Its mission cannot begin, since {ticket.handle} is blocked by {names}."}
    if ticket and (other := missions.get(tx, ticket.mission)) and other.state == "running":
        ticket = ticket_runs.open_beside(tx, run, definition)
    missions.begin(tx, mission, ticket)
    if ticket:
        tickets.save(tx, ticket)
    return {"ticket": ticket and ticket.id}
