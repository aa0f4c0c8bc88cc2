"""Any node may drain a lane. PgQueuer's heartbeats hand a dead node's jobs on, and the lanes' epochs fence it off."""

import asyncio
import logging
import secrets
import time
from collections.abc import Mapping
from contextlib import suppress
from datetime import timedelta
from typing import Any

from pgqueuer import Job, Queries, QueueManager

from store.batcher import Unavailable
from store.database import Database
from store.dispatch import Drain, Drainers
from store.nodes import jobs
from store.nodes.line import Line

log = logging.getLogger(__name__)

_POLL_SECONDS, _SWEEP_SECONDS, _SILENT_SECONDS, _STOP_SECONDS = 1, 5, 10, 5
_JOBS_A_DEQUEUE = 10


class _Watched(Queries):
    dequeued_at = 0.0

    async def dequeue(self, *args: Any, **kwargs: Any) -> list[Job]:
        found = await super().dequeue(*args, **kwargs)
        self.dequeued_at = time.monotonic()
        return found

    # The manager asks these after every round, to learn when a deferred job is due. None is ever deferred.

    async def eligible_queued_work(self, *_: Any) -> int:
        return 0

    async def next_deferred_eta(self, *_: Any) -> None:
        return None

    async def queued_work(self, *_: Any) -> int:
        return 0


class AmongNodes:
    def __init__(self, database: Database, url: str, takeover_seconds: float) -> None:
        self._database, self._takeover = database, timedelta(seconds=takeover_seconds)
        self._line, self._own_entrypoint = Line(url), f"{jobs.ENTRYPOINT}-{secrets.token_hex(8)}"
        self._queries = _Watched(self._line)
        self._manager: QueueManager | None = None
        self._drainers: Drainers | None = None
        self._tasks: list[asyncio.Task[None]] = []

    @property
    def healthy(self) -> bool:
        return time.monotonic() - self._queries.dequeued_at < _SILENT_SECONDS

    async def start(self, drains: Mapping[str, Drain]) -> None:
        await self._database.write(jobs.install)
        self._database.before_commit(lambda tx: jobs.enqueue_woken(tx, self._own_entrypoint))
        self._drainers, self._queries.dequeued_at = Drainers(self._database, drains), time.monotonic()
        self._tasks = [asyncio.create_task(self._manage()), asyncio.create_task(self._sweep())]

    async def stop(self) -> None:
        """Its jobs end with their drainers, and the sweep puts their lanes into new ones for the other nodes."""
        if not (drainers := self._drainers):
            return
        self._drainers = None
        self._line.shutdown.set()
        if self._manager:
            self._manager.shutdown.set()
        managing, sweeping = self._tasks
        sweeping.cancel()
        await drainers.stop()
        await asyncio.wait([managing], timeout=_STOP_SECONDS)
        self._line.hang_up()
        managing.cancel()
        with suppress(Unavailable, TimeoutError):
            await asyncio.wait_for(self._database.write(jobs.sweep, self._takeover), _STOP_SECONDS)

    async def _manage(self) -> None:
        while self._drainers:
            self._manager = QueueManager(self._queries)
            for entrypoint in (jobs.ENTRYPOINT, self._own_entrypoint):
                self._manager.entrypoint(entrypoint)(self._do)
            try:
                await self._manager.run(
                    timedelta(seconds=_POLL_SECONDS),
                    _JOBS_A_DEQUEUE,
                    heartbeat_timeout=self._takeover,
                    log_aggregation_interval=timedelta(0),
                )
            except Exception:
                if self._drainers:
                    log.exception("the queue's manager failed, and is started again")
                    await asyncio.sleep(_POLL_SECONDS)

    async def _do(self, job: Job) -> None:
        while self._drainers:
            try:
                leases = await self._database.write_item(jobs.pick_up, (job.id, job.payload or b""))
            except Unavailable:
                await asyncio.sleep(_POLL_SECONDS)
                continue
            if leases and self._drainers:
                await asyncio.wait(self._drainers.start(leases))
            return

    async def _sweep(self) -> None:
        while True:
            try:
                await self._database.write(jobs.sweep, self._takeover)
                await self._database.write(jobs.forget_finished)
            except Unavailable:
                pass
            except Exception:
                log.exception("the sweep of lanes failed")
            await asyncio.sleep(_SWEEP_SECONDS)
