"""Each person has a hidden routine, so that what is done for them alone is in the ledger too."""

from sqlalchemy import insert

from store import outbox, routines, totals
from store.definition import Definition
from store.notices import About, Result
from store.outbox import Letter
from store.prose import Prose
from store.runs import Cause, Ended
from store.tables import runs
from store.transaction import Tx


def record(
    tx: Tx, person: str, cause: Cause, status: Ended, text: str, *, late: bool = False, ticket_id: int | None = None
) -> tuple[int, int]:
    """A run that has finished already. Return its routine and its id."""
    routine_id = _routine_of(tx, person)
    row = {"routine_id": routine_id, "version": 1, "trigger": cause, "status": status, "late": late, "worked": 0}
    times = {"created_at": tx.now, "started_at": tx.now, "finished_at": tx.now, "tokens": 0}
    outcome = {"result" if status == "done" else "reason": text, "ticket_id": ticket_id}
    totals.add(tx, "runs", {status: 1})
    run_id = tx.run(insert(runs).returning(runs.c.id), **row, **times, **outcome).scalar_one()
    if status == "failed":
        tx.effects.ended.append((run_id, "Follow-up", status, text))
    return routine_id, run_id


def tell(tx: Tx, person: str, name: str, words: Prose) -> None:
    routine_id, run_id = record(tx, person, "followup", "done", words.text)
    outbox.post(tx, [Letter(person, Result(About(routine_id, name, name, person), run_id, words), run_id)])


def _routine_of(tx: Tx, person: str) -> int:
    handle = f"P-{person}"
    if found := routines.by_handle(tx, [handle])[0]:
        return found.id
    own = Definition(name="Follow-up", kind="template", playbook="-", owner=person, project=person, deliver=(person,))
    return routines.create(tx, handle, own, None, None, "person")
