"""Opening, redrawing and saving the routine form. It keeps no state but what Slack sends back with it."""

import json
import zlib
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from functools import partial
from typing import Any

from bot.actions import connections, estimates, finding, saving, watchers
from bot.actions.desk import NeedsConfirmation, Refusal
from bot.actions.fields import read
from bot.actions.finding import Reference
from bot.actions.saving import Plan
from bot.files.starters import starters
from bot.slack.api import Json
from bot.slack.blocks import actions, button, context, entry, modal, option, plain, section, shown
from bot.slack.form import event_triggers, pipeline
from bot.slack.form.elements import choice
from bot.slack.form.inputs import Values, errors, values_in
from bot.slack.form.layout import form_blocks, watcher_blocks
from bot.slack.form.values import fields_of, values_of
from bot.slack.replies import kept_draft
from bot.slack.visit import Visit
from playbooks.access import DirectoryDown, Group
from playbooks.missions.catalogue import Catalogue
from store import repos
from store.connections import Connection
from store.definition import Conversation, Definition
from store.transaction import Tx
from triggers.timetable import Unreadable

ROUTINE = "routine"
BACKTEST_BUTTON = "backtest"

_INPUTS = {
    **event_triggers.INPUTS,
    **pipeline.INPUTS,
    "approval.approvers": "approvers",
    "approval.quorum": "quorum",
    "approval.expires": "expires",
    "approval.channel": "approval_channel",
    **{f"caps.{cap}": cap for cap in ("tokens", "usd", "usd_per_month")},
}


@dataclass(frozen=True, slots=True)
class _Origin:
    """What the form started from, carried in its metadata."""

    channel: str
    editing: int | None = None
    version: int | None = None
    draft: str | None = None
    more: bool = False
    watcher: bool = False
    starter: str | None = None
    file: str | None = None


async def open_new(visit: Visit, draft: str | None = None, *, watcher: bool = False) -> None:
    finding.require_member(visit.person)
    origin = _Origin(visit.channel, draft=draft, watcher=watcher)
    base = await _base(visit, origin)
    values = values_of(base)
    if not draft and not watcher:
        values["trigger"] = "schedule"
    await visit.open_form(await _view(visit, replace(origin, more=_needs_more(values)), values, base))


async def open_to_edit(visit: Visit, reference: Reference) -> None:
    routine, _ = await finding.find_to_change(visit.desk, visit.person, reference)
    origin = _Origin(
        visit.channel, routine.id, routine.version, watcher=routine.watcher, file=routine.file and routine.file[-200:]
    )
    base = await _base(visit, origin)
    values = values_of(base)
    await visit.open_form(await _view(visit, replace(origin, more=_needs_more(values)), values, base))


async def redraw(visit: Visit, view: Json, *, more: bool, starter: str | None = None) -> None:
    origin = replace(_origin(view), starter=starter) if starter else _origin(view)
    base = await _base(visit, origin)
    values = values_of(base) if starter else _values(base, view)
    drawn = await _view(visit, replace(origin, more=origin.more or more or _needs_more(values)), values, base)
    await visit.slack.send("views.update", view_id=view["id"], view=drawn)


async def as_draft(visit: Visit, view: Json) -> dict[str, Any]:
    """An edit as it stands in its form."""
    origin = _origin(view)
    base = await _base(visit, origin)
    return {"fields": fields_of(_values(base, view), base), "editing": origin.editing, "version": origin.version}


async def submit(visit: Visit, view: Json) -> Json | tuple[Plan, int]:
    """What was saved, or else Slack's instructions for keeping the form open."""
    origin = _origin(view)
    async with visit.in_time():
        base = await _base(visit, origin)
    values = _values(base, view)
    try:
        async with visit.in_time():
            plan = await _prepare(visit, origin, values, base)
        return plan, await saving.commit(visit.desk, plan, origin.draft)
    except NeedsConfirmation as concern:
        tick = {"type": "checkboxes", "options": [option("yes", "Yes, save it all the same")]}
        top = [section(f":lock: {shown(str(concern))}"), entry(_confirmation_of(concern), "Confirm", tick)]
    except Refusal as refusal:
        at_fault = _INPUTS.get(refusal.field or "", refusal.field)
        if at_fault == "schedule" and values["repeat"] != "words":
            at_fault = "repeat"
        if at_fault is None or at_fault in values_in(view):
            return errors(view, str(refusal), at_fault)
        top, origin = [section(f":warning: {shown(str(refusal))}")], replace(origin, more=True)
    return {"response_action": "update", "view": await _view(visit, origin, values, base, top)}


def _needs_more(values: Values) -> bool:
    """These shape who approves and where results land, so they must not be out of sight."""
    return values["quorum"] != "1" or any(
        values[key] for key in ("full_access", "approver_groups", "approver_emails", "approval_channel", "thread_key")
    )


async def _prepare(visit: Visit, origin: _Origin, values: Values, base: dict[str, Any]) -> Plan:
    fields: dict[str, Any] = fields_of(values, base) | (
        {} if origin.editing or "project" in base else {"project": await visit.home()}
    )
    if origin.watcher:
        fields["condition"].setdefault("every", watchers.DEFAULT_EVERY)
    made_in = (await kept_draft(visit, origin.draft)).get("conversation") if origin.draft else None
    prepare = partial(
        saving.prepare,
        visit.desk,
        visit.person,
        fields,
        origin.editing,
        watcher=origin.watcher,
        conversation=Conversation(*made_in) if made_in else None,
    )
    try:
        return await prepare(seen_version=origin.version)
    except NeedsConfirmation as concern:
        if not values.get(_confirmation_of(concern)):
            raise
    return await prepare(confirmed=True)


def _confirmation_of(concern: NeedsConfirmation) -> str:
    """A tick counts only for the very words that it stood under."""
    return f"confirm_{zlib.crc32(str(concern).encode()):x}"


def _origin(view: Json) -> _Origin:
    return _Origin(**json.loads(view["private_metadata"]))


def _values(base: dict[str, Any], view: Json) -> Values:
    return values_of(base) | values_in(view)


async def _base(visit: Visit, origin: _Origin) -> dict[str, Any]:
    if origin.editing and origin.version:
        return await saving.fields_to_edit(visit.desk, visit.person, origin.editing, origin.version)
    typed = (
        (await kept_draft(visit, origin.draft))["fields"]
        if origin.draft
        else watchers.as_routine({})
        if origin.watcher
        else starters().get(origin.starter or "", {})
    )
    return {"kind": "markdown" if visit.desk.has_model else "template", "timezone": visit.person.zone or "UTC", **typed}


async def _view(
    visit: Visit, origin: _Origin, values: Values, base: dict[str, Any], top: list[Json] | None = None
) -> Json:
    groups: list[Group] | None = [] if origin.more else None
    usable: list[Connection] = []
    with suppress(DirectoryDown):  # those that it names already are still offered
        usable = await connections.usable(visit.desk, visit.person)
        groups = await visit.directory.groups() if origin.more else None
    inputs = (
        watcher_blocks(values, base)
        if origin.watcher
        else form_blocks(values, base, visit.desk.database.clock(), groups, usable, await _offered(visit, origin, base))
    )
    # Slack keeps what an input holds for as long as its ids stay the same, and a starter must replace that.
    for block in inputs if origin.starter else ():
        if block["type"] == "input":
            block["element"]["action_id"] = origin.starter
    head = [*(top or ()), *([section(f":warning: {shown(saving.overwriting(origin.file))}")] if origin.file else ())]
    if not (origin.editing or origin.draft or origin.watcher):
        names = {key: fields["name"] for key, fields in starters().items()}
        head += actions(
            [{**choice(names, origin.starter), "action_id": "starter", "placeholder": plain("Use a starter")}]
        )
    foot = await _estimate(visit, origin, values, base)
    if origin.editing and not origin.watcher:
        invitation = "Try this edit on the last real events before you save it. Nothing is sent."
        foot.append(section(invitation, button("Backtest", BACKTEST_BUTTON)))
    title = f"{'Edit' if origin.editing else 'New'} {'watcher' if origin.watcher else 'routine'}"
    return modal(ROUTINE, title, "Save", json.dumps(asdict(origin)), [*head, *inputs, *foot])


async def _offered(visit: Visit, origin: _Origin, base: dict[str, Any]) -> pipeline.Offered:
    project = base.get("project") or (None if origin.editing else visit.here)

    def read(tx: Tx) -> pipeline.Offered:
        return pipeline.Offered(list(repos.of_project(tx, project or "")), Catalogue.read(tx, project))

    return await visit.desk.database.read(read)


async def _estimate(visit: Visit, origin: _Origin, values: Values, base: dict[str, Any]) -> list[Json]:
    """From as much as the form holds so far."""
    with suppress(Refusal, Unreadable):
        typed = fields_of(values, base)
        known: dict[str, Any] = {
            name: typed[name] for name in ("kind", "schedule", "timezone", "condition", "model") if name in typed
        }
        draft = read(Definition, {"name": "-", "owner": "-", "playbook": f"-{typed['playbook']}", **known})
        if estimate := await estimates.of(visit.desk, draft, origin.editing):
            return [context(f":moneybag: {shown(estimate.words)}")]
    return []
