"""Reading runs. Each person gets only the parts that are theirs to see."""

from dataclasses import dataclass, field

from bot.actions import finding
from bot.actions.desk import Actor, Desk, NotFound
from bot.actions.finding import Reference
from playbooks import access
from playbooks.limits import MB
from store import approvals, journal, outbox, routines, runs, worktrees
from store.approvals import Approval
from store.definition import Definition
from store.journal import StepSummary
from store.outbox import Delivery
from store.routines import Routine, Sight
from store.runs import DELIVERED, Run
from store.transaction import Tx
from store.worktrees import Standing

_RESULT_BYTES_A_PAGE = 16 * MB


@dataclass(slots=True)
class Entry:
    run: Run
    routine: Routine
    definition: Definition
    """As it was for this run."""
    current: Definition
    result: str | None = None
    deliveries: list[Delivery] = field(default_factory=list)
    approvals: list[Approval] = field(default_factory=list)
    steps: list[StepSummary] = field(default_factory=list)
    pulls: list[Standing] = field(default_factory=list)
    may_change: bool = False

    @property
    def may_cancel(self) -> bool:
        return self.may_change and self.run.finished_at is None


async def page(
    desk: Desk, actor: Actor, reference: Reference | None, before: int | None, most: int, *, results: bool = False
) -> tuple[list[Entry], int | None]:
    """Newest first, and where the next page starts. A page of large results may hold fewer than `most`."""
    of: int | Sight | None
    of = (
        await finding.sight_of(desk, actor) if reference is None else (await finding.find(desk, actor, reference))[0].id
    )

    def read(tx: Tx) -> tuple[list[Entry], int | None]:
        found = runs.page(tx, of, before, most + 1)
        kept = _within_budget(tx, found[:most]) if results else found[:most]
        return _entries(tx, kept, results), kept[-1].id if len(found) > len(kept) else None

    entries, following = await desk.database.read(read)
    return [await _as_seen_by(desk, actor, entry) for entry in entries], following


async def entry(desk: Desk, actor: Actor, run_id: int) -> Entry:
    def read(tx: Tx) -> list[Entry]:
        run = runs.get(tx, run_id)
        return _entries(tx, [run], results=True) if run and run.tested_in is None else []

    for found in await desk.database.read(read):
        if (
            actor is None
            or await access.may_see(desk.directory, actor, found.routine, found.current)
            or (found.routine.sort != "ticket" and await access.is_told(desk.directory, actor, found.definition))
        ):
            return await _as_seen_by(desk, actor, found)
    raise NotFound(f"There is no run {run_id}.")


def _within_budget(tx: Tx, found: list[Run]) -> list[Run]:
    sizes, total = runs.result_sizes(tx, [run.id for run in found]), 0
    for index, run in enumerate(found):
        if total > _RESULT_BYTES_A_PAGE:
            return found[:index]
        total += sizes.get(run.id, 0)
    return found


def _entries(tx: Tx, found: list[Run], results: bool) -> list[Entry]:
    owners = routines.by_id(tx, {run.routine_id for run in found})
    wanted = {(run.routine_id, run.version) for run in found} | {(each.id, each.version) for each in owners.values()}
    definitions = routines.definitions(tx, wanted)
    entries = {}
    for run in found:
        routine = owners[run.routine_id]
        entries[run.id] = Entry(
            run, routine, definitions[routine.id, run.version], definitions[routine.id, routine.version]
        )
    ids = list(entries)
    for delivery in outbox.deliveries(tx, ids):
        entries[delivery.run_id].deliveries.append(delivery)
    for approval in approvals.of_runs(tx, ids):
        entries[approval.run_id].approvals.append(approval)
    if results:
        for run_id, standing in worktrees.pulls_of(tx, ids):
            entries[run_id].pulls.append(standing)
        for step in journal.summaries(tx, ids):
            entries[step.run_id].steps.append(step)
        for run_id, result in runs.results(tx, ids).items():
            entries[run_id].result = result
    return list(entries.values())


async def _as_seen_by(desk: Desk, actor: Actor, entry: Entry) -> Entry:
    run = entry.run
    entry.may_change = actor is None or access.may_change(actor, entry.current)
    if actor is None:
        return entry
    if access.may_read_secrets(actor, entry.current) and await finding.reads_source(desk, actor, entry.definition):
        return entry
    entry.steps = []
    readable = await access.may_read_result(desk.directory, actor, entry.definition)
    if not readable or run.status not in DELIVERED:
        entry.result = None
    # A playbook's own words in a reason or a warning can say as much as its result.
    for approval in entry.approvals:
        approval.answer = approval.answer if actor.id in approval.approvers else None
    if not readable and not await access.is_told(desk.directory, actor, entry.definition):
        run.warnings = None
        run.reason = run.reason if run.status == "skipped" else None
    return entry
