"""Checks all that can be checked of a definition before it is saved, and fills in its defaults."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

from bot.actions import fields, needs, pipeline_rules, playbook_doubts
from bot.actions.desk import Actor, Desk, Refusal
from bot.actions.places import Places
from bot.actions.references import resolve
from bot.actions.trigger_rules import checked_trigger
from playbooks import template, worker
from playbooks.access import Person
from playbooks.connections.hosts import read_host
from playbooks.event_fields import FIELD_NAMES
from playbooks.limits import past_the_limit
from playbooks.sandbox import BadScript
from store.definition import Conversation, Definition
from triggers.timetable import Unreadable, read_schedule, read_zone


@dataclass(frozen=True, slots=True)
class Checked:
    definition: Definition
    warnings: list[str]
    wider_audience: list[str]
    """The new destinations outside the private place that the routine belongs to."""


async def check(
    desk: Desk,
    actor: Actor,
    given: Mapping[str, Any],
    old: Definition | None,
    conversation: Conversation | None,
    *,
    whole: bool = False,
) -> Checked:
    """A file is `whole`: what it leaves out goes back to its default."""
    inherited = {"owner": actor.id} if actor else {}
    if old:
        kept = {"owner"} if whole else {"owner", "project", "timezone", "deliver"}
        inherited = old.model_dump(include=kept, exclude_none=True)
    draft = fields.read(Definition, {**inherited, **given})
    # Checking a script takes a process, which is too slow for each unchanged file of a large `apply`.
    same_script = draft.language and old and (old.kind, old.playbook) == (draft.kind, draft.playbook)
    warnings = [] if same_script else await _check_playbook(desk, draft)
    playbook_doubts.require_a_clear_kind(draft, old)
    warnings += playbook_doubts.warnings_for(draft)
    (owner,) = await _members(desk, "owner", [draft.owner])
    places = Places(desk, actor, owner, old, warnings)
    project = await places.project(draft.project)
    # Someone who has left since the last save must not stand in the way of this one.
    staying = [each for each in draft.editors if old and each in old.editors]
    joining = await _members(desk, "editors", [each for each in draft.editors if each not in staying])
    trigger = await checked_trigger(desk, places, draft)
    source = await desk.directory.channel(trigger["channel"].source) if "channel" in trigger else None
    changes: dict[str, Any] = {
        **trigger,
        "owner": owner.id,
        "project": source.id if source and source.private else project,  # its pattern and its runs are private too
        "deliver": await places.deliver(draft.deliver or [project or owner.id], from_a_channel=bool(draft.channel)),
        "notify": await places.named("notify", draft.notify, "channel", "person", "group"),
        "editors": tuple(dict.fromkeys([*staying, *(person.id for person in joining)])),
        "timezone": _zone(draft, owner),
        "hosts": _hosts(draft),
        "approval": await places.approval(draft.approval) if draft.approval else None,
        "conversation": old.conversation if old else conversation,
    }
    new = draft.model_copy(update=changes)
    new = new.model_copy(update=await needs.checked(desk, actor, owner, new, warnings))
    new = new.model_copy(update=await pipeline_rules.checked(desk, actor, owner, new, warnings))
    return Checked(new, list(dict.fromkeys(warnings)), await places.wider_audience(new) if actor else [])


async def _check_playbook(desk: Desk, draft: Definition) -> list[str]:
    size, most = len(draft.playbook.encode()), desk.limits.playbook_bytes
    if size > most:
        raise Refusal(f"The playbook is {past_the_limit(size, most)}.", "playbook")
    if draft.kind == "markdown":
        return []
    if draft.language:
        try:
            await desk.sandboxes.check(draft.language, draft.playbook)
        except BadScript as error:
            raise Refusal(f"The script has a mistake at {str(error).rstrip('.')}.", "playbook") from None
        return []
    try:
        expected = await worker.on_event(partial(template.check, draft.playbook), None)
    except template.BadTemplate as error:
        raise Refusal(f"The template has a mistake at {error}.", "playbook") from None
    except worker.TooHeavy as error:
        raise Refusal(f"The template does too much work: checking it {error}.", "playbook") from None
    offered = FIELD_NAMES.get(draft.trigger, ())
    return [
        f"The template uses `{name}`, which its trigger does not give.{fields.did_you_mean(name, offered)}"
        for name in sorted(expected - set(offered))[:5]
    ]


def _zone(draft: Definition, owner: Person) -> str:
    named = draft.timezone if "timezone" in draft.model_fields_set else owner.zone or "UTC"
    try:
        zone = read_zone(named).key
    except Unreadable as error:
        raise Refusal(str(error), "timezone") from None
    try:
        return read_schedule(draft.schedule, zone).zone.key if draft.schedule else zone
    except Unreadable as error:
        raise Refusal(str(error), "schedule") from None


def _hosts(draft: Definition) -> tuple[str, ...] | None:
    try:
        return None if draft.hosts is None else tuple(dict.fromkeys(map(read_host, draft.hosts)))
    except ValueError as error:
        raise Refusal(f"`hosts`: {error}", "hosts") from None


async def _members(desk: Desk, field: str, references: list[str]) -> list[Person]:
    people = [each for each in await resolve(desk.directory, field, references, "person") if isinstance(each, Person)]
    for person in people:
        if not person.full_member:
            raise Refusal(f"`{field}`: @{person.name} is not a full member of this workspace.", field)
    return people
