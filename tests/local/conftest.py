import pytest

from tests.local.rig import running


@pytest.fixture
async def rig():
    async with running(suggestions=["/demo hello #ops"]) as started:
        yield started
