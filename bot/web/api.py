"""`/api/v1`: the operator's way to the same actions that Slack has."""

import json
from functools import cached_property

from aiohttp import web
from aiohttp.typedefs import Handler

from bot.actions.desk import Desk
from bot.web.answers import unauthorised
from bot.web.apply_api import ApplyApi
from bot.web.connection_api import ConnectionApi
from bot.web.mission_api import MissionApi
from bot.web.oversight_api import OversightApi
from bot.web.reading import bears
from bot.web.routes import PREFIX, Route
from bot.web.routine_api import RoutineApi
from bot.web.ticket_api import TicketApi


class Api:
    def __init__(self, desk: Desk, token: str) -> None:
        self._desk, self._token = desk, token

    def routes(self) -> list[web.RouteDef]:
        guarded = [web.route(route.method, route.path, self._guarded(route)) for route in self._table()]
        return [*guarded, web.get(f"{PREFIX}/openapi.json", self._describe, allow_head=False)]

    def _table(self) -> list[Route]:
        parts = (RoutineApi, TicketApi, MissionApi, ConnectionApi, OversightApi, ApplyApi)
        return [route for part in parts for route in part(self._desk).table()]

    def _guarded(self, route: Route) -> Handler:
        async def handle(request: web.Request) -> web.Response:
            if not bears(request, self._token):
                return unauthorised()
            return web.json_response(await route.handler(request), status=route.status)

        return handle

    async def _describe(self, _request: web.Request) -> web.Response:
        return web.json_response(text=self._document)

    @cached_property
    def _document(self) -> str:
        from bot.web import openapi  # with all of its records, which nothing else needs

        return json.dumps(openapi.document(self._table()))
