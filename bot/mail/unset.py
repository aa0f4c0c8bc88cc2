"""Drains a mail lane while there is no mail server: routines saved earlier may still name addresses."""

from bot.delivery import retries
from store import outbox
from store.database import Database
from store.transaction import Lease

_REASON = "Email is no longer set up. Ask the operator to set WATCHBILL_SMTP_URL and WATCHBILL_MAIL_FROM."


async def give_up(database: Database, lease: Lease) -> None:
    # A backlog goes together, so that its owner is told once.
    while waiting := (await database.read(outbox.next_batches, [lease.key]))[0]:
        await retries.give_up(database, lease, waiting, _REASON)
    while (turn := await database.read(outbox.next_turn, lease.key)).message:
        await retries.give_up(database, lease, [turn.message], _REASON)
    if turn.retry_at:
        await database.write(outbox.come_back, lease, turn.retry_at)
