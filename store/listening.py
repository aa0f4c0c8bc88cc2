"""The channels that routines listen to, and how far each one's history has been read."""

from sqlalchemy import bindparam, delete, insert, select, update

from store import lanes, timers
from store.tables import listening
from store.timers import Timer
from store.transaction import Lease, Tx

LANE = "listen"

_FIRST_READ_SECONDS = 120  # time to invite the bot, before its owner is told that it cannot hear
_this = listening.c.channel == bindparam("of")


def lane_of(channel: str) -> str:
    return f"{LANE}:{channel}"


def read_up_to(tx: Tx, channel: str) -> str | None:
    ts: str | None = tx.run(select(listening.c.read_up_to).where(_this), of=channel).scalar()
    return ts


def start(tx: Tx, channel: str) -> None:
    if read_up_to(tx, channel) is None:
        tx.run(insert(listening), channel=channel, read_up_to=f"{tx.now:.6f}")
        timers.put(tx, [Timer("lane", lane_of(channel), tx.now + _FIRST_READ_SECONDS)])


def advance(tx: Tx, lease: Lease, channel: str, ts: str) -> None:
    lanes.hold(tx, [lease])
    tx.run(update(listening).where(_this), of=channel, read_up_to=ts)


def stop(tx: Tx, channel: str) -> None:
    tx.run(delete(listening).where(_this), of=channel)


def wake_all(tx: Tx) -> None:
    lanes.wake(tx, [lane_of(channel) for channel in tx.run(select(listening.c.channel)).scalars().all()])
