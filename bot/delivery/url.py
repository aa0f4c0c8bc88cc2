"""Drains one routine's results for one URL: fetched in batches, sent one at a time, and marked in batches."""

import asyncio
import json
import time
from contextlib import suppress
from email.utils import parsedate_to_datetime
from urllib.parse import urlsplit
from weakref import WeakValueDictionary

from bot.delivery import retries
from bot.delivery.retries import Undeliverable
from playbooks.connections.outbound import Outbound, Refused, TooLarge, Unreachable
from store import fronts, outbox, routines
from store.batcher import Unavailable
from store.database import Database
from store.lanes import LaneLost
from store.notices import Result
from store.outbox import Message
from store.secrets import Secrets
from store.transaction import Lease, Tx
from store.vault import Vault
from triggers.checker import ANY_PUBLIC_HOST
from triggers.senders import standard_headers

_AT_ONCE_A_HOST = 64
# What was sent and not marked goes again after a crash, so a slow receiver's batch is cut short.
_BATCH_SECONDS = 0.25
_MAY_PASS = (408, 409, 423, 425, 429)


class _NotNow(Exception):
    def __init__(self, cause: str, retry_after: float | None = None) -> None:
        super().__init__(cause)
        self.retry_after = retry_after


class UrlDelivery:
    def __init__(self, database: Database, outbound: Outbound, vault: Vault) -> None:
        self._database, self._outbound, self._vault = database, outbound, vault
        self._hosts: WeakValueDictionary[str, asyncio.Semaphore] = WeakValueDictionary()

    async def drain(self, lease: Lease) -> None:
        while True:
            held_at = time.monotonic()
            batch, secret = await self._database.read_item(self._batches, lease.key)
            if not batch:
                return
            if (not_before := batch[0].not_before) and not_before > self._database.clock():
                await self._database.write(outbox.come_back, lease, not_before)
                return
            if await self._send(lease, batch, secret, held_at) == len(batch) < fronts.FEW:
                return

    def _batches(self, tx: Tx, lanes: list[str]) -> list[tuple[list[Message], str]]:
        batches = outbox.next_batches(tx, lanes)
        ids = {batch[0].notice.about.id for batch in batches if batch}
        found = routines.by_id(tx, ids) if ids else {}
        return [
            (batch, Secrets.opened(self._vault, found[batch[0].notice.about.id].secret).delivery if batch else "")
            for batch in batches
        ]

    async def _send(self, lease: Lease, batch: list[Message], secret: str, held_at: float) -> int:
        """Return how many went."""
        sent, trouble = 0, None
        async with self._hosts.setdefault(urlsplit(batch[0].destination).netloc, asyncio.Semaphore(_AT_ONCE_A_HOST)):
            await self._database.confirm(lease, held_at)
            deadline = time.monotonic() + _BATCH_SECONDS
            try:
                while sent < len(batch) and time.monotonic() < deadline:
                    await self._post(batch[sent], secret)
                    sent += 1
            except asyncio.CancelledError:
                with suppress(Unavailable, LaneLost):  # after an orderly stop, only the one in flight goes again
                    if sent:
                        await self._database.write_item(outbox.mark_sent, (lease, batch[:sent]))
                raise
            except Exception as error:
                trouble = error
        if sent:
            await retries.mark_sent(self._database, lease, batch[:sent])
        if isinstance(trouble, _NotNow):
            await retries.try_later(self._database, lease, batch[sent:], str(trouble), trouble.retry_after)
        elif isinstance(trouble, Undeliverable):
            await retries.give_up(self._database, lease, [batch[sent]], str(trouble))
        elif trouble:
            await retries.crashed(self._database, lease, [batch[sent]], trouble)
        return sent

    async def _post(self, message: Message, secret: str) -> None:
        result = message.notice
        assert isinstance(result, Result), "only results go to a URL"
        fields = {"routine": result.about.handle, "run": result.run, "status": "done", "text": result.prose.text}
        body = json.dumps(
            fields | ({"status": "warned", "warnings": result.warnings} if result.warnings else {})
        ).encode()
        # With the time, since ids start again in a new database.
        message_id = f"msg_{int(message.created_at):x}_{message.id}"
        headers = {"Content-Type": "application/json", **standard_headers(secret, message_id, int(time.time()), body)}
        retry_after = None
        try:
            page = await self._outbound.request(
                "POST", message.destination, ANY_PUBLIC_HOST, body=body, headers=headers
            )
            status, retry_after = page.status, page.headers.get("Retry-After")
        except TooLarge as answer:
            status = answer.status
        except Refused as refusal:
            raise Undeliverable(str(refusal)) from None
        except Unreachable as failure:
            raise _NotNow(str(failure)) from None
        if status >= 500 or status in _MAY_PASS:
            raise _NotNow(f"It answered {status}.", _seconds(retry_after))
        if status >= 400:
            raise Undeliverable(f"It answered {status}. Check the URL, and that the receiver has the delivery secret.")
        if status >= 300:
            raise Undeliverable(
                f"It answered {status}, and a delivery follows no redirect. Use the URL that it leads to."
            )


def _seconds(retry_after: str | None) -> float | None:
    """It is a number of seconds, or a date."""
    with suppress(ValueError):
        return int(retry_after or "")
    with suppress(ValueError, OverflowError):
        return parsedate_to_datetime(retry_after or "").timestamp() - time.time()
    return None
