"""Several nodes on one PostgreSQL: in this process, or as processes that can be killed and frozen."""

import asyncio
import signal
from contextlib import AsyncExitStack

import asyncpg

from store.engines import APPLICATION
from tests.scripted import Site
from tests.service.process import serving
from tests.service.rig import API_TOKEN, Rig, Users, eventually

# A node judges the others' heartbeats by its own setting. With this one it takes nothing from a node that is only slow.
NEVER = "1h"
SOON = "2s"
PATIENCE = 60

_NOTE_FINISHES = """
CREATE TABLE finishes ();
CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql
    AS 'BEGIN INSERT INTO finishes DEFAULT VALUES; RETURN NULL; END';
CREATE TRIGGER noted AFTER DELETE ON pgqueuer WHEN (pg_backend_pid() IN ({})) EXECUTE FUNCTION note();
"""


class SlowSite(Site):
    """Its first answers wait until they are let go."""

    def __init__(self, pages):
        super().__init__(pages)
        self._held = []

    def hold_next(self):
        self._held.append(release := asyncio.Event())
        return release

    async def _answer(self, request):
        if self._held:
            await self._held.pop(0).wait()
        return await super()._answer(request)


class Nodes:
    """They share the first rig's settings and clock."""

    def __init__(self, first, folder):
        self._first, self._folder = first, folder
        self._stack, self._processes = AsyncExitStack(), AsyncExitStack()
        self.url = first.settings["database_url"]

    async def __aenter__(self):
        self.sql = await self.connect()
        return self

    async def __aexit__(self, *_):
        await self._processes.aclose()  # first, since a frozen one may be in the others' way
        await self._stack.aclose()

    async def connect(self):
        connection = await asyncpg.connect(self.url)
        self._stack.callback(connection.terminate)
        return connection

    async def start(self, name, takeover=NEVER, **settings):
        node = Rig(self._first.slack, self._first.clock, **self._settings(name, takeover) | settings)
        self._stack.push_async_callback(node.stop)
        await node.start()
        return node

    async def spawn(self, name):
        node, settings = Users(self._first.slack), self._settings(name, NEVER)
        running = serving(self._folder, watchbill_api_token=API_TOKEN, **settings)
        node.process, node.url = await self._processes.enter_async_context(running)
        return node

    async def jobs(self):
        return [row["id"] for row in await self.sql.fetch("SELECT id FROM pgqueuer ORDER BY id")]

    async def busy_with(self, count):
        """The jobs, once only that many are left."""

        async def probe():
            return len(await self.jobs()) == count

        await eventually(probe, PATIENCE)
        return await self.jobs()

    async def freeze(self, node):
        """Stop the only node, in the middle of its only job."""
        await self.busy_with(1)
        query = "SELECT pid FROM pg_stat_activity WHERE application_name = $1 AND datname = current_database()"
        pids = [str(row["pid"]) for row in await self.sql.fetch(query, APPLICATION)]
        await self.sql.execute(_NOTE_FINISHES.format(", ".join(pids)))
        node.process.send_signal(signal.SIGSTOP)

    async def thaw(self, node):
        """Return once it has done all that it will about that job, and has told the queue so."""
        node.process.send_signal(signal.SIGCONT)
        await eventually(lambda: self.sql.fetchval("SELECT count(*) FROM finishes"), PATIENCE)

    def _settings(self, name, takeover):
        own = {"watchbill_node": name, "watchbill_takeover": takeover, "watchbill_data_dir": self._folder / name}
        return self._first.settings | own
