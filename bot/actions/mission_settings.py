"""Whether missions are on, where they begin, who manages them, and the phases. One call changes all or nothing."""

import secrets
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from bot.actions import fields, library, templates
from bot.actions.desk import Actor, Desk, Refusal
from bot.actions.library import Changes, with_item
from bot.actions.references import resolve
from playbooks.missions.catalogue import Catalogue
from store.definition import Stretch
from store.handles import handle_from
from store.library import Phase
from store.transaction import Tx

MOST_PHASES = 12


@dataclass(frozen=True, slots=True)
class Wanted:
    enabled: bool | Literal["unchanged"] | None = "unchanged"
    """With None, a project follows the organisation."""
    defaults: Mapping[Stretch, str | None] = field(default_factory=dict)
    managers: Sequence[str] | None = None
    phases: Sequence[tuple[str | None, str]] | None = None
    """In order. With a key it is that phase, renamed; with none, the one of that name or a new one. The rest retire."""


async def change(desk: Desk, actor: Actor, project: str | None, wanted: Wanted) -> None:
    for_admins = wanted.managers is not None or wanted.phases is not None
    if project and for_admins:
        raise Refusal("`managers` and `phases` are the organisation's, and no project's.")
    old = (await library.to_change(desk, actor, project, admins_only=for_admins)).organisation.managers
    settled: Changes = {} if wanted.enabled == "unchanged" else {"enabled": wanted.enabled}
    if wanted.managers is not None:
        joining = await resolve(desk.directory, "managers", set(wanted.managers) - set(old), "person", "group")
        settled["managers"] = (*(each for each in old if each in wanted.managers), *(each.id for each in joining))

    def changes(_: Tx, catalogue: Catalogue) -> Changes:
        defaults = templates.shelf_of(catalogue, project).defaults
        for mode, name in wanted.defaults.items():
            if name and (template := templates.find(catalogue.templates, name)).mode != mode:
                raise Refusal(f"The template “{template.name}” is for the mode `{template.mode}`, not `{mode}`.")
            defaults = with_item(defaults, mode, handle_from(name) if name else None)
        phases = {} if wanted.phases is None else {"phases": _arranged(catalogue.organisation.phases, wanted.phases)}
        return {**settled, "defaults": defaults, **phases}

    await library.change(desk, actor, project, None, changes)


def _arranged(old: Sequence[Phase], wanted: Sequence[tuple[str | None, str]]) -> tuple[Phase, ...]:
    if not 1 <= len(wanted) <= MOST_PHASES:
        raise Refusal(f"There are 1 to {MOST_PHASES} phases.", "phases")
    if len({" ".join(name.casefold().split()) for _, name in wanted}) < len(wanted):
        raise Refusal("Two phases have the same name.", "phases")
    taken = {key for key, _ in wanted}
    known = {phase.name.casefold(): phase.key for phase in old if phase.key not in taken}
    keys = [key or known.get(name.strip().casefold()) or secrets.token_hex(4) for key, name in wanted]
    phases = [fields.read(Phase, {"key": key, "name": name}) for key, (_, name) in zip(keys, wanted, strict=True)]
    for place, phase in enumerate(old):
        if phase.key not in keys:  # it stays behind the one that it followed, which takes its steps
            after = [each.key for each in phases].index(old[place - 1].key) + 1 if place else 0
            phases.insert(after, phase.model_copy(update={"retired": True}))
    return tuple(phases)
