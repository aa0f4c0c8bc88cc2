"""What the API answers with about tickets, projects and the library."""

# mypy: disable-error-code="misc"
# Some base classes are made at run time, from the records that the answers are dumped from.

from typing import Literal

from bot.web.bodies import ProjectValues
from bot.web.records import Described, Time, given_fields
from bot.web.replies import PullRequest
from store import followups, library, repos
from store.definition import Stretch
from store.library import Template


class _OfStep(Described):
    step_key: str
    label: str


class Hold(_OfStep):
    implicit: bool


class MissionStep(_OfStep):
    state: Literal["open", "passed", "inapplicable"]


class Receipt(_OfStep):
    level: library.Level
    how: str
    evidence: str
    by: list[str]
    skipped: bool
    at: Time


class Ticket(Described):
    id: str
    title: str
    description: str
    labels: list[str]
    project: str
    owner: str
    assignee: str | None
    column: str
    plan: str | None
    recurring: bool
    made_by: str | None
    blocked_by: list[str]
    last_run: int | None
    attended: bool
    repos: list[str]
    pull_requests: list[PullRequest]
    held_at: Hold | None
    receipts: list[Receipt]
    steps: list[MissionStep]
    starts_at: Time | None
    followups: list[str]
    created_at: Time


class Project(Described):
    id: str
    columns: list[str]
    hosts: list[str]
    may_create_routines: bool
    missions_enabled_override: bool | None


class Repo(given_fields(repos.Repo)):
    name: str


class SavedRepo(Repo):
    warnings: list[str]


class FollowUp(Described):
    id: str
    at: Time
    timezone: str
    action: followups.Act
    message: str
    unless_done: bool
    person: str
    made_by: str | None
    ticket: str | None


class Step(given_fields(library.Step)):
    differs: bool
    local: bool
    project_values: ProjectValues


class Library(Described):
    enabled: bool
    managers: list[str]
    phases: list[library.Phase]
    steps: list[Step]
    templates: list[Template]
    defaults: dict[Stretch, str]
