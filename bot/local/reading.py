"""What a person reads in a message, and whom it notifies."""

import re
from collections.abc import Iterator
from typing import Any

from bot.local.errors import Json

TEXT_TYPES = ("plain_text", "mrkdwn", "markdown")
MENTION = re.compile(r"<(?:@([UW][A-Z0-9]+)|!subteam\^([A-Z0-9]+)|!(here|channel|everyone))(?:\|[^<>]*)?>")
BARE_BROADCAST = re.compile(r"(?<![^\W_])@(here|channel|everyone)(?![^\W_])", re.IGNORECASE)


def escape(text: str) -> str:
    return text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def unescape(text: str) -> str:
    return text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")


def text_objects(tree: Any) -> Iterator[Json]:
    if isinstance(tree, dict) and tree.get("type") in TEXT_TYPES:
        yield tree
    elif isinstance(tree, dict | list):
        for child in tree.values() if isinstance(tree, dict) else tree:
            yield from text_objects(child)


def attachment_blocks(attachments: list[Json]) -> list[Json]:
    """Old-style attachments, as the blocks that would say the same."""
    blocks = []
    for attachment in attachments:
        lines = [attachment.get(key) for key in ("pretext", "title", "text")]
        lines += [f"*{field.get('title', '')}* {field.get('value', '')}" for field in attachment.get("fields", [])]
        if text := "\n".join(str(line) for line in lines if line):
            blocks.append({"type": "section", "text": {"type": "mrkdwn", "text": text}})
        blocks += attachment.get("blocks", [])
    return blocks


def words_in(tree: Any) -> list[str]:
    """Entities are decoded. Formatting marks and tokens such as <@U1> stay as they were written."""
    return [text["text"] if text["type"] == "plain_text" else unescape(text["text"]) for text in text_objects(tree)]


def pings_in(text: str, blocks: list[Json], *, link_names: bool) -> set[str]:
    """Where Slack's behaviour is unknown, as inside code or for a bare @here in markdown, assume that it notifies."""
    sources = [(text, link_names)]
    sources += [(t["text"], not t.get("verbatim")) for t in text_objects(blocks) if t["type"] != "plain_text"]
    pings: set[str] = set()
    for source, links_bare_names in sources:
        pings.update("".join(groups) for groups in MENTION.findall(source))
        if links_bare_names:
            pings.update(name.lower() for name in BARE_BROADCAST.findall(source))
    return pings
