"""The schema. Times are seconds since the epoch."""

from dataclasses import fields
from typing import Any

from pydantic import TypeAdapter
from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Double,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Select,
    Table,
    Text,
    false,
    select,
    text,
)

from store.columns import AnyText, Id, Json, Record
from store.definition import MissionChoice
from store.notices import NOTICE
from store.subjects import SUBJECT


def select_record(table: Table, record: type[Any]) -> Select[*tuple[Any, ...]]:
    """Select the columns that a dataclass names, in its order, so that `record(*row)` builds it."""
    return select(*(table.c[field.name] for field in fields(record)))


def _id() -> Column[int]:
    return Column("id", Id, primary_key=True)


def _sparse_index(name: str, condition: str, *columns: str, unique: bool = False) -> Index:
    """An index of only some rows, so that finished work costs it nothing."""
    where = text(condition)
    return Index(name, *columns, unique=unique, sqlite_where=where, postgresql_where=where)


metadata = MetaData()

facts = Table(
    "facts",
    metadata,
    Column("name", Text, primary_key=True),
    Column("value", LargeBinary, nullable=False),
)

routines = Table(
    "routines",
    metadata,
    _id(),
    Column("handle", Text),  # unset once deleted, which frees it
    Column("first_handle", Text, nullable=False),
    Column("version", Integer, nullable=False),
    Column("active", Boolean, nullable=False),
    Column("paused_reason", AnyText),
    Column("secret", LargeBinary),
    Column("sort", Text, nullable=False),
    Column("resumed_at", Double),
    Column("schedule_since", Double, nullable=False),
    Column("file", AnyText),  # the one that it was last applied from
    # Copied from the current definition, so that admitting and listing never parse it.
    Column("name", Text, nullable=False),  # in the form of a handle
    Column("trigger", Text, nullable=False),
    Column("overlap", Text, nullable=False),
    Column("kind", Text, nullable=False),
    Column("ticketing", Text),
    Column("budget", Double),  # dollars a month
    Column("home", Text, nullable=False),
    Column("source", Text),  # the channel that it listens to
    Column("unfinished", Integer, nullable=False),
    Column("held_run", BigInteger),
    Column("failures", Integer, nullable=False),
    Column("last_result_run", BigInteger),
    Column("well_at", Double),
    Column("inbox_bytes", BigInteger, nullable=False),
    Column("week", Integer, nullable=False),
    Column("week_runs", Integer, nullable=False),
    Column("month", Integer, nullable=False, server_default="0"),
    Column("month_usd", Double, nullable=False, server_default="0"),
    Column("memory_bytes", BigInteger, nullable=False, server_default="0"),
    Column("created_at", Double, nullable=False),
    Index("routines_by_handle", "handle", unique=True),
    Index("routines_by_name", "name"),
    Index("routines_by_home", "home"),
    Index("routines_by_sort", "sort", "id"),
    _sparse_index("routines_by_source", "source IS NOT NULL", "source"),
    sqlite_autoincrement=True,
)

keepers = Table(
    "keepers",
    metadata,
    Column("routine_id", BigInteger, primary_key=True),
    Column("person", Text, primary_key=True),
    Index("keepers_by_person", "person"),
)

mentions = Table(
    "mentions",
    metadata,
    Column("routine_id", BigInteger, primary_key=True),
    Column("name", Text, primary_key=True),  # a person or a connection that its current version names
    Index("mentions_by_name", "name"),
)

versions = Table(
    "versions",
    metadata,
    Column("routine_id", BigInteger, primary_key=True),
    Column("number", Integer, primary_key=True),  # below zero for one that never was current
    Column("definition", Text, nullable=False),
    Column("author", Text),  # unset for the operator's token
    Column("created_at", Double, nullable=False),
    _sparse_index("versions_on_trial", "number < 0", "created_at"),
)

events = Table(
    "events",
    metadata,
    _id(),
    Column("routine_id", BigInteger, nullable=False),
    Column("source", Text, nullable=False),
    Column("outcome", Text, nullable=False),
    Column("reason", AnyText),
    Column("shelf", Text),
    Column("label", AnyText),
    Column("thread", Json),
    Column("bot_at", Double),  # when a bot posted it, if it started a run
    Column("created_at", Double, nullable=False),
    Column("headers", Json, nullable=False),
    Column("size", Integer, nullable=False),
    Column("body", LargeBinary),
    _sparse_index("events_from_bots", "bot_at IS NOT NULL", "routine_id", "bot_at"),
    Index("events_by_routine", "routine_id", "id"),
    _sparse_index("events_by_shelf", "shelf IS NOT NULL", "routine_id", "shelf", "id"),
    _sparse_index("events_with_bodies", "body IS NOT NULL", "routine_id", "id"),
    sqlite_autoincrement=True,
)

delivery_ids = Table(
    "delivery_ids",
    metadata,
    Column("key", Text, primary_key=True),  # a digest of the routine and the sender's id
    Column("created_at", Double, nullable=False),
    Index("delivery_ids_by_age", "created_at"),
)

runs = Table(
    "runs",
    metadata,
    _id(),
    Column("routine_id", BigInteger, nullable=False),
    Column("version", Integer, nullable=False),
    Column("trigger", Text, nullable=False),
    Column("status", Text, nullable=False),
    Column("lane", Text),  # set only while the run has work to do
    Column("event_id", BigInteger),
    Column("due_at", Double),
    Column("late", Boolean, nullable=False),
    Column("started_by", Text),
    Column("tested_in", Text),  # set for a test: where its tester asked
    Column("created_at", Double, nullable=False),
    Column("started_at", Double),
    Column("finished_at", Double),
    Column("worked", Double, nullable=False),  # seconds that count towards the timeout
    Column("node", Text),
    Column("model", Text),
    Column("tokens", BigInteger, nullable=False),
    Column("usd", Double),  # unset where no model with a known price was used
    Column("thread_key", Text),
    Column("ticket_id", BigInteger),
    Column("depth", Integer, nullable=False, server_default="0"),  # how many runs in a row led to it
    Column("reason", AnyText),
    Column("warnings", Record(TypeAdapter(list[str]))),
    Column("result", AnyText),
    Index("runs_by_routine", "routine_id", "id"),
    _sparse_index("runs_by_lane", "lane IS NOT NULL", "lane", "id"),
    _sparse_index("runs_by_tick", "due_at IS NOT NULL", "routine_id", "due_at", unique=True),
    _sparse_index("runs_aside", "version < 0", "routine_id", "version"),
    _sparse_index("runs_by_event", "event_id IS NOT NULL", "event_id"),
    _sparse_index("runs_failed", "status = 'failed'", "routine_id", "status", "id"),
    _sparse_index("runs_unfinished", "finished_at IS NULL", "routine_id", "finished_at", "id"),
    sqlite_autoincrement=True,
)

steps = Table(
    "steps",
    metadata,
    Column("run_id", BigInteger, primary_key=True),
    Column("number", Integer, primary_key=True),
    Column("kind", Text, nullable=False),
    Column("summary", AnyText, nullable=False),
    Column("started_at", Double, nullable=False),
    Column("finished_at", Double),
    Column("asked", Text),  # a digest of the tool call that it belongs to
    Column("request", Json),
    Column("result", Json),
)

approvals = Table(
    "approvals",
    metadata,
    _id(),
    Column("run_id", BigInteger, nullable=False),
    Column("step", Integer),  # unset for a held result
    Column("state", Text, nullable=False),
    Column("approvers", Json, nullable=False),
    Column("quorum", Integer, nullable=False),
    Column("votes", Json, nullable=False),
    Column("decided_by", Text),
    Column("answer", AnyText),
    Column("created_at", Double, nullable=False),
    Column("expires_at", Double, nullable=False),
    Column("decided_at", Double),
    Column("subject", Record(SUBJECT), nullable=False),
    Index("approvals_by_run", "run_id"),
    sqlite_autoincrement=True,
)

outbox = Table(
    "outbox",
    metadata,
    _id(),
    Column("lane", Text),  # set only until it is sent or given up
    Column("priority", Integer, nullable=False),
    Column("destination", Text, nullable=False),
    Column("routine_id", BigInteger, nullable=False),
    Column("run_id", BigInteger),
    Column("approval_id", BigInteger),
    Column("kind", Text, nullable=False),
    Column("state", Text, nullable=False),
    Column("attempts", Integer, nullable=False),
    Column("not_before", Double),
    Column("error", AnyText),
    Column("progress", Json),
    Column("created_at", Double, nullable=False),
    Column("finished_at", Double),
    Column("notice", Record(NOTICE), nullable=False),
    _sparse_index("outbox_by_lane", "lane IS NOT NULL", "lane", "priority", "id"),
    _sparse_index("outbox_failed", "state = 'failed'", "routine_id", "state", "id"),
    Index("outbox_by_run", "run_id"),
    _sparse_index("outbox_by_approval", "approval_id IS NOT NULL", "approval_id"),
    sqlite_autoincrement=True,
)

lanes = Table(
    "lanes",
    metadata,
    Column("key", Text, primary_key=True),
    Column("epoch", BigInteger, nullable=False),
    Column("wakes", BigInteger, nullable=False),  # 0 while idle
    Column("paced_until", Double, nullable=False),
    # With several nodes: the job that it was last dispatched in, and whether a node has picked that up.
    Column("job", BigInteger),
    Column("held", Boolean),
)

timers = Table(
    "timers",
    metadata,
    Column("kind", Text, primary_key=True),
    Column("key", Text, primary_key=True),
    Column("due_at", Double, nullable=False),
    Column("payload", Json),
    Index("timers_by_due", "due_at"),
)

drafts = Table(
    "drafts",
    metadata,
    Column("id", Text, primary_key=True),
    Column("person", Text, nullable=False),
    Column("created_at", Double, nullable=False),
    Column("content", Json, nullable=False),
    Index("drafts_by_age", "created_at"),
)

checks = Table(
    "checks",
    metadata,
    Column("routine_id", Id, primary_key=True, autoincrement=False),
    Column("subject", Text, nullable=False),
    Column("host", Text, nullable=False),
    Column("revision", BigInteger, nullable=False),
    Column("wanted", Boolean, nullable=False),
    Column("checked_at", Double),
    Column("saw", AnyText),
    Column("error", AnyText),
    Column("failures", Integer, nullable=False),
    Column("validators", Json),
    Column("baseline", LargeBinary),
    Index("checks_by_host", "host"),
)

listening = Table(
    "listening",
    metadata,
    Column("channel", Text, primary_key=True),
    Column("read_up_to", Text, nullable=False),  # a message's timestamp, as Slack writes it
)

threads = Table(
    "threads",
    metadata,
    Column("key", Text, primary_key=True),
    Column("channel", Text, nullable=False),
    Column("ts", Text, nullable=False),
    Column("used_at", Double, nullable=False),
    Index("threads_by_age", "used_at"),
)

awaited = Table(
    "awaited",
    metadata,
    Column("approver", Text, primary_key=True),
    Column("approval_id", BigInteger, primary_key=True),
    Index("awaited_by_approval", "approval_id"),
)

projects = Table(
    "projects",
    metadata,
    Column("channel", Text, primary_key=True),
    Column("board", Json, nullable=False),
    Column("hosts", Json, nullable=False),
    Column("may_create_routines", Boolean, nullable=False),
)

tickets = Table(
    "tickets",
    metadata,
    _id(),
    Column("routine_id", BigInteger, nullable=False),  # its worker's
    Column("project", Text, nullable=False),
    Column("stage", Text, nullable=False),
    Column("owner", Text, nullable=False),
    Column("assignee", Text),
    Column("started_by", Text),
    Column("made_by", BigInteger),
    Column("payer", BigInteger),
    Column("recurring", Boolean, nullable=False),
    Column("last_run", BigInteger),
    Column("zone", Text, nullable=False),
    Column("revision", Integer, nullable=False),
    Column("drawn", Integer, nullable=False),
    Column("card_channel", Text),
    Column("card_ts", Text),
    Column("created_at", Double, nullable=False),
    Column("hosts", Json, nullable=False),
    Column("labels", Json, nullable=False),
    Column("title", AnyText, nullable=False),
    Column("description", AnyText, nullable=False),
    Column("plan", AnyText),
    Column("mission", BigInteger),  # the run of its latest
    Column("attended", Boolean, nullable=False, server_default=false()),
    Column("repos", Json, nullable=False, server_default="[]"),
    Index("tickets_by_column", "project", "stage", "id"),
    Index("tickets_by_owner", "owner"),
    _sparse_index("tickets_by_assignee", "assignee IS NOT NULL", "assignee", "id"),
    _sparse_index("tickets_by_maker", "made_by IS NOT NULL", "made_by", "recurring"),
    _sparse_index("tickets_by_card", "card_ts IS NOT NULL", "card_ts"),
    sqlite_autoincrement=True,
)

blockers = Table(
    "blockers",
    metadata,
    Column("ticket_id", BigInteger, primary_key=True),
    Column("blocker", BigInteger, primary_key=True),
    Index("blockers_by_blocker", "blocker"),
)

turns = Table(
    "turns",
    metadata,
    _id(),
    Column("ticket_id", BigInteger, nullable=False),
    Column("told", AnyText, nullable=False),
    Column("answered", AnyText, nullable=False),
    Index("turns_by_ticket", "ticket_id", "id"),
    sqlite_autoincrement=True,
)

followups = Table(
    "followups",
    metadata,
    _id(),
    Column("person", Text, nullable=False),
    Column("at", Double, nullable=False),
    Column("zone", Text, nullable=False),
    Column("action", Text, nullable=False),
    Column("ticket_id", BigInteger),
    Column("stage", Text),
    Column("unless_done", Boolean, nullable=False),
    Column("made_by", AnyText),
    Column("depth", Integer, nullable=False),
    Column("channel", Text),
    Column("thread_ts", Text),
    Column("message", AnyText, nullable=False),
    Index("followups_by_person", "person", "at", "id"),
    _sparse_index("followups_by_ticket", "ticket_id IS NOT NULL", "ticket_id"),
    sqlite_autoincrement=True,
)

libraries = Table(
    "libraries",
    metadata,
    Column("scope", Text, primary_key=True),  # a project, or empty for the organisation
    Column("content", Text, nullable=False),
)

missions = Table(
    "missions",
    metadata,
    Column("run_id", BigInteger, primary_key=True, autoincrement=False),
    Column("ticket_id", BigInteger),
    Column("content", Text, nullable=False),
)

repos = Table(
    "repos",
    metadata,
    Column("project", Text, primary_key=True),
    Column("name", Text, primary_key=True),
    Column("settings", Text, nullable=False),
)

worktrees = Table(
    "worktrees",
    metadata,
    Column("run_id", BigInteger, primary_key=True),
    Column("repo", Text, primary_key=True),
    Column("ticket_id", BigInteger),  # set on the one that the ticket's worker would go on from
    Column("standing", Text, nullable=False),
    Column("pack", LargeBinary, nullable=False),
    Index("worktrees_by_ticket", "ticket_id"),
)

claims = Table(
    "claims",
    metadata,
    Column("issue", Text, primary_key=True),
    Column("run_id", BigInteger, nullable=False),
    Index("claims_by_run", "run_id"),
)

usage = Table(
    "usage",
    metadata,
    Column("account", Text, primary_key=True),  # empty for the operator's
    Column("tokens", BigInteger, nullable=False),
    Column("resets_at", Double, nullable=False),
    Column("reported_share", Double, nullable=False),
    Column("reported_until", Double, nullable=False),
)

shifts = Table(
    "shifts",
    metadata,
    _id(),
    Column("ticket_id", BigInteger, nullable=False),
    Column("person", Text, nullable=False),
    Column("zone", Text, nullable=False),
    Column("account", Text, nullable=False),
    Column("choice", Record(TypeAdapter(MissionChoice)), nullable=False),
    Column("at", Double, nullable=False),
    Column("postponed", Integer, nullable=False),
    Column("run_id", BigInteger),
    Column("trouble", AnyText),
    Index("shifts_by_ticket", "ticket_id"),
    Index("shifts_by_person", "person"),
    sqlite_autoincrement=True,
)

preferences = Table(
    "preferences",
    metadata,
    Column("person", Text, primary_key=True),
    Column("morning", Text, nullable=False),
)

memory = Table(
    "memory",
    metadata,
    Column("routine_id", BigInteger, primary_key=True),
    Column("key", AnyText, primary_key=True),
    Column("value", Text, nullable=False),
)

connections = Table(
    "connections",
    metadata,
    Column("name", Text, primary_key=True),
    Column("settings", Text, nullable=False),
    Column("secret", LargeBinary),
    Column("personal_to", Text),
    Column("added_by", Text),  # unset for the operator's token
    Column("changed_at", Double, nullable=False),
)

audit = Table(
    "audit",
    metadata,
    _id(),
    Column("at", Double, nullable=False),
    Column("by", Text),  # unset for the operator's token
    Column("action", Text, nullable=False),
    Column("subject", AnyText, nullable=False),
    Column("detail", AnyText, nullable=False),
    Column("routine_id", BigInteger),
    Column("home", Text),  # of what is no routine. With neither, it is for admins
    Index("audit_by_routine", "routine_id", "id"),
    sqlite_autoincrement=True,
)
