"""Drains one routine's messages for one address, in order, over one connection for as long as more are waiting."""

import asyncio
import time
from contextlib import closing
from weakref import WeakValueDictionary

from bot.delivery import retries
from bot.delivery.retries import Undeliverable
from bot.mail import drafts, links, mime
from bot.mail.account import MailAccount
from bot.mail.drafts import Draft
from bot.mail.smtp import Connection, NotNow
from playbooks.access import Directory
from store import approvals, lanes, outbox, threads
from store.batcher import Unavailable
from store.database import Database
from store.lanes import LaneLost
from store.notices import Advisory, ApprovalAsked, Result, RulesChanged
from store.outbox import Message
from store.transaction import Lease
from store.vault import Vault

MOST_CONNECTIONS = 16
# However many routines write to a slow address, it cannot take every connection.
MOST_TO_AN_ADDRESS = 2
# After this a backlog lets whoever waits for a connection go first.
_TURN_SECONDS = 10


class MailDelivery:
    def __init__(
        self, database: Database, directory: Directory, vault: Vault, public_url: str, account: MailAccount
    ) -> None:
        self._database, self._directory, self._vault = database, directory, vault
        self._public_url, self._account = public_url, account
        self._connections = asyncio.Semaphore(MOST_CONNECTIONS)
        self._addresses: WeakValueDictionary[str, asyncio.Semaphore] = WeakValueDictionary()

    async def drain(self, lease: Lease) -> None:
        while (turn := await self._database.read(outbox.next_turn, lease.key)).message:
            to_address = self._addresses.setdefault(turn.message.destination, asyncio.Semaphore(MOST_TO_AN_ADDRESS))
            async with to_address, self._connections:
                with closing(Connection(self._account)) as connection:
                    await self._take_turn(lease, connection, to_address)
                    await connection.say_goodbye()
        if turn.retry_at:
            await self._database.write(outbox.come_back, lease, turn.retry_at)

    async def _take_turn(self, lease: Lease, connection: Connection, to_address: asyncio.Semaphore) -> None:
        deadline = time.monotonic() + _TURN_SECONDS
        while message := (await self._database.read(outbox.next_turn, lease.key)).message:
            await self._attempt(lease, connection, message)
            if time.monotonic() > deadline and (to_address.locked() or self._connections.locked()):
                return

    async def _attempt(self, lease: Lease, connection: Connection, message: Message) -> None:
        database = self._database
        try:
            if draft := await self._draft(message):
                await database.read(lanes.check, lease)
                await self._send(lease, connection, message, draft)
            await retries.mark_sent(database, lease, [message])
        except (LaneLost, Unavailable):
            raise
        except NotNow as cause:
            (waiting,) = await database.read(outbox.next_batches, [lease.key])
            behind = waiting[1:] if waiting and waiting[0].id == message.id else []
            await retries.try_later(database, lease, [message, *behind], str(cause))
        except Undeliverable as cause:
            await retries.give_up(database, lease, [message], str(cause))
        except Exception as error:
            await retries.crashed(database, lease, [message], error)

    async def _draft(self, message: Message) -> Draft | None:
        """None for a request that this address has nothing left to decide on."""
        address = message.destination
        match notice := message.notice:
            case Result():
                return await drafts.result(self._directory, notice)
            case ApprovalAsked():
                approval = await self._database.read(approvals.get, notice.approval)
                if not approval or approval.state != "pending" or address in approval.votes:
                    return None
                link = links.link_for(self._vault, self._public_url, approval, address)
                return await drafts.request(self._directory, notice, approval, address, link)
            case RulesChanged():
                return await drafts.rules_changed(self._directory, notice)
            case Advisory():
                return await drafts.advisory(self._directory, notice)
        raise Undeliverable("This kind of message cannot be sent by email. Name a person or a channel for it.")

    async def _send(self, lease: Lease, connection: Connection, message: Message, draft: Draft) -> None:
        notice, address, sender = message.notice, message.destination, self._account.sender
        thread_key = notice.thread_key if isinstance(notice, Result) else None
        keys = [threads.key_for(notice.about.id, address, thread_key)] if thread_key else []
        known = await self._database.read(threads.find, keys) if keys else {}
        own_id = mime.message_id(sender, message)
        first_id = next((thread.ts for thread in known.values()), own_id)
        reply_to = first_id if first_id != own_id else None
        await connection.send(address, await mime.encoded(sender, message, draft, reply_to))
        if keys:
            await retries.recorded(
                lambda: self._database.write(
                    lanes.while_held, lease, lambda tx: threads.bind(tx, keys, address, first_id)
                )
            )
