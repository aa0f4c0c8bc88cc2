"""Decides which process drains a lane. With one node that is this one, as soon as the wake has committed."""

import asyncio
import logging
from collections import deque
from collections.abc import Awaitable, Callable, Iterable, Mapping
from pathlib import Path
from typing import Protocol

from store import lanes
from store.batcher import Unavailable
from store.database import Database
from store.transaction import Effects, Lease

log = logging.getLogger(__name__)

Drain = Callable[[Lease], Awaitable[None]]
"""Does all the work that it finds in a lane."""

# Before a lane rests. What it has just produced goes first, and under load more work gathers.
_LINGER_SECONDS = 0.004
_LANES_AT_A_TIME, _BURST_PAUSE = 100, 0.15
_LONGEST_PAUSE, _LONGEST_PAUSE_IN_AN_OUTAGE = 30, 2


class Dispatch(Protocol):
    @property
    def healthy(self) -> bool:
        """Whether this process is picking work up."""

    async def start(self, drains: Mapping[str, Drain]) -> None:
        """Begin draining. A lane's drain is named by the part of its key before the first colon."""

    async def stop(self) -> None:
        """Stop draining, and leave what is unfinished for the next process."""


class Drainers:
    """This process's tasks. Each drains one lane until that rests, or is lost to another."""

    def __init__(self, database: Database, drains: Mapping[str, Drain]) -> None:
        self._database, self._drains = database, drains
        self._tasks: set[asyncio.Task[None]] = set()

    def start(self, leases: Iterable[Lease]) -> list[asyncio.Task[None]]:
        started = [asyncio.create_task(self._drain(lease)) for lease in leases]
        for task in started:
            self._tasks.add(task)
            task.add_done_callback(self._tasks.discard)
        return started

    async def stop(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    async def _drain(self, first: Lease) -> None:
        lease: Lease | None = first
        pause = 0.25
        while lease:
            try:
                await self._drains[lease.key.partition(":")[0]](lease)
                await asyncio.sleep(_LINGER_SECONDS)
                lease = await self._database.write_item(lanes.rest, lease)
            except lanes.LaneLost:
                return
            except Unavailable:  # the database says so itself, once and not for each lane
                await asyncio.sleep(pause := min(pause * 2, _LONGEST_PAUSE_IN_AN_OUTAGE))
            except Exception:
                pause = min(pause * 2, _LONGEST_PAUSE)
                log.exception("lane %s failed, and is tried again in %s s", first.key, pause)
                await asyncio.sleep(pause)


class InProcess:
    healthy = True

    def __init__(self, database: Database) -> None:
        self._database = database
        self._drainers: Drainers | None = None
        self._unstarted: dict[str, Lease] = {}
        self._backlog: deque[Lease] = deque()
        self._feeding: asyncio.Task[None] | None = None
        database.after_commit(self._dispatch)

    async def start(self, drains: Mapping[str, Drain]) -> None:
        # Nothing is drained until the take-over has committed, or a lane woken meanwhile would have two drainers.
        await self._database.write(lanes.take_over)
        self._drainers = Drainers(self._database, drains)
        self._dispatch(Effects())

    async def stop(self) -> None:
        if drainers := self._drainers:
            self._drainers = None
            if self._feeding:
                self._feeding.cancel()
            await drainers.stop()

    def _dispatch(self, effects: Effects) -> None:
        if effects.burst and self._drainers:
            self._backlog += effects.woken
            self._feeding = self._feeding or asyncio.create_task(self._feed(self._drainers))
            return
        self._unstarted.update((lease.key, lease) for lease in effects.woken)
        if self._drainers:
            leases, self._unstarted = self._unstarted, {}
            self._drainers.start(leases.values())

    async def _feed(self, drainers: Drainers) -> None:
        """Once a burst has stopped growing, a few lanes at a time, so that people are still answered at once."""
        seen = 0
        while seen < (seen := len(self._backlog)):  # noqa: ASYNC110
            await asyncio.sleep(_BURST_PAUSE)
        while self._backlog:
            some = [self._backlog.popleft() for _ in range(min(len(self._backlog), _LANES_AT_A_TIME))]
            await asyncio.wait(drainers.start(some), timeout=_BURST_PAUSE)
        self._feeding = None


def dispatch_for(database: Database, location: Path | str, takeover_seconds: float) -> Dispatch:
    if isinstance(location, Path):
        return InProcess(database)
    from store.nodes.dispatch import AmongNodes  # a SQLite installation never loads PgQueuer

    return AmongNodes(database, location, takeover_seconds)
