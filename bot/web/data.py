"""`/data/HANDLE`, which any site may read with the routine's data token, and the page that draws it."""

import asyncio
import hashlib
from collections.abc import Awaitable, Callable
from functools import partial
from pathlib import Path
from weakref import WeakValueDictionary

from aiohttp import web
from cachetools import TTLCache
from pydantic_core import to_json

from bot.actions import data
from bot.actions.data import Exposed
from bot.actions.desk import Desk
from bot.web import answers
from playbooks.limits import MB
from playbooks.worker import TooHeavy

PATH = "/data/"

Render = Callable[[Desk, Exposed], Awaitable[bytes]]

# Any origin is safe, since the token is never a cookie: a browser sends nothing by itself.
_HEADERS = {
    "Access-Control-Allow-Origin": "*",
    "Access-Control-Expose-Headers": "ETag, Retry-After",
    "Cache-Control": "private, no-cache",
    "Vary": "Authorization",
    "X-Content-Type-Options": "nosniff",
}
_PREFLIGHT = {
    "Access-Control-Allow-Methods": "GET, HEAD",
    "Access-Control-Allow-Headers": "Authorization, If-None-Match, Cache-Control, Content-Type",
    "Access-Control-Max-Age": "7200",
}
_PAGE_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"
    ),
    "Cache-Control": "no-cache",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "X-Robots-Tag": "noindex, nofollow",
}
_FILES = Path(__file__).parent / "dashboard"
_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
_LOCKED = "Send the routine's `data_token` as `Authorization: Bearer`. The routine must exist and have `expose: true`."
_CACHE_BYTES = 16 * MB
_CACHE_SECONDS = 600


class DataEndpoint:
    def __init__(self, desk: Desk) -> None:
        self._desk = desk
        self._bodies: TTLCache[str, bytes] = TTLCache(_CACHE_BYTES, _CACHE_SECONDS, getsizeof=len)
        self._rendering = WeakValueDictionary[str, asyncio.Lock]()

    def routes(self) -> list[web.RouteDef]:
        return [
            web.get(PATH + "{handle}", partial(self._serve, _latest)),
            web.get(PATH + "{handle}/history", partial(self._serve, _history)),
        ]

    async def _serve(self, render: Render, request: web.Request) -> web.Response:
        exposed = await data.unlock(self._desk, request.match_info["handle"], request.headers.get("Authorization", ""))
        if exposed is None:
            return error(401, _LOCKED)
        # Made of what decides the body, so that a 304 reads no result.
        tag = hashlib.sha256(repr((render.__name__, exposed.name, exposed.last)).encode()).hexdigest()[:32]
        # Pruning shortens a history without changing what it ends with.
        headers = {**_HEADERS, "ETag": f'W/"{tag}"' if render is _history else f'"{tag}"'}
        if exposed.last and any(known.value in (tag, "*") for known in request.if_none_match or ()):
            return web.Response(status=304, headers=headers)
        try:
            body = await self._once(tag, partial(render, self._desk, exposed))
        except TooHeavy as failure:
            return error(503, f"Reading the results of “{exposed.name}” {failure}.")
        return web.Response(body=body, content_type="application/json", charset="utf-8", headers=headers)

    async def _once(self, tag: str, render: Callable[[], Awaitable[bytes]]) -> bytes:
        """Many screens that show one routine share the work."""
        async with self._rendering.setdefault(tag, asyncio.Lock()):
            body = self._bodies.get(tag)
            if body is None:
                body = await render()
                if len(body) <= _CACHE_BYTES:
                    self._bodies[tag] = body
            return body


def error(status: int, message: str) -> web.Response:
    answer = answers.error(status, message)
    answer.headers.update(_HEADERS)
    return answer


def preflight() -> web.Response:
    return web.Response(status=204, headers=_HEADERS | _PREFLIGHT)


def dashboard_routes() -> list[web.RouteDef]:
    """The page is the same for every handle, and holds no data."""
    assets = [file for file in _FILES.iterdir() if file.suffix in _TYPES and file.suffix != ".html"]
    return [
        web.get("/dashboards/{handle}", partial(_file, _FILES / "index.html")),
        *(web.get(f"/dashboards/static/{file.name}", partial(_file, file)) for file in assets),
    ]


async def _file(file: Path, _request: web.Request) -> web.FileResponse:
    return web.FileResponse(file, headers={**_PAGE_HEADERS, "Content-Type": f"{_TYPES[file.suffix]}; charset=utf-8"})


async def _latest(desk: Desk, exposed: Exposed) -> bytes:
    found = await data.latest(desk, exposed)
    finished_at = to_json(answers.rfc3339(found.finished_at))
    return b'{"result":%b,"data":%b,"finished_at":%b}' % (to_json(found.result), found.data, finished_at)


async def _history(desk: Desk, exposed: Exposed) -> bytes:
    found = await data.history(desk, exposed)
    series = [{"path": path, "values": values} for path, values in found.series.items()]
    return to_json({"name": exposed.name, "finished_at": [answers.rfc3339(at) for at in found.times], "series": series})
