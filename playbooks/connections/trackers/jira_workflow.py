"""Chooses among a Jira issue's transitions, whose names and screens are each project's own."""

import re

from playbooks.connections.trackers.answers import Json

_WORKING = re.compile(r"in progress|in development|doing|start", re.IGNORECASE)
_NOT_WORKING = re.compile(r"block|hold|wait|pending|review|test|\bqa\b", re.IGNORECASE)
_COMPLETED = re.compile(r"\b(?:done|fixed|resolved|completed?)\b", re.IGNORECASE)
_CLOSED = re.compile(r"\bclosed\b", re.IGNORECASE)
_ABANDONED = re.compile(
    r"won.?t|can.?t|\bnot\b|cannot|cancel|declin|reject|duplicate|invalid|obsolete|abandon|discard|incomplete",
    re.IGNORECASE,
)

Move = dict[str, object]
"""The body of the request that makes a transition."""


def starting(transitions: Json) -> Move | None:
    usable = [each for each in _into("indeterminate", transitions) if not _NOT_WORKING.search(_names(each))]
    usable.sort(key=lambda each: not _WORKING.search(_names(each)))
    return next(filter(None, (_move(each, {}) for each in usable)), None)


def completing(transitions: Json) -> Move | None:
    """Giving up is in the category `done` too, so a name that says neither is trusted only if it stands alone."""
    done = _into("done", transitions)
    usable = [each for each in done if not _ABANDONED.search(_names(each))]
    named = [each for words in (_COMPLETED, _CLOSED) for each in usable if words.search(_names(each))]
    return next(filter(None, map(_resolving, usable if len(done) == 1 else named)), None)


def _resolving(transition: Json) -> Move | None:
    resolutions = transition["fields"]["resolution"]["allowedValues"].items_or_empty
    for resolution in resolutions:
        if _COMPLETED.search(resolution["name"].text) and not _ABANDONED.search(resolution["name"].text):
            return _move(transition, {"resolution": {"id": resolution["id"].text}})
    # The screen's default could be "Won't do".
    return None if resolutions else _move(transition, {})


def _move(transition: Json, filled: dict[str, object]) -> Move | None:
    """None if its screen asks for more than is filled."""
    screen = transition["fields"]
    for name in screen.keys if screen else ():
        if screen[name]["required"] and not screen[name]["hasDefaultValue"] and name not in filled:
            return None
    return {"transition": {"id": transition["id"].text}, **({"fields": filled} if filled else {})}


def _into(category: str, transitions: Json) -> list[Json]:
    return [each for each in transitions if each["to"]["statusCategory"]["key"].text == category]


def _names(transition: Json) -> str:
    return f"{transition['name'].text} / {transition['to']['name'].text}"
