"""A command's only way out: an HTTP proxy on a Unix socket, which keeps off private addresses after DNS."""

import asyncio
import tempfile
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from urllib.parse import urlsplit

from playbooks.connections.addresses import permitted
from playbooks.connections.hosts import PrivateHosts, canonical_host
from playbooks.connections.outbound import Refused
from playbooks.limits import KB

MOST_CONNECTIONS = 128
CONNECT_SECONDS = 10

_Streams = tuple[asyncio.StreamReader, asyncio.StreamWriter]


@asynccontextmanager
async def proxy(private_hosts: PrivateHosts, refusals: set[str]) -> AsyncIterator[Path]:
    """It notes the first few `refusals`, since most programs do not show what a proxy said."""
    tasks: set[asyncio.Task[None]] = set()

    def accept(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        if len(tasks) >= MOST_CONNECTIONS:
            writer.transport.abort()
            return
        task = asyncio.create_task(_serve(reader, writer, private_hosts, refusals))
        tasks.add(task)
        task.add_done_callback(tasks.discard)
        task.add_done_callback(lambda _: writer.transport.abort())

    # Not beside the checkout: a socket's path has at most 107 bytes.
    with tempfile.TemporaryDirectory(prefix="watchbill-") as folder:
        path = Path(folder, "proxy")
        server = await asyncio.start_unix_server(accept, path)
        try:
            yield path
        finally:
            server.close()
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)


async def _serve(
    reader: asyncio.StreamReader, writer: asyncio.StreamWriter, private_hosts: PrivateHosts, refusals: set[str]
) -> None:
    try:
        host, port, request = _read_request(await reader.readuntil(b"\r\n\r\n"))
        far_reader, far_writer = await _dial(await permitted(host, port, private_hosts), port)
    except Refused as refusal:
        if len(refusals) < 5:
            refusals.add(str(refusal))
        writer.write(_answer("403 Forbidden", str(refusal)))
    except (ValueError, EOFError, asyncio.LimitOverrunError):
        writer.write(_answer("400 Bad Request", "This proxy takes CONNECT, and requests for http:// addresses."))
    except OSError:
        writer.write(_answer("502 Bad Gateway", "The host could not be reached."))
    else:
        try:
            if request:
                far_writer.write(request)
            else:
                writer.write(b"HTTP/1.1 200 Connection established\r\n\r\n")
            await asyncio.gather(_copy(reader, far_writer), _copy(far_reader, writer))
        finally:
            far_writer.transport.abort()
    writer.close()
    with suppress(OSError):
        await writer.wait_closed()


def _read_request(head: bytes) -> tuple[str, int, bytes | None]:
    """The host, the port, and what to send there first, which for a tunnel is nothing."""
    first, *headers = head.decode("latin-1").split("\r\n")[:-2]
    method, target, version = first.split(" ")
    url = urlsplit(f"//{target}" if method == "CONNECT" else target)
    host = canonical_host(url.hostname or "")
    if method == "CONNECT":
        return host, url.port or 443, None
    if url.scheme != "http":
        raise ValueError(url.scheme)
    path = (url.path or "/") + (f"?{url.query}" if url.query else "")
    kept = [header for header in headers if not header.lower().startswith(("proxy-", "connection:", "keep-alive:"))]
    # One request to a connection, since the next may be for another host.
    lines = [f"{method} {path} {version}", *kept, "Connection: close", "", ""]
    return host, url.port or 80, "\r\n".join(lines).encode("latin-1")


async def _dial(addresses: list[str], port: int) -> _Streams:
    for address in addresses:
        with suppress(OSError):
            return await asyncio.wait_for(asyncio.open_connection(address, port), CONNECT_SECONDS)
    raise ConnectionError


async def _copy(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    try:
        while chunk := await reader.read(64 * KB):
            writer.write(chunk)
            await writer.drain()
        writer.write_eof()
    except (OSError, RuntimeError):  # uvloop raises the second for a connection that has closed
        writer.transport.abort()


def _answer(status: str, text: str) -> bytes:
    return f"HTTP/1.1 {status}\r\nContent-Type: text/plain\r\nConnection: close\r\n\r\n{text}\n".encode()
