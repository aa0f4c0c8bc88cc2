"""Creating and editing routines. `prepare` asks the workspace and changes nothing; `commit` is one transaction."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from bot.actions import checking, finding
from bot.actions.desk import Actor, Desk, NeedsConfirmation, NotFound, Refusal
from bot.actions.finding import Reference, Shown
from playbooks.work import hosts_of
from store import outbox, routines
from store.definition import Definition
from store.notices import Rules, RulesChanged
from store.routines import Routine
from store.transaction import Tx
from triggers import schedules
from triggers.timetable import Timetable, read_schedule
from triggers.webhooks import new_secret


@dataclass(frozen=True, slots=True)
class Plan:
    actor: Actor
    handle: str
    definition: Definition
    replaces: Routine | None
    secret: bytes | None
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
) -> Plan:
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
    handle = _handle(new, routine, **asked_handle)

    concerns = []
    if checked.wider_audience:
        concerns.append(
            f"“{new.name}” belongs to a private conversation, and its results would go to a wider audience: "
            f"{', '.join(checked.wider_audience)}."
        )
    if routine and seen_version not in (None, routine.version):
        concerns.append(f"Someone saved version {routine.version} while you were editing. Yours would replace it.")
    if concerns and actor and not confirmed:
        raise NeedsConfirmation(" ".join(concerns))

    secret = routine.secret if routine else None
    if new.webhook and (new.webhook.secret or not secret):
        secret = desk.vault.seal(new.webhook.secret or new_secret())
    return Plan(actor, handle, new, routine, secret, state, checked.warnings)


async def commit(desk: Desk, plan: Plan) -> Shown:
    routine_id = await desk.database.write_first(_store, plan)
    # An admin's or an editor's own edit may have put it out of their sight, and they still get their answer.
    shown = await finding.show_known(desk, plan.actor, routine_id)
    shown.warnings = plan.warnings
    return shown


async def save(
    desk: Desk, actor: Actor, given: Mapping[str, Any], editing: Reference | None = None, *, confirmed: bool = False
) -> Shown:
    return await commit(desk, await prepare(desk, actor, given, editing, confirmed=confirmed))


async def fields_to_edit(desk: Desk, actor: Actor, reference: Reference, version: int) -> dict[str, Any]:
    routine, _ = await finding.find_to_change(desk, actor, reference)
    definition = await desk.database.read(routines.definition, routine.id, version)
    return definition.model_dump(mode="json", exclude_none=True)


async def earlier_fields(
    desk: Desk, actor: Actor, reference: Reference, version: int | None
) -> tuple[int, dict[str, Any]]:
    """For a rollback: an earlier version, by default the one before this, to save again. It keeps today's owner."""
    routine, current = await finding.find_to_change(desk, actor, reference)
    if routine.version == 1:
        raise Refusal(f"“{current.name}” has only one version, so there is nothing to roll back to.")
    version = routine.version - 1 if version is None else version
    if not 1 <= version < routine.version:
        raise NotFound(f"“{current.name}” is at version {routine.version}. Choose one from 1 to {routine.version - 1}.")
    return version, {**await fields_to_edit(desk, actor, routine.id, version), "owner": current.owner}


def _handle(new: Definition, routine: Routine | None, handle: object = "") -> str:
    if not isinstance(handle, str) or handle != checking.handle_from(handle):
        raise Refusal("`handle` takes lower-case letters, digits and single hyphens, as in failed-deploys.", "handle")
    if routine and handle not in ("", routine.handle):
        raise Refusal(f"`handle` stays `{routine.handle}`, since commands and URLs rely on it.", "handle")
    if not (handle := routine.first_handle if routine else handle or checking.handle_from(new.name)):
        raise Refusal("The name needs a letter or a digit, so that commands can refer to it.", "name")
    return handle


def _store(tx: Tx, plan: Plan) -> int:
    author = plan.actor.id if plan.actor else None
    if plan.replaces is None:
        if routines.by_handle(tx, [plan.handle])[0]:
            raise Refusal(f"There is already a routine with the handle `{plan.handle}`. Choose another name.", "name")
        routine_id = routines.create(tx, plan.handle, plan.definition, author, plan.secret)
    else:
        routine_id = plan.replaces.id
        _revise(tx, plan, plan.replaces, author)
    active = routines.by_id(tx, [routine_id])[routine_id].active
    if plan.state == "active" and not active:
        routines.resume(tx, routine_id)
    elif plan.state == "paused" and active:
        routines.pause(tx, routine_id, "Paused through the API.")
    schedules.align(tx, routine_id)
    return routine_id


def _revise(tx: Tx, plan: Plan, expected: Routine, author: str | None) -> None:
    routine = routines.lock(tx, [expected.id])[expected.id]
    if routine.deleted or routine.version != expected.version:
        raise Refusal("Someone changed this routine at the same moment, so this was not saved. Try again.")
    old, new = routines.definition(tx, routine.id, routine.version), plan.definition
    if old.model_dump() == new.model_dump() and plan.secret == routine.secret:
        return
    routines.revise(tx, routine, new, author, plan.secret, rescheduled=_timetable(old) != _timetable(new))
    if (before := _rules(old)) != (after := _rules(new)):
        notice = RulesChanged(routine.about(new), author, routine.version + 1, before, after)
        outbox.post(tx, outbox.to_each([new.owner, old.owner, *old.approvers, *new.approvers], notice))


def _timetable(definition: Definition) -> Timetable | None:
    return read_schedule(definition.schedule, definition.timezone) if definition.schedule else None


def _rules(definition: Definition) -> Rules:
    rule = definition.approval
    approval = rule.model_copy(update={"approvers": tuple(sorted(definition.approvers))}) if rule else None
    return Rules(approval, tuple(sorted(hosts_of(definition))), tuple(sorted(definition.deliver)))
