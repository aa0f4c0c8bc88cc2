"""Drains the lanes of queued runs. Templates finish in batches; slower work takes a place in a bounded pool."""

import asyncio
import logging
import time
from contextlib import aclosing, suppress
from functools import partial
from weakref import WeakValueDictionary

from playbooks import expressions, template, worker
from playbooks.access import DirectoryDown
from playbooks.connections.keyring import Keys, Locked, Unusable
from playbooks.event_fields import fields_of
from playbooks.journaled import Attempt
from playbooks.kit import Kit
from playbooks.limits import EVENT_SECONDS, result_too_large
from playbooks.sandbox import SandboxUnavailable
from playbooks.work import Waiting, Work
from store import events, fronts, journal, outcomes, queue, run_logs, runs, waiting
from store.approvals import Audience
from store.batcher import Unavailable
from store.durations import seconds
from store.events import Event
from store.lanes import LaneLost
from store.outcomes import Ending
from store.queue import Job
from store.runs import Outcome
from store.subjects import Password
from store.transaction import Lease

log = logging.getLogger(__name__)

MOST_AGENTS = 256
_DIRECTORY_BACKOFF_SECONDS = (1, 2, 4, 8, 16, 32)
_MOST_HEAVY_TEMPLATES = 2
_BATCH_SECONDS = 0.01
_CANCELLATION_SECONDS = 1


class Runner:
    def __init__(self, kit: Kit, node: str) -> None:
        self._kit, self._database, self._limits, self._node = kit, kit.database, kit.limits, node
        self._scripts = asyncio.Semaphore(kit.limits.scripts)
        self._shares: WeakValueDictionary[int, asyncio.Semaphore] = WeakValueDictionary()
        self._agents = asyncio.Semaphore(MOST_AGENTS)
        self._heavy_templates = asyncio.Semaphore(_MOST_HEAVY_TEMPLATES)
        self._deadlines: dict[int, asyncio.Timeout] = {}
        kit.database.after_commit(lambda effects: self._stop(effects.stopped_runs))
        kit.database.after_commit(run_logs.log_endings)

    async def drain(self, lease: Lease) -> None:
        while jobs := await self._database.read_item(queue.next_jobs, lease.key):
            endings = self._render_quick(jobs)
            is_the_rest = len(endings) == len(jobs) < fronts.FEW
            if not endings:
                del jobs[1:]  # they are read again afterwards, and this one may take hours
                with run_logs.working_on(jobs[0].run_id):
                    outcome = await self._run_slow(lease, jobs[0])
                if outcome:
                    endings = [Ending(jobs[0].run_id, outcome, self._node, thread_key=await self._thread_key(jobs[0]))]
            if endings:
                await self._database.write_item(outcomes.finish_drained, (lease, endings))
            if is_the_rest:
                return

    async def drain_slot(self, lease: Lease) -> None:
        await self.drain(lease)  # what it had claimed before a restart
        while await self._database.write_item(queue.claim, lease):
            await self.drain(lease)

    def _render_quick(self, jobs: list[Job]) -> list[Ending]:
        """Render the leading templates, for as long as the event loop can be spared."""
        endings: list[Ending] = []
        deadline, most_bytes = time.perf_counter() + _BATCH_SECONDS, self._limits.result_bytes
        for job in jobs:
            if job.definition.kind != "template" or job.definition.has_agent or (job.event_id and not job.event):
                break
            thread_key = None
            try:
                thread_key = _thread_key_of(job.definition.thread_key, job.event, template.QUICK_FUEL)
                outcome = template.run(job.definition.playbook, job.event, template.QUICK_FUEL, most_bytes)
            except template.NeedsMoreFuel:
                break
            except Exception:
                outcome = _crashed(job)
            endings.append(Ending(job.run_id, outcome, self._node, thread_key=thread_key))
            if time.perf_counter() > deadline:
                break
        return endings

    async def _run_slow(self, lease: Lease, job: Job) -> Outcome | None:
        """None when the run waits for a person, or was cancelled."""
        try:
            if job.definition.kind != "template":
                return await self._run_journaled(lease, job)
            async with self._heavy_templates:
                alert = await self._render_heavy(job)
            if not (job.definition.has_agent and alert.prose):
                return alert
            with suppress(Unusable, DirectoryDown):
                async with self._agents:
                    return await self._attempt(lease, job, alert)
            return alert
        except (Unusable, SandboxUnavailable, DirectoryDown) as hindrance:
            return Outcome("failed", reason=str(hindrance))
        except (Waiting, journal.RunStopped):
            return None
        except (LaneLost, Unavailable):
            raise  # not the run's fault: it goes on from its journal when the lane is next drained
        except Exception:
            return _crashed(job)

    async def _event(self, job: Job) -> Event | None:
        return job.event or (await self._database.read(events.get, job.event_id) if job.event_id else None)

    async def _thread_key(self, job: Job) -> str | None:
        """A key that cannot be worked out costs the result its thread, and nothing more."""
        if job.definition.thread_key:
            event = await self._event(job)
            with suppress(worker.TooHeavy):
                return await worker.on_event(partial(_thread_key_of, job.definition.thread_key, event), event)
        return None

    async def _render_heavy(self, job: Job) -> Outcome:
        event = await self._event(job)
        render = partial(template.run, job.definition.playbook, event, template.FULL_FUEL, self._limits.result_bytes)
        most_seconds = min(seconds(job.definition.timeout), EVENT_SECONDS)
        try:
            return await worker.run(render, input_bytes=len(event.body) if event else 0, seconds=most_seconds)
        except worker.TooHeavy as error:
            return Outcome("failed", reason=f"The template does too much work: it {error}.")

    async def _run_journaled(self, lease: Lease, job: Job) -> Outcome | None:
        if language := job.definition.language:
            await self._kit.sandboxes.prepare(language)  # the first time, this is slow, and not the run's doing
        for pause in _DIRECTORY_BACKOFF_SECONDS:
            with suppress(DirectoryDown):
                return await self._in_its_pool(lease, job)
            await asyncio.sleep(pause)
        return await self._in_its_pool(lease, job)

    async def _in_its_pool(self, lease: Lease, job: Job) -> Outcome | None:
        if not job.definition.language:
            async with self._agents:
                return await self._attempt(lease, job)
        # There are fewer places than one routine has slots, so it gets half of them at most.
        share = self._shares.setdefault(job.routine_id, asyncio.Semaphore(max(self._limits.scripts // 2, 1)))
        async with share, self._scripts:
            return await self._attempt(lease, job)

    async def _attempt(self, lease: Lease, job: Job, alert: Outcome | None = None) -> Outcome | None:
        try:
            keys = await self._kit.keyring.keys_for(job.definition, job.run_id)
        except Locked as lock:
            await self._ask_for_password(lease, job, lock)
            return None
        async with aclosing(keys):
            return await self._attempt_with(keys, lease, job, alert)

    async def _ask_for_password(self, lease: Lease, job: Job, lock: Locked) -> None:
        run = await self._database.read(runs.get, job.run_id)
        if run and run.tested_in == runs.BACKTEST:
            raise Unusable(f"A backtest cannot use the personal account `{lock.account.name}`. Choose a shared one.")
        if not run or run.trigger not in ("manual", "ticket") or run.depth:
            raise lock
        why = "has waited, or Watchbill has restarted, so it needs" if run.started_at else "needs"
        subject = Password(f"Run {run.id} {why} the password of `{lock.account.name}`.", lock.account.name)
        its_owner = Audience((job.definition.owner,), directly=True)
        await self._database.write(waiting.for_people, lease, run.id, None, subject, its_owner)

    async def _attempt_with(self, keys: Keys, lease: Lease, job: Job, alert: Outcome | None) -> Outcome | None:
        definition = job.definition
        model = str(keys.model.account) if keys.model and definition.has_agent else None
        run = await self._database.write_item(journal.start, (lease, job.run_id, self._node, model))
        if run is None:
            return None
        attempt = None
        try:
            async with asyncio.timeout(seconds(definition.timeout) - run.worked) as deadline:
                self._deadlines[run.id] = deadline
                recorded = await self._database.read(journal.load, run.id)
                attempt = Attempt(Work(self._kit, keys, lease, run, definition, recorded))
                outcome = await (attempt.add_turn(alert) if alert else attempt.run())
        except TimeoutError:
            return alert or _timed_out(job, attempt.trouble if attempt else None)
        finally:
            # This node may have taken the lane over from itself, and be running it twice for a moment.
            if self._deadlines.get(run.id) is deadline:
                del self._deadlines[run.id]
        reason = outcome.prose and result_too_large(outcome.prose.text, self._limits.result_bytes)
        return Outcome("failed", reason=reason) if reason else outcome

    async def heed_cancellations(self) -> None:
        """Another node's commit is not heard of here."""
        while True:
            await asyncio.sleep(_CANCELLATION_SECONDS)
            if self._deadlines:
                with suppress(Unavailable):
                    self._stop(await self._database.read(runs.finished_among, list(self._deadlines)))

    def _stop(self, run_ids: list[int]) -> None:
        """A cancelled run has its ending already, so running out its clock only frees the worker."""
        for run_id in run_ids:
            if (deadline := self._deadlines.get(run_id)) and not deadline.expired():
                deadline.reschedule(0)


def _thread_key_of(expression: str | None, event: Event | None, fuel: int) -> str | None:
    return expressions.key_of(expression, fields_of(event), fuel) if expression else None


def _timed_out(job: Job, trouble: str | None) -> Outcome:
    advice = trouble or "Give it less to do, or raise `timeout`."
    return Outcome("failed", reason=f"It did not finish within its timeout of {job.definition.timeout}. {advice}")


def _crashed(job: Job) -> Outcome:
    log.exception("run %s crashed", job.run_id, extra={"run": job.run_id})
    return Outcome(
        "failed", reason="Watchbill hit an error of its own. The operator's log has it, under this run's id."
    )
