"""The API's routes for routine files. The command line reads and writes the files; these see only fields."""

import asyncio
import hashlib
import json
from dataclasses import asdict
from datetime import datetime
from typing import Annotated, Any

from aiohttp import web
from pydantic import BaseModel, Field

from bot.actions import applying, estimates, fields
from bot.actions.applying import Application, Change
from bot.actions.desk import Desk, Refusal
from bot.actions.preview import preview
from bot.actions.when import when_in_words
from bot.files import veils
from bot.web.reading import Paging, body_of
from bot.web.routes import Json, Route
from playbooks.limits import MB, size_in_words
from playbooks.work import hosts_of
from store import routines
from store.definition import Definition, Line
from store.routines import Routine
from store.secrets import Secrets

_LARGEST_SET = 128 * MB
_FIRST = ("name", "handle", "state", "description", "kind")
# Their defaults depend on the workspace or on the body, so a file says them outright.
_ALWAYS = {"kind", "timezone", "deliver"}

_Path = Annotated[str, Field(min_length=1, max_length=4096, pattern=r"^[^\x00-\x1f]+$")]


class _Apply(BaseModel):
    files: dict[_Path, dict[str, Any]]
    owner: Line | None = None
    prune: frozenset[_Path] = frozenset()
    dry_run: bool = False
    shown: str | None = None
    """The `digest` of a dry run. If the changes are no longer those, none is made."""


class _Export(Paging):
    whole_urls: bool = False


class ApplyApi:
    def __init__(self, desk: Desk) -> None:
        self._desk = desk

    def table(self) -> list[Route]:
        return [
            Route("POST /apply", self._apply, "Apply the fields of routine files, all or none", "Applied", _Apply),
            Route("GET /apply/files", self._files, "List the files that routines were applied from", "Files"),
            Route("GET /export", self._export, "List routines as the fields of files", "Page[Exported]", query=_Export),
        ]

    async def _apply(self, request: web.Request) -> Json:
        try:
            asked = fields.read(_Apply, await body_of(request.clone(client_max_size=_LARGEST_SET)))
        except web.HTTPRequestEntityTooLarge:
            raise Refusal(f"These files are past the limit of {size_in_words(_LARGEST_SET)} at a time.") from None
        application = await applying.prepare(self._desk, list(asked.files.items()), asked.owner, asked.prune)
        unchanged = sorted(application.unchanged)
        if application.faults:
            faults = [asdict(fault) for fault in application.faults]
            answer = {"error": "Some files have faults, so nothing was applied.", "faults": faults}
            raise web.HTTPUnprocessableEntity(
                text=json.dumps({**answer, "unchanged": unchanged}), content_type="application/json"
            )
        changes, digest = await self._changes_json(application), _digest(application)
        if asked.shown not in (None, digest):
            raise Refusal("A routine changed while you were looking, so nothing was applied. Try again.")
        if not asked.dry_run:
            await applying.commit(self._desk, application)
        return {"changes": changes, "unchanged": unchanged, "names": application.names, "digest": digest}

    async def _files(self, _request: web.Request) -> Json:
        return {"files": sorted({routine.file or "" for routine in await applying.from_files(self._desk)})}

    async def _export(self, request: web.Request) -> Json:
        paging = fields.read(_Export, {name: value for name, value in request.query.items() if value})
        found = await self._desk.database.read(
            lambda tx: routines.with_definitions(tx, routines.page(tx, None, paging.cursor, paging.limit + 1))
        )
        items = []
        for routine, definition in found[: paging.limit]:
            # `paused` is left unsaid, or each later apply would undo a Resume.
            said = _as_file(definition, handle=routine.first_handle, state="active" if routine.active else None)
            items.append({"file": routine.file, "fields": said if paging.whole_urls else self._veiled(said, routine)})
        return {"items": items, "next": str(found[paging.limit - 1][0].id) if found[paging.limit :] else None}

    async def _changes_json(self, application: Application) -> list[Json]:
        changes = []
        for change in application.changes:
            changes.append(await self._change_json(change))
            await asyncio.sleep(0)
        return changes + [
            {"action": "delete", "handle": routine.handle, "name": definition.name, "file": routine.file}
            for routine, definition in application.deletions
        ]

    async def _change_json(self, change: Change) -> Json:
        plan, new, routine = change.plan, change.plan.definition, change.plan.replaces
        before = _as_file(change.old, state=_state(routine.active)) if change.old and routine else {}
        estimate = await estimates.of(self._desk, new, routine.id if routine else None)
        return {
            "action": "update" if routine else "create",
            "handle": plan.handle,
            "name": new.name,
            "file": plan.file,
            "before": self._veiled(before, routine),
            "after": self._veiled(_as_file(new, state=_state(change.active)), routine),
            "secret": change.secret,
            "when": when_in_words(new, whole_url=False),
            "next_runs": self._coming(new),
            "reaches": hosts_of(new),
            "cost": estimate and estimate.words,
            "warnings": plan.warnings,
        }

    def _coming(self, new: Definition) -> list[str]:
        """In its own zone, as its card shows them."""
        if not new.schedule:
            return []
        read = preview(new.schedule, new.timezone, self._desk.database.clock())
        return [f"{datetime.fromtimestamp(at, read.zone):%a %Y-%m-%d %H:%M}" for at in read.coming]

    def _veiled(self, said: Json, routine: Routine | None) -> Json:
        return veils.veiled(said, Secrets.opened(self._desk.vault, routine.secret).delivery if routine else "")


def _state(active: bool) -> str:
    return "active" if active else "paused"


def _as_file(definition: Definition, **more: str | None) -> Json:
    """Its fields without their defaults, in the order that a file has them."""
    brief = definition.model_dump(mode="json", exclude_defaults=True)
    said = {name: brief.get(name, value) for name, value in definition.given().items() if name in {*brief, *_ALWAYS}}
    said |= {name: value for name, value in more.items() if value}
    return {name: said[name] for name in (*_FIRST, *said) if name in said}


def _digest(application: Application) -> str:
    plans = [(change.plan, change.active, change.secret) for change in application.changes]
    changes = [(plan.handle, plan.replaces and plan.replaces.version, *rest) for plan, *rest in plans]
    deletions = [(routine.id, routine.version) for routine, _ in application.deletions]
    return hashlib.sha256(repr((changes, deletions)).encode()).hexdigest()
