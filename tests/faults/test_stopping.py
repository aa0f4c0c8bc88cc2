import asyncio
import time

from store.database import Database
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
