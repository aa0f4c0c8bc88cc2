"""The forms behind an approval request's Answer, Edit and Unlock buttons."""

from bot.actions import deciding, unlocking
from bot.actions.desk import Refusal
from bot.slack.api import Json
from bot.slack.blocks import context, entry, modal, section, shown
from bot.slack.form.inputs import LongText, text_input, values_in
from bot.slack.visit import Visit
from bot.slack.wording import bold
from store.approvals import Approval
from store.prose import counted
from store.subjects import HeldResult, Question

ANSWER, REWORDING, PASSWORD = "answer", "rewording", "password"


async def open_answer(visit: Visit, approval_id: int) -> None:
    approval, name = await deciding.request_for(visit.desk, visit.person, approval_id)
    question = approval.subject.text if isinstance(approval.subject, Question) else ""
    blocks = [
        section(f"{bold(name)} asks:\n{shown(question)}"),
        entry("text", "Your answer", text_input(None, multiline=True)),
    ]
    await visit.open_form(modal(ANSWER, "Answer", "Send", str(approval.id), blocks))


async def submit_answer(visit: Visit, view: Json) -> None:
    async with visit.in_time():  # after this, deciding finds who may decide already known
        await deciding.request_for(visit.desk, visit.person, int(view["private_metadata"]))
    await deciding.answer(visit.desk, visit.person, int(view["private_metadata"]), values_in(view)["text"] or "")


async def open_rewording(visit: Visit, approval_id: int) -> None:
    approval, name = await deciding.request_for(visit.desk, visit.person, approval_id)
    text = _held_text(approval)
    if not text.fits:
        raise Refusal(f"This result from “{name}” is too long for a Slack form. Approve it as it is, or reject it.")
    others = approval.quorum - 1
    then = f"If you change it, {counted(others, 'more approval')} of your words will be needed." if others else None
    blocks = [*text.inputs("Result", {}), context(f"What you approve here is what {bold(name)} sends.", then)]
    await visit.open_form(modal(REWORDING, "Edit the result", "Approve", str(approval.id), blocks))


async def submit_rewording(visit: Visit, view: Json) -> None:
    async with visit.in_time():
        approval, _ = await deciding.request_for(visit.desk, visit.person, int(view["private_metadata"]))
    await deciding.approve_edited(visit.desk, visit.person, approval.id, _held_text(approval).joined(values_in(view)))


async def open_password(visit: Visit, approval_id: int) -> None:
    asked, _ = await unlocking.request_for(visit.desk, visit.person, approval_id)
    hint = "It is never stored, and unlocks the account for this run alone. Slack shows it as you type."
    blocks = [section(shown(asked.text)), entry("password", "Password", text_input(None), hint)]
    await visit.open_form(modal(PASSWORD, "Unlock your account", "Unlock", str(approval_id), blocks))


async def submit_password(visit: Visit, view: Json) -> None:
    await unlocking.unlock(visit.desk, visit.person, int(view["private_metadata"]), values_in(view)["password"] or "")


def _held_text(approval: Approval) -> LongText:
    return LongText("text", approval.subject.prose.text if isinstance(approval.subject, HeldResult) else "")
