"""Reading the audit trail. A person sees the changes to what they may see."""

from bot.actions import finding
from bot.actions.desk import Actor, Desk
from bot.actions.finding import Reference
from store import audit
from store.audit import Change
from store.routines import Sight


async def page(
    desk: Desk, actor: Actor, reference: Reference | None, before: int | None, most: int
) -> tuple[list[Change], int | None, int | None]:
    """Newest first, where the next page starts, and the routine that they are of."""
    routine_id = None if reference is None else (await finding.find(desk, actor, reference, deleted=True))[0].id
    sight = Sight(actor.id, await desk.directory.readable_by(actor)) if actor and not routine_id else None
    found = await desk.database.read(
        audit.page, routine_id or sight, before, most + 1, admin=bool(actor and actor.admin)
    )
    return found[:most], found[most - 1].id if found[most:] else None, routine_id
