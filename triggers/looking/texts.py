"""Which differences between two texts count, and how a page's words are quoted."""

import re
import unicodedata
from collections.abc import Iterable

from store.prose import encodable

# The soft hyphen, zero-width spaces and marks of direction.
_INVISIBLE = "\0\xad\u200b\u200e\u200f\u202a\u202b\u202c\u202d\u202e\u2060\u2066\u2067\u2068\u2069\ufeff"
_AS_TYPED = {
    **dict.fromkeys("‘’‚‛ʼ", "'"),
    **dict.fromkeys("“”„‟", '"'),
    **dict.fromkeys("\u2010\u2012\u2013\u2014\u2212", "-"),
    **dict.fromkeys("\u200c\u200d\ufe0e\ufe0f", ""),
    "i\u0307": "i",  # what the Turkish İ folds to
}
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")


def tidy(lines: Iterable[str]) -> str:
    """Lines as a reader sees them: single spaces, no blank lines, no invisible characters, one Unicode form."""
    tidied = (" ".join((line if line.isascii() and "\0" not in line else _composed(line)).split()) for line in lines)
    return "\n".join(filter(None, tidied))


def flat(tidied: str) -> str:
    return tidied.replace("\n", " ")


def folded(tidied: str) -> str:
    """Without the differences that someone who types a phrase does not mean. Lines stay where they are."""
    return "\n".join([line.lower() if line.isascii() else _as_typed(line) for line in tidied.split("\n")])


def short(text: str, longest: int) -> str:
    """One line that is safe to store and to show."""
    start = text[: longest * 4]
    line = " ".join(_CONTROL.sub(" ", encodable(start)).split())
    return line if len(line) <= longest and start == text else line[: longest - 1].rstrip() + "…"


def quoted(text: str, longest: int = 100) -> str:
    return f"“{short(text, longest)}”"


def _composed(line: str) -> str:
    for character in _INVISIBLE:
        if character in line:
            line = line.replace(character, "")
    return unicodedata.normalize("NFC", line)


def _as_typed(line: str) -> str:
    line = unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", line).casefold())
    for written, typed in _AS_TYPED.items():
        if written in line:
            line = line.replace(written, typed)
    return line
