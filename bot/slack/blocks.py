"""Short ways to write Block Kit, each kept within Slack's limits. Text given as `mrkdwn` is escaped already."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from bot.slack.api import Json
from bot.slack.markup import JOINER, escape

IN_PLACE = "in_place"
"""The answer to a button in a block whose id starts with this takes the place of its message."""

_UNFINISHED = re.compile(r"&[a-z]{0,3}$|<[^>]*$")


@dataclass(frozen=True, slots=True)
class Screen:
    """A private reply."""

    text: str
    blocks: list[Json]

    def under(self, mrkdwn: str) -> "Screen":
        return Screen(mrkdwn, [section(mrkdwn), *self.blocks])

    def then(self, other: "Screen") -> "Screen":
        return Screen(self.text, [*self.blocks, {"type": "divider"}, *other.blocks])

    def message(self) -> Json:
        return {"text": clipped(self.text, 1000), "blocks": self.blocks}


def note(mrkdwn: str, *buttons: Json) -> Screen:
    return Screen(mrkdwn, [section(mrkdwn), *actions(buttons)])


def clipped(mrkdwn: str, most: int) -> str:
    return mrkdwn if len(mrkdwn) <= most else _UNFINISHED.sub("", mrkdwn[: most - 1]) + "…"


def shown(text: str, most: int = 2500) -> str:
    """Anyone's text as mrkdwn."""
    return clipped(escape(text[: most + 1]), most)


def fenced(text: str, most: int = 2500) -> str:
    unfencing = text[: most + 1].replace("``", f"`{JOINER}`{JOINER}")
    return f"```{shown(unfencing, most)}{JOINER * unfencing.endswith('`')}```"


def plain(text: str, most: int = 75) -> Json:
    return {"type": "plain_text", "text": text if len(text) <= most else text[: most - 1] + "…", "emoji": False}


def _mrkdwn(text: str, most: int) -> Json:
    # Without `verbatim`, Slack makes a mention of a bare @here.
    return {"type": "mrkdwn", "text": clipped(text, most), "verbatim": True}


def section(mrkdwn: str, accessory: Json | None = None) -> Json:
    return {"type": "section", "text": _mrkdwn(mrkdwn, 3000)} | ({"accessory": accessory} if accessory else {})


def facts(pairs: Iterable[tuple[str, str | None]]) -> Json:
    """Labelled values in two columns. One with no value is left out."""
    return {"type": "section", "fields": [_mrkdwn(f"*{label}*\n{value}", 2000) for label, value in pairs if value]}


def all_facts(pairs: Iterable[tuple[str, str | None]]) -> list[Json]:
    """For more than the ten that a section holds."""
    known = [pair for pair in pairs if pair[1]]
    return [facts(known[start : start + 10]) for start in range(0, len(known), 10)]


def context(*parts: str | None) -> Json:
    return {"type": "context", "elements": [_mrkdwn("  ·  ".join(filter(None, parts)), 1500)]}


def button(
    label: str, action: str, value: object = "-", style: Literal["primary", "danger"] | None = None, **more: Json
) -> Json:
    """Slack escapes what it sends back, so `value` holds only ids."""
    element = {"type": "button", "text": plain(label), "action_id": action, "value": str(value), **more}
    return element | ({"style": style} if style else {})


def confirmation(title: str, text: str, verb: str) -> Json:
    """For a button that removes something."""
    words = {"title": plain(title), "text": plain(text, 300), "confirm": plain(verb), "deny": plain("Keep it")}
    return {**words, "style": "danger"}


def actions(buttons: Iterable[Json | None], block_id: str | None = None) -> list[Json]:
    """One block, or none if there are no buttons."""
    elements = [each for each in buttons if each]
    return (
        [{"type": "actions", "elements": elements} | ({"block_id": block_id} if block_id else {})] if elements else []
    )


def option(value: str, label: str, description: str | None = None) -> Json:
    return {"text": plain(label), "value": value} | ({"description": plain(description)} if description else {})


def entry(block_id: str, label: str, element: Json, hint: str | None = None, **flags: bool) -> Json:
    block = {"type": "input", "block_id": block_id, "label": plain(label), "element": {**element, "action_id": "value"}}
    return block | flags | ({"hint": plain(hint, 2000)} if hint else {})


def modal(callback: str, title: str, submit: str, metadata: str, blocks: list[Json]) -> Json:
    words = {"title": plain(title, 24), "submit": plain(submit, 24), "close": plain("Cancel")}
    return {"type": "modal", "callback_id": callback, "private_metadata": metadata, **words, "blocks": blocks}
