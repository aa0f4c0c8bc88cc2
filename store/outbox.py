"""Messages to send. Each is written in the transaction that makes the change that it announces."""

import hashlib
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from sqlalchemy import bindparam, case, exists, func, insert, select, text, type_coerce, update

from store import fronts, lanes, timers, totals
from store.among import among
from store.notices import About, ApprovalAsked, ApprovalMoved, CardChanged, Notice, Result, Undeliverable
from store.places import in_slack, is_url
from store.prose import joined
from store.tables import approvals, outbox, select_record
from store.timers import Timer
from store.transaction import Lease, Tx

SLACK_LANE, URL_LANE, MAIL_LANE = "slack", "url", "mail"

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
    not_before: float | None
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
    has_more: bool = False


_ORDINARY = 2

_ADD = insert(outbox).inline()
_MESSAGES = select_record(outbox, Message)
_in_lane = outbox.c.lane == bindparam("lane")
_FIRST_TWO = _MESSAGES.where(_in_lane, outbox.c.priority == bindparam("priority")).order_by(outbox.c.id).limit(2)
_QUEUED = (
    select(outbox.c.id, outbox.c.kind, outbox.c.progress.is_(None), func.length(outbox.c.notice))
    .where(_in_lane, outbox.c.priority == _ORDINARY)
    .order_by(outbox.c.id)
    .limit(bindparam("most"))
)
_SMALL_NOTICE = 16 << 10
_if_small = type_coerce(case((func.length(outbox.c.notice) <= _SMALL_NOTICE, outbox.c.notice)), outbox.c.notice.type)
_FRONTS = (
    select(outbox.c.lane, *_MESSAGES.selected_columns[:-1], _if_small)
    .where(among(outbox.c.lane, "lanes"), outbox.c.priority == _ORDINARY)
    .order_by(outbox.c.lane, outbox.c.id)
    .limit(bindparam("most"))
)
_BY_ID = _MESSAGES.where(among(outbox.c.id, "ids")).order_by(outbox.c.id)
_CHANGE = update(outbox).where(outbox.c.id == bindparam("message_id"))


def lane_of(destination: str, routine_id: int) -> str:
    """Slack paces a whole channel. Elsewhere each routine has a lane, so that it holds up no other."""
    if in_slack(destination):
        return f"{SLACK_LANE}:{destination}"
    digest = hashlib.blake2b(
        destination.encode(), digest_size=8
    ).hexdigest()  # lanes are logged, and a URL may be a secret
    return f"{URL_LANE if is_url(destination) else MAIL_LANE}:{routine_id}:{digest}"


def is_edit(notice: Notice) -> bool:
    """Whether it changes a message that is there already."""
    return isinstance(notice, ApprovalMoved) or (isinstance(notice, CardChanged) and not notice.first)


def to_each(destinations: Iterable[str], notice: Notice, run_id: int | None = None) -> list[Letter]:
    return [Letter(destination, notice, run_id) for destination in dict.fromkeys(destinations)]


def post(tx: Tx, letters: Sequence[Letter]) -> None:
    rows: list[dict[str, Any]] = [
        {
            "lane": lane_of(destination, notice.about.id),
            "priority": 0 if is_edit(notice) else 1 if isinstance(notice, ApprovalAsked) else _ORDINARY,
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


def get_all(tx: Tx, ids: Collection[int]) -> list[Message]:
    return [Message(*row) for row in tx.run(_BY_ID, ids=list(ids))]


def next_turn(tx: Tx, lane: str) -> Turn:
    """Edits go first, and then requests. A message that is backing off holds up the later ones of its own sort."""
    paced_until, retry_at = lanes.paced_until(tx, lane), None
    for priority in range(_ORDINARY + 1):
        if rows := tx.run(_FIRST_TWO, lane=lane, priority=priority).all():
            head = Message(*rows[0])
            if not head.not_before or head.not_before <= tx.now:
                return Turn(head, retry_at, paced_until, len(rows) > 1)
            retry_at = min(head.not_before, retry_at or head.not_before)
    return Turn(None, retry_at, paced_until)


def awaits_its_card(tx: Tx, edit: Message) -> bool:
    """Whether the first message of the card that this would change is still to be sent."""
    about = edit.notice.about
    first = (outbox.c.priority == _ORDINARY, outbox.c.routine_id + 0 == about.id, outbox.c.kind == edit.notice.kind)
    return (
        tx.run(select(outbox.c.id).where(_in_lane, *first).limit(1), lane=lane_of(edit.destination, about.id)).first()
        is not None
    )


def backlog(tx: Tx, lane: str, most: int, most_bytes: int) -> tuple[int, list[int]]:
    """How many messages wait, up to `most`, and the ids of the leading results that no sender has begun."""
    rows, ids, total = tx.run(_QUEUED, lane=lane, most=most).all(), [], 0
    for message_id, kind, untouched, size in rows:
        if kind != "result" or not untouched or (total := total + size) > most_bytes:
            break
        ids.append(message_id)
    return len(rows), ids


def next_batches(tx: Tx, keys: list[str]) -> list[list[Message]]:
    """The oldest messages of each lane, for a sender that has no use for priorities."""
    batches: dict[str, list[Message]] = {key: [] for key in keys}
    ended: set[str] = set()
    for lane, *columns in fronts.of_lanes(tx, _FRONTS, keys):
        if lane not in ended and columns[-1]:
            batches[lane].append(Message(*columns))
        elif lane not in ended:
            batches[lane] += get_all(tx, [columns[0]])
            if len(batches[lane]) >= fronts.FEW:  # no more large ones than that
                ended.add(lane)
    return [batches[key] for key in keys]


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


def mark_sent(tx: Tx, sent: list[tuple[Lease, list[Message]]]) -> None:
    lanes.hold(tx, {lease for lease, _ in sent})
    tx.run_each(_CHANGE, [_closing(tx, message, "sent") for _, messages in sent for message in messages])


def back_off(tx: Tx, lease: Lease, message: Message, error: str, until: float) -> None:
    lanes.hold(tx, [lease])
    changes = {"attempts": message.attempts + 1, "not_before": until, "error": error, "progress": message.progress}
    tx.run(_CHANGE, message_id=message.id, **changes)
    totals.add(tx, "retried", {_transport(lease): 1})


def expand(tx: Tx, lease: Lease, message: Message, people: Sequence[str]) -> None:
    """Replace a message to a user group with one to each of its people who has none."""
    lanes.hold(tx, [lease])
    tx.run(_CHANGE, **_closing(tx, message, "expanded"))
    siblings = select(outbox.c.destination).where(outbox.c.run_id == message.run_id, outbox.c.notice == message.notice)
    served = set(tx.run(siblings).scalars()) if message.run_id else set()
    post(tx, to_each((person for person in people if person not in served), message.notice, message.run_id))


def give_up(tx: Tx, lease: Lease, messages: Sequence[Message], reason: str) -> None:
    """Mark them failed and tell each routine's owner once, unless telling the owner is what failed."""
    lanes.hold(tx, [lease])
    tx.run_each(_CHANGE, [_closing(tx, message, "failed", reason) for message in messages])
    totals.add(tx, "undelivered", {_transport(lease): len(messages)})
    to_tell: dict[About, list[Message]] = {}
    for message in messages:
        notice = message.notice
        if not is_edit(notice) and not isinstance(notice, Undeliverable) and message.destination != notice.about.owner:
            to_tell.setdefault(notice.about, []).append(message)
    for about, (first, *others) in to_tell.items():
        unsent = select(outbox.c.notice).where(
            _in_lane, outbox.c.kind == "undeliverable", outbox.c.routine_id == about.id
        )
        # The first in the lane may be on its way. A second will say as much as this one, and its Retry sends this too.
        if (
            sum(
                each.destination == first.destination
                for each in tx.run(unsent, lane=lane_of(about.owner, about.id)).scalars()
            )
            > 1
        ):
            continue
        results = [each.notice.prose for each in (first, *others) if isinstance(each.notice, Result)]
        told = Undeliverable(
            about, first.id, first.destination, reason, joined(results) if results else None, 1 + len(others)
        )
        post(tx, [Letter(about.owner, told, first.run_id)])


def retry(tx: Tx, message: Message, instead: str | None = None) -> int:
    """Queue a failed message again, with the routine's later failures at that destination. Return how many.

    With `instead`, the results go there, except those that someone approved for where they were going.
    """
    lane, routine_id = lane_of(instead or message.destination, message.notice.about.id), message.notice.about.id
    reopen = update(outbox).where(
        outbox.c.routine_id == routine_id,
        text("outbox.state = 'failed'"),  # spelled out, or SQLite would not use the index of failed messages
        outbox.c.id >= message.id,
        outbox.c.destination == message.destination,
    )
    if instead:
        approved = exists().where(approvals.c.run_id == outbox.c.run_id, approvals.c.step.is_(None))
        reopen = reopen.where(outbox.c.kind == "result", ~approved).values(destination=instead, progress=None)
    count = tx.run(reopen.values(lane=lane, state="pending", attempts=0, error=None, finished_at=None)).rowcount
    lanes.wake(tx, [lane] if count else [])
    return count


def _transport(lease: Lease) -> str:
    return lease.key.partition(":")[0]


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
