"""The form that starts a ticket: a mode, the steps that its worker is held to, an account and a time."""

import json
import zlib
from dataclasses import replace
from typing import get_args

from bot.actions import starting, tickets
from bot.actions.desk import Refusal
from bot.actions.tickets import Reference
from bot.slack.api import Json
from bot.slack.blocks import Screen, context, entry, modal, note, section, shown
from bot.slack.form.elements import choice, choices
from bot.slack.form.inputs import Values, values_in
from bot.slack.missions import night, ticks, words
from bot.slack.typed import with_names
from bot.slack.visit import Visit, origin_of
from bot.slack.wording import bold, listed
from playbooks.missions.beginning import for_a_ticket, traits_of
from playbooks.missions.catalogue import Catalogue
from playbooks.missions.choosing import source_of, stretches
from playbooks.tickets import NO_MODEL
from store import repos
from store.definition import MissionChoice, Mode, Preset
from store.tickets import Ticket

PICKER = "picker"

_DEFAULT, _USUAL = "*", "default"
_WHEN = {"now": "Now", "reset": "When the account's usage resets (Night Shift)"}
_ATTENDED = {"yes": "Ask a person, even when nobody is watching"}


async def start(visit: Visit, reference: Reference, on: str | None = None) -> Screen | None:
    """While missions are off there is nothing to pick."""
    ticket = await starting.startable(visit.desk, visit.person, reference)
    catalogue = await visit.desk.database.read(Catalogue.read, ticket.project)
    if not catalogue.enabled:
        return await _start(visit, ticket.id, MissionChoice(), on)
    values = {"mode": "build", "source": _DEFAULT, "account": on and on.lower(), "attended": ["yes"] * ticket.attended}
    await visit.open_form(await _view(visit, ticket, catalogue, values))
    return None


async def redraw(visit: Visit, view: Json) -> None:
    ticket = (await tickets.find_to_change(visit.desk, visit.person, origin_of(view)["ticket"])).ticket
    catalogue = await visit.desk.database.read(Catalogue.read, ticket.project)
    await visit.slack.send(
        "views.update", view_id=view["id"], view=await _view(visit, ticket, catalogue, _values(view))
    )


async def submit(visit: Visit, view: Json) -> Screen:
    values, origin = _values(view), origin_of(view)
    if origin["drawn"] != [values["mode"], values["source"], bool(values.get("repos"))]:
        raise Refusal("The steps for that choice are not shown yet. Choose it again, and look at them first.", "mode")
    async with visit.in_time():
        ticket = (await tickets.find_to_change(visit.desk, visit.person, origin["ticket"])).ticket
    if "repos" in values:
        await starting.set_repos(visit.desk, visit.person, ticket, values["repos"])
    picked = MissionChoice.model_validate(
        {
            **_source(values["source"]),
            "mode": values["mode"],
            "steps": ticks.ticked_in(values),
            "attended": bool(values["attended"]),
        }
    )
    if values["when"] == "reset":
        return await night.propose(visit, origin["ticket"], picked, values.get("account"))
    return await _start(visit, origin["ticket"], picked, values.get("account"))


async def _start(visit: Visit, ticket_id: int, picked: MissionChoice, on: str | None) -> Screen:
    ticket = (await starting.now(visit.desk, visit.person, ticket_id, picked, on)).ticket
    personal = any(each.locked and each.name == on for each in await starting.accounts(visit.desk, visit.person))
    then = "asks you directly for the account's password" if personal else "answers in the card's thread"
    return note(f":arrow_forward: The worker of *{ticket.handle}* has started, and {then}.")


def _values(view: Json) -> Values:
    """The menu of sources has another id in each mode, since its options differ."""
    values = values_in(view)
    return {**values, "source": next(value for key, value in values.items() if key.startswith("source_"))}


def _source(source: str) -> dict[str, str]:
    kind, _, name = source.partition(":")
    return {kind: name} if name else {}


async def _view(visit: Visit, ticket: Ticket, catalogue: Catalogue, values: Values) -> Json:
    mode: Mode = values["mode"]
    sources = {
        _DEFAULT: "The default",
        **{f"preset:{each}": f"{each.capitalize()} preset" for each in get_args(Preset)},
    }
    sources |= {
        f"template:{key}": each.name for key, each in catalogue.templates.items() if each.mode in stretches(mode)
    }
    source = values["source"] if values["source"] in sources else _DEFAULT
    known = {name: name for name in await visit.desk.database.read(repos.of_project, ticket.project)}
    ticket = replace(ticket, repos=[name for name in values.get("repos", ticket.repos) if name in known])
    begun, traits = MissionChoice.model_validate({**_source(source), "mode": mode}), traits_of(ticket)
    mission = await visit.desk.database.read(for_a_ticket, ticket, begun)
    origins = dict.fromkeys(source_of(catalogue, begun, traits, each).words for each in stretches(mode))
    ticked = [each.step.key for each in mission.entries if each.state == "open" and not each.implicit]
    drawn = [mode, source, bool(ticket.repos)]
    blocks = [
        section(f"*{ticket.handle}*  {bold(with_names(ticket.title))}"),
        entry("mode", "Mode", choice(dict(words.MODES.items()), mode, "radio_buttons"), dispatch_action=True),
        *(
            [entry("repos", "Repos", choices(known, ticket.repos), dispatch_action=True, optional=True)]
            if known
            else []
        ),
        entry(f"source_{mode}", "Begin from", choice(sources, source), dispatch_action=True),
        context(shown(f"Ticked by {listed(origins)}."), *(f":warning: {shown(each)}" for each in mission.notes[:3])),
        *ticks.boxes(catalogue, mode, ticked, f"_{zlib.crc32(str(drawn).encode()):x}"),
        {"type": "divider"},
        *await _account(visit, values.get("account")),
        entry("when", "Start", choice(_WHEN, values.get("when", "now"), "radio_buttons")),
        entry(
            "attended", "If a check fails", choices(_ATTENDED, values["attended"] or [], "checkboxes"), optional=True
        ),
    ]
    origin = {"channel": visit.channel, "ticket": ticket.id, "drawn": drawn}
    return modal(PICKER, f"Start {ticket.handle}", "Start", json.dumps(origin), blocks)


async def _account(visit: Visit, chosen: str | None) -> list[Json]:
    found = await starting.accounts(visit.desk, visit.person)
    named = {each.name: each.name + " (personal)" * each.locked for each in found[:99]}
    if not (offered := ({_USUAL: "The usual one"} if visit.desk.has_model else {}) | named):
        raise Refusal(NO_MODEL)
    if chosen and chosen not in offered:
        raise Refusal(f"There is no model account `{chosen[:100]}` that you may use.")
    return [entry("account", "Model account", choice(offered, chosen or next(iter(offered))))] if named else []
