"""Starting a ticket's worker: now, or on the Night Shift, when its model account's usage resets."""

from dataclasses import dataclass

from bot.actions import connections, repos, tickets
from bot.actions.desk import Actor, Desk, NotFound, Refusal, id_of
from bot.actions.fields import did_you_mean
from bot.actions.tickets import Card, Reference
from playbooks import nights
from playbooks import tickets as rules
from playbooks.access import Person
from playbooks.missions import beginning
from playbooks.missions.choosing import BadChoice
from store import audit, drafts, shifts, usage
from store import tickets as stored
from store.connections import Connection
from store.definition import MissionChoice
from store.missions import Mission
from store.shifts import Shift
from store.tickets import Ticket
from store.transaction import Tx
from store.usage import OPERATORS, Window


@dataclass(frozen=True, slots=True)
class NightPlan:
    ticket: Ticket
    mission: Mission
    account: str
    window: Window
    morning: float

    @property
    def choice(self) -> MissionChoice:
        """With the steps that the plan names, so that what runs is what was approved."""
        steps = tuple(each.step.key for each in self.mission.entries if each.state == "open" and not each.implicit)
        return self.mission.choice.model_copy(update={"mode": self.mission.mode, "steps": steps})


async def accounts(desk: Desk, actor: Actor) -> list[Connection]:
    found = await (connections.usable(desk, actor) if actor else connections.listed(desk, None))
    return [each for each in found if each.settings.kind == "model" and (actor or not each.locked)]


async def startable(desk: Desk, person: Person, reference: Reference) -> Ticket:
    """So that nobody fills in the picker only to be refused."""
    ticket = (await tickets.find_to_change(desk, person, reference)).ticket
    try:
        await desk.database.read(rules.require_startable, ticket)
    except rules.Hindered as cause:
        raise Refusal(str(cause)) from None
    return ticket


async def set_repos(desk: Desk, person: Person, ticket: Ticket, names: list[str]) -> None:
    used = await repos.named(desk, ticket.project, names)
    await repos.require_use(desk, person, used, approvers=False)

    def write(tx: Tx, held: Ticket) -> None:
        rules.require_startable(tx, held)
        held.repos = [repo.name for repo in used]
        stored.save(tx, held)

    if [repo.name for repo in used] != ticket.repos:
        await tickets.change(desk, person, await tickets.find(desk, person, ticket.id), write)


async def now(desk: Desk, actor: Actor, reference: Reference, choice: MissionChoice, on: str | None = None) -> Card:
    card, account = await tickets.find_to_change(desk, actor, reference), await _account(desk, actor, on)

    def start(tx: Tx, ticket: Ticket) -> None:
        ticket.attended = choice.attended_or(ticket.attended)
        rules.start(tx, ticket, choice, id_of(actor), account=account)

    await tickets.change(desk, actor, card, start)
    return await tickets.find(desk, None, card.ticket.id)


async def plan(desk: Desk, person: Person, reference: Reference, choice: MissionChoice, on: str | None) -> NightPlan:
    ticket, account = (await tickets.find_to_change(desk, person, reference)).ticket, await _account(desk, person, on)

    def read(tx: Tx) -> NightPlan:
        _require_free(tx, ticket)
        running = nights.windows_of(tx, desk.models, account)
        if (window := usage.fullest(running) or next(iter(running), None)) is None:
            raise Refusal(
                f"{usage.in_words(account)} has no usage window running, so there is no reset to wait for. One begins "
                "when it uses an allowance that is set on it, or when its provider reports a limit. Start it now."
            )
        morning = shifts.next_morning(tx, person.id, person.zone or "UTC", window.resets_at)
        return NightPlan(ticket, beginning.for_a_ticket(tx, ticket, choice), account, window, morning)

    try:
        return await desk.database.read(read)
    except (rules.Hindered, BadChoice) as cause:
        raise Refusal(str(cause)) from None


async def keep(desk: Desk, person: Person, night: NightPlan) -> str:
    """As a draft, until they approve it."""
    choice = night.choice.model_dump(mode="json", exclude_unset=True)
    content = {"ticket": night.ticket.id, "account": night.account, "choice": choice, "at": night.window.resets_at}
    return await desk.database.write_first(drafts.keep, person.id, content)


async def schedule(desk: Desk, person: Person, draft_id: str) -> Shift:
    if (draft := await desk.database.read(drafts.get, person.id, draft_id)) is None:
        raise NotFound("That plan has been used already, or is no longer kept.")
    card, choice = await tickets.find_to_change(desk, person, draft["ticket"]), MissionChoice(**draft["choice"])
    account = await _account(desk, person, draft["account"])
    shift = Shift(card.ticket.id, person.id, person.zone or "UTC", account, choice, draft["at"])

    def add(tx: Tx, ticket: Ticket) -> Shift:
        if shift.at <= tx.now:
            raise Refusal(f"That reset has passed. Start {ticket.handle} now, or plan it again.")
        _require_free(tx, ticket)
        drafts.drop(tx, draft_id)
        ticket.attended = choice.attended_or(ticket.attended)
        stored.save(tx, ticket)
        shifts.add(tx, shift)
        audit.record(tx, person.id, "scheduled", ticket.routine_id, "for the Night Shift")
        return shift

    return await tickets.change(desk, person, card, add)


async def cancel(desk: Desk, actor: Actor, reference: Reference) -> Ticket:
    card = await tickets.find_to_change(desk, actor, reference)

    def remove(tx: Tx) -> None:
        if (shift := shifts.pending_for(tx, card.ticket.id)) is None:
            raise Refusal(f"{card.ticket.handle} is not waiting for a reset. If it has started, stop its worker.")
        shifts.call_off(tx, shift, id_of(actor), f"@{actor.name} cancelled it." if actor else "It was cancelled.")

    await desk.database.write_first(remove)
    return card.ticket


async def set_morning(desk: Desk, person: Person, morning: str) -> None:
    await desk.database.write_first(shifts.set_morning, person.id, person.zone or "UTC", morning)


def _require_free(tx: Tx, ticket: Ticket) -> None:
    if shifts.pending_for(tx, ticket.id):
        raise Refusal(f"{ticket.handle} is scheduled already. Cancel that on its card first.")


async def _account(desk: Desk, actor: Actor, named: str | None) -> str:
    name = (named or "").lower().strip("`\"'“”.")
    known = [each.name for each in await accounts(desk, actor)] if name else []
    if name in known:
        return name
    if name not in ("", "default"):
        advice = did_you_mean(name, known) or f" You may use: {', '.join(['default', *known[:20]])}."
        raise Refusal(f"There is no model account `{name[:100]}` that you may use.{advice}", "account")
    if not desk.has_model:
        raise Refusal(rules.NO_MODEL)
    return OPERATORS
