"""What passes from one person to another besides a routine's definition, and who has been reported as gone."""

from typing import Literal

from sqlalchemy import delete, insert, select, update

from store import approvals, outbox, routines, runs
from store.notices import ApprovalAsked
from store.subjects import Password
from store.tables import awaited, facts, followups, keepers, libraries, tickets
from store.tables import runs as runs_table
from store.transaction import Tx

_unfinished = runs_table.c.finished_at.is_(None)


def awaiting(tx: Tx, person: str) -> list[int]:
    return list(tx.run(select(awaited.c.approval_id).where(awaited.c.approver == person)).scalars())


def pass_request(tx: Tx, approval_id: int, old: str, new: str) -> Literal["passed", "settled", "short"]:
    """`short` leaves it as it is, since its quorum could not be met. A vote that was cast stays its voter's."""
    unlocked = approvals.get(tx, approval_id)
    run = runs.lock(tx, [unlocked.run_id])[unlocked.run_id] if unlocked else None
    approval = approvals.get(tx, approval_id)
    if not (run and approval and approval.state == "pending" and old in approval.approvers) or old in approval.votes:
        return "settled"
    if isinstance(approval.subject, Password):  # which nobody else knows
        return "settled"
    asked_already = new in approval.approvers
    if asked_already and len(approval.approvers) <= approval.quorum:
        return "short"
    approval.approvers = list(dict.fromkeys(new if each == old else each for each in approval.approvers))
    tx.run(delete(awaited).where(awaited.c.approval_id == approval.id, awaited.c.approver == old))
    approvals.save(tx, approval)
    if not asked_already:
        tx.run(insert(awaited), approver=new, approval_id=approval.id)
        about = routines.by_id(tx, [run.routine_id])[run.routine_id].about(
            routines.definition(tx, run.routine_id, run.version)
        )
        outbox.post(tx, outbox.to_each([new], ApprovalAsked(about, approval.id), run.id))
    return "passed"


def versions_in_use(tx: Tx, routine_id: int) -> list[int]:
    query = select(runs_table.c.version).where(runs_table.c.routine_id == routine_id, _unfinished)
    return list(tx.run(query.distinct()).scalars())


def move_runs(tx: Tx, routine_id: int, old: int, new: int) -> None:
    """Unfinished runs go on under another version, which must differ from theirs only in its people."""
    theirs = (runs_table.c.routine_id == routine_id, runs_table.c.version == old, _unfinished)
    tx.run(update(runs_table).where(*theirs).values(version=new))


def is_anyone_relied_on(tx: Tx) -> bool:
    return any(
        tx.run(select(column).limit(1)).first()
        for column in (keepers.c.person, tickets.c.id, libraries.c.scope, followups.c.id)
    )


def reported(tx: Tx) -> set[str]:
    names = tx.run(select(facts.c.name).where(facts.c.name.startswith(_key("")))).scalars()
    return {name.partition(":")[2] for name in names}


def set_reported(tx: Tx, person: str, is_gone: bool) -> None:
    tx.run(delete(facts).where(facts.c.name == _key(person)))
    if is_gone:
        tx.run(insert(facts), name=_key(person), value=b"")


def _key(person: str) -> str:
    return f"departed:{person}"
