"""Drains one Slack destination's lane: what to send, and what to do when that fails."""

from contextlib import suppress
from functools import partial

from bot.actions.tickets import card_of
from bot.delivery import retries
from bot.delivery.digests import gathered
from bot.delivery.retries import Undeliverable
from bot.delivery.slack_thread import NotYet, Pace, Posting, Under, hold
from bot.slack import draft_cards, mentions, ticket_cards
from bot.slack.api import SlackApi, SlackError, Trouble
from bot.slack.notices import announcement
from bot.slack.posts import Post
from bot.slack.requests import request
from bot.slack.results import results_post
from playbooks.access import Directory, DirectoryDown, is_group, is_person, may_work_in
from store import approvals, outbox, threads, tickets
from store.batcher import Unavailable
from store.database import Database
from store.durations import HOUR
from store.lanes import LaneLost
from store.notices import (
    ApprovalAsked,
    ApprovalMoved,
    CardChanged,
    Drafted,
    FailuresFolded,
    Paused,
    Result,
    RunFailed,
    Tested,
)
from store.outbox import Message
from store.transaction import Lease

# After this the tester may have left, and Slack does not keep a private reply for them.
_TESTER_WAITS_SECONDS = 30
# A reply in a thread that has scrolled out of sight is shown in the channel too.
_FORGOTTEN_SECONDS = 12 * HOUR
_TRIES_FOR_A_NAME = 3
_ADVICE = {
    "not_in_channel": "I am not in {place}. Invite me to it with `/invite @watchbill`, then press Retry.",
    "channel_not_found": "I cannot find {place}. If it is private, invite me to it with `/invite @watchbill`.",
    "is_archived": "{place} is archived. Unarchive it, or send the routine's messages elsewhere.",
    "messages_tab_disabled": "The app's Messages tab is off. Ask the operator to turn it on.",
}


class SlackDelivery:
    def __init__(self, database: Database, slack: SlackApi, directory: Directory) -> None:
        self._database, self._slack, self._directory = database, slack, directory

    async def drain(self, lease: Lease) -> None:
        while True:
            message, retry_at, paced_until, has_more = await self._database.read(outbox.next_turn, lease.key)
            if message is None:
                break
            pace = Pace(self._database.clock, paced_until)
            try:
                # Slack does not count an edit towards a channel's pace.
                if not outbox.is_edit(message.notice):
                    await pace.wait()
                together = await gathered(self._database, lease, message, pace) if has_more else [message]
                await self._attempt(lease, together, pace)
            except NotYet as wait:
                retry_at = min(wait.until, retry_at or wait.until)
                break
        if retry_at:
            await self._database.write(outbox.come_back, lease, retry_at)

    async def _attempt(self, lease: Lease, messages: list[Message], pace: Pace) -> None:
        """More than one message is a digest of results, whose progress the first one carries."""
        first, database = messages[0], self._database
        try:
            if is_group(first.destination) and not outbox.is_edit(first.notice):
                await self._expand(lease, first)
                return
            if admins := await self._in_the_owners_place(first):
                await database.write(outbox.expand, lease, first, admins)
                return
            if not outbox.is_edit(first.notice):
                await self._check_person(first.destination)
            if first.notice.about.ticket:
                await self._check_reader(first)
            elif isinstance(first.notice, Result | ApprovalAsked) and not await self._let_in(lease, messages):
                return
            await self._send(messages, Posting(database, self._slack, lease, messages, pace))
            await retries.mark_sent(database, lease, messages)
        except (NotYet, LaneLost, Unavailable):
            raise
        except Undeliverable as cause:
            await retries.give_up(database, lease, messages, str(cause))
        except DirectoryDown as outage:
            await retries.try_later(database, lease, messages, str(outage))
        except SlackError as error:
            if error.retry_after is not None and not outbox.is_edit(first.notice):
                await database.write(hold, lease, error.retry_after)
            if error.trouble in (Trouble.REFUSED, Trouble.LAYOUT):
                await retries.give_up(database, lease, messages, await self._advice(first.destination, error.code))
            else:
                await retries.try_later(
                    database, lease, messages, f"Slack did not take it: {error.code}.", error.retry_after
                )
        except Exception as error:
            await retries.crashed(database, lease, messages, error)

    async def _send(self, messages: list[Message], posting: Posting) -> None:
        match notice := messages[0].notice:
            case Result():
                await self._send_results(messages, posting)
            case ApprovalMoved():
                await self._refresh(notice, posting)
            case ApprovalAsked():
                await self._ask(messages[0], notice, posting)
            case CardChanged():
                await self._draw_card(messages[0], notice, posting)
            case Drafted():
                place, thread_ts, _ = notice.made_in
                here = thread_ts and messages[0].destination == place
                await posting.send(draft_cards.card(notice), Under(place, thread_ts) if here else None)
            case _:
                post = await announcement(self._directory, notice)
                if not (isinstance(notice, Tested) and await self._whispered(notice, post, posting)):
                    await posting.send(post, await self._under_its_card(messages[0]))

    async def _send_results(self, messages: list[Message], posting: Posting) -> None:
        results, first = [each.notice for each in messages if isinstance(each.notice, Result)], messages[0]
        keys = {
            threads.key_for(each.about.id, first.destination, each.thread_key) for each in results if each.thread_key
        }
        known = await self._database.read(threads.find, keys) if keys else {}
        under = await self._under_its_card(first)
        if len({(each.thread_ts, each.thread_key and (each.about.id, each.thread_key)) for each in results}) == 1:
            if results[0].thread_ts:
                under = Under(first.destination, results[0].thread_ts)
            for thread in known.values():
                under = Under(thread.channel, thread.ts, self._database.clock() - thread.used_at > _FORGOTTEN_SECONDS)
        live = partial(mentions.live, self._directory, patient=first.attempts < _TRIES_FOR_A_NAME)
        channel, ts = await posting.send(await results_post(self._directory, results, live), under)
        if keys:
            await posting.note(lambda tx: threads.bind(tx, keys if under else keys - known.keys(), channel, ts))

    async def _under_its_card(self, message: Message) -> Under | None:
        ticket_id = message.notice.about.ticket
        ticket = await self._database.read(tickets.get, ticket_id) if ticket_id else None
        if ticket and ticket.card_channel and ticket.card_ts and message.destination == ticket.project:
            return Under(ticket.card_channel, ticket.card_ts)
        return None

    async def _draw_card(self, message: Message, notice: CardChanged, posting: Posting) -> None:
        """From how the ticket stands now, so that many changes at once cost one edit."""
        card = await self._database.read(card_of, notice.about.ticket or 0)
        if card is None or card.ticket.drawn >= card.ticket.revision:
            return
        ticket, post, begun = card.ticket, await ticket_cards.card(self._directory, card), bool(message.progress)
        channel, ts = ticket.card_channel, ticket.card_ts
        if not ts and not notice.first and await self._database.read(outbox.awaits_its_card, message):
            return
        if not (channel and ts and await posting.edit(channel, ts, post)):
            channel, ts = await posting.send(post)
            if begun:  # an earlier try may have posted it as it was
                await posting.edit(channel, ts, post)
        await posting.note(lambda tx: tickets.note_card(tx, ticket.id, ticket.revision, channel, ts))

    async def _ask(self, message: Message, notice: ApprovalAsked, posting: Posting) -> None:
        approval, begun = await self._database.read(approvals.get, notice.approval), bool(message.progress)
        if approval and (approval.state == "pending" or not notice.reminder or begun):
            post = await request(self._directory, notice.about, approval, reminder=notice.reminder)
            await posting.send(post, await self._under_its_card(message))
            if begun and (approval.votes or approval.state != "pending"):  # an earlier try may have posted it as it was
                await posting.update(message, post)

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

    async def _in_the_owners_place(self, message: Message) -> list[str]:
        """A routine whose owner has been deactivated must not fail in silence."""
        notice = message.notice
        if isinstance(notice, RunFailed | FailuresFolded | Paused) and not notice.about.ticket:
            owner = (
                await self._directory.person(message.destination) if message.destination == notice.about.owner else None
            )
            if owner and owner.deactivated:
                return [person.id for person in await self._directory.everyone() if person.admin and person.full_member]
        return []

    async def _check_person(self, destination: str) -> None:
        with suppress(DirectoryDown):  # the check only words a failure better
            person = await self._directory.person(destination) if is_person(destination) else None
            if person and person.deactivated:
                raise Undeliverable(f"@{person.name} has been deactivated. Name someone else in the routine.")

    async def _check_reader(self, message: Message) -> None:
        """What a ticket's worker says is for those who can read its project."""
        ticket = await self._database.read(tickets.get, message.notice.about.ticket or 0)
        if ticket and is_person(message.destination) and message.destination != ticket.project:
            person = await self._directory.person(message.destination)
            if not (person and await may_work_in(self._directory, person, ticket.project)):
                raise Undeliverable(f"They can no longer read the channel of {ticket.handle}.")

    async def _let_in(self, lease: Lease, messages: list[Message]) -> bool:
        """A routine reaches a private channel only for as long as its owner does. False if some had to be given up."""
        destination = messages[0].destination
        channel = None if is_person(destination) else await self._directory.channel(destination)
        members = await self._directory.members(channel.id) if channel and channel.private else None
        if not (
            channel and members and (shut_out := [each for each in messages if each.notice.about.owner not in members])
        ):
            return True
        reason = f"#{channel.name} is private, and the routine's owner is no longer in it."
        await retries.give_up(self._database, lease, shut_out, reason)
        return False

    async def _advice(self, destination: str, code: str) -> str:
        place = "that conversation"
        with suppress(DirectoryDown):
            if channel := None if is_person(destination) else await self._directory.channel(destination):
                place = f"#{channel.name}"
        if code.startswith("restricted_action"):
            return f"An admin has limited who may post in {place}. Ask them to allow me."
        return _ADVICE[code].format(place=place) if code in _ADVICE else f"Slack refused it: {code}."
