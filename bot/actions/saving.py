"""Creating and editing routines. `prepare` asks the workspace and changes nothing; `commit` is one transaction."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from bot.actions import checking, finding, watchers
from bot.actions.desk import Actor, Desk, NeedsConfirmation, NotFound, Refusal
from bot.actions.finding import Reference, Shown
from bot.actions.secrets import missing_secret, secrets_for
from playbooks.work import hosts_of
from store import outbox, routines
from store.definition import Definition
from store.handles import handle_from
from store.notices import Rules, RulesChanged
from store.routines import Routine
from store.transaction import Tx
from store.vault import Vault
from triggers.alignment import align
from triggers.timetable import Timetable, read_schedule


@dataclass(frozen=True, slots=True)
class Plan:
    actor: Actor
    handle: str
    definition: Definition
    replaces: Routine | None
    watcher: bool
    state: str | None
    warnings: list[str]


async def prepare(
    desk: Desk,
    actor: Actor,
    given: Mapping[str, Any],
    editing: Reference | None = None,
    *,
    seen_version: int | None = None,
    confirmed: bool = False,
    watcher: bool = False,
) -> Plan:
    """A new `watcher` gets its ID when it is stored, and starts active."""
    routine, old = await finding.find_to_change(desk, actor, editing) if editing is not None else (None, None)
    if actor and not routine:
        finding.require_member(actor)
    given = dict(given)
    state = given.pop("state", "unchanged")
    if state not in ("active", "paused", "unchanged"):
        raise Refusal("`state`: it must be 'active' or 'paused'.", "state")
    asked_handle = {"handle": given.pop("handle")} if "handle" in given else {}
    checked = await checking.check(desk, actor, given, old)
    new = checked.definition
    if watcher := routine.watcher if routine else watcher:
        handle, state = (routine.first_handle, state) if routine else ("", "active")
    else:
        handle = _handle(new, routine, **asked_handle)

    concerns, subject = [], "The watcher" if watcher else f"“{new.name}”"
    if checked.wider_audience:
        concerns.append(
            f"{subject} draws on a private conversation, and would reach a wider audience: "
            f"{', '.join(checked.wider_audience)}."
        )
    if routine and seen_version not in (None, routine.version):
        concerns.append(f"Someone saved version {routine.version} while you were editing. Yours would replace it.")
    if concerns and actor and not confirmed:
        raise NeedsConfirmation(" ".join(concerns))

    return Plan(actor, handle, new, routine, watcher, state, checked.warnings)


async def commit(desk: Desk, plan: Plan) -> int:
    return await desk.database.write_first(_store, desk.vault, plan)


async def outcome(desk: Desk, plan: Plan, routine_id: int) -> Shown:
    """It waits for a baseline that the save made due, which can take as long as the page does."""
    if plan.definition.condition:
        await desk.checker.check(routine_id, only_if_due=True)
    # An admin's or an editor's own edit may have put it out of their sight, and they still get their answer.
    shown = await finding.show_known(desk, plan.actor, routine_id)
    shown.warnings = plan.warnings
    return shown


async def save(
    desk: Desk,
    actor: Actor,
    given: Mapping[str, Any],
    editing: Reference | None = None,
    *,
    confirmed: bool = False,
    watcher: bool = False,
) -> Shown:
    plan = await prepare(desk, actor, given, editing, confirmed=confirmed, watcher=watcher)
    return await outcome(desk, plan, await commit(desk, plan))


async def fields_to_edit(desk: Desk, actor: Actor, reference: Reference, version: int) -> dict[str, Any]:
    routine, _ = await finding.find_to_change(desk, actor, reference)
    definition = await desk.database.read(routines.definition, routine.id, version)
    return definition.model_dump(mode="json", exclude_none=True)


async def earlier_fields(
    desk: Desk, actor: Actor, reference: Reference, version: int | None
) -> tuple[int, dict[str, Any]]:
    """For a rollback: an earlier version (by default the one before) with today's owner and editors."""
    routine, current = await finding.find_to_change(desk, actor, reference)
    if routine.version == 1:
        raise Refusal(f"“{current.name}” has only one version, so there is nothing to roll back to.")
    version = routine.version - 1 if version is None else version
    if not 1 <= version < routine.version:
        raise NotFound(f"“{current.name}” is at version {routine.version}. Choose one from 1 to {routine.version - 1}.")
    return version, {
        **await fields_to_edit(desk, actor, routine.id, version),
        "owner": current.owner,
        "editors": list(current.editors),
    }


def _handle(new: Definition, routine: Routine | None, handle: object = "") -> str:
    if not isinstance(handle, str) or handle != handle_from(handle):
        raise Refusal("`handle` takes lower-case letters, digits and single hyphens, as in failed-deploys.", "handle")
    if routine and handle not in ("", routine.handle):
        raise Refusal(f"`handle` stays `{routine.handle}`, since commands and URLs rely on it.", "handle")
    if not (handle := routine.first_handle if routine else handle or handle_from(new.name)):
        raise Refusal("The name needs a letter or a digit, so that commands can refer to it.", "name")
    return handle


def _store(tx: Tx, vault: Vault, plan: Plan) -> int:
    author, new = plan.actor.id if plan.actor else None, plan.definition
    handle = plan.handle or routines.next_watcher_handle(tx)
    if plan.watcher:
        new = watchers.under(handle, new)
    if plan.replaces:
        routine_id = plan.replaces.id
        _revise(tx, vault, new, plan.replaces, author)
    elif not plan.watcher and routines.by_handle(tx, [handle])[0]:
        raise Refusal(f"There is already a routine with the handle `{handle}`. Choose another name.", "name")
    else:
        sealed = secrets_for(vault, new, None, None, tx.now).sealed(vault)
        routine_id = routines.create(tx, handle, new, author, sealed, "watcher" if plan.watcher else "routine")
    routine = routines.by_id(tx, [routine_id])[routine_id]
    if hindrance := missing_secret(vault, routine, new):
        if plan.state == "active" and not routine.active:
            raise Refusal(f"It cannot be active: {hindrance}", "state")
        routines.pause(tx, routine_id, hindrance)
    elif plan.state == "active" and not routine.active:
        routines.resume(tx, routine_id)
    elif plan.state == "paused" and routine.active:
        routines.pause(tx, routine_id, "Paused through the API.")
    align(tx, routine_id)
    return routine_id


def _revise(tx: Tx, vault: Vault, new: Definition, expected: Routine, author: str | None) -> None:
    routine = routines.lock(tx, [expected.id])[expected.id]
    if routine.deleted or routine.version != expected.version:
        raise Refusal("Someone changed this routine at the same moment, so this was not saved. Try again.")
    old = routines.definition(tx, routine.id, routine.version)
    routines.set_secret(tx, routine.id, secrets_for(vault, new, routine, old, tx.now).sealed(vault))
    if old.model_dump() == new.model_dump():
        return
    routines.revise(tx, routine, new, author, rescheduled=_occasions(old) != _occasions(new))
    if (before := _rules(old)) != (after := _rules(new)):
        notice = RulesChanged(routine.about(new), author, routine.version + 1, before, after)
        outbox.post(tx, outbox.to_each([new.owner, old.owner, *old.approvers, *new.approvers], notice))


def _occasions(definition: Definition) -> Timetable | str | None:
    """When this changes, nothing from before is caught up."""
    if definition.channel:
        return definition.channel.source
    return read_schedule(definition.schedule, definition.timezone) if definition.schedule else None


def _rules(definition: Definition) -> Rules:
    rule = definition.approval
    approval = rule.model_copy(update={"approvers": tuple(sorted(definition.approvers))}) if rule else None
    return Rules(
        approval,
        tuple(sorted(hosts_of(definition))),
        tuple(sorted(definition.deliver)),
        tuple(sorted(definition.editors)),
    )
