"""`expect`: tell the owner when no run has finished well for that long. Time spent paused does not count."""

from store import advisories, routines, timers
from store.durations import seconds
from store.timers import Timer
from store.transaction import Tx


def align(tx: Tx, routine_id: int) -> None:
    routine, key = routines.by_id(tx, [routine_id])[routine_id], str(routine_id)
    expect = routines.definition(tx, routine.id, routine.version).expect
    if not expect or not routine.active:
        timers.drop(tx, "expect", [key])
    elif not (standing := timers.get(tx, "expect", [key]).get(key)) or standing.payload["expect"] != expect:
        timers.put(tx, [Timer("expect", key, tx.now + seconds(expect), {"expect": expect, "told_of": None})])


def fire(tx: Tx, fired: list[Timer]) -> None:
    found = routines.lock(tx, [int(timer.key) for timer in fired])
    for timer in fired:
        routine, plan = found[int(timer.key)], dict(timer.payload)
        if not routine.active:
            continue
        since, patience = max(routine.well_at or 0, routine.resumed_at or 0), seconds(plan["expect"])
        overdue = tx.now >= since + patience
        if overdue and plan["told_of"] != since:
            plan["told_of"] = since
            definition = routines.definition(tx, routine.id, routine.version)
            advisories.tell(tx, routine, "overdue", plan["expect"], [definition.owner, *definition.notify])
        timers.put(tx, [Timer("expect", timer.key, (tx.now if overdue else since) + patience, plan)])
