"""Whether what a page shows is news, given what the last look left."""

from dataclasses import replace

from store.definition import Check
from store.prose import counted, escaped
from triggers.looking import alerts
from triggers.looking.baselines import Baseline, fingerprint, unpacked
from triggers.looking.content import Content, read
from triggers.looking.feeds import Entry, identities
from triggers.looking.results import FailedCheck, Look
from triggers.looking.searching import Hit, hits
from triggers.looking.texts import flat, folded, quoted, short

LONGEST_JUDGED = 200_000
MOST_REMEMBERED = 5000
"""Fingerprints of entries that have left a feed. Those still in it are always kept."""

_LONGEST_SAW = 300
_LONGEST_REASON = 500
_LONGEST_JUDGED_ENTRY = 4000
_ENTRIES_JUDGED_AT_FIRST = 20
_UNJUDGED = "The content is waiting to be judged."


def look(check: Check, body: bytes, content_type: str, charset: str | None, url: str, baseline: bytes | None) -> Look:
    """Read a 2xx answer, or raise FailedCheck. With no baseline there is no alert."""
    last = unpacked(baseline)
    if last and last.kind != check.kind:
        last = None
    content = read(body, content_type, charset, url, (check.select or "").strip() or None, last.form if last else None)
    if check.kind in ("lacks", "lacks_matching"):
        return _absence(check, content, last)
    if content.form == "feed":
        return _feed_meaning(check, content, last) if check.kind == "means" else _feed(check, content, last)
    if check.kind == "means":
        return _meaning(check, content, last)
    return _change(check, content, last) if check.kind == "changes" else _presence(check, content, last)


def judged(look: Look, holds: bool, reason: str) -> Look:
    """Finish a look that had something `to_judge`."""
    pending = unpacked(look.baseline)
    if pending is None or look.to_judge is None:
        raise ValueError("This look has nothing to judge.")
    now = replace(pending, holds=holds, reason=short(reason, _LONGEST_REASON))
    alert = look.alert_if_yes if holds else None
    if alert and now.reason:
        # The reason says what matters on a page better than its first lines do.
        alert = replace(alert, found=escaped(now.reason) + (f"\n\n{alert.found}" if alert.entries else ""))
    return Look(now.packed(), _verdict(now), holds, alert)


def _change(check: Check, content: Content, last: Baseline | None) -> Look:
    text = content.text
    alert = alerts.changed(last.text, text) if last and content.essence(last.text) != content.essence(text) else None
    return Look(Baseline(check.kind, content.form, text=text).packed(), _reads(check, content), None, alert)


def _presence(check: Check, content: Content, last: Baseline | None) -> Look:
    found: dict[str, Hit] = {}
    for hit in hits(check, content.words, in_json=content.form == "json"):
        found.setdefault(hit.text, hit)
    # A phrase is one piece of news however the page spells it.
    distinct: dict[str, Hit] = {}
    for text, hit in found.items():
        distinct.setdefault(fingerprint(flat(folded(text)).strip() if check.kind == "matches" else ""), hit)
    known = set(last.seen) if last else set()
    new = [hit for mark, hit in distinct.items() if mark not in known]
    alert = alerts.appeared(check, new, held_before=bool(last.holds)) if last and new else None
    now = Baseline(check.kind, content.form, bool(found), seen=tuple(sorted(distinct)))
    return Look(now.packed(), _sighting(check, content, next(iter(found.values()), None)), now.holds, alert)


def _absence(check: Check, content: Content, last: Baseline | None) -> Look:
    words = content.words
    hit = next(hits(check, words, in_json=content.form == "json"), None)
    now = Baseline(check.kind, content.form, hit is None)
    alert = alerts.gone(check, words) if last and now.holds and not last.holds else None
    return Look(now.packed(), _sighting(check, content, hit), now.holds, alert)


def _meaning(check: Check, content: Content, last: Baseline | None) -> Look:
    if len(content.text) > LONGEST_JUDGED:
        raise _too_long(len(content.text))
    seen = (fingerprint(content.essence(content.text)),)
    if last and last.seen == seen and last.holds is not None:
        return Look(last.packed(), _verdict(last), last.holds)
    alert = alerts.came_true(check, content.words) if last and not last.holds else None
    pending = Baseline(check.kind, content.form, seen=seen)
    return Look(pending.packed(), _UNJUDGED, to_judge=content.text, alert_if_yes=alert)


def _feed(check: Check, content: Content, last: Baseline | None) -> Look:
    """An entry is news the first time that it counts, which for a phrase or a pattern is when it first matches."""
    entries = list(zip(content.entries, identities(content.entries), strict=True))
    first_hits: dict[Entry, Hit] = {}
    if check.kind != "changes":
        first_hits = {entry: hit for entry, _ in entries if (hit := next(hits(check, entry.words), None))}
        entries = [(entry, marks) for entry, marks in entries if entry in first_hits]
    new, seen = _unseen(entries, last)
    holds = None if check.kind == "changes" else bool(entries)
    found = (first_hits[entry] for entry in new if first_hits)
    alert = alerts.new_entries(check, new, found) if last and new else None
    saw = f"The feed has {counted(len(content.entries), 'entry', 'entries')}"
    if check.kind != "changes":
        saw += f", {len(entries) or 'none'} {'with' if check.contains else 'matching'} {quoted(check.phrase)}"
    saw += f"; the first is {quoted(entries[0][0].name)}." if entries else "."
    return Look(Baseline(check.kind, "feed", holds, seen=seen).packed(), saw, holds, alert)


def _feed_meaning(check: Check, content: Content, last: Baseline | None) -> Look:
    """Only new entries are judged, so each yes is news."""
    new, seen = _unseen(list(zip(content.entries, identities(content.entries), strict=True)), last)
    if not new:
        now = replace(last or Baseline(check.kind, "feed", False, "The feed has no entries."), form="feed", seen=seen)
        return Look(now.packed(), _verdict(now), now.holds)
    entries = new if last else new[:_ENTRIES_JUDGED_AT_FIRST]
    share = max(min(LONGEST_JUDGED // len(entries) - 2, _LONGEST_JUDGED_ENTRY), 100)
    text = "\n\n".join(entry.words[:share] or entry.link[:share] or entry.name for entry in entries)
    if len(text) > LONGEST_JUDGED:
        raise _too_long(len(text))
    alert = alerts.new_entries(check, new) if last else None
    return Look(Baseline(check.kind, "feed", seen=seen).packed(), _UNJUDGED, to_judge=text, alert_if_yes=alert)


def _unseen(entries: list[tuple[Entry, tuple[str, ...]]], last: Baseline | None) -> tuple[list[Entry], tuple[str, ...]]:
    """The new entries, and what to remember, with whatever left the feed longest ago first."""
    remembered = last.seen if last else ()
    known = set(remembered)
    new = []
    for entry, marks in entries:
        if known.isdisjoint(marks):
            new.append(entry)
        known.update(marks)
    present = {mark for _, marks in entries for mark in marks}
    departed = [mark for mark in remembered if mark not in present]
    return new, (*departed[-MOST_REMEMBERED:], *sorted(present))


def _too_long(length: int) -> FailedCheck:
    return FailedCheck(
        f"The content has {length:,} characters, and a model is given {LONGEST_JUDGED:,} at most. "
        "Add a selector (`select`) for the part that matters."
    )


def _subject(check: Check, content: Content) -> str:
    return (
        "The selected part"
        if check.select
        else {"page": "The page", "json": "The JSON", "feed": "The feed"}[content.form]
    )


def _reads(check: Check, content: Content) -> str:
    text = content.text if content.strings is None else content.words
    return f"{_subject(check, content)} reads {quoted(text, 200)}."


def _sighting(check: Check, content: Content, hit: Hit | None) -> str:
    subject, phrase = _subject(check, content), quoted(check.phrase)
    if check.kind in ("contains", "lacks"):
        return f"{subject} {'contains' if hit else 'does not contain'} {phrase}."
    return f"{subject} matches {phrase}, with {quoted(hit.text)}." if hit else f"{subject} does not match {phrase}."


def _verdict(baseline: Baseline) -> str:
    verdict = "The condition holds" if baseline.holds else "The condition does not hold"
    return short(f"{verdict}: {baseline.reason.rstrip('.')}." if baseline.reason else f"{verdict}.", _LONGEST_SAW)
