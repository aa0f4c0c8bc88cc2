"""Starting, testing and cancelling runs, and sending a result again."""

from bot.actions import finding
from bot.actions.desk import Actor, Desk, NotFound, Refusal, id_of
from bot.actions.finding import Reference
from playbooks import access
from playbooks.access import Person
from store import audit, events, outbox, outcomes, routines, runs
from store.admit import Arrival, admit
from store.definition import Definition
from store.notices import Result
from store.transaction import Tx


async def run(desk: Desk, actor: Actor, reference: Reference) -> tuple[int, Definition]:
    """It works while the routine is paused."""
    routine, definition = await finding.find_to_change(desk, actor, reference)
    return await _admit(desk, Arrival(routine.id, "manual", started_by=actor.id if actor else None)), definition


async def test(desk: Desk, person: Person, reference: Reference, asked_in: str) -> Definition:
    """Rehearse it on its latest event, if the tester may read events. The tester alone is told how it went."""
    routine, definition = await finding.find_to_change(desk, person, reference)
    await finding.require_access(desk, person, definition)
    arrival = Arrival(routine.id, "manual", started_by=person.id, tested_in=asked_in)
    if access.may_read_secrets(person, definition):
        arrival.stored_event = await desk.database.read(events.latest, routine.id, definition)
    await _admit(desk, arrival)
    return definition


async def cancel(desk: Desk, actor: Actor, run_id: int) -> None:
    found = await desk.database.read(runs.get, run_id)
    if found is None:
        raise NotFound(f"There is no run {run_id}.")
    _, definition = await finding.find(desk, actor, found.routine_id, deleted=True)
    if actor and not access.may_change(actor, definition):
        raise Refusal(
            f"Only the owner and the editors of “{definition.name}”, and workspace admins, can cancel its runs."
        )
    reason = f"Cancelled by @{actor.name}." if actor else "Cancelled through the API."

    def change(tx: Tx) -> None:
        if not outcomes.cancel(tx, [run_id], id_of(actor), reason):
            raise Refusal(f"Run {run_id} of “{definition.name}” had already finished.")
        audit.record(tx, id_of(actor), "cancelled", found.routine_id, f"run {run_id}")

    await desk.database.write_first(change)


async def retry_delivery(desk: Desk, actor: Actor, message_id: int) -> tuple[str, str]:
    """If an edit has put another destination in its place, it goes there. Return the routine's name, and where."""
    message = await desk.database.read(outbox.get, message_id)
    if message is None:
        raise NotFound("That message is no longer kept.")
    about, instead = message.notice.about, None
    routine, now = await finding.find(desk, actor, about.id, deleted=True)
    if actor and not access.may_change(actor, now):
        raise Refusal(f"Only the owner and the editors of “{about.name}”, and workspace admins, can send it again.")
    if isinstance(message.notice, Result) and not message.notice.approved_by and routine.sort in ("routine", "watcher"):
        run = await desk.database.read(runs.get, message.notice.run)
        then = await desk.database.read(routines.definition, routine.id, run.version) if run else now
        if message.destination not in now.destinations and now.channel == then.channel:
            instead = next((place for place in now.destinations if place not in then.destinations), None)
    if not await desk.database.write_first(outbox.retry, message, instead):
        raise Refusal(f"That message from “{about.name}” has been sent again already.")
    return about.name, instead or message.destination


async def _admit(desk: Desk, arrival: Arrival) -> int:
    arrival.most_queued = desk.limits.queued_runs
    (admitted,) = await desk.database.write_first(admit, [arrival])
    if admitted.verdict == "full":
        raise Refusal(f"It already has {arrival.most_queued:,} unfinished runs, which is the limit.")
    if admitted.run_id is None:
        raise NotFound("That routine has been deleted.")
    return admitted.run_id
