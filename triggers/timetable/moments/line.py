"""A typed line, cut into pieces that remember where they were typed."""

import re
import string
from bisect import bisect_right

from triggers.timetable.moments.pieces import Piece, scan
from triggers.timetable.text import PLAIN

# One character for one, which `str.lower` does not promise. An em dash is a pause, even between words.
_FOLDED = PLAIN | str.maketrans(string.ascii_uppercase, string.ascii_lowercase) | {ord("—"): ","}


class Line:
    """`folded` is in lower case, with one space or one newline between words. Pieces count their places in it."""

    def __init__(self, typed: str) -> None:
        self.typed = typed
        self._folded_starts: list[int] = []
        self._typed_starts: list[int] = []
        words: list[str] = []
        length = 0
        # Each match is a word and the space after it.
        for match in re.finditer(r"(\S+)(\s*)", typed.translate(_FOLDED)):
            self._folded_starts.append(length)
            self._typed_starts.append(match.start())
            words += match[1], "\n" if "\n" in match[2] else " "
            length += len(match[1]) + 1
        self.folded = "".join(words[:-1])
        self.pieces = scan(self.folded)

    def as_typed(self, first: Piece, last: Piece | None = None) -> str:
        return self.typed[self._place(first.start) : self._place((last or first).end - 1) + 1].strip()

    def between(self, start: int, stop: int) -> str:
        """The pieces from `start` up to `stop`, as typed."""
        pieces = self.pieces[start:stop]
        return self.as_typed(pieces[0], pieces[-1]) if pieces else ""

    def at(self, index: int) -> Piece:
        """An empty word beyond either end."""
        return self.pieces[index] if 0 <= index < len(self.pieces) else Piece("WORD", "", 0, 0)

    def _place(self, folded: int) -> int:
        word = bisect_right(self._folded_starts, folded) - 1
        return self._typed_starts[word] + folded - self._folded_starts[word]
