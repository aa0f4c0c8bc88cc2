"""Deciding on a request. Every click is checked against the approvers that the request was made with."""

import re
from collections.abc import Callable

from bot.actions.desk import Desk, NotFound, Refusal
from playbooks import access
from playbooks.access import Person
from playbooks.limits import size_in_words
from store import approvals, audit, decisions, routines, runs
from store.approvals import Approval
from store.audit import Action
from store.decisions import Decided
from store.places import is_email
from store.prose import Prose, edited
from store.subjects import HeldResult, Question
from store.transaction import Tx

_HOW_IT_ENDED = {
    "approved": "has been approved already",
    "rejected": "has been rejected already",
    "expired": "has expired",
    "cancelled": "was cancelled with its run",
    "skipped": "is for a step that was skipped",
    "edited": "was replaced by an edited one",
}


async def request_for(desk: Desk, person: Person, approval_id: int) -> tuple[Approval, str]:
    """An open request that this person may decide, and its routine's name."""
    found = await desk.database.read(with_name, approval_id)
    if found is None:
        raise NotFound("That request is no longer kept.")
    approval, name = found
    if not await access.may_approve(desk.directory, person, approval.approvers):
        raise Refusal(f"You are not an approver of this request from “{name}”, so nothing was changed.")
    if not await may_see(desk, person, approval):
        raise Refusal("This request is about a ticket in a channel that you can no longer read.")
    if approval.state != "pending":
        raise _too_late(approval, name)
    return approval, name


async def may_see(desk: Desk, person: Person, approval: Approval) -> bool:
    """A ticket belongs to its project, whoever was named when it was made."""

    def project(tx: Tx) -> str | None:
        run = runs.get(tx, approval.run_id)
        return routines.definition(tx, run.routine_id, run.version).home if run and run.trigger == "ticket" else None

    home = None if is_email(person.id) else await desk.database.read(project)
    return home is None or home in await desk.directory.readable_by(person)


async def approve(desk: Desk, person: Person, approval_id: int) -> None:
    _, name = await request_for(desk, person, approval_id)
    _check(await desk.database.write_first(_decide, decisions.approve, approval_id, person.id), name)


async def reject(desk: Desk, person: Person, approval_id: int) -> None:
    _, name = await request_for(desk, person, approval_id)
    _check(await desk.database.write_first(_decide, decisions.reject, approval_id, person.id), name)


async def answer(desk: Desk, person: Person, approval_id: int, reply: str | int) -> None:
    """Answer in words, or with the index of a choice."""
    approval, name = await request_for(desk, person, approval_id)
    if not isinstance(approval.subject, Question):
        raise Refusal("That request is not a question.")
    text = approval.subject.choices[reply] if isinstance(reply, int) else reply.strip()
    if not text:
        raise Refusal("The answer is empty.")
    _check_size(desk, "answer", text)
    _check(await desk.database.write_first(_decide, decisions.approve, approval_id, person.id, text), name)


async def approve_edited(desk: Desk, person: Person, approval_id: int, text: str) -> None:
    approval, name = await request_for(desk, person, approval_id)
    if not isinstance(approval.subject, HeldResult):
        raise Refusal("Only a result can be edited.")
    if not text.strip():
        raise Refusal("The result is empty. To send nothing, reject it.")
    _check_size(desk, "result", text)
    held: Prose = approval.subject.prose
    if _as_typed(text) == _as_typed(held.text):
        decided = await desk.database.write_first(_decide, decisions.approve, approval_id, person.id)
    else:
        decided = await desk.database.write_first(
            _decide, decisions.approve_edited, approval_id, person.id, edited(held, text)
        )
    _check(decided, name)


def with_name(tx: Tx, approval_id: int) -> tuple[Approval, str] | None:
    approval = approvals.get(tx, approval_id)
    run = runs.get(tx, approval.run_id) if approval else None
    return (approval, routines.definition(tx, run.routine_id, run.version).name) if approval and run else None


def _decide(tx: Tx, decision: Callable[..., Decided], approval_id: int, person: str, *given: object) -> Decided:
    """In Slack a vote can be followed by a rejection or an edit. An address has a link, which works once."""
    if is_email(person) and (unlocked := approvals.get(tx, approval_id)):
        runs.lock(tx, [unlocked.run_id])
        approval = approvals.get(tx, approval_id) or unlocked
        if approval.state == "pending" and person in approval.votes:
            return Decided("already_counted", approval)
    decided = decision(tx, approval_id, person, *given)
    if decided.effect in ("settled", "counted") and (run := runs.get(tx, decided.approval.run_id)):
        action: Action = "rejected" if decision is decisions.reject else "approved"
        edited_first = ", with an edit" if decision is decisions.approve_edited else ""
        audit.record(tx, person, action, run.routine_id, f"a request of run {run.id}{edited_first}")
    return decided


def _as_typed(text: str) -> str:
    """Without what a text box changes by itself."""
    return re.sub(r"\r\n?", "\n", text).replace("\0", "\N{REPLACEMENT CHARACTER}").strip()


def _check_size(desk: Desk, what: str, text: str) -> None:
    if len(text.encode(errors="replace")) > desk.limits.result_bytes:
        raise Refusal(f"The {what} is past the limit of {size_in_words(desk.limits.result_bytes)}.")


def _check(decided: Decided, name: str) -> None:
    approval = decided.approval
    if decided.effect == "too_late":
        raise _too_late(approval, name)
    if decided.effect == "already_counted":
        needed = approval.quorum - len(approval.votes)
        raise Refusal(f"Your approval of this request from “{name}” is counted already. It needs {needed} more.")


def _too_late(approval: Approval, name: str) -> Refusal:
    answered = approval.state == "approved" and isinstance(approval.subject, Question)
    how = "has been answered already" if answered else _HOW_IT_ENDED[approval.state]
    return Refusal(f"This request from “{name}” {how}, and that stands.")
