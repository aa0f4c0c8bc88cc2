"""`/routine audit`: who changed what."""

from bot.actions import audit
from bot.actions.finding import Reference
from bot.slack.blocks import IN_PLACE, Screen, actions, button, note, section, shown
from bot.slack.visit import Visit
from bot.slack.wording import mention, moment
from store.audit import Change

_A_PAGE = 25


async def page(visit: Visit, reference: Reference | None, before: int | None = None) -> Screen:
    changes, following, routine_id = await audit.page(visit.desk, visit.person, reference, before, _A_PAGE)
    if not changes:
        return note("*Audit trail*: there are no changes that you can see.")
    lines = [_line(change) for change in changes]
    older = button("Older", "older_changes", f"{routine_id or ''}:{following}") if following else None
    rows = [section("\n".join(lines[start : start + 5])) for start in range(0, len(lines), 5)]
    return Screen("Audit trail", [section("*Audit trail*"), *rows, *actions([older], IN_PLACE)])


def _line(change: Change) -> str:
    who, detail = (
        mention(change.by) if change.by else "The operator",
        change.detail and f" ({shown(change.detail, 250)})",
    )
    subject = (
        f"the settings of {mention(change.subject)}"
        if change.subject == change.home
        else f"`{shown(change.subject, 90)}`"
    )
    return f"{moment(change.at)}   {who} {change.action} {subject}{detail}"
