"""Joins concurrent callers into one transaction, with no added wait when idle."""

import asyncio
import logging
import sqlite3
from collections import deque
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy.exc import DBAPIError, InterfaceError, OperationalError

from store.transaction import Tx

log = logging.getLogger(__name__)

Operation = Callable[[Tx, list[Any]], Sequence[Any] | None]
"""Takes a list of items, and returns a result for each or nothing."""
Transact = Callable[[Callable[[Tx], None]], Awaitable[None]]

LARGEST_BATCH = 256
# Unique violation, serialisation failure and deadlock: another writer got there first, and a second look settles it.
_LOST_RACE = ("23505", "40001", "40P01")
_TRIES = 4
_FINISH_SECONDS = 8
# Connection faults, read-only servers, stalled transactions, exhausted resources, shutdowns and I/O errors.
_OUTAGES = ("08", "25006", "25P03", "53", "57", "58")


class Unavailable(Exception):
    """The database itself is in trouble, such as a full disk or a lost connection. The same call may work later."""


@dataclass(slots=True)
class _Call:
    operation: Operation
    item: Any
    future: asyncio.Future[Any]
    result: Any = None


class Batcher:
    def __init__(self, transact: Transact) -> None:
        self._transact = transact
        self._urgent: deque[_Call] = deque()
        self._ordinary: deque[_Call] = deque()
        self._running: list[_Call] = []
        self._worker: asyncio.Task[None] | None = None
        self._finished = self._in_trouble = False

    def submit(self, operation: Operation, item: Any, *, urgent: bool = False) -> asyncio.Future[Any]:
        """The operation goes ahead even if its caller stops waiting."""
        call = _Call(operation, item, asyncio.get_running_loop().create_future())
        if self._finished:
            call.future.set_exception(Unavailable("the database is closed"))
            return call.future
        (self._urgent if urgent else self._ordinary).append(call)
        if self._worker is None:
            self._worker = asyncio.create_task(self._work())
        return call.future

    async def finish(self) -> None:
        """Do what has been submitted, and refuse anything more. A database that hangs is not waited for."""
        self._finished = True
        if (worker := self._worker) and (await asyncio.wait([worker], timeout=_FINISH_SECONDS))[1]:
            worker.cancel()
            _fail([*self._running, *self._urgent, *self._ordinary], Unavailable("the database is closed"))

    async def _work(self) -> None:
        try:
            queue = self._ordinary
            while self._urgent or self._ordinary:
                # They take turns, so that a stream of urgent calls cannot starve the rest.
                other = self._urgent if queue is self._ordinary else self._ordinary
                queue = other or queue
                self._running = [queue.popleft() for _ in range(min(len(queue), LARGEST_BATCH))]
                await self._run(self._running)
                self._running = []
                if self._urgent or self._ordinary:
                    await asyncio.sleep(0)  # a read on SQLite never yields by itself
        finally:
            self._worker = None

    async def _run(self, calls: list[_Call], tries: int = _TRIES) -> None:
        committing = False

        def body(tx: Tx) -> None:
            nonlocal committing
            _apply(tx, calls)
            committing = True

        try:
            await self._transact(body)
        except Exception as error:
            # A commit that failed may have happened all the same, so it is never repeated.
            if committing or _is_outage(error):
                cause = str(getattr(error, "orig", None) or error) or type(error).__name__
                if not self._in_trouble:
                    log.error("the database is unavailable: %s", cause)
                self._in_trouble = True
                _fail(calls, Unavailable(cause))
            elif len(calls) > 1:
                for call in calls:
                    await self._run([call])
                    await asyncio.sleep(0)
            elif not _lost_a_race(error):
                _fail(calls, error)
            elif tries > 1:
                await self._run(calls, tries - 1)
            else:
                _fail(calls, Unavailable("other writers keep getting there first"))
        else:
            if self._in_trouble:
                log.info("the database answers again")
                self._in_trouble = False
            for call in calls:
                if not call.future.done():
                    call.future.set_result(call.result)


def _apply(tx: Tx, calls: list[_Call]) -> None:
    groups: dict[Operation, list[_Call]] = {}
    for call in calls:
        groups.setdefault(call.operation, []).append(call)
    for operation, group in groups.items():
        results = operation(tx, [call.item for call in group])
        if results is not None:
            for call, result in zip(group, results, strict=True):
                call.result = result


def _fail(calls: list[_Call], error: Exception) -> None:
    for call in calls:
        if not call.future.done():
            call.future.set_exception(error)


def _is_outage(error: Exception) -> bool:
    if isinstance(cause := getattr(error, "orig", error), sqlite3.Error):
        # SQLite calls a fault in one statement operational too.
        return isinstance(cause, sqlite3.OperationalError) and cause.sqlite_errorcode != sqlite3.SQLITE_ERROR
    if isinstance(error, DBAPIError):
        state = str(getattr(error.orig, "sqlstate", ""))
        broken = error.connection_invalidated or isinstance(error, OperationalError | InterfaceError)
        # Only ENOSPC has a code of its own. A limit on a file's size is reported as an internal error.
        no_room = state == "XX000" and "could not extend file" in str(error.orig)
        return (broken or no_room or state.startswith(_OUTAGES)) and not _lost_a_race(error)
    return isinstance(error, OSError) or hasattr(error, "sqlstate")  # while connecting


def _lost_a_race(error: Exception) -> bool:
    return isinstance(error, DBAPIError) and getattr(error.orig, "sqlstate", None) in _LOST_RACE
