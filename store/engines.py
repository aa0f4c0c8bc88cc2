"""The two databases. Each runs the same plain functions on a connection, in its own way."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, Protocol

from filelock import FileLock, Timeout
from sqlalchemy import URL, Connection, create_engine, event, func, select

Work = Callable[[Connection], None]

_ONE_NODE_LOCK = 0x5741_5443_4842  # any number that nothing else in the database uses


class CannotOpen(Exception):
    """The database cannot be used, for a reason that the operator can mend."""


class Engine(Protocol):
    async def read(self, work: Work) -> None: ...

    async def write(self, work: Work) -> None:
        """Return once the work is on disk. One call at a time."""

    async def close(self) -> None: ...


class SQLite:
    """Statements run on the event loop, and only the commit, which waits for the disk, runs in a thread.

    A statement in a thread gives up the interpreter at every row, and under load waits milliseconds to get it back.
    So every query must use an index and touch a bounded number of rows.
    """

    def __init__(self, path: Path) -> None:
        self._lock = FileLock(path.with_suffix(".lock"), thread_local=False)
        try:
            self._lock.acquire(blocking=False)
        except Timeout:
            raise CannotOpen(f"another Watchbill is using {path}. Stop it, or set WATCHBILL_DATA_DIR") from None
        self._engine = create_engine(
            URL.create("sqlite", database=str(path)),
            connect_args={"check_same_thread": False, "isolation_level": None},
            hide_parameters=True,
        )
        event.listen(self._engine, "connect", self._configure)
        self._writer, self._reader = self._engine.connect(), self._engine.connect()
        self._disk = ThreadPoolExecutor(1, "commit")

    @staticmethod
    def _configure(connection: Any, _record: object) -> None:
        for pragma in ("journal_mode=WAL", "synchronous=FULL", "fullfsync=ON", "journal_size_limit=67108864"):
            connection.execute(f"PRAGMA {pragma}")

    async def read(self, work: Work) -> None:
        self._reader.exec_driver_sql("BEGIN")  # one snapshot for all of its statements
        try:
            work(self._reader)
        finally:
            self._reader.rollback()

    async def write(self, work: Work) -> None:
        try:
            self._writer.exec_driver_sql("BEGIN IMMEDIATE")
            work(self._writer)
            await asyncio.get_running_loop().run_in_executor(self._disk, self._writer.commit)
        except Exception:
            self._writer.rollback()
            raise

    async def close(self) -> None:
        self._disk.shutdown()
        self._reader.close()
        self._writer.close()
        self._engine.dispose()
        self._lock.release()


class PostgreSQL:
    def __init__(self, url: str) -> None:
        # Imported here, since they cost a SQLite installation start-up time and memory.
        import asyncpg
        from sqlalchemy.ext.asyncio import create_async_engine

        # asyncpg reads the URL itself, so `postgres://` and options such as `sslmode` work as they do for psql.
        self._engine = create_async_engine(
            "postgresql+asyncpg://", async_creator=lambda: asyncpg.connect(url, timeout=10), hide_parameters=True
        )
        self._holder = self._engine.connect()

    async def hold(self) -> None:
        """Keep other processes out until this one ends."""
        await self._holder.start()
        held = await self._holder.scalar(select(func.pg_try_advisory_lock(_ONE_NODE_LOCK)))
        await self._holder.commit()
        if not held:
            raise CannotOpen("another Watchbill is using the database at DATABASE_URL. Stop it first")

    async def read(self, work: Work) -> None:
        async with self._engine.connect() as connection:
            await connection.run_sync(work)

    async def write(self, work: Work) -> None:
        async with self._engine.begin() as connection:
            await connection.run_sync(work)

    async def close(self) -> None:
        if self._holder.sync_connection:
            await self._holder.close()
        await self._engine.dispose()


async def open_engine(location: Path | str) -> Engine:
    """Open a SQLite file or a PostgreSQL URL, for this process alone."""
    try:
        if isinstance(location, Path):
            return SQLite(location)
        engine = PostgreSQL(location)
        try:
            await engine.hold()
        except Exception:
            await engine.close()
            raise
    except CannotOpen:
        raise
    except Exception as error:
        where = location if isinstance(location, Path) else "at DATABASE_URL"
        cause = getattr(error, "orig", None) or str(error) or "it did not answer"
        raise CannotOpen(f"the database {where} cannot be opened: {cause}") from error
    return engine
