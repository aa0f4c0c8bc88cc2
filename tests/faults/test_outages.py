"""An outage is reported in a line, and never as a crash. The `bot` fixture fails a test that logs a traceback."""

import time

import pytest
from sqlalchemy import text
from typer.testing import CliRunner

from bot.cli import app
from bot.local.cast import DANA, ENG
from bot.local.workspace import NotAcknowledged
from store.batcher import Unavailable
from store.database import Database
from tests.faults.disk import Disk


async def test_an_event_that_cannot_be_stored_is_left_for_slack_to_send_again(bot):
    await bot.routine("echo", "Heard {{ text }}", channel={"in": ENG})
    bot.workspace.transport.retry_delays = (0.2,) * 50
    disk = Disk(bot)

    disk.full = True
    with pytest.raises(NotAcknowledged):
        await bot.workspace.type(DANA, ENG, "a knock")
    disk.full = False

    await bot.sees("Heard a knock")


def test_a_database_that_goes_away_during_start_up_stops_it_with_one_line(tmp_path, monkeypatch):
    async def serve(*_):
        raise Unavailable("connection is closed")

    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("WATCHBILL_DATA_DIR", "data")
    monkeypatch.setattr("bot.service.serve", serve)
    for process_wide in ("os.umask", "bot.logs.start"):
        monkeypatch.setattr(process_wide, lambda *_, **__: None)

    result = CliRunner().invoke(app, ["serve"])

    assert result.exit_code == 1 and "connection is closed" in result.output


async def test_a_file_that_postgresql_cannot_extend_is_an_outage(postgresql):
    database = await Database.open(postgresql.new_database(), time.time)
    fail = text("DO $$ BEGIN RAISE internal_error USING MESSAGE = 'could not extend file'; END $$")
    try:
        with pytest.raises(Unavailable):
            await database.write(lambda tx: tx.run(fail))
    finally:
        await database.close()
