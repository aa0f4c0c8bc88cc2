import asyncio
import shutil

import pytest

from tests.databases import KINDS, location, migrate, postgresql
from tests.store.rig import running

__all__ = ["location", "postgresql"]


@pytest.fixture(scope="session")
def migrated_sqlite(tmp_path_factory):
    return asyncio.run(migrate(tmp_path_factory.mktemp("store") / "watchbill.db"))


@pytest.fixture(scope="session")
def migrated_postgresql(postgresql):
    return asyncio.run(migrate(postgresql.new_database()))


@pytest.fixture(params=KINDS)
def migrated(request, tmp_path):
    """Migrating costs more than most tests do, so they share the result and `running` empties it."""
    place = request.getfixturevalue(f"migrated_{request.param}")
    return shutil.copy(place, tmp_path / "watchbill.db") if request.param == "sqlite" else place


@pytest.fixture
async def rig(migrated):
    async with running(migrated) as started:
        yield started
