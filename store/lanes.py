"""A lane is ordered work with one drainer: a routine's queued runs, or a destination's messages.

A producer wakes it in the transaction that adds the work. Only the wake that finds it idle dispatches it, and the
drainer may rest only when no wake has come since it last looked. Each pick-up raises the epoch and each of the
drainer's writes checks it, so a drainer that was given up for dead changes nothing.
"""

from collections.abc import Callable, Collection, Iterable

from sqlalchemy import bindparam, case, delete, insert, select, text, update

from store.among import among
from store.tables import lanes
from store.transaction import Lease, Tx


class LaneLost(Exception):
    """Another drainer has the lane now."""


_named = among(lanes.c.key, "keys")
_lease = (lanes.c.key, lanes.c.epoch, lanes.c.wakes)
_WAKE = (
    update(lanes)
    .where(_named)
    .values(wakes=lanes.c.wakes + 1, epoch=lanes.c.epoch + case((lanes.c.wakes == 0, 1), else_=0))
    .returning(*_lease)
)
_ADD = insert(lanes)
_LOCK = select(*_lease).where(_named).order_by(lanes.c.key).with_for_update()
_IDLE = update(lanes).where(_named).values(wakes=0)
_BUSY = select(lanes.c.key).where(_named, lanes.c.wakes > 0).order_by(lanes.c.key).with_for_update()
_PICK_UP = update(lanes).where(lanes.c.wakes > 0).values(epoch=lanes.c.epoch + 1).returning(*_lease)
_CHECK = select(lanes.c.epoch).where(lanes.c.key == bindparam("lane"))
_this = lanes.c.key == bindparam("lane")
_PACE = select(lanes.c.paced_until).where(_this)
_SET_PACE = update(lanes).where(_this)
# One row is no lane, and is never woken. It holds the latest time at which any lane was told to wait.
_LATEST_WAIT = "clock"
_NOTE_WAIT = text(
    "INSERT INTO lanes (key, epoch, wakes, paced_until) VALUES (:lane, 0, 0, :now) ON CONFLICT (key) "
    "DO UPDATE SET paced_until = excluded.paced_until WHERE lanes.paced_until < excluded.paced_until"
)
# Another holds the highest epoch of any lane that was forgotten. A new lane starts above it, so no epoch comes back.
_FORGOTTEN = "forgotten"
_NOTE_FORGOTTEN = text(
    "INSERT INTO lanes (key, epoch, wakes, paced_until) VALUES (:lane, :epoch, 0, 0) ON CONFLICT (key) "
    "DO UPDATE SET epoch = excluded.epoch WHERE lanes.epoch < excluded.epoch"
)


def wake(tx: Tx, keys: Iterable[str]) -> None:
    wanted = dict.fromkeys(keys)
    if not wanted:
        return
    found = {row[0]: Lease(*row) for row in tx.fetch(_WAKE, keys=wanted)}
    forgotten = (tx.run(_CHECK, lane=_FORGOTTEN).scalar() or 0) if len(found) < len(wanted) else 0
    added = [Lease(key, forgotten + 1, 1) for key in wanted if key not in found]
    tx.run_each(_ADD, [{**lease._asdict(), "paced_until": 0} for lease in added])
    tx.effects.woken += [lease for lease in (*found.values(), *added) if lease.wakes == 1]


def busy(tx: Tx, keys: Collection[str]) -> set[str]:
    return set(tx.run(_BUSY, keys=list(keys)).scalars()) if keys else set()


def hold(tx: Tx, leases: Collection[Lease]) -> dict[str, Lease]:
    """Lock the lanes until the commit and return them as they are now, or raise LaneLost."""
    current = {row[0]: Lease(*row) for row in tx.fetch(_LOCK, keys=[lease.key for lease in leases])}
    for lease in leases:
        if lease.key not in current or current[lease.key].epoch != lease.epoch:
            raise LaneLost(lease.key)
    return current


def while_held(tx: Tx, lease: Lease, change: Callable[[Tx], None]) -> None:
    hold(tx, [lease])
    change(tx)


def check(tx: Tx, lease: Lease) -> None:
    if tx.run(_CHECK, lane=lease.key).scalar() != lease.epoch:
        raise LaneLost(lease.key)


def rest(tx: Tx, leases: list[Lease]) -> list[Lease | None]:
    """Idle each lane, or renew its lease if work has been added since that was issued."""
    current = hold(tx, leases)
    if quiet := [lease.key for lease in leases if current[lease.key] == lease]:
        tx.fetch(_IDLE, keys=quiet)
    return [None if current[lease.key] == lease else current[lease.key] for lease in leases]


def take_over(tx: Tx) -> None:
    """Pick up every lane that an earlier process left busy."""
    tx.effects.woken += [Lease(*row) for row in tx.run(_PICK_UP)]


def pick_up(tx: Tx, leases: Iterable[Lease]) -> None:
    """Dispatch those of these wakes that took effect, when it is not known whether their commit did."""
    for lease in leases:
        unclaimed = _PICK_UP.where(lanes.c.key == lease.key, lanes.c.epoch == lease.epoch)
        tx.effects.woken += [Lease(*row) for row in tx.run(unclaimed)]


def forget_idle(tx: Tx, after: str, most: int) -> str | None:
    """Among the next `most` lanes. Return which key to go on after."""
    keys = tx.run(select(lanes.c.key).where(lanes.c.key > after).order_by(lanes.c.key).limit(most)).scalars().all()
    idle = delete(lanes).where(_named, lanes.c.wakes == 0, lanes.c.paced_until <= tx.now).returning(lanes.c.epoch)
    if epochs := tx.run(idle, keys=list(set(keys) - {_LATEST_WAIT, _FORGOTTEN})).scalars().all():
        tx.run(_NOTE_FORGOTTEN, lane=_FORGOTTEN, epoch=max(epochs))
    return keys[-1] if keys else None


def paced_until(tx: Tx, key: str) -> float:
    return float(tx.run(_PACE, lane=key).scalar() or 0)


def pace(tx: Tx, key: str, until: float) -> None:
    tx.run(_SET_PACE, lane=key, paced_until=until)
    note_wait(tx)


def note_wait(tx: Tx) -> None:
    """With every wait that is stored as a time, so that any process can tell later that the clock was set back."""
    tx.run(_NOTE_WAIT, lane=_LATEST_WAIT, now=tx.now)


def seconds_set_back(tx: Tx) -> float:
    """How far the clock is behind where it was at the latest wait."""
    return max(float(tx.run(_PACE, lane=_LATEST_WAIT).scalar() or 0) - tx.now, 0)


def rewind(tx: Tx, seconds: float) -> None:
    """Move each pace back, and the latest wait. A drainer at work looks again, since it may have read an old one."""
    tx.run(update(lanes).where(lanes.c.paced_until > tx.now).values(paced_until=lanes.c.paced_until - seconds))
    tx.run(update(lanes).where(lanes.c.wakes > 0).values(wakes=lanes.c.wakes + 1))
