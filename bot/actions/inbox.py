"""The inbox: why each event did or did not fire a routine, and running one again."""

from typing import Literal, NamedTuple

from bot.actions import finding
from bot.actions.desk import Actor, Desk, NotFound, Refusal, id_of
from bot.actions.finding import Reference
from playbooks import access
from playbooks.connections.charsets import decoded
from store import audit, inbox, readmit, routines, spending
from store.admit import Admitted
from store.definition import Definition
from store.inbox import Received
from store.routines import Routine
from store.transaction import Tx

_EVENTS_A_COMMIT = 500


class Inbox(NamedTuple):
    routine: Routine
    definition: Definition
    entries: list[Received]
    following: int | None
    may_open: bool
    may_replay: bool
    paused: int
    capped: int
    """How many were passed over for each reason, and have not been replayed."""
    has_failed: bool


class Opened(NamedTuple):
    definition: Definition
    entry: Received
    headers: dict[str, str]
    body: str
    """Only its beginning, if `entry.size` is past what was asked for."""


async def page(desk: Desk, actor: Actor, reference: Reference, before: int | None, most: int) -> Inbox:
    routine, definition = await finding.find(desk, actor, reference)
    reads_source = await finding.reads_source(desk, actor, definition)
    may_open = actor is None or (reads_source and access.may_read_secrets(actor, definition))
    may_replay = actor is None or (reads_source and access.may_change(actor, definition))
    found = await desk.database.read(inbox.page, routine.id, before, most + 1)
    for entry in found:
        entry.label = entry.label if may_open and await _in_sight(desk, actor, entry) else None
    paused, capped = [
        len(await desk.database.read(inbox.passed_over, routine.id, each)) for each in ("paused", "capped")
    ]
    has_failed = bool(await desk.database.read(readmit.failed, routine.id, 0, None, 1))
    following = found[most - 1].id if len(found) > most else None
    return Inbox(routine, definition, found[:most], following, may_open, may_replay, paused, capped, has_failed)


async def opened(desk: Desk, actor: Actor, event_id: int, most_bytes: int) -> Opened:
    entry = await _entry(desk, event_id)
    _, definition = await finding.find(desk, actor, entry.routine_id)
    if actor and not access.may_read_secrets(actor, definition):
        raise Refusal(f"Only the owner and the editors of “{definition.name}” can read what it received.")
    if not await _in_sight(desk, actor, entry):
        raise Refusal("That message is from a channel that you cannot read.")
    headers, body = await desk.database.read(inbox.beginning, entry.id, most_bytes)
    return Opened(definition, entry, headers, decoded(body, None))


async def replay(desk: Desk, actor: Actor, event_id: int) -> tuple[int, Definition]:
    entry = await _entry(desk, event_id)
    routine, definition = await _replayable(desk, actor, entry.routine_id)
    if entry.outcome == "refused":
        raise Refusal("A refused request is not kept, so it cannot be replayed. Have its sender send it again.")
    answers = await desk.database.write_first(_readmit, desk, actor, routine, [entry.id])
    if not answers or not answers[0].run_id:
        why = (
            "it came by a trigger that the routine no longer has"
            if entry.has_body
            else "its body was dropped to make room"
        )
        raise Refusal(_full(desk) if answers else f"It cannot be replayed: {why}.")
    return answers[0].run_id, definition


async def replay_all(
    desk: Desk, actor: Actor, reference: Reference, which: Literal["failed", "paused", "capped"]
) -> tuple[int, Definition]:
    """Each is found and replayed in one transaction, so that two presses replay nothing twice. Return how many."""
    routine, definition = await _replayable(desk, actor, reference)
    until, after, total = await desk.database.read(readmit.newest_run), 0, 0

    def some(tx: Tx) -> tuple[list[Admitted], int | None]:
        routines.lock(tx, [routine.id])
        if which == "failed":
            found = readmit.failed(tx, routine.id, after, until, _EVENTS_A_COMMIT)
        else:
            found = [(each, each) for each in inbox.passed_over(tx, routine.id, which, _EVENTS_A_COMMIT, after)]
        return _readmit(tx, desk, actor, routine, [event_id for _, event_id in found]), found[-1][0] if found else None

    while True:
        answers, reached = await desk.database.write(some)
        total += sum(answer.run_id is not None for answer in answers)
        if not all(answer.run_id for answer in answers):
            raise Refusal(f"{total:,} were replayed. {_full(desk)} Replay the rest when those have finished.")
        if reached is None:
            return total, definition
        after = reached


async def _in_sight(desk: Desk, actor: Actor, entry: Received) -> bool:
    """By the message's own channel, which may not be the one that the routine listens to now."""
    return not (actor and entry.thread) or entry.thread[0] in await desk.directory.readable_by(actor)


async def _entry(desk: Desk, event_id: int) -> Received:
    entry = await desk.database.read(inbox.get, event_id)
    if entry is None:
        raise NotFound(f"There is no event {event_id}, or it is no longer kept.")
    return entry


async def _replayable(desk: Desk, actor: Actor, reference: Reference) -> tuple[Routine, Definition]:
    routine, definition = await finding.find_to_change(desk, actor, reference)
    await finding.require_access(desk, actor, definition)
    return routine, definition


def _readmit(tx: Tx, desk: Desk, actor: Actor, routine: Routine, event_ids: list[int]) -> list[Admitted]:
    if spent := spending.stopped(tx, routine.id) if routine.kind == "markdown" else None:
        raise Refusal(f"{spent} Raise that first, or wait for next month.")
    why = f"Replayed by @{actor.name}." if actor else "Replayed through the API."
    answers = readmit.replay(tx, routine.id, event_ids, id_of(actor), why, desk.limits.queued_runs)
    if count := sum(answer.run_id is not None for answer in answers):
        audit.record(tx, id_of(actor), "replayed", routine, f"{count} of its events")
    return answers


def _full(desk: Desk) -> str:
    return f"It has {desk.limits.queued_runs:,} unfinished runs, which is the limit."
