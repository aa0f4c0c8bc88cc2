"""Who decides a person's step."""

from playbooks import access
from playbooks.work import CODE, Work
from playbooks.workshop.calls import Trouble
from store.approvals import Audience
from store.definition import Definition
from store.library import Step
from store.places import is_email


def audience_of(step: Step, ticket_owner: str, of_routine: Definition | None) -> Audience:
    """Those whom it names, or else a routine's own approvers, or else the ticket's owner."""
    if step.approvers:
        return Audience(step.approvers, 1 if step.questions else step.quorum)
    if of_routine:
        return Audience(of_routine.approvers, of_routine.approval.quorum if of_routine.approval else 1)
    return Audience((ticket_owner,))


async def reachable(work: Work, step: Step, ticket_owner: str) -> Audience:
    """The library names approvers for every project, and the work is shown only to those who may read it."""
    named = audience_of(step, ticket_owner, None if work.run.trigger == "ticket" else work.definition)
    if not step.approvers:
        return named
    allowed = await work.once("tool", f"Looked up who approves {step.label}", lambda: _allowed(work, step.approvers))
    if len(allowed) < named.quorum:
        raise Trouble(
            f"Too few of the approvers of “{step.label}” can read where this work goes, so nobody was asked. "
            "Invite them to its channel."
        )
    return Audience(tuple(allowed), named.quorum)


async def _allowed(work: Work, approvers: tuple[str, ...]) -> list[str]:
    directory, definition, allowed = work.kit.directory, work.definition, list[str]()
    for named in approvers:
        if is_email(named):
            allowed += [named] if not work.private - {CODE} else []
            continue
        for member in sorted(await directory.members(named)) if access.is_group(named) else [named]:
            person = await directory.person(member)
            if person and await access.may_approve(directory, person, [named]):
                is_its_own = work.run.trigger != "ticket" and member in definition.approvers
                allowed += [member] if is_its_own or await access.may_read_result(directory, person, definition) else []
    return list(dict.fromkeys(allowed))
