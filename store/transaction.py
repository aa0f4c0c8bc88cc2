"""What every store function is handed: a connection, the time, and a place to note what should follow the commit."""

import asyncio
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any, NamedTuple

from cachetools import Cache
from sqlalchemy import Connection, CursorResult, Executable, Insert, Select, Table, func, insert, select
from sqlalchemy.util import await_

from store import prepared
from store.definition import Definition


class Lease(NamedTuple):
    """The right to drain a lane, for as long as its epoch stands."""

    key: str
    epoch: int
    wakes: int


@dataclass(slots=True)
class Effects:
    """Acted on only once the transaction has committed."""

    woken: list[Lease] = field(default_factory=list)
    staying: set[str] = field(default_factory=set)
    """Those of the woken lanes that no other node should drain."""
    stopped_runs: list[int] = field(default_factory=list)
    ended: list[tuple[int, str, str, str | None]] = field(default_factory=list)
    """The runs that the log should tell of: each one's id, routine, status and reason."""
    earliest_timer: float | None = None
    burst: bool = False
    """Set where a great many runs are being recorded. Their lanes may wait until all of them are."""


@dataclass(slots=True)
class Tx:
    connection: Connection
    now: float
    definitions: Cache[tuple[int, int], Definition]
    effects: Effects = field(default_factory=Effects)
    new_versions: dict[tuple[int, int], Definition] = field(default_factory=dict)
    """These stay out of the cache, since they may never commit."""

    def run(self, statement: Executable, /, **parameters: Any) -> CursorResult[*tuple[Any, ...]]:
        return self.connection.execute(statement, parameters)

    def let_others_run(self) -> None:
        """For a long write, which on SQLite would hold the event loop. Reads go on meanwhile, and other writes wait."""
        await_(asyncio.sleep(0))

    def fetch(self, statement: Executable, /, **parameters: Any) -> Sequence[Any]:
        """For the hot path. The statement is a constant, and its rows are plain tuples."""
        return prepared.fetch(self.connection, statement, parameters)

    def run_each(self, statement: Executable, rows: Sequence[Mapping[str, Any]]) -> None:
        """The statement is a constant."""
        if rows:
            prepared.run_each(self.connection, statement, rows)

    def insert_numbered(self, table: Table, rows: Sequence[Mapping[str, Any]]) -> list[int]:
        """Give the new ids in the order of `rows`. They follow one another, since writers take turns."""
        if not rows:
            return []
        insertion, highest = _statements(table)
        self.run_each(insertion, rows)
        [(last,)] = self.fetch(highest)
        return list(range(last - len(rows) + 1, last + 1))


@cache
def _statements(table: Table) -> tuple[Insert, Select[int]]:
    return insert(table).inline(), select(func.max(table.c.id))
