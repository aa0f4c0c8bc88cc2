"""One connection to an MCP server, through the SDK."""

import asyncio
import logging
import socket
import ssl
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import version
from typing import Any

import anyio
import httpx2
from mcp import Client, MCPError, types
from mcp.shared.exceptions import ConnectionClosedError

from playbooks.connections import guarded
from playbooks.connections.mcp import McpFailed, Offered, Server
from playbooks.connections.mcp_transports import Fault, over_http, over_stdio, too_large

# The SDK logs what a server sent when it cannot parse it, and that may hold a secret.
for _logger in ("mcp", "client"):
    logging.getLogger(_logger).setLevel(logging.CRITICAL + 1)

MOST_PAGES = 100

_WATCHBILL = types.Implementation(name="Watchbill", version=version("watchbill"))


class Link:
    """The SDK must be entered and left in one task, so each connection has a task of its own."""

    def __init__(self, server: Server, most_bytes: int) -> None:
        self._server, self._most_bytes = server, most_bytes
        self.spent = False
        self._users = 0
        self._listed = False
        self._client: Client | None = None
        self._cause: Exception | None = None
        self._settled = asyncio.Event()
        self._scope = anyio.CancelScope()
        self.task = asyncio.create_task(self._hold())

    def end(self) -> None:
        self.spent = True
        self._scope.cancel()

    @contextmanager
    def in_use(self) -> Iterator[None]:
        """One failed use spends the link, but the others that are under way finish first."""
        self._users += 1
        try:
            yield
        except BaseException:
            self.spent = True
            raise
        finally:
            self._users -= 1
            if self.spent and not self._users:
                self.end()

    async def tools(self) -> list[Offered]:
        client = await self._connected()
        offered: dict[str, Offered] = {}
        cursor, size = None, 0
        for _ in range(MOST_PAGES):
            page = await client.list_tools(cursor=cursor)
            size += len(page.model_dump_json(exclude_unset=True))
            if size > self._most_bytes:
                raise too_large(self._most_bytes)
            offered |= {tool.name: Offered(tool.name, tool.description or "", tool.input_schema) for tool in page.tools}
            if not (cursor := page.next_cursor):
                self._listed = True
                return list(offered.values())
        raise Fault(f"lists more than {MOST_PAGES} pages of tools.")

    async def prepare(self) -> None:
        """All that comes before a call."""
        await self._connected()
        # A tool's schema can ask for some arguments to be sent as headers too.
        if self._server.url and not self._listed:
            await self.tools()

    async def call(self, name: str, arguments: dict[str, Any]) -> dict[str, Any]:
        client = await self._connected()
        try:
            # Not `client.call_tool`, which sends the call again when the server asks it to.
            result = await client.session.call_tool(name, arguments, allow_input_required=True)
        except MCPError as error:
            if error.code == types.INVALID_PARAMS:  # an unknown tool or bad arguments, which the caller can mend
                return {"error": error.message}
            raise
        if not isinstance(result, types.CallToolResult):
            return {"error": "The tool asked for more input, which Watchbill does not give to MCP servers."}
        text = "\n".join(map(_as_text, result.content))
        if result.is_error:
            return {"error": text or "The tool failed and gave no reason."}
        return {"text": text, "data": result.structured_content}

    def failure(self, error: Exception, sent: bool) -> McpFailed:
        causes = [*_causes(error)]
        # A GET that fails to connect was only trying to pick up the answer to a call that had left.
        never_left = any(
            isinstance(cause, httpx2.ConnectError | httpx2.ConnectTimeout) and cause.request.method == "POST"
            for cause in causes
        )
        if self._cause and isinstance(error, ConnectionClosedError):
            causes += _causes(self._cause)
        return McpFailed(f"The MCP server {self._server.name} {self._explain(causes)}", sent and not never_left)

    def _explain(self, causes: list[BaseException]) -> str:
        """Only the words of a `Fault` and a `Private` are ours. Any others may quote a secret."""
        for cause in causes:
            match cause:
                case Fault():
                    return str(cause)
                case guarded.Private():
                    return f"was not contacted: {cause}"
                case socket.gaierror():
                    return "could not be reached: no address was found for its host."
                case ssl.SSLCertVerificationError():
                    return "has a TLS certificate that is not trusted, has expired or is for another name."
        for cause in causes:
            match cause:
                case httpx2.ConnectError() | httpx2.ConnectTimeout():
                    return "did not accept a connection. Check its URL, and that it is running."
                case httpx2.InvalidURL() | httpx2.UnsupportedProtocol() | httpx2.LocalProtocolError() | UnicodeError():
                    return "has a URL or a header that cannot be sent. Connect it again."
        match causes[0]:
            case ConnectionClosedError() | httpx2.RequestError():
                return "had not answered when the connection ended."
            case MCPError(code=code, message=message) if code != types.PARSE_ERROR:
                return f"answered with an error: {self._server.scrubbed(message)[:400].rstrip('.')}."
        return "gave an answer that is not valid MCP."

    async def _connected(self) -> Client:
        await self._settled.wait()
        if self._client is None:
            raise self._cause or Fault("was disconnected before it had answered.")
        return self._client

    async def _hold(self) -> None:
        server, most_bytes = self._server, self._most_bytes
        try:
            opening = over_http(server, most_bytes) if server.url else over_stdio(server, most_bytes, self._lost)
            async with opening as transport:
                with self._scope:
                    # With no callbacks, the server is offered no sampling, roots or elicitation. Checking a result
                    # against its schema would run the server's regular expressions on the loop.
                    async with Client(
                        transport, client_info=_WATCHBILL, cache=None, validate_tool_results=False
                    ) as self._client:
                        self._settled.set()
                        await anyio.sleep_forever()
        except Exception as error:
            self._cause = self._cause or error
        finally:
            self.spent, self._client = True, None
            self._settled.set()

    def _lost(self, fault: Fault) -> None:
        self._cause = self._cause or fault
        self.end()


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    """Outermost first."""
    if isinstance(error, BaseExceptionGroup):
        for member in error.exceptions:
            yield from _causes(member)
    elif error is not None:
        yield error
        # The HTTP library hides the cause of a failed connection, but leaves it as the context.
        yield from _causes(error.__cause__ or (error.__context__ if error.__suppress_context__ else None))


def _as_text(block: types.ContentBlock) -> str:
    match block:
        case types.TextContent(text=text) | types.EmbeddedResource(resource=types.TextResourceContents(text=text)):
            return text
        case types.ResourceLink():
            return f"{block.name} ({block.uri})"
        case types.EmbeddedResource():
            return f"[{block.resource.mime_type or 'a file'}: not text]"
        case _:
            return f"[{block.mime_type}: not text]"
