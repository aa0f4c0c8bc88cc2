"""A message that is no command goes to the agent. A person's turns in one conversation are the runs of one routine."""

from bot.actions.desk import Desk, Refusal
from playbooks.access import Person
from playbooks.event_fields import event_of
from store import routines
from store.admit import Arrival, admit
from store.definition import ApprovalRule, Definition
from store.transaction import Tx

_MOST_QUEUED = 20


async def say(desk: Desk, person: Person, place: str, ts: str, thread_ts: str | None, text: str) -> None:
    if not person.full_member:
        raise Refusal("Only full members of this workspace can talk to the agent.")
    event = event_of("chat", {"said": text, "ts": ts, "thread_ts": thread_ts})

    def change(tx: Tx) -> None:
        arrival = Arrival(_routine_for(tx, person, place), "chat", event, (ts,), _MOST_QUEUED, started_by=person.id)
        arrival.thread = place, thread_ts or ts
        if admit(tx, [arrival])[0].verdict == "full":
            raise Refusal(f"{_MOST_QUEUED} of your messages here are waiting for an answer, which is the limit.")

    await desk.database.write_first(change)


def _routine_for(tx: Tx, person: Person, place: str) -> int:
    handle = f"CHAT-{person.id}-{place}"
    own = Definition(
        name="Chat",
        playbook="Chat",
        owner=person.id,
        project=place,
        deliver=(place,),
        timezone=person.zone or "UTC",
        overlap="parallel",  # a slow turn must not hold up their other threads
        approval=None if place == person.id else ApprovalRule(channel=place, hold_result=False),
    )
    if not (routine := routines.by_handle(tx, [handle])[0]):
        return routines.create(tx, handle, own, None, None, "chat")
    if routines.definition(tx, routine.id, routine.version).timezone != own.timezone:
        routines.revise(tx, routines.lock(tx, [routine.id])[routine.id], own, None, rescheduled=False)
    return routine.id
