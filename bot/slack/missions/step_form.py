"""The forms for a step of the library, and for what a project or a template lays over one."""

import re
import zlib
from operator import itemgetter
from typing import Any

from bot.actions import library, templates
from bot.slack.api import Json
from bot.slack.blocks import Screen, context, entry, modal, section
from bot.slack.form.elements import choice, choices, people, whole_number
from bot.slack.form.inputs import Values, picked, text_input, values_in
from bot.slack.missions import shelves, words
from bot.slack.missions.words import project_in
from bot.slack.visit import Visit, origin_of
from bot.slack.wording import bold
from playbooks.access import is_person
from store.definition import LANGUAGES
from store.handles import handle_from
from store.library import Step, Tuning

STEP, TUNING = "step", "tuning"

_RULES = {"offered": "Offered", "required": "Required", "frozen": "Frozen: required, and no project can change it"}
_PRESETS = {"none": "None", "quick": "Quick and up", "standard": "Standard and up", "thorough": "Thorough"}
_INSTRUCTIONS = {"worker": "What the worker is told", "person": "What the person is asked", "guidance": "The guidance"}
_FLAGS = {
    "questions": "Stop only if the worker has questions",
    "read_only": "It cannot change the code",
    "whole_run": "For the whole run, not only from its phase on",
    "required": "Required in this project",
    "always": "It applies whatever has changed",
}
_SCRIPT_HINT = "It reads the answer in `event`, and passes unless it raises an error. The receipt is then verified."


async def open_step(visit: Visit, scope: str, key: str | None, kind: str = "worker") -> None:
    catalogue = await library.to_change(visit.desk, visit.person, project_in(scope))
    offer = library.offer_in(catalogue, key) if key else None
    blank: dict[str, Any] = {"label": "", "kind": kind}
    step = offer.base if offer else Step.model_construct(**blank)
    phases = {phase.key: phase.name for phase in catalogue.phases}
    phase = offer.phase.key if offer else step.phase if step.phase in phases else next(iter(phases))
    blocks = [
        entry("label", "Name", text_input(step.label, "Security review", max_length=60)),
        *(
            [_long("instructions", _INSTRUCTIONS[step.kind], step.instructions, optional=step.kind == "person")]
            if step.kind != "bot"
            else []
        ),
        *_of_its_kind(step),
        entry("phase", "Phase", choice(phases, phase)),
        entry("mode", "Mode", choice({"planning": "Planning", "build": "Build"}, step.mode)),
        entry("rule", "Rule", choice(_RULES, step.rule)),
        entry(
            "paths",
            "Only if these change",
            text_input(", ".join(step.paths), "web/**, *.css", multiline=True),
            optional=True,
        ),
    ]
    if step.kind != "bot":
        blocks.append(entry("preset", "Presets that tick it", choice(_PRESETS, step.preset)))
        blocks.append(
            entry(
                "labels",
                "Only on tickets labelled",
                text_input(", ".join(step.labels), "bug"),
                "This is for presets.",
                optional=True,
            )
        )
    origin = visit.origin(scope=scope, key=key, kind=step.kind)
    await visit.open_form(modal(STEP, "Edit step" if key else "New step", "Save", origin, blocks))


async def submit_step(visit: Visit, view: Json) -> Screen:
    values, origin = values_in(view), origin_of(view)
    project, key = project_in(origin["scope"]), origin["key"]
    async with visit.in_time():
        catalogue = await library.to_change(visit.desk, visit.person, project)
    old = library.offer_in(catalogue, key).base.model_dump() if key else {"key": _key_for(values["label"])}
    given = {**old, **_given(values), "kind": origin["kind"]}
    saved = await library.put_step(visit.desk, visit.person, project, given, new=not key)
    return await shelves.step(visit, origin["scope"], saved.key)


async def open_tuning(visit: Visit, scope: str, key: str, template: str | None = None) -> None:
    step, tuning = await _tuned(visit, scope, key, template)
    blocks = [
        section(bold(step.label)),
        *([] if template or step.required else [_flag("required", tuning.required)]),
        *([_flag("always", tuning.always)] if step.paths else []),
        _long("instructions", "Further instructions", tuning.instructions),
        *([_long("rubric", "Further rubric", tuning.rubric)] if step.kind == "worker" else []),
        *(_approvers(tuning.approvers) if step.kind == "person" and not step.approvers else []),
        context("These add to the step, and cannot loosen it. Empty them to go back to the step as it is."),
    ]
    origin = visit.origin(scope=scope, key=key, template=template)
    await visit.open_form(modal(TUNING, "Settings of a step" if template else "Tighten a step", "Save", origin, blocks))


async def submit_tuning(visit: Visit, view: Json) -> Screen:
    scope, key, template = itemgetter("scope", "key", "template")(origin_of(view))
    async with visit.in_time():
        await _tuned(visit, scope, key, template)
    given = _given(values_in(view))
    if template:
        await templates.revise(visit.desk, visit.person, project_in(scope), template, settings={key: given})
        return await shelves.template(visit, scope, template)
    await library.tighten(visit.desk, visit.person, scope, key, given)
    return await shelves.step(visit, scope, key)


async def _tuned(visit: Visit, scope: str, key: str, template: str | None) -> tuple[Step, Tuning]:
    catalogue = await library.to_change(visit.desk, visit.person, project := project_in(scope))
    offer = library.offer_in(catalogue, key)
    if template:
        settings = templates.find(templates.shelf_of(catalogue, project).templates, template).settings
        return offer.step, settings.get(key, Tuning())
    return offer.base, catalogue.project.tightened.get(key, Tuning())


def _key_for(label: str) -> str:
    """A name in another script has no letters for one."""
    key = "".join(each for each in handle_from(label) if each.isascii()).strip("-")[:40]
    return key or f"step-{zlib.crc32(label.encode(errors='replace')):x}"


def _given(values: Values) -> dict[str, Any]:
    given: dict[str, Any] = {name: bool(value) if name in _FLAGS else value or "" for name, value in values.items()}
    for name in given.keys() & {"paths", "labels"}:
        given[name] = [each for each in re.split(r"[,\n]", given[name]) if each.strip()]
    if "approvers" in given:
        others = (values["other_approvers"] or "").replace(",", " ").split()
        given["approvers"] = [*(values["approvers"] or ()), *others]
        del given["other_approvers"]
    return given


def _of_its_kind(step: Step) -> list[Json]:
    match step.kind:
        case "worker":
            return [
                _long(
                    "rubric", "Rubric", step.rubric, "A model judges the work by it. The receipt is then ai-reviewed."
                ),
                _long("script", "Script", step.script, _SCRIPT_HINT),
                entry("language", "The script's language", choice({each: each for each in LANGUAGES}, step.language)),
                entry("check", "Check on a repo", choice(dict(words.CHECKS.items()), step.check)),
                _flag("read_only", step.read_only),
            ]
        case "person":
            quorum = entry("quorum", "Approvals needed", whole_number(str(step.quorum)))
            return [*_approvers(step.approvers), quorum, _flag("questions", step.questions)]
        case "bot":
            return [
                entry("action", "It", choice(dict(words.ACTIONS.items()), step.action)),
                entry("column", "A move goes to", text_input(step.column, max_length=60)),
            ]
        case "guidance":
            return [_flag("whole_run", step.whole_run)]


def _approvers(named: tuple[str, ...]) -> list[Json]:
    others = " ".join(each for each in named if not is_person(each))
    return [
        entry(
            "approvers",
            "Approvers",
            people(picked(named, "UW")),
            "With nobody here or below, the ticket's owner.",
            optional=True,
        ),
        entry(
            "other_approvers",
            "Or groups and addresses",
            text_input(others, "@security legal@example.com"),
            optional=True,
        ),
    ]


def _long(name: str, label: str, text: str, hint: str | None = None, *, optional: bool = True) -> Json:
    return entry(name, label, text_input(text, multiline=True), hint, optional=optional)


def _flag(name: str, on: bool) -> Json:
    return entry(
        name,
        name.replace("_", " ").capitalize(),
        choices({"yes": _FLAGS[name]}, ["yes"] * on, "checkboxes"),
        optional=True,
    )
