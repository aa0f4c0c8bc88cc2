"""The rules by which the organisation, a project, a template, a preset and the picker make a mission."""

from contextlib import suppress
from typing import get_args

from hypothesis import given
from hypothesis import strategies as st

from playbooks.missions import presets
from playbooks.missions.catalogue import Catalogue
from playbooks.missions.choosing import BadChoice, mission_for, stretches
from playbooks.missions.presets import Traits
from playbooks.missions.shipped import OPEN_PR, OWN_WORK, SHIPPED
from store.definition import MissionChoice, Mode, Preset, Stretch
from store.library import Library, ProjectLibrary, Rule, Step, Template, Tuning

OWN = {
    f"own-{kind}": Step(key=f"own-{kind}", label=kind, kind=kind, instructions="x", paths=("a",) * (kind == "worker"))
    for kind in ("worker", "person", "bot", "guidance")
}
KEYS = st.sampled_from([*SHIPPED, *OWN])
SOME_KEYS = st.lists(KEYS, max_size=6).map(tuple)
TUNINGS = st.dictionaries(
    KEYS,
    st.builds(
        Tuning,
        required=st.booleans(),
        always=st.booleans(),
        instructions=st.just("more"),
        rubric=st.just("more"),
        approvers=st.just(("UOTHER",)),
    ),
    max_size=6,
)
STRETCHES = st.sampled_from(get_args(Stretch))
TRAITS = st.builds(
    Traits,
    st.lists(st.sampled_from(["bug", "Security", "size:s", "XL", "x"])).map(tuple),
    st.integers(0, 20_000),
    st.booleans(),
)


@st.composite
def shelves(draw):
    steps = {
        key: (SHIPPED | OWN)[key].model_copy(
            update={
                "rule": draw(st.sampled_from(get_args(Rule))),
                "retired": draw(st.integers(0, 4)) == 0,
                "preset": draw(st.sampled_from(["none", "quick", "thorough"])),  # on a bot's step too
            }
        )
        for key in draw(SOME_KEYS)
    }
    templates = {
        name: Template(name=name, mode=draw(STRETCHES), steps=draw(SOME_KEYS), settings=draw(TUNINGS))
        for name in draw(st.sets(st.sampled_from("ab")))
    }
    return {
        "steps": steps,
        "templates": templates,
        "defaults": draw(st.dictionaries(STRETCHES, st.sampled_from("abc"))),
    }


@st.composite
def catalogues(draw):
    phases = draw(st.permutations(Library().phases))
    phases = (phases[0], *(each.model_copy(update={"retired": draw(st.booleans())}) for each in phases[1:]))
    organisation = Library.model_construct(**draw(shelves()), phases=draw(st.permutations(phases)))
    return Catalogue(
        organisation, ProjectLibrary.model_construct(**draw(shelves()), off=draw(SOME_KEYS), tightened=draw(TUNINGS))
    )


CHOICES = st.builds(
    lambda source, **rest: MissionChoice(**source, **rest),
    st.sampled_from([{}, {"template": "a"}, *({"preset": each} for each in get_args(Preset))]),
    mode=st.sampled_from([None, *get_args(Mode)]),
    steps=st.none() | SOME_KEYS,
)


@given(catalogues(), CHOICES, TRAITS)
def test_nothing_below_the_organisation_drops_or_loosens_a_step(catalogue, choice, traits):
    with suppress(BadChoice):
        mission = mission_for(catalogue, choice, traits)
        held = {each.step.key: each.step for each in mission.shown}
        for key, offer in catalogue.offers.items():
            base = (SHIPPED | catalogue.organisation.steps).get(key, offer.base)
            if (base.required or offer.step.required) and not base.retired and base.mode in stretches(mission.mode):
                assert held[key].required
            if step := held.get(key):
                assert not offer.barred and step.kind == base.kind and step.script == base.script
                assert step.instructions.startswith(base.instructions) and step.rubric.startswith(base.rubric)
                assert step.paths in (base.paths, ()) and base.approvers in (step.approvers, ())
        assert all(mission.entry(OWN_WORK[each]) for each in stretches(mission.mode))
        assert len({each.step.key for each in mission.entries}) == len(mission.entries)


@given(catalogues(), CHOICES, TRAITS)
def test_no_value_of_a_project_reaches_a_frozen_step(catalogue, choice, traits):
    plain = {key: each.model_copy(update={"settings": {}}) for key, each in catalogue.organisation.templates.items()}
    catalogue = Catalogue(catalogue.organisation.model_copy(update={"templates": plain}), catalogue.project)
    with suppress(BadChoice):
        for entry in mission_for(catalogue, choice, traits).shown:
            if entry.step.rule == "frozen":
                assert entry.step == catalogue.offers[entry.step.key].base


@given(catalogues(), st.sampled_from(get_args(Preset)), st.sampled_from(get_args(Mode)), TRAITS)
def test_a_preset_never_ticks_a_bots_step(catalogue, preset, mode, traits):
    mission = mission_for(catalogue, MissionChoice(preset=preset, mode=mode), traits)
    assert all(each.step.required for each in mission.entries if each.step.kind == "bot" and each.step != OPEN_PR)


@given(catalogues(), TRAITS)
def test_both_joins_the_two_defaults_with_the_plan_first(catalogue, traits):
    def steps(mode):
        return [
            each.step for each in mission_for(catalogue, MissionChoice(mode=mode), traits, catalogue.offers).entries
        ]

    both, planning, build = (
        [each for each in steps(mode) if each.action != "intake"] for mode in ("both", "planning", "build")
    )
    assert both == planning + build


@given(TRAITS, KEYS)
def test_a_deeper_preset_ticks_all_that_a_lighter_one_does(traits, key):
    ticks = [presets.ticks(each, traits, (SHIPPED | OWN)[key]) for each in ("quick", "standard", "thorough")]
    assert ticks == sorted(ticks)


def test_auto_follows_labels_repos_and_size():
    cases = {
        Traits(): "quick",
        Traits(("Bug",)): "standard",
        Traits(has_repos=True): "standard",
        Traits(characters=2000): "standard",
        Traits(("size: S",), 9000): "quick",
        Traits(("xl",)): "thorough",
        Traits(("security", "small")): "thorough",
    }
    assert {traits: presets.depth_of("auto", traits) for traits in cases} == cases
