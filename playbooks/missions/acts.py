"""What the bot's own steps do."""

from typing import Any

from playbooks.missions import issues, progress, shipping
from playbooks.missions.finding import Finding, together
from playbooks.work import Work
from store import projects, tickets
from store.library import Step
from store.missions import Receipt
from store.projects import DONE, REVIEW
from store.transaction import Tx


async def act(work: Work, step: Step, ticket: dict[str, Any], report: str) -> Finding:
    """`report` is what the worker has said so far."""
    match step.action:
        case "intake":
            return await issues.take(work)
        case "file-issue":
            return await issues.file(work, ticket)
        case "open-pr":
            return await shipping.publish(work, ticket["title"], report)
        case _ if work.rehearsing:
            await work.once("rehearsal", f"Carried out the step “{step.label}”")
            return Finding("reported", "This run is a test.")
        case "move" if work.definition.approval and work.definition.approval.hold_result:
            return Finding.beside_the_point("Its result is held for approval, and the card moves once that is given.")
        case "move":
            return Finding(*await work.commit(step.label, lambda tx: _move(tx, work, step)))
        case "mark-ready":
            return await shipping.on_each_pull(work, step.key, shipping.mark_ready)
        case "ci-green":
            return await shipping.on_each_pull(work, step.key, shipping.ci_green)
        case "approve-pr":
            return await shipping.on_each_pull(work, step.key, shipping.approve)
        case "merge":
            merged = await shipping.on_each_pull(work, step.key, shipping.merge)
            return together([merged, Finding("verified", await issues.close(work))]) if merged.level else merged


def _move(tx: Tx, work: Work, step: Step) -> tuple[str | None, str]:
    ticket, name = tickets.lock(tx, work.run.ticket_id or 0), step.column
    project = projects.get(tx, ticket.project)
    column = project.finished if name.casefold() == DONE else project.named(name)
    if column is None:
        return None, f"The board has no column “{name}”."
    unmet = [
        each.step
        for each in progress.of_run(tx, work.run.id).required_open
        if not each.step.closes and each.step.key != step.key
    ]
    if unmet and column.key in (REVIEW, project.finished.key):
        return None, f"The required step “{unmet[0].label}” comes later, and has yet to pass."
    if blockers := tickets.open_blockers(tx, ticket.id):
        return None, f"{ticket.handle} is blocked by {', '.join(each.handle for each in blockers)}."
    tickets.shift(tx, ticket, column.key)
    tickets.save(tx, ticket)
    # In the same commit, so that the card is never there without its receipt.
    receipt = Receipt("verified", tx.now, f"Watchbill moved the card to {column.name}.")
    progress.settle(tx, work.run.id, step.key, receipt, None, work.workshop.fingerprint)
    return receipt.level, receipt.how
