"""The bot's steps on a tracker: taking an issue, filing one, writing on it and closing it."""

import asyncio
import hashlib
from dataclasses import asdict
from typing import Any

from playbooks.connections.trackers import Issue, Wanted
from playbooks.missions.finding import Finding
from playbooks.work import Ends, Work
from playbooks.workshop import calls
from playbooks.workshop.calls import Trouble
from playbooks.workshop.workshop import Item
from store import connections, tickets, worktrees
from store.runs import Outcome
from store.transaction import Tx

_MOST_TRIES = 50
_LAG_PAUSES = (2, 5, 10, 20)


async def take(work: Work) -> Finding:
    if (intake := work.definition.intake) is None:
        return Finding.beside_the_point("Only a routine with an `intake` takes issues.")
    assert intake.source and intake.board, "saving fills these in"
    source, workshop = intake.source, work.workshop
    kind = None if intake.type.lower() == "any" else intake.type
    wanted = Wanted(intake.board, intake.title_contains, intake.labels, kind, intake.in_progress_label)
    issue = workshop.issue[1] if workshop.issue else await _claimed(work, source, wanted)
    await workshop.take_up(source, issue)
    if work.rehearsing:
        await work.once("rehearsal", f"Marked {issue.key} as in progress: {issue.title}")
        return Finding("reported", "This run is a test.")

    async def mark() -> None:
        await (await workshop.tracker(source)).claim(issue, wanted.in_progress_label)

    await calls.write(work, f"mark {issue.key} as in progress", mark)
    await comment(work, f"Watchbill's routine “{work.definition.name}” has taken this up, in run {work.run.id}.")
    await work.commit("Retitled the ticket", lambda tx: _retitle(tx, work, issue))
    return Finding("verified", f"Watchbill took {issue.key}, the oldest open issue that matches.", issue.url)


async def _claimed(work: Work, source: str, wanted: Wanted) -> Issue:
    """No tracker can say who came first, so our own database does."""
    taken: list[str] = []

    async def oldest() -> dict[str, Any]:
        seen_at = work.database.clock()
        found = await (await work.workshop.tracker(source)).oldest(wanted, taken)
        return {"issue": asdict(found) if found else None, "seen_at": seen_at}

    while len(taken) < _MOST_TRIES:
        seen = await calls.read(work, f"Looked for the oldest issue in {wanted.board}", oldest)
        if seen["issue"] is None:
            raise Ends(Outcome("clean", reason=f"No open issue in {wanted.board} matches."))
        issue = Issue(**seen["issue"])
        if work.rehearsing or await _claim(work, issue.url, seen["seen_at"], f"Claimed {issue.key}"):
            return issue
        taken.append(issue.id)
    raise Trouble(f"The {_MOST_TRIES} oldest issues in {wanted.board} have all been claimed by other runs.")


async def _claim(work: Work, what: str, seen_at: float, summary: str) -> bool:
    return bool(await work.commit(summary, lambda tx: worktrees.claim(tx, what, work.run.id, seen_at)))


async def file(work: Work, ticket: dict[str, Any]) -> Finding:
    """The top finding, or else the ticket itself. One that is open from an earlier run is taken up again."""
    workshop = work.workshop
    if workshop.issue:
        return Finding.beside_the_point(f"It works on {workshop.issue[1].key} already.")
    item = next(iter(workshop.ranked), None) or Item(ticket["title"], ticket.get("description", ""))
    filing = await work.commit("Looked up the tracker", _filing)
    if filing is None:
        raise Trouble("No tracker is set for filing issues. An admin gives one its board, in its connection.")
    source, board = filing
    if work.rehearsing:
        await work.once("rehearsal", f"Filed an issue in {board}: {item.title}")
        return Finding("reported", "This run is a test.")
    marker = _marker(work.run.routine_id, board, item.title.casefold())

    async def find() -> dict[str, Any] | None:
        found = await (await workshop.tracker(source)).find(board, marker)
        return asdict(found) if found else None

    async def create() -> dict[str, Any]:
        return asdict(await (await workshop.tracker(source)).create(board, item.title, item.body, marker))

    async def look_up() -> dict[str, Any]:
        if not (await workshop.tracker(source)).lags:
            await asyncio.sleep(_LAG_PAUSES[0])  # the first request may still be on its way
            return await find() or await create()
        for pause in _LAG_PAUSES:
            await asyncio.sleep(pause)
            if found := await find():
                return found
        raise Trouble(f"Filing “{item.title}” in {board} was cut off, and its search does not show the issue.")

    known = await calls.read(work, f"Looked for “{item.title}” in {board}", find)
    if not known and not await _claim(work, marker, work.now, "Claimed the filing"):
        raise Trouble(f"Another run is filing “{item.title}”, or has just done so.")
    issue = Issue(**known or await calls.write_once(work, f"file “{item.title}” in {board}", create, look_up))
    await workshop.take_up(source, issue)
    if work.run.trigger != "ticket":
        await work.commit("Retitled the ticket", lambda tx: _retitle(tx, work, issue))
    return Finding("verified", f"Watchbill {'found it open as' if known else 'filed'} {issue.key}.", issue.url)


async def comment(work: Work, text: str) -> None:
    if work.workshop.issue and not work.rehearsing:
        source, issue = work.workshop.issue

        async def send() -> None:
            await (await work.workshop.tracker(source)).comment(
                issue, text, _marker(work.run.id, work.run.created_at, text)
            )

        await calls.write(work, f"comment on {issue.key}", send)


async def try_to_comment(work: Work, text: str) -> None:
    """A comment that the work does not depend on."""
    try:
        await comment(work, text)
    except Trouble as trouble:
        work.warn(f"A comment on the issue was not made. {trouble}")


async def close(work: Work) -> str:
    """The merge before it stands, however this goes."""
    if not work.workshop.issue:
        return ""
    source, issue = work.workshop.issue

    async def send() -> None:
        await (await work.workshop.tracker(source)).close(issue)

    try:
        await calls.write(work, f"close {issue.key}", send)
    except Trouble as trouble:
        work.warn(f"The work is merged, but {issue.key} is still open. {trouble}")
        return f"It could not close {issue.key}."
    return f"It closed {issue.key}."


def _filing(tx: Tx) -> list[str] | None:
    found = connections.filing(tx)
    return [found.name, found.settings.files_in or ""] if found else None


def _retitle(tx: Tx, work: Work, issue: Issue) -> None:
    ticket = tickets.lock(tx, work.run.ticket_id or 0)
    ticket.title = " ".join(
        "".join(each if each.isprintable() else " " for each in f"{issue.key} {issue.title}").split()
    )[:200]
    ticket.description = (
        f"{issue.url}\n\n{issue.body}"[:20_000] if ticket.project in work.definition.destinations else issue.url
    )
    tickets.save(tx, ticket)


def _marker(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:32]
