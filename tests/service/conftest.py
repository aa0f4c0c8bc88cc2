import os

import pytest

from bot.settings import Settings
from tests.databases import database_url, postgresql
from tests.scripted import ScriptedModel, Site
from tests.service.pipelines import world
from tests.service.rig import SECRET_KEY, Clock, Rig, Slack

__all__ = ["database_url", "postgresql", "world"]


@pytest.fixture(autouse=True)
def no_settings_from_outside(monkeypatch):
    for name in os.environ:
        if name.lower() in Settings.model_fields:
            monkeypatch.delenv(name)


@pytest.fixture
async def slack():
    async with Slack() as started:
        yield started


@pytest.fixture
async def model():
    async with ScriptedModel() as started:
        yield started


@pytest.fixture
async def site():
    async with Site() as started:
        yield started


@pytest.fixture
async def stopped(tmp_path, database_url, slack, model, caplog):
    """A test fails if Slack refused a message's layout, or if anything crashed."""
    settings = {"watchbill_model": "scripted", "watchbill_model_url": model.url, "watchbill_private_hosts": "127.0.0.1"}
    if database_url:
        settings |= {"database_url": database_url, "watchbill_secret_key": SECRET_KEY}
    rig = Rig(slack, Clock(), watchbill_data_dir=tmp_path / "data", **settings)
    yield rig
    await rig.stop()
    expected = ("not_in_channel", "channel_not_found", "is_archived", "user_not_found", "ratelimited", "invalid_auth")
    assert [each for each in slack.workspace.refusals if not any(name in str(each) for name in expected)] == []
    assert [record.getMessage() for record in caplog.get_records("call") if record.exc_info] == []


@pytest.fixture
async def bot(stopped):
    await stopped.start()
    return stopped
