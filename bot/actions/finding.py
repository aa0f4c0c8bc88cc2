"""Finding and showing routines. One that a person may not see looks the same as one that does not exist."""

from dataclasses import dataclass, field
from urllib.parse import quote

from bot.actions.checking import handle_from
from bot.actions.desk import Actor, Desk, NotFound, Refusal
from bot.actions.fields import did_you_mean
from playbooks import access
from playbooks.access import Person
from store import routines, runs, timers
from store.definition import Definition
from store.routines import Routine, Sight, Version
from store.runs import Run
from store.transaction import Tx
from triggers.schedules import next_runs
from triggers.timetable import read_schedule

Reference = str | int
"""A routine's name or handle as typed, or its id from a button."""

_NAMES_TO_SUGGEST_FROM = 200


@dataclass(slots=True)
class Shown:
    """A routine as one actor may see it."""

    routine: Routine
    definition: Definition
    when: str
    coming: list[float]
    """Its next three runs; while it is paused, those that it would make if resumed now."""
    last_run: Run | None
    webhook_url: str | None
    may_change: bool
    secret: str | None = None
    warnings: list[str] = field(default_factory=list)

    @property
    def handle(self) -> str:
        return self.routine.first_handle


async def find(
    desk: Desk, actor: Actor, reference: Reference, *, deleted: bool = False, admins_too: bool = False
) -> tuple[Routine, Definition]:
    """With `admins_too`, an admin finds it even in a private channel that they are not in."""
    found = await desk.database.read(_current, reference)
    if found and found[0].deleted and not deleted:
        found = None
    if found and (not actor or (admins_too and actor.admin) or await access.may_see(desk.directory, actor, found[1])):
        return found
    if isinstance(reference, int):
        raise NotFound("That routine has been deleted, or is not yours to see.")
    others = await desk.database.read(routines.page, await sight_of(desk, actor), None, _NAMES_TO_SUGGEST_FROM)
    advice = did_you_mean(handle_from(reference), (routine.first_handle for routine in others))
    raise NotFound(f"There is no routine called “{reference[:100]}”.{advice}")


async def find_to_change(
    desk: Desk, actor: Actor, reference: Reference, *, deleted: bool = False, admins_too: bool = False
) -> tuple[Routine, Definition]:
    routine, definition = await find(desk, actor, reference, deleted=deleted, admins_too=admins_too)
    if actor and not access.may_change(actor, definition):
        owner = await desk.directory.person(definition.owner)
        whose = f"its owner, @{owner.name}," if owner else "its owner,"
        raise Refusal(f"Only {whose} its editors and workspace admins can change or run “{definition.name}”.")
    return routine, definition


async def sight_of(desk: Desk, actor: Actor) -> Sight | None:
    if actor is None:
        return None
    readable = await desk.directory.readable_by(actor)
    return Sight(actor.id, readable.intersection(await desk.database.read(routines.homes)))


async def show(desk: Desk, actor: Actor, reference: Reference) -> Shown:
    routine, _ = await find(desk, actor, reference)
    return await show_known(desk, actor, routine.id)


async def show_known(desk: Desk, actor: Actor, routine_id: int) -> Shown:
    """For a caller that has checked that the actor may see it."""
    (shown,) = await desk.database.read(
        lambda tx: _shown(tx, desk, actor, [*routines.by_id(tx, [routine_id]).values()])
    )
    sealed = shown.routine.secret
    if sealed and shown.webhook_url and (actor is None or access.may_read_secrets(actor, shown.definition)):
        shown.secret = desk.vault.open(sealed)
    return shown


async def page(desk: Desk, actor: Actor, before: int | None, most: int) -> list[Shown]:
    sight = await sight_of(desk, actor)
    return await desk.database.read(lambda tx: _shown(tx, desk, actor, routines.page(tx, sight, before, most)))


async def versions(desk: Desk, actor: Actor, reference: Reference, most: int) -> list[Version]:
    routine, _ = await find(desk, actor, reference)
    return await desk.database.read(routines.latest_versions, routine.id, most)


def require_member(person: Person) -> None:
    if not person.full_member:
        raise Refusal("Only full members of this workspace can create routines.")


def _current(tx: Tx, reference: Reference) -> tuple[Routine, Definition] | None:
    if isinstance(reference, int):
        routine = routines.by_id(tx, [reference]).get(reference)
    else:
        (routine,) = routines.by_handle(tx, [handle_from(reference)])
    return (routine, routines.definition(tx, routine.id, routine.version)) if routine else None


def _shown(tx: Tx, desk: Desk, actor: Actor, found: list[Routine]) -> list[Shown]:
    definitions = routines.definitions(tx, [(routine.id, routine.version) for routine in found])
    last_runs = runs.latest(tx, [routine.id for routine in found])
    ticks = timers.get(tx, "tick", [str(routine.id) for routine in found])
    shown = []
    for routine in found:
        definition = definitions[routine.id, routine.version]
        when, coming, url = "On demand", [], None
        if definition.schedule:
            timetable, tick = read_schedule(definition.schedule, definition.timezone), ticks.get(str(routine.id))
            after = min(tx.now, tick.due_at - 1) if tick else tx.now
            when, coming = timetable.words, next_runs(timetable, after, routine.schedule_since, 3)
        elif definition.webhook:
            when, url = "On each webhook request", f"{desk.public_url}/hooks/{quote(routine.first_handle)}"
        may_change = actor is None or access.may_change(actor, definition)
        shown.append(Shown(routine, definition, when, coming, last_runs.get(routine.id), url, may_change))
    return shown
