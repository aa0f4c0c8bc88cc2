"""What every sender does after a try: note that it went, try again for a day, or give up and say so."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress

from store import lanes, outbox
from store.batcher import Unavailable
from store.database import Database
from store.durations import DAY
from store.outbox import Message
from store.places import shortened
from store.transaction import Lease, Tx

log = logging.getLogger(__name__)

_CRASHED = "Watchbill hit an error of its own. The operator's log has it."
_RETRY_FOR_SECONDS = DAY
# After long downtime a message is old before its first try, and still deserves several.
_FEWEST_ATTEMPTS = 8
_LONGEST_PAUSE = 300
_OUTAGE_PAUSE_SECONDS = 0.5


class Undeliverable(Exception):
    """Trying again will not help until someone does what the message says."""


async def recorded(write: Callable[[], Awaitable[None]]) -> None:
    """Outlast an outage. On a full disk a sender can still read, and would send the same again and again."""
    while True:
        with suppress(Unavailable):
            return await write()
        await asyncio.sleep(_OUTAGE_PAUSE_SECONDS)


async def mark_sent(database: Database, lease: Lease, messages: list[Message]) -> None:
    await recorded(lambda: database.write_item(outbox.mark_sent, (lease, messages)))


async def try_later(
    database: Database, lease: Lease, messages: Sequence[Message], cause: str, retry_after: float | None = None
) -> None:
    """The first of `messages` holds up the rest, and they are given up with it once they are as old."""
    first, now = messages[0], database.clock()
    if now - first.created_at > _RETRY_FOR_SECONDS and first.attempts >= _FEWEST_ATTEMPTS:
        together = (first.progress or {}).get("together", ())
        spent = [each for each in messages if each.id in together or now - each.created_at > _RETRY_FOR_SECONDS]
        await give_up(database, lease, spent, f"{cause} I kept trying for 24 hours.")
        return
    pause = min(2 ** min(first.attempts, 10), _LONGEST_PAUSE) if retry_after is None else min(max(retry_after, 1), DAY)
    place = shortened(first.destination)
    log.warning("message %s to %s is tried again in %s s. %s", first.id, place, pause, cause, extra=_about(first))
    await recorded(lambda: database.write(_back_off, lease, first, cause, pause))


def _back_off(tx: Tx, lease: Lease, message: Message, cause: str, pause: float) -> None:
    outbox.back_off(tx, lease, message, cause, tx.now + pause)
    lanes.note_wait(tx)


async def give_up(database: Database, lease: Lease, messages: Sequence[Message], reason: str) -> None:
    await database.write(outbox.give_up, lease, messages, reason)
    for message in messages:
        place = shortened(message.destination)
        log.error("message %s to %s was not delivered. %s", message.id, place, reason, extra=_about(message))


async def crashed(database: Database, lease: Lease, messages: Sequence[Message], error: Exception) -> None:
    """A message that crashes its sender must not block its lane."""
    log.error("message %s crashed its sender", messages[0].id, exc_info=error, extra=_about(messages[0]))
    await give_up(database, lease, messages, _CRASHED)


def _about(message: Message) -> dict[str, int | None]:
    return {"run": message.run_id}
