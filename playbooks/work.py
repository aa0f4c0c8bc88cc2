"""One run in progress. Each step is played back from the journal if it is there, and done and recorded if not."""

import asyncio
import time
from collections import deque
from collections.abc import Awaitable, Callable, Iterable
from typing import Any

from playbooks.connections.hosts import hosts_named_in
from playbooks.connections.outbound import Outbound
from store import journal
from store.database import Database
from store.definition import Definition
from store.journal import Entry, Step, StepKind
from store.runs import Outcome, Run
from store.subjects import Subject
from store.transaction import Lease, Tx

_WRITE_GRACE_SECONDS = 5


class Waiting(Exception):
    """The run has asked a person, and gives up its worker."""


class Ends(Exception):
    """The run ends here."""

    def __init__(self, outcome: Outcome) -> None:
        self.outcome = outcome


def hosts_of(definition: Definition) -> tuple[str, ...]:
    if definition.kind == "template":
        return ()
    return hosts_named_in(definition.playbook) if definition.hosts is None else definition.hosts


class Work:
    def __init__(
        self,
        database: Database,
        outbound: Outbound,
        lease: Lease,
        run: Run,
        definition: Definition,
        recorded: Iterable[Step],
    ) -> None:
        self.database, self.outbound, self.run, self.definition = database, outbound, run, definition
        self.hosts = hosts_of(definition)
        self.tokens = self.tickets_made = 0
        self.warnings: list[str] = []
        self._lease = lease
        self._recorded = deque(recorded)
        self._number = 0
        self._resumed_at = time.monotonic()

    @property
    def rehearsing(self) -> bool:
        """A test asks nobody and writes nothing."""
        return self.run.tested_in is not None

    def warn(self, text: str) -> None:
        if text not in self.warnings:
            self.warnings.append(text)

    async def once(
        self,
        kind: StepKind,
        summary: str,
        do: Callable[[], Awaitable[Any]] | None = None,
        tokens: Callable[[Any], int] = lambda _: 0,
    ) -> Any:
        """For a step that is harmless to repeat if a crash comes before it is recorded."""
        if recorded := self._next(kind):
            self.tokens += tokens(recorded.result)
            return recorded.result
        step = self._new(kind, summary)
        step.result = await do() if do else None
        step.finished_at = self.database.clock()
        self.tokens += (used := tokens(step.result))
        await self.database.write(journal.add, self._entry(step, used))
        return step.result

    async def commit(self, summary: str, change: Callable[[Tx], Any]) -> Any:
        """For a change to our own tables, which commits with its journal row."""
        if recorded := self._next("tool"):
            return recorded.result
        step = self._new("tool", summary)

        def both(tx: Tx) -> Any:
            step.result, step.finished_at = change(tx), tx.now
            journal.add(tx, self._entry(step))
            return step.result

        return await self.database.write(both)

    async def write(self, summary: str, request: Any, do: Callable[[], Awaitable[tuple[str, Any]]]) -> Any:
        """For an outside write, which is never repeated. `do` returns how it went, in words, and its result."""
        if recorded := self._next("write"):
            if recorded.finished_at is None:
                reason = f"Watchbill stopped during {summary}, so nobody knows whether it arrived. Check that by hand."
                raise Ends(Outcome("failed", reason=reason))
            return recorded.result
        step = self._new("write", summary, request)

        async def perform() -> None:
            await self.database.write(journal.add, self._entry(step))
            how, step.result = await do()
            step.summary = f"{summary} ({how})"
            await self.database.write(journal.complete, self._entry(step))

        task = asyncio.create_task(perform())
        try:
            await asyncio.shield(task)
        except asyncio.CancelledError:
            # Breaking off would make its outcome unknown, so give it a moment.
            await asyncio.wait([task], timeout=_WRITE_GRACE_SECONDS)
            task.cancel()
            await asyncio.gather(task, return_exceptions=True)
            raise
        return step.result

    async def ask(self, summary: str, subject: Subject) -> dict[str, Any]:
        """Return `approved` and `answer`, once people have decided. Until then, raise Waiting."""
        if recorded := self._next("approval"):
            return dict(recorded.result)
        await self.database.write(journal.wait, self._entry(self._new("approval", summary)), subject)
        raise Waiting

    def _next(self, kind: StepKind) -> Step | None:
        self._number += 1
        if not self._recorded:
            return None
        step = self._recorded.popleft()
        if step.kind != kind:
            raise Ends(Outcome("failed", reason="It could not go on from its recorded steps, so it did nothing more."))
        return step

    def _new(self, kind: StepKind, summary: str, request: Any = None) -> Step:
        return Step(self._number, kind, summary[:300], self.database.clock(), None, request, None)

    def _entry(self, step: Step, tokens: int = 0) -> Entry:
        return Entry(self._lease, self.run.id, step, self.run.worked + time.monotonic() - self._resumed_at, tokens)
