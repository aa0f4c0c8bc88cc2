"""From a choice to a mission: required steps, and then the picker's ticks, a template, a preset or the defaults."""

from collections.abc import Collection
from dataclasses import dataclass
from difflib import get_close_matches

from playbooks.missions import presets
from playbooks.missions.catalogue import Catalogue, Offer, tuned
from playbooks.missions.presets import Traits
from playbooks.missions.shipped import OPEN_PR, OWN_WORK, SHIPPED
from store.definition import MissionChoice, Mode, Stretch
from store.handles import handle_from
from store.library import Step, Template
from store.missions import Entry, Mission


class BadChoice(Exception):
    """The message names the cause."""


@dataclass(frozen=True, slots=True)
class Source:
    """Where one stretch's ticks come from."""

    words: str
    template: Template | None = None
    of_the_project: bool = False


def stretches(mode: Mode) -> tuple[Stretch, ...]:
    return ("planning", "build") if mode == "both" else (mode,)


def mission_for(catalogue: Catalogue, choice: MissionChoice, traits: Traits, settled: Collection[str] = ()) -> Mission:
    """`settled` has the steps that the ticket's plan has been through. No build goes ahead of a required one."""
    mode, notes = _mode_of(catalogue, choice), []
    planning = (each.step for each in catalogue.offers.values() if each.step.mode == "planning" and not each.barred)
    owed = [step for step in planning if step.required and step.kind != "guidance" and step.key not in settled]
    if mode == "build" and owed:
        mode, notes = "both", [f"It plans first, since “{owed[0].label}” is required."]
    sources = {stretch: source_of(catalogue, choice, traits, stretch) for stretch in stretches(mode)}
    entries: list[Entry] = []
    for key, offer in catalogue.offers.items():
        source = sources.get(offer.step.mode) or (next(iter(sources.values())) if offer.step.whole_run else None)
        if choice.steps is not None:
            ticked = key in choice.steps
        elif source and source.template:
            ticked = key in source.template.steps
        else:
            ticked = bool(source) and presets.ticks(choice.preset or "auto", traits, offer.step)
        if not offer.barred and (ticked or (source and offer.step.required)):
            entries.append(Entry(_with_settings(offer, source), offer.phase.name))
        elif source and key == OWN_WORK[offer.step.mode]:
            entries.append(Entry(SHIPPED[key], offer.phase.name, implicit=True))
    if traits.has_repos and "build" in sources:
        entries.append(Entry(OPEN_PR, catalogue.offers[OWN_WORK["build"]].phase.name))
    notes += [
        f"The template “{source.template.name}” names `{key}`, which {cause}, so it is left out."
        for source in sources.values()
        if source.template and choice.steps is None
        for key in source.template.steps
        if (cause := unfit(catalogue, key, source.template.mode))
    ]
    return Mission(choice, mode, in_order(entries), notes)


def source_of(catalogue: Catalogue, choice: MissionChoice, traits: Traits, stretch: Stretch) -> Source:
    if choice.template and (named := _template(catalogue, choice.template)).mode == stretch:
        return Source(f"the template “{named.name}”", named, handle_from(named.name) in catalogue.project.templates)
    if not choice.preset and (default := catalogue.default(stretch)):
        return Source(f"the default template, “{default[0].name}”", *default)
    preset = choice.preset or "auto"
    found = f", which finds it {presets.depth_of(preset, traits).capitalize()}" if preset == "auto" else ""
    return Source(f"the {preset.capitalize()} preset{found}")


def offer_of(catalogue: Catalogue, key: str) -> Offer:
    """One that can be ticked."""
    if (offer := catalogue.offers.get(key)) is None:
        nearest = get_close_matches(key, list(catalogue.offers), 1)
        raise BadChoice(f"There is no step `{key}`.{f' Did you mean `{nearest[0]}`?' if nearest else ''}")
    if offer.barred:
        raise BadChoice(f"The step `{key}` {offer.barred}.")
    return offer


def in_order(entries: list[Entry]) -> list[Entry]:
    """However the phases are arranged, planning comes before building, and the merge and the move to Done come last.

    What tests or ships the work comes after it. The pull request is opened once the work is done, before the first
    step that is not the worker's.
    """

    def rank(entry: Entry) -> tuple[bool, ...]:
        step = entry.step
        return step.action != "intake", not step.whole_run, step.closes, step.action == "merge", step.mode == "build"

    ordered = sorted((each for each in entries if each.step.key != OPEN_PR.key), key=rank)
    if OWN_WORK["build"] in (keys := [each.step.key for each in ordered]):
        built = keys.index(OWN_WORK["build"]) + 1
        ordered[:built] = sorted(ordered[:built], key=lambda each: _needs_the_work(each.step))
    for opening in (each for each in entries if each.step.key == OPEN_PR.key):
        work = [each.step.key for each in ordered].index(OWN_WORK["build"])
        later = (place for place, each in enumerate(ordered) if place > work and each.step.kind in ("person", "bot"))
        ordered.insert(next(later, len(ordered)), opening)
    return ordered


def _needs_the_work(step: Step) -> bool:
    """Before it, such a step would find nothing to do, and the merge would go unchecked."""
    if step.key == OWN_WORK["build"] or step.mode != "build":
        return False
    if step.kind == "bot":
        return step.action in ("mark-ready", "ci-green", "approve-pr")
    return step.kind == "worker" and step.check in ("tests-pass", "merges")


def _mode_of(catalogue: Catalogue, choice: MissionChoice) -> Mode:
    """A step of the other mode brings that mode with it, and so its required steps."""
    fixed = _template(catalogue, choice.template).mode if choice.template else None
    mode = choice.mode or fixed or "build"
    if fixed and fixed not in stretches(mode):
        raise BadChoice(f"The template “{choice.template}” is for the mode `{fixed}`, not `{mode}`.")
    named = [offer_of(catalogue, key).step for key in choice.steps or ()]
    return mode if all(step.fits(stretches(mode)) for step in named) else "both"


def _template(catalogue: Catalogue, name: str) -> Template:
    if (found := catalogue.templates.get(handle_from(name))) is None:
        known = ", ".join(f"“{each.name}”" for each in list(catalogue.templates.values())[:20]) or "none yet"
        raise BadChoice(f"There is no template “{name}”. There are: {known}.")
    return found


def _with_settings(offer: Offer, source: Source | None) -> Step:
    tuning = source.template.settings.get(offer.step.key) if source and source.template else None
    if not (source and tuning) or (source.of_the_project and offer.step.rule == "frozen"):
        return offer.step
    return tuned(offer.step, tuning)


def unfit(catalogue: Catalogue, key: str, mode: Stretch) -> str | None:
    if (offer := catalogue.offers.get(key)) is None:
        return "is not in the library"
    return offer.barred or (None if offer.step.fits([mode]) else f"is now for the mode `{offer.step.mode}`")
