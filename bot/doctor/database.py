"""Checks the data directory, the database and the key to its secrets."""

import asyncio
import os
import shutil
from functools import cached_property
from pathlib import Path

from cryptography.exceptions import InvalidTag

from bot.data_dir import database_in_words
from bot.doctor.findings import Finding, fault, ok, unknown
from bot.settings import Settings
from playbooks.limits import GB, MB
from store import inspection, schema
from store.engines import CannotOpen
from store.vault import Vault

_LEAST_FREE_BYTES = 100 * MB
_OWNERSHIP = "Run this as the service's user, or give that user the directory, or set WATCHBILL_DATA_DIR."


async def directory(settings: Settings) -> Finding:
    return await asyncio.to_thread(_directory, settings.watchbill_data_dir.absolute())


def _directory(path: Path) -> Finding:
    nearest = next(each for each in (path, *path.parents) if os.path.lexists(each))
    if not nearest.is_dir():
        return fault(f"{nearest} is not a directory", "Set WATCHBILL_DATA_DIR to one.")
    if not os.access(nearest, os.R_OK | os.W_OK | os.X_OK):
        return fault(f"{nearest} cannot be written", _OWNERSHIP)
    if (free := shutil.disk_usage(nearest).free) < _LEAST_FREE_BYTES:
        return fault(f"{path} has {free // MB} MB free", "Make room on its disk.")
    return ok(f"{path}{'' if nearest == path else ' is made at the first start'}, with {free / GB:,.1f} GB free.")


class Examination:
    """Both checks share one look at the database."""

    def __init__(self, settings: Settings) -> None:
        self._settings, self._location = settings, settings.database

    @cached_property
    def _seen(self) -> asyncio.Task[inspection.Seen]:
        return asyncio.create_task(inspection.look_at(self._location))

    async def database(self) -> Finding:
        name, is_file = database_in_words(self._location), isinstance(self._location, Path)
        name = name[0].upper() + name[1:]
        try:
            seen = await asyncio.shield(self._seen)
        except CannotOpen as cause:
            for_a_file = "Check who may read it. If it is damaged, use `watchbill restore --replace` with a backup."
            for_a_server = "Check DATABASE_URL, and that the server is up and has that database."
            return fault(f"{name}: cannot be read ({cause})", for_a_file if is_file else for_a_server)
        if seen.read_only:
            mend = "Point DATABASE_URL at the primary, with a user who may create and write tables."
            return fault(f"{name}: cannot be written", mend)
        if is_file and seen.revision and not os.access(self._location, os.W_OK):
            return fault(f"{name}: cannot be written", _OWNERSHIP)
        if seen.revision is None:
            return ok(f"{name}: not used yet. The first start sets it up.")
        if seen.revision > schema.LATEST:
            return fault(f"{name}: written by a newer Watchbill (schema {seen.revision})", "Upgrade this one.")
        if seen.revision < schema.LATEST:
            return ok(f"{name}: schema {seen.revision}. The next start migrates it to {schema.LATEST}.")
        return ok(f"{name}: schema {seen.revision}, which is the latest.")

    async def secret_key(self) -> Finding:
        key, place = self._settings.watchbill_secret_key, "WATCHBILL_SECRET_KEY"
        if key is None:
            file = self._settings.watchbill_data_dir / "secret-key"
            place = str(file)
            try:
                key = file.read_text(errors="replace").strip()
            except (FileNotFoundError, NotADirectoryError):
                key = None
            except OSError as error:
                return fault(f"{file} cannot be read ({error.strerror})", _OWNERSHIP)
        if key == "":
            return fault(f"{place} is empty", "Put its key back. If the database is new, delete the file.")
        try:
            sample = (await asyncio.shield(self._seen)).key_sample
        except CannotOpen:
            return unknown("It is checked against the database, which cannot be read.")
        if sample is None:
            return ok(f"The first start {'binds the database to the key' if key else 'makes one'} in {place}.")
        mend = "Put the key that the database was made with there, or in WATCHBILL_SECRET_KEY."
        if key is None:
            return fault(f"{place} is missing", mend)
        try:
            Vault(key).open(sample)
        except InvalidTag:
            return fault(f"The key in {place} does not open the database", "Put back the one that it was made with.")
        return ok(f"The key in {place} opens the database.")
