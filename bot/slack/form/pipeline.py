"""The routine form's sections for repos, autonomy, a mission and its intake."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, get_args

from bot.slack.api import Json
from bot.slack.blocks import entry
from bot.slack.form.elements import choice, choices
from bot.slack.form.inputs import Values, text_input
from playbooks.missions.catalogue import Catalogue
from store.connections import TRACKER_KINDS, Connection
from store.definition import Intake, MissionChoice, Preset

_NONE, _AS_IT_IS, _DEFAULT = "none", "own", "default"
_AUTONOMY = {
    "observe": "Observe: it reads and reports",
    "propose": "Propose: it may open draft pull requests",
    "merge": "Merge: its mission's steps may also merge",
}
# Each is a label and an example.
_INTAKE = {
    "board": ("Board", "acme/shop, or a project's or team's key"),
    "type": ("Of the type", "bug, or: any"),
    "labels": ("With the labels", "backend, p1"),
    "title_contains": ("With this in the title", "checkout"),
    "in_progress_label": ("Mark it with the label", "in-progress"),
}
INPUTS = {f"intake.{name}": f"intake_{name}" for name in Intake.model_fields}


@dataclass(frozen=True, slots=True)
class Offered:
    """What the routine's project has."""

    repos: Sequence[str]
    catalogue: Catalogue


def values_of(fields: Mapping[str, Any]) -> Values:
    intake = fields.get("intake") or {}
    return {
        "repos": list(fields.get("repos", [])),
        "autonomy": fields.get("autonomy", "observe"),
        "mission": _AS_IT_IS if "mission" in fields else _NONE,
        **{f"intake_{name}": intake.get(name) for name in Intake.model_fields},
        "intake_labels": ", ".join(intake.get("labels", ())),
    }


def fields_of(values: Values, base: Mapping[str, Any]) -> dict[str, Any]:
    kind, _, name = (values["mission"] if values["kind"] == "markdown" else _NONE).partition(":")
    mission = {_NONE: None, _AS_IT_IS: base.get("mission"), _DEFAULT: {}}.get(kind, {kind: name})
    intake: dict[str, Any] = {
        name: typed for name in Intake.model_fields if (typed := (values[f"intake_{name}"] or "").strip())
    }
    intake["labels"] = [each for each in intake.get("labels", "").split(",") if each.strip()]
    return {
        "repos": [] if values["kind"] == "template" else values["repos"],
        "autonomy": values["autonomy"],
        "mission": mission,
        "intake": intake if "intake" in base and mission is not None else None,
    }


def inputs(
    values: Values, base: Mapping[str, Any], offered: Offered, usable: Sequence[Connection], *, more: bool
) -> list[Json]:
    repos, blocks = {name: name for name in (*values["repos"], *base.get("repos", ()), *offered.repos)}, []
    if values["kind"] != "template" and repos and (more or values["repos"] or base.get("repos") or "mission" in base):
        blocks.append(entry("repos", "Repos", choices(repos, values["repos"]), optional=True))
        blocks.append(entry("autonomy", "Autonomy", choice(_AUTONOMY, values["autonomy"], "radio_buttons")))
    if values["kind"] == "markdown" and (more or "mission" in base):
        blocks.append(entry("mission", "Mission", choice(_missions(base, offered), values["mission"]), _steps_of(base)))
    if values["kind"] == "markdown" and "intake" in base:
        named = [values["intake_source"], *(each.name for each in usable if each.settings.kind in TRACKER_KINDS)]
        if trackers := {name: name for name in named[:100] if name}:
            blocks.append(
                entry("intake_source", "Take issues from", choice(trackers, values["intake_source"]), optional=True)
            )
        blocks += [
            entry(f"intake_{name}", label, text_input(values[f"intake_{name}"], example), optional=True)
            for name, (label, example) in _INTAKE.items()
        ]
    return blocks


def _missions(base: Mapping[str, Any], offered: Offered) -> dict[str, str]:
    return {
        _NONE: "None",
        **({_AS_IT_IS: "As it has it"} if "mission" in base else {}),
        _DEFAULT: "The project's default",
        **{f"preset:{each}": f"{each.capitalize()} preset" for each in get_args(Preset)},
        **{f"template:{key}": each.name for key, each in offered.catalogue.templates.items()},
    }


def _steps_of(base: Mapping[str, Any]) -> str | None:
    if "mission" not in base:
        return "The steps that its agent is held to."
    had = MissionChoice.model_validate(base["mission"])
    return f"It has: {', '.join(had.steps or ()) or had.template or had.preset or 'the default'}."
