"""Checks all that can be checked of a definition before it is saved, and fills in its defaults."""

import re
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from bot.actions import fields
from bot.actions.desk import Actor, Desk, Refusal
from bot.actions.references import Found, Sort, label, resolve
from playbooks import template
from playbooks.access import Channel, Group, Person
from playbooks.connections.hosts import read_host
from playbooks.event_fields import FIELD_NAMES
from playbooks.limits import size_in_words
from store.definition import ApprovalRule, Definition
from triggers.timetable import Unreadable, read_schedule, read_zone

_LONGEST_HANDLE = 80
_SECRET = re.compile(r"[!-~]{16,500}")
_DELIVERS_ITSELF = re.compile(
    r"\b(?:post|send|deliver|share|dm|email)\b[^.\n]{0,60}?\b(?:to|in|on|with) (?:the )?(?:<?[#@]\w|slack\b|channel\b)",
    re.IGNORECASE,
)


@dataclass(frozen=True, slots=True)
class Checked:
    definition: Definition
    warnings: list[str]
    wider_audience: list[str]
    """The new destinations outside the private place that the routine belongs to."""


def handle_from(name: str) -> str:
    """`Café report` gives `cafe-report`. Letters of other scripts stay as they are."""
    letters = unicodedata.normalize("NFKC", name).casefold()
    plain = "".join(bare if (bare := unicodedata.normalize("NFD", each)[0]).isascii() else each for each in letters)
    return "-".join(re.findall(r"\w+", plain))[:_LONGEST_HANDLE].strip("-")


async def check(desk: Desk, actor: Actor, given: Mapping[str, Any], old: Definition | None) -> Checked:
    inherited = {"owner": actor.id} if actor else {}
    if old:
        inherited = old.model_dump(include={"owner", "project", "timezone", "deliver"}, exclude_none=True)
    draft = fields.read(Definition, {**inherited, **given})
    warnings = _check_playbook(desk, draft)
    if draft.webhook and draft.webhook.secret is not None and not _SECRET.fullmatch(draft.webhook.secret):
        raise Refusal("`webhook.secret` must be 16 to 500 ASCII characters, with no spaces.", "webhook.secret")

    (owner,) = await _members(desk, "owner", [draft.owner])
    places = _Places(desk, actor, owner, old, warnings)
    project = await places.project(draft.project)
    deliver = await places.destinations("deliver", draft.deliver or [(project or owner).id], "channel", "person")
    notify = await places.destinations("notify", draft.notify, "channel", "person", "group")
    # Someone who has left since the last save must not stand in the way of this one.
    editors = await _members(desk, "editors", [each for each in draft.editors if not old or each not in old.editors])
    changes: dict[str, Any] = {
        "owner": owner.id,
        "project": project.id if project else None,
        "deliver": _ids(deliver),
        "notify": _ids(notify),
        "editors": (*(each for each in draft.editors if old and each in old.editors), *_ids(editors)),
        "timezone": _zone(draft, owner),
        "hosts": _hosts(draft),
        "approval": await _approval(desk, places, draft.approval) if draft.approval else None,
    }
    wider = [each for each in deliver if not old or each.id not in old.deliver]
    return Checked(draft.model_copy(update=changes), warnings, await places.outside(project, wider))


def _ids(found: list[Found] | list[Person]) -> tuple[str, ...]:
    return tuple(each.id for each in found)


def _check_playbook(desk: Desk, draft: Definition) -> list[str]:
    size, most = len(draft.playbook.encode()), desk.limits.playbook_bytes
    if size > most:
        raise Refusal(f"The playbook is {size_in_words(size)}, past the limit of {size_in_words(most)}.", "playbook")
    if draft.kind == "markdown":
        if not desk.has_model:
            raise Refusal(
                "A Markdown playbook needs a model, and none is set. The operator sets one with WATCHBILL_MODEL, such "
                "as `anthropic:NAME` with ANTHROPIC_API_KEY. A template, which starts with `say`, needs none.",
                "playbook",
            )
        if _DELIVERS_ITSELF.search(draft.playbook):
            return ["The playbook seems to send its own result. It cannot: the result goes where `deliver` says."]
        return []
    try:
        expected = template.check(draft.playbook)
    except template.BadTemplate as error:
        raise Refusal(f"The template has a mistake at {error}.", "playbook") from None
    offered = FIELD_NAMES if draft.webhook else ()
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


class _Places:
    def __init__(self, desk: Desk, actor: Actor, owner: Person, old: Definition | None, warnings: list[str]) -> None:
        self._directory, self._actor, self.owner, self._warnings = desk.directory, actor, owner, warnings
        self._old = old
        approval_channel = old.approval.channel if old and old.approval else None
        self._standing = {*old.deliver, *old.notify, approval_channel} if old else set()

    async def project(self, reference: str | None) -> Found | None:
        if reference is None:
            return None
        if self._old and reference == self._old.project and reference[0] in "CG":
            # A project that has been archived or closed since is still where the routine belongs.
            return await self._directory.channel(reference) or Channel(
                reference, "a private channel", True, True, False
            )
        (project,) = await resolve(self._directory, "project", [reference], "channel", "person")
        await self._check_private("project", project)
        return project

    async def destinations(self, field: str, references: tuple[str, ...] | list[str], *sorts: Sort) -> list[Found]:
        found = await resolve(self._directory, field, references, *sorts)
        for place in found:
            await self._check_private(field, place)
            if isinstance(place, Channel) and not place.joined:
                self._warnings.append(f"I am not in #{place.name}, so I cannot post there until you invite me.")
        return found

    async def outside(self, project: Found | None, destinations: list[Found]) -> list[str]:
        if project is None or (isinstance(project, Channel) and not project.private):
            return []
        insiders = {project.id, self.owner.id}
        if isinstance(project, Channel) and project.joined:
            insiders |= await self._directory.members(project.id)
        return [label(each) for each in destinations if each.id not in insiders]

    async def _check_private(self, field: str, place: Found) -> None:
        if not isinstance(place, Channel) or not place.private:
            return
        members = await self._directory.members(place.id) if place.joined else frozenset()
        if self._actor and self._actor.id not in members and place.id not in self._standing:
            raise Refusal(f"`{field}` names a private channel that you are not in, or that I am not in.", field)
        if self.owner.id not in members:
            raise Refusal(f"`{field}` names a private channel that the owner, @{self.owner.name}, is not in.", field)


async def _approval(desk: Desk, places: _Places, rule: ApprovalRule) -> ApprovalRule:
    approvers = await resolve(desk.directory, "approval.approvers", rule.approvers, "person", "group")
    people = {each.id for each in approvers or [places.owner] if isinstance(each, Person)}
    for group in approvers:
        if isinstance(group, Group):
            people |= await desk.directory.members(group.id)
    if len(people) < rule.quorum:
        message = f"`approval.quorum` is {rule.quorum}, but only {len(people)} can approve."
        raise Refusal(message, "approval.quorum" if people else "approval.approvers")
    channels = await places.destinations("approval.channel", [rule.channel] if rule.channel else [], "channel")
    for channel in channels:
        private = isinstance(channel, Channel) and channel.private
        if private and len(people & await desk.directory.members(channel.id)) < rule.quorum:
            message = f"`approval.channel`: too few of the approvers are in {label(channel)} to see its requests."
            raise Refusal(message, "approval.channel")
    return rule.model_copy(update={"approvers": _ids(approvers), "channel": channels[0].id if channels else None})
