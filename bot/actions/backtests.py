"""Trying an edit on the last real events, beside what the routine makes of them today. Nothing is saved or sent."""

import asyncio
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Literal

from bot.actions import estimates, finding, saving
from bot.actions.desk import Actor, Desk, Refusal, id_of
from bot.actions.estimates import Estimate
from bot.actions.finding import Reference
from playbooks import access, worker
from store import events, journal, routines, runs
from store.admit import Arrival, admit
from store.definition import Definition
from store.events import Past
from store.runs import BACKTEST, UNFINISHED, Status
from store.transaction import Tx
from triggers.filters import would_turn_away

USUAL_EVENTS, MOST_EVENTS = 5, 20

_SHAPES_A_RESULT = {"kind", "playbook", "model", "connections", "hosts", "timezone", "thread_key"}
_COMPARED = ("status", "result", "would_have", "thread_key")
_MOST_SIFTED = 50
_LONGEST_PAUSE_SECONDS = 0.5


@dataclass(slots=True)
class Side:
    status: Status | Literal["filtered"] = "queued"
    run_id: int | None = None
    real: bool = False
    """Whether this is what happened at the time, and no rehearsal."""
    result: str | None = None
    reason: str | None = None
    warnings: list[str] = field(default_factory=list)
    would_have: list[str] = field(default_factory=list)
    thread_key: str | None = None
    tokens: int = 0
    usd: float | None = None


@dataclass(slots=True)
class Pair:
    event: Past | None
    """None where there is no event to go by, so that both ran as if on demand."""
    before: Side
    after: Side

    @property
    def changed(self) -> bool:
        return any(getattr(self.before, name) != getattr(self.after, name) for name in _COMPARED)


@dataclass(slots=True)
class Backtest:
    routine_id: int
    old: Definition
    new: Definition
    pairs: list[Pair]
    warnings: list[str]
    estimates: tuple[Estimate | None, Estimate | None] = (None, None)


async def start(desk: Desk, actor: Actor, reference: Reference, given: Mapping[str, Any], most: int) -> Backtest:
    routine, old = await finding.find_to_change(desk, actor, reference)
    if actor and not access.may_read_secrets(actor, old):
        raise Refusal(f"Only the owner and the editors of “{old.name}” can backtest it, since that shows its events.")
    await finding.require_access(desk, actor, old)
    plan = await saving.prepare(desk, actor, given, routine.id, confirmed=True)
    new, pairs = plan.definition, list[Pair]()
    past = [each for each in await desk.database.read(events.recent, routine.id, new) if each.outcome != "duplicate"]
    for event in past[:_MOST_SIFTED]:
        before, after = await _sifted(desk, event, old), await _sifted(desk, event, new)
        if not before.status == after.status == "filtered":
            pairs.append(Pair(event, before, after))
        if len(pairs) == most:
            break
    pairs = pairs or [Pair(None, Side(), Side())]

    def rehearse(tx: Tx) -> list[tuple[int | None, bool]]:
        current = routines.lock(tx, [routine.id])[routine.id]
        trial = routines.add_aside(tx, routine.id, new, id_of(actor)), new
        return [
            _run_for(tx, pair.event, current.id, version, id_of(actor)) if side.status == "queued" else (None, False)
            for pair in pairs
            for side, version in ((pair.before, (routine.version, old)), (pair.after, trial))
        ]

    for side, started in zip(_sides(pairs), await desk.database.write_first(rehearse), strict=True):
        side.run_id, side.real = started
    warnings = [each for each in plan.warnings if not (routine.file and each == saving.overwriting(routine.file))]
    return Backtest(routine.id, old, new, pairs, warnings)


async def finished(desk: Desk, backtest: Backtest) -> Backtest:
    """Each rehearsal ends within the routine's timeout, since none waits for a person."""
    pause = 0.002
    while not await desk.database.read(_fill_in, _sides(backtest.pairs)):
        await asyncio.sleep(pause)  # any node may finish them, so only the tables can tell
        pause = min(pause * 1.5, _LONGEST_PAUSE_SECONDS)
    paid = [pair.after.usd for pair in backtest.pairs if pair.after.usd is not None]
    paid_before = [pair.before.usd for pair in backtest.pairs if pair.before.usd is not None]
    backtest.estimates = (
        await estimates.of(desk, backtest.old, backtest.routine_id, _mean(paid_before)),
        await estimates.of(desk, backtest.new, backtest.routine_id, _mean(paid)),
    )
    return backtest


def _mean(amounts: list[float]) -> float | None:
    return sum(amounts) / len(amounts) if amounts else None


def _sides(pairs: list[Pair]) -> list[Side]:
    return [side for pair in pairs for side in (pair.before, pair.after)]


async def _sifted(desk: Desk, past: Past, definition: Definition) -> Side:
    rule = definition.channel or definition.webhook
    if not (definition.channel or (rule and rule.filter)):
        return Side()
    event = await desk.database.read(events.get, past.id)
    try:
        why_not = (
            await worker.on_event(partial(would_turn_away, definition, event), event)
            if event.source == definition.trigger
            else "Its trigger is another."
        )
    except worker.TooHeavy as error:
        why_not = f"The filter {error}."
    return Side("filtered", reason=why_not) if why_not else Side()


def _run_for(
    tx: Tx, event: Past | None, routine_id: int, version: tuple[int, Definition], by: str | None
) -> tuple[int, bool]:
    """The real run stands for today's version, if it had the same playbook and only read. That costs nothing."""
    number, definition = version
    real = runs.of_event(tx, event.id) if event and number > 0 else None
    if real and real.status in ("done", "clean", "warned", "failed"):
        then = routines.definition(tx, routine_id, real.version)
        acted = any(step.kind in ("change", "approval", "write") for step in journal.summaries(tx, [real.id]))
        if not acted and then.model_dump(include=_SHAPES_A_RESULT) == definition.model_dump(include=_SHAPES_A_RESULT):
            return real.id, True
    arrival = Arrival(
        routine_id, "manual", stored_event=event.id if event else None, started_by=by, tested_in=BACKTEST, trial=version
    )
    (admitted,) = admit(tx, [arrival])
    if admitted.run_id is None:
        raise Refusal("That routine has been deleted.")
    return admitted.run_id, False


def _fill_in(tx: Tx, sides: list[Side]) -> bool:
    found = {side.run_id: runs.get(tx, side.run_id) for side in sides if side.run_id}
    if any(run and run.status in UNFINISHED for run in found.values()):
        return False
    results, deeds = runs.results(tx, found), journal.summaries(tx, found, "rehearsal")
    for side in sides:
        if run := found.get(side.run_id or 0):
            side.status, side.result, side.reason = run.status, results.get(run.id), run.reason
            side.warnings, side.tokens, side.usd = run.warnings or [], run.tokens, run.usd
            side.thread_key = run.thread_key if side.result else None
            side.would_have = [step.summary for step in deeds if step.run_id == run.id]
    return True
