"""The data directory: the SQLite database, and the secrets that the operator did not set."""

import os
import secrets
import tempfile
from contextlib import suppress
from pathlib import Path

from bot.environment import BadSetting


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
        return secret
