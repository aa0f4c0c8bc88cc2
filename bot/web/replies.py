"""What the API answers with. The tests hold every answer to these, field for field."""

# mypy: disable-error-code="misc"
# Some base classes are made at run time, from the records that the answers are dumped from.

from typing import Any, Generic, Literal, TypeVar

from pydantic import RootModel

from bot.actions.applying import Fault
from bot.web.bodies import State, WatcherCheck, WatcherFields
from bot.web.records import Cursor, Described, Time, given_fields
from store import approvals, audit, connections, inbox, journal, outbox, runs
from store.definition import Definition

Item = TypeVar("Item")


class Page(Described, Generic[Item]):
    items: list[Item]
    next: Cursor


class Error(Described):
    error: str


class Refused(Error):
    """Only `POST /apply` gives `faults` and `unchanged`."""

    faults: list[Fault] | None = None
    unchanged: list[str] | None = None


class Estimate(Described):
    model: str
    usd_per_run: float | None
    runs_per_month: float | None
    usd_per_month: float | None
    words: str


class LastCheck(Described):
    checked_at: Time
    saw: str | None
    error: str | None
    failures: int


class _Standing(Described):
    state: State
    paused_reason: str | None
    version: int
    when: str
    last_check: LastCheck | None = None


class Routine(given_fields(Definition), _Standing):
    handle: str
    description: str
    next_run: Time | None
    next_runs: list[Time]
    reaches: list[str]
    webhook_url: str | None
    file: str | None
    usd_this_month: float | None
    estimate: Estimate | None = None


class SavedRoutine(Routine):
    """An edit gives only the secrets that it made or brought into use."""

    warnings: list[str]
    webhook_secret: str | None = None
    delivery_secret: str | None = None
    data_token: str | None = None


class Watcher(WatcherCheck, WatcherFields, _Standing):
    id: str


class SavedWatcher(Watcher):
    warnings: list[str]
    delivery_secret: str | None = None


class RoutineOrWatcher(RootModel[Routine | Watcher], defer_build=True):
    """A watcher's ID is also its handle."""


class Deleted(Described):
    deleted: str


class DeletedRoutine(Deleted):
    cancelled_runs: int


class PullRequest(Described):
    repo: str
    number: int | None
    url: str | None
    merged: bool


class RunStep(Described):
    kind: journal.StepKind
    summary: str
    started_at: Time
    finished_at: Time | None


class Approval(Described):
    id: int
    kind: str
    state: approvals.State
    approvers: list[str]
    quorum: int
    votes: list[str]
    decided_by: str | None
    answer: str | None
    created_at: Time
    expires_at: Time
    decided_at: Time | None


class Delivery(Described):
    destination: str
    state: outbox.State
    attempts: int
    error: str | None
    finished_at: Time | None


class _Work(Described):
    reason: str | None
    warnings: list[str]
    tokens: int
    usd: float | None


class Run(_Work):
    id: int
    routine: str
    version: int
    trigger: runs.Cause
    started_by: str | None
    status: runs.Status
    result: str | None
    late: bool
    model: str | None
    node: str | None
    due_at: Time | None
    created_at: Time
    started_at: Time | None
    finished_at: Time | None
    ticket: str | None
    pull_requests: list[PullRequest]
    steps: list[RunStep]
    approvals: list[Approval]
    deliveries: list[Delivery]


class Trial(_Work):
    status: runs.Status | Literal["filtered"]
    would_have: list[str]
    real: bool


class PastEvent(Described):
    id: int
    label: str | None
    created_at: Time


class Comparison(Described):
    before: str | None
    after: str | None
    changed: bool
    event: PastEvent | None
    before_run: Trial
    after_run: Trial


class Backtest(Page[Comparison]):
    estimate: dict[Literal["before", "after"], Estimate | None]
    warnings: list[str]


class Event(PastEvent):
    source: str
    outcome: inbox.Fate
    reason: str | None
    size: int
    run: int | None
    run_status: runs.Status | None
    replayable: bool


class OpenedEvent(Event):
    headers: dict[str, str]
    body: str | None


class Replayed(Described):
    replayed: int


class Reading(Described):
    """A schedule has `next`, and a moment has `at`."""

    words: str
    next: list[Time] | None = None
    at: Time | None = None


class AuditEntry(Described):
    id: int
    at: Time
    by: str | None
    action: audit.Action
    subject: str
    detail: str


class Transferred(Described):
    to: str
    owned: list[str]
    named: list[str]
    requests: int
    warnings: list[str]


class Connection(given_fields(connections.Settings)):
    name: str
    has_secret: bool
    personal_to: str | None
    added_by: str | None
    changed_at: Time


class DeletedConnection(Deleted):
    used_by: list[str]


class FileChange(Described):
    """A deletion has only the first four fields."""

    action: Literal["create", "update", "delete"]
    handle: str
    name: str
    file: str | None
    before: dict[str, Any] | None = None
    after: dict[str, Any] | None = None
    secret: Literal["set", "generated", "missing"] | None = None
    when: str | None = None
    next_runs: list[str] | None = None
    reaches: list[str] | None = None
    cost: str | None = None
    warnings: list[str] | None = None


class Applied(Described):
    changes: list[FileChange]
    unchanged: list[str]
    names: dict[str, str]
    digest: str


class Files(Described):
    files: list[str]


class Exported(Described):
    file: str | None
    fields: dict[str, Any]
