"""The event that a card's `curl` line sends, made so that the first try gives a whole result."""

import json
import re
from contextlib import suppress

from bot.slack.api import Json
from playbooks.template import QUICK_FUEL, NeedsMoreFuel
from triggers.filters import turned_away

_PATH = r"\bpayload((?:\.\w+){1,6})"
_FIELD = re.compile(rf"{_PATH}(?![\w(])")
_REQUIRED = re.compile(
    rf"""{_PATH}\s*(?:==|>=|<=|in\s*[\[(])\s*(?:(["'])([^"'\\]{{0,80}})\2|(true|false|-?[1-9][0-9]{{0,8}}|0)\b)"""
)
_MOST_FIELDS = 8


def sample_payload(playbook: str, expression: str | None) -> Json:
    """It has the fields that the playbook names, and the values that the filter plainly asks for."""
    values: Json = dict.fromkeys(list(dict.fromkeys(_FIELD.findall(playbook)))[:_MOST_FIELDS], "example")
    for path, quote, text, literal in reversed(_REQUIRED.findall(expression or "")[:_MOST_FIELDS]):
        values[path] = text if quote else json.loads(literal)
    sample: Json = {}
    for path in sorted(values, key=len, reverse=True):
        *parents, leaf = path[1:80].split(".")
        place = sample
        for parent in parents:
            place = place.setdefault(parent, {})
        place.setdefault(leaf, values[path])
    return sample or {"message": "hello"}


def filter_warning(expression: str | None, payload: Json) -> str | None:
    """A filter that reads headers, or is too heavy to try here, can only be doubted."""
    verdict = "may stop"
    if "headers" not in (expression or ""):
        with suppress(NeedsMoreFuel):
            if not turned_away(expression, {"payload": payload}, QUICK_FUEL):
                return None
            verdict = "stops"
    return f"Its filter {verdict} this sample, as *Inbox* will show. To start a run, send what the filter asks for."
