"""Checks the people and places that a definition names, and finds where it would reach a wider audience."""

from collections.abc import Sequence

from bot.actions.desk import Actor, Desk, Refusal
from bot.actions.references import Found, Sort, label, resolve
from playbooks.access import Channel, Person, is_group, is_person
from playbooks.connections.outbound import Refused
from store.definition import ApprovalRule, Definition
from store.places import THREAD, in_slack, is_email, is_url, shortened
from triggers.checker import ANY_PUBLIC_HOST


class Places:
    def __init__(self, desk: Desk, actor: Actor, owner: Person, old: Definition | None, warnings: list[str]) -> None:
        self._desk, self._directory, self._actor = desk, desk.directory, actor
        self._owner, self._old, self._warnings = owner, old, warnings
        self._standing = set(_audience(old)) if old else set()

    async def project(self, reference: str | None) -> str | None:
        # A project that has been archived or closed since is still where the routine belongs.
        if reference is None or (self._old and reference == self._old.project and reference[0] in "CG"):
            return reference
        (project,) = await resolve(self._directory, "project", [reference], "channel", "person")
        await self._check_private("project", project)
        return project.id

    async def source(self, reference: str) -> str:
        """Whoever saves it must be able to read the channel too, even if someone else chose it."""
        (channel,) = await resolve(self._directory, "channel.in", [reference], "channel")
        await self._check_private("channel.in", channel, standing_counts=False)
        if isinstance(channel, Channel) and not channel.joined:
            self._warnings.append(f"I am not in #{channel.name}, so I cannot hear it until you invite me.")
        return channel.id

    async def deliver(self, references: Sequence[str], *, from_a_channel: bool) -> tuple[str, ...]:
        places = []
        for reference in references:
            if reference.lower() == THREAD:
                if not from_a_channel:
                    raise Refusal(
                        "`deliver`: `thread` is for a routine that a channel message fires. For related results to "
                        "share a thread, deliver to a channel and set `thread_key`: in a routine's form, that is "
                        "“Share a thread by”, under More options.",
                        "deliver",
                    )
                places.append(THREAD)
            elif is_url(reference):
                self.check_url("deliver", "POST", reference)
                places.append(reference)
            else:
                places += await self.named("deliver", [reference], "channel", "person", "email")
        return tuple(dict.fromkeys(places))

    async def named(self, field: str, references: Sequence[str], *sorts: Sort) -> tuple[str, ...]:
        found = await resolve(self._directory, field, references, *sorts)
        for place in found:
            await self._check_private(field, place)
            if isinstance(place, Channel) and not place.joined:
                self._warnings.append(f"I am not in #{place.name}, so I cannot post there until you invite me.")
            if is_email(place.id) and not self._desk.has_mail:
                cause = "email is not set up. The operator sets WATCHBILL_SMTP_URL and WATCHBILL_MAIL_FROM"
                raise Refusal(f"`{field}` names {place.id}, but {cause}.", field)
        return tuple(place.id for place in found)

    async def approval(self, rule: ApprovalRule) -> ApprovalRule:
        approvers = await self.named("approval.approvers", rule.approvers, "person", "group", "email")
        people = {each for each in approvers or [self._owner.id] if not is_group(each)}
        for group in filter(is_group, approvers):
            people |= await self._directory.members(group)
        if len(people) < rule.quorum:
            message = f"`approval.quorum` is {rule.quorum}, but only {len(people)} can approve."
            raise Refusal(message, "approval.quorum" if people else "approval.approvers")
        channel = None
        if rule.channel:
            (channel,) = await self.named("approval.channel", [rule.channel], "channel")
            await self._check_reach(channel, people, rule.quorum)
        return rule.model_copy(update={"approvers": approvers, "channel": channel})

    def check_url(self, field: str, method: str, url: str) -> None:
        try:
            self._desk.outbound.check(method, url, ANY_PUBLIC_HOST)
        except Refused as refusal:
            raise Refusal(f"`{field}`: {refusal}", field) from None

    async def wider_audience(self, new: Definition) -> list[str]:
        """Who would newly see what belongs to a private conversation."""
        before = _origins(self._old) if self._old else set()
        wider: dict[str, None] = {}
        for origin in before.intersection([self._old.home] if self._old else ()) | _origins(new):
            if (insiders := await self._insiders(origin)) is not None:
                agreed = self._standing if origin in before else set()
                wider |= dict.fromkeys(place for place in _audience(new) if place not in insiders | agreed)
        labels = [await self._label(place) for place in wider]
        private = {origin for origin in _origins(new) if await self._insiders(origin) is not None}
        if private and new.expose and not (self._old and self._old.expose):
            labels.append("whoever has its data token")
        agreed_to = _writes_to(self._old) if self._old and private <= before else set()
        if private and (outside := _writes_to(new) - agreed_to):
            labels.append(f"whoever can read {', '.join(sorted(outside))}")
        return labels

    async def _insiders(self, origin: str) -> frozenset[str] | None:
        """None for a public channel."""
        channel = None if is_person(origin) else await self._directory.channel(origin)
        if channel and not channel.private:
            return None
        return frozenset((origin, self._owner.id)) | (await self._directory.members(origin) if channel else frozenset())

    async def _label(self, place: str) -> str:
        if not in_slack(place):
            return shortened(place)
        look_up = (
            self._directory.group
            if is_group(place)
            else self._directory.person
            if is_person(place)
            else self._directory.channel
        )
        found = await look_up(place)
        return label(found) if found else place

    async def _check_reach(self, channel_id: str, people: set[str], quorum: int) -> None:
        channel = await self._directory.channel(channel_id)
        if channel is None or not channel.joined:
            return
        absent = {each for each in people - await self._directory.members(channel.id) if not is_email(each)}
        if len(people - absent) < quorum:
            who = ", ".join([await self._label(each) for each in sorted(absent)[:5]])
            message = f"`approval.channel`: too few approvers are in #{channel.name} to see its requests. Invite {who}."
            raise Refusal(message, "approval.channel")

    async def _check_private(self, field: str, place: Found, *, standing_counts: bool = True) -> None:
        if not isinstance(place, Channel) or not place.private:
            return
        members = await self._directory.members(place.id) if place.joined else frozenset()
        if self._actor and self._actor.id not in members and not (standing_counts and place.id in self._standing):
            raise Refusal(f"`{field}` names a private channel that you are not in, or that I am not in.", field)
        if self._owner.id not in members:
            raise Refusal(f"`{field}` names a private channel that the owner, @{self._owner.name}, is not in.", field)


def _origins(definition: Definition) -> set[str]:
    """The conversations that it belongs to, or reads."""
    return {definition.home, *definition.sources}


def _writes_to(definition: Definition) -> set[str]:
    """Outside Slack, through pull requests and issues."""
    places = {f"the repo {name}" for name in definition.repos if definition.autonomy != "observe"}
    files = definition.mission and "file-issue" in (definition.mission.steps or ())
    return places | ({"its tracker"} if files or definition.intake else set())


def _audience(definition: Definition) -> list[str]:
    """Everywhere that its results, requests and failures go."""
    rule = definition.approval
    asked = [*rule.approvers, *([rule.channel] if rule.channel else [])] if rule else []
    return [*definition.destinations, *asked, *definition.notify]
