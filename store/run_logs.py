"""What the log says of runs."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from logging import LogRecord, getLogger

from store.transaction import Effects

log = getLogger(__name__)

# By task, since a context variable would pass to the batcher's task, and from there to the drainers of other runs.
_runs: dict[object, int] = {}


@contextmanager
def working_on(run_id: int) -> Iterator[None]:
    """Whatever this task logs meanwhile, through a library too, is about that run."""
    task = asyncio.current_task()
    _runs[task] = run_id
    try:
        yield
    finally:
        del _runs[task]


def run_of(record: LogRecord) -> int | None:
    """The one given as `extra={"run": …}`, or else the one that the calling task is working on."""
    named: int | None = getattr(record, "run", None)
    with suppress(RuntimeError):  # no event loop in this thread
        return named or _runs.get(asyncio.current_task())
    return named


def log_endings(effects: Effects) -> None:
    for run_id, routine, status, reason in effects.ended:
        about = {"run": run_id, "routine": routine, "status": status}
        if status in ("failed", "capped"):
            log.warning("run %s of %s ended %s. %s", run_id, routine, status, reason, extra=about)
        else:
            log.info("run %s of %s ended %s", run_id, routine, status, extra=about)
