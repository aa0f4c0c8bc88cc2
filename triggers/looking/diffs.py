"""A short diff, in near-linear time. `difflib` takes quadratic time or worse on repetitive pages."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

from store.prose import counted
from triggers.looking.texts import short

_ROOM = 2300
_LONGEST_LINE = 200
_LONGEST_CONTEXT = 80
_MOST_LINES_A_SIDE = 10
_LEAD = 60


class _Change(NamedTuple):
    old: range
    new: range


def diff(before: str, after: str) -> str:
    """Markdown: the first changes in a fence, and how many lines were left out."""
    old, new = before.split("\n"), after.split("\n")
    changes = list(_changes(old, new))
    shown: list[str] = []
    room, reached = _ROOM, 0
    for number, change in enumerate(changes):
        if room < 3 * _LONGEST_LINE:
            break
        lines = _changed_lines(old, new, change, room - 2 * _LONGEST_CONTEXT)
        if change.new.start > reached:
            gap = ["  …"] if shown and change.new.start - 1 > reached else []
            lines = [*gap, f"  {short(new[change.new.start - 1], _LONGEST_CONTEXT)}", *lines]
        reached = change.new.stop
        if reached < (changes[number + 1].new.start if number + 1 < len(changes) else len(new)):
            lines.append(f"  {short(new[reached], _LONGEST_CONTEXT)}")
            reached += 1
        shown += lines
        room -= sum(len(line) + 1 for line in lines)
    left_out = sum(len(change.old) + len(change.new) for change in changes) - sum(line[0] != " " for line in shown)
    fenced = "\n".join(shown).replace("```", "'''")
    note = f"\n{counted(left_out, 'more changed line is', 'more changed lines are')} not shown." if left_out else ""
    return f"```diff\n{fenced}\n```{note}"


def _changed_lines(old: list[str], new: list[str], change: _Change, room: int) -> list[str]:
    removed = [old[number] for number in change.old[:_MOST_LINES_A_SIDE]]
    added = [new[number] for number in change.new[:_MOST_LINES_A_SIDE]]
    for number in range(min(len(removed), len(added))):
        removed[number], added[number] = _from_difference(removed[number], added[number])
    sides = [
        [f"{sign} {short(line, _LONGEST_LINE)}" for line in lines] for sign, lines in (("-", removed), ("+", added))
    ]
    while sum(len(line) + 1 for side in sides for line in side) > room:
        max(sides, key=len).pop()
    return sides[0] + sides[1]


def _from_difference(old: str, new: str) -> tuple[str, str]:
    """Two long lines from just before where they part, so that shortening does not hide it."""
    if max(len(old), len(new)) <= _LONGEST_LINE:
        return old, new
    same = bisect_left(range(min(len(old), len(new))), True, key=lambda last: not new.startswith(old[: last + 1]))
    return (old, new) if same <= _LEAD else (f"…{old[same - _LEAD :]}", f"…{new[same - _LEAD :]}")


def _changes(old: list[str], new: list[str]) -> Iterator[_Change]:
    whole = _trimmed(old, new, range(len(old)), range(len(new)))
    old_start, new_start = whole.old.start, whole.new.start
    for old_stop, new_stop in [*_anchors(old, new, whole), (whole.old.stop, whole.new.stop)]:
        if old_stop > old_start or new_stop > new_start:
            gap = _trimmed(old, new, range(old_start, old_stop), range(new_start, new_stop))
            yield from _line_by_line(old, new, gap) if len(gap.old) == len(gap.new) else [gap]
        old_start, new_start = old_stop + 1, new_stop + 1


def _trimmed(old: list[str], new: list[str], olds: range, news: range) -> _Change:
    """Without the lines that both begin and end with."""
    most = min(len(olds), len(news))
    head = next((n for n in range(most) if old[olds.start + n] != new[news.start + n]), most)
    tail = next((n for n in range(most - head) if old[olds.stop - 1 - n] != new[news.stop - 1 - n]), most - head)
    return _Change(olds[head : len(olds) - tail], news[head : len(news) - tail])


def _anchors(old: list[str], new: list[str], within: _Change) -> list[tuple[int, int]]:
    """The longest run, in order, of lines that are once on each side: the heart of a patience diff."""
    olds, news = old[within.old.start : within.old.stop], new[within.new.start : within.new.stop]
    in_old, in_new = Counter(olds), Counter(news)
    places = dict(zip(olds, within.old, strict=True))
    pairs = [
        (places[line], n) for n, line in enumerate(news, within.new.start) if in_new[line] == 1 == in_old.get(line)
    ]
    ends: list[int] = []
    lengths = []
    for place, _ in pairs:
        length = bisect_left(ends, place)
        ends[length : length + 1] = [place]
        lengths.append(length)
    run: list[tuple[int, int]] = []
    wanted = len(ends) - 1
    for pair, length in zip(reversed(pairs), reversed(lengths), strict=True):
        if length == wanted:
            run.append(pair)
            wanted -= 1
    return run[::-1]


def _line_by_line(old: list[str], new: list[str], gap: _Change) -> Iterator[_Change]:
    start = 0
    for same, run in groupby(old[one] == new[other] for one, other in zip(gap.old, gap.new, strict=True)):
        stop = start + len(list(run))
        if not same:
            yield _Change(gap.old[start:stop], gap.new[start:stop])
        start = stop
