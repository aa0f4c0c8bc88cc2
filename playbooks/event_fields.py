"""What a playbook sees of the event that started its run."""

import json
import math
from contextlib import suppress
from typing import Any

from playbooks import payloads
from store.events import Event, Source
from store.prose import well_formed

FIELD_NAMES = {
    "webhook": ("payload", "headers"),
    "channel": ("text", "user", "channel", "ts", "thread_ts", "link", "bot"),
    "condition": ("url", "summary", "found", "matches", "entries"),
}


def fields_of(event: Event | None) -> dict[str, Any]:
    return fields_and_fault(event)[0]


def fields_and_fault(event: Event | None) -> tuple[dict[str, Any], str | None]:
    """With a sentence on why its body could not be parsed, if it could not."""
    if event is None:
        return {}, None
    if event.source != "webhook":
        return json.loads(event.body), None
    payload, fault = payloads.read(event.body, event.headers.get("content-type", ""))
    return {"payload": payload, "headers": event.headers}, fault


def fault_of(event: Event) -> str | None:
    return fields_and_fault(event)[1]


def event_of(source: Source, fields: dict[str, Any]) -> Event:
    return Event({}, json.dumps(fields).encode(), source)


def as_json(event: Event | None) -> bytes:
    """A number too large for a float becomes text, as NaN does."""
    written = json.dumps(fields_of(event))
    return (json.dumps(json.loads(written, parse_constant=str)) if "Infinity" in written else written).encode()


def shortened_json(event: Event | None, longest: int) -> tuple[str, bool]:
    """The event's fields as valid JSON of about `longest` characters at most, and whether that left anything out."""
    fields = fields_of(event)
    if event is None or len(event.body) <= 2 * longest:
        with suppress(RecursionError, ValueError):
            whole = json.dumps(fields, ensure_ascii=False, allow_nan=False)
            if len(whole) <= longest:
                return well_formed(whole), False
    items, depth = 512, 12
    while True:
        text = json.dumps(_pruned(fields, items, depth), ensure_ascii=False)
        if len(text) <= longest or depth == 1:
            return well_formed(text), True
        items, depth = (items // 2, depth) if items > 4 else (items, depth - 1)


def _pruned(value: Any, items: int, depth: int) -> Any:
    """Lists are cut harder than objects, whose later keys are as likely to matter as their first."""
    if isinstance(value, str):
        characters = items * 64
        return value if len(value) <= characters else f"{value[:characters]}… [{len(value) - characters} more]"
    if isinstance(value, float) and math.isinf(value):
        return str(value)
    if not isinstance(value, dict | list):
        return value
    if depth == 0:
        return f"[{len(value)} items left out]"
    if isinstance(value, list):
        more = [f"[{len(value) - items} more]"] if len(value) > items else []
        return [_pruned(item, items, depth - 1) for item in value[:items]] + more
    keys = list(value)[: items * 16]
    rest = {"…": f"[{len(value) - len(keys)} more]"} if len(value) > len(keys) else {}
    return {key[:200]: _pruned(value[key], items, depth - 1) for key in keys} | rest
