"""Cuts a template into text and tags where the engine would, in one pass, and judges what the engine can bear."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

MOST_IN_A_ROW = 1000

_OPENER = re.compile(r"(?P<raw>\{%[-+]?\s*+raw\s*+[-+]?%\})|(?P<comment>\{#.*?(?:#\}|\Z))|\{[{%][-+]?", re.DOTALL)
_END_OF_RAW = re.compile(r"\{%[-+]?\s*+endraw\s*+[-+]?%\}|\Z")
_CLOSERS = {"{{": re.compile(r"\s*+(?:[-+]?\}\}|\Z)"), "{%": re.compile(r"\s*+(?:[-+]?%\}|\Z)")}
_TOKEN = re.compile(r"""(\s*+)("(?:[^"\\]++|\\.)*+"?|'(?:[^'\\]++|\\.)*+'?|\w++|[=!]=|.)""", re.DOTALL)
_KEYWORDS = frozenset(("if", "elif", "else", "in", "not", "and", "or", "is"))
_PLAIN_STATEMENTS = frozenset(("if", "elif", "else", "endif", "for", "endfor", "set", "endset", "with", "endwith"))
_UNMETERED = frozenset(
    ("namespace", "recursive", "cycler", "dict", "zip", "chain", "batch", "slice", "wordwrap", "striptags", "pprint")
)


class Token(NamedTuple):
    space: str
    text: str
    depth: int
    """How many brackets it is inside."""
    is_member: bool
    """It follows a dot, so it is no keyword, whatever it says."""

    @property
    def word(self) -> str:
        return "" if self.is_member else self.text

    @property
    def is_constant(self) -> bool:
        return self.text[0] in "\"',:" or self.text.isdigit()


@dataclass(slots=True)
class Piece:
    """Text and then a tag. A comment or an edge of a raw block is a tag with nothing but its `opener`."""

    text: str
    line: int
    opener: str = ""
    tokens: list[Token] = field(default_factory=list)
    closer: str = ""

    @property
    def prints(self) -> bool:
        return self.opener.startswith("{{")

    @property
    def statement(self) -> str | None:
        return self.tokens[0].text if self.tokens and not self.prints else None


def pieces(source: str) -> Iterator[Piece]:
    at, counted, line = 0, 0, 1
    while opener := _OPENER.search(source, at):
        line += source.count("\n", counted, opener.start())
        piece = Piece(source[at : opener.start()], line, opener[0])
        counted, at = opener.span()
        if not opener.lastgroup:
            at = _read_tag(piece, source, at)
        yield piece
        if opener["raw"] and (end := _END_OF_RAW.search(source, at)):
            yield Piece(source[at : end.start()], line, end[0])
            at = end.end()
    yield Piece(source[at:], line)


def _read_tag(piece: Piece, source: str, at: int) -> int:
    closes, depth, text = _CLOSERS[piece.opener[:2]], 0, ""
    while not (depth == 0 and (closer := closes.match(source, at))):
        if not (found := _TOKEN.match(source, at)):
            return len(source)
        is_member, (space, text), at = text == ".", found.groups(), found.end()
        depth -= text in (")", "]", "}")
        piece.tokens.append(Token(space, text, depth, is_member))
        depth += text in ("(", "[", "{")
    piece.closer = closer[0]
    return closer.end()


def too_long(template: list[Piece]) -> str | None:
    """The engine's parser recurses once for each link of a chain, and a long enough one would end the process."""
    branches = 0
    for piece in template:
        branches += piece.statement == "elif"
        if branches > MOST_IN_A_ROW:
            return f"line {piece.line}: there are more than {MOST_IN_A_ROW:,} `elif` branches"
        if sum(not token.is_constant for token in piece.tokens) > MOST_IN_A_ROW:
            return f"line {piece.line}: one tag has more than {MOST_IN_A_ROW:,} names and operators"
    return None


def applied(template: list[Piece]) -> Iterator[tuple[int, str, str]]:
    """The line, the sort and the name of each filter and test."""
    for piece in template:
        words = [token.word for token in piece.tokens if token.word != "not"]
        for index, (before, name) in enumerate(pairwise(words)):
            if name.isidentifier() and (before in ("|", "is") or (index == 0 and piece.statement == "filter")):
                yield piece.line, "test" if before == "is" else "filter", name


def is_metered(template: list[Piece]) -> bool:
    """Whether fuel bounds all that it can do.

    Fuel does not count walking a value that holds itself, or one list many times over. So whatever could build such
    a value is left out, along with a few slow filters.
    """
    for piece in template:
        words = {token.word for token in piece.tokens}
        if piece.statement not in (None, *_PLAIN_STATEMENTS) or words & _UNMETERED or _collects(piece.tokens):
            return False
        if piece.statement in ("set", "with", "for") and words & {"+", "*"}:
            return False
    return True


def _collects(tokens: list[Token]) -> bool:
    """Whether it spells out a list, a tuple or a map that has more than constants in it."""
    open_brackets: list[tuple[bool, set[str]]] = []
    follows_value = False
    for token in tokens:
        if token.text in (")", "]", "}") and open_brackets:
            is_literal, held = open_brackets.pop()
            if is_literal and "value" in held and (token.text != ")" or "," in held):
                return True
        elif open_brackets:
            open_brackets[-1][1].add(token.text if token.is_constant else "value")
        if token.text in ("(", "[", "{"):
            open_brackets.append((not follows_value, set()))
        follows_value = token.text in (")", "]") or (token.text.isidentifier() and token.word not in _KEYWORDS)
    # As in `{% set pair = a, b %}`.
    top = [token.word for token in tokens if token.depth == 0]
    return "=" in top and "," in top[top.index("=") :]
