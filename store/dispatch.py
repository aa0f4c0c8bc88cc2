"""Decides which process drains a lane. With one node that is this one, as soon as the wake has committed."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Mapping
from typing import Protocol

from store import lanes
from store.database import Database
from store.transaction import Effects, Lease

log = logging.getLogger(__name__)

Drain = Callable[[Lease], Awaitable[None]]
"""Does all the work that it finds in a lane."""

_LONGEST_PAUSE = 30


class Dispatch(Protocol):
    async def start(self, drains: Mapping[str, Drain]) -> None:
        """Begin draining. A lane's drain is named by the part of its key before the first colon."""

    async def stop(self) -> None:
        """Stop draining, and leave what is unfinished for the next process."""


class InProcess:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._drains: Mapping[str, Drain] = {}
        self._unstarted: dict[str, Lease] = {}
        self._tasks: set[asyncio.Task[None]] = set()
        database.after_commit(self._dispatch)

    async def start(self, drains: Mapping[str, Drain]) -> None:
        # Nothing is drained until the take-over has committed, or a lane woken meanwhile would have two drainers.
        await self._database.write(lanes.take_over)
        self._drains = drains
        self._dispatch(Effects())

    async def stop(self) -> None:
        self._drains = {}
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    def _dispatch(self, effects: Effects) -> None:
        self._unstarted.update((lease.key, lease) for lease in effects.woken)
        if not self._drains:
            return
        leases, self._unstarted = self._unstarted, {}
        for lease in leases.values():
            task = asyncio.create_task(self._drain(lease))
            self._tasks.add(task)
            task.add_done_callback(self._tasks.discard)

    async def _drain(self, first: Lease) -> None:
        lease: Lease | None = first
        pause = 0.5
        while lease:
            try:
                await self._drains[lease.key.partition(":")[0]](lease)
                lease = await self._database.write_item(lanes.rest, lease)
            except lanes.LaneLost:
                return
            except Exception:
                log.exception("lane %s failed, and is tried again in %s s", first.key, pause)
                await asyncio.sleep(pause)
                pause = min(pause * 2, _LONGEST_PAUSE)
