"""A definition's fields as the form's values, and back. What the form does not show stays as it was."""

import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import time
from typing import Any

from bot.actions.desk import Refusal
from bot.slack.form.inputs import LongText, Values
from playbooks.access import is_group
from store.definition import DEFAULT_TOKEN_CAP
from triggers.timetable import Cadence, Unreadable, cadence_of, read_schedule

Fields = Mapping[str, Any]

_ID = re.compile(r"<?[@#]?(?:!subteam\^)?([UWSCG][A-Z0-9]{6,20})>?")
_AS_TYPED = ("name", "kind", "description", "timezone", "missed", "catch_up_within", "overlap", "timeout")
_CADENCE = ("repeat", "minutes", "from", "until", "days", "at", "month_day", "timezone")


def values_of(fields: Fields) -> Values:
    approval = fields.get("approval")
    rule = approval or {}
    approvers = _ids(rule.get("approvers") or ([fields["owner"]] if approval is not None and "owner" in fields else []))
    return {
        **{key: fields.get(key) for key in _AS_TYPED},
        "trigger": "webhook" if "webhook" in fields else "schedule" if "schedule" in fields else "manual",
        **_cadence_values(fields.get("schedule"), fields["timezone"]),
        "deliver": _ids(fields.get("deliver", [])),
        "approvers": [each for each in approvers if not is_group(each)],
        "approver_groups": [each for each in approvers if is_group(each)],
        "quorum": str(rule.get("quorum", 1)),
        "expires": rule.get("expires"),
        "approval_channel": rule.get("channel"),
        "hold_result": "yes" if rule.get("hold_result", True) else "no",
        "notify": [each for each in fields.get("notify", []) if not is_group(each)],
        "editors": list(fields.get("editors", [])),
        "hosts": None if fields.get("hosts") is None else " ".join(fields["hosts"]) or "none",
        "tokens": str(fields.get("caps", {}).get("tokens", DEFAULT_TOKEN_CAP)),
    }


def fields_of(values: Values, base: Fields) -> dict[str, Any]:
    hosts = (values["hosts"] or "").replace(",", " ").split()
    changed = {
        **{key: (values[key] or "").strip() or None for key in _AS_TYPED},
        "playbook": playbook_text(base).joined(values),
        "schedule": schedule_of(values, base) if values["trigger"] == "schedule" else None,
        "webhook": base.get("webhook", {}) if values["trigger"] == "webhook" else None,
        "deliver": values["deliver"],
        "approval": _approval(values, base),
        "notify": _in_order([*values["notify"], *filter(is_group, base.get("notify", []))], base.get("notify", [])),
        "editors": values["editors"],
        "hosts": [] if hosts == ["none"] else hosts or None,
        "caps": {**base.get("caps", {}), "tokens": values["tokens"] or DEFAULT_TOKEN_CAP},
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


def unpicked(references: list[str]) -> list[str]:
    """A picker can show only what has an ID. A name that was typed must be picked again."""
    return [each for each in references if not _ID.fullmatch(each)]


def _in_order(chosen: list[str], before: list[str]) -> list[str]:
    return before if set(chosen) == set(before) else chosen


def _ids(references: list[str]) -> list[str]:
    return [found[1] for found in map(_ID.fullmatch, references) if found]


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
    """Any sign that the person wants a gate makes one, for the owner to approve unless they name others."""
    approvers = _in_order(
        [*values["approvers"], *values["approver_groups"]], base.get("approval", {}).get("approvers", [])
    )
    if not approvers and not values["approval_channel"]:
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
