"""The connection of PgQueuer's manager. On a plain one, a manager outlives the connection and then does nothing."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any, Self, TypeVar

import asyncpg
from pgqueuer import AsyncpgDriver
from pgqueuer.core.tm import TaskManager
from pgqueuer.ports.driver import NotifyCallback

from store.engines import connect

Result = TypeVar("Result")

_RETRY_SECONDS = 0.5


class Line:
    """A PgQueuer driver that waits an outage out, so that its jobs' heartbeats go on afterwards."""

    def __init__(self, url: str) -> None:
        self._url = url
        self.shutdown = asyncio.Event()
        self._connection: Any = None
        self._listeners: dict[str, NotifyCallback] = {}
        self._turn = asyncio.Lock()

    async def fetch(self, query: str, *args: object) -> list[dict[str, object]]:
        return await self._until_answered(lambda driver: driver.fetch(query, *args)) or []

    async def execute(self, query: str, *args: object) -> str:
        return await self._until_answered(lambda driver: driver.execute(query, *args)) or ""

    async def notify(self, channel: str, payload: str) -> None:
        await self._until_answered(lambda driver: driver.notify(channel, payload))

    async def add_listener(self, channel: str, callback: NotifyCallback) -> None:
        await self._until_answered(lambda driver: driver.add_listener(channel, callback))
        self._listeners[channel] = callback

    async def remove_listener(self, channel: str, callback: NotifyCallback) -> None:
        self._listeners.pop(channel, None)

    @property
    def tm(self) -> TaskManager:
        return TaskManager()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        pass

    def hang_up(self) -> None:
        if self._connection:
            self._connection.terminate()
            self._connection = None

    async def _until_answered(self, ask: Callable[[AsyncpgDriver], Awaitable[Result]]) -> Result | None:
        """A dequeue that is repeated may leave its first jobs without heartbeats, and then they are handed on.

        So are the jobs of a node that stops during an outage, which is why it can drop what it had left to say.
        """
        async with self._turn:
            while True:
                try:
                    return await ask(await self._driver())
                except (OSError, asyncpg.PostgresError, asyncpg.InterfaceError, asyncpg.InternalClientError):
                    self.hang_up()
                    if self.shutdown.is_set():
                        return None
                    await asyncio.sleep(_RETRY_SECONDS)

    async def _driver(self) -> AsyncpgDriver:
        if self._connection is None:
            self._connection = await connect(self._url)
            # A job is enqueued durably. If its pick-up or its end is lost, that only makes it come round again.
            await self._connection.execute("SET synchronous_commit = off")
            for channel, callback in self._listeners.items():
                await AsyncpgDriver(self._connection).add_listener(channel, callback)
        return AsyncpgDriver(self._connection)
