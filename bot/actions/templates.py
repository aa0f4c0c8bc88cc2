"""Templates: named sets of steps and their settings. Anyone reads them, and managers change them."""

from collections.abc import Mapping
from typing import Any, get_args

from bot.actions import fields, library
from bot.actions.desk import Actor, Desk, NotFound, Refusal
from bot.actions.library import Changes, with_item
from playbooks.missions.catalogue import Catalogue
from playbooks.missions.choosing import BadChoice, offer_of
from store.definition import Preset
from store.handles import handle_from
from store.library import Shelf, Template, Tuning
from store.transaction import Tx

MOST_TEMPLATES = 40
_LONGEST_KEY = 60


def shelf_of(catalogue: Catalogue, project: str | None) -> Shelf:
    return catalogue.project if project else catalogue.organisation


def find(templates: Mapping[str, Template], name: str) -> Template:
    if (found := templates.get(handle_from(name))) is None:
        raise NotFound(f"There is no template “{name[:100]}” here.")
    return found


async def put(desk: Desk, actor: Actor, project: str | None, given: Mapping[str, Any], *, new: bool = False) -> str:
    """Return its key."""
    catalogue, template = await library.to_change(desk, actor, project), fields.read(Template, given)
    if not (key := handle_from(template.name)) or key in get_args(Preset) or len(key) > _LONGEST_KEY:
        raise Refusal("A template's name has 1 to 60 letters or digits, and is not that of a preset.", "name")
    settings: dict[str, Tuning] = {}
    for step_key in template.steps:
        try:
            step = offer_of(catalogue, step_key).step
        except BadChoice as cause:
            raise Refusal(str(cause), "steps") from None
        if not step.fits([template.mode]):
            raise Refusal(
                f"`{step_key}` is for the mode `{step.mode}`, and the template for `{template.mode}`.", "steps"
            )
        if (tuning := template.settings.get(step_key, Tuning())) != Tuning():
            settings[step_key] = await library.checked_tuning(
                desk, step, tuning.model_dump(), by_a_project=bool(project)
            )
    if any(each.required for each in settings.values()):
        raise Refusal("A template cannot require a step. The organisation or a project can.", "settings")
    for stray in template.settings.keys() - set(template.steps):
        raise Refusal(f"There are settings for `{stray}`, which is not among its steps.", "settings")

    def changes(_: Tx, now: Catalogue) -> Changes:
        kept = shelf_of(now, project).templates
        if (old := kept.get(key)) and (new or old.mode != template.mode):
            raise Refusal(f"There is a template “{old.name}” already, for the mode `{old.mode}`.", "name")
        if not old and len(kept) >= MOST_TEMPLATES:
            raise Refusal(f"There are {MOST_TEMPLATES} templates here, which is the limit.", "name")
        return {"templates": with_item(kept, key, template.model_copy(update={"settings": settings}))}

    await library.change(desk, actor, project, f"the template {key}", changes)
    return key


async def revise(desk: Desk, actor: Actor, project: str | None, name: str, **changed: Any) -> None:
    """It loses the steps that it can no longer have."""
    catalogue = await library.to_change(desk, actor, project)
    old = find(shelf_of(catalogue, project).templates, name)
    offers = [catalogue.offers.get(key) for key in changed.get("steps", old.steps)]
    steps = [each.step.key for each in offers if each and not each.barred and each.step.fits([old.mode])]
    settings = {**old.model_dump()["settings"], **changed.get("settings", {})}
    given = {"name": old.name, "mode": old.mode, "steps": steps}
    await put(desk, actor, project, {**given, "settings": {key: settings[key] for key in steps if key in settings}})


async def delete(desk: Desk, actor: Actor, project: str | None, name: str) -> None:
    def changes(_: Tx, catalogue: Catalogue) -> Changes:
        shelf = shelf_of(catalogue, project)
        key = handle_from(find(shelf.templates, name).name)
        defaults = {mode: each for mode, each in shelf.defaults.items() if each != key}
        return {"templates": with_item(shelf.templates, key, None), "defaults": defaults}

    await library.change(desk, actor, project, f"deleted the template {handle_from(name)}", changes)
