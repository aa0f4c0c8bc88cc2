"""The way in to the store: run a function in a transaction, alone or as one item of a list."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Concatenate, ParamSpec, Self, TypeVar, overload

from cachetools import LRUCache
from sqlalchemy import Connection

from store import lanes
from store.batcher import Batcher, Unavailable
from store.definition import Definition
from store.engines import Engine, Work, open_engine
from store.schema import migrate
from store.transaction import Effects, Lease, Tx

log = logging.getLogger(__name__)

P = ParamSpec("P")
Item = TypeVar("Item")
Result = TypeVar("Result")

Clock = Callable[[], float]

_CACHED_DEFINITION_BYTES = 16 << 20
_SETTLE_SECONDS = 0.5
_SURELY_HELD_SECONDS = 1


def _each(tx: Tx, calls: list[Callable[[Tx], object]]) -> list[object]:
    return [call(tx) for call in calls]


class Database:
    """A function may share its transaction with others and may be run again, so it has no effect outside `tx`."""

    def __init__(self, engine: Engine, clock: Clock) -> None:
        self.clock = clock
        self._engine = engine
        self._definitions: LRUCache[tuple[int, int], Definition] = LRUCache(
            _CACHED_DEFINITION_BYTES,
            getsizeof=lambda definition: min(2000 + len(definition.playbook), _CACHED_DEFINITION_BYTES),
        )
        self._reads, self._writes = Batcher(partial(self._read, engine.read)), Batcher(self._write)
        self._glances = Batcher(partial(self._read, engine.glance))
        self._listeners: list[Callable[[Effects], None]] = []
        self._last_steps: list[Callable[[Tx], None]] = []
        self._wakes_in_doubt: list[Lease] = []
        self._settling: asyncio.Task[None] | None = None

    @classmethod
    async def open(cls, location: Path | str, clock: Clock) -> Self:
        return cls(await open_engine(location, migrate), clock)

    async def close(self) -> None:
        await self._writes.finish()
        if self._settling:
            self._settling.cancel()
        await self._reads.finish()
        await self._glances.finish()
        await self._engine.close()

    def before_commit(self, step: Callable[[Tx], None]) -> None:
        self._last_steps.append(step)

    def after_commit(self, listener: Callable[[Effects], None]) -> None:
        self._listeners.append(listener)

    def read(
        self, query: Callable[Concatenate[Tx, P], Result], /, *args: P.args, **kwargs: P.kwargs
    ) -> Awaitable[Result]:
        return self._reads.submit(_each, lambda tx: query(tx, *args, **kwargs), urgent=True)

    def read_item(self, query: Callable[[Tx, list[Item]], Sequence[Result]], item: Item) -> Awaitable[Result]:
        """For the hot path. It has no snapshot, and holds up no other read."""
        return self._glances.submit(query, item)

    def write(
        self, change: Callable[Concatenate[Tx, P], Result], /, *args: P.args, **kwargs: P.kwargs
    ) -> Awaitable[Result]:
        return self._writes.submit(_each, lambda tx: change(tx, *args, **kwargs))

    def write_first(
        self, change: Callable[Concatenate[Tx, P], Result], /, *args: P.args, **kwargs: P.kwargs
    ) -> Awaitable[Result]:
        """For what a person is waiting on: it goes ahead of all queued work."""
        return self._writes.submit(_each, lambda tx: change(tx, *args, **kwargs), urgent=True)

    @overload
    def write_item(self, change: Callable[[Tx, list[Item]], Sequence[Result]], item: Item) -> Awaitable[Result]: ...
    @overload
    def write_item(self, change: Callable[[Tx, list[Item]], None], item: Item) -> Awaitable[None]: ...
    def write_item(self, change: Callable[[Tx, list[Item]], Sequence[Result] | None], item: Item) -> Awaitable[object]:
        """Concurrent callers of one function become one call, with a list of their items."""
        return self._writes.submit(change, item)

    async def confirm(self, lease: Lease, held_at: float) -> None:
        """Just before acting outside. A process that was frozen since `held_at` may have lost its lane meanwhile."""
        while time.monotonic() - held_at > _SURELY_HELD_SECONDS:
            held_at = time.monotonic()
            await self.read(lanes.check, lease)

    async def _read(self, read: Callable[[Work], Awaitable[None]], body: Callable[[Tx], None]) -> None:
        await read(lambda connection: body(Tx(connection, self.clock(), self._definitions)))

    async def _write(self, body: Callable[[Tx], None]) -> None:
        effects, committing = Effects(), False

        def work(connection: Connection) -> None:
            nonlocal committing
            tx = Tx(connection, self.clock(), self._definitions, effects)
            lanes.pick_up(tx, self._wakes_in_doubt)
            body(tx)
            for step in self._last_steps:
                step(tx)
            committing = True

        try:
            await self._engine.write(work)
        except Exception:
            if committing and effects.woken:
                self._wakes_in_doubt += effects.woken
                self._settling = self._settling or asyncio.create_task(self._settle())
            raise
        self._wakes_in_doubt.clear()
        for listener in self._listeners:
            try:
                listener(effects)
            except Exception:
                log.exception("a listener failed after a commit")

    async def _settle(self) -> None:
        """A commit that failed may have happened, and left lanes busy with no drainer. Any write mends that."""
        while self._wakes_in_doubt:
            await asyncio.sleep(_SETTLE_SECONDS)
            with suppress(Unavailable):
                await self.write(lambda tx: None)
        self._settling = None
