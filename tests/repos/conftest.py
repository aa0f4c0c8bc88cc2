import shutil

import pytest

from tests.repos.rig import rig_in


@pytest.fixture
async def rig(tmp_path):
    if not shutil.which("git"):
        pytest.skip("git is not installed")
    async with rig_in(tmp_path) as rig:
        yield rig


@pytest.fixture
async def checkout(rig):
    return await rig.check_out()


@pytest.fixture
async def sandbox(rig):
    if fault := await rig.repos.sandbox_fault():
        pytest.skip(fault)
