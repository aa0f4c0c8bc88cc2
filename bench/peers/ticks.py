"""Many schedules that fall due at the same moment."""

import asyncio
import tempfile
import time
from dataclasses import dataclass
from datetime import UTC, datetime

from apscheduler.jobstores.sqlalchemy import SQLAlchemyJobStore
from apscheduler.schedulers.asyncio import AsyncIOScheduler
from sqlalchemy import create_engine

from bench.installation import commands_meanwhile, installation, many_at_once
from bench.peers.wire import receiving

SCHEDULES = 10_000
_SECONDS_TO_CREATE = 45

_ran: list[float] = []


@dataclass
class Burst:
    seconds: float
    missed: int
    command_ms: list[float]
    """Until the last result has been delivered."""


async def in_watchbill(database_url: str | None = None) -> Burst:
    async with installation(database_url, watchbill_private_hosts="127.0.0.1") as bot, receiving() as receiver:
        due = (time.time() + _SECONDS_TO_CREATE * (3 if database_url else 1)) // 60 * 60 + 60
        fields = {"schedule": f"daily at {datetime.fromtimestamp(due, UTC):%H:%M} UTC", "deliver": receiver.url}
        await many_at_once(lambda n: bot.routine(f"tick-{n}", str(n), **fields), range(SCHEDULES))
        assert time.time() < due, "creating them took too long"
        await asyncio.sleep(due - time.time())
        async with commands_meanwhile(bot, "/routine show tick-0") as waits:
            newest = 0
            while newest < SCHEDULES:
                await asyncio.sleep(0.02)
                newest = max((run["id"] for run in (await bot.api("GET", "/runs?limit=1"))["items"]), default=0)
            seconds = time.time() - due
            await receiver.has(SCHEDULES)
        return Burst(seconds, SCHEDULES - len(receiver.arrivals), waits)


async def note_a_run() -> None:
    _ran.append(time.perf_counter())


async def in_apscheduler() -> float:
    """A job for each, in its SQL store. A run only has to be noted in memory."""
    with tempfile.TemporaryDirectory() as folder:
        engine = create_engine(f"sqlite:///{folder}/jobs.db")
        with engine.connect() as connection:
            connection.exec_driver_sql("PRAGMA journal_mode=WAL")
        scheduler = AsyncIOScheduler(jobstores={"default": SQLAlchemyJobStore(engine=engine)}, timezone=UTC)
        scheduler.start(paused=True)
        for _ in range(SCHEDULES):
            scheduler.add_job(note_a_run, "cron", hour=9, next_run_time=datetime.now(UTC), misfire_grace_time=None)
        began = time.perf_counter()
        scheduler.resume()
        while len(_ran) < SCHEDULES:  # noqa: ASYNC110
            await asyncio.sleep(0.05)
        scheduler.shutdown()
        await asyncio.sleep(0)  # it shuts down on the loop
        return _ran[-1] - began
