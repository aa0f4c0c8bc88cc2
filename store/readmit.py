"""Runs for events that are stored already: the end of a debounced burst, and a person's replay."""

from sqlalchemy import exists, func, select, text

from store import inbox, routines
from store.admit import Admitted, Arrival, admit
from store.events import belongs
from store.tables import events, runs
from store.timers import Timer
from store.transaction import Tx


def end_bursts(tx: Tx, fired: list[Timer]) -> None:
    latest = sorted((timer.payload["event"], int(timer.key.partition(":")[0])) for timer in fired)
    answers = admit(tx, [Arrival(routine_id, "webhook", stored_event=event_id) for event_id, routine_id in latest])
    ran = {event_id for (event_id, _), answer in zip(latest, answers, strict=True) if answer.verdict == "ran"}
    inbox.mark(tx, ran, "ran", None)
    inbox.mark(tx, {event_id for event_id, _ in latest} - ran, "paused", None, shelf="paused")


def replay(tx: Tx, routine_id: int, event_ids: list[int], by: str | None, why: str, most_queued: int) -> list[Admitted]:
    """It passes over the filter and the pause. It leaves out an event that has no body, or is another trigger's."""
    definition = routines.definition(tx, routine_id, routines.by_id(tx, [routine_id])[routine_id].version)
    whole = select(events.c.id, events.c.shelf, events.c.source, events.c.thread)
    rows = tx.run(whole.where(events.c.id.in_(event_ids), events.c.body.is_not(None)).order_by(events.c.id))
    shelves = {row.id: row.shelf for row in rows if belongs(definition, row.source, row.thread)}
    answers = admit(
        tx,
        [Arrival(routine_id, "replay", stored_event=each, started_by=by, most_queued=most_queued) for each in shelves],
    )
    # One whose burst is still open stays on its shelf, and runs again when that ends.
    ran = [
        each for each, answer in zip(shelves, answers, strict=True) if answer.run_id and shelves[each] != "debouncing"
    ]
    inbox.mark(tx, ran, "ran", why)
    return answers


def failed(tx: Tx, routine_id: int, after: int, until: int | None, most: int) -> list[tuple[int, int]]:
    """Runs and their events, oldest first, where that failed run is the last that the event had."""
    later = runs.alias()
    query = select(runs.c.id, runs.c.event_id).where(
        runs.c.routine_id == routine_id,
        text("runs.status = 'failed'"),  # spelled out, or SQLite would not use the index of failed runs
        runs.c.id > after,
        runs.c.tested_in.is_(None),
        exists().where(events.c.id == runs.c.event_id, events.c.body.is_not(None)),
        ~exists().where(later.c.event_id == runs.c.event_id, later.c.id > runs.c.id, later.c.tested_in.is_(None)),
    )
    query = query if until is None else query.where(runs.c.id <= until)
    return [(run_id, event_id) for run_id, event_id in tx.run(query.order_by(runs.c.id).limit(most))]


def newest_run(tx: Tx) -> int:
    return int(tx.run(select(func.max(runs.c.id))).scalar() or 0)
