"""The HTTP side of the Web API: arguments in any encoding, tokens, and errors as Slack words them."""

import hmac
import json
from contextlib import suppress

from aiohttp import web

from bot.local.allowances import Passes
from bot.local.api.arguments import Method
from bot.local.api.chat import ChatMethods
from bot.local.api.conversations import ConversationMethods
from bot.local.api.files import FILE_BYTES, FileMethods
from bot.local.api.users import UserMethods
from bot.local.api.views import ViewMethods
from bot.local.errors import Json, RateLimited, Refusal
from bot.local.team import Team

OPEN_SOCKET = "apps.connections.open"
JSON_IN_FORMS = ("blocks", "attachments", "metadata", "view", "files")


class WebApi:
    def __init__(self, team: Team) -> None:
        self._team = team
        self._chat = ChatMethods(team)
        self._files = FileMethods(team)
        self._socket_tickets: Passes[None] = Passes(
            team.clock, seconds=30, uses=1, unknown="invalid_ticket", expired="expired_ticket", spent="used_ticket"
        )
        self._methods: dict[str, Method] = {
            OPEN_SOCKET: self._open_socket,
            **self._chat.methods(),
            **self._files.methods(),
            **UserMethods(team).methods(),
            **ConversationMethods(team).methods(),
            **ViewMethods(team).methods(),
        }

    def routes(self) -> list[web.RouteDef]:
        return [
            web.get("/api/{method}", self._call),
            web.post("/api/{method}", self._call),
            web.post("/respond/{key}", self._respond),
            web.post("/upload/{file}", self._upload),
            web.get("/socket/{ticket}", self._socket),
        ]

    async def _call(self, request: web.Request) -> web.Response:
        name = request.match_info["method"]
        try:
            if name not in self._methods:
                raise Refusal("unknown_method")
            args = await _arguments(request)
            in_body = args.pop("token", "")
            self._authenticate(name, request.headers.get("Authorization", "").removeprefix("Bearer ") or str(in_body))
            self._team.pacing.admit_call(name)
            answer = self._methods[name](args)
        except Refusal as refusal:
            self._team.note_refusal(name, refusal)
            return _refused(refusal)
        scopes = ",".join(sorted(self._team.manifest.scopes))
        return web.json_response({"ok": True, **answer}, headers={"X-OAuth-Scopes": scopes})

    def _authenticate(self, method: str, token: str) -> None:
        if not token:
            raise Refusal("not_authed")
        given = token.encode(errors="replace")
        is_app, is_bot = (hmac.compare_digest(given, t.encode()) for t in (self._team.app_token, self._team.bot_token))
        if not (is_app or is_bot):
            raise Refusal("invalid_auth")
        if is_app != (method == OPEN_SOCKET):
            raise Refusal("not_allowed_token_type")

    def _open_socket(self, args: Json) -> Json:
        return {"url": f"ws{self._team.base_url.removeprefix('http')}/socket/{self._socket_tickets.issue(None)}"}

    async def _socket(self, request: web.Request) -> web.StreamResponse:
        try:
            self._socket_tickets.redeem(request.match_info["ticket"])
        except Refusal as refusal:
            return web.Response(status=401, text=refusal.error)
        return await self._team.transport.serve_socket(request)

    async def _respond(self, request: web.Request) -> web.Response:
        try:
            self._chat.respond(request.match_info["key"], await _arguments(request))
        except Refusal as refusal:
            self._team.note_refusal("response_url", refusal)
            return web.Response(status=404 if refusal.error.endswith("_url") else 400, text=refusal.error)
        return web.Response(text="ok")

    async def _upload(self, request: web.Request) -> web.Response:
        data = await request.clone(client_max_size=FILE_BYTES + 1).read()
        try:
            self._files.receive(request.match_info["file"], data)
        except Refusal as refusal:
            self._team.note_refusal("upload", refusal)
            return web.Response(status=404, text=refusal.error)
        return web.Response(text=f"OK - {len(data)}")


async def _arguments(request: web.Request) -> Json:
    args: Json = dict(request.query)
    if request.content_type != "application/json":
        args |= {key: value for key, value in (await request.post()).items() if isinstance(value, str)}
    elif body := await request.read():
        try:
            args |= json.loads(body)
        except (ValueError, TypeError):
            raise Refusal("invalid_json") from None
    for key in JSON_IN_FORMS:
        if isinstance(args.get(key), str):
            with suppress(ValueError):  # left as text, the method refuses it with its own error
                args[key] = json.loads(args[key])
    return {key: value for key, value in args.items() if value is not None}


def _refused(refusal: Refusal) -> web.Response:
    answer: Json = {"ok": False, "error": refusal.error}
    if isinstance(refusal, RateLimited):
        return web.json_response(answer, status=429, headers={"Retry-After": str(refusal.retry_after)})
    if refusal.error == "missing_scope":
        answer["needed"] = refusal.detail
    elif refusal.detail:
        answer["response_metadata"] = {"messages": [f"[ERROR] {refusal.detail}"]}
    return web.json_response(answer)
