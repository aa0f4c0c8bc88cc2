"""What a restore does alike on both databases, so that the work in a backup goes on."""

import sqlite3
import time
from collections.abc import Callable, Mapping
from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, delete, func, select, update

from store.backup.file import LABEL, Label, Refused
from store.tables import facts, lanes, outbox, routines, runs
from store.vault import Vault, reseal

BOOKKEEPING = ("alembic_version", "facts", "lanes")
"""A database with rows only in these was started and never used."""

# A button in Slack names its request, routine, event or message by id, and must never come to mean another. The backup
# cannot know which ids were given out after it was taken, so a restore skips more than could have been.
_NAMED_BY_BUTTONS = ("approvals", "routines", "events", "outbox")
_IDS_A_SECOND, _CLOCK_ERROR_SECONDS = 10_000, 60


class Contents(NamedTuple):
    routines: int
    unfinished_runs: int
    unsent_messages: int


Finish = Callable[[Connection], Contents]


def not_empty(target: object) -> Refused:
    return Refused(f"{target} is not empty. To replace all that it holds, add --replace")


def tables_in(connection: sqlite3.Connection) -> list[str]:
    query = "SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT LIKE 'sqlite_%'"
    return [name for (name,) in connection.execute(query)]


def last_ids(connection: sqlite3.Connection) -> dict[str, int]:
    """Of each table that numbers its rows, the highest id that it has ever given out."""
    query = "SELECT name, 0 FROM sqlite_master WHERE type = 'table' AND sql LIKE '%AUTOINCREMENT%'"
    numbered = dict(connection.execute(query))
    return numbered and numbered | dict(connection.execute("SELECT name, seq FROM sqlite_sequence"))


def set_last_ids(connection: sqlite3.Connection, ids: Mapping[str, int]) -> None:
    connection.execute("DELETE FROM sqlite_sequence")
    connection.executemany("INSERT INTO sqlite_sequence (name, seq) VALUES (?, ?)", ids.items())


def spent_ids(label: Label, backed_up: Mapping[str, int], replaced: Mapping[str, int]) -> dict[str, int]:
    """Where each table's numbering goes on from."""
    skipped = int((max(time.time() - label.taken_at, 0) + _CLOCK_ERROR_SECONDS) * _IDS_A_SECOND)
    return {
        name: max(last + (skipped if name in _NAMED_BY_BUTTONS else 0), replaced.get(name, 0))
        for name, last in backed_up.items()
    }


def make_ready(connection: Connection, *, old_key: str, key: str) -> Contents:
    """No job came with the lanes. Start-up, or the sweep, dispatches those that are busy."""

    def count(condition: ColumnElement[bool]) -> int:
        return connection.execute(select(func.count()).where(condition)).scalar_one()

    connection.execute(delete(facts).where(facts.c.name == LABEL))
    if key != old_key:
        reseal(connection, Vault(old_key), Vault(key))
    connection.execute(update(lanes).values(job=None, held=None))
    return Contents(
        count(routines.c.handle.is_not(None) & routines.c.sort.in_(("routine", "watcher"))),
        count(runs.c.finished_at.is_(None)),
        count(outbox.c.lane.is_not(None)),
    )
