"""`POST /hooks/HANDLE`: verify, store, and only then answer."""

import asyncio

from aiohttp import web
from aiohttp.http import HttpProcessingError

from bot.web.answers import error
from playbooks.limits import Limits, size_in_words
from store.prose import well_formed
from store.routines import Routine
from triggers.webhooks import Webhooks, bears

_BODIES_IN_FLIGHT = 8  # of the largest size; smaller ones share the same room
_BODY_SECONDS = 120


class Hooks:
    def __init__(self, webhooks: Webhooks, limits: Limits) -> None:
        self._webhooks, self._limits = webhooks, limits
        self._room = _BODIES_IN_FLIGHT * limits.webhook_bytes

    async def receive(self, request: web.Request) -> web.Response:
        routine = await self._webhooks.find(request.match_info["handle"])
        if routine is None:
            return _no_such_routine()
        headers = {name.lower(): well_formed(value) for name, value in request.headers.items()}
        secret = self._webhooks.secret_of(routine)
        if not bears(secret, headers, request.query.get("token")):
            return error(401, "The secret is missing or wrong. Send it as `Authorization: Bearer` or `?token=`.")
        if (request.content_length or 0) > self._limits.webhook_bytes:
            return self._too_large()

        chunks: list[bytes] = []
        size = 0
        try:
            async with asyncio.timeout(_BODY_SECONDS):
                async for chunk in request.content.iter_any():
                    size += len(chunk)
                    self._room -= len(chunk)
                    if size > self._limits.webhook_bytes:
                        return self._too_large()
                    if self._room < 0:
                        return error(503, "Too many large bodies are arriving at once.")
                    chunks.append(chunk)
            return await self._store(routine, secret, headers, b"".join(chunks))
        except TimeoutError:
            return error(408, f"The body did not arrive within {_BODY_SECONDS} seconds.")
        except (web.RequestPayloadError, HttpProcessingError, ConnectionError):
            return error(400, "The body broke off, or is not in the encoding that its headers name.")
        finally:
            self._room += size

    async def _store(self, routine: Routine, secret: str, headers: dict[str, str], body: bytes) -> web.Response:
        admitted = await self._webhooks.receive(routine, secret, headers, body)
        if admitted.verdict == "gone":
            return _no_such_routine()
        if admitted.verdict == "full":
            return error(503, f"The routine has {self._limits.queued_runs:,} unfinished runs, which is the limit.")
        return web.json_response({"outcome": admitted.verdict, "run": admitted.run_id})

    def _too_large(self) -> web.Response:
        return error(413, f"The body is past the limit of {size_in_words(self._limits.webhook_bytes)}.")


def _no_such_routine() -> web.Response:
    return error(404, "No routine with that handle takes webhooks.")
