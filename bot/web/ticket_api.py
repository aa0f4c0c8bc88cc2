"""The API's routes for tickets, projects and follow-ups."""

from dataclasses import asdict
from typing import Annotated

from aiohttp import web
from pydantic import BaseModel, WithJsonSchema

from bot.actions import boards, fields, followups, library, mission_settings, repos, starting, tickets
from bot.actions.desk import Desk
from bot.actions.mission_settings import Wanted
from bot.actions.tickets import Card
from bot.web.answers import rfc3339
from bot.web.reading import Paging, body_of, paging_of
from bot.web.records import echoes, given_fields
from bot.web.routes import Json, Route
from bot.web.shapes import pull_json
from playbooks.missions.catalogue import Catalogue
from store import followups as stored_followups
from store.definition import Line, Lines, MissionChoice
from store.followups import FollowUp
from store.missions import Entry, Receipt
from store.projects import Project
from store.repos import Repo

_OVERRIDE = "missions_enabled_override"


class _Start(MissionChoice):
    account: Line | None = None


class _Move(BaseModel):
    column: Line


class _ProjectSettings(BaseModel):
    columns: Lines | None = None
    hosts: Lines | None = None
    may_create_routines: bool | None = None
    missions_enabled_override: Annotated[bool | None, WithJsonSchema({"type": ["boolean", "null"]})] = None


class _ProjectChange(given_fields(_ProjectSettings), echoes(["id"])):  # type: ignore[misc]
    """Only the fields that are given change."""


class TicketApi:
    def __init__(self, desk: Desk) -> None:
        self._desk = desk

    def table(self) -> list[Route]:
        project = "/projects/{id}"
        return [
            Route("GET /tickets", self._list, "List tickets", "Page[Ticket]", query=Paging),
            Route("POST /tickets", self._create, "Make a ticket", "Ticket", "NewTicket", status=201),
            Route("GET /tickets/{id}", self._show, "Show a ticket", "Ticket"),
            Route("POST /tickets/{id}/start", self._start, "Start a ticket's worker", "Ticket", _Start),
            Route("POST /tickets/{id}/stop", self._stop, "Stop a ticket's worker", "Ticket"),
            Route("POST /tickets/{id}/move", self._move, "Move a ticket to a column", "Ticket", _Move),
            Route(f"GET {project}", self._show_project, "Show a project", "Project"),
            Route(f"PUT {project}", self._change_project, "Change a project", "Project", _ProjectChange),
            Route(f"GET {project}/repos", self._list_repos, "List a project's repos", "Page[Repo]"),
            Route(f"POST {project}/repos", self._put_repo, "Add or replace a repo", "SavedRepo", "NewRepo"),
            Route(f"DELETE {project}/repos/{{name}}", self._remove_repo, "Remove a repo", "Repo"),
            Route("GET /followups", self._list_followups, "List pending follow-ups", "Page[FollowUp]", query=Paging),
            Route("DELETE /followups/{id}", self._cancel_followup, "Cancel a follow-up", "FollowUp"),
        ]

    async def _list(self, request: web.Request) -> Json:
        paging = paging_of(request)
        found = await tickets.page(self._desk, paging.cursor, paging.limit + 1)
        following = str(found[paging.limit - 1].ticket.id) if found[paging.limit :] else None
        return {"items": [_ticket_json(card) for card in found[: paging.limit]], "next": following}

    async def _create(self, request: web.Request) -> Json:
        return _ticket_json(
            await tickets.create(self._desk, None, await tickets.checked(self._desk, None, await body_of(request)))
        )

    async def _show(self, request: web.Request) -> Json:
        return _ticket_json(await tickets.find(self._desk, None, request.match_info["id"]))

    async def _start(self, request: web.Request) -> Json:
        asked = fields.read(_Start, await body_of(request) if request.can_read_body else {})
        choice = MissionChoice(**asked.model_dump(exclude_unset=True, exclude={"account"}))
        return _ticket_json(await starting.now(self._desk, None, request.match_info["id"], choice, asked.account))

    async def _stop(self, request: web.Request) -> Json:
        await tickets.stop(self._desk, None, request.match_info["id"])
        return await self._show(request)

    async def _move(self, request: web.Request) -> Json:
        await tickets.move(
            self._desk, None, request.match_info["id"], name=fields.read(_Move, await body_of(request)).column
        )
        return await self._show(request)

    async def _show_project(self, request: web.Request) -> Json:
        project = await boards.settings(self._desk, None, request.match_info["id"])
        return _project_json(project, await library.read(self._desk, None, project.channel))

    async def _change_project(self, request: web.Request) -> Json:
        given = {name: value for name, value in (await body_of(request)).items() if name != "id"}
        overriding = _OVERRIDE in given
        given = {name: value for name, value in given.items() if name != _OVERRIDE or value is not None}
        asked, old = (
            fields.read(_ProjectSettings, given),
            await boards.settings(self._desk, None, request.match_info["id"]),
        )
        columns = old.columns if asked.columns is None else [(None, name) for name in asked.columns]
        hosts = old.hosts if asked.hosts is None else asked.hosts
        drafting = old.may_create_routines if asked.may_create_routines is None else asked.may_create_routines
        await boards.change(self._desk, None, old.channel, columns, hosts, drafting)
        if overriding:
            await mission_settings.change(self._desk, None, old.channel, Wanted(asked.missions_enabled_override))
        return await self._show_project(request)

    async def _list_repos(self, request: web.Request) -> Json:
        found = await repos.listed(self._desk, None, request.match_info["id"])
        return {"items": [_repo_json(each) for each in found.values()], "next": None}

    async def _put_repo(self, request: web.Request) -> Json:
        given = {name: value for name, value in (await body_of(request)).items() if name not in ("name", "warnings")}
        repo = await repos.put(self._desk, None, request.match_info["id"], given)
        return {**_repo_json(repo), "warnings": await repos.untested(self._desk, [repo])}

    async def _remove_repo(self, request: web.Request) -> Json:
        return _repo_json(await repos.remove(self._desk, None, request.match_info["id"], request.match_info["name"]))

    async def _list_followups(self, request: web.Request) -> Json:
        paging = paging_of(request)
        found = await self._desk.database.read(stored_followups.page, paging.cursor, paging.limit + 1)
        following = str(found[paging.limit - 1].id) if found[paging.limit :] else None
        return {"items": [_followup_json(each) for each in found[: paging.limit]], "next": following}

    async def _cancel_followup(self, request: web.Request) -> Json:
        return _followup_json(await followups.cancel(self._desk, None, request.match_info["id"]))


def _ticket_json(card: Card) -> Json:
    ticket, entries = card.ticket, card.mission.shown if card.mission else []
    return {
        "id": ticket.handle,
        **{name: getattr(ticket, name) for name in ("title", "description", "labels", "project", "owner", "assignee")},
        "column": card.column.name,
        "plan": ticket.plan,
        "recurring": ticket.recurring,
        "made_by": card.made_by,
        "blocked_by": [blocker.handle for blocker in card.blockers],
        "last_run": ticket.last_run,
        "attended": ticket.attended,
        "repos": ticket.repos,
        "pull_requests": [pull_json(each) for each in card.pulls],
        "held_at": card.hold._asdict() if card.hold else None,
        "receipts": [_receipt_json(each, each.receipt) for each in entries if each.receipt],
        "steps": [{"step_key": each.step.key, "label": each.step.label, "state": each.state} for each in entries],
        "starts_at": rfc3339(card.shift.at) if card.shift else None,
        "followups": [followup.handle for followup in card.upcoming],
        "created_at": rfc3339(ticket.created_at),
    }


def _repo_json(repo: Repo) -> Json:
    return {"name": repo.name, **repo.model_dump(exclude_none=True)}


def _receipt_json(entry: Entry, receipt: Receipt) -> Json:
    return {"step_key": entry.step.key, "label": entry.step.label, **asdict(receipt), "at": rfc3339(receipt.at)}


def _project_json(project: Project, catalogue: Catalogue) -> Json:
    return {
        "id": project.channel,
        "columns": [column.name for column in project.columns],
        "hosts": project.hosts,
        "may_create_routines": project.may_create_routines,
        _OVERRIDE: catalogue.project.enabled,
    }


def _followup_json(followup: FollowUp) -> Json:
    return {
        "id": followup.handle,
        "at": rfc3339(followup.at),
        "timezone": followup.zone,
        **{name: getattr(followup, name) for name in ("action", "message", "unless_done", "person", "made_by")},
        "ticket": followup.ticket_id and f"T-{followup.ticket_id}",
    }
