"""`/ticket settings`: the screens that show steps and templates, with buttons for those who may change them."""

from dataclasses import dataclass

from bot.actions import library, templates
from bot.slack.api import Json
from bot.slack.blocks import (
    IN_PLACE,
    Screen,
    actions,
    button,
    confirmation,
    context,
    facts,
    fenced,
    option,
    plain,
    section,
    shown,
)
from bot.slack.missions import words
from bot.slack.missions.words import ORGANISATION, project_in
from bot.slack.visit import Visit
from bot.slack.wording import bold, listed, mention, mentions
from playbooks.missions.catalogue import Catalogue, Offer
from playbooks.missions.choosing import stretches, unfit
from store.library import Template

_A_PAGE = 20
_ADDING = {
    "worker": "Add a worker's step",
    "person": "Add a person's step",
    "bot": "Add a bot's step",
    "guidance": "Add guidance",
}


@dataclass(frozen=True, slots=True)
class _Place:
    scope: str
    catalogue: Catalogue
    manager: bool

    @property
    def name(self) -> str:
        return "the organisation" if self.scope == ORGANISATION else mention(self.scope)

    def to(self, label: str, action: str, *parts: object, **more: Json) -> Json:
        return button(label, action, ":".join(map(str, (self.scope, *parts))), None, **more)

    def managing(self, *buttons: Json | None) -> list[Json | None]:
        return list(buttons) if self.manager else []


async def _place(visit: Visit, scope: str) -> _Place:
    catalogue = await library.read(visit.desk, visit.person, project_in(scope))
    return _Place(scope, catalogue, await library.manages(visit.desk, visit.person, catalogue))


async def overview(visit: Visit, project: str) -> Screen:
    here = await _place(visit, project)
    catalogue, shared = here.catalogue, _Place(ORGANISATION, here.catalogue, here.manager)
    organisation, override = catalogue.organisation, catalogue.project.enabled
    own = f"Missions are {_on(catalogue.enabled)}{', as in the organisation' if override is None else ' here'}."
    phases = shown(" → ".join(phase.name for phase in catalogue.phases))
    managers = "Managers: " + listed(["admins", *map(mention, organisation.managers)])
    return Screen(
        "Ticket settings",
        [
            section(f"*Settings* of {mention(project)}\n{own}"),
            *actions([here.to("Board", "board_settings"), here.to("Repos", "repos"), *_ways_in(here, "")]),
            section(f"*The organisation*\nMissions are {_on(organisation.enabled)}.\nPhases: {phases}\n{managers}"),
            *actions(
                [*_ways_in(shared, "Shared "), shared.to("Phases", "edit_phases") if visit.person.admin else None]
            ),
        ],
    )


def _ways_in(place: _Place, whose: str) -> list[Json | None]:
    return [
        place.to(f"{whose}steps".capitalize(), "steps", 0),
        place.to(f"{whose}templates".capitalize(), "templates"),
        *place.managing(place.to(f"{whose}mission settings".capitalize(), "edit_missions")),
    ]


async def steps(visit: Visit, scope: str, start: int) -> Screen:
    place = await _place(visit, scope)
    offers, blocks, phase = list(place.catalogue.offers.values()), [section(f"*Steps* of {place.name}")], None
    for offer in offers[start : start + _A_PAGE]:
        blocks += [context(f"*{shown(offer.phase.name)}*")] if offer.phase != phase else []
        blocks.append(section(_headline(offer), place.to("Open", "step", offer.step.key)))
        phase = offer.phase
    paging = [
        place.to("Previous", "steps:previous", max(start - _A_PAGE, 0)) if start else None,
        place.to("More", "steps", start + _A_PAGE) if offers[start + _A_PAGE :] else None,
    ]
    adding = place.managing(*(place.to(label, f"new_step:{kind}", kind) for kind, label in _ADDING.items()))
    return Screen("Steps", [*blocks, *actions([*paging, *adding], IN_PLACE)])


async def step(visit: Visit, scope: str, key: str) -> Screen:
    place = await _place(visit, scope)
    offer = library.offer_in(place.catalogue, key)
    its = offer.step
    ticked = f"{its.preset.capitalize()} and up" + f", with the label {listed(its.labels, 'or')}" * bool(its.labels)
    blocks = [
        section(_headline(offer)),
        facts(
            [
                ("Phase", f"{shown(offer.phase.name)}, in the mode {words.MODES[its.mode]}"),
                ("Presets that tick it", "None" if its.preset == "none" else shown(ticked, 500)),
                ("Only if these change", shown(" ".join(its.paths), 1000)),
                ("Approvers", (mentions(its.approvers) or "The ticket's owner") if its.kind == "person" else None),
                ("Check", words.CHECKS[its.check] if its.check != "none" else None),
                ("Approvals needed", str(its.quorum) if its.quorum > 1 else None),
                ("Stops", "Only if the worker has questions" if its.questions else None),
                ("Does", words.deed(its) if its.kind == "bot" else None),
                (
                    "Holds for",
                    ("The whole run" if its.whole_run else "Its phase and on") if its.kind == "guidance" else None,
                ),
            ]
        ),
        *(
            section(f"*{name}*\n{shown(text, 2900)}")
            for name, text in (("Instructions", its.instructions), ("Rubric", its.rubric))
            if text
        ),
        *([section(f"*Script*, in {its.language}\n{fenced(its.script, 2800)}")] if its.script else []),
    ]
    return Screen(shown(its.label), [*blocks, *actions(place.managing(*_changes(place, offer)), IN_PLACE)])


def _changes(place: _Place, offer: Offer) -> list[Json | None]:
    key = offer.step.key
    if place.scope != ORGANISATION and not offer.local:
        switch = place.to("Switch on", "step_on", key) if offer.off else place.to("Switch off", "step_off", key)
        return [
            place.to("Tighten", "tighten", key) if offer.base.rule != "frozen" else None,
            None if offer.step.required else switch,
        ]
    sure = confirmation("Reset this step?", "Your edits to it are lost. Running missions keep their copy.", "Reset")
    return [
        place.to("Edit", "edit_step", key),
        place.to("Restore", "restore_step", key) if offer.step.retired else place.to("Retire", "retire_step", key),
        place.to("Reset", "reset_step", key, confirm=sure) if offer.differs else None,
    ]


def _headline(offer: Offer) -> str:
    marks = [
        words.nature(offer.step),
        "retired" if offer.step.retired else "switched off" if offer.off else offer.step.rule,
        "this project's own" if offer.local else None,
        "*differs from default*" if offer.differs else None,
        "tightened here" if offer.step != offer.base else None,
    ]
    return f"{bold(offer.step.label)}  `{offer.step.key}`\n{'  ·  '.join(filter(None, marks))}"


async def template_list(visit: Visit, scope: str) -> Screen:
    place = await _place(visit, scope)
    catalogue = place.catalogue
    defaults = []
    for mode in stretches("both"):
        found = catalogue.default(mode)
        defaults.append(f"{words.MODES[mode]} begins from {bold(found[0].name) if found else 'the Auto preset'}.")
    rows = [
        section(_summary(catalogue, each, 10), place.to("Open", "template", key))
        for key, each in templates.shelf_of(catalogue, project_in(scope)).templates.items()
    ]
    adding = place.managing(
        *(place.to(f"New {mode} template", f"new_template:{mode}", mode) for mode in stretches("both"))
    )
    head = section(f"*Templates* of {place.name}\n{' '.join(defaults)}")
    return Screen("Templates", [head, *(rows or [context("It has none of its own.")]), *actions(adding, IN_PLACE)])


async def template(visit: Visit, scope: str, key: str) -> Screen:
    place = await _place(visit, scope)
    found = templates.find(templates.shelf_of(place.catalogue, project_in(scope)).templates, key)
    blocks = [section(_summary(place.catalogue, found, 300))]
    for step_key, tuning in list(found.settings.items())[:30]:
        said = [tuning.instructions, tuning.rubric and f"Rubric: {tuning.rubric}", "It always applies." * tuning.always]
        blocks.append(context(f"`{step_key}`", *(shown(each, 500) for each in said), mentions(tuning.approvers)))
    options = [
        option(each, place.catalogue.offers[each].step.label)
        for each in found.steps
        if not unfit(place.catalogue, each, found.mode)
    ]
    menu = {
        "type": "static_select",
        "action_id": f"tune_step:{scope}:{key}",
        "placeholder": plain("Settings of a step"),
        "options": options[:100],
    }
    sure = confirmation("Delete this template?", "Routines that name it fail until they are edited.", "Delete")
    buttons = [
        place.to("Edit", "edit_template", key),
        menu if options else None,
        place.to("Delete", "delete_template", key, confirm=sure),
    ]
    return Screen(shown(found.name), [*blocks, *actions(place.managing(*buttons), IN_PLACE)])


def _summary(catalogue: Catalogue, template: Template, most: int) -> str:
    named = [
        f"~`{key}`~ (which {cause})" if (cause := unfit(catalogue, key, template.mode)) else f"`{key}`"
        for key in template.steps
    ]
    more = f" and {len(named) - most} more" if named[most:] else ""
    return f"{bold(template.name)}  ·  {words.MODES[template.mode]}\n{' '.join(named[:most]) or 'No steps'}{more}"


def _on(enabled: bool) -> str:
    return "on" if enabled else "off"
