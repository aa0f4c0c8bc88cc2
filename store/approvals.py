"""Questions put to people. A held result, `approve`, `ask` and a gated write are all one of these."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from sqlalchemy import insert, update

from store import outbox, timers
from store.definition import ApprovalRule, Definition
from store.durations import DAY, seconds
from store.notices import About, ApprovalAsked, ApprovalMoved
from store.outbox import Letter
from store.subjects import Question, Subject
from store.tables import approvals, select_record
from store.timers import Timer
from store.transaction import Tx

State = Literal["pending", "approved", "rejected", "expired", "cancelled", "edited"]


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


_ALL = select_record(approvals, Approval).order_by(approvals.c.id)


def get(tx: Tx, approval_id: int) -> Approval | None:
    row = tx.run(_ALL.where(approvals.c.id == approval_id)).first()
    return Approval(*row) if row else None


def of_runs(tx: Tx, run_ids: Collection[int]) -> list[Approval]:
    return [Approval(*row) for row in tx.run(_ALL.where(approvals.c.run_id.in_(run_ids)))]


def ask(tx: Tx, about: About, definition: Definition, run_id: int, step: int | None, subject: Subject) -> Approval:
    """Open a request under the rules of the run's own version, whatever the routine says by now."""
    rule = definition.approval or ApprovalRule()
    lifetime = seconds(rule.expires)
    fields: dict[str, Any] = {
        "run_id": run_id,
        "step": step,
        "state": "pending",
        "approvers": list(definition.approvers),
        "quorum": 1 if isinstance(subject, Question) else rule.quorum,
        "votes": [],
        "decided_by": None,
        "answer": None,
        "created_at": tx.now,
        "expires_at": tx.now + lifetime,
        "decided_at": None,
        "subject": subject,
    }
    approval_id = tx.run(insert(approvals).returning(approvals.c.id), **fields).scalar_one()
    approval = Approval(id=approval_id, **fields)
    timers.put(
        tx,
        [
            Timer("reminder", str(approval.id), approval.expires_at - min(DAY, lifetime / 3)),
            Timer("expiry", str(approval.id), approval.expires_at),
        ],
    )
    places: Sequence[str] = [rule.channel] if rule.channel else definition.approvers
    outbox.post(tx, outbox.to_each(places, ApprovalAsked(about, approval.id), run_id))
    return approval


def save(tx: Tx, approval: Approval) -> None:
    """Store its votes and state, and have every copy of the request show them. The caller holds the run's row."""
    if approval.state != "pending":
        approval.decided_at = tx.now
        timers.drop(tx, "reminder", [str(approval.id)])
        timers.drop(tx, "expiry", [str(approval.id)])
    changes = {name: getattr(approval, name) for name in ("state", "votes", "decided_by", "answer", "decided_at")}
    tx.run(update(approvals).where(approvals.c.id == approval.id), **changes)
    outbox.post(
        tx,
        [
            Letter(copy.destination, ApprovalMoved(copy.notice.about, approval.id, copy.id), approval.run_id)
            for copy in outbox.copies_of(tx, approval.id)
        ],
    )
