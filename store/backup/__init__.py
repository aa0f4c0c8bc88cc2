"""Backups: a copy of either database in one file, which restores into either."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from sqlalchemy.exc import DBAPIError

from store.backup import file, sqlite
from store.backup.contents import Contents, make_ready
from store.backup.file import Label, Progress, Refused, WrongKey

__all__ = ["Contents", "Label", "Progress", "Refused", "WrongKey", "back_up", "examine", "restore"]


def back_up(source: Path | str, path: Path, progress: Progress, *, local: bool = False) -> Label:
    """`local` marks it as the local workspace's."""
    with _explained("nothing was backed up"):
        path = path.resolve()
        file.refuse_to_overwrite(path)
        with file.draft_beside(path) as draft:
            if isinstance(source, Path):
                taken_at = sqlite.copy_out(source, draft, progress)
            else:
                from store.backup import postgresql  # a SQLite installation never loads its driver

                taken_at = postgresql.copy_out(source, draft, progress)
            label = file.seal(draft, taken_at, local=local)
            file.refuse_to_overwrite(path)
            file.put_in_place(draft, path)
        return label


def examine(path: Path) -> Label:
    """Refuse what is not a whole backup that this version can read."""
    with _explained(f"{path} cannot be read"):
        return file.verify(path)


def restore(
    path: Path,
    label: Label,
    target: Path | str,
    key: str,
    progress: Progress,
    *,
    replace: bool = False,
    old_key: str | None = None,
) -> Contents:
    """Takes the label that `examine` gave. One that was made under `old_key` is sealed again under `key`."""
    if not label.opens_with(old_key or key):
        raise WrongKey
    finish = partial(make_ready, old_key=old_key or key, key=key)
    with _explained("nothing was restored"):
        if isinstance(target, Path):
            return sqlite.copy_in(path, label, target.resolve(), progress, finish, replace=replace)
        from store.backup import postgresql

        return postgresql.copy_in(path, label, target, progress, finish, replace=replace)


@contextmanager
def _explained(outcome: str) -> Iterator[None]:
    try:
        yield
    except (OSError, sqlite3.Error, DBAPIError, file.Failed) as error:
        cause = getattr(error, "strerror", None) or str(getattr(error, "orig", error)).partition("\n")[0]
        raise Refused(f"{outcome}: {cause or 'the database did not answer'}") from error
