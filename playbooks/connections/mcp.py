"""The tools of an MCP server. The SDK takes a second and 40 MB to import, so that waits for the first use."""

import asyncio
import gc
import json
import re
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from functools import cache
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote

from playbooks.connections.hosts import PrivateHosts
from store.prose import well_formed

if TYPE_CHECKING:
    from playbooks.connections.mcp_link import Link

_SEPARATORS = re.compile(r"[\s/?&=:@#,;]+")
_SHORTEST_SECRET = 4


class McpFailed(Exception):
    """With a reason that an owner can act on. `maybe_sent` is False only when a call certainly never left."""

    def __init__(self, reason: str, maybe_sent: bool = True) -> None:
        super().__init__(reason)
        self.maybe_sent = maybe_sent


@dataclass(frozen=True, slots=True)
class Server:
    """A program to start or a URL. Any of its settings may hold a secret."""

    name: str
    command: tuple[str, ...] = field(default=(), repr=False)
    environment: Mapping[str, str] = field(default_factory=dict, repr=False)
    url: str | None = field(default=None, repr=False)
    headers: Mapping[str, str] = field(default_factory=dict, repr=False)
    private_hosts: PrivateHosts | None = field(default=None, repr=False)
    """None for a URL that the operator set."""

    def __post_init__(self) -> None:
        if bool(self.command) == bool(self.url):
            raise ValueError("An MCP server needs either a command or a URL.")

    def scrubbed(self, text: str) -> str:
        """The text without any of the settings, whole or in part: nothing here says which part is the secret."""
        url = self.url or ""
        settings = [*self.command[1:], *self.environment.values(), *self.headers.values(), url, unquote(url)]
        parts = {part for setting in settings for part in (setting, *_SEPARATORS.split(setting))}
        secrets = sorted((part for part in parts if len(part) >= _SHORTEST_SECRET), key=len, reverse=True)
        return re.sub("|".join(map(re.escape, secrets)), "[secret]", text) if secrets else text


@dataclass(frozen=True, slots=True)
class Offered:
    name: str
    description: str
    schema: dict[str, Any]


class Session:
    """Use it from any task, and close it. `seconds` bounds each use, connecting included.

    A failure or a cancellation ends the connection, and the next use makes another. No call is ever sent again.
    """

    def __init__(self, server: Server, *, seconds: float, most_bytes: int) -> None:
        self.server, self.seconds = server, seconds
        self._most_bytes = most_bytes
        self._links: list[Link] = []
        self._closed = False

    async def tools(self) -> list[Offered]:
        async with self._linked(_Progress()) as link:
            return await link.tools()

    async def call(self, name: str, arguments: Mapping[str, Any]) -> dict[str, Any]:
        """`text` and `data`, or the tool's own `error`, as the server gave them."""
        encodable = json.loads(well_formed(json.dumps(dict(arguments), ensure_ascii=False)))
        progress = _Progress()
        async with self._linked(progress) as link:
            await link.prepare()
            progress.sent = True
            return await link.call(well_formed(name), encodable)

    async def close(self) -> None:
        """If this is cancelled, the server is still ended."""
        self._closed = True
        for link in self._links:
            link.end()
        if self._links:
            await asyncio.wait([link.task for link in self._links])

    @asynccontextmanager
    async def _linked(self, progress: "_Progress") -> AsyncIterator["Link"]:
        new_link = await asyncio.to_thread(_load)
        if self._closed:
            raise McpFailed(f"The connection to the MCP server {self.server.name} is closed.", maybe_sent=False)
        if not self._links or self._links[-1].spent:
            self._links = [link for link in self._links if not link.task.done()]
            self._links.append(new_link(self.server, self._most_bytes))
        link = self._links[-1]
        try:
            with link.in_use():
                async with asyncio.timeout(self.seconds):
                    yield link
        except TimeoutError:
            reason = f"The MCP server {self.server.name} did not answer within {self.seconds:g} seconds."
            raise McpFailed(reason, progress.sent) from None
        except Exception as error:  # an answer that is not in the protocol can raise anything, and quote anything
            raise link.failure(error, progress.sent) from None


@dataclass(slots=True)
class _Progress:
    sent: bool = False


@cache
def _load() -> type["Link"]:
    # As for the model's library: each collection during the import would stop every thread.
    gc.disable()
    try:
        from playbooks.connections.mcp_link import Link

        return Link
    finally:
        gc.freeze()
        gc.enable()
