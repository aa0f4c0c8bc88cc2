"""Tells the mentions and links that a template's author wrote from those that came in with the event.

The author's are swapped, before rendering, for marks that no event can guess.
"""

import re
import secrets

from playbooks.syntax import Piece, Token
from store.prose import Prose

_TOKEN = r"<[@#!][^<>{}\n]{1,150}+>"
_LINK = "]("
# In a string, `@name` and `](` are as likely to be looked for as printed, so only full tokens count there.
_IN_STRING = re.compile(_TOKEN)
_IN_TEXT = re.compile(rf"{_TOKEN}|(?<![\w/.@])@\w(?:[\w.-]{{0,80}}\w)?(?![\w.-]{{0,80}}\{{)|\]\(")
_COMPARING = ("==", "!=", "in", "not")
_SEARCHING = ("replace", "split", "startswith", "endswith", "startingwith", "endingwith", "eq", "ne", "count", "find")


class Marks:
    def __init__(self) -> None:
        self._authored: list[str] = []
        self._mark = f"\ue000{secrets.randbelow(10**18):018}"

    def in_text(self, piece: Piece, follows_print: bool) -> str:
        # What is printed next to it counts as a word: neither `{{ user }}@example.com` nor `@team-{{ n }}` pings.
        padded = ("x" if follows_print else " ") + piece.text + ("{" if piece.prints else " ")
        return _IN_TEXT.sub(self._swap, padded)[1:-1]

    def in_tag(self, piece: Piece) -> list[Token]:
        """A string that is compared with the event's text must stay as it is."""
        tokens = list(piece.tokens)
        words = ["", "", *(token.text for token in tokens), ""]
        for at, token in enumerate(tokens if piece.statement not in ("if", "elif") else ()):
            called, before, _, after = words[at : at + 4]
            compared = before in _COMPARING or after in _COMPARING or (before == "(" and called in _SEARCHING)
            if token.is_string and not compared:
                tokens[at] = token._replace(text=_IN_STRING.sub(self._swap, token.text))
        return tokens

    def restore(self, text: str) -> Prose:
        first, *marked = text.split(self._mark)
        parts, length, mentions, links = [first], len(first), [], []
        for piece in marked:
            if piece[:6].isdecimal() and int(piece[:6]) < len(self._authored):
                original = self._authored[int(piece[:6])]
                piece = original + piece[6:]
                if original == _LINK:
                    links.append(length)
                else:
                    mentions.append((length, length + len(original)))
            parts.append(piece)
            length += len(piece)
        return Prose("".join(parts), tuple(mentions), tuple(links))

    def _swap(self, match: re.Match[str]) -> str:
        self._authored.append(match[0])
        return f"{self._mark}{len(self._authored) - 1:06}"
