"""The rules for tickets: moving, blocking, and starting or waking a worker. Each takes a locked ticket."""

from playbooks.connections.hosts import hosts_named_in
from playbooks.event_fields import event_of
from store import projects, routines, tickets
from store.admit import Arrival, admit
from store.projects import BUILDING, PLANNING
from store.tickets import Ticket
from store.transaction import Tx

NO_MODEL = "A worker needs a model, and none is set. The operator sets one with WATCHBILL_MODEL."

_MOST_QUEUED, _MOST_BLOCKERS = 50, 20
_BRIEFS = {
    PLANNING: "Write a plan for this ticket. Do not carry it out yet.",
    BUILDING: "Do the work that this ticket asks for, following its plan if it has one.",
}


class Hindered(Exception):
    """Nothing was changed. The message names the cause."""


def move(tx: Tx, ticket: Ticket, stage: str, by: str | None, *, has_model: bool) -> str:
    """Return what happened, as a sentence."""
    project = projects.get(tx, ticket.project)
    column = project.column(stage)
    if column is None:
        raise Hindered("That column is no longer on the board.")
    if stage == ticket.stage:
        return f"{ticket.handle} was in {column.name} already."
    if stage in _BRIEFS or project.position(stage) > project.position(ticket.stage):
        _require_unblocked(tx, ticket, "moved forward")
    tickets.shift(tx, ticket, stage)
    then = ""
    if stage in _BRIEFS and not has_model:
        then = f" {NO_MODEL}"
    elif stage in _BRIEFS and _is_at_work(tx, ticket):
        then = " Its worker is at work already."
    elif stage in _BRIEFS:
        _admit(tx, ticket, _BRIEFS[stage], by, stage)
        then = " Its worker has started."
    tickets.save(tx, ticket)
    return f"Moved {ticket.handle} to {column.name}.{then}"


def start(tx: Tx, ticket: Ticket, stage: str, by: str | None) -> int:
    """It moves to that column, if the board has it. Return the run."""
    _require_unblocked(tx, ticket, "started")
    if _is_at_work(tx, ticket):
        raise Hindered(f"The worker of {ticket.handle} is at work already.")
    tickets.shift(tx, ticket, stage)
    run_id = _admit(tx, ticket, _BRIEFS[stage], by, stage)
    tickets.save(tx, ticket)
    return run_id


def wake(tx: Tx, ticket: Ticket, message: str, by: str | None, depth: int = 0) -> int:
    """Give the worker a message: a person's, or with a `depth` one that a run left. A busy worker gets it next."""
    _require_unblocked(tx, ticket, "started")
    if not depth:
        trust_hosts_in(ticket, message)
    whose = (
        "A note that was left earlier, by you or by the routine that made this ticket"
        if depth
        else "A message from your team"
    )
    run_id = _admit(tx, ticket, f"{whose}:\n{message}", by, None, depth)
    tickets.save(tx, ticket)
    return run_id


def trust_hosts_in(ticket: Ticket, typed: str) -> None:
    """Only for what a person typed."""
    ticket.hosts = list(dict.fromkeys([*ticket.hosts, *hosts_named_in(typed)]))[-50:]


def block(tx: Tx, ticket: Ticket, blocker: Ticket) -> None:
    behind, seen = [blocker.id], set()
    while behind:
        if (each := behind.pop()) == ticket.id:
            raise Hindered(f"Then {ticket.handle} would be waiting for itself.")
        if each not in seen:
            seen.add(each)
            behind += tickets.blocker_ids(tx, each)
    if len(tickets.blocker_ids(tx, ticket.id)) >= _MOST_BLOCKERS:
        raise Hindered(f"{ticket.handle} is blocked by {_MOST_BLOCKERS} tickets, which is the limit.")
    tickets.set_blocked(tx, ticket.id, blocker.id, True)
    tickets.save(tx, ticket)


def align_worker(tx: Tx, ticket: Ticket) -> None:
    """Its worker's routine follows the ticket's title, people and hosts."""
    routine = routines.lock(tx, [ticket.routine_id])[ticket.routine_id]
    old = routines.definition(tx, routine.id, routine.version)
    new = ticket.worker(projects.get(tx, ticket.project).hosts, old.caps)
    if new.model_dump() != old.model_dump():
        routines.revise(tx, routine, new, None, rescheduled=False)


def _is_at_work(tx: Tx, ticket: Ticket) -> bool:
    return routines.lock(tx, [ticket.routine_id])[ticket.routine_id].unfinished > 0


def _require_unblocked(tx: Tx, ticket: Ticket, what: str) -> None:
    if blockers := tickets.open_blockers(tx, ticket.id):
        raise Hindered(
            f"{ticket.handle} is blocked by {', '.join(each.handle for each in blockers)}, so it cannot be {what}."
        )


def _admit(tx: Tx, ticket: Ticket, said: str, by: str | None, mode: str | None, depth: int = 0) -> int:
    ticket.started_by = by or ticket.started_by
    align_worker(tx, ticket)
    event = event_of("ticket", {"said": said, "mode": mode})
    arrival = Arrival(
        ticket.routine_id, "ticket", event, most_queued=_MOST_QUEUED, started_by=by, ticket_id=ticket.id, depth=depth
    )
    (admitted,) = admit(tx, [arrival])
    if admitted.run_id is None:
        raise Hindered(f"The worker of {ticket.handle} has {_MOST_QUEUED} messages waiting, which is the limit.")
    ticket.last_run = admitted.run_id
    return admitted.run_id
