"""The API's routes for the library of steps and templates: the organisation's, and each project's."""

from aiohttp import web
from pydantic import BaseModel

from bot.actions import fields, library, mission_settings, templates
from bot.actions.desk import Desk, Refusal
from bot.actions.mission_settings import Wanted
from bot.actions.projects import project_for
from bot.web.reading import body_of
from bot.web.routes import Json, Route
from bot.web.shapes import STEP_MARKS
from playbooks.missions.catalogue import Catalogue
from store.definition import Lines, Stretch
from store.handles import handle_from
from store.library import FIELDS_OF_KINDS, Tuning


class _LibraryChange(BaseModel):
    enabled: bool | None = None
    managers: Lines | None = None
    phases: Lines | None = None
    defaults: dict[Stretch, str | None] = {}


class _Switch(BaseModel):
    off: bool = False


class MissionApi:
    def __init__(self, desk: Desk) -> None:
        self._desk = desk

    def table(self) -> list[Route]:
        return [
            *self._shelf("/library", "StepChange"),
            *self._shelf("/projects/{id}/library", "ProjectStepChange"),
            Route("POST /library/steps/{key}/reset", self._reset, "Put a step back as it was shipped", "Step"),
        ]

    def _shelf(self, path: str, step_change: str) -> list[Route]:
        template = path + "/templates/{name}"
        return [
            Route(f"GET {path}", self._show, "Show the steps and templates", "Library"),
            Route(f"PUT {path}", self._change, "Change the library's settings", "Library", _LibraryChange),
            Route(f"PUT {path}/steps/{{key}}", self._put_step, "Add or change a step", "Step", step_change),
            Route(f"PUT {template}", self._put_template, "Add or replace a template", "Template", "TemplateChange"),
            Route(f"DELETE {template}", self._delete_template, "Delete a template", "Deleted"),
        ]

    async def _project(self, request: web.Request) -> str | None:
        named = request.match_info.get("id")
        return await project_for(self._desk, None, named, "change it") if named else None

    async def _show(self, request: web.Request) -> Json:
        project = await self._project(request)
        catalogue = await library.read(self._desk, None, project)
        return {
            "enabled": catalogue.enabled,
            "managers": catalogue.organisation.managers,
            "phases": [{"key": phase.key, "name": phase.name} for phase in catalogue.phases],
            "steps": [_step_json(catalogue, key) for key in catalogue.offers],
            "templates": [each.model_dump(mode="json") for each in catalogue.templates.values()],
            "defaults": templates.shelf_of(catalogue, project).defaults,
        }

    async def _change(self, request: web.Request) -> Json:
        project, asked = await self._project(request), fields.read(_LibraryChange, await body_of(request))
        phases = None if asked.phases is None else [(None, name) for name in asked.phases]
        wanted = Wanted("unchanged" if asked.enabled is None else asked.enabled, asked.defaults, asked.managers, phases)
        await mission_settings.change(self._desk, None, project, wanted)
        return await self._show(request)

    async def _put_step(self, request: web.Request) -> Json:
        """For a shared step in a project, the body is what the project lays over it."""
        project, key, given = await self._project(request), request.match_info["key"], await body_of(request)
        old = (await library.read(self._desk, None, project)).offers.get(key)
        if project and old and not old.local:
            given = dict(given["project_values"]) if isinstance(given.get("project_values"), dict) else given
            off = fields.read(_Switch, {"off": given.pop("off", False)}).off
            if off and (given.get("required") or old.base.required):
                raise Refusal(f"`{key}` is required, so it cannot be switched off.")
            await library.tighten(self._desk, None, project, key, given)
            await library.switch_off(self._desk, None, project, key, off=off)
        else:
            kept = old.base.model_dump(exclude_defaults=True) if old else {}
            given = {name: value for name, value in given.items() if name not in STEP_MARKS}
            key = (await library.put_step(self._desk, None, project, {**kept, **given, "key": key})).key
        return _step_json(await library.read(self._desk, None, project), key)

    async def _reset(self, request: web.Request) -> Json:
        await library.reset(self._desk, None, key := request.match_info["key"])
        return _step_json(await library.read(self._desk, None, None), key)

    async def _put_template(self, request: web.Request) -> Json:
        project, name = await self._project(request), request.match_info["name"]
        given = {"name": name, **await body_of(request)}
        if handle_from(str(given["name"])) != handle_from(name):
            raise Refusal("`name` must be the one in the URL.")
        key = await templates.put(self._desk, None, project, given)
        return (await library.read(self._desk, None, project)).templates[key].model_dump(mode="json")

    async def _delete_template(self, request: web.Request) -> Json:
        await templates.delete(self._desk, None, await self._project(request), request.match_info["name"])
        return {"deleted": request.match_info["name"]}


def _step_json(catalogue: Catalogue, key: str) -> Json:
    offer = catalogue.offers[key]
    foreign = {name for kind, names in FIELDS_OF_KINDS.items() if kind != offer.step.kind for name in names}
    laid_over = {**catalogue.project.tightened.get(key, Tuning()).model_dump(mode="json"), "off": offer.off}
    marks = (offer.differs, offer.local, laid_over)
    return offer.step.model_dump(mode="json", exclude=foreign) | dict(zip(STEP_MARKS, marks, strict=True))
