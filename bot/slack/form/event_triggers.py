"""The part of the form for a webhook, a channel or a condition: its inputs, and its values to fields and back."""

from collections.abc import Mapping
from typing import Any, get_args

from bot.actions.desk import Refusal
from bot.slack.api import Json
from bot.slack.blocks import entry
from bot.slack.form import elements
from bot.slack.form.inputs import Values, picked, text_input
from store.definition import CheckKind
from triggers.senders import SENDERS

INPUTS = {
    **{f"webhook.{name}": name for name in ("sender", "filter", "debounce", "debounce_key")},
    **{
        "channel.in": "source",
        "channel.matches": "pattern",
        "channel.filter": "message_filter",
        "channel.bots": "bot_ids",
    },
    **{f"condition.{name}": name for name in ("url", "select", "every")},
    **{f"condition.{kind}": "phrase" for kind in get_args(CheckKind)},
}
"""The input that holds each field."""

_SENDERS: dict[str, str] = {
    name: "Anything that can send a token" if name == "token" else each.title for name, each in SENDERS.items()
}
_BOTS = {"no": "Only people", "yes": "People and any bot", "some": "People and certain bots"}
_CHECKS = {
    "changes": "Changes",
    "contains": "Contains a text",
    "lacks": "Lacks a text",
    "matches": "Matches a pattern",
    "lacks_matching": "Has nothing that matches a pattern",
    "means": "Meets a condition, as a model judges",
}
_PHRASES = {
    **dict.fromkeys(("contains", "lacks"), ("Text", "All Systems Operational")),
    **dict.fromkeys(("matches", "lacks_matching"), ("Regular expression", r"v\d+\.\d+")),
    "means": ("Condition", "The service is down in Europe"),
}


def values_of(fields: Mapping[str, Any]) -> Values:
    webhook, channel, check = (fields.get(name, {}) for name in ("webhook", "channel", "condition"))
    kind = next((kind for kind in _CHECKS if check.get(kind)), "changes")
    bots = channel.get("bots", False)
    return {
        "sender": webhook.get("sender", "token"),
        **{key: webhook.get(key) for key in ("filter", "debounce", "debounce_key")},
        "source": next(iter(picked([channel.get("in", "")], "CG")), None),
        "pattern": channel.get("matches"),
        "message_filter": channel.get("filter"),
        "bots": "yes" if bots is True else "some" if bots else "no",
        "bot_ids": None if isinstance(bots, bool) else " ".join(bots),
        **{key: check.get(key) for key in ("url", "select", "every")},
        "check": kind,
        "phrase": None if kind == "changes" else check[kind],
        "once": ["yes"] if check.get("once") else [],
    }


def fields_of(values: Values) -> dict[str, Any]:
    """Each is None unless it is the chosen trigger."""
    trigger = values["trigger"]
    return {
        "webhook": _given(values, "webhook") if trigger == "webhook" else None,
        "channel": _channel(values) if trigger == "channel" else None,
        "condition": _condition(values) if trigger == "condition" else None,
    }


def inputs(values: Values, *, watcher: bool = False) -> list[Json]:
    def typed(key: str, label: str, example: str, hint: str | None = None, optional: bool = True) -> Json:
        return entry(key, label, text_input(values[key], example), hint, optional=optional)

    def live(key: str, label: str, labels: Mapping[str, str]) -> Json:
        return entry(key, label, elements.choice(labels, values[key]), dispatch_action=True)

    match values["trigger"]:
        case "webhook":
            return [
                entry("sender", "From", elements.choice(_SENDERS, values["sender"])),
                typed("filter", "Only if", 'payload.action == "opened"', "An expression over payload and headers."),
                typed("debounce", "Wait for a burst to end", "30s", "Only the latest event of a burst runs."),
                typed("debounce_key", "A burst has the same", "payload.issue.id"),
            ]
        case "channel":
            some = typed(
                "bot_ids", "Bots", "@pagerduty B0123ABCD", "By name, or by the ID in the inbox.", optional=False
            )
            return [
                entry("source", "In", elements.channel(values["source"])),
                typed("pattern", "Matching", "refund|chargeback", "A regular expression. Case is ignored."),
                typed("message_filter", "Only if", "not thread_ts", "An expression over text, user and thread_ts."),
                live("bots", "From", _BOTS),
                *([some] if values["bots"] == "some" else ()),
            ]
        case "condition":
            phrase = _PHRASES.get(values["check"])
            once = elements.choices({"yes": "Stop at the first alert"}, values["once"], "checkboxes")
            return [
                typed("url", "Page, feed or JSON", "https://status.example.com", optional=False),
                live("check", "When it", _CHECKS),
                *([typed("phrase", *phrase, optional=False)] if phrase else ()),
                typed("select", "Look only in", "#status", "A CSS selector for a page, or JSONPath such as $.status"),
                typed("every", "Check every", "5m" if watcher else "15m", "1m at least."),
                entry("once", "Once", once, optional=True),
            ]
    return []


def _given(values: Values, trigger: str) -> dict[str, Any]:
    """Spaces in a pattern or a phrase may matter, so they stay."""
    named = {field.partition(".")[2]: values[key] for field, key in INPUTS.items() if field.startswith(trigger)}
    return {name: value for name, value in named.items() if value and value.strip()}


def _channel(values: Values) -> dict[str, Any]:
    some = (values["bot_ids"] or "").replace(",", " ").split()
    return {**_given(values, "channel"), "bots": some if values["bots"] == "some" else values["bots"] == "yes"}


def _condition(values: Values) -> dict[str, Any]:
    check = {name: value for name, value in _given(values, "condition").items() if name not in _CHECKS}
    if values["check"] != "changes":
        if not values["phrase"]:  # it can be submitted before the form has been redrawn with that input
            raise Refusal("Say what to look for.", f"condition.{values['check']}")
        check[values["check"]] = values["phrase"]
    return {**check, "once": bool(values["once"])}
