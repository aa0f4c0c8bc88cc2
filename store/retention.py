"""Prunes what is old, a little in each transaction. It never touches anything that is still needed."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from sqlalchemy import Column, ColumnElement, delete, exists, func, literal, or_, select, text, update

from store import inbox, lanes, routines, spending, timers
from store.admit import DEDUPE_SECONDS
from store.database import Database
from store.durations import DAY
from store.tables import (
    approvals,
    audit,
    checks,
    claims,
    delivery_ids,
    drafts,
    events,
    keepers,
    memory,
    mentions,
    missions,
    outbox,
    runs,
    steps,
    threads,
    tickets,
    turns,
    versions,
    worktrees,
)
from store.tables import routines as routines_table
from store.transaction import Tx

# On SQLite a pass holds the event loop, and deleting a row takes as long as reading all of it.
_ROWS_A_PASS, _BYTES_A_PASS = 500, 4 << 20
_STEP_BYTES, _VERSION_BYTES = 8 << 10, 8 << 10  # guesses, since measuring text would mean reading it
_TICKETS_A_PASS = 100

_DRAFT_SECONDS = 7 * DAY
_THREAD_SECONDS = _UNDO_SECONDS = 30 * DAY
_DECISION_SECONDS = 400 * DAY
_DECISIONS = ("approved", "rejected", "cancelled", "replayed")
_TURNS_READ = 100


class _Walk(NamedTuple):
    """Through a table whose ids rise with time."""

    id: Column[int]
    made_at: Column[float]
    size: ColumnElement[int]
    prune: Callable[[Tx, Sequence[int], float], None]


async def prune(database: Database, keep_seconds: float) -> None:
    """Its cutoffs are fixed at the start, or under steady load it would never get past the first table."""
    now = database.clock()
    cutoff = now - keep_seconds
    for walk, before in (
        (_RUNS, cutoff),
        (_EVENTS, cutoff),
        (_MESSAGES, cutoff),
        (_AUDIT, now - _DECISION_SECONDS),
        (_ROUTINES, min(cutoff, now - _UNDO_SECONDS)),
    ):
        after: int | None = 0
        while after is not None:
            after = await database.write(_pass, walk, after, before)
    after = 0
    while after is not None:
        after = await database.write(_prune_turns, after)
    lane: str | None = ""
    while lane is not None:
        lane = await database.write(lanes.forget_idle, lane, _ROWS_A_PASS)
    await database.write(_prune_trials, cutoff)
    for key, age, before in (
        (delivery_ids.c.key, delivery_ids.c.created_at, now - DEDUPE_SECONDS),
        (drafts.c.id, drafts.c.created_at, now - _DRAFT_SECONDS),
        (threads.c.key, threads.c.used_at, min(cutoff, now - _THREAD_SECONDS)),
    ):
        while await database.write(_prune_lapsed, key, age, before):
            pass


def _pass(tx: Tx, walk: _Walk, after: int, cutoff: float) -> int | None:
    """Return where to go on from, or None once the rows are young."""
    query = select(walk.id, walk.made_at, walk.size).where(walk.id > after).order_by(walk.id).limit(_ROWS_A_PASS)
    old: list[int] = []
    room, last = _BYTES_A_PASS, None
    for row_id, made_at, size in tx.run(query).all():
        if made_at < cutoff:
            if old and size > room:
                break
            old.append(row_id)
            room, last = room - size, row_id
        elif made_at > tx.now:  # made while the clock was wrong, and old rows may lie behind it
            last = row_id
    if old:
        walk.prune(tx, old, cutoff)
    return last


def _live_routine(*conditions: ColumnElement[bool]) -> ColumnElement[bool]:
    return exists().where(routines_table.c.handle.is_not(None), *conditions)


def _prune_runs(tx: Tx, ids: Sequence[int], cutoff: float) -> None:
    its = routines_table.c
    needed = or_(
        exists().where(outbox.c.run_id == runs.c.id, outbox.c.state == "pending"),
        _live_routine(its.id == runs.c.routine_id, its.last_result_run == runs.c.id, its.sort != "chat"),
    )
    spent = delete(runs).where(runs.c.id.in_(ids), runs.c.finished_at < cutoff, ~needed)
    gone = tx.run(spent.returning(runs.c.id)).scalars().all()
    for table in (steps, approvals, outbox, claims):
        tx.run(delete(table).where(table.c.run_id.in_(gone)))
    tx.run(delete(worktrees).where(worktrees.c.run_id.in_(gone), worktrees.c.ticket_id.is_(None)))
    on_a_card = exists().where(tickets.c.id == missions.c.ticket_id, tickets.c.mission == missions.c.run_id)
    tx.run(delete(missions).where(missions.c.run_id.in_(gone), ~on_a_card))


def _prune_events(tx: Tx, ids: Sequence[int], _cutoff: float) -> None:
    shelf = func.coalesce(events.c.shelf, "")
    on_offer = ~routines_table.c.active | (routines_table.c.resumed_at > tx.now - inbox.OFFER_SECONDS)
    needed = or_(
        exists().where(runs.c.event_id == events.c.id),
        shelf == "debouncing",
        (shelf == "paused") & _live_routine(routines_table.c.id == events.c.routine_id, on_offer),
    )
    inbox.forget(tx, events.c.id.in_(ids), ~needed)


def _prune_messages(tx: Tx, ids: Sequence[int], cutoff: float) -> None:
    of_a_run = exists().where(runs.c.id == outbox.c.run_id)
    tx.run(delete(outbox).where(outbox.c.id.in_(ids), outbox.c.finished_at < cutoff, ~of_a_run))


def _prune_decisions(tx: Tx, ids: Sequence[int], _cutoff: float) -> None:
    tx.run(delete(audit).where(audit.c.id.in_(ids), audit.c.action.in_(_DECISIONS)))


def _prune_routines(tx: Tx, ids: Sequence[int], cutoff: float) -> None:
    """Those deleted too long ago for Undo, and chats that have nothing left. A chat is made again when it is wanted."""
    its = routines_table.c
    changed_at = select(audit.c.at).where(audit.c.routine_id == its.id).order_by(audit.c.id.desc()).limit(1)
    newest_watcher = select(func.max(its.id)).where(its.sort == "watcher").correlate(None)  # the next counts on from it
    spent = select(its.id).where(
        its.id.in_(ids),
        its.handle.is_(None) | ((its.sort == "chat") & (its.memory_bytes == 0)),
        func.coalesce(changed_at.scalar_subquery(), 0) < cutoff,
        its.id != func.coalesce(newest_watcher.scalar_subquery(), 0),
        *(~exists().where(column == its.id) for column in (runs.c.routine_id, events.c.routine_id, tickets.c.made_by)),
    )
    if not (found := routines.lock(tx, tx.run(spent).scalars().all())):
        return
    unsent = select(outbox.c.routine_id).where(outbox.c.lane.is_not(None), outbox.c.routine_id.in_(found))
    paying = select(tickets.c.payer).where(tickets.c.payer.in_(found))
    needed = set(tx.run(unsent.union(paying)).scalars())
    gone = [each.id for each in found.values() if each.id not in needed and not spending.this_month(each, tx.now)]
    # Its entries are shown by way of its row, so from now on they name its home themselves.
    home = select(its.home).where(its.id == audit.c.routine_id).scalar_subquery()
    tx.run(update(audit).where(audit.c.routine_id.in_(gone), audit.c.home.is_(None)).values(home=home))
    for table in (memory, versions, keepers, mentions, checks):
        tx.run(delete(table).where(table.c.routine_id.in_(gone)))
    for kind in ("tick", "check", "expect", "failures"):
        timers.drop(tx, kind, [str(routine_id) for routine_id in gone])
    tx.run(delete(routines_table).where(its.id.in_(gone)))


def _prune_turns(tx: Tx, after: int) -> int | None:
    """Those that a ticket's worker is never shown again. Return which ticket to go on after."""
    later = turns.alias()
    newest_first = select(later.c.id).where(later.c.ticket_id == tickets.c.id).order_by(later.c.id.desc())
    page = select(tickets.c.id, newest_first.offset(_TURNS_READ).limit(1).scalar_subquery()).where(tickets.c.id > after)
    rows = tx.run(page.order_by(tickets.c.id).limit(_TICKETS_A_PASS)).all()
    for ticket_id, unread in rows:
        if unread:
            some = select(turns.c.id).where(turns.c.ticket_id == ticket_id, turns.c.id <= unread).limit(_TURNS_READ)
            tx.run(delete(turns).where(turns.c.id.in_(some)))
            return int(ticket_id) - 1  # it may have more
    return int(rows[-1][0]) if rows else None


def _prune_trials(tx: Tx, cutoff: float) -> None:
    """A routine's last stays, so that its number, which is cached, is never used again."""
    later = versions.alias()
    has_later = exists().where(later.c.routine_id == versions.c.routine_id, later.c.number < versions.c.number)
    aside = text("runs.version < 0")  # spelled out, or SQLite would read all of the routine's runs
    in_use = exists().where(aside, runs.c.routine_id == versions.c.routine_id, runs.c.version == versions.c.number)
    tx.run(delete(versions).where(text("versions.number < 0"), versions.c.created_at < cutoff, has_later, ~in_use))


def _prune_lapsed(tx: Tx, key: Column[str], age: Column[float], cutoff: float) -> bool:
    lapsed = select(key).where(age < cutoff).order_by(age).limit(_ROWS_A_PASS)
    return bool(tx.run(delete(key.table).where(key.in_(lapsed))).rowcount)


_its_steps = select(func.count()).where(steps.c.run_id == runs.c.id).scalar_subquery()
_run_size = 2 * func.coalesce(func.length(runs.c.result), 0) + _STEP_BYTES * _its_steps  # a message holds it too
_routine_size = routines_table.c.memory_bytes + _VERSION_BYTES * routines_table.c.version
_RUNS = _Walk(runs.c.id, runs.c.created_at, _run_size, _prune_runs)
_EVENTS = _Walk(events.c.id, events.c.created_at, func.coalesce(func.length(events.c.body), 0), _prune_events)
_MESSAGES = _Walk(outbox.c.id, outbox.c.created_at, literal(0), _prune_messages)
_AUDIT = _Walk(audit.c.id, audit.c.at, literal(0), _prune_decisions)
_ROUTINES = _Walk(routines_table.c.id, routines_table.c.created_at, _routine_size, _prune_routines)
