"""A run's first step settles whatever it must find the same when it resumes: its prompt, its tools and its reach."""

import secrets
from dataclasses import asdict, dataclass, field
from functools import partial
from typing import Any

from playbooks import prompt, threads
from playbooks.access import private_among
from playbooks.kit import Draftable
from playbooks.tools.code import RunCode
from playbooks.tools.drafts import DRAFTING
from playbooks.tools.foreign import Foreign, Servers
from playbooks.tools.tool import Tool
from playbooks.tools.toolbox import COMMON, Toolbox
from playbooks.work import MAIL, Work
from store import journal, projects, runs, tickets
from store.definition import NamedChannel

_SUMMARIES = {"ticket": "Read the ticket", "chat": "Read the thread"}
_FOR_AN_AGENT: tuple[type[Tool], ...] = (*COMMON, RunCode)
_OWN_NAMES = [tool.name for tool in (*_FOR_AN_AGENT, *DRAFTING.values())]


@dataclass(slots=True)
class Opening:
    payer: int
    hosts: list[str]
    reads: list[Any]
    seed: int = field(default_factory=lambda: secrets.randbits(48))
    messages: list[str] = field(default_factory=list)
    """What was said and answered before, in turn, and last what is said now."""
    private: list[str] = field(default_factory=list)
    private_before: list[str] = field(default_factory=list)
    memory: dict[str, Any] = field(default_factory=dict)
    """For a test on a past event: what the real run found there."""
    drafts: list[Draftable] = field(default_factory=list)
    foreign: list[Foreign] = field(default_factory=list)


async def begin(work: Work, servers: Servers) -> tuple[Opening, Toolbox]:
    summary = _SUMMARIES.get(work.run.trigger, "Read the playbook")
    opening = Opening(**await work.once("prompt", summary, partial(_settled, work, servers)))
    work.payer, work.hosts, work.rehearsed_memory = opening.payer, tuple(opening.hosts), dict(opening.memory)
    work.private, work.private_before = set(opening.private), opening.private_before
    work.reads = tuple(NamedChannel(*each) for each in opening.reads)
    own = {"markdown": _FOR_AN_AGENT, "template": ()}.get(work.definition.kind, COMMON)
    return opening, Toolbox(work, (*own, *(DRAFTING[what] for what in opening.drafts)), servers, opening.foreign)


async def _settled(work: Work, servers: Servers) -> dict[str, Any]:
    run, definition = work.run, work.definition
    opening = Opening(run.routine_id, list(work.hosts), list(work.reads), foreign=await servers.listed(_OWN_NAMES))
    opening.private_before = [
        *await private_among(work.kit.directory, definition.sources),
        *([MAIL] * bool(work.keys.mailboxes())),
    ]
    real = await work.database.read(runs.of_event, run.event_id) if work.rehearsing and run.event_id else None
    if real:
        opening.memory = await work.database.read(journal.recalled, real.id)
    heard_in = definition.channel.source if definition.channel else None
    if run.trigger == "chat":
        opening.messages, opening.hosts, opening.reads = await threads.for_a_chat(work)
        opening.drafts, heard_in = list(DRAFTING), definition.home
    elif run.trigger == "ticket":
        ticket = await work.database.read(tickets.get, run.ticket_id or 0)
        assert ticket, "a worker's run has a ticket"
        project = await work.database.read(projects.get, ticket.project)
        opening.payer, heard_in = ticket.payer or run.routine_id, ticket.project
        opening.drafts = ["routine"] if project.may_create_routines and run.started_by else []
        opening.messages = await prompt.for_a_worker(work, ticket)
    elif definition.kind == "template":
        opening.messages = await threads.for_an_alert(work)
    elif definition.kind == "markdown":
        last = await work.database.read(journal.last_result, run.routine_id, real.id if real else None)
        opening.messages, opening.private = (
            [await prompt.for_a_routine(work, last)],
            opening.private_before * bool(last),
        )
    opening.private += await private_among(work.kit.directory, [heard_in] if heard_in else [])
    return asdict(opening)
