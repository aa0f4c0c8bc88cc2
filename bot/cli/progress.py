"""Shows that a command is still at work, when it cannot know how far it has got."""

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from bot.cli.terminal import harmless, say

_A_MOMENT_SECONDS, _SECONDS_A_LINE = 0.5, 15


@contextmanager
def waiting(doing: str) -> Iterator[None]:
    """After a moment, on standard error: a spinner on a terminal, and elsewhere a line now and then."""
    done = threading.Event()
    showing = threading.Thread(target=_spin if sys.stderr.isatty() else _remind, args=(doing, done), daemon=True)
    showing.start()
    try:
        yield
    finally:
        done.set()
        showing.join()


def _spin(doing: str, done: threading.Event) -> None:
    if done.wait(_A_MOMENT_SECONDS):
        return
    from rich.console import Console  # a quick command never loads it
    from rich.progress import Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

    columns = SpinnerColumn(), TextColumn("{task.description}", markup=False), TimeElapsedColumn()
    with Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as spinner:
        spinner.add_task(harmless(doing), total=None)
        done.wait()


def _remind(doing: str, done: threading.Event) -> None:
    while not done.wait(_SECONDS_A_LINE):
        say(f"{doing}…", err=True)
