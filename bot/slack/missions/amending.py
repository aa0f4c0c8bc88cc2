"""The forms that skip a step of a running mission, and add one to it."""

from itertools import groupby

from bot.actions import missions
from bot.actions.desk import Refusal
from bot.slack.api import Json
from bot.slack.blocks import Screen, context, entry, modal, note, option, plain, shown
from bot.slack.form.inputs import text_input, values_in
from bot.slack.visit import Visit, origin_of

SKIP, ADD = "skip_step", "add_step"

_A_GROUP = 100


async def open_skip(visit: Visit, run_id: int, key: str) -> None:
    found = await missions.to_amend(visit.desk, visit.person, run_id)
    if not (held := found.mission.held_at):
        raise Refusal(f"{found.ticket.handle} has no step left to skip.")
    steps = [(each.phase, each.step.key, each.step.label) for each in found.mission.entries if each.holds]
    if key and key not in (each for _, each, _ in steps):
        raise Refusal("That step is no longer open.")
    blocks = [
        entry("step", "Step", _menu(steps, key or held.step.key)),
        entry("reason", "Reason", text_input(None, multiline=True)),
        context("It is kept under your name, and the step's receipt says `reported`."),
    ]
    await visit.open_form(
        modal(SKIP, f"Skip a step of {found.ticket.handle}", "Skip", visit.origin(run=run_id), blocks)
    )


async def submit_skip(visit: Visit, view: Json) -> Screen:
    values, run_id = values_in(view), origin_of(view)["run"]
    async with visit.in_time():
        found = await missions.to_amend(visit.desk, visit.person, run_id)
    skipped = await missions.skip(visit.desk, visit.person, run_id, values["step"], values["reason"] or "")
    return note(f":fast_forward: Skipped “{shown(skipped.step.label)}” on *{found.ticket.handle}*.")


async def open_add(visit: Visit, run_id: int) -> None:
    found = await missions.to_amend(visit.desk, visit.person, run_id)
    if not (offers := await missions.addable(visit.desk, found)):
        raise Refusal(f"There is no step that {found.ticket.handle} could take and does not have.")
    blocks = [
        entry("step", "Step", _menu([(each.phase.name, each.step.key, each.step.label) for each in offers], None)),
        context("Once added, it cannot be taken off again. It can only be skipped, with a reason."),
    ]
    await visit.open_form(modal(ADD, f"Add a step to {found.ticket.handle}", "Add", visit.origin(run=run_id), blocks))


async def submit_add(visit: Visit, view: Json) -> Screen:
    run_id = origin_of(view)["run"]
    async with visit.in_time():
        found = await missions.to_amend(visit.desk, visit.person, run_id)
    label = await missions.add(visit.desk, visit.person, run_id, values_in(view)["step"])
    return note(f"Added “{shown(label)}” to the mission of *{found.ticket.handle}*.")


def _menu(steps: list[tuple[str, str, str]], chosen: str | None) -> Json:
    """Each is a phase, a key and a label."""
    groups = []
    for phase, its_steps in groupby(steps, lambda each: each[0]):
        options = [option(key, label) for _, key, label in its_steps]
        groups += [
            {"label": plain(phase), "options": options[at : at + _A_GROUP]} for at in range(0, len(options), _A_GROUP)
        ]
    initial = [{"initial_option": option(key, label)} for _, key, label in steps if key == chosen]
    return {"type": "static_select", "option_groups": groups, **next(iter(initial), {})}
