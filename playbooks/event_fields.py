"""What a playbook sees of the event that started its run."""

import json
from contextlib import suppress
from email.message import Message
from typing import Any
from urllib.parse import parse_qs

from store.events import Event
from store.prose import well_formed

FIELD_NAMES = ("payload", "headers")


def fields_of(event: Event | None) -> dict[str, Any]:
    return {"payload": _payload(event), "headers": event.headers} if event else {}


def _payload(event: Event) -> Any:
    content_type = event.headers.get("content-type", "").lower()
    # Whatever its label: `curl -d` calls JSON a form, and some senders call it plain text.
    if "json" in content_type or event.body[:100].lstrip(b"\xef\xbb\xbf \t\r\n").startswith((b"{", b"[")):
        with suppress(ValueError, RecursionError):
            return json.loads(event.body)
    text = _text(event.body, content_type)
    if "json" in content_type:
        with suppress(ValueError, RecursionError):
            return json.loads(text)
    if content_type.startswith("application/x-www-form-urlencoded"):
        with suppress(ValueError):
            form = parse_qs(text.strip(), keep_blank_values=True, strict_parsing=True)
            return {name: values[0] if len(values) == 1 else values for name, values in form.items()}
    return text


def _text(body: bytes, content_type: str) -> str:
    header = Message()
    header["content-type"] = content_type
    try:
        return body.decode(header.get_content_charset("utf-8"), "replace").removeprefix("\ufeff")
    except (LookupError, ValueError):  # the sender named a charset that there is none of
        return body.decode("utf-8-sig", "replace")


def shortened_json(event: Event | None, longest: int) -> tuple[str, bool]:
    """The event's fields as valid JSON of about `longest` characters at most, and whether that left anything out."""
    fields = fields_of(event)
    if event is None or len(event.body) <= 2 * longest:
        with suppress(RecursionError):
            whole = json.dumps(fields, ensure_ascii=False)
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
