"""The short form. `python -m bench faults` is the long one."""

import pytest

from tests.faults import postgres
from tests.faults.campaign import campaign


@pytest.mark.parametrize(("database", "nodes"), [("sqlite", 1), ("postgresql", 2)])
async def test_the_guarantees_hold_under_faults(database, nodes, tmp_path):
    if database == "postgresql" and not postgres.is_installed():
        pytest.skip("PostgreSQL is not installed")

    report = await campaign(database, nodes, seed=1, faults=30, seconds=25)

    report.save_logs(tmp_path)
    assert report.violations == [], f"the nodes' logs are in {tmp_path}"
    assert report.faults and report.work["Results delivered to Slack"]
