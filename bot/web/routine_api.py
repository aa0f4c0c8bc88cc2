"""The API's routes for routines and watchers, with their runs and events."""

from datetime import UTC, datetime
from typing import Annotated, Any, Literal

from aiohttp import web
from pydantic import AwareDatetime, BaseModel, Field

from bot.actions import backtests, fields, finding, inbox, ledger, running, saving, switching, watchers
from bot.actions.desk import Desk, Refusal
from bot.actions.finding import Reference, Shown
from bot.actions.preview import preview, preview_moment
from bot.web.answers import rfc3339
from bot.web.reading import Paging, body_of, number_in, paging_of
from bot.web.routes import Route
from bot.web.shapes import (
    READ_ONLY,
    backtest_json,
    event_json,
    routine_json,
    run_json,
    secrets_json,
    watcher_json,
    without_echoes,
)
from playbooks.limits import MB
from store.places import is_url
from store.routines import Sort


class _Preview(BaseModel):
    schedule: str | None = None
    moment: str | None = None
    timezone: str = "UTC"
    now: (
        Annotated[AwareDatetime, Field(gt=datetime(1970, 1, 2, tzinfo=UTC), lt=datetime(3000, 1, 1, tzinfo=UTC))] | None
    ) = None


class _Backtest(BaseModel):
    limit: int = Field(backtests.USUAL_EVENTS, ge=1, le=backtests.MOST_EVENTS)


class _Replay(BaseModel):
    which: Literal["failed", "paused", "capped"]


class RoutineApi:
    def __init__(self, desk: Desk) -> None:
        self._desk = desk

    def table(self) -> list[Route]:
        one, watched = "/routines/{handle}", "/watchers/{watcher}"
        return [
            Route("GET /routines", self._list_routines, "List routines", "Page[Routine]", query=Paging),
            Route("POST /routines", self._create, "Add a routine", "SavedRoutine", "NewRoutine", status=201),
            Route(f"GET {one}", self._show, "Show a routine", "RoutineOrWatcher"),
            Route(f"PUT {one}", self._replace, "Replace a routine's definition", "SavedRoutine", "RoutineChange"),
            Route(f"DELETE {one}", self._delete, "Delete a routine", "DeletedRoutine"),
            Route(f"POST {one}/resume", self._resume, "Resume a routine", "RoutineOrWatcher"),
            Route(f"POST {one}/pause", self._pause, "Pause a routine", "RoutineOrWatcher"),
            Route(f"POST {one}/run", self._run, "Run a routine now, even if it is paused", "Run"),
            Route(f"POST {one}/check", self._check, "Check a routine's condition now", "RoutineOrWatcher"),
            Route(f"POST {one}/backtest", self._backtest, "Try a change", "Backtest", "RoutineChange", _Backtest),
            Route(f"GET {one}/runs", self._list_runs, "List a routine's runs", "Page[Run]", query=Paging),
            Route("GET /runs", self._list_runs, "List runs", "Page[Run]", query=Paging),
            Route("GET /runs/{id}", self._show_run, "Show a run", "Run"),
            Route("POST /runs/{id}/cancel", self._cancel, "Cancel a run", "Run"),
            Route(f"GET {one}/inbox", self._list_events, "List a routine's events", "Page[Event]", query=Paging),
            Route(f"POST {one}/inbox/replay", self._replay_all, "Replay many events", "Replayed", _Replay),
            Route("GET /inbox/{id}", self._show_event, "Show an event, with its body", "OpenedEvent"),
            Route("POST /inbox/{id}/replay", self._replay, "Replay an event", "Run"),
            Route("GET /watchers", self._list_watchers, "List watchers", "Page[Watcher]", query=Paging),
            Route("POST /watchers", self._watch, "Watch a page", "SavedWatcher", "NewWatcher", status=201),
            Route(f"GET {watched}", self._show, "Show a watcher", "Watcher"),
            Route(f"PUT {watched}", self._replace_watcher, "Edit a watcher", "SavedWatcher", "WatcherChange"),
            Route(f"DELETE {watched}", self._delete, "Delete a watcher", "DeletedRoutine"),
            Route(f"POST {watched}/resume", self._resume, "Resume a watcher", "Watcher"),
            Route(f"POST {watched}/pause", self._pause, "Pause a watcher", "Watcher"),
            Route(f"POST {watched}/check", self._check, "Check a watcher's page now", "Watcher"),
            Route("POST /preview", self._preview, "Read a schedule or a moment back", "Reading", _Preview),
        ]

    async def _named(self, request: web.Request) -> Reference:
        watcher = request.match_info.get("watcher")
        return await watchers.id_of(self._desk, None, watcher) if watcher else request.match_info["handle"]

    async def _list_routines(self, request: web.Request, sort: Sort = "routine") -> dict[str, Any]:
        paging = paging_of(request)
        found = await finding.page(self._desk, None, paging.cursor, paging.limit + 1, sort)
        items = found[: paging.limit]
        following = str(items[-1].routine.id) if len(found) > len(items) else None
        return {"items": [_json(shown) for shown in items], "next": following}

    async def _list_watchers(self, request: web.Request) -> dict[str, Any]:
        return await self._list_routines(request, "watcher")

    async def _create(self, request: web.Request) -> dict[str, Any]:
        shown = await saving.save(self._desk, None, await _definition(request))
        return {**routine_json(shown), "warnings": shown.warnings, **secrets_json(shown)}

    async def _watch(self, request: web.Request) -> dict[str, Any]:
        shown = await saving.save(self._desk, None, watchers.as_routine(await body_of(request)), watcher=True)
        return {
            **watcher_json(shown),
            "warnings": shown.warnings,
            "delivery_secret": secrets_json(shown)["delivery_secret"],
        }

    async def _show(self, request: web.Request) -> dict[str, Any]:
        return _json(await finding.show(self._desk, None, await self._named(request)))

    async def _replace(self, request: web.Request) -> dict[str, Any]:
        current = await finding.show(self._desk, None, request.match_info["handle"])
        given = without_echoes(await _definition(request, current), current.definition)
        shown = await saving.save(self._desk, None, given, current.routine.id)
        # An edit that makes a secret is the only chance to learn it.
        made = {name: value for name, value in secrets_json(shown).items() if value != secrets_json(current)[name]}
        if any(map(is_url, shown.definition.deliver)) and not any(map(is_url, current.definition.deliver)):
            made["delivery_secret"] = secrets_json(shown)["delivery_secret"]
        if shown.definition.expose and not current.definition.expose:
            made["data_token"] = secrets_json(shown)["data_token"]
        return {**routine_json(shown), "warnings": shown.warnings, **made}

    async def _backtest(self, request: web.Request) -> dict[str, Any]:
        current = await finding.show(self._desk, None, request.match_info["handle"])
        given = without_echoes(await _definition(request, current), current.definition)
        most = fields.read(_Backtest, dict(request.query)).limit
        started = await backtests.start(self._desk, None, current.routine.id, given, most)
        return backtest_json(await backtests.finished(self._desk, started))

    async def _replace_watcher(self, request: web.Request) -> dict[str, Any]:
        current = await finding.show(self._desk, None, await self._named(request))
        given = {name: value for name, value in (await _definition(request, current)).items() if name != "id"}
        state = {"state": given.pop("state")} if "state" in given else {}
        shown = await saving.save(self._desk, None, watchers.as_routine(given) | state, current.routine.id)
        return {**watcher_json(shown), "warnings": shown.warnings}

    async def _delete(self, request: web.Request) -> dict[str, Any]:
        routine, cancelled = await switching.delete(self._desk, None, await self._named(request))
        return {"deleted": routine.first_handle, "cancelled_runs": cancelled}

    async def _resume(self, request: web.Request) -> dict[str, Any]:
        await switching.resume(self._desk, None, await self._named(request))
        return await self._show(request)

    async def _pause(self, request: web.Request) -> dict[str, Any]:
        await switching.pause(self._desk, None, await self._named(request))
        return await self._show(request)

    async def _check(self, request: web.Request) -> dict[str, Any]:
        return _json(await watchers.check(self._desk, None, await self._named(request)))

    async def _list_events(self, request: web.Request) -> dict[str, Any]:
        paging = paging_of(request)
        page = await inbox.page(self._desk, None, request.match_info["handle"], paging.cursor, paging.limit)
        return {"items": [event_json(entry) for entry in page.entries], "next": page.following and str(page.following)}

    async def _show_event(self, request: web.Request) -> dict[str, Any]:
        opened = await inbox.opened(self._desk, None, number_in(request, "event"), MB)
        return {**event_json(opened.entry), "headers": opened.headers, "body": opened.body}

    async def _replay(self, request: web.Request) -> dict[str, Any]:
        run_id, _ = await inbox.replay(self._desk, None, number_in(request, "event"))
        return run_json(await ledger.entry(self._desk, None, run_id))

    async def _replay_all(self, request: web.Request) -> dict[str, Any]:
        which = fields.read(_Replay, await body_of(request)).which
        return {"replayed": (await inbox.replay_all(self._desk, None, request.match_info["handle"], which))[0]}

    async def _run(self, request: web.Request) -> dict[str, Any]:
        run_id, _ = await running.run(self._desk, None, request.match_info["handle"])
        return run_json(await ledger.entry(self._desk, None, run_id))

    async def _list_runs(self, request: web.Request) -> dict[str, Any]:
        paging, handle = paging_of(request), request.match_info.get("handle")
        entries, following = await ledger.page(self._desk, None, handle, paging.cursor, paging.limit, results=True)
        return {"items": [run_json(entry) for entry in entries], "next": str(following) if following else None}

    async def _show_run(self, request: web.Request) -> dict[str, Any]:
        return run_json(await ledger.entry(self._desk, None, number_in(request, "run")))

    async def _cancel(self, request: web.Request) -> dict[str, Any]:
        await running.cancel(self._desk, None, number_in(request, "run"))
        return await self._show_run(request)

    async def _preview(self, request: web.Request) -> dict[str, Any]:
        asked = fields.read(_Preview, await body_of(request))
        now = asked.now.timestamp() if asked.now else self._desk.database.clock()
        if (asked.schedule is None) == (asked.moment is None):
            raise Refusal("Give either `schedule` or `moment`.")
        if asked.moment is not None:
            moment = preview_moment(asked.moment, asked.timezone, now)
            return {"words": moment.words, "at": rfc3339(moment.at.timestamp())}
        read = preview(asked.schedule or "", asked.timezone, now)
        return {"words": read.words, "next": [rfc3339(at) for at in read.coming]}


def _json(shown: Shown) -> dict[str, Any]:
    return watcher_json(shown) if shown.routine.watcher else routine_json(shown)


async def _definition(request: web.Request, current: Shown | None = None) -> dict[str, Any]:
    """What was returned can be sent back as it is."""
    given, known = await body_of(request), secrets_json(current) if current else {}
    for name, advice in (
        ("webhook_secret", "Set it as `webhook.secret`."),
        ("delivery_secret", "Leave it out."),
        ("data_token", "Leave it out."),
    ):
        if given.pop(name, None) not in (None, known.get(name)):
            raise Refusal(f"`{name}` is only ever returned, and this is not the routine's. {advice}")
    return {name: value for name, value in given.items() if name not in READ_ONLY}
