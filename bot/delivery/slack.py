"""Drains one Slack destination's lane: what to send, and what to do when that fails."""

import logging
from contextlib import suppress

from bot.delivery.slack_thread import NotYet, Pace, Posting
from bot.slack.api import SlackApi, SlackError, Trouble
from bot.slack.notices import announcement
from bot.slack.posts import Post
from bot.slack.requests import request
from playbooks.access import Directory, DirectoryDown, is_group, is_person
from store import approvals, outbox
from store.batcher import Unavailable
from store.database import Database
from store.durations import DAY
from store.lanes import LaneLost
from store.notices import ApprovalAsked, ApprovalMoved, Result, Tested
from store.outbox import Message
from store.transaction import Lease

log = logging.getLogger(__name__)

_RETRY_FOR_SECONDS = DAY
# After long downtime a message is old before its first try, and still deserves several.
_FEWEST_ATTEMPTS = 8
_LONGEST_PAUSE = 300
# After this the tester may have left, and Slack does not keep a private reply for them.
_TESTER_WAITS_SECONDS = 30
_ADVICE = {
    "not_in_channel": "I am not in {place}. Invite me to it with `/invite @watchbill`, then press Retry.",
    "channel_not_found": "I cannot find {place}. If it is private, invite me to it with `/invite @watchbill`.",
    "is_archived": "{place} is archived. Unarchive it, or send the routine's messages elsewhere.",
    "messages_tab_disabled": "The app's Messages tab is off. Ask the operator to turn it on.",
}


class Undeliverable(Exception):
    """Trying again will not help until someone does what the message says."""


class SlackDelivery:
    def __init__(self, database: Database, slack: SlackApi, directory: Directory) -> None:
        self._database, self._slack, self._directory = database, slack, directory

    async def drain(self, lease: Lease) -> None:
        while True:
            message, retry_at, paced_until = await self._database.read(outbox.next_turn, lease.key)
            if message is None:
                break
            try:
                await self._attempt(lease, message, Pace(self._database.clock, paced_until))
            except NotYet as wait:
                retry_at = wait.until
                break
        if retry_at:
            await self._database.write(outbox.come_back, lease, retry_at)

    async def _attempt(self, lease: Lease, message: Message, pace: Pace) -> None:
        try:
            await pace.wait()
            if is_group(message.destination) and not isinstance(message.notice, ApprovalMoved):
                await self._expand(lease, message)
            else:
                await self._send(message, Posting(self._database, self._slack, lease, message, pace))
                await self._database.write_item(outbox.mark_sent, (lease, message))
        except (NotYet, LaneLost, Unavailable):
            raise
        except Undeliverable as cause:
            await self._give_up(lease, message, str(cause))
        except DirectoryDown as outage:
            await self._try_later(lease, message, str(outage))
        except SlackError as error:
            if error.retry_after is not None:
                await self._database.write(outbox.set_pace, lease, pace.hold_for(error.retry_after))
            if error.trouble in (Trouble.REFUSED, Trouble.LAYOUT):
                await self._give_up(lease, message, await self._advice(message.destination, error.code))
            else:
                await self._try_later(lease, message, f"Slack did not take it: {error.code}.", error.retry_after)
        except Exception:
            log.exception("message %s crashed its sender", message.id)  # and must not block its lane
            await self._give_up(lease, message, "Watchbill hit an error of its own. The operator's log has it.")

    async def _send(self, message: Message, posting: Posting) -> None:
        match notice := message.notice:
            case ApprovalMoved():
                await self._refresh(notice, posting)
            case ApprovalAsked():
                approval = await self._database.read(approvals.get, notice.approval)
                if approval and (approval.state == "pending" or not notice.reminder or message.progress):
                    await self._check_person(message.destination)
                    await posting.send(await request(self._directory, notice.about, approval, reminder=notice.reminder))
            case _:
                await self._check_person(message.destination)
                if isinstance(notice, Result):
                    await self._check_owner(message.destination, notice.about.owner)
                post = await announcement(self._directory, notice)
                if not (isinstance(notice, Tested) and await self._whispered(notice, post, posting)):
                    await posting.send(post)

    async def _refresh(self, notice: ApprovalMoved, posting: Posting) -> None:
        copy = await self._database.read(outbox.get, notice.copy)
        approval = await self._database.read(approvals.get, notice.approval)
        if copy and approval and isinstance(copy.notice, ApprovalAsked):
            post = await request(self._directory, notice.about, approval, reminder=copy.notice.reminder)
            if not await posting.update(copy, post) and approval.state != "pending":
                await posting.send(post)

    async def _whispered(self, test: Tested, post: Post, posting: Posting) -> bool:
        waiting = self._database.clock() - test.asked_at < _TESTER_WAITS_SECONDS
        return waiting and test.asked_in[0] in "CG" and await posting.whisper(post, test.asked_in)

    async def _expand(self, lease: Lease, message: Message) -> None:
        people = await self._directory.members(message.destination)
        if not people:
            raise Undeliverable("That user group is empty, or no longer exists.")
        await self._database.write(outbox.expand, lease, message, sorted(people))

    async def _check_person(self, destination: str) -> None:
        with suppress(DirectoryDown):  # the check only words a failure better
            person = await self._directory.person(destination) if is_person(destination) else None
            if person and person.deactivated:
                raise Undeliverable(f"@{person.name} has been deactivated. Name someone else in the routine.")

    async def _check_owner(self, destination: str, owner: str) -> None:
        """A routine reaches a private channel only for as long as its owner does."""
        channel = None if is_person(destination) else await self._directory.channel(destination)
        members = await self._directory.members(channel.id) if channel and channel.private else None
        if channel and members and owner not in members:
            raise Undeliverable(f"#{channel.name} is private, and the routine's owner is no longer in it.")

    async def _advice(self, destination: str, code: str) -> str:
        place = "that conversation"
        with suppress(DirectoryDown):
            if channel := None if is_person(destination) else await self._directory.channel(destination):
                place = f"#{channel.name}"
        if code.startswith("restricted_action"):
            return f"An admin has limited who may post in {place}. Ask them to allow me."
        return _ADVICE[code].format(place=place) if code in _ADVICE else f"Slack refused it: {code}."

    async def _try_later(self, lease: Lease, message: Message, cause: str, retry_after: float | None = None) -> None:
        now = self._database.clock()
        if now - message.created_at > _RETRY_FOR_SECONDS and message.attempts >= _FEWEST_ATTEMPTS:
            await self._give_up(lease, message, f"{cause} I kept trying for 24 hours.")
            return
        pause = min(2 ** min(message.attempts, 10), _LONGEST_PAUSE) if retry_after is None else retry_after
        log.warning("message %s to %s is tried again in %s s. %s", message.id, message.destination, pause, cause)
        await self._database.write(outbox.back_off, lease, message, cause, now + pause)

    async def _give_up(self, lease: Lease, message: Message, reason: str) -> None:
        log.error("message %s to %s was not delivered. %s", message.id, message.destination, reason)
        await self._database.write(outbox.give_up, lease, message, reason)
