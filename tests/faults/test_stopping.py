import asyncio
import time

import pytest

from store import lanes
from store.database import Database
from store.dispatch import dispatch_for
from tests.faults import postgres
from triggers.clock import Clock


async def test_a_stop_in_the_middle_of_housekeeping_is_no_crash(tmp_path, monkeypatch, caplog):
    async def housekeeping():
        begun.set()
        await asyncio.Future()

    monkeypatch.setattr("triggers.clock._HOUSEKEEPING_MINUTES", 0.001)
    begun, database = asyncio.Event(), await Database.open(tmp_path / "watchbill.db", time.time)
    clock = Clock(database, {}, housekeeping)
    clock.start()
    await asyncio.wait_for(begun.wait(), 30)

    await clock.stop()
    await database.close()
    await asyncio.sleep(0.1)

    assert [record.getMessage() for record in caplog.records if record.exc_info] == []


async def test_a_stop_while_the_database_is_away_is_no_crash(caplog):
    async def drain(_lease):
        begun.set()
        await asyncio.Future()

    if not postgres.is_installed():
        pytest.skip("PostgreSQL is not installed")
    with postgres.breakable() as server:
        url, begun = server.new_database(), asyncio.Event()
        database = await Database.open(url, time.time)
        dispatch = dispatch_for(database, url, takeover_seconds=2)
        await dispatch.start({"work": drain})
        await database.write(lanes.wake, ["work:1"])
        await asyncio.wait_for(begun.wait(), 30)
        await asyncio.to_thread(server.stop)
        await asyncio.sleep(1.5)  # until a heartbeat is waiting for it

        await dispatch.stop()
        await database.close()

    assert [record.getMessage() for record in caplog.records if record.exc_info] == []
