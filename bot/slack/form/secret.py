"""The form that sets or rotates a webhook's secret. It keeps the secret out of the command line and any channel."""

import json

from bot.actions import secrets
from bot.actions.finding import Reference
from bot.slack import cards
from bot.slack.api import Json
from bot.slack.blocks import Screen, entry, modal, option, section, shown
from bot.slack.form.inputs import text_input, values_in
from bot.slack.visit import Visit
from bot.slack.wording import bold
from triggers.senders import SENDERS

SECRET = "secret"

_OLD = {"day": "Accept it for another day", "none": "Refuse it at once: it has leaked"}


async def open_secret(visit: Visit, reference: Reference) -> None:
    routine, webhook = await secrets.find_with_secret(visit.desk, visit.person, reference)
    sender = SENDERS[webhook.sender]
    hint = (
        f"Paste the one that {sender.title} shows for this URL." if sender.issues_secret else "If empty, one is made."
    )
    blocks = [
        section(f"{bold(routine.definition.name)} takes requests at\n`{shown(routine.webhook_url or '')}`"),
        entry("secret", "New secret", text_input(None), hint, optional=not sender.issues_secret),
    ]
    if routine.secrets and routine.secrets.webhook:
        options = [option(*pair) for pair in _OLD.items()]
        blocks.append(
            entry("old", "The old one", {"type": "radio_buttons", "options": options, "initial_option": options[0]})
        )
    origin = json.dumps({"channel": visit.channel, "routine": routine.routine.id})
    await visit.open_form(modal(SECRET, "Webhook secret", "Save", origin, blocks))


async def submit_secret(visit: Visit, view: Json) -> Screen:
    values, routine_id = values_in(view), json.loads(view["private_metadata"])["routine"]
    overlap = values.get("old") == "day"
    routine = await secrets.rotate(
        visit.desk, visit.person, routine_id, (values["secret"] or "").strip(), overlap=overlap
    )
    return cards.card(routine).under(f"The secret is set.{' The old one works for another day.' if overlap else ''}")
