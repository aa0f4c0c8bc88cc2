import asyncio

import pytest

from tests.sandbox.rig import sandboxes


@pytest.fixture(scope="session", autouse=True)
def built():
    asyncio.run(sandboxes().prepare("python"))
