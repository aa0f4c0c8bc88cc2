"""Tools that leave work for later. Each commits with its journal row, so a resumed run never repeats one."""

import re
from typing import Annotated, Any

from pydantic import Field

from playbooks.tickets import hand_on
from playbooks.tools.times import instant
from playbooks.tools.tool import Tool
from playbooks.work import Ends, Work
from store import followups, tickets
from store.durations import DAY
from store.prose import fenced, well_formed
from store.runs import Outcome
from store.subjects import Write
from store.tickets import Ticket
from store.transaction import Tx

# Follow-ups that make follow-ups, with no person between them.
DEEPEST = 5
FURTHEST_DAYS = 180


class CreateTicket(Tool):
    """File a ticket in this project's backlog. Returns its `id`."""

    name = "create_ticket"
    title: Annotated[str, Field(min_length=1, max_length=2000, pattern=r"\S")]
    body: Annotated[str, Field(max_length=20_000)] = ""

    async def use(self, work: Work) -> dict[str, Any]:
        definition, title = (
            work.definition,
            " ".join(re.sub(r"[\x00-\x1f]", " ", well_formed(self.title)).split())[:200] or "Untitled",
        )
        work.tickets_made += 1
        if work.tickets_made > definition.caps.tickets:
            raise Ends(
                Outcome(
                    "capped", reason=f"It reached its cap of {definition.caps.tickets} tickets a run (`caps.tickets`)."
                )
            )
        if work.rehearsing:
            await work.once("rehearsal", f"Made a ticket: {title}")
            return {"id": "T-0"}
        home = definition.home
        if work.private - {home} and home not in (definition.owner, *definition.destinations):
            # Its results go only where someone has agreed to, and a card is for the whole project to see.
            note = "The run has read private content, and this ticket's card would be posted in its project."
            whole = fenced(f"{title}\n\n{self.body}".strip())
            await work.ask(f"approve: create_ticket: {title}", Write(f"{whole}\n{note}"))
        new = Ticket(home, title, definition.owner, well_formed(self.body), zone=definition.timezone)
        new.hosts = _hosts_to_hand_on(work)
        new.made_by, new.payer, new.repos = work.run.routine_id, work.payer, list(work.workshop.trees)
        answer: dict[str, Any] = await work.commit(
            f"create_ticket: {title}", lambda tx: {"id": tickets.create(tx, new, definition.caps).handle}
        )
        return answer


class FollowUp(Tool):
    """Have a ticket's worker woken with a message at a later time: your own ticket, or one that you made."""

    name = "follow_up"
    ticket: Annotated[str, Field(description="Such as T-12.", max_length=20)]
    at: Annotated[str | float, Field(description="An RFC 3339 time, or a duration from now such as 2d.")]
    message: Annotated[str, Field(min_length=1, max_length=3000)]

    async def use(self, work: Work) -> dict[str, Any]:
        at, summary = instant(work, "at", self.at, ahead=True), f"{self.ticket} at {self.at}: {self.message}"
        if work.rehearsing:
            await work.once("rehearsal", f"Scheduled a follow-up on {summary}")
            return {"id": "F-0"}
        answer: dict[str, Any] = await work.commit(f"follow_up: {summary}", lambda tx: self._schedule(tx, work, at))
        if "error" in answer:
            work.warn(f"A follow-up on {self.ticket} was not scheduled. {answer['error']}")
        return answer

    def _schedule(self, tx: Tx, work: Work, at: float) -> dict[str, Any]:
        number, run = re.fullmatch(r"(?:[Tt]-?)?([0-9]{1,9})", self.ticket.strip()), work.run
        ticket = tickets.get(tx, int(number[1])) if number else None
        if ticket is None or run.routine_id not in (ticket.routine_id, ticket.made_by):
            return {"error": "A run can wake only its own ticket, or one that its routine made."}
        if not tx.now < at <= tx.now + FURTHEST_DAYS * DAY:
            return {"error": f"The time must be in the future, and at most {FURTHEST_DAYS} days ahead."}
        if run.depth >= DEEPEST:
            return {
                "error": f"{DEEPEST} follow-ups in a row have led here with no person involved, which is the limit."
            }
        maker = "its worker" if run.routine_id == ticket.routine_id else f"the routine “{work.definition.name}”"
        new = followups.FollowUp(ticket.minders[0], at, ticket.zone, "wake", well_formed(self.message), ticket.id)
        new.made_by, new.depth = maker, run.depth + 1
        try:
            handle = followups.add(tx, new).handle
        except followups.TooMany as limit:
            return {"error": str(limit)}
        if ticket.id == run.ticket_id and ticket.made_by == run.routine_id:
            hand_on(tx, tickets.lock(tx, ticket.id), _hosts_to_hand_on(work), work.definition.caps)
        return {"id": handle}


def _hosts_to_hand_on(work: Work) -> list[str]:
    return [host for host in work.hosts if host != "*" or not work.private]
