"""Fires follow-ups, each once. Its person is always told, also when it could not be carried out."""

import logging
from dataclasses import replace

from playbooks import access
from playbooks import tickets as rules
from playbooks.access import Directory, DirectoryDown
from playbooks.tickets import Hindered
from store import followups, lanes, outbox, projects, tickets
from store.database import Database
from store.followups import MENTION, FollowUp
from store.prose import Prose
from store.runs import Ended
from store.timers import Timer
from store.transaction import Lease, Tx

log = logging.getLogger(__name__)

LANE = "followups"

_LATE_AFTER_SECONDS = 60
_RETRY_SECONDS = 30


class FollowUps:
    def __init__(self, database: Database, directory: Directory, *, has_model: bool) -> None:
        self._database, self._directory, self._has_model = database, directory, has_model
        self._started_at = database.clock()

    def fire(self, tx: Tx, fired: list[Timer]) -> None:
        """One that acts on a ticket goes to its lane, since Slack must be asked whether its person still may."""
        due = followups.get(tx, [int(timer.key) for timer in fired])
        for followup in due:
            if followup.action == "remind":
                self._carry_out(tx, followup, None, followup.person)
        lanes.wake(tx, [f"{LANE}:{each.ticket_id}" for each in due if each.action != "remind"])

    async def drain(self, lease: Lease) -> None:
        ticket_id = int(lease.key.partition(":")[2])
        ticket = await self._database.read(tickets.get, ticket_id)
        for followup in await self._database.read(followups.of_ticket, ticket_id):
            if ticket and followup.action != "remind" and followup.at <= self._database.clock():
                try:
                    hindrance = None if followup.made_by else await self._hindrance(followup.person, ticket.project)
                    told = await self._minder(ticket) if followup.made_by or hindrance else followup.person
                except DirectoryDown as outage:
                    log.warning("%s is tried again in %s s: %s", followup.handle, _RETRY_SECONDS, outage)
                    await self._database.write(outbox.come_back, lease, self._database.clock() + _RETRY_SECONDS)
                    return
                await self._database.write(self._carry_out, followup, hindrance, told)

    async def _minder(self, ticket: tickets.Ticket) -> str | None:
        for person in ticket.minders:
            if await self._hindrance(person, ticket.project) is None:
                return person
        return None

    async def _hindrance(self, person_id: str, project: str) -> str | None:
        person = await self._directory.person(person_id)
        if person and await access.may_work_in(self._directory, person, project):
            return None
        who = f"@{person.name}" if person else "Whoever made it"
        return (
            f"{who} {'has been deactivated' if person and person.deactivated else 'can no longer work in its project'}."
        )

    def _carry_out(self, tx: Tx, followup: FollowUp, hindrance: str | None, told: str | None) -> None:
        """With nobody left to be `told`, the card's thread is."""
        if not followups.take(tx, followup):
            return
        ticket = tickets.lock(tx, followup.ticket_id) if followup.ticket_id else None
        status: Ended = "done"
        if ticket and followup.unless_done and tickets.is_done(tx, ticket):
            status, what = "skipped", f"Skipped, since {ticket.handle} is done. It was to {_purpose(followup)}"
        else:
            try:
                if hindrance:
                    raise Hindered(hindrance)
                what = self._act(tx, followup, ticket)
            except Hindered as cause:
                status, what = "failed", f"{cause} So this follow-up could not {_purpose(followup)}"
        late = followup.at < self._started_at or tx.now - followup.at > _LATE_AFTER_SECONDS
        whose = f", scheduled by {followup.made_by}" if followup.made_by else ""
        about = f" on {ticket.handle} “{ticket.title}”" if ticket and not followup.thread_ts else ""
        person = told or followup.person
        ping = f"<@{person}> " if followup.thread_ts else ""
        lead = f"{ping}⏰ **{followup.handle}**{about}{whose}: "
        mentions = [(0, len(ping) - 1)] if ping else []
        if ping and followup.action == "remind" and status == "done" and not followup.made_by:
            named = [each for each in MENTION.finditer(what) if each[1]]  # never the whole channel
            mentions += [(len(lead) + each.start(), len(lead) + each.end()) for each in named]
        words = Prose(lead + what, tuple(mentions))
        where = followup if told or not ticket else replace(followup, channel=ticket.project, thread_ts=ticket.card_ts)
        followups.record(tx, where, person, status, words, late=late)
        if hindrance and person != followup.person:
            bare = Prose(f"**{followup.handle}** did nothing: {hindrance}")
            followups.record(tx, followup, followup.person, status, bare, late=late)

    def _act(self, tx: Tx, followup: FollowUp, ticket: tickets.Ticket | None) -> str:
        if followup.action == "remind" or ticket is None:
            return followup.message if followup.thread_ts and not followup.made_by else followup.quiet_message
        if followup.action == "move":
            if not projects.get(tx, ticket.project).column(followup.stage or ""):
                raise Hindered(f"The column {followup.message} is no longer on the board.")
            return rules.move(tx, ticket, followup.stage or "", followup.person, has_model=self._has_model)
        if not self._has_model:
            raise Hindered(rules.NO_MODEL)
        rules.wake(tx, ticket, followup.message, None if followup.made_by else followup.person, followup.depth)
        told = followup.quiet_message
        return f"Woke the worker of {ticket.handle}, which answers in the card's thread. It was told: {told}"


def _purpose(followup: FollowUp) -> str:
    purposes = {"remind": "remind you: {}", "wake": "wake the worker with: {}", "move": "move the card to {}."}
    return purposes[followup.action].format(followup.quiet_message)
