"""A result's text, and which parts of it can be trusted."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

UNSEEN = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202d\u202e\ud800-\udfff]")
"""Characters that would make a text look other than it is."""

_SURROGATE = re.compile(r"[\ud800-\udfff]")
_LINK = re.compile(r"\]\((?=\s*([^\s)]{0,200}))")
_MARKDOWN = re.compile(r"[\\`*\[<~]|(?<![^\W_])_|_(?![^\W_])|&(?=#?\w+;)|^[#>+-]")
_LIST_NUMBER = re.compile(r"^(\d+)([.)] )")


@dataclass(frozen=True, slots=True)
class Prose:
    """Markdown that may hold words from events, pages and models, none of which may ping anyone."""

    text: str
    mentions: tuple[tuple[int, int], ...] = ()
    """Where (start, end) a template's author wrote a mention. Only these ping."""
    links: tuple[int, ...] | None = None
    """Where a template's author wrote the `](` of a link. None for a model's text, which may link anywhere."""


def well_formed(text: str) -> str:
    """JSON can spell half of a surrogate pair, which no encoder accepts."""
    return text if text.isascii() else text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def encodable(text: str) -> str:
    """Like `well_formed`, but every character keeps its place, so that positions in a `Prose` stay true."""
    return text if text.isascii() else _SURROGATE.sub("\N{REPLACEMENT CHARACTER}", text)


def escaped(line: str) -> str:
    """Markdown that reads as the line itself."""
    return _LIST_NUMBER.sub(r"\1\\\2", _MARKDOWN.sub(r"\\\g<0>", line))


def fenced(text: str) -> str:
    """As a block of code that nothing in it can end."""
    fence = "`" * max(3, 1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence}\n{text}\n{fence}"


def edited(original: Prose, text: str) -> Prose:
    """Carry trust over to a person's rewording. What came from outside gains none by having been in their hands."""
    authored = Counter(original.text[start:end] for start, end in original.mentions)
    live = [mention for mention, count in authored.items() if original.text.count(mention) == count]
    pattern = "|".join(rf"(?<![\w/.@]){re.escape(each)}(?!\w)" if each[0] == "@" else re.escape(each) for each in live)
    mentions = tuple(found.span() for found in re.finditer(pattern, text)) if live else ()
    if original.links is None:
        return Prose(text, mentions)
    foreign = {found[1] for found in _LINK.finditer(original.text) if found.start() not in original.links}
    return Prose(text, mentions, tuple(found.start() for found in _LINK.finditer(text) if found[1] not in foreign))


def joined(parts: Sequence[Prose], between: str = "\n\n") -> Prose:
    """One after another. A model's links keep their labels only among other models' texts."""
    mentions: list[tuple[int, int]] = []
    links: list[int] = []
    offset = 0
    for part in parts:
        mentions += [(start + offset, end + offset) for start, end in part.mentions]
        links += [at + offset for at in part.links or ()]
        offset += len(part.text) + len(between)
    from_models = all(part.links is None for part in parts)
    return Prose(between.join(part.text for part in parts), tuple(mentions), None if from_models else tuple(links))


def counted(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or f'{noun}s'}"
