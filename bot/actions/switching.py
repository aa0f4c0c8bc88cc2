"""Pausing, resuming, deleting and restoring routines. None of these makes a version."""

from bot.actions import finding
from bot.actions.desk import Actor, Desk, NotFound, Refusal, id_of
from bot.actions.finding import Reference
from bot.actions.secrets import missing_secret
from store import audit, outbox, outcomes, routines, runs
from store.definition import Definition
from store.notices import Advisory, Notice, Paused
from store.routines import Routine
from store.transaction import Tx
from triggers.alignment import align


def _by(actor: Actor) -> str:
    return f"by @{actor.name}" if actor else "through the API"


async def resume(desk: Desk, actor: Actor, reference: Reference) -> Routine:
    """For a condition, it returns once the baseline is taken."""
    routine, definition = await finding.find_to_change(desk, actor, reference)

    def change(tx: Tx) -> None:
        current = _live(tx, routine)
        if hindrance := missing_secret(desk.vault, current, routines.definition(tx, current.id, current.version)):
            raise Refusal(f"“{definition.name}” cannot be resumed: {hindrance}")
        if not current.active:
            routines.resume(tx, routine.id)
            audit.record(tx, id_of(actor), "resumed", routine)
            align(tx, routine.id)

    await desk.database.write_first(change)
    if definition.condition:
        await desk.checker.check(routine.id, only_if_due=True)
    return routine


async def pause(desk: Desk, actor: Actor, reference: Reference) -> Routine:
    routine, definition = await finding.find_to_change(desk, actor, reference, admins_too=True)

    def change(tx: Tx) -> None:
        current = _live(tx, routine)
        if current.active:
            routines.pause(tx, routine.id, f"Paused {_by(actor)}.")
            audit.record(tx, id_of(actor), "paused", routine)
            align(tx, routine.id)
            _tell_others(tx, actor, definition, Paused(routine.about(definition), f"Paused {_by(actor)}."))
        elif actor and current.file and not current.paused_by_a_person:  # so that its file no longer resumes it
            routines.pause(tx, routine.id, f"Paused {_by(actor)}.")
            audit.record(tx, actor.id, "paused", routine)

    await desk.database.write_first(change)
    return routine


async def delete(desk: Desk, actor: Actor, reference: Reference) -> tuple[Routine, int]:
    """Also return how many unfinished runs that cancelled."""
    routine, definition = await finding.find_to_change(desk, actor, reference, admins_too=True)
    return routine, await desk.database.write_first(remove, actor, routine, definition)


def remove(tx: Tx, actor: Actor, routine: Routine, definition: Definition) -> int:
    _live(tx, routine)
    routines.pause(tx, routine.id, f"Deleted {_by(actor)}, and then restored.")
    routines.set_handle(tx, routine.id, None)
    audit.record(tx, id_of(actor), "deleted", routine)
    align(tx, routine.id)
    _tell_others(tx, actor, definition, Advisory(routine.about(definition), "deleted", _by(actor)))
    return outcomes.cancel(
        tx, runs.unfinished_ids(tx, routine.id), id_of(actor), f"The routine was deleted {_by(actor)}."
    )


async def restore(desk: Desk, actor: Actor, routine_id: int) -> Routine:
    """Undo a deletion. The routine comes back paused."""
    routine, _ = await finding.find_to_change(desk, actor, routine_id, deleted=True, admins_too=True)

    def change(tx: Tx) -> None:
        (holder,) = routines.by_handle(tx, [routine.first_handle])
        if holder and holder.id != routine.id:
            raise Refusal(f"Another routine has the handle `{routine.first_handle}` now.")
        routines.set_handle(tx, routine.id, routine.first_handle)
        audit.record(tx, id_of(actor), "restored", routine)
        align(tx, routine.id)

    await desk.database.write_first(change)
    return routine


def _tell_others(tx: Tx, actor: Actor, definition: Definition, notice: Notice) -> None:
    if actor:
        outbox.post(
            tx, outbox.to_each((each for each in (definition.owner, *definition.notify) if each != actor.id), notice)
        )


def _live(tx: Tx, routine: Routine) -> Routine:
    current = routines.lock(tx, [routine.id])[routine.id]
    if current.deleted:
        raise NotFound("That routine has been deleted.")
    return current
