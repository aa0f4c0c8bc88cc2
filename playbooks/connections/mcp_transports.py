"""How messages reach an MCP server and come back. The SDK's own transports would hold an answer of any size."""

import asyncio
import json
import os
import signal
import subprocess
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from functools import partial
from tempfile import TemporaryDirectory

import anyio
import httpx2
from anyio.abc import Process
from anyio.streams.buffered import BufferedByteReceiveStream
from anyio.streams.memory import MemoryObjectReceiveStream, MemoryObjectSendStream
from mcp import types
from mcp.client import Transport
from mcp.client._transport import TransportStreams
from mcp.client.stdio import get_default_environment
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.message import SessionMessage

from playbooks.connections import guarded
from playbooks.connections.mcp import Server
from store.prose import well_formed

_PROBE = "server/discover"
_SECONDS_TO_CONNECT = 10
_SECONDS_TO_EXIT = 2


class Fault(httpx2.RequestError):
    """What the server did, in words that follow its name. The SDK hands this type on to the call that met it."""


def too_large(most_bytes: int) -> Fault:
    return Fault(f"gave an answer over the limit of {most_bytes:,} bytes. Ask it for less.")


@asynccontextmanager
async def over_http(server: Server, most_bytes: int) -> AsyncIterator[Transport]:
    client = await asyncio.to_thread(
        guarded.client,
        server.private_hosts,
        # Bytes are counted as they arrive, so none may be compressed.
        headers={"User-Agent": "Watchbill", **server.headers, "Accept-Encoding": "identity"},
        timeout=httpx2.Timeout(None, connect=_SECONDS_TO_CONNECT),
        event_hooks={"response": [partial(_check, most_bytes)]},
    )
    async with client:
        yield streamable_http_client(
            server.url or "", http_client=client, max_sse_event_size=None, keep_open_on_network_error=True
        )


async def _check(most_bytes: int, response: httpx2.Response) -> None:
    assert isinstance(response.stream, httpx2.AsyncByteStream)
    response.stream = _Bounded(response.stream, most_bytes)
    status = response.status_code
    if response.has_redirect_location:  # the SDK would follow it, and so send a call twice
        raise Fault("redirects to another URL. Connect it by that one, which may differ only by a final slash.")
    if response.headers.get("Content-Encoding", "identity").lower() != "identity":
        raise Fault("compressed its answer, though it was asked not to.")
    # An older server may refuse the opening probe in any way. The SDK then tries the older handshake.
    if status < 400 or response.request.method != "POST" or response.request.headers.get("Mcp-Method") == _PROBE:
        return
    if status in (401, 403):
        raise Fault(f"answered {status}. Ask an admin to check its credential.")
    if status == 404:
        raise Fault("answered 404. Check its URL, unless it has just restarted.")
    # A 400 in JSON holds the protocol's own error.
    if status != 400 or not response.headers.get("Content-Type", "").startswith("application/json"):
        raise Fault(f"answered {status}.")


class _Bounded(httpx2.AsyncByteStream):
    def __init__(self, stream: httpx2.AsyncByteStream, most_bytes: int) -> None:
        self._stream, self._most_bytes = stream, most_bytes

    async def __aiter__(self) -> AsyncIterator[bytes]:
        size = 0
        async for chunk in self._stream:
            size += len(chunk)
            if size > self._most_bytes:
                raise too_large(self._most_bytes)
            yield chunk

    async def aclose(self) -> None:
        await self._stream.aclose()


@asynccontextmanager
async def over_stdio(server: Server, most_bytes: int, lost: Callable[[Fault], None]) -> AsyncIterator[Transport]:
    # Many servers load the `.env` of the directory that they start in, and ours holds the bot's tokens.
    with TemporaryDirectory(prefix="watchbill-mcp-", ignore_cleanup_errors=True) as directory:
        try:
            process = await anyio.open_process(
                server.command,
                env={**get_default_environment(), **server.environment},
                cwd=directory,
                stderr=subprocess.DEVNULL,
                start_new_session=True,
            )
        except (OSError, ValueError) as error:
            why = getattr(error, "strerror", None) or "its command or environment is not valid"
            raise Fault(f"could not be started: {why}. Its program must be on PATH or have a full path.") from None
        try:
            yield _piped(process, most_bytes, lost)
        finally:
            await _end(process)


@asynccontextmanager
async def _piped(process: Process, most_bytes: int, lost: Callable[[Fault], None]) -> AsyncIterator[TransportStreams]:
    heard, incoming = anyio.create_memory_object_stream[SessionMessage | Exception]()
    outgoing, to_say = anyio.create_memory_object_stream[SessionMessage]()
    with heard, incoming, outgoing, to_say:
        async with anyio.create_task_group() as pipes:
            pipes.start_soon(_read, process, heard, most_bytes, lost)
            pipes.start_soon(_write, process, to_say)
            yield incoming, outgoing
            pipes.cancel_scope.cancel()


async def _read(
    process: Process,
    heard: MemoryObjectSendStream[SessionMessage | Exception],
    most_bytes: int,
    lost: Callable[[Fault], None],
) -> None:
    assert process.stdout
    lines = BufferedByteReceiveStream(process.stdout)
    with suppress(anyio.DelimiterNotFound):
        try:
            while len(line := await lines.receive_until(b"\n", most_bytes + 1)) <= most_bytes:
                # Servers print banners and logs here too, though they should not.
                with suppress(ValueError, RecursionError):
                    await heard.send(_parsed(line))
        except (anyio.IncompleteRead, anyio.BrokenResourceError):
            with anyio.move_on_after(_SECONDS_TO_EXIT):
                await process.wait()
            status = "" if process.returncode is None else f" with status {process.returncode}"
            return lost(Fault(f"stopped{status}. An operator can run its command by hand to see why."))
    return lost(too_large(most_bytes))


def _parsed(line: bytes) -> SessionMessage:
    try:
        message = types.jsonrpc_message_adapter.validate_json(line, by_name=False)
    except ValueError:  # JavaScript that shortens a string can leave half a surrogate pair
        mended = well_formed(json.dumps(json.loads(line.decode(errors="replace")), ensure_ascii=False))
        message = types.jsonrpc_message_adapter.validate_json(mended, by_name=False)
    return SessionMessage(message)


async def _write(process: Process, to_say: MemoryObjectReceiveStream[SessionMessage]) -> None:
    assert process.stdin
    async for each in to_say:
        with suppress(anyio.BrokenResourceError, anyio.ClosedResourceError, OSError):  # the reader says why
            await process.stdin.send(each.message.model_dump_json(by_alias=True, exclude_unset=True).encode() + b"\n")


async def _end(process: Process) -> None:
    """End of input, then SIGTERM, then SIGKILL. The last is always sent, for whatever the server started."""
    assert process.stdin
    try:
        with anyio.move_on_after(_SECONDS_TO_EXIT), suppress(anyio.BrokenResourceError, OSError):
            await process.stdin.aclose()
            await process.wait()
        _signal(process, signal.SIGTERM)
        with anyio.move_on_after(_SECONDS_TO_EXIT):
            await process.wait()
    finally:
        _signal(process, signal.SIGKILL)
        with anyio.move_on_after(_SECONDS_TO_EXIT):
            await process.aclose()


def _signal(process: Process, number: signal.Signals) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, number)
