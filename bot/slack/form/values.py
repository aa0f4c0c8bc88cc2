"""A definition's fields as the form's values, and back. What the form does not show stays as it was."""

from collections.abc import Mapping
from contextlib import suppress
from datetime import time
from typing import Any

from bot.actions.desk import Refusal
from bot.slack.form import event_triggers, pipeline
from bot.slack.form.inputs import LongText, Values, is_written_out, picked
from playbooks.access import is_group
from store.definition import DEFAULT_TOKEN_CAP, TRIGGER_FIELDS
from store.places import is_email, is_url
from triggers.timetable import Cadence, Unreadable, cadence_of, read_schedule

Fields = Mapping[str, Any]

USUAL_MODEL = "*"

_MONEY_CAPS = ("usd", "usd_per_month")
_AS_TYPED = (
    "name",
    "kind",
    "description",
    "timezone",
    "missed",
    "catch_up_within",
    "overlap",
    "timeout",
    "thread_key",
    "ticket",
    "expect",
)
_CADENCE = ("repeat", "minutes", "from", "until", "days", "at", "month_day", "timezone")


def values_of(fields: Fields) -> Values:
    approval = fields.get("approval")
    rule = approval or {}
    approvers = rule.get("approvers") or ([fields["owner"]] if approval is not None and "owner" in fields else [])
    return {
        **{key: fields.get(key) for key in _AS_TYPED},
        "trigger": next((name for name in TRIGGER_FIELDS if name in fields), "manual"),
        **event_triggers.values_of(fields),
        **pipeline.values_of(fields),
        **_cadence_values(fields.get("schedule"), fields["timezone"]),
        "deliver": picked(fields.get("deliver", []), "UWCG"),
        "elsewhere": " ".join(filter(is_written_out, fields.get("deliver", []))),
        "approvers": picked(approvers, "UW"),
        "approver_groups": picked(approvers, "S"),
        "approver_emails": " ".join(filter(is_email, approvers)),
        "quorum": str(rule.get("quorum", 1)),
        "expires": rule.get("expires"),
        "approval_channel": rule.get("channel"),
        "hold_result": "yes" if rule.get("hold_result", True) else "no",
        "notify": [each for each in fields.get("notify", []) if not is_group(each)],
        "expose": ["yes"] if fields.get("expose") else [],
        "editors": list(fields.get("editors", [])),
        "hosts": None if fields.get("hosts") is None else " ".join(fields["hosts"]) or "none",
        "tokens": str(fields.get("caps", {}).get("tokens", DEFAULT_TOKEN_CAP)),
        **{cap: str(amount) if (amount := fields.get("caps", {}).get(cap)) else None for cap in _MONEY_CAPS},
        "connections": list(fields.get("connections", [])),
        "model": fields.get("model", USUAL_MODEL),
        "full_access": ["yes"] if fields.get("full_access") else [],
    }


def fields_of(values: Values, base: Fields) -> dict[str, Any]:
    hosts = _words(values["hosts"])
    caps = {**base.get("caps", {}), "tokens": values["tokens"] or DEFAULT_TOKEN_CAP}
    caps |= {cap: (values[cap] or "").strip() or None for cap in _MONEY_CAPS}
    changed = {
        **{key: (values[key] or "").strip() or None for key in _AS_TYPED},
        "playbook": playbook_text(base).joined(values),
        "schedule": schedule_of(values, base) if values["trigger"] == "schedule" else None,
        **event_triggers.fields_of(values),
        **pipeline.fields_of(values, base),
        "deliver": _in_order([*values["deliver"], *_words(values["elsewhere"])], base.get("deliver", [])),
        "approval": _approval(values, base),
        "notify": _in_order([*values["notify"], *filter(is_group, base.get("notify", []))], base.get("notify", [])),
        "expose": bool(values["expose"]),
        "editors": values["editors"],
        "hosts": [] if hosts == ["none"] else hosts or None,
        "caps": {cap: amount for cap, amount in caps.items() if amount is not None},
        "connections": [] if values["kind"] == "template" else values["connections"],
        "model": None if values["model"] == USUAL_MODEL else values["model"],
        "full_access": bool(values["full_access"]),
    }
    return {key: value for key, value in {**base, **changed}.items() if value is not None}


def playbook_text(base: Fields) -> LongText:
    return LongText("playbook", base.get("playbook", ""))


def schedule_of(values: Values, base: Fields) -> str:
    if values["repeat"] == "words":
        if not (values["schedule"] or "").strip():
            raise Refusal("Write the schedule, such as: every weekday at 9am.", "schedule")
        return str(values["schedule"])
    before = values_of(base)
    if base.get("schedule") and all(values[key] == before[key] for key in _CADENCE):
        return str(base["schedule"])  # in its author's own words
    return _cadence(values).text


def _words(text: str | None) -> list[str]:
    """A comma inside a URL stays."""
    return [
        word
        for each in (text or "").split()
        for word in ([each.rstrip(",")] if is_url(each) else each.split(","))
        if word
    ]


def _in_order(chosen: list[str], before: list[str]) -> list[str]:
    return before if set(chosen) == set(before) else chosen


def _cadence_values(schedule: str | None, zone: str) -> Values:
    cadence: Cadence | None = None if schedule else Cadence("daily")
    if schedule:
        with suppress(Unreadable):
            timetable = read_schedule(schedule, zone)
            cadence = cadence_of(timetable) if timetable.zone.key == zone else None
    shown = cadence or Cadence("daily")
    start, end = (f"{edge:%H:%M}" for edge in shown.window) if shown.window else (None, None)
    return {
        "schedule": schedule,
        "repeat": cadence.repeat if cadence else "words",
        "minutes": str(shown.minutes),
        "from": start,
        "until": end,
        "days": [str(day) for day in shown.days],
        "at": f"{shown.at:%H:%M}",
        "month_day": str(shown.month_day),
    }


def _cadence(values: Values) -> Cadence:
    repeat, days = values["repeat"], tuple(sorted(map(int, values["days"])))
    if repeat == "interval":
        if bool(values["from"]) != bool(values["until"]):
            raise Refusal("Give both ends of the window, or neither.", "until" if values["from"] else "from")
        window = (time.fromisoformat(values["from"]), time.fromisoformat(values["until"])) if values["from"] else None
        return Cadence(repeat, int(values["minutes"]), window, days)
    if repeat == "weekly" and not days:
        raise Refusal("Choose at least one day.", "days")
    if not values["at"]:
        raise Refusal("Choose a time.", "at")
    return Cadence(repeat, days=days, at=time.fromisoformat(values["at"]), month_day=int(values["month_day"]))


def _approval(values: Values, base: Fields) -> dict[str, Any] | None:
    """With only a channel to ask in, the owner approves."""
    chosen = [*values["approvers"], *values["approver_groups"], *_words(values["approver_emails"])]
    approvers = _in_order(chosen, base.get("approval", {}).get("approvers", []))
    if not approvers and not values["approval_channel"]:
        if "approval" not in base and (
            values["expires"] or values["quorum"] not in ("1", None) or values["hold_result"] == "no"
        ):
            raise Refusal("Choose who approves, or put the approval options back as they were.", "approval.approvers")
        return None
    implied = approvers == [base.get("owner")] and "approval" in base and not base["approval"].get("approvers")
    rule = {
        "approvers": [] if implied else approvers,
        "quorum": values["quorum"],
        "expires": values["expires"],
        "channel": values["approval_channel"],
        "hold_result": values["hold_result"] == "yes",
    }
    return {key: value for key, value in rule.items() if value is not None}
