"""Creating and editing routines. `prepare` asks the workspace and changes nothing; `commit` is one transaction."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

from bot.actions import checking, finding, watchers
from bot.actions.desk import Actor, Desk, NeedsConfirmation, NotFound, Refusal
from bot.actions.finding import Reference, Shown
from bot.actions.secrets import missing_secret, secrets_for
from playbooks.work import hosts_of
from store import audit, drafts, outbox, routines
from store.definition import Conversation, Definition
from store.handles import handle_from
from store.notices import Rules, RulesChanged
from store.routines import Routine
from store.secrets import Secrets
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
    file: str | None = None


async def prepare(
    desk: Desk,
    actor: Actor,
    given: Mapping[str, Any],
    editing: Reference | None = None,
    *,
    seen_version: int | None = None,
    confirmed: bool = False,
    watcher: bool = False,
    conversation: Conversation | None = None,
    file: str | None = None,
) -> Plan:
    """A new `watcher` gets its ID when it is stored, and starts active. `file` is the one that is being applied."""
    routine, old = await finding.find_to_change(desk, actor, editing) if editing is not None else (None, None)
    if actor and not routine:
        finding.require_member(actor)
    given = dict(given)
    state = given.pop("state", "unchanged")
    if state not in ("active", "paused", "unchanged"):
        raise Refusal("`state`: it must be 'active' or 'paused'.", "state")
    asked_handle = {"handle": given.pop("handle")} if "handle" in given else {}
    checked = await checking.check(desk, actor, given, old, conversation, whole=file is not None)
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
    if new.full_access and not (old and old.full_access):
        concerns.append(f"With `full_access`, {subject} writes to outside systems without asking anyone.")
    if new.autonomy == "merge" and not (old and old.autonomy == "merge" and set(new.repos) <= set(old.repos)):
        concerns.append(f"With `autonomy: merge`, {subject} merges its own pull requests without asking anyone.")
    if routine and seen_version not in (None, routine.version):
        concerns.append(f"Someone saved version {routine.version} while you were editing. Yours would replace it.")
    if concerns and actor and not confirmed:
        raise NeedsConfirmation(" ".join(concerns))

    if routine and routine.file and not file:
        checked.warnings.append(overwriting(routine.file))
    return Plan(actor, handle, new, routine, watcher, state, checked.warnings, file)


def overwriting(file: str) -> str:
    return f"It was applied from the file {file}, and the next `watchbill apply` will overwrite this edit."


async def commit(desk: Desk, plan: Plan, spends_draft: str | None = None) -> int:
    """A draft is saved once, however often its button is pressed."""

    def change(tx: Tx) -> int:
        if spends_draft and not drafts.drop(tx, spends_draft):
            raise Refusal("That draft has been used already.")
        return store(tx, desk.vault, plan)

    return await desk.database.write_first(change)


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
    watcher: bool = False,
) -> Shown:
    plan = await prepare(desk, actor, given, editing, watcher=watcher)
    return await outcome(desk, plan, await commit(desk, plan))


async def fields_to_edit(desk: Desk, actor: Actor, reference: Reference, version: int) -> dict[str, Any]:
    routine, _ = await finding.find_to_change(desk, actor, reference)
    return (await desk.database.read(routines.definition, routine.id, version)).given()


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


def store(tx: Tx, vault: Vault, plan: Plan) -> int:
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
        audit.record(tx, author, "created", routine_id, f"from {plan.file}" if plan.file else "")
    if plan.file:
        routines.set_file(tx, routine_id, plan.file)
    routine = routines.by_id(tx, [routine_id])[routine_id]
    if hindrance := missing_secret(vault, routine, new):
        if plan.state == "active" and not routine.active:
            raise Refusal(f"It cannot be active: {hindrance}", "state")
        if not routine.paused_by_a_person:
            routines.pause(tx, routine_id, hindrance)
    elif plan.state == "active" and not routine.active:
        if plan.file and routine.paused_by_a_person:
            raise Refusal("Someone paused this routine at the same moment. Try again.")
        routines.resume(tx, routine_id)
        if not plan.watcher or plan.replaces:
            audit.record(tx, author, "resumed", routine)
    elif plan.state == "paused" and routine.active:
        routines.pause(tx, routine_id, f"Paused by the file {plan.file}." if plan.file else "Paused through the API.")
        audit.record(tx, author, "paused", routine)
    align(tx, routine_id)
    return routine_id


def _revise(tx: Tx, vault: Vault, new: Definition, expected: Routine, author: str | None) -> None:
    routine = routines.lock(tx, [expected.id])[expected.id]
    if routine.deleted or routine.version != expected.version:
        raise Refusal("Someone changed this routine at the same moment, so this was not saved. Try again.")
    old = routines.definition(tx, routine.id, routine.version)
    secrets = secrets_for(vault, new, routine, old, tx.now)
    if secrets.webhook != Secrets.opened(vault, routine.secret).webhook:
        audit.record(tx, author, "rotated", routine)
    routines.set_secret(tx, routine.id, secrets.sealed(vault))
    was, now = old.model_dump(), new.model_dump()
    if was == now:
        return
    changed = ", ".join(name for name in now if was[name] != now[name])
    audit.record(tx, author, "edited", routine, f"version {routine.version + 1}: {changed}")
    routines.revise(tx, routine, new, author, rescheduled=_occasions(old) != _occasions(new))
    announce(tx, routine, old, new, author)


def announce(
    tx: Tx, routine: Routine, old: Definition, new: Definition, author: str | None, but: Collection[str] = ()
) -> None:
    """If its next version changes its rules."""
    if (before := _rules(old)) != (after := _rules(new)):
        notice = RulesChanged(routine.about(new), author, routine.version + 1, before, after)
        told = [new.owner, old.owner, *old.approvers, *new.approvers]
        outbox.post(tx, outbox.to_each((each for each in told if each not in but), notice))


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
        tuple(sorted(definition.hosts or hosts_of(definition))),
        tuple(sorted(definition.deliver)),
        tuple(sorted(definition.editors)),
        tuple(sorted(definition.needs)),
        definition.full_access,
        definition.autonomy,
        tuple(sorted(definition.repos)),
    )
