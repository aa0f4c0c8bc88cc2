"""A change to a routine, as lines to read. The service has left its secrets out already."""

import json
import re
from collections.abc import Iterator, Mapping
from difflib import unified_diff
from itertools import islice
from typing import Any

import typer

from bot.cli.terminal import harmless
from bot.files.body import tidy
from bot.files.paths import flat

_COLOURS = {"+": "green", "-": "red", "@": "cyan"}
_ID = re.compile(r"<#(\w+)>|\b([UWSCG][A-Z0-9]{6,20})\b")
_SECRETS = {
    "set": "Its webhook's secret is set from the file.",
    "generated": "A secret is generated for its webhook. Its owner and editors get it with `/routine show {}`.",
    "missing": "It cannot be resumed until it has its sender's secret: `webhook.secret`, or `/routine secret {}`.",
}


def described(change: Mapping[str, Any], file: str, with_variables: Mapping[str, Any], names: Mapping[str, str]) -> str:
    title = typer.style(harmless(f"{change['action']} {change['handle']} ({file})"), bold=True)
    if change["action"] == "delete":
        return title
    before, after = flat(change["before"]), flat(change["after"])
    old, new = (tidy(each.pop("playbook", "")).splitlines() for each in (before, after))
    lines = [_named(line, names) for line in _fields(before, after, with_variables)]
    lines += islice(unified_diff(old, new, lineterm="", n=2), 2, None)
    lines += [f"  {_named(note, names)}" for note in _notes(change, with_variables)]
    return "\n".join([title, *(typer.style(f"  {harmless(line)}", fg=_COLOURS.get(line[0])) for line in lines)])


def _fields(before: Mapping[str, Any], after: Mapping[str, Any], with_variables: Mapping[str, Any]) -> Iterator[str]:
    for path in dict.fromkeys([*after, *before]):
        if before.get(path) == after.get(path):
            continue
        # What a variable holds may be secret, and so may what it held last time.
        if path in before:
            yield f"- {path}: {'(not shown)' if path in with_variables else _written(before[path])}"
        if path in after:
            yield f"+ {path}: {_written(with_variables.get(path, after[path]))}"


def _notes(change: Mapping[str, Any], with_variables: Mapping[str, Any]) -> Iterator[str]:
    if not any(
        path.startswith(("webhook.", "channel.", "condition.")) for path in {*with_variables} - {"webhook.secret"}
    ):
        coming = f". Next: {', '.join(change['next_runs'])}" if change["next_runs"] else ""
        yield f"When: {change['when']}{coming}"
    if change["reaches"] and "hosts" not in with_variables:
        yield f"May reach: {', '.join(change['reaches'])}"
    if change["cost"]:
        yield change["cost"]
    if change["secret"]:
        yield _SECRETS[change["secret"]].format(change["handle"])
    yield from (f"Warning: {warning}" for warning in change["warnings"])


def _written(value: object) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_written, value))}]"
    return value if isinstance(value, str) and value.isprintable() else json.dumps(value, ensure_ascii=False)


def _named(line: str, names: Mapping[str, str]) -> str:
    return _ID.sub(lambda found: names.get(found[1] or found[2], found[1] or found[2]), line)
