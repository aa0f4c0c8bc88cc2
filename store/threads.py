"""The thread that each `thread_key` has at each destination."""

from collections.abc import Collection
from typing import NamedTuple

from sqlalchemy import select, text

from store.tables import threads
from store.transaction import Tx


class Thread(NamedTuple):
    channel: str
    ts: str
    used_at: float


_PUT = text(
    "INSERT INTO threads (key, channel, ts, used_at) VALUES (:key, :channel, :ts, :used_at) "
    "ON CONFLICT (key) DO UPDATE SET channel = excluded.channel, ts = excluded.ts, used_at = excluded.used_at"
)


def key_for(routine_id: int, destination: str, thread_key: str) -> str:
    return f"{routine_id}:{destination}:{thread_key}"


def find(tx: Tx, keys: Collection[str]) -> dict[str, Thread]:
    return {key: Thread(*rest) for key, *rest in tx.run(select(threads).where(threads.c.key.in_(keys)))}


def bind(tx: Tx, keys: Collection[str], channel: str, ts: str) -> None:
    tx.run_each(_PUT, [{"key": key, "channel": channel, "ts": ts, "used_at": tx.now} for key in keys])
