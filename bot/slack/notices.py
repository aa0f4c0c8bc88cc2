"""How each notice in the outbox looks. Approval requests have a module of their own."""

from collections.abc import Iterator

from bot.slack import mentions as authored
from bot.slack import wording
from bot.slack.api import Json
from bot.slack.blocks import actions, button, clipped, section, shown
from bot.slack.markup import summary
from bot.slack.posts import Post, warned, with_notes
from bot.slack.wording import bold, counted, listed, mention, mentions, moment
from playbooks.access import Directory
from store import notices
from store.notices import About, Rules
from store.prose import Prose

Announcement = (
    notices.Result
    | notices.RunFailed
    | notices.FailuresFolded
    | notices.Paused
    | notices.RulesChanged
    | notices.ApprovalExpired
    | notices.Undeliverable
    | notices.Tested
)


async def announcement(directory: Directory, notice: Announcement) -> Post:
    about = notice.about
    name, history = bold(about.name), button("History", "history", about.id)
    match notice:
        case notices.Result():
            return await _result(directory, notice)
        case notices.Tested():
            return await _tested(directory, notice)
        case notices.RunFailed():
            how = ":octagonal_sign: {} was capped" if notice.status == "capped" else ":x: {} failed"
            text = f"{how.format(name)} in run {notice.run}.\n{shown(notice.reason)}"
            return _brief(about, text, button("Details", "details", notice.run))
        case notices.FailuresFolded():
            text = (
                f":x: {name} failed {counted(notice.count, 'more time')}. The last time:\n{shown(notice.last_reason)}"
            )
            return _brief(about, text, history)
        case notices.Paused():
            text = f":double_vertical_bar: {name} is paused. {shown(notice.reason)}"
            return _brief(about, text, button("Resume", "resume", about.id, "primary"), history)
        case notices.RulesChanged():
            by = mention(notice.by) if notice.by else "The operator"
            changes = "\n".join(f"• {change}" for change in _changes(notice.before, notice.after))
            text = f":pencil2: {by} changed {name}, in version {notice.version}. Runs that wait keep the old rules."
            return _brief(about, f"{text}\n{changes}")
        case notices.ApprovalExpired():
            then = "The run goes on without it." if notice.run_goes_on else "Nothing was sent."
            text = f":no_entry_sign: A request from {name} expired with no decision, in run {notice.run}. {then}"
            return _brief(about, text, button("Details", "details", notice.run))
        case notices.Undeliverable():
            what = "its result" if notice.prose else "a message"
            text = f":mailbox_with_no_mail: {name} could not deliver {what} to {mention(notice.destination)}."
            text += f" {shown(notice.reason, 1000)}"
            retry = actions([button("Retry", "retry", notice.message, "primary")])
            quiet = await authored.quiet(directory, notice.prose)
            return Post(clipped(text, 500), f"`{about.handle}`", [section(text)], notice.prose, quiet, retry)


def _brief(about: About, text: str, *buttons: Json) -> Post:
    return Post(clipped(text, 500), f"`{about.handle}`", [section(text)], foot=actions(buttons))


async def _result(directory: Directory, result: notices.Result) -> Post:
    body = with_notes(result.prose, warned(result.warnings)) or Prose("")
    live = await authored.live(directory, body)
    label = [shown(result.about.name), f"run {result.run}"]
    if result.late_for:
        label.append(f"late: it was due {moment(result.late_for)}")
    if result.approved_by:
        label.append(f"approved by {listed([await authored.name_of(directory, each) for each in result.approved_by])}")
    return Post(summary(body, live), "  ·  ".join(label), body=body, mentions=live)


async def _tested(directory: Directory, test: notices.Tested) -> Post:
    title = f":test_tube: Test of {bold(test.about.name)}: {wording.status(test.status)}"
    event = f" It ran on the event from {moment(test.event_at)}." if test.event_at else ""
    deeds = [f"Would have: {' '.join(deed.split())}" for deed in test.would_have]
    body = with_notes(test.prose, [*warned(test.warnings), *deeds])
    would = [f"asked {mentions(test.approvers, 'or')} for approval"] if test.approvers else []
    would += [f"sent this to {mentions(test.destinations)}"] if test.destinations else []
    return Post(
        text=title,
        label=f"Nothing was sent or asked.{f' A real run would have {listed(would)}.' if would else ''}{event}",
        head=[section(title + (f"\n{shown(test.reason, 1000)}" if test.reason else ""))],
        body=body,
        mentions=await authored.quiet(directory, body),
    )


def _changes(before: Rules, after: Rules) -> Iterator[str]:
    for field, say in (("approval", _approval), ("hosts", _hosts), ("deliver", lambda rules: mentions(rules.deliver))):
        if getattr(before, field) != getattr(after, field):
            yield f"`{field}` was {clipped(say(before), 450)}, and is now {clipped(say(after), 450)}"


def _approval(rules: Rules) -> str:
    return wording.approval_rule(rules.approval, rules.approval.approvers) if rules.approval else "none"


def _hosts(rules: Rules) -> str:
    return wording.hosts(rules.hosts)
