"""A row of the API's route table, from which both the router and the OpenAPI document are made."""

from collections.abc import Awaitable, Callable
from typing import Any, NamedTuple

from aiohttp import web
from pydantic import BaseModel

PREFIX = "/api/v1"

Json = dict[str, Any]


class Route(NamedTuple):
    line: str
    """The method and the path, as in `GET /runs/{id}`."""
    handler: Callable[[web.Request], Awaitable[Json]]
    summary: str
    answer: str
    """A record of `replies` or `ticket_replies`. It goes by name, so that an idle service need not load them."""
    body: type[BaseModel] | str | None = None
    """The record that the handler reads, or the name of one in `bodies`."""
    query: type[BaseModel] | None = None
    status: int = 200

    @property
    def method(self) -> str:
        return self.line.partition(" ")[0]

    @property
    def path(self) -> str:
        return PREFIX + self.line.partition(" ")[2]
