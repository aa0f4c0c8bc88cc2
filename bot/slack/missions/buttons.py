"""What the buttons of missions, their settings and Night Shift do."""

from collections.abc import Awaitable, Callable

from bot.actions import library, templates
from bot.slack import repos
from bot.slack.blocks import Screen
from bot.slack.form import ticket as ticket_form
from bot.slack.missions import amending, night, receipts, shelf_forms, shelves, step_form
from bot.slack.missions.words import project_in
from bot.slack.visit import Visit

Press = Callable[[Visit, str, str], Awaitable[Screen | None]]
"""Takes the two parts of the button's value."""


def _retiring(*, retired: bool) -> Press:
    async def press(visit: Visit, scope: str, key: str) -> Screen:
        await library.retire(visit.desk, visit.person, project_in(scope), key, retired=retired)
        return await shelves.step(visit, scope, key)

    return press


def _switching(*, off: bool) -> Press:
    async def press(visit: Visit, project: str, key: str) -> Screen:
        await library.switch_off(visit.desk, visit.person, project, key, off=off)
        return await shelves.step(visit, project, key)

    return press


async def _reset(visit: Visit, scope: str, key: str) -> Screen:
    await library.reset(visit.desk, visit.person, key)
    return await shelves.step(visit, scope, key)


async def _delete_template(visit: Visit, scope: str, key: str) -> Screen:
    await templates.delete(visit.desk, visit.person, project_in(scope), key)
    return await shelves.template_list(visit, scope)


async def _tune(visit: Visit, scope: str, rest: str) -> None:
    template, _, key = rest.partition(":")
    await step_form.open_tuning(visit, scope, key, template)


PRESSES: dict[str, Press] = {
    "receipts": lambda visit, run, start: receipts.page(visit, int(run), int(start)),
    "skip_step": lambda visit, run, key: amending.open_skip(visit, int(run), key),
    "add_step": lambda visit, run, _: amending.open_add(visit, int(run)),
    "schedule_run": lambda visit, draft, _: night.schedule(visit, draft),
    "cancel_shift": lambda visit, ticket, _: night.cancel(visit, int(ticket)),
    "board_settings": lambda visit, project, _: ticket_form.open_settings(visit, project),
    "repos": lambda visit, project, _: repos.listing(visit, project),
    "edit_repo": repos.open_form,
    "remove_repo": repos.remove,
    "edit_missions": lambda visit, scope, _: shelf_forms.open_missions(visit, scope),
    "edit_phases": lambda visit, *_: shelf_forms.open_phases(visit),
    "steps": lambda visit, scope, start: shelves.steps(visit, scope, int(start)),
    "step": shelves.step,
    "new_step": lambda visit, scope, kind: step_form.open_step(visit, scope, None, kind),
    "edit_step": step_form.open_step,
    "retire_step": _retiring(retired=True),
    "restore_step": _retiring(retired=False),
    "reset_step": _reset,
    "step_off": _switching(off=True),
    "step_on": _switching(off=False),
    "tighten": step_form.open_tuning,
    "templates": lambda visit, scope, _: shelves.template_list(visit, scope),
    "template": shelves.template,
    "new_template": lambda visit, scope, mode: shelf_forms.open_template(
        visit, scope, None, "planning" if mode == "planning" else "build"
    ),
    "edit_template": shelf_forms.open_template,
    "delete_template": _delete_template,
    "tune_step": _tune,
}
