"""Turns due ticks into ledger rows, each exactly once."""

from datetime import UTC, datetime
from functools import lru_cache

from store import routines, timers
from store.admit import Arrival, admit
from store.durations import seconds
from store.timers import Timer
from store.transaction import Tx
from triggers.timetable import Timetable, read_schedule

MISSED_AFTER_SECONDS = 60


def _moment(at: float) -> datetime:
    return datetime.fromtimestamp(at, UTC)


def _timetable(timer: Timer) -> Timetable:
    return read_schedule(timer.payload["schedule"], timer.payload["zone"])


def next_runs(timetable: Timetable, after: float, since: float, count: int) -> list[float]:
    runs = timetable.after(_moment(after), _moment(since))
    return [next(runs).timestamp() for _ in range(count)]


def align(tx: Tx, routine_id: int) -> None:
    """Make a routine's timer agree with its state and definition, after either has changed."""
    routine, key = routines.by_id(tx, [routine_id])[routine_id], str(routine_id)
    definition = routines.definition(tx, routine.id, routine.version)
    if not routine.active or not definition.schedule:
        timers.drop(tx, "tick", [key])
        return
    timetable, standing = (
        read_schedule(definition.schedule, definition.timezone),
        timers.get(tx, "tick", [key]).get(key),
    )
    if standing and standing.payload["since"] == routine.schedule_since and _timetable(standing) == timetable:
        tick = standing.payload["tick"]
    else:
        if standing and standing.due_at <= tx.now:
            fire(tx, [standing])  # the edit came before the sweep, and what fell due still belongs in the ledger
        (tick,) = next_runs(timetable, tx.now, routine.schedule_since, 1)
    # The timer carries all that firing needs, so that thousands of ticks at once load no definitions.
    payload = {
        "tick": tick,
        "schedule": definition.schedule,
        "zone": definition.timezone,
        "since": routine.schedule_since,
        "catch_up": definition.catch_up_within if definition.missed == "catch-up" else None,
    }
    timers.put(tx, [Timer("tick", key, tick, payload)])


def fire(tx: Tx, fired: list[Timer]) -> None:
    arrivals: list[Arrival] = []
    moved = []
    for timer in fired:
        plan = timer.payload
        timetable = _timetable(timer)
        first, count, latest = plan["tick"], 1, plan["tick"]
        if tx.now - first >= MISSED_AFTER_SECONDS:
            count, last = timetable.between(_moment(first), _moment(tx.now), _moment(plan["since"]))
            latest = last.timestamp()
        arrivals += _arrivals(int(timer.key), first, latest, count, tx.now - latest, plan["catch_up"])
        since = plan["since"] if timetable.counts_from_its_change else 0
        following = _tick_after(plan["schedule"], plan["zone"], latest, since)
        moved.append(Timer("tick", timer.key, following, {**plan, "tick": following}))
    admit(tx, arrivals)
    timers.put(tx, moved)


@lru_cache(maxsize=1024)  # ticks that fall due together mostly have the same schedule
def _tick_after(schedule: str, zone: str, tick: float, since: float) -> float:
    return next_runs(read_schedule(schedule, zone), tick, since, 1)[0]


@lru_cache(maxsize=64)
def _grace(catch_up: str | None) -> float:
    return 0 if catch_up is None else float("inf") if catch_up == "any" else seconds(catch_up)


def _arrivals(
    routine_id: int, first: float, latest: float, count: int, overdue: float, catch_up: str | None
) -> list[Arrival]:
    """The latest tick runs if it is on time or may catch up. All the others share one skipped row."""
    late = overdue >= MISSED_AFTER_SECONDS
    runs = not late or overdue <= _grace(catch_up)
    arrivals = []
    if missed := count - runs:
        if runs:
            why = "The latest tick ran instead."
        elif catch_up is None:
            why = "This routine skips missed ticks."
        else:
            why = f"It catches up only within {catch_up}."
        ticks = "1 tick was" if missed == 1 else f"{missed} ticks were"
        reason = f"{ticks} missed while Watchbill was not running. {why}"
        arrivals.append(Arrival(routine_id, "schedule", due_at=first, skip_because=reason))
    if runs:
        arrivals.append(Arrival(routine_id, "schedule", due_at=latest, late=late))
    return arrivals
