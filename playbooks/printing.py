"""Rewrites a `{{ … }}` so that null prints as nothing, and a field that is printed but missing is reported.

The engine's own strict modes cannot do this: they stop at the first missing field, even one that is only tested.
"""

import re
from collections.abc import Callable, Iterator
from itertools import pairwise

from playbooks.syntax import Token

REPORT = "watchbill_missing"
"""The function that a rewritten tag calls with a field's number. It returns nothing to print."""

# Over one character a token: a field, then whatever is done to it. `:` stands for a slice.
_FIELD = re.compile(r"(w(?!\()(?:\.w(?!\()|\[\])*+)(?:[.|]w|[\[:]\]|\(\))*+")


def rewritten(tokens: list[Token], number_for: Callable[[str], int]) -> str:
    parts = [token.space + token.text for token in tokens]
    for start, end in _printed_operands(tokens):
        operand = tokens[start:end]
        filters = {name.text for bar, name in pairwise(operand) if bar.text == "|" and bar.depth == 0}
        if filters & {"default", "d"} or not (field := _leading_field(operand)):
            continue
        unless_null = "" if "tojson" in filters else f" '' if {field} is none else"
        parts[start] = f" ({REPORT}({number_for(field)}) if {field} is undefined else{unless_null} {parts[start]}"
        parts[end - 1] += ")"
    return f" [{''.join(parts)}]|reject('none')|join "


def _printed_operands(tokens: list[Token]) -> Iterator[tuple[int, int]]:
    """The spans that can reach the output: not a condition, nor what has an `or` to fall back on."""
    cuts = [(at, token.word) for at, token in enumerate(tokens) if not token.depth]
    start, in_condition = 0, False
    for end, word in [*cuts, (len(tokens), "~")]:
        if word in ("~", "or", "if", "else"):
            if start < end and not in_condition and word != "or":
                yield start, end
            start, in_condition = end + 1, word == "if" or (in_condition and word != "else")


def _leading_field(operand: list[Token]) -> str | None:
    shape: list[str] = []
    places: list[int] = []
    for at, token in enumerate(operand):
        if token.depth == 0:
            is_name = token.is_member or (token.text.isidentifier() and token.text != "not")
            shape.append("w" if is_name else token.text if token.text in ".|[]()" else "?")
            places.append(at)
        elif token.depth == 1 and token.text == ":" and shape[-1:] == ["["]:
            shape[-1] = ":"
    if not (found := _FIELD.fullmatch("".join(shape))):
        return None
    # On one line, so that errors still name the author's lines.
    tokens = operand[: places[found.end(1) - 1] + 1]
    return "".join(token.space[:1].replace("\n", " ") + token.text for token in tokens).strip()
