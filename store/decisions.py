"""What people's clicks, and the lack of them, do to a request and to the run that waits for it."""

from dataclasses import replace
from typing import Literal, NamedTuple

from store import approvals, journal, outbox, outcomes, queue, routines, runs
from store.approvals import Approval
from store.definition import Definition
from store.notices import About, ApprovalAsked, ApprovalExpired
from store.outcomes import Ending
from store.prose import Prose
from store.routines import Routine
from store.runs import Outcome
from store.subjects import Checkpoint, Gate, HeldResult, Password, is_needed
from store.timers import Timer
from store.transaction import Tx

Effect = Literal["settled", "counted", "already_counted", "too_late"]


class Decided(NamedTuple):
    effect: Effect
    approval: Approval


class _Case(NamedTuple):
    approval: Approval
    routine: Routine
    definition: Definition

    @property
    def about(self) -> About:
        return self.routine.about(self.definition)


def approve(tx: Tx, approval_id: int, person: str, answer: str | None = None) -> Decided:
    case = _open(tx, approval_id)
    approval = case.approval
    if approval.state != "pending":
        return Decided("too_late", approval)
    if person in approval.votes:
        return Decided("already_counted", approval)
    approval.votes.append(person)
    if len(approval.votes) < approval.quorum:
        approvals.save(tx, approval)
        return Decided("counted", approval)
    approval.state, approval.decided_by, approval.answer = "approved", person, answer
    _settle(tx, case)
    return Decided("settled", approval)


def reject(tx: Tx, approval_id: int, person: str) -> Decided:
    case = _open(tx, approval_id)
    if case.approval.state != "pending":
        return Decided("too_late", case.approval)
    case.approval.state, case.approval.decided_by = "rejected", person
    _settle(tx, case)
    return Decided("settled", case.approval)


def approve_edited(tx: Tx, approval_id: int, person: str, prose: Prose) -> Decided:
    """Votes were for the old words, so the new ones are a new request that starts with the editor's vote."""
    case = _open(tx, approval_id)
    old = case.approval
    if old.state != "pending" or not isinstance(old.subject, HeldResult):
        return Decided("too_late", old)
    old.state, old.decided_by = "edited", person
    approvals.save(tx, old)
    subject = replace(old.subject, prose=prose, edited_by=person)
    return approve(tx, approvals.ask(tx, case.about, case.definition, old.run_id, None, subject).id, person)


def skip(tx: Tx, approval_id: int, person: str, reason: str) -> None:
    """For the request of a mission's step that has been skipped."""
    case = _open(tx, approval_id)
    if case.approval.state == "pending":
        case.approval.state, case.approval.decided_by, case.approval.answer = "skipped", person, reason
        _settle(tx, case)


def remind(tx: Tx, fired: list[Timer]) -> None:
    for timer in fired:
        case = _open(tx, int(timer.key))
        approval = case.approval
        if approval.state == "pending":
            notice = ApprovalAsked(case.about, approval.id, reminder=True)
            outbox.post(tx, outbox.to_each(approval.undecided, notice, approval.run_id))


def expire(tx: Tx, fired: list[Timer]) -> None:
    for timer in fired:
        _open(tx, int(timer.key))


def _open(tx: Tx, approval_id: int) -> _Case:
    """Lock a request by way of its run. One that is overdue expires here, so a late click never beats the timer."""
    unlocked = approvals.get(tx, approval_id)
    if unlocked is None:
        raise LookupError(f"no approval {approval_id}")
    run = runs.lock(tx, [unlocked.run_id])[unlocked.run_id]
    approval = approvals.get(tx, approval_id) or unlocked
    routine = routines.lock(tx, [run.routine_id])[run.routine_id]
    case = _Case(approval, routine, routines.definition(tx, run.routine_id, run.version))
    if approval.state == "pending" and tx.now >= approval.expires_at:
        approval.state = "expired"
        _settle(tx, case)
        notice = ApprovalExpired(case.about, run.id, run_goes_on=not is_needed(approval.subject))
        outbox.post(tx, outbox.to_each(case.definition.told, notice, run.id))
    return case


def _settle(tx: Tx, case: _Case) -> None:
    approval, subject = case.approval, case.approval.subject
    approved = approval.state == "approved"
    approvals.save(tx, approval)
    if approval.step is not None:
        answer = {"approved": approved, "answer": approval.answer, "by": approval.votes}
        journal.settle_step(tx, approval.run_id, approval.step, answer)

    if isinstance(subject, HeldResult) and approved:
        prose = subject.prose if subject.prose.text else None
        outcome = Outcome("warned" if subject.warnings else "done", prose, warnings=subject.warnings)
        outcomes.finish(tx, [Ending(approval.run_id, outcome, people=tuple(approval.votes))])
    elif is_needed(subject) and approval.state in ("rejected", "expired"):
        outcomes.finish(tx, [Ending(approval.run_id, _refused(approval))])
    else:
        queue.enqueue(tx, case.routine, approval.run_id, here=isinstance(subject, Password))


def _refused(approval: Approval) -> Outcome:
    subject = approval.subject
    if isinstance(subject, Checkpoint) and approval.state == "rejected":
        return Outcome("cancelled", reason=f"It was stopped after the check of “{subject.label}” had failed.")
    what: str = "request for the password" if isinstance(subject, Password) else subject.kind
    what += f" “{subject.label}”" if isinstance(subject, Gate | Checkpoint) else ""
    how = "Nobody decided on the {} before it expired." if approval.state == "expired" else "The {} was rejected."
    return Outcome("rejected", subject.prose if isinstance(subject, HeldResult) else None, how.format(what))
