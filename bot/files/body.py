"""The playbook as a file holds it."""

import re
from typing import NamedTuple

# What a fence may call each kind of code.
LANGUAGES = {
    **dict.fromkeys(("python", "py", "python3"), "python"),
    **dict.fromkeys(("javascript", "js"), "javascript"),
    **dict.fromkeys(("typescript", "ts"), "typescript"),
}

_OPENING = re.compile(r" {0,3}(`{3,}|~{3,})[ \t]*([\w+-]*)[^`]*")


class Block(NamedTuple):
    language: str | None
    code: str


def with_plain_breaks(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def blank_lines_before(text: str) -> int:
    return text.count("\n", 0, len(text) - len(text.lstrip()))


def tidy(playbook: str) -> str:
    """Without what editors change unasked: the kind of line break, and blank lines at either end."""
    text = with_plain_breaks(playbook)
    return text.split("\n", blank_lines_before(text))[-1].rstrip()


def only_block(body: str) -> Block | None:
    """If a tidy body is one fenced block and nothing else."""
    first, *rest = body.split("\n")
    if not (opening := _OPENING.fullmatch(first)):
        return None
    closing = re.compile(rf" {{0,3}}{opening[1]}{opening[1][0]}*[ \t]*")
    if [number for number, line in enumerate(rest, 1) if closing.fullmatch(line)] != [len(rest)]:
        return None
    return Block(LANGUAGES.get(opening[2].lower()), "\n".join(rest[:-1]))


def fenced(code: str, language: str) -> str:
    fence = "`" * max(3, 1 + max(map(len, re.findall("`+", code)), default=0))
    return f"{fence}{language}\n{code}\n{fence}"
