"""What the bot's own steps do."""

from playbooks.missions.checks import Finding
from playbooks.work import Work
from store import projects, tickets
from store.library import Step
from store.projects import DONE
from store.transaction import Tx


async def act(work: Work, step: Step) -> Finding:
    if work.rehearsing:
        await work.once("rehearsal", f"Carried out the step “{step.label}”")
        return Finding("reported", "This run is a test.")
    return Finding(*await work.commit(step.label, lambda tx: _move(tx, work.run.ticket_id or 0, step.column)))


def _move(tx: Tx, ticket_id: int, name: str) -> tuple[str | None, str]:
    ticket = tickets.lock(tx, ticket_id)
    project = projects.get(tx, ticket.project)
    column = project.finished if name.casefold() == DONE else project.named(name)
    if column is None:
        return None, f"The board has no column “{name}”."
    if blockers := tickets.open_blockers(tx, ticket.id):
        return None, f"{ticket.handle} is blocked by {', '.join(each.handle for each in blockers)}."
    tickets.shift(tx, ticket, column.key)
    tickets.save(tx, ticket)
    return "verified", f"Watchbill moved the card to {column.name}."
