"""Looks at a database without changing it or taking its lock, so the service may be running."""

import asyncio
import sqlite3
import time
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from store import engines
from store.engines import CannotOpen

_REVISION = "SELECT version_num FROM alembic_version"
_KEY_SAMPLE = "SELECT value FROM facts WHERE name = 'key_sample'"
_MAY_WRITE = """
SELECT current_setting('transaction_read_only') = 'off' AND CASE WHEN to_regclass('facts') IS NULL
    THEN coalesce(has_schema_privilege(current_schema(), 'CREATE'), false)
    ELSE has_table_privilege('facts', 'INSERT') END
"""
_SCAN_SECONDS, _STEPS_A_LOOK = 5, 10_000


@dataclass(frozen=True, slots=True)
class Seen:
    revision: str | None = None
    """None if Watchbill has never used it."""
    key_sample: bytes | None = None
    read_only: bool = False


async def look_at(location: Path | str) -> Seen:
    try:
        return await (asyncio.to_thread(_sqlite, location) if isinstance(location, Path) else _postgresql(location))
    except Exception as error:
        raise CannotOpen(str(error).partition("\n")[0] or "it did not answer") from error


def _sqlite(path: Path) -> Seen:
    if not path.exists():
        return Seen()
    # With no log beside it nobody has it open, and even a read-only connection would leave one behind.
    mode = "mode=ro" if Path(f"{path}-wal").exists() else "immutable=1"
    with closing(sqlite3.connect(f"{path.absolute().as_uri()}?{mode}", uri=True)) as connection:
        if not connection.execute("SELECT 1 FROM sqlite_master WHERE name = 'alembic_version'").fetchall():
            return Seen()
        revision, sample = (next(connection.execute(query), (None,))[0] for query in (_REVISION, _KEY_SAMPLE))
        _scan_for_damage(connection)
    return Seen(revision, sample)


def _scan_for_damage(connection: sqlite3.Connection) -> None:
    """Of a large database, only as much as there is time for."""
    deadline = time.monotonic() + _SCAN_SECONDS
    connection.set_progress_handler(lambda: time.monotonic() > deadline, _STEPS_A_LOOK)
    try:
        if connection.execute("PRAGMA quick_check(1)").fetchall() != [("ok",)]:
            raise CannotOpen("it is damaged")
    except sqlite3.OperationalError as error:
        if error.sqlite_errorcode != sqlite3.SQLITE_INTERRUPT:
            raise


async def _postgresql(url: str) -> Seen:
    server = await engines.connect(url, "watchbill doctor")  # not a node's name, which a restore would wait for
    try:
        read_only = not await server.fetchval(_MAY_WRITE)
        if not await server.fetchval("SELECT to_regclass('alembic_version')"):
            return Seen(read_only=read_only)
        return Seen(await server.fetchval(_REVISION), await server.fetchval(_KEY_SAMPLE), read_only)
    finally:
        await server.close()
