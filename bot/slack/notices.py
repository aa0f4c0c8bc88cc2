"""How each notice in the outbox looks in Slack. Results and approval requests have modules of their own."""

from collections.abc import Callable, Iterator

from bot.slack import mentions as authored
from bot.slack import wording
from bot.slack.api import Json
from bot.slack.blocks import actions, button, clipped, plain, section, shown
from bot.slack.posts import Post, warned, with_notes
from bot.slack.wording import bold, listed, mention, mentions, moment
from playbooks.access import Directory
from store import notices
from store.notices import About, Rules
from store.prose import counted

Announcement = (
    notices.Advisory
    | notices.RunFailed
    | notices.FailuresFolded
    | notices.Paused
    | notices.RulesChanged
    | notices.ApprovalExpired
    | notices.Undeliverable
    | notices.Tested
    | notices.Departed
)


async def announcement(directory: Directory, notice: Announcement) -> Post:
    about = notice.about
    name, history = bold(about.name), button("History", "history", about.id)
    match notice:
        case notices.Advisory():
            return _advisory(notice)
        case notices.Departed():
            return _departed(notice)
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
            what = (
                counted(notice.count, "message") if notice.count > 1 else "its result" if notice.prose else "a message"
            )
            text = f":mailbox_with_no_mail: {name} could not deliver {what} to {mention(notice.destination)}."
            text += f" {shown(notice.reason, 1000)}"
            retry = actions([button("Retry", "retry", notice.message, "primary")])
            quiet = await authored.quiet(directory, notice.prose)
            return Post(clipped(text, 500), f"`{about.handle}`", [section(text)], notice.prose, quiet, retry)


def _brief(about: About, text: str, *buttons: Json) -> Post:
    return Post(clipped(text, 500), f"`{about.handle}`", [section(text)], foot=actions(buttons))


def _advisory(notice: notices.Advisory) -> Post:
    about, name, detail = notice.about, bold(notice.about.name), shown(notice.detail, 1500)
    text, offer = {
        "overdue": (f":clock3: No run of {name} has finished well for {detail}, which is what it expects.", "history"),
        "capped": (f":octagonal_sign: {name} is capped. {detail} The messages are kept in its inbox.", "inbox"),
        "over_budget": (
            f":octagonal_sign: {name} is capped until next month, or until that is raised. {detail}",
            "show",
        ),
        "deaf": (f":warning: {name} is not hearing its channel. {detail}", "show"),
        "late_baseline": (f"{name} had its first good check, which is its baseline and no alert. {detail}", "show"),
        "failing": (f":warning: {name} has failed three checks in a row, so it would miss a change. {detail}", "show"),
        "recovered": (f":white_check_mark: {name} has recovered, and its checks work again. {detail}", "show"),
        "transferred": (f":handshake: {detail} URLs and secrets are as they were.", "show"),
        "assigned": (f":raising_hand: {name} was assigned to you {detail}.", "ticket"),
        "deleted": (f":wastebasket: {name} was deleted {detail}.", "restore"),
    }[notice.topic]
    label = {"restore": "Undo", "ticket": "Show"}.get(offer) or offer.capitalize()
    return _brief(about, text, button(label, offer, about.ticket if offer == "ticket" else about.id))


def _departed(notice: notices.Departed) -> Post:
    counts = {"routine": notice.routines, "watcher": notice.watchers}
    owned = listed(counted(count, noun) for noun, count in counts.items() if count)
    roles = [
        owned and f"own {owned} ({', '.join(f'`{handle}`' for handle in notice.handles)})",
        f"have {counted(notice.tickets, 'open ticket')}" if notice.tickets else "",
        f"have {counted(notice.followups, 'follow-up')} in channels" if notice.followups else "",
        "approve steps of missions" if notice.approves_steps else "",
        f"approve for {counted(notice.approves, 'other routine')}" if notice.approves else "",
        f"have {counted(notice.requests, 'open request')} to decide" if notice.requests else "",
    ]
    text = f":wave: {bold(notice.about.name)} has been deactivated. They {listed(filter(None, roles))}."
    choosing = {
        "type": "users_select",
        "action_id": f"hand_over:{notice.about.owner}",
        "placeholder": plain("Transfer all to"),
    }
    meanwhile = "What needs nothing personal of theirs keeps running, and admins are told if it fails."
    label = f"Or tell me: `routine transfer all from {notice.about.owner} to @someone`. For one, give its name."
    return Post(clipped(text, 500), label, [section(f"{text}\n{meanwhile}")], foot=actions([choosing]))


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
    sayings: dict[str, Callable[[Rules], str]] = {
        "approval": _approval,
        "full_access": lambda rules: "on" if rules.full_access else "off",
        "autonomy": lambda rules: rules.autonomy,
        "repos": lambda rules: shown(listed(rules.repos)) or "none",
        "hosts": lambda rules: wording.hosts(rules.hosts),
        "connections": lambda rules: shown(listed(rules.connections)) or "none",
        "deliver": lambda rules: mentions(rules.deliver),
        "editors": lambda rules: mentions(rules.editors) or "nobody",
    }
    for field, say in sayings.items():
        if getattr(before, field) != getattr(after, field):
            yield f"`{field}` was {clipped(say(before), 450)}, and is now {clipped(say(after), 450)}"


def _approval(rules: Rules) -> str:
    return wording.approval_rule(rules.approval, rules.approval.approvers) if rules.approval else "none"
