"""`POST /hooks/HANDLE`: verify, store, and only then answer."""

import asyncio
from contextlib import nullcontext

from aiohttp import web
from aiohttp.http import HttpProcessingError

from bot.web.answers import error
from playbooks.limits import Limits, size_in_words
from store.admit import Admitted
from store.prose import well_formed
from triggers.senders import Forged
from triggers.webhooks import Hook, Webhooks

_BODIES_IN_FLIGHT = 4  # of the largest size; smaller ones share the same room
_ALWAYS_TAKEN = 32_000  # so that one sender's large bodies do not shut out everyone's alerts
_BODY_SECONDS = 120
_REQUESTS_IN_FLIGHT = 2000


class _Unwelcome(Exception):
    """With a status and a reason."""


class _NoRoom(Exception):
    pass


class Hooks:
    def __init__(self, webhooks: Webhooks, limits: Limits) -> None:
        self._webhooks, self._limits = webhooks, limits
        self._room = _BODIES_IN_FLIGHT * limits.webhook_bytes
        self._in_flight = 0

    async def receive(self, request: web.Request) -> web.Response:
        if self._in_flight >= _REQUESTS_IN_FLIGHT:  # not even the inbox hears of it, since that would wait too
            return error(503, "Requests are arriving faster than they can be stored.")
        self._in_flight += 1
        try:
            return await self._receive(request)
        finally:
            self._in_flight -= 1

    async def _receive(self, request: web.Request) -> web.Response:
        hook = await self._webhooks.find(request.match_info["handle"])
        if hook is None:
            return _no_such_routine()
        try:
            return await self._take(hook, request)
        except Forged as forgery:
            status, reason = 401, str(forgery)
        except _NoRoom:  # answered at once, as above, since a request that waits holds its buffers
            return error(503, "Too many large bodies are arriving at once.")
        except _Unwelcome as refusal:
            status, reason = refusal.args
        await self._webhooks.refuse(hook, reason)
        return error(status, reason)

    async def _take(self, hook: Hook, request: web.Request) -> web.Response:
        headers = {name.lower(): well_formed(value) for name, value in request.headers.items()}
        token = request.query.get("token")
        hook.screen(headers, token)
        self._check_size(request.content_length or 0)
        chunks: list[bytes] = []
        size = 0
        try:
            async with nullcontext() if request.content.is_eof() else asyncio.timeout(_BODY_SECONDS):
                async for chunk in request.content.iter_any():
                    size += len(chunk)
                    self._room -= len(chunk)
                    self._check_size(size)
                    chunks.append(chunk)
            body = b"".join(chunks)
            chunks.clear()  # or it would be held twice while it waits to be stored
            admitted = await self._webhooks.receive(hook, headers, token, body)
        except TimeoutError:
            raise _Unwelcome(408, f"The body did not arrive within {_BODY_SECONDS} seconds.") from None
        except (web.RequestPayloadError, HttpProcessingError, ConnectionError):
            raise _Unwelcome(400, "The body broke off, or is not in the encoding that its headers name.") from None
        finally:
            self._room += size
        return self._answer(admitted)

    def _check_size(self, size: int) -> None:
        if size > self._limits.webhook_bytes:
            raise _Unwelcome(413, f"The body is past the limit of {size_in_words(self._limits.webhook_bytes)}.")
        if self._room < 0 and size > _ALWAYS_TAKEN:
            raise _NoRoom

    def _answer(self, admitted: Admitted) -> web.Response:
        if admitted.verdict == "gone":
            return _no_such_routine()
        if admitted.verdict == "full":
            raise _Unwelcome(503, f"The routine has {self._limits.queued_runs:,} unfinished runs, which is the limit.")
        if admitted.verdict == "no_room":
            limit = size_in_words(self._limits.inbox_bytes)
            raise _Unwelcome(503, f"The routine's inbox is at its limit of {limit}, with events that have yet to run.")
        return web.json_response({"outcome": admitted.verdict, "run": admitted.run_id})


def _no_such_routine() -> web.Response:
    return error(404, "No routine with that handle takes webhooks.")
