"""Carries payloads to the bot, by signed HTTP or Socket Mode, and brings back its acks."""

import asyncio
import hashlib
import hmac
import json
import secrets
import time
from collections.abc import Coroutine, Iterable
from contextlib import suppress
from typing import Any
from urllib.parse import urlencode

import aiohttp
from aiohttp import web

from bot.local import cast
from bot.local.errors import Json, NotAcknowledged


class Undelivered(NotAcknowledged):
    """`reason` is the word that Slack puts on a retry."""

    def __init__(self, reason: str, explanation: str, *, wants_retry: bool = True) -> None:
        super().__init__(explanation)
        self.reason = reason
        self.wants_retry = wants_retry


async def close_sockets(sockets: Iterable[web.WebSocketResponse]) -> None:
    """Say goodbye, without waiting long for a peer that does not answer."""
    with suppress(TimeoutError):
        async with asyncio.timeout(0.25):
            await asyncio.gather(*(socket.close(code=aiohttp.WSCloseCode.GOING_AWAY) for socket in list(sockets)))


class Transport:
    def __init__(self) -> None:
        self.signing_secret = secrets.token_hex(16)
        self.events_url: str | None = None
        self.ack_seconds = 3.0
        self.retry_delays: tuple[float, ...] = (0, 60, 300)
        self._client: aiohttp.ClientSession | None = None
        self._sockets: list[web.WebSocketResponse] = []
        self._socket_opened = asyncio.Event()
        self._awaited_acks: dict[str, asyncio.Future[Json]] = {}
        self._background: set[asyncio.Task[None]] = set()

    async def send(self, kind: str, payload: Json, retry: tuple[int, str] | None = None) -> Json:
        """`kind` is the envelope's type in Socket Mode. Returns the body of the ack."""
        try:
            async with asyncio.timeout(self.ack_seconds):
                if self.events_url:
                    return await self._post(self.events_url, kind, payload, retry)
                return await self._send_envelope(kind, payload, retry)
        except TimeoutError:
            raise Undelivered("http_timeout", f"The bot did not answer within {self.ack_seconds:g} seconds.") from None
        except (aiohttp.ClientError, ConnectionError) as error:
            raise Undelivered("connection_failed", f"The bot could not be reached: {error}") from error

    async def send_event(self, payload: Json) -> None:
        """Raises if the first attempt fails. The retries go on regardless."""
        try:
            await self.send("events_api", payload)
        except Undelivered as failure:
            self._in_background(self._retry(payload, failure))
            raise

    def send_event_later(self, payload: Json) -> None:
        async def deliver() -> None:
            with suppress(Undelivered):
                await self.send_event(payload)

        self._in_background(deliver())

    async def serve_socket(self, request: web.Request) -> web.WebSocketResponse:
        socket = web.WebSocketResponse()
        await socket.prepare(request)
        self._sockets.append(socket)
        try:
            hello = {"type": "hello", "num_connections": len(self._sockets), "connection_info": {"app_id": cast.APP}}
            await socket.send_json(hello)
            self._socket_opened.set()
            async for frame in socket:
                if frame.type is aiohttp.WSMsgType.TEXT:
                    self._take_ack(frame.data)
        finally:
            self._sockets.remove(socket)
        return socket

    async def hang_up(self) -> None:
        await close_sockets(self._sockets)

    async def close(self) -> None:
        while self._background:
            for task in self._background:
                task.cancel()
            await asyncio.wait(self._background)
        if self._client:
            await self._client.close()
            self._client = None

    def _in_background(self, work: Coroutine[Any, Any, None]) -> None:
        task = asyncio.create_task(work)
        self._background.add(task)
        task.add_done_callback(self._background.discard)

    async def _retry(self, payload: Json, failure: Undelivered) -> None:
        for attempt, delay in enumerate(self.retry_delays, start=1):
            if not failure.wants_retry:
                return
            await asyncio.sleep(delay)
            try:
                await self.send("events_api", payload, (attempt, failure.reason))
            except Undelivered as again:
                failure = again
            else:
                return

    async def _post(self, url: str, kind: str, payload: Json, retry: tuple[int, str] | None) -> Json:
        if kind == "events_api":
            body, content_type = json.dumps(payload), "application/json"
        else:
            form = payload if kind == "slash_commands" else {"payload": json.dumps(payload)}
            body, content_type = urlencode(form, errors="replace"), "application/x-www-form-urlencoded"
        # The real time, not the workspace's clock: Bolt compares it with its own.
        stamp = str(int(time.time()))
        digest = hmac.new(self.signing_secret.encode(), f"v0:{stamp}:{body}".encode(), hashlib.sha256).hexdigest()
        headers = {
            "Content-Type": content_type,
            "X-Slack-Request-Timestamp": stamp,
            "X-Slack-Signature": f"v0={digest}",
        }
        if retry:
            headers |= {"X-Slack-Retry-Num": str(retry[0]), "X-Slack-Retry-Reason": retry[1]}
        # A kept-alive connection would go stale when the bot restarts.
        self._client = self._client or aiohttp.ClientSession(connector=aiohttp.TCPConnector(force_close=True))
        async with self._client.post(url, data=body, headers=headers, allow_redirects=False) as response:
            answer = await response.text()
        if response.status != 200:
            explanation = f"The bot answered with HTTP {response.status}. {answer[:200]}".strip()
            raise Undelivered("http_error", explanation, wants_retry=response.headers.get("X-Slack-No-Retry") != "1")
        with suppress(ValueError):
            if isinstance(parsed := json.loads(answer), dict):
                return parsed
        return {"text": answer} if answer else {}

    async def _send_envelope(self, kind: str, payload: Json, retry: tuple[int, str] | None) -> Json:
        while not self._sockets:
            self._socket_opened.clear()
            await self._socket_opened.wait()
        envelope_id = secrets.token_hex(16)
        envelope: Json = {"envelope_id": envelope_id, "type": kind, "payload": payload}
        envelope["accepts_response_payload"] = kind != "events_api"
        if kind == "events_api":
            envelope |= {"retry_attempt": retry[0] if retry else 0, "retry_reason": "timeout" if retry else ""}
        ack = self._awaited_acks[envelope_id] = asyncio.Future[Json]()
        try:
            await secrets.choice(self._sockets).send_json(envelope)
            return await ack
        finally:
            del self._awaited_acks[envelope_id]

    def _take_ack(self, frame: str) -> None:
        with suppress(ValueError, KeyError, TypeError, asyncio.InvalidStateError):  # malformed, late or repeated
            ack = json.loads(frame)
            self._awaited_acks[ack["envelope_id"]].set_result(dict(ack.get("payload") or {}))
