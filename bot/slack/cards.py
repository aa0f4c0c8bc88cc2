"""A routine's card, and the list of routines."""

import json
import re
import shlex
from zoneinfo import ZoneInfo

from bot.actions.finding import Shown
from bot.slack import wording
from bot.slack.api import Json
from bot.slack.blocks import IN_PLACE, Screen, actions, button, context, facts, fenced, plain, section, shown
from bot.slack.typed import with_names
from bot.slack.wording import bold, mention, mentions, moment
from playbooks.work import hosts_of

_KINDS = {"markdown": "An agent follows it", "template": "Template"}
_PAYLOAD_FIELD = re.compile(r"\bpayload((?:\.\w+){1,6})(?![\w(])")


def card(routine: Shown) -> Screen:
    definition, stored = routine.definition, routine.routine
    state, summary = _state(routine), with_names(definition.summary).replace("**", "*")
    if not stored.active:
        state += "\n" + shown(stored.paused_reason or "It is new, so nothing starts it until you resume it.", 1500)
    blocks = [
        section(f"{bold(definition.name)}   {state}"),
        section(f"*WHEN*  {shown(routine.when, 600)}\n*DO*  {shown(summary, 600)}"),
        facts(_facts(routine)),
        *_webhook(routine),
        *(section(f":warning: {shown(warning)}") for warning in routine.warnings[:10]),
        context(
            f"`{routine.handle}`",
            _KINDS[definition.kind],
            f"version {stored.version}",
            f"owner {mention(definition.owner)}",
            f"editors {mentions(definition.editors)}" if definition.editors else None,
        ),
        *actions(_buttons(routine), IN_PLACE),
    ]
    return Screen(f"{bold(definition.name)} is {'active' if stored.active else 'paused'}", blocks)


def listing(routines: list[Shown], following: int | None) -> list[Json]:
    rows = [
        section(
            f"{_named(routine)}   {_state(routine)}\n{shown(routine.when, 200)}  ·  {_last_run(routine)}",
            button("Show", "show", routine.routine.id),
        )
        for routine in routines
    ]
    return [*rows, *actions([button("More", "list", following) if following else None], IN_PLACE)]


def _named(routine: Shown) -> str:
    name = routine.definition.name
    return bold(name) if name.lower() == routine.handle else f"{bold(name)}  `{routine.handle}`"


def _state(routine: Shown) -> str:
    return ":large_green_circle: active" if routine.routine.active else ":double_vertical_bar: paused"


def _last_run(routine: Shown) -> str:
    run = routine.last_run
    return f"{wording.status(run.status)}, {moment(run.created_at)}" if run else "never run"


def _facts(routine: Shown) -> list[tuple[str, str | None]]:
    definition = routine.definition
    return [
        ("Delivers to", mentions(definition.deliver)),
        ("Approval", wording.approval_rule(definition.approval, definition.approvers) if definition.approval else None),
        (
            "Next runs" if routine.routine.active else "Next runs, once resumed",
            "\n".join(wording.coming_runs(routine.coming, ZoneInfo(definition.timezone))),
        ),
        ("May reach", wording.hosts(hosts_of(definition)) if definition.kind != "template" else None),
        ("Failures go to", mentions(definition.notify)),
        ("Last run", _last_run(routine)),
    ]


def _webhook(routine: Shown) -> list[Json]:
    if not routine.webhook_url:
        return []
    if not routine.secret:
        return [section(f"*Webhook*  `{shown(routine.webhook_url)}`\nIts owner and editors can see its secret.")]
    authorization = shlex.quote(f"Authorization: Bearer {routine.secret}")
    body = shlex.quote(json.dumps(_sample_payload(routine.definition.playbook)))
    curl = f"curl {shlex.quote(routine.webhook_url)} -H {authorization} -H 'Content-Type: application/json' -d {body}"
    return [section(f":lock: *Webhook.* This line holds its secret, so share it with care.\n{fenced(curl)}")]


def _sample_payload(playbook: str) -> Json:
    """One with the fields that the playbook names, so that the first try gives a whole result."""
    sample: Json = {}
    for path in sorted(dict.fromkeys(_PAYLOAD_FIELD.findall(playbook)), key=len, reverse=True)[:8]:
        *parents, leaf = path[1:80].split(".")
        place = sample
        for parent in parents:
            place = place.setdefault(parent, {})
        place.setdefault(leaf, "example")
    return sample or {"message": "hello"}


def _buttons(routine: Shown) -> list[Json | None]:
    routine_id, last = routine.routine.id, routine.last_run
    history = button("History", "history", routine_id)
    if not routine.may_change:
        return [history]
    sure = {
        "title": plain("Delete this routine?"),
        "text": plain(f"“{routine.definition.name}” stops, and its unfinished runs are cancelled.", 300),
        "confirm": plain("Delete"),
        "deny": plain("Keep it"),
        "style": "danger",
    }
    return [
        button("Pause", "pause", routine_id)
        if routine.routine.active
        else button("Resume", "resume", routine_id, "primary"),
        button("Test", "test", routine_id),
        button("Run now", "run", routine_id),
        button("Edit", "edit", routine_id),
        history,
        button("Cancel", "cancel", last.id) if last and last.finished_at is None else None,
        button("Delete", "delete", routine_id, confirm=sure),
    ]
