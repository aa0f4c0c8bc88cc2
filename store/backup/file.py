"""The backup file: a SQLite database, whose header says that it is a backup and holds a checksum of the rest."""

import json
import os
import sqlite3
import struct
import tempfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from cryptography.exceptions import InvalidTag
from sqlalchemy import Connection, NullPool, create_engine

from store import schema
from store.vault import Vault

Progress = Callable[[float], None]
"""Is told, often, roughly what share of the work is done."""

LABEL = "backup"
"""The row of `facts` that only a backup has."""

_MARK = b"WBbk"
# Places in SQLite's header. The last two are its `user_version` and `application_id`, which it leaves to us.
_HEADER_BYTES, _PAGE_SIZE_AT, _PAGES_AT, _CHECKSUM_AT, _MARK_AT = 100, 16, 28, 60, 68
CHUNK_BYTES = 4 << 20


class Refused(Exception):
    """Nothing was changed, for the reason given in one line."""


class WrongKey(Refused):
    """The secret key is not the one that the backup was made under."""


class Failed(Exception):
    """PostgreSQL's driver gave up."""


@dataclass(frozen=True, slots=True)
class Label:
    revision: str
    taken_at: float
    local: bool
    key_sample: bytes | None

    def opens_with(self, key: str) -> bool:
        try:
            return self.key_sample is None or bool(Vault(key).open(self.key_sample))
        except InvalidTag:
            return False


def reading(path: Path) -> closing[sqlite3.Connection]:
    return closing(sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro&immutable=1", uri=True))


def drafting(draft: Path) -> sqlite3.Connection:
    """A draft that goes wrong is thrown away, and one that does not is synced once, so it needs no journal."""
    connection = sqlite3.connect(draft)
    connection.executescript("PRAGMA journal_mode=OFF; PRAGMA synchronous=OFF; PRAGMA cache_size=-16000")
    return connection


@contextmanager
def changing(draft: Path) -> Iterator[Connection]:
    with create_engine("sqlite://", creator=lambda: drafting(draft), poolclass=NullPool).begin() as connection:
        yield connection


@contextmanager
def draft_beside(path: Path | None) -> Iterator[Path]:
    """An empty private file that is gone afterwards. With no path, it is among the system's temporary files."""
    with tempfile.TemporaryDirectory(prefix=".watchbill-", dir=path and path.parent) as folder:
        draft = Path(folder, "draft")
        draft.touch(0o600)
        yield draft


def put_in_place(draft: Path, path: Path) -> None:
    sync(draft)
    draft.replace(path)
    sync(path.parent)


def sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def refuse_to_overwrite(path: Path) -> None:
    if path.is_dir():
        raise Refused(f"{path} is a directory. Name a file in it")
    if not path.parent.is_dir():
        raise Refused(f"there is no directory {path.parent}")
    if path.exists() and not _is_marked(path):
        raise Refused(f"{path} is not a Watchbill backup, so it is not overwritten")


def refuse_newer(revision: str, what: object) -> None:
    if revision > schema.LATEST:
        raise Refused(f"{what} was written by a newer Watchbill. Upgrade this one")


def seal(draft: Path, taken_at: float, *, local: bool) -> Label:
    with closing(drafting(draft)) as connection, connection:
        noted = json.dumps({"taken_at": taken_at, "local": local}).encode()
        connection.execute("INSERT OR REPLACE INTO facts (name, value) VALUES (?, ?)", (LABEL, noted))
    with draft.open("r+b") as stream:
        for place, value in ((_MARK_AT, _MARK), (_CHECKSUM_AT, _checksum(stream))):
            stream.seek(place)
            stream.write(value)
    return _label(draft)


def unseal(draft: Path) -> None:
    """Or a later backup could overwrite the database that was made from this one."""
    with closing(drafting(draft)) as connection:
        connection.executescript("PRAGMA application_id=0; PRAGMA user_version=0")


def verify(path: Path) -> Label:
    size = path.stat().st_size
    if not _is_marked(path):
        raise Refused(f"{path} is not a Watchbill backup")
    with path.open("rb") as stream:
        header = stream.read(_HEADER_BYTES)
        whole = struct.unpack_from(">H", header, _PAGE_SIZE_AT)[0] * struct.unpack_from(">I", header, _PAGES_AT)[0]
        if size < whole:
            raise Refused(f"{path} is cut short: it has {size:,} of its {whole:,} bytes")
        if not header.startswith(_checksum(stream), _CHECKSUM_AT):
            raise Refused(f"{path} is damaged: it has changed since it was written")
    label = _label(path)
    refuse_newer(label.revision, path)
    return label


def _is_marked(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as stream:
        header = stream.read(_HEADER_BYTES)
    return header.startswith(b"SQLite format 3\0") and header.startswith(_MARK, _MARK_AT)


def _checksum(stream: BinaryIO) -> bytes:
    stream.seek(_HEADER_BYTES)
    checksum = 0
    while chunk := stream.read(CHUNK_BYTES):
        checksum = zlib.crc32(chunk, checksum)
    return checksum.to_bytes(4)


def _label(path: Path) -> Label:
    with reading(path) as connection:
        (revision,) = connection.execute("SELECT version_num FROM alembic_version").fetchone()
        facts = dict(connection.execute("SELECT name, value FROM facts WHERE name IN (?, 'key_sample')", (LABEL,)))
    noted = json.loads(facts[LABEL])
    return Label(revision, noted["taken_at"], noted["local"], facts.get("key_sample"))
