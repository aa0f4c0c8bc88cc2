"""A routine's card, and the list of routines."""

import json
import re
from zoneinfo import ZoneInfo

from bot.actions.finding import Shown
from bot.slack import wording
from bot.slack.api import Json
from bot.slack.blocks import (
    IN_PLACE,
    Screen,
    actions,
    all_facts,
    button,
    confirmation,
    context,
    fenced,
    section,
    shown,
)
from bot.slack.missions.words import chosen
from bot.slack.samples import filter_warning, sample_payload
from bot.slack.typed import with_names
from bot.slack.wording import bold, mention, mentions, moment
from playbooks.work import hosts_of
from store.checks import Standing
from store.definition import Definition
from store.places import is_url
from store.spending import dollars
from triggers.senders import SENDERS

_KINDS = {
    "markdown": "An agent follows it",
    "template": "Template",
    "python": "Python",
    "javascript": "JavaScript",
    "typescript": "TypeScript",
}
_PYTHON_COMMENT = re.compile(r"""^(?:#(?!!| -\*-)|["']{3}\s*+)[# ]*+(\w.*?)(?:["']{3})?$""", re.MULTILINE)
_JAVASCRIPT_COMMENT = re.compile(r"^(?://|/\*[*\s]*+)[/ ]*+(\w.*?)(?:\*/)?$", re.MULTILINE)


def card(routine: Shown) -> Screen:
    definition, stored = routine.definition, routine.routine
    blocks = [
        section(headline(routine, 1500)),
        section(when_and_do(routine, 1400)),
        *([section(_last_check(routine.standing))] if routine.standing and routine.standing.checked_at else ()),
        *all_facts(_facts(routine)),
        *_secrets(routine),
        *(section(f":warning: {shown(warning)}") for warning in routine.warnings[:10]),
        context(
            *(() if stored.watcher else (f"`{routine.handle}`", _KINDS[definition.kind], f"version {stored.version}")),
            f"from {shown(stored.file, 200)}" if stored.file else None,
            f"owner {mention(definition.owner)}",
            f"editors {mentions(definition.editors)}" if definition.editors else None,
        ),
        *actions(_buttons(routine), IN_PLACE),
    ]
    return Screen(f"{bold(definition.name)} is {'active' if stored.active else 'paused'}", blocks)


def listing(title: str, found: list[Shown], most: int, more_action: str) -> Screen:
    """`found` has one more than `most` if there is another page."""
    rows = [row(routine) for routine in found[:most]]
    more = button("More", more_action, found[most - 1].routine.id) if found[most:] else None
    return Screen(title, [section(f"*{title}*"), *rows, *actions([more], IN_PLACE)])


def row(routine: Shown) -> Json:
    text = (
        f"{_named(routine)}   {_state(routine)}\n{when(routine.when, routine.definition, 200)}  ·  {last_run(routine)}"
    )
    return section(text, button("Show", "show", routine.routine.id))


def headline(routine: Shown, most: int) -> str:
    """Its name, its state, and why it is paused."""
    why = routine.paused_reason or "It is new, so nothing starts it until you resume it."
    return f"{bold(routine.definition.name)}   {_state(routine)}" + (
        "" if routine.routine.active else f"\n{shown(why, most)}"
    )


def when_and_do(routine: Shown, most: int) -> str:
    summary = with_names(_summary(routine.definition)).replace("**", "*")
    does = "" if routine.routine.watcher else f"\n*DO*  {shown(summary, most)}"
    return f"*WHEN*  {when(routine.when, routine.definition, most).removeprefix('When ')}{does}"


def _summary(definition: Definition) -> str:
    """A script's first line, such as `import json`, says nothing of what it does."""
    if definition.description or not definition.language:
        return definition.summary
    comment = (_PYTHON_COMMENT if definition.language == "python" else _JAVASCRIPT_COMMENT).search(definition.playbook)
    return comment[1].strip()[:300] if comment else f"Runs a {_KINDS[definition.kind]} script"


def when(words: str, definition: Definition | None, most: int) -> str:
    text, rule = shown(words, most), definition.channel if definition else None
    return text.replace(shown(mention(rule.source)), mention(rule.source), 1) if rule else text


def _last_check(standing: Standing) -> str:
    when = moment(standing.checked_at or 0)
    if standing.error:
        row = f", {standing.failures} in a row" if standing.failures > 1 else ""
        return f":warning: *The check failed*, {when}{row}. {shown(standing.error, 1000)}"
    return f"*It saw*, {when}: {shown(standing.saw or '', 1000)}"


def _named(routine: Shown) -> str:
    name = routine.definition.name
    return bold(name) if name.lower() == routine.handle.lower() else f"{bold(name)}  `{routine.handle}`"


def _state(routine: Shown) -> str:
    if routine.routine.active and routine.standing and routine.standing.error:
        return ":warning: active, but its check fails"
    return ":large_green_circle: active" if routine.routine.active else ":double_vertical_bar: paused"


def last_run(routine: Shown) -> str:
    run = routine.last_run
    return (
        f"{wording.status(run.status)}, {moment(run.created_at)}"
        if run
        else "no alert yet"
        if routine.routine.watcher
        else "never run"
    )


def _facts(routine: Shown) -> list[tuple[str, str | None]]:
    definition, intake = routine.definition, routine.definition.intake
    return [
        ("Delivers to", mentions(definition.deliver)),
        ("Approval", wording.approval_rule(definition.approval, definition.approvers) if definition.approval else None),
        (
            "Next runs" if routine.routine.active else "Next runs, once resumed",
            "\n".join(wording.coming_runs(routine.coming, ZoneInfo(definition.timezone))),
        ),
        ("May reach", wording.hosts(hosts_of(definition)) if definition.kind != "template" else None),
        ("May read", mentions(channel.id for channel in definition.reads)),
        ("Connections", shown(", ".join(definition.needs))),
        ("Outside writes", ":unlock: Go out without asking" if definition.full_access else None),
        ("Cost", _cost(routine)),
        ("Failures go to", mentions(definition.notify)),
        ("Tickets", {"each-run": "One for each run", "reused": "One, reused"}.get(definition.ticketing or "")),
        ("Repos", f"{shown(', '.join(definition.repos))}, under `{definition.autonomy}`" if definition.repos else None),
        ("Takes issues from", shown(f"{intake.board}, of the type {intake.type}", 500) if intake else None),
        ("Mission", chosen(definition.mission) if definition.mission else None),
        ("Shares threads by", definition.thread_key and shown(definition.thread_key, 500)),
        ("Expects a good run every", definition.expect),
        ("Last alert" if routine.routine.watcher else "Last run", last_run(routine)),
    ]


def _cost(routine: Shown) -> str:
    caps, lines = routine.definition.caps, [shown(routine.estimate.words)] if routine.estimate else []
    if routine.spent or (lines and caps.usd_per_month):
        of_its_cap = f" of {dollars(caps.usd_per_month)}" if caps.usd_per_month else ""
        lines.append(f"{dollars(routine.spent)}{of_its_cap} spent this month.")
    return "\n".join([*lines, *([f"At most {dollars(caps.usd)} a run."] if lines and caps.usd else [])])


def _secrets(routine: Shown) -> list[Json]:
    texts, secrets = [_webhook(routine)], routine.secrets
    if secrets and any(map(is_url, routine.definition.deliver)):
        texts.append(f":lock: Deliveries to a URL are signed, the Standard Webhooks way, with `{secrets.delivery}`")
    if secrets and routine.dashboard_url:
        texts.append(
            f":lock: <{routine.dashboard_url}#token={secrets.data}|Its dashboard>. The data token is `{secrets.data}`"
        )
    return [section(text) for text in texts if text]


def _webhook(routine: Shown) -> str | None:
    rule, url, secrets = routine.definition.webhook, routine.webhook_url, routine.secrets
    if not rule or not url:
        return None
    sender, address = SENDERS[rule.sender], f"*URL*  `{shown(url)}`"
    if not secrets or not secrets.webhook:
        return address + ("" if secrets else "\nIts owner and editors can see its secret.")
    sample = sample_payload(routine.definition.playbook, rule.filter)
    curl = fenced(sender.curl(url, secrets.webhook, json.dumps(sample)), 2000)
    if warning := filter_warning(rule.filter, sample):
        curl += f"\n:warning: {warning}"
    if rule.sender == "token":
        return f":lock: *Webhook.* This line holds its secret, so share it with care.\n{curl}"
    secret = "" if sender.issues_secret else f"\n*Secret*  `{shown(secrets.webhook)}`"
    return f":lock: *For {sender.title}*\n{address}{secret}\nThis sends a sample as it would:\n{curl}"


def _buttons(routine: Shown) -> list[Json | None]:
    stored, last, definition = routine.routine, routine.last_run, routine.definition
    has_inbox = definition.webhook or definition.channel
    reading = [button("History", "history", stored.id), button("Inbox", "inbox", stored.id) if has_inbox else None]
    if not routine.may_change:
        return reading
    switch = button("Pause", "pause", stored.id) if stored.active else button("Resume", "resume", stored.id, "primary")
    check, edit = button("Check now", "check", stored.id), button("Edit", "edit", stored.id)
    if stored.watcher:
        return [check, switch, edit, *reading, button("Stop", "delete", stored.id)]
    sure = confirmation(
        "Delete this routine?", f"“{definition.name}” stops, and its unfinished runs are cancelled.", "Delete"
    )
    lacks_secret = definition.webhook and routine.secrets and not routine.secrets.webhook
    return [
        button("Set secret", "secret", stored.id, "primary") if lacks_secret else None,
        switch,
        button("Test", "test", stored.id),
        button("Run now", "run", stored.id),
        check if definition.condition else None,
        edit,
        *reading,
        button("Cancel", "cancel", last.id) if last and last.finished_at is None else None,
        button("Delete", "delete", stored.id, confirm=sure),
    ]
