"""Questions put to people. A held result, `approve`, `ask` and a gated write are all one of these."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from sqlalchemy import bindparam, delete, insert, select, update

from store import outbox, timers
from store.among import among
from store.definition import ApprovalRule, Definition
from store.durations import DAY, seconds
from store.notices import About, ApprovalAsked, ApprovalMoved
from store.outbox import Letter
from store.places import is_email
from store.subjects import Question, Subject
from store.tables import approvals, awaited, select_record
from store.tables import outbox as messages
from store.timers import Timer
from store.transaction import Tx

State = Literal["pending", "approved", "rejected", "expired", "cancelled", "edited", "skipped"]


@dataclass(slots=True)
class Approval:
    id: int
    run_id: int
    step: int | None
    state: State
    approvers: list[str]
    quorum: int
    votes: list[str]
    decided_by: str | None
    answer: str | None
    created_at: float
    expires_at: float
    decided_at: float | None
    subject: Subject

    @property
    def undecided(self) -> list[str]:
        return [approver for approver in self.approvers if approver not in self.votes]


class Audience(NamedTuple):
    """Who is asked, where that is not the routine's approvers."""

    approvers: tuple[str, ...]
    quorum: int = 1
    directly: bool = False

    def asked_by(self, definition: Definition) -> Definition:
        changes = {"approvers": self.approvers, "quorum": self.quorum} | ({"channel": None} if self.directly else {})
        rule = (definition.approval or ApprovalRule()).model_copy(update=changes)
        return definition.model_copy(update={"approval": rule})


class Request(NamedTuple):
    about: About
    definition: Definition
    run_id: int
    step: int | None
    subject: Subject


_ALL = select_record(approvals, Approval).order_by(approvals.c.id)
_AWAIT = insert(awaited)
_CHANGE = update(approvals).where(approvals.c.id == bindparam("approval_id"))
_CHANGING = ("state", "approvers", "votes", "decided_by", "answer", "decided_at")
_COPIES = select(messages.c.id, messages.c.destination, messages.c.run_id, messages.c.notice).where(
    among(messages.c.approval_id, "ids"), messages.c.state != "expanded"
)


def get(tx: Tx, approval_id: int) -> Approval | None:
    row = tx.run(_ALL.where(approvals.c.id == approval_id)).first()
    return Approval(*row) if row else None


def of_runs(tx: Tx, run_ids: Collection[int]) -> list[Approval]:
    return [Approval(*row) for row in tx.run(_ALL.where(approvals.c.run_id.in_(run_ids)))]


def ask(tx: Tx, about: About, definition: Definition, run_id: int, step: int | None, subject: Subject) -> Approval:
    return ask_all(tx, [Request(about, definition, run_id, step, subject)])[0]


def ask_all(tx: Tx, requests: Sequence[Request]) -> list[Approval]:
    """Open each under the rules of its run's own version, whatever the routine says by now."""
    rows = [_row(tx, request) for request in requests]
    opened = [Approval(id=number, **row) for number, row in zip(tx.insert_numbered(approvals, rows), rows, strict=True)]
    alarms: list[Timer] = []
    letters: list[Letter] = []
    for approval, (about, definition, *_) in zip(opened, requests, strict=True):
        key, expires_at = str(approval.id), approval.expires_at
        warning = min(DAY, (expires_at - tx.now) / 3)
        alarms += [Timer("reminder", key, expires_at - warning), Timer("expiry", key, expires_at)]
        channel = definition.approval and definition.approval.channel
        places = [channel, *filter(is_email, approval.approvers)] if channel else approval.approvers
        letters += outbox.to_each(places, ApprovalAsked(about, approval.id), approval.run_id)
    tx.run_each(_AWAIT, [{"approver": who, "approval_id": each.id} for each in opened for who in set(each.approvers)])
    timers.put(tx, alarms)
    outbox.post(tx, letters)
    return opened


def save(tx: Tx, *changed: Approval) -> None:
    """Store votes and state, and have every copy of each request show them. The caller holds the runs' rows."""
    if not changed:
        return
    closed = [approval for approval in changed if approval.state != "pending"]
    for approval in closed:
        approval.decided_at = tx.now
    tx.run(delete(awaited).where(awaited.c.approval_id.in_([approval.id for approval in closed])))
    timers.drop(tx, "reminder", [str(approval.id) for approval in closed])
    timers.drop(tx, "expiry", [str(approval.id) for approval in closed])
    tx.run_each(
        _CHANGE, [{"approval_id": each.id, **{name: getattr(each, name) for name in _CHANGING}} for each in changed]
    )
    outbox.post(
        tx,
        [
            Letter(destination, ApprovalMoved(asked.about, asked.approval, copy_id), run_id)
            for copy_id, destination, run_id, asked in tx.run(_COPIES, ids=[each.id for each in changed]).all()
            if not is_email(destination)  # its form shows how things stand
        ],
    )


def _row(tx: Tx, request: Request) -> dict[str, Any]:
    rule = request.definition.approval or ApprovalRule()
    return {
        "run_id": request.run_id,
        "step": request.step,
        "state": "pending",
        "approvers": list(request.definition.approvers),
        "quorum": 1 if isinstance(request.subject, Question) else rule.quorum,
        "votes": [],
        "decided_by": None,
        "answer": None,
        "created_at": tx.now,
        "expires_at": tx.now + seconds(rule.expires),
        "decided_at": None,
        "subject": request.subject,
    }
