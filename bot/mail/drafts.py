"""What each notice says as a mail. All but the body is plain text."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, fields

from bot.mail.body import Body, one_line
from bot.mail.names import name_of, names_in, names_of
from bot.mail.requests import asking, moment
from bot.slack.wording import listed
from playbooks.access import Directory
from store.approvals import Approval
from store.definition import ApprovalRule
from store.notices import Advisory, ApprovalAsked, Result, RulesChanged
from store.subjects import Question

_OPENING = re.compile(r"^[ \t]*+(?!```|~~~)(?:(?:#+|[>*+-]) +)*+(?=.*\w)(.+)", re.MULTILINE)
_DECORATION = re.compile(r"\*\*|~~|`|!?\[(?=[^\[\]]*\]\()|\]\([^()]*\)")
_ADVISORIES = {
    "failing": ("is failing", "has failed three checks in a row, so it would miss a change"),
    "recovered": ("has recovered", "has recovered, and its checks work again"),
}


@dataclass(frozen=True, slots=True)
class Draft:
    subject: str
    footer: str
    lead: Sequence[str] = ()
    body: Body | None = None
    warnings: Sequence[str] = ()
    button: tuple[str, str] | None = None
    """Its label and its link."""
    notes: Sequence[str] = ()


async def result(directory: Directory, notice: Result) -> Draft:
    name, body = notice.about.name, Body(notice.prose, await names_in(directory, notice.prose))
    subject = name  # some readers keep a thread together only while its subject stays the same
    if not notice.thread_key:
        opening = _OPENING.search(body.plain()[:1000])
        subject += " (late)" * bool(notice.late_for)
        subject += f": {one_line(_DECORATION.sub('', opening[1]), 80)}" if opening else ""
    approved = f" · approved by {await names_of(directory, notice.approved_by)}" if notice.approved_by else ""
    late = [f"This is late: it was due on {moment(notice.late_for)}."] if notice.late_for else []
    footer = f"{name} · run {notice.run}{approved}\n{await _why(directory, notice.about.owner)}"
    return Draft(subject, footer, late, body, notice.warnings)


async def request(directory: Directory, notice: ApprovalAsked, approval: Approval, reader: str, link: str) -> Draft:
    name, is_question = notice.about.name, isinstance(approval.subject, Question)
    asked = await asking(directory, name, approval, reader)
    choices = approval.subject.choices if isinstance(approval.subject, Question) else ()
    offered = [f"The choices are: {' · '.join(choices)}"] if choices else []
    care = "Opening the link decides nothing. Whoever has it can decide once in your name, so do not forward this mail."
    return Draft(
        f"{'Reminder: ' * notice.reminder}{name} needs your {'answer' if is_question else 'approval'}",
        f"{name} · run {approval.run_id}\n{await _why(directory, notice.about.owner)}",
        [asked.lead],
        asked.body,
        asked.warnings,
        ("Answer" if is_question else "Review and decide", link),
        [*offered, asked.terms, care],
    )


async def rules_changed(directory: Directory, notice: RulesChanged) -> Draft:
    name, by = notice.about.name, await name_of(directory, notice.by) if notice.by else "The operator"
    lead = [f"{by} changed “{name}”, in version {notice.version}. Runs that wait keep the old rules."]
    for field in (each.name for each in fields(notice.before)):
        before, after = getattr(notice.before, field), getattr(notice.after, field)
        if before != after:
            was, now = await _rule(directory, field, before), await _rule(directory, field, after)
            lead.append(f"“{field}” was {was}, and is now {now}.")
    return Draft(f"{name}: its rules were changed", await _why(directory, notice.about.owner), lead)


async def advisory(directory: Directory, notice: Advisory) -> Draft:
    name, topic = notice.about.name, notice.topic.replace("_", " ")
    briefly, fully = _ADVISORIES.get(notice.topic, (f"({topic})", f"reports: {topic}"))
    lead = [f"“{name}” {fully}.", *filter(None, [notice.detail])]
    return Draft(f"{name} {briefly}", await _why(directory, notice.about.owner), lead)


async def _why(directory: Directory, owner: str) -> str:
    return f"Sent by Watchbill for {await name_of(directory, owner)}, who can take you off this routine."


async def _rule(directory: Directory, field: str, value: object) -> str:
    match value:
        case ApprovalRule():
            who = await names_of(directory, value.approvers, "or" if value.quorum == 1 else "and") or "the owner"
            where = f" in {await name_of(directory, value.channel)}" if value.channel else ""
            held = "" if value.hold_result else " (results are not held)"
            return f"{f'{value.quorum} of ' * (value.quorum > 1)}{who}{where}, within {value.expires}{held}"
        case tuple() if field in ("deliver", "editors"):
            return await names_of(directory, value) or "nobody"
        case tuple():
            return listed("any public host" if each == "*" else each for each in value) or "none"
    return str(value).lower()
