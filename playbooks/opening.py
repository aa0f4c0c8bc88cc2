"""A run's first step settles whatever it must find the same when it resumes: its prompt, its tools and its reach."""

import secrets
from dataclasses import asdict, dataclass, field
from functools import partial
from typing import Any

from playbooks import prompt, threads
from playbooks.access import may_work_in, private_among
from playbooks.event_fields import fault_of, fields_of
from playbooks.kit import Draftable
from playbooks.missions import beginning
from playbooks.tools.code import RunCode
from playbooks.tools.drafts import DRAFTING
from playbooks.tools.foreign import Foreign, Servers
from playbooks.tools.repo import OBSERVING, PROPOSING, RankFindings
from playbooks.tools.tool import Tool
from playbooks.tools.toolbox import COMMON, Toolbox
from playbooks.work import CODE, MAIL, Ends, Work
from playbooks.workshop.workshop import Workshop
from store import events, journal, projects, repos, routines, runs, tickets
from store.definition import NamedChannel
from store.repos import Repo
from store.runs import Outcome

_SUMMARIES = {"ticket": "Read the ticket", "chat": "Read the thread"}
_FOR_AN_AGENT: tuple[type[Tool], ...] = (*COMMON, RunCode)
_ALL: tuple[type[Tool], ...] = (*_FOR_AN_AGENT, *DRAFTING.values(), *OBSERVING, *PROPOSING, RankFindings)
_OWN_NAMES = [tool.name for tool in _ALL]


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
    mission: bool = False
    at_night: bool = False
    repos: list[dict[str, Any]] = field(default_factory=list)
    person: str = ""
    """Whose connections its repos and trackers are reached with."""
    branches: str = ""
    event_fault: str | None = None


async def begin(work: Work, servers: Servers) -> tuple[Opening, Toolbox]:
    summary = _SUMMARIES.get(work.run.trigger, "Read the playbook")
    opening = Opening(**await work.once("prompt", summary, partial(_settled, work, servers)))
    work.payer, work.hosts, work.rehearsed_memory = opening.payer, tuple(opening.hosts), dict(opening.memory)
    work.private, work.private_before = set(opening.private), opening.private_before
    work.at_night = opening.at_night
    if opening.event_fault:
        work.warn(opening.event_fault)
    if work.definition.mission:
        begin = partial(beginning.for_a_routine, run=work.run, definition=work.definition)
        begun = await work.commit("Began its mission", begin)
        if "reason" in begun:
            raise Ends(Outcome("failed", reason=begun["reason"]))
        work.run.ticket_id = begun["ticket"]
    work.reads = tuple(NamedChannel(*each) for each in opening.reads)
    own: tuple[type[Tool], ...] = {"markdown": _FOR_AN_AGENT, "template": ()}.get(work.definition.kind, COMMON)
    # A worker changes code only within a mission, so that its receipts are about the code as it is.
    may_edit = opening.mission if work.run.trigger == "ticket" else work.definition.autonomy != "observe"
    found = [Repo.model_validate(each) for each in opening.repos]
    work.workshop = Workshop(work, found, opening.person, opening.branches, may_edit=may_edit)
    if found:
        own = (*own, *OBSERVING, *(PROPOSING if may_edit else ()), *([RankFindings] if opening.mission else ()))
    return opening, Toolbox(work, (*own, *(DRAFTING[what] for what in opening.drafts)), servers, opening.foreign)


async def _settled(work: Work, servers: Servers) -> dict[str, Any]:
    run, definition = work.run, work.definition
    opening = Opening(run.routine_id, list(work.hosts), list(work.reads), foreign=await servers.listed(_OWN_NAMES))
    opening.private_before = [
        *await private_among(work.kit.directory, definition.sources),
        *([MAIL] * bool(work.keys.mailboxes())),
    ]
    opening.mission, opening.person, repo_names = bool(definition.mission), definition.owner, list(definition.repos)
    real = await work.database.read(runs.of_event, run.event_id) if work.rehearsing and run.event_id else None
    if real:
        opening.memory = await work.database.read(journal.recalled, real.id)
    if definition.webhook and run.event_id:
        event = await work.database.read(events.get, run.event_id)
        opening.event_fault = await prompt.read_event(event, partial(fault_of, event))
    heard_in = definition.channel.source if definition.channel else None
    if run.trigger == "chat":
        opening.messages, opening.hosts, opening.reads = await threads.for_a_chat(work)
        opening.drafts, heard_in = list(DRAFTING), definition.home
    elif run.trigger == "ticket":
        ticket = await work.database.read(tickets.get, run.ticket_id or 0)
        assert ticket, "a worker's run has a ticket"
        project = await work.database.read(projects.get, ticket.project)
        opening.payer, heard_in = ticket.payer or run.routine_id, ticket.project
        asked = fields_of(await work.database.read(events.get, run.event_id or 0))
        opening.mission, opening.at_night = ticket.mission == run.id, bool(asked.get("at_night"))
        opening.person, repo_names = run.started_by or ticket.started_by or ticket.owner, ticket.repos
        if opening.at_night:
            await _require_its_person(work, ticket.project)
        opening.drafts = ["routine"] if project.may_create_routines and run.started_by and not opening.at_night else []
        opening.messages = await prompt.for_a_worker(work, ticket, asked["said"])
    elif definition.kind == "template":
        opening.messages = await threads.for_an_alert(work)
    elif definition.kind == "markdown":
        last = await work.database.read(journal.last_result, run.routine_id, real.id if real else None)
        opening.messages, opening.private = (
            [await prompt.for_a_routine(work, last)],
            opening.private_before * bool(last),
        )
    opening.private += await private_among(work.kit.directory, [heard_in] if heard_in else [])
    if repo_names:
        await _add_repos(work, opening, repo_names)
    return asdict(opening)


async def _add_repos(work: Work, opening: Opening, names: list[str]) -> None:
    known = await work.database.read(repos.of_project, work.definition.home)
    if missing := [name for name in names if name not in known]:
        reason = (
            f"Its project has no repo `{missing[0]}`. Add it again with the command `ticket settings`, or take it off."
        )
        raise Ends(Outcome("failed", reason=reason))
    routine = (await work.database.read(routines.by_id, [work.run.routine_id]))[work.run.routine_id]
    opening.repos, opening.private = [known[name].model_dump(mode="json") for name in names], [*opening.private, CODE]
    opening.branches = routine.first_handle if routine.first_handle.isascii() else f"routine-{routine.id}"
    if opening.messages:
        opening.messages[-1] += (
            f"\n\n{prompt.about_repos(work, [known[name] for name in names], mission=opening.mission)}"
        )


async def _require_its_person(work: Work, project: str) -> None:
    """Hours have passed since they scheduled it."""
    person = await work.kit.directory.person(work.run.started_by or "")
    if not (person and await may_work_in(work.kit.directory, person, project)):
        raise Ends(Outcome("failed", reason="Whoever scheduled it can no longer work in its project."))
