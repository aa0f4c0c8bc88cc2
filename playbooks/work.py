"""One run in progress. Each step is played back from the journal if it is there, and done and recorded if not."""

import asyncio
import time
from collections import deque
from collections.abc import Awaitable, Callable, Iterable
from contextlib import suppress
from typing import TYPE_CHECKING, Any, NoReturn

from playbooks.connections.hosts import hosts_named_in
from playbooks.connections.keyring import Keys
from playbooks.connections.models import use_of
from playbooks.kit import Kit
from playbooks.limits import MB, size_in_words
from store import journal, waiting
from store.approvals import Audience
from store.batcher import Unavailable
from store.definition import Definition
from store.journal import Entry, Step, StepKind
from store.runs import Outcome, Run
from store.subjects import Subject
from store.transaction import Lease, Tx

if TYPE_CHECKING:
    from playbooks.workshop.workshop import Workshop

Send = Callable[[], Awaitable[tuple[str, Any]]]

MAIL, CODE = "mail", "code"
MOST_STEPS = 10_000
# All of it is in memory again when the run resumes.
_MOST_JOURNAL_BYTES = 64 * MB
_MOST_WARNINGS = 20
_WRITE_GRACE_SECONDS = 5
_OUTAGE_PAUSE_SECONDS = 0.5
_ASTRAY = "When it resumed, it did not take the steps that it had taken before, so it was stopped and did nothing more."


class Waiting(Exception):
    """The run waits for a person or a time, and gives up its worker."""


class Ends(Exception):
    """The run ends here."""

    def __init__(self, outcome: Outcome) -> None:
        self.outcome = outcome


def hosts_of(definition: Definition) -> tuple[str, ...]:
    if definition.kind == "template":
        return ()
    return hosts_named_in(definition.playbook) if definition.hosts is None else definition.hosts


class Work:
    workshop: "Workshop"
    """Set once its opening has settled which repos it has."""

    def __init__(
        self, kit: Kit, keys: Keys, lease: Lease, run: Run, definition: Definition, recorded: Iterable[Step]
    ) -> None:
        self.kit, self.keys, self.run, self.definition, self.database = kit, keys, run, definition, kit.database
        self.hosts, self.reads, self.payer = hosts_of(definition), definition.reads, run.routine_id
        self.at_night = self.has_written = False
        self.tokens = self.tickets_made = 0
        self.usd = 0.0
        self.now = 0.0
        """When its latest step finished. A script's clock follows this, so that it is the same when it resumes."""
        self.asked: str | None = None
        """A digest of the tool call in progress."""
        self.private: set[str] = set()
        """The private channels that it has drawn on, and MAIL or CODE if it has read such."""
        self.private_before: list[str] = []
        """The same, for what earlier runs may have left in its memory or its last result."""
        self.rehearsed_memory: dict[str, Any] = {}
        self._warnings: dict[str, None] = {}
        self._lease = lease
        self._recorded = deque(recorded)
        self._number = self._journal_bytes = 0
        self._resumed_at = time.monotonic()

    @property
    def rehearsing(self) -> bool:
        """A test asks nobody and writes nothing."""
        return self.run.tested_in is not None

    def warn(self, text: str) -> None:
        self._warnings[text] = None

    def concluded(self, outcome: Outcome) -> Outcome:
        if self._recorded and outcome.status != "failed":
            return Outcome("failed", reason=_ASTRAY)
        warnings = list(self._warnings)
        if len(warnings) > _MOST_WARNINGS:
            warnings[_MOST_WARNINGS:] = [f"There were {len(warnings) - _MOST_WARNINGS} more warnings."]
        # Even with nothing to report, someone must hear that a call was refused.
        status = "warned" if warnings and outcome.status in ("done", "clean") else outcome.status
        return Outcome(status, outcome.prose, outcome.reason, tuple(warnings))

    async def once(
        self,
        kind: StepKind,
        summary: str,
        do: Callable[[], Awaitable[Any]] | None = None,
        request: Any = None,
        also: Callable[[Tx], None] | None = None,
    ) -> Any:
        """For a step that is harmless to repeat if a crash comes before it is recorded. `also` commits with it."""
        if not (step := self._next(kind)):
            step = self._new(kind, summary, request)
            step.result = await do() if do else None
            step.finished_at = self.database.clock()
            await self.database.write(_record, self._entry(step), also)
        if kind == "model":
            self.tokens, self.usd = self.tokens + step.result["tokens"], self.usd + (step.result["usd"] or 0)
        return self._passed(step)

    async def commit(self, summary: str, change: Callable[[Tx], Any]) -> Any:
        """For a change to our own tables, which commits with its journal row."""
        if recorded := self._next("change"):
            return self._passed(recorded)
        step = self._new("change", summary)

        def both(tx: Tx) -> None:
            step.result, step.finished_at = change(tx), tx.now
            journal.add(tx, self._entry(step))

        await self.database.write(both)
        return self._passed(step)

    async def write(self, summary: str, request: Any, do: Send, resumed: Send | None = None) -> Any:
        """For an outside write, which is never blindly repeated. `do` returns how it went, in words, and its result.

        Where the service can be asked how one went that was cut off, `resumed` does that.
        """
        recorded, self.has_written = self._next("write"), True
        if recorded and recorded.finished_at is not None:
            return self._passed(recorded)
        if (send := resumed if recorded else do) is None:
            reason = f"Watchbill stopped during {summary}, so nobody knows whether it arrived. Check that by hand."
            raise Ends(Outcome("failed", reason=reason))
        step = recorded or self._new("write", summary, request)

        async def perform() -> None:
            held_at = time.monotonic()
            await self.database.write(journal.complete if recorded else journal.add, self._entry(step))
            await self.database.confirm(self._lease, held_at)
            how, step.result = await send()
            step.summary, step.finished_at = f"{summary[:300]} ({how})", self.database.clock()
            while True:  # only this task knows how it went, so that must outlast an outage
                with suppress(Unavailable):
                    return await self.database.write(journal.complete, self._entry(step))
                await asyncio.sleep(_OUTAGE_PAUSE_SECONDS)

        task = asyncio.create_task(perform())
        try:
            await asyncio.shield(task)
        except asyncio.CancelledError:
            # Breaking off would make its outcome unknown, so give it a moment.
            await asyncio.wait([task], timeout=_WRITE_GRACE_SECONDS)
            task.cancel()
            await asyncio.gather(task, return_exceptions=True)
            raise
        return self._passed(step)

    async def ask(
        self,
        summary: str,
        subject: Subject,
        audience: Audience | None = None,
        still_needed: Callable[[Tx], bool] = lambda tx: True,
    ) -> dict[str, Any]:
        """Return `approved`, `answer` and `by`, once people have decided. Until then, raise Waiting."""
        if recorded := self._next("approval"):
            return dict(self._passed(recorded))
        step = self._new("approval", summary)

        def put(tx: Tx) -> bool:
            needed = still_needed(tx)
            step.result, step.finished_at = (None, None) if needed else ({"approved": False}, tx.now)
            journal.add(tx, self._entry(step))
            if needed:
                waiting.for_people(tx, self._lease, self.run.id, step.number, subject, audience)
            return needed

        if await self.database.write(put):
            raise Waiting
        return dict(self._passed(step))

    async def wait_until(self, at: float, reason: str) -> NoReturn:
        """It leaves no step: the run comes back to this place, and looks again."""
        await self.database.write(waiting.until, self._lease, self.run.id, self._worked(), at, reason)
        raise Waiting

    def _next(self, kind: StepKind) -> Step | None:
        self._number += 1
        if not self._recorded:
            return None
        step = self._recorded.popleft()
        if (step.kind, step.asked) != (kind, self.asked):
            raise Ends(Outcome("failed", reason=_ASTRAY))
        return step

    def _new(self, kind: StepKind, summary: str, request: Any = None) -> Step:
        if self._number > MOST_STEPS:
            raise Ends(Outcome("capped", reason=f"It reached the cap of {MOST_STEPS:,} steps a run."))
        if self._journal_bytes > _MOST_JOURNAL_BYTES:
            most = size_in_words(_MOST_JOURNAL_BYTES)
            raise Ends(Outcome("capped", reason=f"What its tools returned reached the cap of {most} a run."))
        return Step(self._number, kind, summary[:300], self.database.clock(), None, self.asked, request, None)

    def _passed(self, step: Step) -> Any:
        self.now = max(self.now, step.finished_at or 0)
        self._journal_bytes += _size(step.request) + _size(step.result)
        return step.result

    def _worked(self) -> float:
        return self.run.worked + time.monotonic() - self._resumed_at

    def _entry(self, step: Step) -> Entry:
        if step.kind != "model" or not self.keys.model:
            return Entry(self._lease, self.run.id, step, self._worked())
        tokens, usd = step.result["tokens"], step.result["usd"]
        use = use_of(self.keys.model, tokens, step.result["limit"])
        return Entry(
            self._lease, self.run.id, step, self._worked(), tokens, None if usd is None else (self.payer, usd), use
        )


def _record(tx: Tx, entry: Entry, also: Callable[[Tx], None] | None) -> None:
    journal.add(tx, entry)
    if also:
        also(tx)


def _size(value: Any) -> int:
    """About as many bytes as its JSON, without writing that."""
    if isinstance(value, dict | list):
        return sum(map(_size, value.values() if isinstance(value, dict) else value))
    return len(value) if isinstance(value, str) else 8
