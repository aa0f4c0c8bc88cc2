"""A backtest in Slack: today's results beside the edit's, with the words that differ marked."""

import re
from difflib import SequenceMatcher
from itertools import takewhile

from bot.actions.backtests import Backtest, Pair, Side
from bot.slack import wording
from bot.slack.api import Json
from bot.slack.blocks import Screen, context, facts, section, shown
from bot.slack.typed import with_names
from bot.slack.wording import bold, moment
from store.prose import counted
from store.spending import dollars

_EXCERPT, _LEAD_IN = 700, 120
# Below this, two texts are easier to read whole than as a patchwork.
_ALIKE_ENOUGH = 0.35
_FORMATTING = re.compile(r"\*+|~+|`+|^#+ ", re.MULTILINE)


def of(backtest: Backtest) -> Screen:
    pairs, name = backtest.pairs, bold(backtest.new.name)
    changed = sum(pair.changed for pair in pairs)
    if pairs[0].event is None:
        verdict = f"{name} has no events to go by, so both versions ran just now. "
        verdict += "*The result changes.*" if changed else "*The result stays the same.*"
    else:
        outcome = (
            f"{changed} of {len(pairs)} {'changes' if changed == 1 else 'change'}" if changed else "Nothing changes"
        )
        verdict = f"{name} on its last {counted(len(pairs), 'event') if pairs[1:] else 'event'}. *{outcome}.*"
    blocks = [section("\n".join([verdict, *_worse(pairs)]))]
    if any(backtest.estimates):
        costs = [shown(each.words) if each else "No model is used." for each in backtest.estimates]
        blocks.append(facts(zip(("Cost today", "Cost with your edit"), costs, strict=True)))
    blocks += [section(f":warning: {shown(warning)}") for warning in backtest.warnings[:5]]
    threads = _threads(pairs)
    for pair in pairs:
        blocks += [{"type": "divider"}, *_compared(pair, threads)]
    return Screen(verdict, [*blocks, {"type": "divider"}, context("Nothing was sent, written, remembered or asked.")])


def _worse(pairs: list[Pair]) -> list[str]:
    were_well = [pair for pair in pairs if pair.before.status in ("done", "clean", "warned")]
    counts = {
        ":x: With your edit, {} would fail.": sum(pair.after.status in ("failed", "capped") for pair in were_well),
        ":warning: With your edit, {} would get a warning.": sum(
            pair.after.status == "warned" != pair.before.status for pair in were_well
        ),
    }
    return [words.format(count if pairs[1:] else "it") for words, count in counts.items() if count]


def _threads(pairs: list[Pair]) -> dict[str | None, str]:
    """A run keeps only a digest of its key, so each gets a number. Empty if the edit changes none."""
    if all(
        pair.before.thread_key == pair.after.thread_key or not (pair.before.result and pair.after.result)
        for pair in pairs
    ):
        return {}
    keys = dict.fromkeys([*(pair.before.thread_key for pair in pairs), *(pair.after.thread_key for pair in pairs)])
    return {None: "shares no thread"} | {key: f"in thread {n}" for n, key in enumerate(filter(None, keys), 1)}


def _compared(pair: Pair, threads: dict[str | None, str]) -> list[Json]:
    event, before, after = pair.event, pair.before, pair.after
    about = [moment(event.created_at), event.label and shown(with_names(event.label), 100)] if event else []
    heading = context(":large_orange_diamond: *Changes*" if pair.changed else ":white_circle: *The same*", *about)
    old, new = _marked(before.result or "", after.result or "")
    if not pair.changed and before.warnings == after.warnings:
        return [heading, section(_side(after, new, threads))]
    return [heading, facts([("Today", _side(before, old, threads)), ("With your edit", _side(after, new, threads))])]


def _side(side: Side, result: str, threads: dict[str | None, str]) -> str:
    state = ":heavy_minus_sign: filtered out" if side.status == "filtered" else wording.status(side.status)
    spent = dollars(side.usd) if side.usd is not None else counted(side.tokens, "token") if side.tokens else None
    thread = threads.get(side.thread_key) if side.result else None
    notes = [
        *([shown(side.reason, 300)] if side.reason else []),
        *(f":warning: {shown(warning, 150)}" for warning in side.warnings[:2]),
        *(f"Would have: {shown(deed, 150)}" for deed in side.would_have[:3]),
        *([f"And {counted(len(side.would_have) - 3, 'more step')}."] if side.would_have[3:] else []),
    ]
    return "\n".join(filter(None, ["  ·  ".join(filter(None, (state, spent, thread))), result, *notes]))


def _marked(before: str, after: str) -> tuple[str, str]:
    """From just ahead of where they first differ. What goes is struck through, and what comes is bold."""
    alike = sum(1 for _ in takewhile(bool, map(str.__eq__, before, after))) if before != after else 0
    start = max(alike - _LEAD_IN, 0)
    start = before.rfind(" ", max(start - 40, 0), start) + 1 or start
    old, new = (re.findall(r"\s+|\S+", _excerpt(text, start)) for text in (before, after))
    old_words, new_words = ([piece for piece in pieces if piece.strip()] for pieces in (old, new))
    matcher = SequenceMatcher(None, old_words, new_words, autojunk=False)
    kept = matcher.get_matching_blocks() if matcher.ratio() >= _ALIKE_ENOUGH else None
    return (
        _with_marks(old, None if kept is None else {block.a + n for block in kept for n in range(block.size)}, "~"),
        _with_marks(new, None if kept is None else {block.b + n for block in kept for n in range(block.size)}, "*"),
    )


def _excerpt(text: str, start: int) -> str:
    """Without its own formatting, which would clash with the marks."""
    end = start + _EXCERPT
    return f"{'… ' * bool(start)}{_FORMATTING.sub('', with_names(text[start:end]))}{' …' * (len(text) > end)}"


def _with_marks(pieces: list[str], unchanged: set[int] | None, mark: str) -> str:
    words = (index for index, piece in enumerate(pieces) if piece.strip())
    changed = set() if unchanged is None else {at for number, at in enumerate(words) if number not in unchanged}
    marked = [f"{mark}{shown(piece)}{mark}" if at in changed else shown(piece) for at, piece in enumerate(pieces)]
    return "".join(marked).replace(f"{mark} {mark}", " ")
