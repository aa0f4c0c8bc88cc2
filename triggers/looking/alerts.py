"""How each kind of news is told."""

import re
from collections.abc import Iterable

from store.definition import Check
from store.prose import counted, escaped
from triggers.looking.diffs import diff
from triggers.looking.feeds import Entry
from triggers.looking.results import Alert
from triggers.looking.searching import Hit
from triggers.looking.texts import quoted, short

MOST_LISTED = 50

_ROOM = 2400
_LONGEST_PHRASE = 300
_LONGEST_EXCERPT = 500
_MARKUP = re.compile(r"[\\`*_~\[<]|&#?\w+;")


def changed(before: str, after: str) -> Alert:
    return Alert("has changed", diff(before, after))


def appeared(check: Check, hits: list[Hit], *, held_before: bool) -> Alert:
    if check.kind == "contains":
        summary = f"now contains {_phrase(check)}"
    elif held_before:
        summary = f"has {counted(len(hits), 'new match', 'new matches')} for {_phrase(check)}"
    else:
        summary = f"now matches {_phrase(check)}"
    listed = hits[:MOST_LISTED]
    quotes = [f"> {escaped(hit.in_context)}" for hit in listed]
    if check.kind == "matches":
        quotes = [f"{escaped(quoted(hit.text))} in:\n{quote}" for hit, quote in zip(listed, quotes, strict=True)]
    return Alert(summary, _fitted(quotes, "\n\n", len(hits), "match", "matches"), [hit.shown for hit in listed])


def gone(check: Check, words: str) -> Alert:
    verb = "contains" if check.kind == "lacks" else "matches"
    return Alert(f"no longer {verb} {_phrase(check)}", _excerpt(words))


def came_true(check: Check, words: str) -> Alert:
    return Alert(f"now meets the condition {_phrase(check)}", _excerpt(words))


def new_entries(check: Check, entries: list[Entry], hits: Iterable[Hit] = ()) -> Alert:
    about = {
        "changes": "",
        "contains": " with {}",
        "matches": " matching {}",
        "means": ", where the condition {} is met",
    }
    summary = f"has {counted(len(entries), 'new entry', 'new entries')}{about[check.kind].format(_phrase(check))}"
    listed = [{"title": entry.name, "link": entry.link} for entry in entries[:MOST_LISTED]]
    lines = [": ".join(filter(None, (escaped(entry["title"]), entry["link"]))) for entry in listed]
    matches = list(dict.fromkeys(hit.shown for hit in hits))[:MOST_LISTED]
    return Alert(summary, _fitted(lines, "\n", len(entries), "entry", "entries"), matches, listed)


def _phrase(check: Check) -> str:
    """A summary is shown both as Markdown and as it is. Code, unlike an escape, reads the same in each."""
    phrase = short(check.phrase, _LONGEST_PHRASE)
    if not _MARKUP.search(phrase):
        return f"“{phrase}”"
    ticks = "`" * (1 + max(map(len, re.findall("`+", phrase)), default=0))
    return f"{ticks} {phrase} {ticks}" if "`" in phrase else f"`{phrase}`"


def _excerpt(words: str) -> str:
    if not words:
        return "It is now empty."
    left_out = len(words) - _LONGEST_EXCERPT + 1
    note = f"\n\n{left_out:,} more characters are not shown." if left_out > 1 else ""
    return f"It now reads:\n> {escaped(short(words, _LONGEST_EXCERPT))}{note}"


def _fitted(parts: list[str], separator: str, total: int, one: str, many: str) -> str:
    shown: list[str] = []
    room = _ROOM
    for part in parts:
        room -= len(part) + len(separator)
        if room < 0:
            break
        shown.append(part)
    left_out = total - len(shown)
    note = f"\n\n{counted(left_out, f'more {one} is', f'more {many} are')} not shown." if left_out else ""
    return separator.join(shown) + note
