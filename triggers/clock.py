"""The process's clock. Timers are rows; APScheduler only wakes the sweep that fires them, and starts housekeeping."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from datetime import UTC, datetime, timedelta

from apscheduler.executors.debug import DebugExecutor
from apscheduler.schedulers.asyncio import AsyncIOScheduler

from store import lanes, timers
from store.batcher import Unavailable
from store.database import Database
from store.timers import Handler, TimerKind
from store.transaction import Effects, Tx

log = logging.getLogger(__name__)

_TIMERS_A_READ = 1000
# Ticks fire as one set. Other kinds take several statements each, and must not hold the event loop for long.
_OTHERS_A_COMMIT = 20
_TICK_SECONDS = 1
_POSTPONE_SECONDS = 60
_HOUSEKEEPING_MINUTES = 10
_SKEW_SECONDS = 2  # nodes' clocks never quite agree


class Clock:
    def __init__(
        self, database: Database, handlers: Mapping[TimerKind, Handler], housekeeping: Callable[[], Awaitable[None]]
    ) -> None:
        self._database, self._handlers, self._housekeeping = database, handlers, housekeeping
        # Its jobs only set an event, so they are called in place. One in a task is logged as a crash if a stop cuts it.
        self._scheduler = AsyncIOScheduler(
            timezone=UTC,
            executors={"default": DebugExecutor()},
            job_defaults={"misfire_grace_time": None, "coalesce": True},
        )
        self._woken, self._untidy = asyncio.Event(), asyncio.Event()
        self._tasks: list[asyncio.Task[None]] = []
        self._alarm: float | None = None
        database.after_commit(self._notice_timer)

    def start(self) -> None:
        self._scheduler.add_job(self._woken.set, "interval", seconds=_TICK_SECONDS)
        # Or a process that is restarted often would never get to it.
        soon = datetime.now(UTC) + timedelta(minutes=_HOUSEKEEPING_MINUTES / 10)
        self._scheduler.add_job(self._untidy.set, "interval", minutes=_HOUSEKEEPING_MINUTES, next_run_time=soon)
        self._scheduler.start()
        self._woken.set()
        self._tasks = [asyncio.create_task(self._sweep_when_woken()), asyncio.create_task(self._keep_house())]

    async def stop(self) -> None:
        if tasks := self._tasks:
            self._tasks = []
            self._scheduler.shutdown(wait=False)
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)

    async def sweep(self) -> None:
        """Fire all that is due."""
        if (seconds := await self._database.read(lanes.seconds_set_back)) > _SKEW_SECONDS:
            log.warning("the clock was set back by %.0f s or more, or another node's is ahead of it", seconds)
            await self._database.write(timers.rewind)
        while due := await self._database.read(timers.due, _TIMERS_A_READ):
            if ticks := [name for name in due if name[0] == "tick"]:
                await self._fire(ticks, burst=len(due) == _TIMERS_A_READ)
            others = [name for name in due if name[0] != "tick"]
            for start in range(0, len(others), _OTHERS_A_COMMIT):
                await self._fire(others[start : start + _OTHERS_A_COMMIT])

    async def _fire(self, names: list[tuple[TimerKind, str]], *, burst: bool = False) -> None:
        """One bad row must not stall the rest."""

        def fire(tx: Tx) -> None:
            tx.effects.burst |= burst
            timers.fire(tx, self._handlers, names)

        try:
            await self._database.write(fire)
        except Unavailable:
            raise
        except Exception:
            if len(names) > 1:
                for name in names:
                    await self._fire([name])
            else:
                log.exception("the %s timer %s failed, and is tried again in %s s", *names[0], _POSTPONE_SECONDS)
                await self._database.write(timers.postpone, *names[0], _POSTPONE_SECONDS)

    async def _sweep_when_woken(self) -> None:
        while True:
            # APScheduler follows the wall clock, so it sleeps for as long as that was set back.
            with suppress(TimeoutError):
                async with asyncio.timeout(2 * _TICK_SECONDS):
                    await self._woken.wait()
            self._woken.clear()
            try:
                await self.sweep()
                self._alarm = None
                self._set_alarm(await self._database.read(timers.earliest))
            except Unavailable:
                pass
            except Exception:
                log.exception("the sweep failed")

    async def _keep_house(self) -> None:
        while True:
            await self._untidy.wait()
            self._untidy.clear()
            try:
                await self._housekeeping()
            except Unavailable:
                pass
            except Exception:
                log.exception("housekeeping failed")

    def _notice_timer(self, effects: Effects) -> None:
        self._set_alarm(effects.earliest_timer)

    def _set_alarm(self, due_at: float | None) -> None:
        """The regular tick comes first for anything that is further off."""
        if due_at is None or not self._tasks or (self._alarm and self._alarm <= due_at):
            return
        if (wait := due_at - self._database.clock()) <= _TICK_SECONDS:
            self._alarm = due_at
            at = datetime.now(UTC) + timedelta(seconds=max(wait, 0) + 0.001)
            self._scheduler.add_job(self._woken.set, "date", run_date=at, id="alarm", replace_existing=True)
