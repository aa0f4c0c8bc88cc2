"""The API's routes for the audit trail and for transfers."""

from aiohttp import web
from pydantic import BaseModel, Field

from bot.actions import audit, fields, transfers
from bot.actions.desk import Desk
from bot.actions.transfers import Transfer
from bot.web.answers import rfc3339
from bot.web.reading import Paging, body_of, paging_of
from bot.web.routes import Json, Route
from store.definition import Line


class _TransferOne(BaseModel):
    to: Line


class _TransferAll(_TransferOne):
    source: Line = Field(alias="from")


class OversightApi:
    def __init__(self, desk: Desk) -> None:
        self._desk = desk

    def table(self) -> list[Route]:
        one = "/routines/{handle}"
        return [
            Route("GET /audit", self._list_changes, "List who changed what", "Page[AuditEntry]", query=Paging),
            Route(f"GET {one}/audit", self._list_changes, "List a routine's changes", "Page[AuditEntry]", query=Paging),
            Route(f"POST {one}/transfer", self._transfer, "Give a routine a new owner", "Transferred", _TransferOne),
            Route("POST /transfer", self._transfer_all, "Hand over a person's work", "Transferred", _TransferAll),
        ]

    async def _list_changes(self, request: web.Request) -> Json:
        paging, handle = paging_of(request), request.match_info.get("handle")
        changes, following, _ = await audit.page(self._desk, None, handle, paging.cursor, paging.limit)
        names = ("id", "by", "action", "subject", "detail")
        items = [{"at": rfc3339(each.at), **{name: getattr(each, name) for name in names}} for each in changes]
        return {"items": items, "next": following and str(following)}

    async def _transfer(self, request: web.Request) -> Json:
        asked = fields.read(_TransferOne, await body_of(request))
        return _json(await transfers.one(self._desk, None, request.match_info["handle"], asked.to))

    async def _transfer_all(self, request: web.Request) -> Json:
        asked = fields.read(_TransferAll, await body_of(request))
        return _json(await transfers.everything(self._desk, None, asked.source, asked.to))


def _json(done: Transfer) -> Json:
    return {"to": done.to.id, **{name: getattr(done, name) for name in ("owned", "named", "requests", "warnings")}}
