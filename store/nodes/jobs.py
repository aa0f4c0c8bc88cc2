"""A job says "drain these lanes". It is enqueued in the transaction that wakes them, and each lane names its job."""

from collections.abc import Sequence
from datetime import timedelta

from pgqueuer import AsyncpgDriver, Queries
from sqlalchemy import bindparam, column, delete, exists, false, func, select, table, true, update
from sqlalchemy.util import await_

from store.among import among
from store.tables import lanes
from store.transaction import Lease, Tx

ENTRYPOINT = "drain"

# A job has a cost of its own, so lanes share one. Larger ones would not spread over the nodes.
_LANES_A_JOB = 64

_named = among(lanes.c.key, "keys")
_lease = (lanes.c.key, lanes.c.epoch, lanes.c.wakes)
_in_the_job = (_named, lanes.c.job == bindparam("of_job"), lanes.c.wakes > 0)
_ASSIGN = update(lanes).where(_named).values(job=bindparam("to_job"), held=False)
_HOLD = update(lanes).where(*_in_the_job, lanes.c.held == false()).values(held=True).returning(*_lease)
_AGAIN = update(lanes).values(epoch=lanes.c.epoch + 1).returning(*_lease)
_TAKE_OVER = _AGAIN.where(*_in_the_job, lanes.c.held == true())


def install(tx: Tx) -> None:
    """Writes take turns, so nodes that start together do not collide."""
    queries = _queries(tx)
    await_(queries.upgrade() if await_(queries.schema_is_installed()) else queries.install())


def enqueue_woken(tx: Tx, own_entrypoint: str) -> None:
    woken = dict.fromkeys(lease.key for lease in tx.effects.woken)
    keys, staying = [key for key in woken if key not in tx.effects.staying], tx.effects.staying & woken.keys()
    groups = [keys[start : start + _LANES_A_JOB] for start in range(0, len(keys), _LANES_A_JOB)]
    entrypoints = [ENTRYPOINT] * len(groups) + [own_entrypoint] * len(staying)
    if groups := groups + [[key] for key in staying]:
        payloads: list[bytes | None] = ["\n".join(group).encode() for group in groups]
        job_ids = await_(_queries(tx).enqueue(entrypoints, payloads, [0] * len(groups)))
        for job_id, group in zip(job_ids, groups, strict=True):
            tx.run(_ASSIGN, keys=group, to_job=job_id)


def pick_up(tx: Tx, jobs: Sequence[tuple[int, bytes]]) -> list[list[Lease]]:
    """A lane that has been held under its job before goes into a new one, since its last holder may end that."""
    picked = []
    for job_id, payload in jobs:
        keys = payload.decode().split("\n")
        picked.append([Lease(*row) for row in tx.run(_HOLD, keys=keys, of_job=job_id)])
        if len(picked[-1]) < len(keys):
            others = list(set(keys) - {lease.key for lease in picked[-1]})
            tx.effects.woken += [Lease(*row) for row in tx.run(_TAKE_OVER, keys=others, of_job=job_id)]
    return picked


def sweep(tx: Tx, takeover: timedelta) -> None:
    """Dispatch again each busy lane whose job has gone, or was for one node alone that has."""
    jobs = table(_queries(tx).qbe.settings.queue_table, column("id"), column("entrypoint"), column("heartbeat"))
    tx.run(delete(jobs).where(jobs.c.entrypoint != ENTRYPOINT, jobs.c.heartbeat < func.now() - takeover))
    woken_just_now = lanes.c.key.in_([lease.key for lease in tx.effects.woken])
    orphans = _AGAIN.where(
        lanes.c.wakes > 0, ~woken_just_now, ~exists(select(jobs.c.id).where(jobs.c.id == lanes.c.job))
    )
    tx.effects.woken += [Lease(*row) for row in tx.run(orphans)]


def forget_finished(tx: Tx) -> None:
    """Nothing reads PgQueuer's log."""
    log = table(_queries(tx).qbe.settings.queue_table_log, column("entrypoint"))
    if logged := list(tx.run(select(log.c.entrypoint).distinct()).scalars()):
        await_(_queries(tx).clear_queue_log(logged))


def _queries(tx: Tx) -> Queries:
    return Queries(AsyncpgDriver(tx.connection.connection.driver_connection))
