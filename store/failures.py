"""Telling people of failed runs: at once, with repeats folded, and pausing a schedule that keeps failing."""

from store import outbox, routines, timers
from store.definition import Definition
from store.durations import HOUR
from store.notices import FailuresFolded, Paused, RunFailed
from store.routines import Routine
from store.timers import Timer
from store.transaction import Tx

PAUSE_AFTER = 3
THE_LAST_TIME = " The last time: "
FOLD_SECONDS = HOUR
# Reasons that quote their event all differ, so past a few of them everything is a repeat.
_MOST_TOLD_IN_A_FOLD = 3


def report(tx: Tx, routine: Routine, definition: Definition, notice: RunFailed, asked_by: str | None) -> None:
    """Count the failure on `routine`, whose counters the caller saves. Whoever asked for the run always hears."""
    key = str(routine.id)
    fold = timers.get(tx, "failures", [key]).get(key) or _new_fold(tx, key, told=[])
    told, places = fold.payload["told"], [asked_by] if asked_by else []
    if notice.reason in told or len(told) >= _MOST_TOLD_IN_A_FOLD:
        fold.payload.update(folded=fold.payload["folded"] + 1, last=notice.reason)
    else:
        told.append(notice.reason)
        places += definition.told
    outbox.post(tx, outbox.to_each(places, notice, notice.run))
    timers.put(tx, [fold])

    if notice.status == "failed":
        routine.failures += 1
        if routine.failures >= PAUSE_AFTER and routine.active and routine.trigger == "schedule":
            reason = f"It failed {routine.failures} times in a row.{THE_LAST_TIME}{notice.reason}"
            routine.active = False
            routines.pause(tx, routine.id, reason)
            outbox.post(tx, outbox.to_each(definition.told, Paused(notice.about, reason), notice.run))


def send_folded(tx: Tx, fired: list[Timer]) -> None:
    found = routines.lock(tx, [int(timer.key) for timer in fired])
    for timer in fired:
        routine = found.get(int(timer.key))
        if routine and not routine.deleted and timer.payload["folded"]:
            definition = routines.definition(tx, routine.id, routine.version)
            notice = FailuresFolded(routine.about(definition), timer.payload["folded"], timer.payload["last"])
            outbox.post(tx, outbox.to_each(definition.told, notice))
            timers.put(tx, [_new_fold(tx, timer.key, told=[notice.last_reason])])


def _new_fold(tx: Tx, key: str, told: list[str]) -> Timer:
    return Timer("failures", key, tx.now + FOLD_SECONDS, {"told": told, "folded": 0, "last": None})
