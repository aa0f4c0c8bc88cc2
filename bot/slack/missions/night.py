"""Night Shift: the plan that a person approves, its line on the card, and the time of their morning message."""

from bot.actions import starting
from bot.actions.starting import NightPlan
from bot.actions.tickets import Reference
from bot.slack.api import Json
from bot.slack.blocks import IN_PLACE, Screen, actions, button, context, entry, modal, note, section, shown
from bot.slack.form.elements import time_of_day
from bot.slack.form.inputs import values_in
from bot.slack.mentions import name_of
from bot.slack.typed import with_names
from bot.slack.visit import Visit
from bot.slack.wording import bold, countdown, listed, moment
from playbooks.access import Directory
from playbooks.missions.engine import UNATTENDED_RETRIES
from store import shifts
from store.definition import MissionChoice
from store.shifts import Shift

PREFERENCES = "preferences"


async def propose(visit: Visit, reference: Reference, picked: MissionChoice, on: str | None) -> Screen:
    plan = await starting.plan(visit.desk, visit.person, reference, picked, on)
    title = f":crescent_moon: *Night Shift* for *{plan.ticket.handle}*  {bold(with_names(plan.ticket.title))}"
    approve = button("Schedule run", "schedule_run", await starting.keep(visit.desk, visit.person, plan), "primary")
    said = section("\n".join(f"• {each}" for each in _in_words(plan)))
    return Screen(title, [section(title), said, *actions([approve], IN_PLACE)])


async def schedule(visit: Visit, draft_id: str) -> Screen:
    shift = await starting.schedule(visit.desk, visit.person, draft_id)
    return note(f":crescent_moon: *T-{shift.ticket_id}* starts at the reset, {moment(shift.at)}. Its card shows that.")


async def cancel(visit: Visit, ticket_id: int) -> Screen:
    return note(f"*{(await starting.cancel(visit.desk, visit.person, ticket_id)).handle}* will not start at the reset.")


async def on_card(directory: Directory, shift: Shift | None) -> list[Json]:
    if shift is None:
        return []
    again = "\nThe account was still nearly full, so it waits for this later reset." if shift.postponed else ""
    facts = f"{moment(shift.at)}  ·  on {_account(shift.account)}  ·  {await name_of(directory, shift.person)}"
    line = f":crescent_moon: *Night Shift*   starts {countdown(shift.at)}\n{facts}{again}"
    return [section(line, button("Cancel", "cancel_shift", shift.ticket_id))]


async def open_preferences(visit: Visit) -> None:
    morning = await visit.desk.database.read(shifts.morning_of, visit.person.id)
    blocks = [
        entry("morning", "Morning message", time_of_day(morning), "When you are told how your Night Shift went."),
        context(f"In your own zone, {shown(visit.person.zone or 'UTC')}."),
    ]
    await visit.open_form(modal(PREFERENCES, "Your settings", "Save", visit.origin(), blocks))


async def submit_preferences(visit: Visit, view: Json) -> Screen:
    await starting.set_morning(visit.desk, visit.person, morning := values_in(view)["morning"])
    return note(f"Your morning message comes at {shown(morning)}.")


def _account(name: str) -> str:
    return f"`{name}`" if name else "the usual model account"


def _in_words(plan: NightPlan) -> list[str]:
    window, mission = plan.window, plan.mission
    steps = [each.step for each in mission.entries if each.state == "open"]
    gates = [shown(step.label) for step in steps if step.kind == "person"]
    attended = mission.choice.attended_or(plan.ticket.attended)
    failing = "waits for a person" if attended else f"is tried {UNATTENDED_RETRIES} more times, and then fails the run"
    source = "the limit that its provider reported" if window.reported else "its allowance"
    return [
        f"It starts {moment(window.resets_at)}, when {_account(plan.account)} resets. "
        f"That has used {window.share:.0%} of {source}.",
        "If the account is still nearly full then, it waits for the next reset. It never moves to another account.",
        f"Its steps: {listed(shown(step.label) for step in steps)}.",
        *(shown(each) for each in mission.notes[:3]),
        f"A check that fails {failing}.{f' It will wait for a person at {listed(gates)}.' if gates else ''}",
        f"It is stopped after eight hours, unless it waits for a person then. "
        f"You are told how it went {moment(plan.morning)}.",
    ]
