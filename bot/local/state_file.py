"""A file of JSON lines that is appended to, and rewritten only after it has doubled."""

import json
import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from bot.local.errors import Json

SMALLEST_WORTH_REWRITING = 1 << 20


def _private(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)


def _line(record: Json) -> bytes:
    return json.dumps(record, separators=(",", ":")).encode() + b"\n"


class StateFile:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._size = self._size_when_rewritten = 0

    @property
    def is_bloated(self) -> bool:
        return self._size > max(SMALLEST_WORTH_REWRITING, 2 * self._size_when_rewritten)

    def read(self) -> Iterator[Json]:
        if not self._path.exists():
            return
        with self._path.open("rb") as lines:
            for line in lines:
                try:
                    yield json.loads(line)
                except ValueError:
                    continue  # a crash cut this line short

    def append(self, record: Json) -> None:
        # No fsync: what the kernel has been handed outlives the process, and this runs on the bot's event loop.
        with open(self._path, "ab", opener=_private) as file:
            self._size += file.write(_line(record))

    def rewrite(self, records: Iterable[Json]) -> None:
        self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        draft = self._path.with_name(self._path.name + ".new")
        with open(draft, "wb", opener=_private) as file:
            self._size = self._size_when_rewritten = sum(file.write(_line(record)) for record in records)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(self._path)
