"""How a running mission moves on. Whichever comes first stands: the engine's receipt, or a person's skip."""

from playbooks.missions import conditions
from playbooks.missions.catalogue import Catalogue
from playbooks.missions.choosing import BadChoice, in_order, offer_of, stretches
from store import approvals, decisions, missions, tickets, timers, waiting
from store.library import Step
from store.missions import Entry, Mission, Receipt
from store.projects import BUILDING, PLANNING, REVIEW
from store.subjects import step_of
from store.timers import Timer
from store.transaction import Tx


def of_run(tx: Tx, run_id: int) -> Mission:
    mission = missions.get(tx, run_id)
    assert mission, "a mission is kept for as long as its run"
    return mission


def advance(tx: Tx, run_id: int, plan: str | None, fingerprint: str) -> tuple[Mission, Entry | None]:
    """To the first open step. With none it has finished, in this very commit, so that no step can be added too late."""
    mission = of_run(tx, run_id)
    for stale in conditions.outdated(mission, fingerprint):
        stale.state, stale.receipt, stale.note = "open", None, ""
    entry = next((each for each in mission.entries if each.state == "open"), None)
    mission.current, mission.state = (entry.step.key, "running") if entry else (None, "finished")
    planned = not any(each.state == "open" and each.step.mode == "planning" for each in mission.entries)
    if mission.ticket_id and planned:
        # Only now, so that a plan that was rejected never becomes the ticket's.
        ticket = tickets.lock(tx, mission.ticket_id)
        ticket.plan = plan or ticket.plan
        if mission.mode == "both" and ticket.stage == PLANNING and not tickets.open_blockers(tx, ticket.id):
            tickets.shift(tx, ticket, BUILDING)
        tickets.save(tx, ticket)
    missions.save(tx, mission)
    return mission, entry


def settle(tx: Tx, run_id: int, key: str, receipt: Receipt | None, why_not: str | None, fingerprint: str) -> None:
    """It has passed, or else did not apply."""
    mission = of_run(tx, run_id)
    if (entry := mission.entry(key)) and entry.state == "open":
        entry.state, entry.note = ("inapplicable", why_not) if why_not else ("passed", "")
        entry.receipt, entry.fingerprint = None if entry.implicit else receipt, fingerprint
        missions.save(tx, mission)


def nothing_to_do(tx: Tx, run_id: int) -> None:
    mission = of_run(tx, run_id)
    for entry in mission.entries:
        if entry.state == "open":
            entry.state, entry.note = "inapplicable", "There was nothing to do."
    mission.state = "finished"
    missions.save(tx, mission)


def failed(tx: Tx, run_id: int, key: str, why: str) -> None:
    mission = of_run(tx, run_id)
    if (entry := mission.entry(key)) and entry.state == "open":
        entry.note = why
        missions.save(tx, mission)


def is_open(tx: Tx, run_id: int, key: str) -> bool:
    entry = of_run(tx, run_id).entry(key)
    return bool(entry and entry.state == "open")


def skip(tx: Tx, mission: Mission, entry: Entry, person: str, reason: str) -> None:
    """A request that the step has open is answered by this, and the run goes on."""
    entry.state, entry.note = "passed", ""
    entry.receipt = Receipt("reported", tx.now, "Skipped", reason, (person,), skipped=True)
    missions.save(tx, mission)
    for approval in approvals.of_runs(tx, [mission.run_id]):
        if approval.state == "pending" and step_of(approval.subject) == entry.step.key:
            decisions.skip(tx, approval.id, person, reason)
    if entry.step.key == mission.current and waiting.is_for_a_time(tx, mission.run_id):
        timers.put(tx, [Timer("resume", str(mission.run_id), tx.now)])
    if entry.step.kind == "bot" and entry.step.action == "ci-green" and mission.ticket_id:
        ticket = tickets.lock(tx, mission.ticket_id)
        # Once the rest has passed it moves there anyway, and before that a required step may still hold it.
        if ticket.stage == BUILDING and not any(each.step.kind != "bot" for each in mission.required_open):
            tickets.shift(tx, ticket, REVIEW)
            tickets.save(tx, ticket)


def add(tx: Tx, mission: Mission, catalogue: Catalogue, key: str, person: str | None) -> Step:
    """In its place in the library. If the mission is past that, it comes next."""
    if not mission.amendable:
        raise BadChoice("Missions are off for this project.")
    offer, there = offer_of(catalogue, key), mission.entry(key)
    if there:
        raise BadChoice(f"The mission {'does that work' if there.implicit else f'has the step `{key}`'} already.")
    if not offer.step.fits(stretches(mission.mode)):
        raise BadChoice(f"`{key}` is for the mode `{offer.step.mode}`, and this mission is not.")
    order = list(catalogue.offers)
    earlier = set(order[: order.index(key)])
    place = max((place + 1 for place, each in enumerate(mission.entries) if each.step.key in earlier), default=0)
    mission.entries.insert(place, Entry(offer.step, offer.phase.name, added_by=person))
    mission.entries = in_order(mission.entries)
    missions.save(tx, mission)
    return offer.step
