"""The forms for a template, for the phases, and for whether missions are on and where they begin."""

from bot.actions import library, mission_settings, templates
from bot.actions.mission_settings import Wanted
from bot.slack.api import Json
from bot.slack.blocks import Screen, context, entry, modal, note, section, shown
from bot.slack.form.elements import choice, people
from bot.slack.form.inputs import picked, text_input, values_in
from bot.slack.missions import shelves, ticks, words
from bot.slack.missions.words import project_in
from bot.slack.visit import Visit, origin_of
from bot.slack.wording import bold
from playbooks.access import is_group
from playbooks.missions.choosing import stretches
from store.definition import Stretch

TEMPLATE, PHASES, MISSIONS = "template", "phases", "missions"

_NONE = "*"
_SWITCH = {"on": True, "off": False, "inherit": None}


async def open_template(visit: Visit, scope: str, key: str | None, mode: Stretch = "build") -> None:
    catalogue = await library.to_change(visit.desk, visit.person, project_in(scope))
    old = templates.find(templates.shelf_of(catalogue, project_in(scope)).templates, key) if key else None
    mode = old.mode if old else mode
    blocks = [
        section(bold(old.name)) if old else entry("name", "Name", text_input(None, "Hotfix", max_length=60)),
        *ticks.boxes(catalogue, mode, old.steps if old else (), locks=False),
        context("Required steps apply whether it has them or not."),
    ]
    origin = visit.origin(scope=scope, key=key, mode=mode)
    await visit.open_form(modal(TEMPLATE, f"{words.MODES[mode]} template", "Save", origin, blocks))


async def submit_template(visit: Visit, view: Json) -> Screen:
    values, origin = values_in(view), origin_of(view)
    project, key, steps = project_in(origin["scope"]), origin["key"], ticks.ticked_in(values)
    async with visit.in_time():
        await library.to_change(visit.desk, visit.person, project)
    if key:
        await templates.revise(visit.desk, visit.person, project, key, steps=steps)
    else:
        given = {"name": values["name"], "mode": origin["mode"], "steps": steps}
        key = await templates.put(visit.desk, visit.person, project, given, new=True)
    return await shelves.template(visit, origin["scope"], key)


async def open_phases(visit: Visit) -> None:
    phases = (await library.to_change(visit.desk, visit.person, None, admins_only=True)).phases
    places = {str(place): str(place) for place in range(1, len(phases) + 2)}
    blocks = [
        context(
            "Empty a name to retire that phase. Its steps join the one before it, and running missions keep theirs."
        )
    ]
    for place, (key, name) in enumerate([*((each.key, each.name) for each in phases), ("", None)], 1):
        blocks.append(entry(f"name_{key}", name or "A new phase", text_input(name, max_length=30), optional=True))
        blocks.append(entry(f"place_{key}", "Its place", choice(places, str(place))))
    await visit.open_form(modal(PHASES, "Phases", "Save", visit.origin(), blocks))


async def submit_phases(visit: Visit, view: Json) -> Screen:
    values = values_in(view)
    keys = [
        each["block_id"].removeprefix("name_")
        for each in view["blocks"]
        if each.get("block_id", "").startswith("name_")
    ]
    # One that was given another's place goes before it if it came from behind, and after it if not.
    moved = {key: (int(values[f"place_{key}"]), int(values[f"place_{key}"]) - was) for was, key in enumerate(keys, 1)}
    wanted = [
        (key or None, name)
        for key in sorted(keys, key=moved.__getitem__)
        if (name := (values[f"name_{key}"] or "").strip())
    ]
    await mission_settings.change(visit.desk, visit.person, None, Wanted(phases=wanted))
    return note(f"The phases are now {shown(' → '.join(name for _, name in wanted))}.")


async def open_missions(visit: Visit, scope: str) -> None:
    catalogue = await library.to_change(visit.desk, visit.person, project := project_in(scope))
    enabled = catalogue.project.enabled if project else catalogue.enabled
    switch = ({"inherit": "As in the organisation"} if project else {}) | {"on": "On", "off": "Off"}
    chosen = next(name for name, value in _SWITCH.items() if value == enabled)
    blocks = [
        entry(
            "enabled", "Missions", choice(switch, chosen, "radio_buttons"), "While they are off, no step is required."
        )
    ]
    for mode in stretches("both"):
        offered = {_NONE: "The organisation's default" if project else "The Auto preset"}
        offered |= {key: each.name for key, each in catalogue.templates.items() if each.mode == mode}
        default = templates.shelf_of(catalogue, project).defaults.get(mode)
        blocks.append(
            entry(mode, f"{words.MODES[mode]} begins from", choice(offered, default if default in offered else _NONE))
        )
    if visit.person.admin and not project:
        named = picked(catalogue.organisation.managers, "UW")
        blocks.append(
            entry(
                "managers", "Managers", people(named), "They change steps and templates, as admins do.", optional=True
            )
        )
    origin = visit.origin(scope=scope)
    await visit.open_form(modal(MISSIONS, "Mission settings", "Save", origin, blocks))


async def submit_missions(visit: Visit, view: Json) -> Screen:
    values, project = values_in(view), project_in(origin_of(view)["scope"])
    async with visit.in_time():
        catalogue = await library.to_change(visit.desk, visit.person, project)
    groups = filter(is_group, catalogue.organisation.managers)
    wanted = Wanted(
        _SWITCH[values["enabled"]],
        {mode: None if values[mode] == _NONE else values[mode] for mode in stretches("both")},
        [*(values["managers"] or ()), *groups] if "managers" in values else None,
    )
    await mission_settings.change(visit.desk, visit.person, project, wanted)
    return note("Saved the mission settings. Running missions keep their steps.")
