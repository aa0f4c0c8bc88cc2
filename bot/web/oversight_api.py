"""The API's routes for the audit trail and for transfers."""

from aiohttp import web
from pydantic import BaseModel, Field

from bot.actions import audit, fields, transfers
from bot.actions.desk import Desk
from bot.actions.transfers import Transfer
from bot.web.answers import rfc3339
from bot.web.reading import body_of, paging_of
from bot.web.ticket_api import Json, Route
from store.definition import Line


class _To(BaseModel):
    to: Line


class _FromTo(_To):
    source: Line = Field(alias="from")


class OversightApi:
    def __init__(self, desk: Desk) -> None:
        self._desk = desk

    def table(self) -> list[Route]:
        return [
            ("GET", "/audit", self._list_changes, 200),
            ("GET", "/routines/{handle}/audit", self._list_changes, 200),
            ("POST", "/routines/{handle}/transfer", self._transfer, 200),
            ("POST", "/transfer", self._transfer_all, 200),
        ]

    async def _list_changes(self, request: web.Request) -> Json:
        paging, handle = paging_of(request), request.match_info.get("handle")
        changes, following, _ = await audit.page(self._desk, None, handle, paging.cursor, paging.limit)
        names = ("id", "by", "action", "subject", "detail")
        items = [{"at": rfc3339(each.at), **{name: getattr(each, name) for name in names}} for each in changes]
        return {"items": items, "next": following and str(following)}

    async def _transfer(self, request: web.Request) -> Json:
        asked = fields.read(_To, await body_of(request))
        return _json(await transfers.one(self._desk, None, request.match_info["handle"], asked.to))

    async def _transfer_all(self, request: web.Request) -> Json:
        asked = fields.read(_FromTo, await body_of(request))
        return _json(await transfers.everything(self._desk, None, asked.source, asked.to))


def _json(done: Transfer) -> Json:
    return {"to": done.to.id, **{name: getattr(done, name) for name in ("owned", "named", "requests", "warnings")}}
