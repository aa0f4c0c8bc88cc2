"""Reads the front of many lanes at once."""

from collections.abc import Collection
from typing import Any

from sqlalchemy import Select

from store.transaction import Tx

_ROWS_A_READ = 256
_FEWEST_ROWS_A_READ = 8


def of_lanes(tx: Tx, query: Select[*tuple[Any, ...]], keys: Collection[str]) -> list[Any]:
    """`query` takes `lanes` and `most`, and is ordered by its first column, the lane. No lane is left out."""
    rows: list[Any] = []
    unserved, most = set(keys), _ROWS_A_READ
    while unserved:
        found = tx.run(query, lanes=list(unserved), most=most).all()
        rows += found
        unserved = unserved - {row[0] for row in found} if len(found) == most else set()
        most = max(_FEWEST_ROWS_A_READ, _ROWS_A_READ // len(keys))  # or many deep lanes would each bring a full read
    return rows
