"""Both ends of HTTP with as little work as can be, since they share two cores with what they measure."""

import asyncio
import json
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from urllib.parse import urlsplit

_PADDING = [{"name": f"field-{n}", "text": "words " * 12} for n in range(10)]


async def _next_message(reader: asyncio.StreamReader) -> tuple[bytes, bytes]:
    head = await reader.readuntil(b"\r\n\r\n")
    length = head.lower().partition(b"content-length:")[2].partition(b"\r")[0]
    return head.partition(b"\r")[0], await reader.readexactly(int(length or 0))


class Receiver:
    """Notes when each result's text first arrives."""

    def __init__(self) -> None:
        self.url = ""
        self.arrivals: dict[str, float] = {}

    async def answer(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with suppress(asyncio.IncompleteReadError, ConnectionError):
            while body := (await _next_message(reader))[1]:
                self.arrivals.setdefault(json.loads(body)["text"], time.perf_counter())
                writer.write(b"HTTP/1.1 204 No Content\r\n\r\n")
        writer.close()

    async def has(self, count: int) -> None:
        async with asyncio.timeout(180):
            while len(self.arrivals) < count:  # noqa: ASYNC110
                await asyncio.sleep(0.01)


@asynccontextmanager
async def receiving() -> AsyncIterator[Receiver]:
    receiver = Receiver()
    server = await asyncio.start_server(receiver.answer, "127.0.0.1", 0, backlog=1024)
    receiver.url = f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}/results"
    try:
        yield receiver
    finally:
        server.close()


class Sender:
    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._reader, self._writer = reader, writer

    @classmethod
    async def to(cls, url: str) -> "Sender":
        return cls(*await asyncio.open_connection(urlsplit(url).hostname, urlsplit(url).port))

    async def send(self, path: str, token: str, number: int) -> None:
        """A webhook of about 1 KB."""
        body = json.dumps({"n": number, "fields": _PADDING})
        head = f"POST {path} HTTP/1.1\r\nHost: bench\r\nAuthorization: Bearer {token}\r\nContent-Type: application/json"
        self._writer.write(f"{head}\r\nContent-Length: {len(body)}\r\n\r\n{body}".encode())
        status, _ = await _next_message(self._reader)
        assert b" 200 " in status, status

    def close(self) -> None:
        self._writer.close()
