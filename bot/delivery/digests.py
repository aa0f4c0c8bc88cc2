"""Which results go to a Slack channel as one digest, since one a second would keep people waiting."""

from itertools import takewhile

from bot.delivery.slack_thread import Pace
from playbooks.limits import KB
from store import outbox
from store.database import Database
from store.notices import Result
from store.outbox import Message
from store.transaction import Lease

_MOST_RESULTS, _MOST_BYTES = 500, 500 * KB
# How many seconds the last one may have to wait. A result that has a thread waits longer rather than lose it.
_PATIENCE, _PATIENCE_FOR_A_THREAD = 3, 30


async def gathered(database: Database, lease: Lease, first: Message, pace: Pace) -> list[Message]:
    """The message, and those that go with it. A digest stays as it was begun, so that a retry repeats nothing."""
    if first.progress:
        others = (
            await database.read(outbox.get_all, first.progress["together"]) if first.progress.get("together") else []
        )
        return [first, *(each for each in others if each.state == "pending")]
    if not isinstance(first.notice, Result):
        return [first]
    waiting, ids = await database.read(outbox.backlog, lease.key, _MOST_RESULTS, _MOST_BYTES)
    delay = waiting - pace.room()
    if delay <= _PATIENCE or len(ids) < 2 or ids[0] != first.id:
        return [first]
    messages = await database.read(outbox.get_all, ids)
    if delay > _PATIENCE_FOR_A_THREAD and not _is_an_answer(first):
        # An answer means nothing away from its question, so that is never folded with others.
        return list(takewhile(lambda each: not _is_an_answer(each), messages))
    return list(takewhile(lambda message: _thread_of(message) == _thread_of(first), messages))


def _is_an_answer(message: Message) -> bool:
    return bool(message.notice.about.ticket or (isinstance(message.notice, Result) and message.notice.thread_ts))


def _thread_of(message: Message) -> object:
    result = message.notice
    return isinstance(result, Result) and (
        result.thread_ts or result.about.ticket or (result.thread_key and (result.about.id, result.thread_key))
    )
