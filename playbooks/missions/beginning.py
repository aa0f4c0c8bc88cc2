"""Gives a run its mission, from the library as it stands at that moment."""

from playbooks.missions.catalogue import Catalogue
from playbooks.missions.choosing import BadChoice, mission_for, stretches
from playbooks.missions.presets import Traits
from store import missions, tickets
from store.definition import Definition, MissionChoice, Mode
from store.handles import handle_from
from store.missions import Mission
from store.runs import Run
from store.tickets import Ticket
from store.transaction import Tx

MISSIONS_OFF = "Missions are off for this project, so it takes no steps, preset or template."


def traits_of(ticket: Ticket) -> Traits:
    return Traits(tuple(ticket.labels), len(ticket.description))


def traits_of_routine(definition: Definition) -> Traits:
    return Traits((), len(definition.playbook))


def planned(catalogue: Catalogue, choice: MissionChoice, traits: Traits) -> Mission:
    """While missions are off, it has only the ticket's own work."""
    if catalogue.enabled:
        return mission_for(catalogue, choice, traits)
    if choice.steps or choice.preset or choice.template:
        raise BadChoice(MISSIONS_OFF)
    return mission_for(Catalogue.bare(), MissionChoice(mode=choice.mode, steps=()), traits)


def for_a_ticket(tx: Tx, ticket: Ticket, choice: MissionChoice) -> Mission:
    """A build keeps the receipts of the plan that it follows."""
    mission = planned(Catalogue.read(tx, ticket.project), choice, traits_of(ticket))
    if mission.mode == "build" and (earlier := missions.get(tx, ticket.mission)):
        planning = [each for each in earlier.entries if each.step.mode == "planning"]
        if all(each.state != "open" for each in planning):
            mission.entries[:0] = [each for each in planning if not mission.entry(each.step.key)]
    return mission


def again(tx: Tx, ticket: Ticket, stopped: Mission | None, mode: Mode) -> Mission:
    """With those of a stopped mission's steps that can still be had, or else the defaults."""
    catalogue = Catalogue.read(tx, ticket.project)
    if not (stopped and catalogue.enabled and stopped.mode in (mode, "both")):
        return for_a_ticket(tx, ticket, MissionChoice(mode=mode))
    had = [catalogue.offers.get(each.step.key) for each in stopped.entries if not each.implicit]
    steps = [each.step.key for each in had if each and not each.barred and (mode != "build" or each.step.mode == mode)]
    mode, template = (
        mode if mode == "build" else stopped.mode,
        catalogue.templates.get(handle_from(stopped.choice.template or "")),
    )
    name = template.name if template and template.mode in stretches(mode) else None
    return for_a_ticket(
        tx, ticket, MissionChoice(mode=mode, steps=tuple(steps), template=name, preset=stopped.choice.preset)
    )


def for_a_routine(tx: Tx, run: Run, definition: Definition) -> str | None:
    """Return why it cannot have one, if it cannot."""
    assert definition.mission
    catalogue = Catalogue.read(tx, definition.home)
    try:
        mission = planned(catalogue, definition.mission, traits_of_routine(definition))
    except BadChoice as cause:
        return f"Its mission cannot begin. {cause}"
    mission.run_id, mission.watcher = run.id, None if run.tested_in is not None else run.started_by
    ticket = tickets.lock(tx, run.ticket_id) if run.ticket_id else None
    missions.begin(tx, mission, ticket)
    if ticket:
        tickets.save(tx, ticket)
    return None
