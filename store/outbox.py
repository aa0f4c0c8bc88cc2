"""Messages to send. Each is written in the transaction that makes the change that it announces."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from sqlalchemy import bindparam, insert, select, tuple_, update

from store import lanes, timers
from store.notices import ApprovalAsked, ApprovalMoved, Notice, Result, Undeliverable
from store.tables import outbox, select_record
from store.timers import Timer
from store.transaction import Lease, Tx

SLACK_LANE = "slack"

State = Literal["pending", "sent", "failed", "expanded"]


class Letter(NamedTuple):
    destination: str
    notice: Notice
    run_id: int | None = None


@dataclass(slots=True)
class Message:
    id: int
    destination: str
    run_id: int | None
    state: State
    attempts: int
    created_at: float
    progress: dict[str, Any] | None
    """How far its sender got. Only the sender reads it."""
    notice: Notice


@dataclass(slots=True)
class Delivery:
    """What became of a result at one destination."""

    id: int
    run_id: int
    destination: str
    state: State
    attempts: int
    error: str | None
    finished_at: float | None


class Turn(NamedTuple):
    """What a lane can do now."""

    message: Message | None
    retry_at: float | None
    paced_until: float


_ADD = insert(outbox)
_MESSAGES = select_record(outbox, Message)
_in_lane = outbox.c.lane == bindparam("lane")
_NEXT = _MESSAGES.where(_in_lane).order_by(outbox.c.priority, outbox.c.id).limit(1)
_BACKING_OFF = select(outbox.c.routine_id, outbox.c.priority, outbox.c.not_before).where(
    _in_lane, outbox.c.not_before > bindparam("now")
)
_CHANGE = update(outbox).where(outbox.c.id == bindparam("message_id"))


def _lane(destination: str) -> str:
    return f"{SLACK_LANE}:{destination}"


def to_each(destinations: Iterable[str], notice: Notice, run_id: int | None = None) -> list[Letter]:
    return [Letter(destination, notice, run_id) for destination in dict.fromkeys(destinations)]


def post(tx: Tx, letters: Sequence[Letter]) -> None:
    rows: list[dict[str, Any]] = [
        {
            "lane": _lane(destination),
            "priority": 0 if isinstance(notice, ApprovalAsked | ApprovalMoved) else 1,
            "destination": destination,
            "routine_id": notice.about.id,
            "run_id": run_id,
            "approval_id": notice.approval if isinstance(notice, ApprovalAsked) else None,
            "kind": notice.kind,
            "state": "pending",
            "attempts": 0,
            "created_at": tx.now,
            "notice": notice,
        }
        for destination, notice, run_id in letters
    ]
    tx.run_each(_ADD, rows)
    lanes.wake(tx, [row["lane"] for row in rows])


def get(tx: Tx, message_id: int) -> Message | None:
    row = tx.run(_MESSAGES.where(outbox.c.id == message_id)).first()
    return Message(*row) if row else None


def deliveries(tx: Tx, run_ids: Collection[int]) -> list[Delivery]:
    query = select_record(outbox, Delivery).where(outbox.c.run_id.in_(run_ids), outbox.c.kind == "result")
    return [Delivery(*row) for row in tx.run(query.order_by(outbox.c.id))]


def next_turn(tx: Tx, lane: str) -> Turn:
    """A message that is backing off holds up the later ones of its own routine, and no others."""
    waiting = tx.run(_BACKING_OFF, lane=lane, now=tx.now).all()
    query = _NEXT
    if waiting:
        query = query.where(tuple_(outbox.c.routine_id, outbox.c.priority).not_in([row[:2] for row in waiting]))
    row = tx.run(query, lane=lane).first()
    retry_at = min((each.not_before for each in waiting), default=None)
    return Turn(Message(*row) if row else None, retry_at, lanes.paced_until(tx, lane))


def come_back(tx: Tx, lease: Lease, at: float) -> None:
    lanes.hold(tx, [lease])
    timers.put(tx, [Timer("lane", lease.key, at)])


def set_pace(tx: Tx, lease: Lease, paced_until: float) -> None:
    lanes.hold(tx, [lease])
    lanes.pace(tx, lease.key, paced_until)


def note_progress(tx: Tx, notes: list[tuple[Lease, int, dict[str, Any], float]]) -> None:
    """Each note is a lease, a message's id, its progress and the lane's new pace."""
    lanes.hold(tx, {lease for lease, *_ in notes})
    for lease, _, _, paced_until in notes:
        lanes.pace(tx, lease.key, paced_until)
    tx.run_each(_CHANGE, [{"message_id": message_id, "progress": progress} for _, message_id, progress, _ in notes])


def mark_sent(tx: Tx, sent: list[tuple[Lease, Message]]) -> None:
    lanes.hold(tx, {lease for lease, _ in sent})
    tx.run_each(_CHANGE, [_closing(tx, message, "sent") for _, message in sent])


def back_off(tx: Tx, lease: Lease, message: Message, error: str, until: float) -> None:
    lanes.hold(tx, [lease])
    changes = {"attempts": message.attempts + 1, "not_before": until, "error": error, "progress": message.progress}
    tx.run(_CHANGE, message_id=message.id, **changes)


def expand(tx: Tx, lease: Lease, message: Message, people: Sequence[str]) -> None:
    """Replace a message to a user group with one to each of its people who has none."""
    lanes.hold(tx, [lease])
    tx.run(_CHANGE, **_closing(tx, message, "expanded"))
    siblings = select(outbox.c.destination).where(outbox.c.run_id == message.run_id, outbox.c.notice == message.notice)
    served = set(tx.run(siblings).scalars()) if message.run_id else set()
    post(tx, to_each((person for person in people if person not in served), message.notice, message.run_id))


def give_up(tx: Tx, lease: Lease, message: Message, reason: str) -> None:
    """Mark it failed and tell the routine's owner, unless telling the owner is what failed."""
    lanes.hold(tx, [lease])
    tx.run(_CHANGE, **_closing(tx, message, "failed", reason))
    notice = message.notice
    if not isinstance(notice, ApprovalMoved | Undeliverable) and message.destination != notice.about.owner:
        prose = notice.prose if isinstance(notice, Result) else None
        told = Undeliverable(notice.about, message.id, message.destination, reason, prose)
        post(tx, [Letter(notice.about.owner, told, message.run_id)])


def retry(tx: Tx, message: Message) -> bool:
    """Queue a failed message again, unless someone already has."""
    lane = _lane(message.destination)
    reopen = update(outbox).where(outbox.c.id == message.id, outbox.c.state == "failed")
    if not tx.run(reopen.values(lane=lane, state="pending", attempts=0, finished_at=None)).rowcount:
        return False
    lanes.wake(tx, [lane])
    return True


def _closing(tx: Tx, message: Message, state: State, error: str | None = None) -> dict[str, Any]:
    return {
        "message_id": message.id,
        "lane": None,
        "not_before": None,
        "state": state,
        "error": error,
        "attempts": message.attempts + 1,
        "progress": message.progress,
        "finished_at": tx.now,
    }
