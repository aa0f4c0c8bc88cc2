"""Runs a function in another process, which may run out of time or memory without harm to the service."""

import os
import resource
import signal
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import TypeVar

from anyio import BrokenWorkerProcess, CapacityLimiter, to_process

from playbooks.budget import Budget
from playbooks.limits import EVENT_SECONDS, MB, size_in_words
from playbooks.template import FULL_FUEL, QUICK_FUEL, NeedsMoreFuel
from store.events import Event
from store.queue import SMALL_EVENT_BYTES

Result = TypeVar("Result")

_BASE_BYTES = 256 * MB
# Parsed JSON or HTML can be this many times the size of its text.
_GROWTH = 48
_SMALL_JOB_BYTES = MB
# Room for one webhook body of the largest size, and some pages beside it, whatever the number of cores.
_LARGE_INPUTS = Budget(32 * MB)
# Apart from anyio's own count of processes, which is left to small jobs.
_LARGE_JOBS = CapacityLimiter(os.cpu_count() or 2)


class TooHeavy(Exception):
    """The message ends a sentence: "needs more than 30 seconds or 256 MB of memory"."""


async def run(job: Callable[[], Result], *, input_bytes: int, seconds: float) -> Result:
    """`job` is pickled, so it is a partial of a module's function. Waiting for its turn does not count."""
    memory = _BASE_BYTES + _GROWTH * input_bytes // MB * MB
    confined = partial(_confined, job, memory, seconds)
    try:
        if input_bytes <= _SMALL_JOB_BYTES:
            return await to_process.run_sync(confined, cancellable=True)
        async with _LARGE_INPUTS.share(input_bytes):
            return await to_process.run_sync(confined, cancellable=True, limiter=_LARGE_JOBS)
    except (BrokenWorkerProcess, MemoryError):
        raise TooHeavy(f"needs more than {seconds:g} seconds or {size_in_words(memory)} of memory") from None


async def on_event(job: Callable[[int], Result], event: Event | None) -> Result:
    """Run a job that takes its fuel: here if the event is small and the job is light, and in a worker if not."""
    size = len(event.body) if event else 0
    if size <= SMALL_EVENT_BYTES:
        with suppress(NeedsMoreFuel):
            return job(QUICK_FUEL)
    return await run(partial(job, FULL_FUEL), input_bytes=size, seconds=EVENT_SECONDS)


def _confined(job: Callable[[], Result], memory: int, seconds: float) -> Result:
    # A signal to stop goes to the whole group. Only the service may act on it, or it would fail this job's run.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    usual, hard = resource.getrlimit(resource.RLIMIT_DATA)
    resource.setrlimit(resource.RLIMIT_DATA, (memory if hard == resource.RLIM_INFINITY else min(memory, hard), hard))
    # With no handler, the alarm ends the process even inside native code, and even if the service has gone.
    signal.setitimer(signal.ITIMER_REAL, seconds)
    try:
        return job()
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        resource.setrlimit(resource.RLIMIT_DATA, (usual, hard))
