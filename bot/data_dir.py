"""The data directory: the SQLite database, and the secrets that the operator did not set."""

import fcntl
import os
import secrets
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.parse import urlsplit

from bot import masking
from bot.environment import BadSetting

SLACKS_DATABASE, LOCAL_DATABASE = "watchbill.db", "local.db"


class DataDir:
    def __init__(self, path: Path) -> None:
        self.path = path
        try:
            path.mkdir(0o700, parents=True, exist_ok=True)
            path.chmod(0o700)
        except OSError as error:
            raise BadSetting(f"WATCHBILL_DATA_DIR: {path} cannot be used: {error.strerror}") from None

    def secret(self, name: str) -> str:
        """Made on first use. It appears whole or not at all, and is never replaced."""
        file = self.path / name
        if not file.exists():
            with tempfile.NamedTemporaryFile("w", dir=self.path) as draft, suppress(FileExistsError):
                draft.write(secrets.token_urlsafe(32) + "\n")
                draft.flush()
                os.fsync(draft.fileno())
                os.link(draft.name, file)
        if not (secret := file.read_text().strip()):
            raise BadSetting(f"{file} is empty. Put its secret back, or delete it to have a new one made")
        masking.hide(secret)
        return secret

    @contextmanager
    def in_use(self) -> Iterator[bool]:
        """Whether no other service had marked it so. The mark goes with the process, however that ends."""
        try:
            mark = (self.path / "serve.lock").open("a")
        except OSError as error:
            raise BadSetting(f"WATCHBILL_DATA_DIR: {self.path} cannot be used: {error.strerror}") from None
        with mark:
            is_first = False
            with suppress(BlockingIOError):
                fcntl.flock(mark, fcntl.LOCK_EX | fcntl.LOCK_NB)
                is_first = True
            yield is_first


def database_in_words(database: Path | str) -> str:
    if isinstance(database, Path):
        return (
            f"the local workspace's database, {database}"
            if database.name == LOCAL_DATABASE
            else f"SQLite at {database}"
        )
    with suppress(ValueError):
        parts = urlsplit(database)
        if database.count("@") == parts.netloc.count("@"):  # or a password with a / in it would be shown
            return f"PostgreSQL at {parts.netloc.rpartition('@')[2]}{parts.path}"
    return "PostgreSQL at DATABASE_URL"
