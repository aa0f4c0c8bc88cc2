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
        self._tasks: set[asyncio.Task[None]] = set()
        database.after_commit(self._dispatch)

    async def start(self, drains: Mapping[str, Drain]) -> None:
        self._drains = drains
        await self._database.write(lanes.take_over)

    async def stop(self) -> None:
        self._drains = {}
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    def _dispatch(self, effects: Effects) -> None:
        if self._drains:
            for lease in effects.woken:
                task = asyncio.create_task(self._drain(self._drains[lease.key.partition(":")[0]], lease))
                self._tasks.add(task)
                task.add_done_callback(self._tasks.discard)

    async def _drain(self, drain: Drain, first: Lease) -> None:
        lease: Lease | None = first
        pause = 0.5
        while lease:
            try:
                await drain(lease)
                lease = await self._database.write_item(lanes.rest, lease)
            except lanes.LaneLost:
                return
            except Exception:
                log.exception("lane %s failed, and is tried again in %s s", first.key, pause)
                await asyncio.sleep(pause)
                pause = min(pause * 2, _LONGEST_PAUSE)
