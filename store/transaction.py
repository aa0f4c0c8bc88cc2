"""What every store function is handed: a connection, the time, and a place to note what should follow the commit."""

import asyncio
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from cachetools import Cache
from sqlalchemy import Connection, CursorResult, Executable
from sqlalchemy.util import await_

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
    stopped_runs: list[int] = field(default_factory=list)
    earliest_timer: float | None = None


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

    def run_each(self, statement: Executable, rows: Sequence[Mapping[str, Any]]) -> None:
        if rows:
            self.connection.execute(statement, rows)

    def insert_numbered(self, statement: Executable, rows: Sequence[Mapping[str, Any]]) -> list[int]:
        """Run an insert that returns `id`, and give the ids in the order of `rows`."""
        # Both databases number rows in the order given, but promise no order for RETURNING.
        return sorted(self.connection.execute(statement, rows).scalars()) if rows else []
