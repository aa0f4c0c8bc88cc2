"""An approval request, as it stands now. Every copy is drawn from the same row."""

from bot.slack import mentions as authored
from bot.slack.api import Json
from bot.slack.blocks import actions, button, context, section, shown
from bot.slack.posts import Post, warned, with_notes
from bot.slack.wording import bold, listed, mention, mentions, moment
from playbooks.access import Directory
from store.approvals import Approval
from store.notices import About
from store.prose import Prose, fenced
from store.subjects import Action, Checkpoint, Gate, HeldResult, Password, Question, Subject, Write


async def request(directory: Directory, about: About, approval: Approval, *, reminder: bool) -> Post:
    subject = approval.subject
    if isinstance(subject, HeldResult):
        body = with_notes(subject.prose, warned(subject.warnings))
    else:
        body = Prose(fenced(subject.text) if isinstance(subject, Checkpoint) else subject.text)
    pending = approval.state == "pending"
    opening = (":bell: Reminder: " if reminder else ":raising_hand: ") if pending else ""
    return Post(
        text=shown(f"{about.name} ", 200)
        + (f"needs {mentions(approval.undecided)}" if pending else f"no longer waits: {approval.state}"),
        label=f"{shown(about.name)}  ·  run {approval.run_id}",
        head=[section(f"{opening}{await asks(directory, bold(about.name), subject)}:")],
        body=body,
        mentions=await authored.quiet(directory, body),
        foot=[*_already_done(subject), section(standing(approval)), *actions(buttons(approval) if pending else ())],
    )


def _already_done(subject: Subject) -> list[Json]:
    return [context(shown(subject.already_done, 1000))] if isinstance(subject, HeldResult) and subject.written else []


async def asks(directory: Directory, name: str, subject: Subject) -> str:
    match subject:
        case HeldResult():
            places = listed([await authored.name_of(directory, place) for place in subject.destinations])
            edited = f", as edited by {mention(subject.edited_by)}" if subject.edited_by else ""
            return f"{name} asks to send this to {places}{edited}"
        case Action():
            return f"{name} asks to do this"
        case Write():
            return f"{name} asks to make this request"
        case Question():
            return f"{name} has a question"
        case Gate():
            return f"{name} is held at {bold(subject.label)}"
        case Checkpoint():
            return f"{name} failed the check of {bold(subject.label)}"
        case Password():
            return f"{name} uses your personal model account"


def standing(approval: Approval) -> str:
    """Who has decided, or who still can."""
    by = f" by {mention(approval.decided_by)}" if approval.decided_by else ""
    when = moment(approval.decided_at or approval.expires_at)
    match approval.state:
        case "pending":
            needed = approval.quorum - len(approval.votes)
            waiting = approval.undecided
            who = mentions(waiting, "or") if needed == 1 else f"{needed} of {mentions(waiting)}"
            so_far = f"Approved by {mentions(approval.votes)} so far. " if approval.votes else ""
            return f":hourglass_flowing_sand: {so_far}Waiting for {who}, until {when}."
        case "approved" if isinstance(approval.subject, Question):
            return f":white_check_mark: Answered{by}, {when}: {shown(approval.answer or '', 1000)}"
        case "approved" if isinstance(approval.subject, Checkpoint):
            return f":arrow_forward: Tried again{by}, {when}."
        case "approved" if isinstance(approval.subject, Password):
            return f":unlock: Unlocked{by}, {when}."
        case "rejected" if isinstance(approval.subject, Checkpoint):
            return f":no_entry_sign: Stopped{by}, {when}."
        case "skipped":
            return f":fast_forward: Skipped{by}, {when}: {shown(approval.answer or '', 1000)}"
        case "approved":
            return f":white_check_mark: Approved by {mentions(approval.votes)}, {when}."
        case "rejected":
            return f":no_entry_sign: Rejected{by}, {when}."
        case "expired":
            return f":no_entry_sign: Expired {when}, which counts as a rejection."
        case "cancelled":
            return f":no_entry_sign: Cancelled{by}, {when}."
        case "edited":
            return f":pencil2: Edited{by}, {when}. The new words took the place of these."


def buttons(approval: Approval) -> list[Json | None]:
    subject = approval.subject
    if isinstance(subject, Checkpoint):
        return [
            button("Try again", "approve", approval.id, "primary"),
            button("Skip", "skip_step", f"{approval.run_id}:{subject.step}"),
            button("Stop", "reject", approval.id, "danger"),
        ]
    if isinstance(subject, Password):
        return [button("Unlock", "unlock", approval.id, "primary"), button("Reject", "reject", approval.id, "danger")]
    if isinstance(subject, Question):
        choices = enumerate(subject.choices)
        return [button(choice, f"choose:{index}", f"{approval.id}:{index}") for index, choice in choices] or [
            button("Answer", "answer", approval.id, "primary")
        ]
    return [
        button("Approve", "approve", approval.id, "primary"),
        button("Reject", "reject", approval.id, "danger"),
        button("Edit", "reword", approval.id) if isinstance(subject, HeldResult) else None,
    ]
