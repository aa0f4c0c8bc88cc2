"""`/api/v1`: the operator's way to the same actions that Slack has."""

from collections.abc import Awaitable, Callable
from datetime import UTC, datetime
from typing import Annotated, Any

from aiohttp import web
from aiohttp.typedefs import Handler
from pydantic import AwareDatetime, BaseModel, Field
from pydantic_core import from_json

from bot.actions import fields, finding, ledger, running, saving, switching
from bot.actions.desk import Desk, NotFound, Refusal
from bot.actions.preview import preview
from bot.web.answers import error, rfc3339
from bot.web.shapes import READ_ONLY, routine_json, run_json, without_echoes
from triggers.webhooks import bears

_LARGEST_ID = 2**63 - 1


class _Paging(BaseModel):
    limit: int = Field(100, ge=1, le=1000)
    cursor: int | None = Field(None, ge=0, le=_LARGEST_ID)


class _Preview(BaseModel):
    schedule: str
    timezone: str = "UTC"
    now: (
        Annotated[AwareDatetime, Field(gt=datetime(1970, 1, 2, tzinfo=UTC), lt=datetime(3000, 1, 1, tzinfo=UTC))] | None
    ) = None


class Api:
    def __init__(self, desk: Desk, token: str) -> None:
        self._desk, self._token = desk, token

    def routes(self) -> list[web.RouteDef]:
        table = (
            ("GET", "/routines", self._list_routines, 200),
            ("POST", "/routines", self._create, 201),
            ("GET", "/routines/{handle}", self._show, 200),
            ("PUT", "/routines/{handle}", self._replace, 200),
            ("DELETE", "/routines/{handle}", self._delete, 200),
            ("POST", "/routines/{handle}/resume", self._resume, 200),
            ("POST", "/routines/{handle}/pause", self._pause, 200),
            ("POST", "/routines/{handle}/run", self._run, 200),
            ("GET", "/routines/{handle}/runs", self._list_runs, 200),
            ("GET", "/runs", self._list_runs, 200),
            ("GET", "/runs/{id}", self._show_run, 200),
            ("POST", "/runs/{id}/cancel", self._cancel, 200),
            ("POST", "/preview", self._preview, 200),
        )
        return [web.route(method, "/api/v1" + path, self._guarded(do, status)) for method, path, do, status in table]

    def _guarded(self, do: Callable[[web.Request], Awaitable[dict[str, Any]]], status: int) -> Handler:
        async def handle(request: web.Request) -> web.Response:
            if not bears(self._token, {"authorization": request.headers.get("Authorization", "")}):
                return error(401, "The token is missing or wrong. Send WATCHBILL_API_TOKEN as `Authorization: Bearer`.")
            return web.json_response(await do(request), status=status)

        return handle

    async def _list_routines(self, request: web.Request) -> dict[str, Any]:
        paging = _paging(request)
        found = await finding.page(self._desk, None, paging.cursor, paging.limit + 1)
        items = found[: paging.limit]
        following = str(items[-1].routine.id) if len(found) > len(items) else None
        return {"items": [routine_json(shown) for shown in items], "next": following}

    async def _create(self, request: web.Request) -> dict[str, Any]:
        shown = await saving.save(self._desk, None, await _definition(request))
        return {**routine_json(shown), "warnings": shown.warnings, "webhook_secret": shown.secret}

    async def _show(self, request: web.Request) -> dict[str, Any]:
        return routine_json(await finding.show(self._desk, None, request.match_info["handle"]))

    async def _replace(self, request: web.Request) -> dict[str, Any]:
        routine, current = await finding.find(self._desk, None, request.match_info["handle"])
        plan = await saving.prepare(self._desk, None, without_echoes(await _definition(request), current), routine.id)
        shown = await saving.commit(self._desk, plan)
        # An edit that adds the webhook is the only chance to learn the secret that was made for it.
        first_secret = {"webhook_secret": shown.secret} if plan.replaces and not plan.replaces.secret else {}
        return {**routine_json(shown), "warnings": shown.warnings, **first_secret}

    async def _delete(self, request: web.Request) -> dict[str, Any]:
        routine, cancelled = await switching.delete(self._desk, None, request.match_info["handle"])
        return {"deleted": routine.first_handle, "cancelled_runs": cancelled}

    async def _resume(self, request: web.Request) -> dict[str, Any]:
        await switching.resume(self._desk, None, request.match_info["handle"])
        return await self._show(request)

    async def _pause(self, request: web.Request) -> dict[str, Any]:
        await switching.pause(self._desk, None, request.match_info["handle"])
        return await self._show(request)

    async def _run(self, request: web.Request) -> dict[str, Any]:
        run_id, _ = await running.run(self._desk, None, request.match_info["handle"])
        return run_json(await ledger.entry(self._desk, None, run_id))

    async def _list_runs(self, request: web.Request) -> dict[str, Any]:
        paging, handle = _paging(request), request.match_info.get("handle")
        entries, following = await ledger.page(self._desk, None, handle, paging.cursor, paging.limit, results=True)
        return {"items": [run_json(entry) for entry in entries], "next": str(following) if following else None}

    async def _show_run(self, request: web.Request) -> dict[str, Any]:
        return run_json(await ledger.entry(self._desk, None, _run_id(request)))

    async def _cancel(self, request: web.Request) -> dict[str, Any]:
        await running.cancel(self._desk, None, _run_id(request))
        return await self._show_run(request)

    async def _preview(self, request: web.Request) -> dict[str, Any]:
        asked = fields.read(_Preview, await _body(request))
        now = asked.now.timestamp() if asked.now else self._desk.database.clock()
        read = preview(asked.schedule, asked.timezone, now)
        return {"words": read.words, "next": [rfc3339(at) for at in read.coming]}


def _paging(request: web.Request) -> _Paging:
    return fields.read(_Paging, {name: value for name, value in request.query.items() if value})


def _run_id(request: web.Request) -> int:
    text = request.match_info["id"]
    if not text.isdecimal() or len(text) > 18:
        raise NotFound(f"There is no run {text[:40]}.")
    return int(text)


async def _body(request: web.Request) -> dict[str, Any]:
    try:
        body = from_json((await request.read()).removeprefix(b"\xef\xbb\xbf"), allow_inf_nan=False)
    except ValueError as fault:
        raise Refusal(f"The body is not valid JSON: {fault}.") from None
    if not isinstance(body, dict):
        raise Refusal("The body must be a JSON object.")
    return body


async def _definition(request: web.Request) -> dict[str, Any]:
    """What GET returned can be sent back as it is."""
    return {name: value for name, value in (await _body(request)).items() if name not in READ_ONLY}
