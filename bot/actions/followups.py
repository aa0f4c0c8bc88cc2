"""Making, listing and cancelling follow-ups."""

import re
from dataclasses import dataclass, replace

from bot.actions import tickets
from bot.actions.desk import Actor, Desk, NotFound, Refusal, id_of
from bot.actions.naming import labelled
from playbooks.access import Person
from playbooks.tickets import NO_MODEL
from store import audit, drafts, followups
from store import tickets as stored_tickets
from store.audit import Action
from store.followups import Act, FollowUp
from store.prose import Prose, well_formed
from store.transaction import Tx

LONGEST_MESSAGE = 10_000
FOLLOWUP_ID = re.compile(r"#?(?:f[-–‑ ]?)?0*([0-9]{1,9})", re.IGNORECASE)


@dataclass(slots=True)
class Wish:
    """All of a follow-up but its time."""

    message: str
    """For a move, the column's name."""
    action: Act = "remind"
    ticket: str | None = None
    unless_done: bool = False
    channel: str | None = None
    thread_ts: str | None = None
    typed: bool = False
    """The person wrote it in a command. Mentions that a model drafted, or a shortcut quoted, ping nobody."""


async def checked(desk: Desk, person: Person, wish: Wish) -> FollowUp:
    if not person.full_member:
        raise Refusal("Only full members of this workspace can make follow-ups.")
    new = FollowUp(person.id, 0, person.zone or "UTC", wish.action, well_formed(wish.message).strip())
    if not wish.typed:
        new.message = await labelled(desk.directory, new.message)
        while followups.MENTION.search(new.message):  # one inside another is whole once that has gone
            new.message = new.quiet_message
    if wish.ticket:
        card = await tickets.find_to_change(desk, person, wish.ticket)
        new.ticket_id, new.unless_done = card.ticket.id, wish.unless_done
        if wish.action == "move":
            new.stage, new.message = tickets.column_named(card, wish.message)
    elif wish.action != "remind" or wish.unless_done:
        raise Refusal(
            "`wake`, `move` and `unless done` need a ticket, whose ID comes first: T-12 tomorrow wake: …", "ticket"
        )
    if wish.action == "wake" and not desk.has_model:
        raise Refusal(NO_MODEL, "action")
    if not new.message:
        raise Refusal("Say what the follow-up is about.", "message")
    if len(new.message) > LONGEST_MESSAGE:
        raise Refusal(f"The message is past the limit of {LONGEST_MESSAGE:,} characters.", "message")
    if wish.action == "remind" and wish.thread_ts:
        new.channel, new.thread_ts = wish.channel, wish.thread_ts
    return new


async def schedule(desk: Desk, new: FollowUp, at: float, zone: str, spends_draft: str | None = None) -> FollowUp:
    def change(tx: Tx) -> FollowUp:
        if spends_draft:
            if drafts.get(tx, new.person, spends_draft) is None:
                raise Refusal("That follow-up has been made already.")
            drafts.drop(tx, spends_draft)
        return _audited(tx, new.person, "scheduled", followups.add(tx, new))

    new.at, new.zone = at, zone
    try:
        return await desk.database.write_first(change)
    except followups.TooMany as limit:
        raise Refusal(str(limit), "ticket") from None


async def own(desk: Desk, person: Person, skip: int, most: int) -> list[FollowUp]:
    """Soonest first."""
    return await desk.database.read(followups.of_person, person.id, skip, most)


async def cancel(desk: Desk, actor: Actor, reference: str | int) -> FollowUp:
    """Its person may. On a ticket, so may its owner, its assignee and an admin, and then its person is told."""
    number = FOLLOWUP_ID.fullmatch(str(reference).strip())
    if number is None:
        raise NotFound(f"“{str(reference)[:100]}” is not a follow-up's ID, which looks like F-7.")
    missing = NotFound(f"F-{number[1]} is not pending: it has fired, was cancelled, or is not yours to see.")
    followup = next(iter(await desk.database.read(followups.get, [int(number[1])])), None)
    if followup is None:
        raise missing
    if by_another := not actor or actor.id != followup.person:
        try:
            ticket = (await tickets.find(desk, actor, followup.ticket_id or 0)).ticket if actor else None
        except NotFound:
            raise missing from None
        if (
            actor
            and ticket
            and not (actor.full_member and (actor.admin or actor.id in (ticket.owner, ticket.assignee)))
        ):
            raise Refusal(
                f"Only whoever made {followup.handle}, the ticket's owner and assignee, and admins can cancel it."
            )
    by = f"by @{actor.name}" if actor else "through the API"
    words = Prose(f"**{followup.handle}** was cancelled {by}. It was: {followup.quiet_message}")

    def change(tx: Tx) -> None:
        if not followups.take(tx, followup):
            raise missing
        _audited(tx, id_of(actor), "cancelled", followup)
        directly = replace(followup, channel=None, thread_ts=None)
        followups.record(tx, directly, followup.person, "cancelled", words, late=False, tell=by_another)

    await desk.database.write_first(change)
    return followup


def _audited(tx: Tx, by: str | None, action: Action, followup: FollowUp) -> FollowUp:
    """A reminder changes nothing that others see."""
    if followup.action != "remind" and (ticket := stored_tickets.get(tx, followup.ticket_id or 0)):
        audit.record(tx, by, action, ticket.routine_id, f"{followup.handle}, to {followup.action} it")
    return followup
