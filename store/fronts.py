"""Reads the front of many lanes at once."""

from collections.abc import Collection
from typing import Any

from sqlalchemy import Select

from store.transaction import Tx

FEW = 8
"""A front with fewer rows is all of its lane. Its drainer need not look again, since more work brings another wake."""

_ROWS_A_READ = 256


def of_lanes(tx: Tx, query: Select[*tuple[Any, ...]], keys: Collection[str]) -> list[Any]:
    """`query` takes `lanes` and `most`, and is ordered by its first column, the lane."""
    rows: list[Any] = []
    unserved, most = set(keys), _ROWS_A_READ
    while unserved:
        found = tx.fetch(query, lanes=unserved, most=most)
        if len(found) < most:
            return [*rows, *found]
        if found[-FEW][0] != found[-1][0]:  # the last lane was cut short, and is read again
            found = [row for row in found if row[0] != found[-1][0]]
        rows += found
        unserved -= {row[0] for row in found}
        most = max(FEW, _ROWS_A_READ // len(keys))  # or many deep lanes would each bring a full read
    return rows
