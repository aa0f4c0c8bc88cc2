import asyncio
import shutil
import time

import pytest

from store.database import Database
from tests.databases import KINDS, location, postgresql
from tests.store.rig import running

__all__ = ["location", "postgresql"]


async def _migrated(place):
    await (await Database.open(place, time.time)).close()
    return place


@pytest.fixture(scope="session")
def migrated_sqlite(tmp_path_factory):
    return asyncio.run(_migrated(tmp_path_factory.mktemp("store") / "watchbill.db"))


@pytest.fixture(scope="session")
def migrated_postgresql(postgresql):
    return asyncio.run(_migrated(postgresql.new_database()))


@pytest.fixture(params=KINDS)
def migrated(request, tmp_path):
    """Migrating costs more than most tests do, so they share the result and `running` empties it."""
    place = request.getfixturevalue(f"migrated_{request.param}")
    return shutil.copy(place, tmp_path / "watchbill.db") if request.param == "sqlite" else place


@pytest.fixture
async def rig(migrated):
    async with running(migrated) as started:
        yield started
