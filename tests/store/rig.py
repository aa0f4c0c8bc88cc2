"""A store with a clock that tests move, and the few steps that the layers above would take."""

import asyncio
import itertools
from contextlib import asynccontextmanager
from datetime import datetime

from sqlalchemy import func, select

from store import (
    approvals,
    decisions,
    failures,
    journal,
    outbox,
    outcomes,
    queue,
    routines,
    runs,
    tables,
    timers,
    waiting,
)
from store.admit import Arrival, admit
from store.database import Database
from store.definition import Definition
from store.events import Event
from store.journal import Entry, Step
from store.outcomes import Ending
from store.prose import Prose
from store.runs import Outcome
from triggers import schedules
from triggers.clock import Clock
from triggers.timetable import read_schedule

HANDLERS = {
    "tick": schedules.fire,
    "lane": timers.wake_lanes,
    "reminder": decisions.remind,
    "expiry": decisions.expire,
    "failures": failures.send_folded,
}


def at(text):
    return datetime.fromisoformat(text).timestamp()


START = at("2027-01-04T08:30Z")


def done(text="All is well.", warnings=()):
    return Outcome("warned" if warnings else "done", Prose(text), warnings=warnings)


def failed(reason="It broke."):
    return Outcome("failed", reason=reason)


def definition(**fields):
    return Definition(**{"name": "Report", "playbook": "Say hello.", "owner": "UOWNER", "deliver": ["COPS"], **fields})


async def until(condition):
    async with asyncio.timeout(20):
        while not condition():  # noqa: ASYNC110
            await asyncio.sleep(0.002)


async def nothing():
    pass


@asynccontextmanager
async def running(place):
    rig = Rig(place)
    await rig.open()
    try:
        await rig.empty()
        yield rig
    finally:
        await rig.database.close()


class Rig:
    def __init__(self, place):
        self.place, self.now = place, START
        self.woken, self.stopped = [], []
        self._numbers = itertools.count(1)

    async def open(self):
        self.database = database = await Database.open(self.place, lambda: self.now)
        self.read, self.write = database.read, database.write
        self.clock = Clock(database, HANDLERS, nothing)
        database.after_commit(lambda effects: self.woken.extend(effects.woken))
        database.after_commit(lambda effects: self.stopped.extend(effects.stopped_runs))

    async def restart(self):
        await self.database.close()
        await self.open()

    async def empty(self):
        self.now, self.woken, self.stopped = START, [], []
        deletes = [f"DELETE FROM {table.name}" for table in tables.metadata.sorted_tables]
        await self.write(lambda tx: [tx.connection.exec_driver_sql(each).close() for each in deletes])

    async def sweep(self, moment=None, *, after=0):
        self.now = (at(moment) if moment else self.now) + after
        await self.clock.sweep()

    async def create(self, *, active=True, **fields):
        def change(tx):
            routine_id = routines.create(tx, f"report-{next(self._numbers)}", definition(**fields), "UOWNER", None)
            if active:
                routines.resume(tx, routine_id)
            schedules.align(tx, routine_id)
            return routine_id

        return await self.write(change)

    async def edit(self, routine_id, **fields):
        def timetable(of):
            return of.schedule and read_schedule(of.schedule, of.timezone)

        def change(tx):
            routine = routines.lock(tx, [routine_id])[routine_id]
            old = routines.definition(tx, routine_id, routine.version)
            new = Definition(**{**old.model_dump(), **fields})
            routines.revise(tx, routine, new, "UOWNER", rescheduled=timetable(old) != timetable(new))
            schedules.align(tx, routine_id)

        await self.write(change)

    async def pause(self, routine_id):
        await self.write(routines.pause, routine_id, "Paused by a test.")

    async def resume(self, routine_id):
        await self.write(lambda tx: (routines.resume(tx, routine_id), schedules.align(tx, routine_id)))

    async def delete(self, routine_id):
        def change(tx):
            routines.pause(tx, routine_id, "Deleted.")
            routines.set_handle(tx, routine_id, None)
            return outcomes.cancel(tx, runs.unfinished_ids(tx, routine_id), "UOWNER", "Deleted.")

        return await self.write(change)

    def hook(self, routine_id, delivery_id=None, body=b"{}", **more):
        ids = (delivery_id,) if delivery_id else ()
        return self.database.write_item(admit, Arrival(routine_id, "webhook", Event({}, body), ids, **more))

    async def ask_for_run(self, routine_id, **more):
        return (await self.database.write_item(admit, Arrival(routine_id, "manual", **more))).run_id

    async def finish(self, run_id, outcome=None):
        return await self.write(outcomes.finish, [Ending(run_id, outcome or done(), "node")])

    async def run_once(self, routine_id, outcome=None):
        run_id = await self.ask_for_run(routine_id)
        await self.finish(run_id, outcome)
        return run_id

    async def cancel(self, run_id):
        return await self.write(outcomes.cancel, [run_id], "UOWNER", "Cancelled.")

    def lease(self, key):
        return next(lease for lease in reversed(self.woken) if lease.key == key)

    async def start(self, routine_id):
        """Begin a run as an agent would, and return a maker of its journal entries."""
        run_id, lease = await self.ask_for_run(routine_id), self.lease(f"runs:{routine_id}")
        await self.write(journal.start, [(lease, run_id, "node", "model")])
        numbers = itertools.count(1)

        def entry(kind, summary="A step", *, finished=False, request=None, tokens=0):
            step = Step(next(numbers), kind, summary, self.now, self.now if finished else None, None, request, None)
            return Entry(lease, run_id, step, 1.5, tokens)

        return run_id, entry

    async def queued(self, routine_id):
        return [job.run_id for job in await self.database.read_item(queue.next_jobs, f"runs:{routine_id}")]

    async def routine(self, routine_id):
        return (await self.read(routines.by_id, [routine_id]))[routine_id]

    def run(self, run_id):
        return self.read(runs.get, run_id)

    async def ledger(self, routine_id):
        """Oldest first."""
        return (await self.read(runs.page, routine_id, None, 10_000))[::-1]

    async def statuses(self, routine_id):
        return [run.status for run in await self.ledger(routine_id)]

    async def approval(self, run_id):
        return (await self.read(approvals.of_runs, [run_id]))[-1]

    async def posted(self, kind):
        """The destination and notice of each message of one kind, in order."""
        table = tables.outbox
        query = select(table.c.destination, table.c.notice).where(table.c.kind == kind).order_by(table.c.id)
        return await self.read(lambda tx: [tuple(row) for row in tx.run(query)])

    async def told(self, kind):
        return [destination for destination, _ in await self.posted(kind)]

    async def next_message(self, destination):
        return (await self.read(outbox.next_turn, f"slack:{destination}")).message

    async def send(self, destination):
        """Mark as sent all that may go now, and return the notices."""
        notices = []
        while message := await self.next_message(destination):
            await self.write(outbox.mark_sent, [(self.lease(f"slack:{destination}"), [message])])
            notices.append(message.notice)
        return notices

    def count(self, table):
        return self.read(lambda tx: tx.run(select(func.count()).select_from(table)).scalar_one())


def put_to_people(tx, entry, subject):
    journal.add(tx, entry)
    waiting.for_people(tx, entry.lease, entry.run_id, entry.step.number, subject, None)
