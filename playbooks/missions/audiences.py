"""Who decides a person's step."""

from store.approvals import Audience
from store.definition import Definition
from store.library import Step


def audience_of(step: Step, ticket_owner: str, of_routine: Definition | None) -> Audience:
    """Those whom it names, or else a routine's own approvers, or else the ticket's owner."""
    if step.approvers:
        return Audience(step.approvers, 1 if step.questions else step.quorum)
    if of_routine:
        return Audience(of_routine.approvers, of_routine.approval.quorum if of_routine.approval else 1)
    return Audience((ticket_owner,))
