"""A real store, dispatch and runner, with no Slack: messages stay in the outbox, where tests read them."""

import asyncio
import json
import time
from contextlib import AsyncExitStack
from dataclasses import dataclass
from itertools import count

from sqlalchemy import select

from playbooks.connections.hosts import PrivateHosts
from playbooks.connections.keyring import Keyring
from playbooks.connections.models import Models
from playbooks.connections.outbound import Outbound
from playbooks.kit import Kit
from playbooks.limits import Limits
from playbooks.runner import Runner
from playbooks.sandbox import Sandboxes
from store import approvals, decisions, journal, outbox, outcomes, queue, routines, runs, tables
from store.admit import Arrival, admit
from store.database import Database
from store.definition import Definition
from store.dispatch import dispatch_for
from store.events import Event

OWNER = "UOWNER"
KEY = "sk-stand-in-key-0123456789"


def event(body, content_type="application/json"):
    return Event({"content-type": content_type}, body if isinstance(body, bytes) else json.dumps(body).encode())


@dataclass
class Seen:
    id: int
    status: str
    result: str | None
    reason: str | None
    warnings: list
    tokens: int
    worked: float


class Rig:
    def __init__(self, location):
        self.account = None
        self.limits = Limits()
        self.private_hosts = "127.0.0.1"
        self.skew = 0
        self._location = location
        self._handles = count(1)
        self._stack = AsyncExitStack()
        self._committed = asyncio.Event()

    async def restart(self, **changes):
        """Stop as the service does, and open everything afresh on the same database."""
        await self.stop()
        vars(self).update(changes)
        self.database = await Database.open(self._location, lambda: time.time() + self.skew)
        self._stack.push_async_callback(self.database.close)
        self.database.after_commit(lambda _: self._committed.set())
        limits = self.limits
        private_hosts = PrivateHosts(self.private_hosts)
        outbound = Outbound(private_hosts, max_bytes=limits.page_bytes, seconds=limits.page_seconds)
        models = Models(self.account, private_hosts)
        sandboxes = Sandboxes(memory_bytes=limits.sandbox_bytes, output_bytes=limits.result_bytes)
        for part in (outbound, models, sandboxes):
            self._stack.push_async_callback(part.close)
        keyring = Keyring(self.database, None, None, models, private_hosts)
        runner = Runner(Kit(self.database, outbound, None, None, None, keyring, sandboxes, limits, None, None), "node")
        dispatch = dispatch_for(self.database, self._location, takeover_seconds=15)
        self._stack.push_async_callback(dispatch.stop)
        drains = {queue.SERIAL_LANE: runner.drain, queue.POOL_LANE: runner.drain_slot, outbox.SLACK_LANE: _leave}
        await dispatch.start(drains)

    async def stop(self):
        await self._stack.aclose()

    async def routine(self, playbook="Do the job.", **fields):
        definition = Definition(name="Job", playbook=playbook, owner=OWNER, deliver=["COPS"], **fields)
        return await self.database.write(routines.create, f"job-{next(self._handles)}", definition, OWNER, None)

    async def fire(self, routine, event=None, **fields):
        return (await self.database.write_item(admit, Arrival(routine, "manual", event, **fields))).run_id

    async def run(self, playbook="Do the job.", event=None, **fields):
        return await self.settled(await self.fire(await self.routine(playbook, **fields), event))

    async def settled(self, run_id):
        """The run, once it has ended or waits for a person."""
        async with asyncio.timeout(60):
            while True:
                self._committed.clear()
                run = await self.database.read(runs.get, run_id)
                if run.status not in ("queued", "running"):
                    result = (await self.database.read(runs.results, [run_id])).get(run_id)
                    return Seen(run.id, run.status, result, run.reason, run.warnings or [], run.tokens, run.worked)
                await self._committed.wait()

    async def request(self, run):
        return (await self.database.read(approvals.of_runs, [run.id]))[-1]

    async def approve(self, run, answer=None):
        await self.database.write(decisions.approve, (await self.request(run)).id, OWNER, answer)

    async def reject(self, run):
        await self.database.write(decisions.reject, (await self.request(run)).id, OWNER)

    async def cancel(self, run_id):
        await self.database.write(outcomes.cancel, [run_id], OWNER, "Cancelled.")

    async def steps(self, run):
        return await self.database.read(journal.load, run.id)

    async def notices(self, kind):
        query = select(tables.outbox.c.notice).order_by(tables.outbox.c.id)
        found = await self.database.read(lambda tx: list(tx.run(query).scalars()))
        return [notice for notice in found if notice.kind == kind]

    async def delivered(self):
        return [notice.prose.text for notice in await self.notices("result")]


async def _leave(lease):
    pass
