"""Runs that have work to do, in their lanes.

A routine has one serial lane. Runs that may overlap wait in the routine's pool instead, from which a fixed number of
slot lanes claim them, so that no routine can take every worker.
"""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass

from sqlalchemy import bindparam, case, select, update

from store import fronts, lanes, routines
from store.among import among
from store.definition import Definition, Kind
from store.events import Event
from store.routines import Routine
from store.tables import events, runs
from store.transaction import Lease, Tx

SERIAL_LANE, POOL_LANE = "runs", "pool"
SLOTS = 16
SMALL_EVENT_BYTES = 64 << 10


@dataclass(slots=True)
class Job:
    run_id: int
    routine_id: int
    definition: Definition
    tested: bool
    event_id: int | None
    event: Event | None
    """Loaded only when it is small."""


_JOBS = (
    select(
        runs.c.lane,
        runs.c.id,
        runs.c.routine_id,
        runs.c.version,
        runs.c.tested_in,
        runs.c.event_id,
        events.c.source,
        events.c.headers,
        case((events.c.size <= SMALL_EVENT_BYTES, events.c.body)),
    )
    .select_from(runs.outerjoin(events, events.c.id == runs.c.event_id))
    .where(among(runs.c.lane, "lanes"))
    .order_by(runs.c.lane, runs.c.id)
    .limit(bindparam("most"))
)
_OLDEST = select(runs.c.id).where(runs.c.lane == bindparam("lane")).order_by(runs.c.id).limit(1)
_CHANGE = update(runs).where(runs.c.id == bindparam("run_id"))


def lane_for(routine: Routine, *, tested: bool = False, kind: Kind | None = None) -> str:
    # A template takes microseconds, so it gains nothing from a pool.
    pooled = (kind or routine.kind) != "template" and (tested or routine.overlap == "parallel")
    return f"{POOL_LANE if pooled else SERIAL_LANE}:{routine.id}"


def wake(tx: Tx, keys: Collection[str]) -> None:
    """Takes the lane of each run that was added. A pool wakes one idle slot for each, or else every slot."""
    added = Counter(keys)
    slots = {pool: [f"{pool}:{slot}" for slot in range(SLOTS)] for pool in added if pool.startswith(POOL_LANE)}
    busy = lanes.busy(tx, [slot for of_pool in slots.values() for slot in of_pool])
    woken = [key for key in added if key not in slots]
    for pool, of_pool in slots.items():
        idle = [slot for slot in of_pool if slot not in busy]
        woken += idle[: added[pool]] if len(idle) >= added[pool] else of_pool
    lanes.wake(tx, woken)


def enqueue(tx: Tx, routine: Routine, run_id: int, *, here: bool = False) -> None:
    """Put back a run that was waiting or held. Being older, it goes ahead of those queued since.

    One that needs what only this process holds goes on `here`, in a lane of its own.
    """
    lane = f"{SERIAL_LANE}:{routine.id}:{run_id}" if here else lane_for(routine)
    tx.run(_CHANGE, run_id=run_id, status="queued", lane=lane, reason=None)
    if here:
        tx.effects.staying.add(lane)
    wake(tx, [lane])


def next_jobs(tx: Tx, keys: list[str]) -> list[list[Job]]:
    """The oldest runs of each lane. A lane with any gets at least one."""
    rows = fronts.of_lanes(tx, _JOBS, keys)
    definitions = routines.definitions(tx, {(row[2], row[3]) for row in rows})
    jobs: dict[str, list[Job]] = {key: [] for key in keys}
    for lane, run_id, routine_id, version, tested_in, event_id, source, headers, body in rows:
        event = None if body is None else Event(headers, body, source)
        jobs[lane].append(
            Job(run_id, routine_id, definitions[routine_id, version], tested_in is not None, event_id, event)
        )
    return [jobs[key] for key in keys]


def claim(tx: Tx, leases: list[Lease]) -> list[bool]:
    """Move the oldest run of each slot's pool into that slot."""
    lanes.hold(tx, leases)
    claimed = []
    for lease in leases:
        run_id = tx.run(_OLDEST.with_for_update(skip_locked=True), lane=lease.key.rpartition(":")[0]).scalar()
        if run_id:
            tx.run(_CHANGE, run_id=run_id, lane=lease.key)
        claimed.append(bool(run_id))
    return claimed
