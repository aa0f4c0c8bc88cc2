"""Backing up from SQLite, and restoring into it."""

import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from store import schema
from store.backup import contents, file
from store.backup.contents import Contents, Finish
from store.backup.file import Label, Progress, Refused

_STEPS_A_REPORT = 20_000
_SYNC_BYTES = 16 << 20


def copy_out(source: Path, draft: Path, progress: Progress) -> float:
    """One read transaction, which in WAL mode holds up no writer. Return when it began."""
    if not source.is_file():
        raise Refused(f"there is no database at {source}. Set WATCHBILL_DATA_DIR or DATABASE_URL as the service has it")
    with closing(sqlite3.connect(source)) as connection:
        if "alembic_version" not in contents.tables_in(connection):
            raise Refused(f"{source} is not a Watchbill database")
        used = "SELECT (page_count - freelist_count) * page_size FROM pragma_page_count, pragma_freelist_count, "
        (size,), synced = connection.execute(used + "pragma_page_size").fetchone(), 0

        def report() -> None:
            nonlocal synced
            written = draft.stat().st_size
            if written - synced > _SYNC_BYTES:  # the service's commits would wait behind one large flush
                file.sync(draft)
                synced = written
            progress(written / size)

        connection.set_progress_handler(report, _STEPS_A_REPORT)
        taken_at = time.time()
        connection.execute("VACUUM INTO ?", (str(draft),))  # which leaves out what has been deleted
    return taken_at


def copy_in(path: Path, label: Label, target: Path, progress: Progress, finish: Finish, *, replace: bool) -> Contents:
    if target.exists() and target.samefile(path):
        raise Refused(f"{path} is where the database goes. Move the backup elsewhere first")
    with _alone_with(target), file.draft_beside(target) as draft:
        replaced = _close_down(target, replace=replace)
        copy_up_to_date(path, draft, progress)
        with file.changing(draft) as connection:
            restored = finish(connection)
        with closing(file.drafting(draft)) as numbering, numbering:
            contents.set_last_ids(numbering, contents.spent_ids(label, contents.last_ids(numbering), replaced))
        # Only a damaged or missing database still has these, and SQLite would play them into the new one.
        for suffix in ("-wal", "-shm", "-journal"):
            Path(f"{target}{suffix}").unlink(missing_ok=True)
        file.put_in_place(draft, target)
    return restored


def copy_up_to_date(path: Path, draft: Path, progress: Progress) -> None:
    size = path.stat().st_size
    with path.open("rb") as source, draft.open("wb") as copy:
        while chunk := source.read(file.CHUNK_BYTES):
            copy.write(chunk)
            progress(copy.tell() / size)
    file.unseal(draft)
    with file.changing(draft) as connection:
        schema.migrate(connection)


@contextmanager
def _alone_with(target: Path) -> Iterator[None]:
    try:
        held = FileLock(target.with_suffix(".lock")).acquire(blocking=False)
    except Timeout:
        raise Refused(f"Watchbill is using {target}. Stop it first") from None
    with held:
        yield


def _close_down(target: Path, *, replace: bool) -> dict[str, int]:
    """Fold its log in, so that it is one file that a rename can replace. Return the last ids that it gave out."""
    if not target.exists():
        return {}
    try:
        with closing(sqlite3.connect(target, timeout=1)) as connection:
            tables = [name for name in contents.tables_in(connection) if name not in contents.BOOKKEEPING]
            if not replace and any(connection.execute(f'SELECT 1 FROM "{name}" LIMIT 1').fetchall() for name in tables):
                raise contents.not_empty(target)
            connection.execute("PRAGMA journal_mode=DELETE")
            return contents.last_ids(connection)
    except sqlite3.DatabaseError as error:
        if error.sqlite_errorname.startswith("SQLITE_BUSY"):
            raise Refused(f"another program is using {target}. Stop it first") from None
        if not error.sqlite_errorname.startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB")):
            raise
        if not replace:
            raise Refused(f"{target} is damaged, or is no database. To replace it, add --replace") from None
        return {}
