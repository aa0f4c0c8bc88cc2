import pytest

from playbooks.connections.trackers import tracker_for
from tests.trackers.github import GitHub
from tests.trackers.jira import Jira
from tests.trackers.linear import Linear
from tests.trackers.rig import account, loopback


@pytest.fixture
async def outbound():
    yield (made := loopback())
    await made.close()


@pytest.fixture(params=[GitHub, Jira, Linear])
async def service(request):
    async with request.param() as running:
        yield running


@pytest.fixture
def tracker(service, outbound):
    return tracker_for(account(service), outbound)
