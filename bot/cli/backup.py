"""`watchbill backup` and `watchbill restore`. They go to the database itself, and need none of Slack's settings."""

import gc
import os
import signal
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path

from rich.console import Console
from rich.filesize import decimal
from rich.progress import Progress

from bot.cli.terminal import load_settings, say, stop
from bot.data_dir import LOCAL_DATABASE, SLACKS_DATABASE, database_in_words
from bot.environment import data_dir, setting
from store import backup
from store.prose import counted

_A_MOMENT_SECONDS, _SECONDS_A_LINE = 1, 10


def back_up(file: Path, *, local: bool) -> None:
    load_settings()
    data = data_dir()
    has_slacks, has_locals = (data / SLACKS_DATABASE).exists(), (data / LOCAL_DATABASE).exists()
    source = _database(data, local=local, local_is_likely=has_locals and not has_slacks)
    say(f"Backing up {database_in_words(source)}")
    if has_locals and source != data / LOCAL_DATABASE and not setting("SLACK_BOT_TOKEN"):
        say("The local workspace has a database of its own. For that one, add --local.")
    with _working("Backing up") as progress:
        label = backup.back_up(source, file, progress, local=source == data / LOCAL_DATABASE)
    say(f"Wrote {file} ({decimal(file.stat().st_size)}).")
    key, place = _key(data)
    if not (key and label.opens_with(key)):
        place = "the service's WATCHBILL_SECRET_KEY, which this shell does not have"
    say(f"The secret key is not in the backup, and a restore needs it. Keep a copy apart: it is in {place}.")


def restore(file: Path, *, replace: bool, local: bool) -> None:
    load_settings()
    data = data_dir()
    with _working("Restoring") as progress:
        label = backup.examine(file)
        target = _database(data, local=local, local_is_likely=label.local)
        taken = datetime.fromtimestamp(label.taken_at, UTC)
        say(f"Restoring the backup of {taken:%Y-%m-%d %H:%M} UTC into {database_in_words(target)}")
        key, place = _key(data)
        if not key:
            stop(f"the backup needs its secret key. Set WATCHBILL_SECRET_KEY, or put the key in {place}")
        # PostgreSQL needs a key in the settings, while SQLite's was most likely generated.
        old_key = None if label.opens_with(key) else _generated_key(data)
        try:
            if isinstance(target, Path):
                data.mkdir(0o700, parents=True, exist_ok=True)
            restored = backup.restore(file, label, target, key, progress, replace=replace, old_key=old_key)
        except backup.WrongKey:
            stop(f"{place} does not hold the secret key that the backup was made under. Put that key there")
        except OSError as error:
            stop(f"WATCHBILL_DATA_DIR: {data} cannot be used: {error.strerror}")
    runs, messages = counted(restored.unfinished_runs, "unfinished run"), restored.unsent_messages
    say(f"Restored {counted(restored.routines, 'routine')}.")
    say(f"{runs} and {counted(messages, 'unsent message')} will go on when Watchbill starts.")
    if old_key:
        say("Its secrets are now under WATCHBILL_SECRET_KEY. Approval links that were emailed before no longer work.")
    if isinstance(target, str) and not setting("WATCHBILL_SECRET_KEY"):
        say(f"Give every node the key in {place} as WATCHBILL_SECRET_KEY.")


def _database(data: Path, *, local: bool, local_is_likely: bool) -> Path | str:
    """A shell with no Slack token does not mean the local workspace: the service may have its settings elsewhere."""
    if local:
        return data / LOCAL_DATABASE
    if url := setting("DATABASE_URL"):
        if not url.startswith(("postgres://", "postgresql://")):
            stop("DATABASE_URL: it must start with postgres:// or postgresql://")
        return url
    return data / (LOCAL_DATABASE if local_is_likely and not setting("SLACK_BOT_TOKEN") else SLACKS_DATABASE)


def _key(data: Path) -> tuple[str, str]:
    """The key, if there is one here, and where it is or would be."""
    if key := setting("WATCHBILL_SECRET_KEY"):
        return key, "WATCHBILL_SECRET_KEY"
    return _generated_key(data), str(data / "secret-key")


def _generated_key(data: Path) -> str:
    with suppress(OSError):
        return (data / "secret-key").read_text(errors="replace").strip()
    return ""


@contextmanager
def _working(doing: str) -> Iterator[backup.Progress]:
    """After a moment, shows progress: a bar on a terminal, and elsewhere a line now and then."""
    os.umask(0o077)
    gc.set_threshold(100_000)  # rows are freed by counting, and collecting among them only takes time
    signal.signal(signal.SIGTERM, lambda *_: signal.raise_signal(signal.SIGINT))  # so that its draft is removed
    bar = Progress(console=Console(stderr=True), transient=True, redirect_stdout=False)
    task, due = bar.add_task(doing, total=1), time.monotonic() + _A_MOMENT_SECONDS

    def report(share: float) -> None:
        nonlocal due
        bar.update(task, completed=(share := min(share, 0.99)))
        if time.monotonic() > due:
            due = time.monotonic() + _SECONDS_A_LINE
            if sys.stderr.isatty():
                bar.start()
            else:
                say(f"{doing}: {share:.0%}", err=True)

    try:
        try:
            yield report
        finally:
            if bar.live.is_started:
                bar.stop()
    except backup.Refused as refusal:
        stop(refusal)
