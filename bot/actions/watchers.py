"""Watchers. Each is a routine with a condition and a built-in playbook, under an ID such as W-3."""

import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from bot.actions import fields, finding
from bot.actions.desk import Actor, Desk, NotFound, Refusal
from bot.actions.finding import Reference, Shown
from store import routines
from store.definition import Check, Definition

DEFAULT_EVERY = "5m"

OWN_FIELDS = ("deliver", "owner", "project", "notify", "editors")
_ID = re.compile(r"#?(?:w[-–‑ ]?)?0*([0-9]{1,9})", re.IGNORECASE)


def as_routine(given: Mapping[str, Any]) -> dict[str, Any]:
    """A watcher's fields are a check's, with a few of a routine's beside them."""
    known = [*Check.model_fields, *OWN_FIELDS]
    for key in given:
        if key not in known:
            advice = fields.did_you_mean(key, known) or f" The fields are: {', '.join(known)}."
            raise Refusal(f"A watcher has no field `{key[:100]}`.{advice}")
    check = {"every": DEFAULT_EVERY} | {key: value for key, value in given.items() if key not in OWN_FIELDS}
    own = {key: value for key, value in given.items() if key in OWN_FIELDS}
    return {"name": "A watcher", "kind": "template", "playbook": "{{ found }}", "condition": check, **own}


def as_watcher(definition: Definition) -> dict[str, Any]:
    dumped = definition.given()
    return {**dumped["condition"], **{key: dumped[key] for key in OWN_FIELDS if key in dumped}}


def under(handle: str, definition: Definition) -> Definition:
    """With its ID for a name, and the playbook that words its alerts."""
    playbook = f"**{handle}**: {{{{ url }}}} {{{{ summary }}}}.\n\n{{{{ found }}}}"
    return definition.model_copy(update={"name": handle, "playbook": playbook})


def is_id(typed: str) -> bool:
    return bool(_ID.fullmatch(typed))


async def id_of(desk: Desk, actor: Actor, typed: str) -> int:
    """The routine behind an ID as people type it."""
    number = _ID.fullmatch(typed.strip())
    if number is None:
        raise NotFound(f"“{typed[:100]}” is not a watcher's ID, which looks like W-3.")
    (routine,) = await desk.database.read(routines.by_handle, [f"W-{number[1]}"])
    if routine:
        with suppress(NotFound):
            return (await finding.find(desk, actor, routine.id, admins_too=True))[0].id
    raise NotFound(f"There is no watcher W-{number[1]}.")


async def check(desk: Desk, actor: Actor, reference: Reference) -> Shown:
    """Check now, and return when that is recorded. While it is paused, this only looks."""
    routine, definition = await finding.find_to_change(desk, actor, reference)
    if definition.condition is None:
        raise Refusal(f"“{definition.name}” watches no page.")
    await desk.checker.check(routine.id)
    return await finding.show_known(desk, actor, routine.id)
