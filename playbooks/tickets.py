"""The rules for tickets: moving, blocking, and starting or waking a worker. Each takes a locked ticket."""

from playbooks.connections.hosts import hosts_named_in
from playbooks.event_fields import event_of
from playbooks.missions import beginning
from playbooks.missions.choosing import BadChoice
from store import connections, missions, projects, routines, shifts, tickets
from store.admit import Arrival, admit
from store.definition import Caps, Definition, MissionChoice, Mode
from store.missions import Mission
from store.projects import BUILDING, PLANNING, REVIEW
from store.tickets import Ticket
from store.transaction import Tx
from store.usage import OPERATORS

NO_MODEL = "A worker needs a model, and none is set. The operator sets one with WATCHBILL_MODEL."

_MOST_QUEUED, _MOST_BLOCKERS = 50, 20
_MODES: dict[str, Mode] = {PLANNING: "planning", BUILDING: "build"}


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
    if stage in _MODES or project.position(stage) > project.position(ticket.stage):
        _require_unblocked(tx, ticket, "moved forward")
    if stage in (REVIEW, project.finished.key):
        _require_its_steps(tx, ticket)
    tickets.shift(tx, ticket, stage)
    then = ""
    if stage in _MODES and not has_model:
        then = f" {NO_MODEL}"
    elif stage in _MODES and _is_at_work(tx, ticket):
        then = " Its worker is at work already."
    elif stage in _MODES:
        _admit(tx, ticket, "", by, _mission(tx, ticket, MissionChoice(mode=_MODES[stage])))
        then = " Its worker has started."
    tickets.save(tx, ticket)
    return f"Moved {ticket.handle} to {column.name}.{then}"


def require_startable(tx: Tx, ticket: Ticket) -> None:
    _require_unblocked(tx, ticket, "started")
    if _is_at_work(tx, ticket):
        raise Hindered(f"The worker of {ticket.handle} is at work already.")


def start(
    tx: Tx, ticket: Ticket, choice: MissionChoice, by: str | None, *, account: str = OPERATORS, at_night: bool = False
) -> int:
    """It moves to Planning or Building, if the board has that. Return the run."""
    require_startable(tx, ticket)
    mission = _mission(tx, ticket, choice)
    tickets.shift(tx, ticket, BUILDING if mission.mode == "build" else PLANNING)
    run_id = _admit(tx, ticket, "", by, mission, account=account, at_night=at_night)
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
    earlier, mission = missions.get(tx, ticket.mission), None if depth else _mission_to_go_on(tx, ticket)
    goes_on = earlier and (depth or earlier.state == "running" or (mission and earlier.state == "stopped"))
    account = _account_to_stay_on(tx, earlier.account, by) if earlier and goes_on else OPERATORS
    run_id = _admit(tx, ticket, f"{whose}:\n{message}", by, mission, depth, account=account)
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


def hand_on(tx: Tx, ticket: Ticket, hosts: list[str], caps: Caps) -> None:
    """To the worker of a routine's own ticket, which was opened before the run's hosts were known."""
    ticket.hosts = list(dict.fromkeys([*ticket.hosts, *hosts]))[-50:]
    align_worker(tx, ticket, caps)
    tickets.save(tx, ticket)


def align_worker(tx: Tx, ticket: Ticket, caps: Caps | None = None) -> None:
    """Its worker's routine follows the ticket's title, people and hosts."""
    routine = routines.lock(tx, [ticket.routine_id])[ticket.routine_id]
    old = routines.definition(tx, routine.id, routine.version)
    new = ticket.worker(projects.get(tx, ticket.project).hosts, caps or old.caps)
    if new.model_dump() != old.model_dump():
        routines.revise(tx, routine, new, None, rescheduled=False)


def _account_to_stay_on(tx: Tx, name: str, by: str | None) -> str:
    """A colleague's message does not go to someone's personal account."""
    found = connections.named(tx, [name]).get(name)
    return OPERATORS if by and found and found.personal_to not in (None, by) else name


def _is_at_work(tx: Tx, ticket: Ticket) -> bool:
    mission = missions.get(tx, ticket.mission)
    its_own = routines.by_id(tx, [ticket.routine_id])[ticket.routine_id].unfinished > 0
    return its_own or bool(mission and mission.state == "running")


def _require_its_steps(tx: Tx, ticket: Ticket) -> None:
    mission = missions.get(tx, ticket.mission)
    if mission and (unmet := mission.required_open):
        raise Hindered(
            f"{ticket.handle} has yet to pass the required step “{unmet[0].step.label}”. "
            "It must pass, or be skipped with a reason."
        )


def _mission(tx: Tx, ticket: Ticket, choice: MissionChoice) -> Mission:
    try:
        return beginning.for_a_ticket(tx, ticket, choice)
    except BadChoice as cause:
        raise Hindered(str(cause)) from None


def _mission_to_go_on(tx: Tx, ticket: Ticket) -> Mission | None:
    """A person's message starts an idle worker whose work is not over, on the steps that it had."""
    earlier = missions.get(tx, ticket.mission)
    stopped = earlier if earlier and earlier.state == "stopped" else None
    if _is_at_work(tx, ticket) or not (ticket.stage == BUILDING or (ticket.stage == PLANNING and stopped)):
        return None
    return beginning.again(tx, ticket, stopped, _MODES[ticket.stage])


def _require_unblocked(tx: Tx, ticket: Ticket, what: str) -> None:
    if blockers := tickets.open_blockers(tx, ticket.id):
        raise Hindered(
            f"{ticket.handle} is blocked by {', '.join(each.handle for each in blockers)}, so it cannot be {what}."
        )


def _admit(
    tx: Tx,
    ticket: Ticket,
    said: str,
    by: str | None,
    mission: Mission | None,
    depth: int = 0,
    *,
    account: str = OPERATORS,
    at_night: bool = False,
) -> int:
    ticket.started_by = by or ticket.started_by
    align_worker(tx, ticket)
    event = event_of("ticket", {"said": said, "at_night": at_night})
    arrival = Arrival(
        ticket.routine_id, "ticket", event, most_queued=_MOST_QUEUED, started_by=by, ticket_id=ticket.id, depth=depth
    )
    if account or at_night:
        arrival.trial = _on_its_own_terms(tx, ticket, by, account, at_night=at_night)
    (admitted,) = admit(tx, [arrival])
    if admitted.run_id is None:
        raise Hindered(f"The worker of {ticket.handle} has {_MOST_QUEUED} messages waiting, which is the limit.")
    ticket.last_run = admitted.run_id
    if mission:
        mission.run_id, mission.watcher = admitted.run_id, None if at_night else by
        mission.account = account
        missions.begin(tx, mission, ticket)
        if mission.mode != "planning" and not at_night and (shift := shifts.pending_for(tx, ticket.id)):
            shifts.call_off(tx, shift, None, "Its worker has been started already.")
    return admitted.run_id


def _on_its_own_terms(
    tx: Tx, ticket: Ticket, by: str | None, account: str, *, at_night: bool
) -> tuple[int, Definition]:
    """A version for this run alone. The account is used with the rights of whoever chose it."""
    routine = routines.by_id(tx, [ticket.routine_id])[ticket.routine_id]
    changes = ({"model": account, "owner": ticket.started_by or ticket.owner} if account else {}) | (
        {"timeout": shifts.LONGEST} if at_night else {}
    )
    definition = routines.definition(tx, routine.id, routine.version).model_copy(update=changes)
    return routines.add_aside(tx, routine.id, definition, by), definition
