"""The request bodies that an action reads in parts, each put together from the records that it reads."""

# mypy: disable-error-code="misc"
# Their base classes are made from those records at run time.

from typing import Literal

from bot.actions import tickets, watchers
from bot.web.records import echoes, given_fields
from bot.web.shapes import READ_ONLY, SECRETS, STEP_MARKS
from store import connections, library, repos
from store.definition import Check, Definition

State = Literal["active", "paused"]


class WatcherFields(given_fields(Definition, only=watchers.OWN_FIELDS)):
    pass


class NewRoutine(given_fields(Definition), echoes(READ_ONLY)):
    handle: str | None = None
    state: State = "paused"


class RoutineChange(
    given_fields(Definition, optional=["owner", "timezone", "deliver"]), echoes({*READ_ONLY, *SECRETS})
):
    """Left out, `owner`, `project`, `timezone`, `deliver`, `state` and secrets stay as they are."""

    handle: str | None = None
    state: State | None = None


class WatcherCheck(given_fields(Check)):
    every: str = watchers.DEFAULT_EVERY


class NewWatcher(WatcherCheck, WatcherFields):
    pass


class WatcherChange(
    WatcherCheck, given_fields(WatcherFields, optional=["owner", "deliver"]), echoes({*READ_ONLY, *SECRETS, "id"})
):
    state: State | None = None


class NewTicket(given_fields(tickets.NewTicket)):
    pass


class NewRepo(given_fields(repos.Repo), echoes(["name", "warnings"])):
    pass


class NewConnection(given_fields(connections.Settings)):
    """A `secret` that is left out is kept, but only while it goes where it went before."""

    secret: str | None = None


class StepChange(given_fields(library.Step, optional=library.Step.model_fields), echoes(STEP_MARKS)):
    """Only the fields that are given change. A new step needs a `label`."""


class ProjectValues(given_fields(library.Tuning)):
    off: bool = False


class ProjectStepChange(StepChange, ProjectValues):
    """A step of the project's own takes a step's fields. A shared one takes `project_values`, or their fields."""

    project_values: ProjectValues | None = None


class TemplateChange(given_fields(library.Template, optional=["name"])):
    pass
