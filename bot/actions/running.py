"""Starting, testing and cancelling runs, and sending a result again."""

from bot.actions import finding
from bot.actions.desk import Actor, Desk, NotFound, Refusal
from bot.actions.finding import Reference
from playbooks import access
from playbooks.access import Person
from store import events, outbox, outcomes, runs
from store.admit import Arrival, admit
from store.definition import Definition


async def run(desk: Desk, actor: Actor, reference: Reference) -> tuple[int, Definition]:
    """It works while the routine is paused."""
    routine, definition = await finding.find_to_change(desk, actor, reference)
    return await _admit(desk, Arrival(routine.id, "manual", started_by=actor.id if actor else None)), definition


async def test(desk: Desk, person: Person, reference: Reference, asked_in: str) -> Definition:
    """Rehearse it on its latest event, if the tester may read events. The tester alone is told how it went."""
    routine, definition = await finding.find_to_change(desk, person, reference)
    await finding.require_source(desk, person, definition)
    arrival = Arrival(routine.id, "manual", started_by=person.id, tested_in=asked_in)
    if access.may_read_secrets(person, definition):
        arrival.stored_event = await desk.database.read(events.latest, routine.id, definition.trigger)
    await _admit(desk, arrival)
    return definition


async def cancel(desk: Desk, actor: Actor, run_id: int) -> None:
    found = await desk.database.read(runs.get, run_id)
    if found is None:
        raise NotFound(f"There is no run {run_id}.")
    _, definition = await finding.find_to_change(desk, actor, found.routine_id, deleted=True)
    reason = f"Cancelled by @{actor.name}." if actor else "Cancelled through the API."
    if not await desk.database.write_first(outcomes.cancel, [run_id], actor.id if actor else None, reason):
        raise Refusal(f"Run {run_id} of “{definition.name}” had already finished.")


async def retry_delivery(desk: Desk, actor: Actor, message_id: int) -> outbox.Message:
    message = await desk.database.read(outbox.get, message_id)
    if message is None:
        raise NotFound("That message is no longer kept.")
    await finding.find_to_change(desk, actor, message.notice.about.id, deleted=True)
    if not await desk.database.write_first(outbox.retry, message):
        raise Refusal(f"That message from “{message.notice.about.name}” has been sent again already.")
    return message


async def _admit(desk: Desk, arrival: Arrival) -> int:
    arrival.most_queued = desk.limits.queued_runs
    (admitted,) = await desk.database.write_first(admit, [arrival])
    if admitted.verdict == "full":
        raise Refusal(f"It already has {arrival.most_queued:,} unfinished runs, which is the limit.")
    if admitted.run_id is None:
        raise NotFound("That routine has been deleted.")
    return admitted.run_id
