"""The routine form's inputs, drawn from its values."""

from collections.abc import Sequence

from bot.actions.desk import Refusal
from bot.actions.preview import preview
from bot.slack.api import Json
from bot.slack.blocks import actions, button, entry, section, shown
from bot.slack.form import event_triggers, pipeline
from bot.slack.form.elements import channel, choice, choices, people, places, time_of_day, whole_number
from bot.slack.form.inputs import LONGEST_INPUT, Values, text_input, unpicked
from bot.slack.form.pipeline import Offered
from bot.slack.form.values import USUAL_MODEL, Fields, playbook_text, schedule_of
from bot.slack.wording import coming_runs
from playbooks.access import Group
from store.connections import Connection
from triggers.timetable.names import WEEKDAY_NAMES, ordinal
from triggers.timetable.readback import every

_TRIGGERS = {
    "schedule": "On a schedule",
    "webhook": "When its webhook is called",
    "channel": "On a message in a channel",
    "condition": "When a page says something",
    "manual": "On demand",
}
_REPEATS = {
    "daily": "Every day",
    "weekly": "On chosen days",
    "monthly": "Every month",
    "interval": "At an interval",
    "words": "In words, or cron",
}
_MINUTES = (15, 20, 30, 60, 90, 120, 180, 240, 360, 480, 720)
_DAYS = {str(number): name.capitalize() for number, name in enumerate(WEEKDAY_NAMES)}
_MONTH_DAYS = {str(day): f"The {ordinal(day)}" for day in range(1, 29)} | {"-1": "The last day"}
_KINDS = {
    "template": "A template: fixed text, with fields from the event",
    "markdown": "Instructions for an agent",
    "python": "A Python script",
    "javascript": "A JavaScript script",
    "typescript": "A TypeScript script",
}
_PLAYBOOK_HINTS = {
    **dict.fromkeys(("schedule", "manual"), "Markdown, sent as it is."),
    "webhook": "Markdown with Jinja, such as: {{ payload.host }} is down",
    "channel": "Markdown with Jinja, such as: New request: {{ text }} {{ link }}",
    "condition": "Markdown with Jinja, such as: {{ url }} {{ summary }}. {{ found }}",
    "markdown": "Say what to produce. Where it goes is set below.",
    "python": 'What it prints is the result. It has event and bot, as in: bot.fetch(url)["text"]',
    **dict.fromkeys(
        ("javascript", "typescript"),
        "What it logs is the result. It has event and bot, as in: (await bot.fetch(url)).text",
    ),
}
_MISSED = {"catch-up": "Run the latest missed tick, late", "skip": "Skip missed ticks"}
_OVERLAPS = {"skip": "Skip the new one", "queue": "Queue the new one", "parallel": "Run both"}
_HOLDS = {
    "yes": "Hold each result until it is approved",
    "no": "Not for results: only for outside writes and the playbook's questions",
}
_TICKETS = {"none": "None", "each-run": "A new ticket for each run", "reused": "One recurring ticket"}
_EXPOSE = {"yes": "Serve its latest result, and a dashboard, to whoever has its token"}
_FULL_ACCESS = {"yes": "Let it write to outside systems without asking"}
_AS_IT_IS_TYPED = {"trigger_actions_on": ["on_character_entered"]}
_MOST_OPTIONS = 100
_NAMELESS = {"<#": "the channel", "<@": "the person", "<!": "the group"}


def form_blocks(
    values: Values,
    base: Fields,
    now: float,
    groups: Sequence[Group] | None,
    usable: Sequence[Connection],
    offered: Offered,
) -> list[Json]:
    """With `groups`, which only they need, the further options are shown too."""
    playbook, more = playbook_text(base), groups is not None
    too_long = section("*Playbook*\nIt is too long for a Slack form, and stays as it is. The API can change it.")
    lost = unpicked(base.get("approval", {}).get("approvers", []), "UWS")
    hint = _PLAYBOOK_HINTS[values["trigger"] if values["kind"] == "template" else values["kind"]]
    blocks = [
        entry("name", "Name", text_input(values["name"] and values["name"][:80], "Monday report", max_length=80)),
        entry("trigger", "When", choice(_TRIGGERS, values["trigger"]), dispatch_action=True),
        *(_schedule(values, base, now) if values["trigger"] == "schedule" else event_triggers.inputs(values)),
        entry("kind", "Do", choice(_KINDS, values["kind"], "radio_buttons"), dispatch_action=True),
        *(playbook.inputs("Playbook", values, hint, more) if playbook.fits else [too_long]),
        *_connections(values, usable),
        *pipeline.inputs(values, base, offered, usable, more=more),
        *_destinations(values, base),
        _picker("approvers", "Approved by", people(values["approvers"]), "If empty, results go straight out.", lost),
        *(_more(values, groups, usable) if groups is not None else actions([button("More options", "more")])),
    ]
    return _without_overlong(blocks, values)


def watcher_blocks(values: Values, base: Fields) -> list[Json]:
    return _without_overlong([*event_triggers.inputs(values, watcher=True), *_destinations(values, base)], values)


def _without_overlong(blocks: list[Json], values: Values) -> list[Json]:
    """An input would cut such a value. With no input, it stays as it is."""
    overlong = {key for key, value in values.items() if isinstance(value, str) and len(value) > LONGEST_INPUT}
    return [block for block in blocks if block.get("block_id") not in overlong]


def _offered(named: Sequence[str], usable: Sequence[Connection], *, models: bool) -> dict[str, str]:
    kinds = ("model",) if models else ("secret", "mailbox", "mcp")
    names = [*named, *(each.name for each in usable if each.settings.kind in kinds)]
    return {name: name for name in list(dict.fromkeys(names))[:_MOST_OPTIONS]}


def _connections(values: Values, usable: Sequence[Connection]) -> list[Json]:
    offered = _offered(values["connections"], usable, models=False)
    if values["kind"] == "template" or not offered:
        return []
    hint = "Their secrets are added to its requests, and it never sees them."
    return [entry("connections", "Connections", choices(offered, values["connections"]), hint, optional=True)]


def _destinations(values: Values, base: Fields) -> list[Json]:
    lost = unpicked(base.get("deliver", []), "UWCG")
    hint = "Email addresses and URLs" + (", or: thread" if values["trigger"] == "channel" else "")
    return [
        _picker(
            "deliver", "Deliver to", places(values["deliver"]), "If both of these are empty, where it was made.", lost
        ),
        entry("elsewhere", "Also to", text_input(values["elsewhere"], hint), optional=True),
    ]


def _picker(key: str, label: str, element: Json, hint: str, lost: list[str]) -> Json:
    meant = " ".join(_NAMELESS.get(each[:2], each) for each in lost)
    return entry(key, label, element, f"Pick what you meant by: {meant}" if lost else hint, optional=not lost)


def _schedule(values: Values, base: Fields, now: float) -> list[Json]:
    def live(key: str, label: str, element: Json, optional: bool = False) -> Json:
        return entry(key, label, element, dispatch_action=True, optional=optional)

    def typed(key: str, example: str) -> Json:
        return text_input(values[key], example, dispatch_action_config=_AS_IT_IS_TYPED)

    repeat = values["repeat"]
    blocks = [live("repeat", "Repeat", choice(_REPEATS, repeat))]
    if repeat == "words":
        blocks.append(live("schedule", "Schedule", typed("schedule", "last friday of the month at 4pm")))
    if repeat == "interval":
        lengths = {str(each): every(each).capitalize() for each in sorted({*_MINUTES, int(values["minutes"])})}
        blocks.append(live("minutes", "Interval", choice(lengths, values["minutes"])))
        blocks.append(live("from", "From", time_of_day(values["from"]), optional=True))
        blocks.append(live("until", "Until", time_of_day(values["until"]), optional=True))
    if repeat in ("weekly", "interval"):
        blocks.append(live("days", "Days", choices(_DAYS, values["days"]), optional=repeat == "interval"))
    if repeat == "monthly":
        blocks.append(live("month_day", "Day", choice(_MONTH_DAYS, values["month_day"])))
    if repeat in ("daily", "weekly", "monthly"):
        blocks.append(live("at", "At", time_of_day(values["at"])))
    blocks.append(live("timezone", "Time zone", typed("timezone", "Europe/Berlin")))
    return [*blocks, section(_read_back(values, base, now))]


def _read_back(values: Values, base: Fields, now: float) -> str:
    try:
        read = preview(schedule_of(values, base), values["timezone"] or "", now)
    except Refusal as refusal:
        return f":warning: {shown(str(refusal))}"
    return "\n".join([f":clock3: *{shown(read.words)}*", "Next:", *coming_runs(read.coming, read.zone)])


def _more(values: Values, groups: Sequence[Group], usable: Sequence[Connection]) -> list[Json]:
    def field(key: str, label: str, element: Json, hint: str | None = None) -> Json:
        return entry(key, label, element, hint, optional=True)

    def typed(key: str, label: str, example: str, hint: str | None = None) -> Json:
        return field(key, label, text_input(values[key], example), hint)

    def number(key: str, label: str) -> Json:
        return field(key, label, whole_number(values[key]))

    known = {group.id: f"@{group.name}" for group in groups}
    offered = dict(
        [*({each: known.get(each, each) for each in values["approver_groups"]} | known).items()][:_MOST_OPTIONS]
    )
    blocks = [
        *(
            [field("approver_groups", "Or by anyone in", choices(offered, values["approver_groups"]))]
            if offered
            else ()
        ),
        typed("approver_emails", "Or by email", "finance@example.com"),
        number("quorum", "Approvals needed"),
        field(
            "approval_channel",
            "Ask in",
            channel(values["approval_channel"]),
            "If empty, each approver is asked directly.",
        ),
        typed("expires", "A request expires after", "3d"),
        entry(
            "hold_result",
            "Ask for approval",
            choice(_HOLDS, values["hold_result"]),
            "This applies once it has approvers. Either way, an outside write waits, unless it has full access.",
        ),
        {"type": "divider"},
        typed("description", "Description", "The playbook's first line"),
        field("editors", "Editors", people(values["editors"]), "They can change it, and see its secret."),
        field("notify", "Tell of failures", places(values["notify"]), "If empty, its owner."),
        field("overlap", "If the last run has not finished", choice(_OVERLAPS, values["overlap"])),
        typed("timeout", "Timeout", "30m", "At most 8h. Waiting for a person does not count."),
        field("ticket", "Tickets", choice(_TICKETS, values["ticket"])),
        field("expose", "Data endpoint", choices(_EXPOSE, values["expose"], "checkboxes")),
        typed("thread_key", "Share a thread by", "payload.groupKey", "Results with the same value go in one thread."),
        typed(
            "expect", "Expect a good run every", "1d", "Its owner is told when none has finished well for that long."
        ),
    ]
    if values["trigger"] == "schedule":
        blocks.append(field("missed", "After downtime", choice(_MISSED, values["missed"])))
        blocks.append(typed("catch_up_within", "Catch up within", "1d", "A duration, or: any"))
    if values["kind"] != "template":
        hint = "If empty, the hosts that the playbook names. * is any public host, and none is none."
        blocks += [
            typed("hosts", "May fetch from", "status.example.com", hint),
            field("full_access", "Full access", choices(_FULL_ACCESS, values["full_access"], "checkboxes")),
        ]
    if values["kind"] == "markdown":
        if models := _offered([] if values["model"] == USUAL_MODEL else [values["model"]], usable, models=True):
            element = choice({USUAL_MODEL: "The usual one", **models}, values["model"])
            blocks.append(entry("model", "Model", element, dispatch_action=True))
        blocks += [
            number("tokens", "Tokens a run, at most"),
            typed("usd", "Dollars a run, at most", "0.50"),
            typed("usd_per_month", "Dollars a month, at most", "20"),
        ]
    return blocks
