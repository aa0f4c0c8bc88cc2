"""An approval request in words, the same in its mail and on its form. All of it is plain text."""

from dataclasses import dataclass
from datetime import UTC, datetime

from bot.mail.body import Body
from bot.mail.names import name_of, names_in, names_of
from playbooks.access import Directory
from store.approvals import Approval
from store.prose import Prose
from store.subjects import Action, Checkpoint, Gate, HeldResult, Password, Question, Write


@dataclass(frozen=True, slots=True)
class Asking:
    lead: str
    body: Body
    warnings: tuple[str, ...]
    terms: str
    """Who else decides, and by when."""


async def asking(directory: Directory, name: str, approval: Approval, reader: str) -> Asking:
    terms = await _terms(directory, approval, reader)
    match subject := approval.subject:
        case HeldResult():
            edited = f", as edited by {await name_of(directory, subject.edited_by)}" if subject.edited_by else ""
            lead = f"“{name}” asks to send this to {await names_of(directory, subject.destinations)}{edited}:"
            terms = f"{subject.already_done} {terms}".lstrip()
            return Asking(lead, Body(subject.prose, await names_in(directory, subject.prose)), subject.warnings, terms)
        case Gate() | Checkpoint():
            lead = f"is held at “{subject.label}”"
        case Action() | Password():
            lead = "asks to do this"
        case Write():
            lead = "asks to make this request"
        case Question():
            lead = "has a question"
    return Asking(f"“{name}” {lead}:", Body(Prose(subject.text)), (), terms)


async def standing(directory: Directory, approval: Approval, reader: str) -> tuple[str, str]:
    """A title and a sentence, for a reader who has nothing left to decide."""
    decider = approval.decided_by
    by = f" by {await _people(directory, [decider], reader)}" if decider else ""
    when = moment(approval.decided_at or approval.expires_at)
    match approval.state:
        case "pending":
            needed = approval.quorum - len(approval.votes)
            who = await names_of(directory, approval.undecided, "or")
            return "Your approval is counted", f"It needs {needed} more, from {who}, by {when}."
        case "approved" if isinstance(approval.subject, Question):
            return "Answered", f"Answered{by} on {when}."
        case "approved":
            return "Approved", f"Approved by {await _people(directory, approval.votes, reader)} on {when}."
        case "skipped":
            return "Skipped", f"The step was skipped{by} on {when}."
        case "rejected":
            return "Rejected", f"Rejected{by} on {when}."
        case "expired":
            return "Expired", f"It expired on {moment(approval.expires_at)}, which counts as a rejection."
        case "cancelled":
            return "Cancelled", f"Its run was cancelled{by} on {when}."
        case "edited" if approval.quorum == 1:
            return "Approved with changes", f"Edited and approved{by} on {when}."
        case "edited":
            then = "The others are asked to approve your words" if decider == reader else "A new mail has the new words"
            return "Edited", f"Edited{by} on {when}. {then}."


def moment(at: float) -> str:
    """An address has no time zone."""
    time = datetime.fromtimestamp(at, UTC)
    return f"{time.day} {time:%b %Y} at {time:%H:%M} UTC"


async def _terms(directory: Directory, approval: Approval, reader: str) -> str:
    terms = []
    if approval.quorum > 1:
        so_far = f", and has that of {await names_of(directory, approval.votes)}" if approval.votes else ""
        terms.append(f"It needs {approval.quorum} approvals{so_far}. One rejection settles it.")
    elif others := [each for each in approval.approvers if each != reader]:
        terms.append(f"{await names_of(directory, others)} can also decide, and the first decision stands.")
    then = "" if isinstance(approval.subject, Question) else ", which counts as a rejection"
    return " ".join([*terms, f"It expires on {moment(approval.expires_at)}{then}."])


async def _people(directory: Directory, people: list[str], reader: str) -> str:
    return await names_of(directory, ["you" if each == reader else each for each in people])
