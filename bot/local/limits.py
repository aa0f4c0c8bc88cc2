"""Whether Slack would take a whole message or view."""

import json
from typing import Any

from bot.local import block_rules
from bot.local.commonmark import expanded_block_count
from bot.local.errors import Json, Refusal
from bot.local.reading import text_objects
from bot.local.shapes import Misshapen

MESSAGE_BLOCKS = 50
MARKDOWN_CHARACTERS = 12_000
CHARACTERS_BESIDE_MARKDOWN = 13_200
VIEW_BYTES = 250_000


def blocks_of(body: Json) -> list[Json]:
    if body.get("markdown_text"):
        return [{"type": "markdown", "text": body["markdown_text"]}]
    blocks: list[Json] = body.get("blocks") or []
    return blocks


def check_message(body: Json) -> None:
    if body.get("markdown_text") and (body.get("text") or body.get("blocks")):
        raise Refusal("markdown_text_conflict", "markdown_text goes with neither text nor blocks")
    if not isinstance(body.get("text") or "", str):
        raise Refusal("invalid_arguments", "text must be a string")
    attachments = body.get("attachments") or []
    if not isinstance(attachments, list) or not all(isinstance(attachment, dict) for attachment in attachments):
        raise Refusal("invalid_attachments", "attachments must be an array of objects")
    blocks = blocks_of(body)
    if not isinstance(blocks, list):
        raise Refusal("invalid_blocks_format", "blocks must be an array")
    if not (blocks or attachments or body.get("text")):
        raise Refusal("no_text", "a message needs text or blocks")
    try:
        block_rules.MESSAGE_BLOCKS(blocks, "blocks")
        for index, attachment in enumerate(attachments):
            block_rules.MESSAGE_BLOCKS(attachment.get("blocks", []), f"attachments/{index}/blocks")
    except Misshapen as problem:
        raise Refusal("invalid_blocks", str(problem)) from None
    _check_markdown(blocks)


def _check_markdown(blocks: list[Json]) -> None:
    sources = [block["text"] for block in blocks if block["type"] == "markdown"]
    if not sources:
        return
    length = sum(map(len, sources))
    if length > MARKDOWN_CHARACTERS:
        raise Refusal("msg_too_long", f"{length} characters of markdown; the limit is {MARKDOWN_CHARACTERS}")
    length += sum(len(text["text"]) for text in text_objects(blocks) if text["type"] != "markdown")
    if length > CHARACTERS_BESIDE_MARKDOWN:
        raise Refusal("msg_blocks_too_long", f"{length} characters in all; the limit is {CHARACTERS_BESIDE_MARKDOWN}")
    count = len(blocks) - len(sources) + sum(map(expanded_block_count, sources))
    if count > MESSAGE_BLOCKS:
        raise Refusal("invalid_blocks", f"{count} blocks once markdown is expanded; the limit is {MESSAGE_BLOCKS}")


def check_view(view: Any, kind: str) -> None:
    try:
        (block_rules.HOME if kind == "home" else block_rules.MODAL)(view, "view")
    except Misshapen as problem:
        raise Refusal("invalid_arguments", str(problem)) from None
    size = len(json.dumps(view, ensure_ascii=False, separators=(",", ":")).encode(errors="replace"))
    if size > VIEW_BYTES:
        raise Refusal("view_too_large", f"{size} bytes; the limit is {VIEW_BYTES}")
