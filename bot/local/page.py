"""Serves the chat page, keeps it up to date and takes what people do in it."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from types import MappingProxyType
from urllib.parse import quote

from aiohttp import WSMsgType, web
from aiohttp.typedefs import Handler

from bot.local.composer import Composer
from bot.local.controls import controls_in
from bot.local.errors import Json, NotAcknowledged, NotPossible
from bot.local.guard import Door
from bot.local.interactions import Interactions
from bot.local.messages import Message
from bot.local.screen import Screen, Viewpoint
from bot.local.team import Team
from bot.local.transport import close_sockets
from bot.local.views import View

STATIC = Path(__file__).parent / "static"
CONTENT_TYPES = MappingProxyType(
    {".html": "text/html", ".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}
)
HEADERS = MappingProxyType(
    {
        "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
        "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
        "X-Content-Type-Options": "nosniff",
        "Referrer-Policy": "same-origin",
        "Cache-Control": "no-cache",
    }
)
LOCKED_OUT = "To enter the local workspace, open the link that `watchbill serve` printed when it started."
SECONDS_BETWEEN_FRAMES = 0.03


class Page:
    def __init__(
        self, team: Team, composer: Composer, interactions: Interactions, token: str, suggestions: Sequence[str]
    ) -> None:
        self._team, self._composer, self._interactions = team, composer, interactions
        self._door = Door(token)
        self._suggestions = suggestions
        self._sockets: set[web.WebSocketResponse] = set()

    def routes(self) -> list[web.RouteDef]:
        return [
            web.get("/", self._index),
            web.get(r"/static/{name:[a-z-]+\.(?:js|css|svg)}", self._with_cookie(self._static)),
            web.get("/live", self._with_cookie(self._live)),
            web.post("/act/{action}", self._with_cookie(self._act)),
            web.get("/files/{channel}/{ts}/{file}", self._with_cookie(self._file)),
            web.get(r"/archives/{channel:\w+}/p{seconds:\d{10}}{fraction:\d{6}}", self._permalink),
        ]

    async def hang_up(self) -> None:
        await close_sockets(self._sockets)

    def _with_cookie(self, handler: Handler) -> Handler:
        async def guarded(request: web.Request) -> web.StreamResponse:
            if not self._door.has_cookie(request):
                raise web.HTTPUnauthorized(text=LOCKED_OUT)
            return await handler(request)

        return guarded

    async def _index(self, request: web.Request) -> web.StreamResponse:
        if not (self._door.has_token(request) or self._door.has_cookie(request)):
            raise web.HTTPUnauthorized(text=LOCKED_OUT)
        # The page takes the token out of the address itself. After a link from another site, a redirect
        # would arrive without the strict cookie.
        response = _asset("index.html")
        self._door.give_cookie(request, response)
        return response

    async def _static(self, request: web.Request) -> web.StreamResponse:
        return _asset(request.match_info["name"])

    async def _permalink(self, request: web.Request) -> web.StreamResponse:
        place = request.match_info
        thread = request.query.get("thread_ts") or f"{place['seconds']}.{place['fraction']}"
        raise web.HTTPFound(f"../../#{place['channel']}/{quote(thread)}")

    async def _file(self, request: web.Request) -> web.StreamResponse:
        message = self._team.history.find(request.match_info["channel"], request.match_info["ts"])
        for file in message.files if message else []:
            if file.id == request.match_info["file"]:
                # Always plain text, so that a file can never run as a page of this origin.
                headers = {**HEADERS, "Content-Disposition": f"inline; filename*=UTF-8''{quote(file.name, safe='')}"}
                return web.Response(body=file.data, content_type="text/plain", charset="utf-8", headers=headers)
        raise web.HTTPNotFound(text="That file is no longer kept.")

    async def _live(self, request: web.Request) -> web.StreamResponse:
        """The page says where it is looking, and is sent what it should show whenever that may have changed."""
        socket = web.WebSocketResponse(compress=False)
        await socket.prepare(request)
        screen, stale = Screen(self._team, self._suggestions), asyncio.Event()
        viewpoint: Viewpoint | None = None

        async def keep_fresh() -> None:
            with suppress(ConnectionError):
                while await stale.wait():
                    frame = screen.draw(viewpoint) if viewpoint else None
                    stale.clear()
                    if frame:
                        await socket.send_json(frame)
                    await asyncio.sleep(SECONDS_BETWEEN_FRAMES)

        self._sockets.add(socket)
        self._team.watchers.add(stale)
        try:
            async with asyncio.TaskGroup() as tasks:
                sender = tasks.create_task(keep_fresh())
                async for sent in socket:
                    if sent.type is WSMsgType.TEXT:
                        with suppress(ValueError, KeyError, TypeError, AttributeError):
                            viewpoint = Viewpoint.parse(sent.json())
                            stale.set()
                sender.cancel()
        finally:
            self._sockets.discard(socket)
            self._team.watchers.discard(stale)
        return socket

    async def _act(self, request: web.Request) -> web.StreamResponse:
        try:
            sent = await request.json()
        except ValueError:
            raise web.HTTPBadRequest(text="The body must be JSON.") from None
        try:
            errors = await self._perform(request.match_info["action"], sent)
        except NotPossible as problem:
            return web.json_response({"problem": str(problem)}, status=409)
        except NotAcknowledged as problem:
            return web.json_response({"problem": str(problem)}, status=504)
        return web.json_response({"errors": errors or {}})

    async def _perform(self, action: str, sent: Json) -> dict[str, str] | None:
        match action, sent:
            case "type", {"user": str(user), "channel": str(channel), "text": str(text), "thread": str() | None}:
                await self._composer.type(user, channel, text, sent["thread"])
            case "operate", {"user": str(user), "block_id": str(block_id), "action_id": str(action_id)}:
                where = self._view(sent) if "view" in sent else self._message(sent)
                control = next((c for c in controls_in(where.blocks) if c.key == (block_id, action_id)), None)
                if control is None:
                    raise NotPossible("That has just changed. Have another look and try again.")
                quietly = bool(sent.get("quietly"))
                await self._interactions.operate(user, where, control, sent.get("value"), quietly=quietly)
            case "shortcut", {"user": str(user), "name": str(name)}:
                await self._interactions.use_shortcut(user, self._message(sent), name)
            case "submit", {"user": str(user)}:
                return await self._interactions.submit(user)
            case "close", {"user": str(user), "whole_stack": bool(whole_stack)}:
                await self._interactions.close_modal(user, whole_stack=whole_stack)
            case "open-tab", {"user": str(user), "tab": "home" | "messages" as tab}:
                await self._interactions.open_tab(user, tab)
            case _:
                raise web.HTTPBadRequest(text="No such action takes these fields.")
        return None

    def _message(self, sent: Json) -> Message:
        message = self._team.history.find(str(sent.get("channel")), str(sent.get("ts")), sent["user"])
        if message is None:
            raise NotPossible("That message is no longer there.")
        return message

    def _view(self, sent: Json) -> View:
        view = self._team.views.find(str(sent["view"]))
        if view is None:
            raise NotPossible("That form is no longer open.")
        return view


def _asset(name: str) -> web.FileResponse:
    path = STATIC / name
    return web.FileResponse(path, headers={**HEADERS, "Content-Type": f"{CONTENT_TYPES[path.suffix]}; charset=utf-8"})
