"""Counts that only ever rise. Each is added in the transaction of what it counts, and pruning leaves them alone."""

import json
from collections.abc import Mapping
from typing import Literal

from sqlalchemy import select, text

from store.tables import facts
from store.transaction import Tx

Total = Literal["runs", "retried", "undelivered", "spent"]
Totals = dict[Total, dict[str, float]]

# One row, so that a batch of runs costs one page. Writers take turns, so it cannot change between these two.
_GET = select(facts.c.value).where(facts.c.name == "totals")
_PUT = text(
    "INSERT INTO facts (name, value) VALUES ('totals', :value) ON CONFLICT (name) DO UPDATE SET value = excluded.value"
)


def read(tx: Tx) -> Totals:
    rows = tx.fetch(_GET)
    found: Totals = json.loads(rows[0][0]) if rows else {}
    return found


def add(tx: Tx, total: Total, amounts: Mapping[str, float]) -> None:
    """The keys come from a fixed few, such as the ways in which a run can end."""
    if not any(amounts.values()):
        return
    found = read(tx)
    sums = found.setdefault(total, {})
    for key, amount in amounts.items():
        sums[key] = sums.get(key, 0) + amount
    tx.run_each(_PUT, [{"value": json.dumps(found).encode()}])
