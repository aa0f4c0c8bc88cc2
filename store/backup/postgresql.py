"""Backing up from PostgreSQL, and restoring into it. Values cross as the drivers give them, and are never parsed."""

import asyncio
import sqlite3
import time
from collections.abc import Coroutine, Iterable, Iterator
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any, TypeVar

import asyncpg
from pgqueuer import AsyncpgDriver, Queries
from sqlalchemy import Connection
from sqlalchemy.util import await_

from store import engines, schema
from store.backup import contents, file, sqlite
from store.backup.contents import Contents, Finish
from store.backup.file import Label, Progress, Refused
from store.durations import DAY

Result = TypeVar("Result")

# Not a node's name, since a node that is as slow as this may be is taken for frozen, and cut off.
_APPLICATION = "watchbill backup"
_TARGET = "the database at DATABASE_URL"
# The service's limits on a statement and on an idle transaction are far too short for a whole table.
_PATIENCE = DAY
_BE_PATIENT = "SET LOCAL idle_in_transaction_session_timeout = 0; SET LOCAL statement_timeout = 0"
# A row may hold 25 MB, so rows are fetched by size: above this many bytes, up to that many, so many at a time.
_TIERS = ((-1, 8 << 10, 2000), (8 << 10, 256 << 10, 64), (256 << 10, 1 << 40, 1))
_ROWS_A_REPORT = 1000
_LOOKS, _LOOK_SECONDS = 10, 0.1
_OTHERS = """
SELECT coalesce(host(client_addr), 'this machine') FROM pg_stat_activity
WHERE datname = current_database() AND application_name = $1 AND pid <> pg_backend_pid()
"""
_INDEXES = """
SELECT indexrelid::regclass::text, pg_get_indexdef(indexrelid) FROM pg_index
WHERE indrelid = $1::text::regclass AND NOT EXISTS (SELECT FROM pg_constraint WHERE conindid = indexrelid)
"""


class _Tally:
    def __init__(self, total: float, progress: Progress) -> None:
        self._total, self._progress, self._done = max(total, 1), progress, 0.0

    def add(self, rows: float) -> None:
        self._done += rows
        self._progress(self._done / self._total)


def copy_out(url: str, draft: Path, progress: Progress) -> float:
    """One snapshot, which holds up no writer. Return when it was taken."""
    return _run(_copy_out(url, draft, progress))


def copy_in(path: Path, label: Label, url: str, progress: Progress, finish: Finish, *, replace: bool) -> Contents:
    """One transaction, in the writers' turn, so that a node which starts meanwhile waits for it."""
    with ExitStack() as stack:
        if label.revision != schema.LATEST:
            original, path = path, stack.enter_context(file.draft_beside(None))
            sqlite.copy_up_to_date(original, path, lambda _: None)
        return _run(_copy_in(stack.enter_context(file.reading(path)), label, url, progress, finish, replace))


def _run(work: Coroutine[None, None, Result]) -> Result:
    try:
        return asyncio.run(work)
    except (asyncpg.PostgresError, asyncpg.InterfaceError, engines.CannotOpen, ValueError, OverflowError) as error:
        raise file.Failed(error) from error


async def _copy_out(url: str, draft: Path, progress: Progress) -> float:
    server = await engines.connect(url, _APPLICATION)
    try:
        if not await server.fetchval("SELECT to_regclass('alembic_version')"):
            raise Refused(f"Watchbill has never used {_TARGET}")
        # Locked before the snapshot, since one from before a restore would find the tables empty after it.
        await server.execute(f"BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; {_BE_PATIENT}")
        await server.execute("LOCK alembic_version IN ACCESS SHARE MODE", timeout=_PATIENCE)
        taken_at, revision = time.time(), await server.fetchval("SELECT version_num FROM alembic_version")
        file.refuse_newer(revision, _TARGET)
        _create_tables(draft, revision)
        with closing(file.drafting(draft)) as copy, copy:
            tables = _tables(copy)
            estimate = "SELECT sum(greatest(reltuples, 0)) FROM pg_class WHERE oid = ANY($1::text[]::regclass[])"
            tally = _Tally(await server.fetchval(estimate, tables), progress)
            indexes = copy.execute("SELECT name, sql FROM sqlite_master WHERE type = 'index' AND sql <> ''").fetchall()
            copy.executescript("".join(f'DROP INDEX "{name}";' for name, _ in indexes))
            for table in tables:
                await _fetch_table(server, copy, table, tally)
            for _, creation in indexes:
                copy.execute(creation)
            contents.set_last_ids(copy, await _last_ids(server, contents.last_ids(copy)))
        return taken_at
    finally:
        server.terminate()


def _create_tables(draft: Path, revision: str) -> None:
    """As the source has them, which is not the latest when a backup is taken just before an upgrade."""
    with file.changing(draft) as connection:
        schema.upgrade(connection, revision)


async def _fetch_table(server: Any, copy: sqlite3.Connection, table: str, tally: _Tally) -> None:
    columns = _columns(copy, table)
    lengths = [f'coalesce(octet_length("{name}"), 0)' for name, kind in columns.items() if kind in ("TEXT", "BLOB")]
    query = f'SELECT {_listed(columns)} FROM "{table}" WHERE {" + ".join(["0::bigint", *lengths])} BETWEEN $1 AND $2'
    copy.execute(f'DELETE FROM "{table}"')  # a migration may have put rows in it
    for above, most, at_a_time in _TIERS:
        cursor = await server.cursor(query, above + 1, most)
        while rows := await cursor.fetch(at_a_time, timeout=_PATIENCE):
            _insert(copy, table, dict(zip(columns, zip(*rows, strict=True), strict=True)))
            tally.add(len(rows))


def _insert(copy: sqlite3.Connection, table: str, values: dict[str, tuple[Any, ...]]) -> None:
    """The driver takes far longer over a None than over a value, so columns that hold nothing else are left out."""
    defaulted = copy.execute("SELECT name FROM pragma_table_info(?) WHERE dflt_value IS NOT NULL", (table,)).fetchall()
    given = {name: each for name, each in values.items() if each.count(None) < len(each) or (name,) in defaulted}
    insert = f'INSERT INTO "{table}" ({_listed(given)}) VALUES ({", ".join("?" * len(given))})'
    copy.executemany(insert, zip(*given.values(), strict=True))


async def _copy_in(
    backup: sqlite3.Connection, label: Label, url: str, progress: Progress, finish: Finish, replace: bool
) -> Contents:
    restored: list[Contents] = []

    def work(connection: Connection) -> None:
        server = connection.connection.driver_connection
        await_(_refuse_if_in_use(server))
        connection.exec_driver_sql("SET LOCAL idle_in_transaction_session_timeout = 0")
        schema.migrate(connection)
        await_(_fill(server, backup, label, progress, replace))
        restored.append(finish(connection))

    engine = engines.PostgreSQL(url, _APPLICATION)
    try:
        await engine.write(work)
    finally:
        await engine.close()
    return restored[0]


async def _refuse_if_in_use(server: Any) -> None:
    """The connections of a node that has just stopped take a moment to go."""
    for _ in range(_LOOKS):
        await server.execute("SELECT pg_stat_clear_snapshot()")
        if not (hosts := {host for (host,) in await server.fetch(_OTHERS, engines.APPLICATION)}):
            return
        await asyncio.sleep(_LOOK_SECONDS)
    raise Refused(f"Watchbill is using {_TARGET}, from {', '.join(sorted(hosts))}. Stop every node first")


async def _fill(server: Any, backup: sqlite3.Connection, label: Label, progress: Progress, replace: bool) -> None:
    tables, backed_up = _tables(backup), contents.last_ids(backup)
    await server.execute(f"{_BE_PATIENT}; LOCK alembic_version")
    used = " OR ".join(f'EXISTS (SELECT FROM "{table}")' for table in tables if table not in contents.BOOKKEEPING)
    if not replace and await server.fetchval(f"SELECT {used}"):
        raise contents.not_empty(_TARGET)
    await server.execute(f"TRUNCATE {_listed(tables)}")
    if await (queue := Queries(AsyncpgDriver(server))).schema_is_installed():
        await queue.clear_queue()

    total = sum(backup.execute(f'SELECT count(*) FROM "{table}"').fetchone()[0] for table in tables)
    tally = _Tally(total, progress)
    for table in tables:
        # Building an index afterwards is several times quicker than keeping it up row by row.
        indexes = await server.fetch(_INDEXES, table)
        for name, _ in indexes:
            await server.execute(f"DROP INDEX {name}")
        columns = _columns(backup, table)
        rows = _rows(backup, table, columns, tally)
        await server.copy_records_to_table(table, records=rows, columns=list(columns), timeout=_PATIENCE)
        for statement in (*(creation for _, creation in indexes), f'ANALYZE "{table}"'):
            await server.execute(statement, timeout=_PATIENCE)

    for table, last in contents.spent_ids(label, backed_up, await _last_ids(server, backed_up)).items():
        sequence = await server.fetchval("SELECT pg_get_serial_sequence($1, 'id')", table)
        await server.execute(f"ALTER SEQUENCE {sequence} RESTART WITH {last + 1:d}")  # `setval` would not roll back


def _rows(backup: sqlite3.Connection, table: str, columns: dict[str, str], tally: _Tally) -> Iterator[list[Any]]:
    flags = [place for place, kind in enumerate(columns.values()) if kind == "BOOLEAN"]
    number = 0
    for number, row in enumerate(map(list, backup.execute(f'SELECT {_listed(columns)} FROM "{table}"')), 1):
        for place in flags:
            if row[place] is not None:
                row[place] = bool(row[place])
        if not number % _ROWS_A_REPORT:
            tally.add(_ROWS_A_REPORT)
        yield row
    tally.add(number % _ROWS_A_REPORT)


async def _last_ids(server: Any, tables: Iterable[str]) -> dict[str, int]:
    found = {}
    for table in tables:
        sequence = await server.fetchval("SELECT pg_get_serial_sequence($1, 'id')", table)
        found[table] = await server.fetchval(f"SELECT last_value - (NOT is_called)::int FROM {sequence}")
    return found


def _tables(backup: sqlite3.Connection) -> list[str]:
    return [table for table in contents.tables_in(backup) if table != "alembic_version"]


def _columns(backup: sqlite3.Connection, table: str) -> dict[str, str]:
    return dict(backup.execute("SELECT name, type FROM pragma_table_info(?)", (table,)))


def _listed(names: Iterable[str]) -> str:
    return ", ".join(f'"{name}"' for name in names)
