"""Opening, redrawing and saving the routine form. It keeps no state but what Slack sends back with it."""

import asyncio
import json
import zlib
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from typing import Any

from bot.actions import finding, saving
from bot.actions.desk import NeedsConfirmation, Refusal
from bot.actions.finding import Reference
from bot.actions.saving import Plan
from bot.slack import cards
from bot.slack.api import Json, SlackError
from bot.slack.blocks import Screen, entry, modal, option, section, shown
from bot.slack.form.inputs import Values, values_in
from bot.slack.form.layout import form_blocks
from bot.slack.form.values import fields_of, values_of
from bot.slack.replies import kept_draft
from bot.slack.visit import Visit
from playbooks.access import DirectoryDown, Group

ROUTINE = "routine"

# Slack waits three seconds for the answer to a form, and the commit needs some of them.
_CHECK_SECONDS = 2.2
_INPUTS = {
    "approval.approvers": "approvers",
    "approval.quorum": "quorum",
    "approval.expires": "expires",
    "approval.channel": "approval_channel",
    "caps.tokens": "tokens",
}


@dataclass(frozen=True, slots=True)
class _Origin:
    """What the form started from, carried in its metadata."""

    channel: str
    editing: int | None = None
    version: int | None = None
    draft: str | None = None
    more: bool = False


def channel_of(view: Json) -> str:
    return _origin(view).channel


async def open_new(visit: Visit, draft: str | None = None) -> None:
    finding.require_member(visit.person)
    origin = _Origin(visit.channel, draft=draft)
    base = await _base(visit, origin)
    values = values_of(base)
    if not draft:
        values["trigger"] = "schedule"
    elif values["approver_groups"]:
        origin = replace(origin, more=True)
    await visit.open_form(await _view(visit, origin, values, base))


async def open_to_edit(visit: Visit, reference: Reference) -> None:
    routine, _ = await finding.find_to_change(visit.desk, visit.person, reference)
    origin = _Origin(visit.channel, routine.id, routine.version)
    base = await _base(visit, origin)
    values = values_of(base)
    # These keep a gate in place when no approver is picked, so they must not be out of sight.
    origin = replace(origin, more=bool(values["approver_groups"] or values["approval_channel"]))
    await visit.open_form(await _view(visit, origin, values, base))


async def redraw(visit: Visit, view: Json, action: str) -> None:
    origin = _origin(view)
    base = await _base(visit, origin)
    drawn = await _view(visit, replace(origin, more=origin.more or action == "more"), _values(base, view), base)
    with suppress(SlackError):  # it has been closed, or the next change draws it again
        await visit.slack.send("views.update", view_id=view["id"], view=drawn)


async def submit(visit: Visit, view: Json) -> Json | Screen:
    """The card of what was saved, or else Slack's instructions for keeping the form open."""
    origin = _origin(view)
    base = await _base(visit, origin)
    values = _values(base, view)
    try:
        async with asyncio.timeout(_CHECK_SECONDS):
            plan = await _prepare(visit, origin, values, base)
        return cards.card(await saving.commit(visit.desk, plan))
    except NeedsConfirmation as concern:
        tick = {"type": "checkboxes", "options": [option("yes", "Yes, save it all the same")]}
        top = [section(f":lock: {shown(str(concern))}"), entry(_confirmation_of(concern), "Confirm", tick)]
        drawn = await _view(visit, origin, values, base, top)
    except TimeoutError:
        raise Refusal("Slack is slow to say who is who, so nothing was saved. Press Save again.") from None
    except Refusal as refusal:
        at_fault = _INPUTS.get(refusal.field or "", refusal.field)
        if at_fault == "schedule" and values["repeat"] != "words":
            at_fault = "repeat"
        if at_fault in values_in(view):
            return errors(at_fault, str(refusal))
        drawn = await _view(
            visit, replace(origin, more=True), values, base, [section(f":warning: {shown(str(refusal))}")]
        )
    return {"response_action": "update", "view": drawn}


def errors(block_id: str, message: str) -> Json:
    return {"response_action": "errors", "errors": {block_id: message.replace("`", "")[:1000]}}


async def _prepare(visit: Visit, origin: _Origin, values: Values, base: dict[str, Any]) -> Plan:
    fields = fields_of(values, base) | ({} if origin.editing else {"project": await visit.home()})
    arguments = (visit.desk, visit.person, fields, origin.editing)
    try:
        return await saving.prepare(*arguments, seen_version=origin.version)
    except NeedsConfirmation as concern:
        if not values.get(_confirmation_of(concern)):
            raise
    return await saving.prepare(*arguments, confirmed=True)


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
    typed = (await kept_draft(visit, origin.draft))["fields"] if origin.draft else {}
    return {"kind": "markdown" if visit.desk.has_model else "template", "timezone": visit.person.zone or "UTC", **typed}


async def _view(
    visit: Visit, origin: _Origin, values: Values, base: dict[str, Any], top: list[Json] | None = None
) -> Json:
    groups: list[Group] | None = [] if origin.more else None
    if origin.more:
        with suppress(DirectoryDown):  # the groups that it names already are still offered
            groups = await visit.directory.groups()
    blocks = [*(top or ()), *form_blocks(values, base, visit.desk.database.clock(), groups)]
    return modal(
        ROUTINE, "Edit routine" if origin.editing else "New routine", "Save", json.dumps(asdict(origin)), blocks
    )
