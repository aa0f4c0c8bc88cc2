"""A run's first step settles whatever it must find the same when it resumes: its prompt, its tools and its reach."""

import secrets
from dataclasses import asdict, dataclass, field
from functools import partial
from typing import Any

from playbooks import prompt, threads
from playbooks.access import is_person
from playbooks.kit import Draftable
from playbooks.tools.code import RunCode
from playbooks.tools.drafts import DRAFTING
from playbooks.tools.foreign import Foreign, Servers
from playbooks.tools.tool import Tool
from playbooks.tools.toolbox import COMMON, Toolbox
from playbooks.work import Work
from store import projects, tickets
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
    private: bool = False
    """Whether it starts with something from a private conversation."""
    drafts: list[Draftable] = field(default_factory=list)
    foreign: list[Foreign] = field(default_factory=list)


async def begin(work: Work, servers: Servers) -> tuple[Opening, Toolbox]:
    summary = _SUMMARIES.get(work.run.trigger, "Read the playbook")
    opening = Opening(**await work.once("prompt", summary, partial(_settled, work, servers)))
    work.payer, work.hosts, work.read_private = opening.payer, tuple(opening.hosts), opening.private
    work.reads = tuple(NamedChannel(*each) for each in opening.reads)
    own = {"markdown": _FOR_AN_AGENT, "template": ()}.get(work.definition.kind, COMMON)
    return opening, Toolbox(work, (*own, *(DRAFTING[what] for what in opening.drafts)), servers, opening.foreign)


async def _settled(work: Work, servers: Servers) -> dict[str, Any]:
    run, definition = work.run, work.definition
    opening = Opening(run.routine_id, list(work.hosts), list(work.reads), foreign=await servers.listed(_OWN_NAMES))
    heard_in = definition.channel.source if definition.channel else None
    if run.trigger == "chat":
        opening.messages, opening.hosts, opening.reads = await threads.for_a_chat(work)
        opening.drafts, heard_in = list(DRAFTING), definition.home
    elif run.trigger == "ticket":
        ticket = await work.database.read(tickets.get, run.ticket_id or 0)
        assert ticket, "a worker's run has a ticket"
        project = await work.database.read(projects.get, ticket.project)
        opening.payer, heard_in = ticket.made_by or run.routine_id, ticket.project
        opening.drafts = ["routine"] if project.may_create_routines and run.started_by else []
        opening.messages = await prompt.for_a_worker(work, ticket)
    elif definition.kind == "template":
        opening.messages = await threads.for_an_alert(work)
    elif definition.kind == "markdown":
        opening.messages = [await prompt.for_a_routine(work)]
    if heard_in and "*" in opening.hosts:
        channel = None if is_person(heard_in) else await work.kit.directory.channel(heard_in, fresh=True)
        opening.private = not channel or channel.private
    return asdict(opening)
