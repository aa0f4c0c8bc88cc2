"""Finding and showing routines. One that a person may not see looks the same as one that does not exist."""

from dataclasses import dataclass, field
from urllib.parse import quote

from bot.actions import connections, estimates
from bot.actions.desk import Actor, Desk, NotFound, Refusal
from bot.actions.estimates import Estimate
from bot.actions.fields import did_you_mean
from bot.actions.when import when_in_words
from playbooks import access
from playbooks.access import Person
from store import checks, repos, routines, runs, spending, timers
from store.checks import Standing
from store.definition import Definition
from store.failures import THE_LAST_TIME
from store.handles import handle_from
from store.routines import Routine, Sight, Sort, Version
from store.runs import Run
from store.secrets import Secrets
from store.transaction import Tx
from triggers.schedules import next_runs
from triggers.timetable import read_schedule

Reference = str | int
"""A routine's name or handle as typed, or its id from a button."""

_NAMES_TO_SUGGEST_FROM = 200
_LONGEST_NAME = 300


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
    dashboard_url: str | None
    may_change: bool
    paused_reason: str | None
    standing: Standing | None
    """Of its condition."""
    spent: float
    """In dollars, this month."""
    estimate: Estimate | None = None
    secrets: Secrets | None = None
    warnings: list[str] = field(default_factory=list)

    @property
    def handle(self) -> str:
        return self.routine.first_handle


async def find(
    desk: Desk, actor: Actor, reference: Reference, *, deleted: bool = False, admins_too: bool = False
) -> tuple[Routine, Definition]:
    """With `admins_too`, an admin finds it even in a private channel that they are not in."""
    found = [
        (routine, definition)
        for routine, definition in await desk.database.read(_candidates, reference, by_name=actor is not None)
        if (deleted or not routine.deleted)
        and (
            not actor
            or (admins_too and actor.admin)
            or await access.may_see(desk.directory, actor, routine, definition)
        )
    ]
    # After a rename, one routine can have the word for its handle and another for its name.
    if len(found) > 1 and not found[0][0].handle == handle_from(found[0][1].name) == handle_from(str(reference)):
        choices = " or ".join(f"“{definition.name}” (`{routine.handle}`)" for routine, definition in found[:5])
        raise Refusal(f"“{reference}” could be {choices}. Use a name or a handle that only one of them has.")
    if found:
        return found[0]
    if isinstance(reference, int):
        raise NotFound("That routine has been deleted, or is not yours to see.")
    others = await desk.database.read(routines.page, await sight_of(desk, actor), None, _NAMES_TO_SUGGEST_FROM)
    advice = did_you_mean(handle_from(reference), (routine.first_handle for routine in others))
    raise NotFound(f"There is no routine called “{reference[:100]}”.{advice}")


async def find_to_change(
    desk: Desk, actor: Actor, reference: Reference, *, deleted: bool = False, admins_too: bool = False
) -> tuple[Routine, Definition]:
    routine, definition = await find(desk, actor, reference, deleted=deleted, admins_too=admins_too)
    if routine.sort not in ("routine", "watcher"):
        raise Refusal(f"“{definition.name}” is not a routine.")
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
    if actor is None or access.may_read_secrets(actor, shown.definition):
        shown.secrets = Secrets.opened(desk.vault, shown.routine.secret)
    shown.estimate = await estimates.of(desk, shown.definition, routine_id)
    return shown


async def page(desk: Desk, actor: Actor, before: int | None, most: int, sort: Sort = "routine") -> list[Shown]:
    sight = await sight_of(desk, actor)
    return await desk.database.read(lambda tx: _shown(tx, desk, actor, routines.page(tx, sight, before, most, sort)))


async def versions(desk: Desk, actor: Actor, reference: Reference, most: int) -> list[Version]:
    routine, _ = await find(desk, actor, reference)
    return await desk.database.read(routines.latest_versions, routine.id, most)


def require_member(person: Person) -> None:
    if not person.full_member:
        raise Refusal("Only full members of this workspace can create routines and watchers.")


async def reads_source(desk: Desk, actor: Actor, definition: Definition) -> bool:
    """Every channel that it hears or reads."""
    return not (actor and definition.sources) or definition.sources <= await desk.directory.readable_by(actor)


async def require_access(desk: Desk, actor: Actor, definition: Definition) -> None:
    """To test it or to replay an event, a person must be able to do for themselves all that it does."""
    if not await reads_source(desk, actor, definition):
        raise Refusal(f"“{definition.name}” listens to or reads a channel that you cannot read.")
    needs = await desk.database.read(repos.connections_of, definition)
    if actor and (barred := await connections.barred_from(desk, actor, needs)):
        raise Refusal(f"“{definition.name}” uses the connection `{barred[0]}`, which you may not use.")


def _candidates(tx: Tx, reference: Reference, *, by_name: bool) -> list[tuple[Routine, Definition]]:
    if isinstance(reference, int):
        return routines.with_definitions(tx, routines.by_id(tx, [reference]).values())
    found = routines.called(tx, reference[:_LONGEST_NAME])
    return routines.with_definitions(tx, [each for each in found if by_name or each.handle == handle_from(reference)])


def _shown(tx: Tx, desk: Desk, actor: Actor, found: list[Routine]) -> list[Shown]:
    last_runs = runs.latest(tx, [routine.id for routine in found])
    ticks = timers.get(tx, "tick", [str(routine.id) for routine in found])
    standings = checks.of(tx, [routine.id for routine in found if routine.trigger == "condition"])
    shown = []
    for routine, definition in routines.with_definitions(tx, found):
        coming, reason = [], routine.paused_reason
        if definition.schedule:
            timetable, tick = read_schedule(definition.schedule, definition.timezone), ticks.get(str(routine.id))
            coming = next_runs(timetable, min(tx.now, tick.due_at - 1) if tick else tx.now, routine.schedule_since, 3)
        if reason and actor and actor.id not in (*definition.keepers, *definition.told):
            reason = reason.partition(THE_LAST_TIME)[0]  # a playbook's own words can say as much as its result
        shown.append(
            Shown(
                routine,
                definition,
                when_in_words(definition, whole_url=actor is None or actor.id in definition.keepers),
                coming,
                last_runs.get(routine.id),
                f"{desk.public_url}/hooks/{quote(routine.first_handle)}" if definition.webhook else None,
                f"{desk.public_url}/dashboards/{quote(routine.first_handle)}" if definition.expose else None,
                actor is None or access.may_change(actor, definition),
                reason,
                standings.get(routine.id),
                spending.this_month(routine, tx.now),
            )
        )
    return shown
