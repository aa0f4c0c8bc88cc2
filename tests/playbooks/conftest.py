import pytest

from playbooks import agent
from playbooks.connections.accounts import ModelAccount
from tests.databases import database_url, postgresql
from tests.playbooks.rig import KEY, Rig
from tests.scripted import ScriptedModel, Site

__all__ = ["database_url", "postgresql"]


@pytest.fixture
async def model():
    async with ScriptedModel() as model:
        yield model


@pytest.fixture
async def site():
    async with Site() as site:
        yield site


@pytest.fixture
def provider():
    return "compatible"


@pytest.fixture
async def rig(tmp_path, database_url, model, provider, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", model.url)
    monkeypatch.setenv("ANTHROPIC_BASE_URL", model.origin)
    monkeypatch.setattr(agent, "_BACKOFF_SECONDS", (0, 0, 0))
    rig = Rig(database_url or tmp_path / "test.db")
    await rig.restart(account=ModelAccount(provider, "stand-in", KEY, model.url if provider == "compatible" else None))
    yield rig
    await rig.stop()
