"""Where a check's phrase or pattern is in some words."""

import re
import unicodedata
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate

from store.definition import Check
from store.prose import encodable
from triggers.looking.results import FailedCheck
from triggers.looking.texts import flat, folded, short, tidy
from triggers.patterns import compiled

MOST_MATCHES = 100_000

_CONTEXT = 100
_LONGEST_MATCH = 200
_JSON_PUNCTUATION = ":,{}[]"
# Quoted runs, escapes and classes are matched only to be passed over.
_PATTERN_PIECE = re.compile(r'\\Q.*?(?:\\E|\Z)|\\.|\[\^?\]?(?:\[:\^?\w+:\]|\\.|[^\]])*+\]| |":', re.DOTALL)


@dataclass(frozen=True, slots=True)
class Hit:
    utf_8: bytes
    start: int
    end: int

    @property
    def text(self) -> str:
        return self.utf_8[self.start : self.end].decode(errors="ignore")

    @property
    def shown(self) -> str:
        return short(self.text, _LONGEST_MATCH)

    @property
    def in_context(self) -> str:
        """With the words on either side, on one line."""
        start, end = max(self.start - _CONTEXT, 0), min(self.end, self.start + _LONGEST_MATCH) + _CONTEXT
        before, after = self.utf_8[start : self.start], self.utf_8[self.start : end]
        if start:
            before = b"\xe2\x80\xa6" + re.sub(rb"^\S{0,20}\s", b"", before)
        if end < len(self.utf_8):
            after = re.sub(rb"\s\S{0,20}\Z", b"", after) + b"\xe2\x80\xa6"
        return short((before + after).decode(errors="ignore"), 2 * _CONTEXT + _LONGEST_MATCH + 2)


def hits(check: Check, words: str, *, in_json: bool = False) -> Iterator[Hit]:
    """The first place of a phrase, or each match of a pattern that is not empty."""
    if check.kind in ("contains", "lacks"):
        return _phrase_hits(check.phrase, words, in_json)
    return _pattern_hits(check.phrase, words, in_json)


def sought(phrase: str) -> str:
    return flat(folded(tidy([phrase])))


def for_pages(pattern: str, *, in_json: bool = False) -> str:
    """`^` and `$` hold at each line, a space also matches a line's end, and JSON need have no space after a key."""
    looser = {" ": r"[ \n]", '":': '"(?:: ?)' if in_json else '":'}
    pattern = unicodedata.normalize("NFC", encodable(pattern)).replace("\xa0", " ")
    return "(?m)" + _PATTERN_PIECE.sub(lambda piece: looser.get(piece[0], piece[0]), pattern)


def _pattern_hits(pattern: str, words: str, in_json: bool) -> Iterator[Hit]:
    utf_8 = words.encode()
    spans = (match.span() for match in compiled(for_pages(pattern, in_json=in_json)).finditer(utf_8))
    for number, (start, end) in enumerate(span for span in spans if span[0] < span[1]):
        if number == MOST_MATCHES:
            raise FailedCheck(f"The pattern matches over {MOST_MATCHES:,} times. Make it more exact, or add `select`.")
        yield Hit(utf_8, start, end)


def _phrase_hits(phrase: str, words: str, in_json: bool) -> Iterator[Hit]:
    needle, haystack = sought(phrase), folded(words)
    start = flat(haystack).find(needle)
    end = start + len(needle)
    if start < 0 and in_json and _compact(needle) in _compact(flat(haystack)):
        spaced = " ?".join(map(re.escape, _compact(needle).replace(" ", "")))
        start, end = match.span() if (match := re.search(spaced, flat(haystack))) else (0, 0)
    if start >= 0:
        start, end = _unfolded(words, haystack, start), _unfolded(words, haystack, end)
        yield Hit(words.encode(), len(words[:start].encode()), len(words[:end].encode()))


def _compact(text: str) -> str:
    for sign in _JSON_PUNCTUATION:
        text = text.replace(f" {sign}", sign).replace(f"{sign} ", sign)
    return text


def _unfolded(words: str, haystack: str, position: int) -> int:
    """The same place before folding, which can change a line's length: ß becomes ss."""
    number = haystack.count("\n", 0, position)
    column = position - (haystack.rfind("\n", 0, position) + 1)
    lines = words.split("\n", number + 1)
    line = lines[number]
    if not line.isascii():
        lengths = {character: len(folded(character)) for character in set(line)}
        column = bisect_right(list(accumulate(map(lengths.__getitem__, line))), column)
    return sum(map(len, lines[:number])) + number + column
