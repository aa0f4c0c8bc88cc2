"""Plain text to and from the Atlassian Document Format, in which Jira holds descriptions and comments."""

import json

from playbooks.connections.trackers.answers import Json
from playbooks.connections.trackers.text import signed

_LONGEST = 32_767
_DEEPEST = 40
_AFTER = {"paragraph": "\n\n", "heading": "\n\n", "hardBreak": "\n", "taskItem": "\n", "rule": "\n"}


def document(text: str, ending: str) -> dict[str, object]:
    """Only text nodes, so nothing in it is a mention or a macro. The limit is held against the whole JSON."""
    most = _LONGEST
    while True:
        blocks = signed(text, ending, most).replace("\r\n", "\n").split("\n\n")
        whole = {"type": "doc", "version": 1, "content": [_paragraph(block) for block in blocks if block]}
        if len(json.dumps(whole)) <= _LONGEST:
            return whole
        most = most * 9 // 10


def _paragraph(block: str) -> dict[str, object]:
    nodes: list[dict[str, str]] = []
    for line in block.split("\n"):
        # Jira rejects a text node that is empty.
        nodes += [{"type": "text", "text": line}] if line else []
        nodes.append({"type": "hardBreak"})
    return {"type": "paragraph", "content": nodes[:-1]}


def plain_text(node: Json, depth: int = 0) -> str:
    if depth > _DEEPEST:
        return "…"
    kind, attributes = node["type"].text_or_empty, node["attrs"]
    text = node["text"].text_or_empty or attributes["text"].text_or_empty or attributes["url"].text_or_empty
    for mark in node["marks"].items_or_empty:
        if (link := mark["attrs"]["href"].text_or_empty) and link != text:
            text += f" ({link})"
    text += "".join(plain_text(child, depth + 1) for child in node["content"].items_or_empty)
    if kind == "codeBlock":
        return f"```\n{text}\n```\n\n"
    if kind == "listItem":
        return f"- {text}"
    return text + _AFTER.get(kind, "")
