"""What a run's beginning and end do to its ticket."""

import json

from sqlalchemy import update

from store import events, missions, projects, routines, tickets
from store.definition import Definition
from store.projects import BUILDING, REVIEW
from store.routines import Routine
from store.runs import DELIVERED, Outcome, Run
from store.tables import runs
from store.tickets import Ticket, Turn
from store.transaction import Tx


def opened_for(tx: Tx, routine: Routine, run_id: int) -> int:
    """The ticket of a run whose routine has the `ticket` setting. Its own worker is not started."""
    definition = routines.definition(tx, routine.id, routine.version)
    reused = routine.ticketing == "reused"
    if reused and (ticket := tickets.reused_by(tx, routine.id, definition.home)):
        ticket.last_run, ticket.title = run_id, definition.name
        ticket.description, ticket.repos = (
            definition.summary if definition.mission else ticket.description,
            list(definition.repos),
        )
        if not tickets.open_blockers(tx, ticket.id):
            tickets.shift(tx, ticket, BUILDING)
        tickets.save(tx, ticket)
        return ticket.id
    return _open_new(tx, routine.id, definition, run_id, recurring=reused).id


def open_beside(tx: Tx, run: Run, definition: Definition) -> Ticket:
    """For a run whose reused ticket is held by another's mission, which may be waiting for days."""
    ticket = _open_new(tx, run.routine_id, definition, run.id, recurring=False)
    tx.run(update(runs).where(runs.c.id == run.id), ticket_id=ticket.id)
    return ticket


def _open_new(tx: Tx, routine_id: int, definition: Definition, run_id: int, *, recurring: bool) -> Ticket:
    new = Ticket(definition.home, definition.name, definition.owner, definition.summary, zone=definition.timezone)
    new.made_by = new.payer = routine_id
    new.repos = list(definition.repos)
    new.recurring, new.stage, new.last_run = recurring, BUILDING, run_id
    return tickets.create(tx, new, definition.caps)


def ended(tx: Tx, routine: Routine, definition: Definition, run: Run, outcome: Outcome) -> None:
    assert run.ticket_id
    mission = missions.get(tx, run.id)
    if mission and mission.state == "running":
        mission.state = "stopped"
        missions.save(tx, mission)
    ticket = tickets.lock(tx, run.ticket_id)
    text = outcome.prose.text if outcome.prose and outcome.status in DELIVERED else None
    answer = text or f"[This turn ended `{outcome.status}`. {outcome.reason or ''}]"
    if mission:
        finishes = ticket.mission == run.id and mission.state == "finished" and mission.mode != "planning"
    else:  # neither a message to the worker nor a routine's run is a way round a mission
        other = missions.get(tx, ticket.mission)
        finishes = routine.sort != "ticket" and ticket.last_run == run.id and not (other and other.state == "running")
    if routine.sort == "ticket" and run.event_id:
        asked = json.loads(events.get(tx, run.event_id).body)
        if not (mission and text):  # whose answers were kept step by step
            tickets.add_turn(tx, ticket.id, Turn(asked["said"] or "Carry out your mission.", answer))
    elif ticket.project in definition.destinations:  # or else the worker could tell the project what was not for it
        tickets.add_turn(tx, ticket.id, Turn(f"The routine “{definition.name}” ran.", answer))
    board = projects.get(tx, ticket.project)
    before_review = mission and board.column(REVIEW) and board.position(ticket.stage) < board.position(REVIEW)
    if finishes and (ticket.stage == BUILDING or before_review) and not tickets.open_blockers(tx, ticket.id):
        if outcome.status == "clean" and routine.sort != "ticket":
            tickets.shift(tx, ticket, projects.DONE)
        elif outcome.status in (*DELIVERED, "clean"):
            tickets.shift(tx, ticket, REVIEW)
    tickets.save(tx, ticket)
