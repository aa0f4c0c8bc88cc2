"""Finding the project that a person may work in."""

from bot.actions.desk import Actor, Desk, Refusal
from bot.actions.references import resolve
from playbooks import access
from playbooks.access import Channel


async def project_for(desk: Desk, actor: Actor, reference: str, what: str) -> str:
    (place,) = await resolve(desk.directory, "project", [reference], "channel", "person")
    if actor and not await access.may_work_in(desk.directory, actor, place.id):
        raise Refusal(f"Only full members of this workspace who can read the channel can {what}.")
    if isinstance(place, Channel) and not place.joined:
        raise Refusal(
            f"I am not in #{place.name}, so I cannot keep a board there. Invite me with `/invite @watchbill`."
        )
    return place.id
