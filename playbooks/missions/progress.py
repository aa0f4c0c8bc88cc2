"""How a running mission moves on. Whichever comes first stands: the engine's receipt, or a person's skip."""

from playbooks.missions.catalogue import Catalogue
from playbooks.missions.choosing import BadChoice, in_order, offer_of
from store import approvals, decisions, missions, tickets
from store.library import Step
from store.missions import Entry, Mission, Receipt
from store.projects import BUILDING, PLANNING
from store.subjects import step_of
from store.transaction import Tx


def of_run(tx: Tx, run_id: int) -> Mission:
    mission = missions.get(tx, run_id)
    assert mission, "a mission is kept for as long as its run"
    return mission


def advance(tx: Tx, run_id: int, plan: str | None) -> Step | None:
    """To the first open step. With none it has finished, in this very commit, so that no step can be added too late."""
    mission = of_run(tx, run_id)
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
    return entry.step if entry else None


def passed(tx: Tx, run_id: int, key: str, receipt: Receipt | None) -> None:
    mission = of_run(tx, run_id)
    if (entry := mission.entry(key)) and entry.state == "open":
        entry.state, entry.receipt, entry.note = "passed", None if entry.implicit else receipt, ""
        missions.save(tx, mission)


def inapplicable(tx: Tx, run_id: int, key: str, why: str) -> None:
    mission = of_run(tx, run_id)
    if (entry := mission.entry(key)) and entry.state == "open":
        entry.state, entry.note = "inapplicable", why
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


def add(tx: Tx, mission: Mission, catalogue: Catalogue, key: str, person: str | None) -> Step:
    """In its place in the library. If the mission is past that, it comes next."""
    if not catalogue.enabled:
        raise BadChoice("Missions are off for this project.")
    offer, there = offer_of(catalogue, key), mission.entry(key)
    if there:
        raise BadChoice(f"The mission {'does that work' if there.implicit else f'has the step `{key}`'} already.")
    order = list(catalogue.offers)
    earlier = set(order[: order.index(key)])
    place = max((place + 1 for place, each in enumerate(mission.entries) if each.step.key in earlier), default=0)
    mission.entries.insert(place, Entry(offer.step, offer.phase.name, added_by=person))
    mission.entries = in_order(mission.entries)
    missions.save(tx, mission)
    return offer.step
