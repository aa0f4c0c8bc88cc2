"""The routine form's inputs, drawn from its values."""

from collections.abc import Mapping, Sequence

from bot.actions.desk import Refusal
from bot.actions.preview import preview
from bot.slack.api import Json
from bot.slack.blocks import actions, button, entry, option, plain, section, shown
from bot.slack.form.inputs import Values, text_input
from bot.slack.form.values import Fields, playbook_text, schedule_of, unpicked
from bot.slack.wording import coming_runs
from playbooks.access import Group
from triggers.timetable.names import WEEKDAY_NAMES, ordinal
from triggers.timetable.readback import every

_TRIGGERS = {"schedule": "On a schedule", "webhook": "When its webhook is called", "manual": "On demand"}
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
_KINDS = {"template": "A template: fixed text, with fields from the event", "markdown": "Instructions for an agent"}
_PLAYBOOK_HINTS = {
    "template": "Markdown with Jinja, such as: {{ payload.host }} is down",
    "markdown": "Say what to produce. Where it goes is set below.",
}
_MISSED = {"catch-up": "Run the latest missed tick, late", "skip": "Skip missed ticks"}
_OVERLAPS = {"skip": "Skip the new one", "queue": "Queue the new one", "parallel": "Run both"}
_HOLDS = {"yes": "Hold each result until it is approved", "no": "Only when the playbook asks"}
_AS_IT_IS_TYPED = {"trigger_actions_on": ["on_character_entered"]}
_MOST_OPTIONS = 100


def form_blocks(values: Values, base: Fields, now: float, groups: Sequence[Group] | None) -> list[Json]:
    """With `groups`, which only they need, the further options are shown too."""
    playbook, more = playbook_text(base), groups is not None
    approvers = base.get("approval", {}).get("approvers", [])
    too_long = section("*Playbook*\nIt is too long for a Slack form, and stays as it is. The API can change it.")
    return [
        entry("name", "Name", text_input(values["name"] and values["name"][:80], "Monday report", max_length=80)),
        entry("trigger", "When", _choice(_TRIGGERS, values["trigger"]), dispatch_action=True),
        *(_schedule(values, base, now) if values["trigger"] == "schedule" else ()),
        entry("kind", "Do", _choice(_KINDS, values["kind"], "radio_buttons"), dispatch_action=True),
        *(
            playbook.inputs("Playbook", values, _PLAYBOOK_HINTS.get(values["kind"]), more)
            if playbook.fits
            else [too_long]
        ),
        _picker(
            "deliver", "Deliver to", _places(values["deliver"]), "If empty, where it was made.", base.get("deliver", [])
        ),
        _picker(
            "approvers", "Approved by", _people(values["approvers"]), "If empty, results go straight out.", approvers
        ),
        *(_more(values, groups) if groups is not None else actions([button("More options", "more")])),
    ]


def _picker(key: str, label: str, element: Json, hint: str, typed: list[str]) -> Json:
    lost = unpicked(typed)
    return entry(key, label, element, f"Pick what you meant by: {' '.join(lost)}" if lost else hint, optional=not lost)


def _schedule(values: Values, base: Fields, now: float) -> list[Json]:
    def live(key: str, label: str, element: Json, optional: bool = False) -> Json:
        return entry(key, label, element, dispatch_action=True, optional=optional)

    def typed(key: str, example: str) -> Json:
        return text_input(values[key], example, dispatch_action_config=_AS_IT_IS_TYPED)

    repeat = values["repeat"]
    blocks = [live("repeat", "Repeat", _choice(_REPEATS, repeat))]
    if repeat == "words":
        blocks.append(live("schedule", "Schedule", typed("schedule", "last friday of the month at 4pm")))
    if repeat == "interval":
        lengths = {str(each): every(each).capitalize() for each in sorted({*_MINUTES, int(values["minutes"])})}
        blocks.append(live("minutes", "Interval", _choice(lengths, values["minutes"])))
        blocks.append(live("from", "From", _time(values["from"]), optional=True))
        blocks.append(live("until", "Until", _time(values["until"]), optional=True))
    if repeat in ("weekly", "interval"):
        blocks.append(live("days", "Days", _choices(_DAYS, values["days"]), optional=repeat == "interval"))
    if repeat == "monthly":
        blocks.append(live("month_day", "Day", _choice(_MONTH_DAYS, values["month_day"])))
    if repeat in ("daily", "weekly", "monthly"):
        blocks.append(live("at", "At", _time(values["at"])))
    blocks.append(live("timezone", "Time zone", typed("timezone", "Europe/Berlin")))
    return [*blocks, section(_read_back(values, base, now))]


def _read_back(values: Values, base: Fields, now: float) -> str:
    try:
        read = preview(schedule_of(values, base), values["timezone"] or "", now)
    except Refusal as refusal:
        return f":warning: {shown(str(refusal))}"
    return "\n".join([f":clock3: *{shown(read.words)}*", "Next:", *coming_runs(read.coming, read.zone)])


def _more(values: Values, groups: Sequence[Group]) -> list[Json]:
    def field(key: str, label: str, element: Json, hint: str | None = None) -> Json:
        return entry(key, label, element, hint, optional=True)

    def typed(key: str, label: str, example: str, hint: str | None = None) -> Json:
        return field(key, label, text_input(values[key], example), hint)

    def number(key: str, label: str) -> Json:
        initial = {"initial_value": values[key]} if values[key] else {}
        return field(key, label, {"type": "number_input", "is_decimal_allowed": False, "min_value": "1", **initial})

    known = {group.id: f"@{group.name}" for group in groups}
    offered = dict(
        [*({each: known.get(each, each) for each in values["approver_groups"]} | known).items()][:_MOST_OPTIONS]
    )
    channel = {"type": "conversations_select", "filter": {"include": ["public", "private"]}}
    channel |= {"initial_conversation": values["approval_channel"]} if values["approval_channel"] else {}
    blocks = [
        *(
            [field("approver_groups", "Or by anyone in", _choices(offered, values["approver_groups"]))]
            if offered
            else ()
        ),
        number("quorum", "Approvals needed"),
        field("approval_channel", "Ask in", channel, "If empty, each approver is asked directly."),
        typed("expires", "A request expires after", "3d"),
        entry("hold_result", "Ask for approval", _choice(_HOLDS, values["hold_result"])),
        {"type": "divider"},
        typed("description", "Description", "The playbook's first line"),
        field("editors", "Editors", _people(values["editors"]), "They can change it, and see its secret."),
        field("notify", "Tell of failures", _places(values["notify"]), "If empty, its owner."),
        field("overlap", "If the last run has not finished", _choice(_OVERLAPS, values["overlap"])),
        typed("timeout", "Timeout", "30m", "At most 8h. Waiting for a person does not count."),
    ]
    if values["trigger"] == "schedule":
        blocks.append(field("missed", "After downtime", _choice(_MISSED, values["missed"])))
        blocks.append(typed("catch_up_within", "Catch up within", "1d", "A duration, or: any"))
    if values["kind"] == "markdown":
        hint = "If empty, the hosts that the playbook names. * is any public host, and none is none."
        blocks += [
            typed("hosts", "May fetch from", "status.example.com", hint),
            number("tokens", "Tokens a run, at most"),
        ]
    return blocks


def _choice(labels: Mapping[str, str], chosen: str | None, kind: str = "static_select") -> Json:
    element = {"type": kind, "options": [option(*pair) for pair in labels.items()]}
    return element | ({"initial_option": option(chosen, labels[chosen])} if chosen and chosen in labels else {})


def _choices(labels: Mapping[str, str], chosen: Sequence[str]) -> Json:
    initial = {"initial_options": [option(each, labels[each]) for each in chosen]} if chosen else {}
    return _choice(labels, None, "multi_static_select") | initial


def _time(at: str | None) -> Json:
    return {"type": "timepicker"} | ({"initial_time": at} if at else {})


def _people(chosen: Sequence[str]) -> Json:
    element = {"type": "multi_users_select", "placeholder": plain("Choose people")}
    return element | ({"initial_users": chosen} if chosen else {})


def _places(chosen: Sequence[str]) -> Json:
    element = {
        "type": "multi_conversations_select",
        "placeholder": plain("Choose channels or people"),
        "filter": {"include": ["public", "private", "im"], "exclude_bot_users": True},
    }
    return element | ({"initial_conversations": chosen} if chosen else {})
