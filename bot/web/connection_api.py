"""The API's routes for connections."""

from aiohttp import web

from bot.actions import connections
from bot.actions.desk import Desk
from bot.web.answers import rfc3339
from bot.web.reading import body_of
from bot.web.routes import Json, Route
from store import routines
from store.connections import Connection


class ConnectionApi:
    def __init__(self, desk: Desk) -> None:
        self._desk = desk

    def table(self) -> list[Route]:
        one = "/connections/{name}"
        return [
            Route("GET /connections", self._list, "List connections", "Page[Connection]"),
            Route(f"PUT {one}", self._put, "Add or replace a connection", "Connection", "NewConnection"),
            Route(f"DELETE {one}", self._remove, "Remove a connection", "DeletedConnection"),
        ]

    async def _list(self, _request: web.Request) -> Json:
        return {"items": [_json(each) for each in await connections.listed(self._desk, None)], "next": None}

    async def _put(self, request: web.Request) -> Json:
        return _json(await connections.put(self._desk, None, request.match_info["name"], await body_of(request)))

    async def _remove(self, request: web.Request) -> Json:
        name = request.match_info["name"]
        users = await self._desk.database.read(routines.by_id, await connections.remove(self._desk, None, name))
        return {"deleted": name.lower(), "used_by": [routine.first_handle for routine in users.values()]}


def _json(connection: Connection) -> Json:
    settings = connection.settings
    return {
        "name": connection.name,
        "kind": settings.kind,
        **({"header": settings.header} if settings.hosts else {}),
        **settings.model_dump(mode="json", exclude_defaults=True),
        "allow": settings.allow,
        "has_secret": connection.sealed is not None,
        "personal_to": connection.personal_to,
        "added_by": connection.added_by,
        "changed_at": rfc3339(connection.changed_at),
    }
