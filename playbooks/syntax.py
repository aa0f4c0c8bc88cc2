"""Cuts a template into text and tags where the engine would, in one pass, and reads what the tags say."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

MOST_IN_A_ROW = 1000
TEST_PLACES = {"select": 0, "reject": 0, "selectattr": 1, "rejectattr": 1}
"""The filters that name a test in a string, and which argument that is."""

_OPENER = re.compile(r"(?P<raw>\{%[-+]?\s*+raw\s*+[-+]?%\})|(?P<comment>\{#.*?(?:#\}|\Z))|\{[{%][-+]?", re.DOTALL)
_END_OF_RAW = re.compile(r"\{%[-+]?\s*+endraw\s*+[-+]?%\}|\Z")
_CLOSERS = {"{{": re.compile(r"\s*+(?:[-+]?\}\}|\Z)"), "{%": re.compile(r"\s*+(?:[-+]?%\}|\Z)")}
_TOKEN = re.compile(r"""(\s*+)("(?:[^"\\]++|\\.)*+"?|'(?:[^'\\]++|\\.)*+'?|\w++|[=!]=|.)""", re.DOTALL)
_KEYWORDS = frozenset(("if", "elif", "else", "in", "not", "and", "or", "is"))
_LITERALS = frozenset(("true", "false", "none", "True", "False", "None"))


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
    def is_string(self) -> bool:
        return self.text[0] in "\"'"

    @property
    def is_constant(self) -> bool:
        return self.text[0] in "\"',:" or self.text.isdigit()


class Call(NamedTuple):
    sort: str
    """`filter`, `test`, `method` or `function`."""
    name: str
    at: int
    arguments: list[Token]

    def leading_strings(self, most: int) -> list[str] | None:
        """Its first arguments, without their quotes. None unless each is one plain string."""
        tokens = self.arguments[: 2 * most]
        if all(token.is_string for token in tokens[::2]) and all(token.text == "," for token in tokens[1::2]):
            return [token.text[1:-1] for token in tokens[::2]]
        return None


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


def code(tokens: Iterable[Token]) -> str:
    return "".join(token.space + token.text for token in tokens)


def words(tokens: Iterable[Token]) -> str:
    return "".join(f"{token.text} " for token in tokens)


def words_before(tokens: list[Token], at: int) -> str:
    return " " + words(tokens[max(at - 3, 0) : at])


def is_variable(tokens: list[Token], at: int) -> bool:
    """As opposed to a keyword, or the name of a member, a filter, a test or an argument."""
    word = tokens[at].word
    if not word.isidentifier() or word in _KEYWORDS or word in _LITERALS:
        return False
    return not _applied_as(tokens, at) and words(tokens[at + 1 : at + 2]) != "= "


def follows_value(tokens: list[Token], at: int) -> bool:
    """If so, a bracket there calls or indexes that value."""
    if at == 0:
        return False
    last = tokens[at - 1]
    return last.text in (")", "]", "}") or last.is_string or (last.text.isidentifier() and last.word not in _KEYWORDS)


def multiplies(tokens: list[Token], at: int) -> bool:
    if tokens[at].text != "*" or at == 0:
        return False
    return tokens[at - 1].text not in ("*", "(", ",") and words(tokens[at + 1 : at + 2]) != "* "


def calls(piece: Piece) -> Iterator[Call]:
    """Each filter, test, method and function in a tag. A value that is called, as in `a[0]()`, is a function."""
    tokens = piece.tokens
    for at in range(bool(piece.statement), len(tokens)):
        token, has_brackets = tokens[at], at + 1 < len(tokens) and tokens[at + 1].text == "("
        sort = "filter" if at == 1 and piece.statement == "filter" else _applied_as(tokens, at)
        if not sort and has_brackets and follows_value(tokens, at + 1):
            sort = "method" if token.is_member else "function"
        if sort:
            closers = (end for end in range(at + 2, len(tokens)) if tokens[end].depth <= token.depth)
            yield Call(sort, token.text, at, tokens[at + 2 : next(closers, None)] if has_brackets else [])


def _applied_as(tokens: list[Token], at: int) -> str | None:
    if at == 0 or not tokens[at].text.isidentifier() or tokens[at].text == "not":
        return None
    if tokens[at - 1].text == "|":
        return "filter"
    return "test" if tokens[at - 2 if at > 1 and tokens[at - 1].word == "not" else at - 1].word == "is" else None


def without_repeats(tokens: list[Token]) -> list[Token]:
    """The same syntax and names, but safe to compile: the engine works out `[1] * 90000000` there, on no fuel."""
    return [token._replace(text="/") if multiplies(tokens, at) else token for at, token in enumerate(tokens)]


def without_slices(tokens: list[Token]) -> list[Token]:
    """The same names, with `a[b:]` as `a[b or 0]`: the engine's list of names leaves out whatever is sliced."""
    result, openers = list(tokens), {}
    for at, token in enumerate(tokens):
        if token.text in ("(", "[", "{"):
            openers[token.depth + 1] = token.text
        elif token.text == ":" and openers.get(token.depth) == "[":
            start = "0" if tokens[at - 1].text in ("[", ":") else ""
            stop = "0" if words(tokens[at + 1 : at + 2]) == "] " else ""
            result[at] = token._replace(text=f"{start} or {stop}")
    return result
