"""The follow-up form."""

import json
from contextlib import suppress
from datetime import UTC, datetime

from bot.actions import followups, tickets
from bot.actions.desk import NotFound, Refusal
from bot.actions.followups import Wish
from bot.slack import followup_lists
from bot.slack.api import Json
from bot.slack.blocks import IN_PLACE, Screen, actions, button, context, entry, modal, section, shown
from bot.slack.form.elements import choice, choices
from bot.slack.form.inputs import LongText, text_input, values_in
from bot.slack.replies import kept_draft
from bot.slack.typed import with_names
from bot.slack.visit import Visit, origin_of
from bot.slack.wording import bold
from store.followups import FollowUp
from triggers.timetable import Moment, Unreadable, moment_at, read_moment

FOLLOWUP = "followup"

_PRESETS = {
    "in 1 hour": "In 1 hour",
    "tomorrow 09:00": "Tomorrow 9:00",
    "in 2 days": "In 2 days",
    "in 1 week": "In 1 week",
}
_ACTIONS = {"remind": "Remind me", "wake": "Wake the worker", "move": "Move the card"}


async def open_form(visit: Visit, draft_id: str | None = None) -> None:
    await open_with(visit, Wish(**(await kept_draft(visit, draft_id))["wish"]) if draft_id else Wish(""))


async def open_for_ticket(visit: Visit, ticket_id: int) -> None:
    await open_with(visit, Wish("", ticket=f"T-{ticket_id}"))


async def open_with(visit: Visit, wish: Wish) -> None:
    card = None
    with suppress(NotFound):  # a mistyped ID must not cost them their message
        card = await tickets.find_to_change(visit.desk, visit.person, wish.ticket) if wish.ticket else None
    zone, message = (
        visit.person.zone or "UTC",
        "" if wish.action == "move" else wish.message[: followups.LONGEST_MESSAGE],
    )
    inputs = LongText("message", message).inputs("Message", {})
    blocks = [
        entry("preset", "When", choice(_PRESETS, None, "radio_buttons"), f"In {zone}.", optional=True),
        entry("when", "Or at", {"type": "datetimepicker"}, optional=True),
    ]
    if wish.ticket:
        unless = choices(
            {"yes": "Skip it if the ticket is done by then"}, ["yes"] if wish.unless_done else [], "checkboxes"
        )
        moves_to = wish.message if wish.action == "move" else None
        if card:
            heading = section(f"*{card.ticket.handle}*  {bold(with_names(card.ticket.title))}")
            chosen = card.project.named(moves_to or "")
            column = choice({each.name: each.name for each in card.project.columns}, chosen.name if chosen else None)
        else:
            heading, column = entry("ticket", "Ticket", text_input(wish.ticket)), text_input(moves_to)
        blocks = [
            heading,
            *blocks,
            entry("action", "Do", choice(_ACTIONS, wish.action, "radio_buttons")),
            *({**each, "optional": True} for each in inputs),
            entry("column", "Column, for a move", column, optional=True),
            entry("unless", "Unless done", unless, optional=True),
        ]
    else:
        blocks += [
            *inputs,
            context(
                "It fires in that thread, and mentions you." if wish.thread_ts else "I will send it to you directly."
            ),
        ]
    origin = {
        "channel": visit.channel,
        "ticket": card and card.ticket.handle,
        "in": wish.channel,
        "thread_ts": wish.thread_ts,
    }
    await visit.open_form(modal(FOLLOWUP, "Follow up", "Schedule", json.dumps(origin), blocks))


async def submit(visit: Visit, view: Json) -> Screen:
    values, origin = values_in(view), origin_of(view)
    zone, now = visit.person.zone or "UTC", datetime.fromtimestamp(visit.desk.database.clock(), UTC)
    if not values["when"] and not values["preset"]:
        raise Refusal("Choose one of these, or pick a time below.", "preset")
    try:
        # A radio button cannot be unticked, so the picker wins.
        moment = (
            moment_at(datetime.fromtimestamp(values["when"], UTC), zone, now)
            if values["when"]
            else read_moment(values["preset"], zone, now)
        )
    except Unreadable as error:
        raise Refusal(str(error), "when") from None
    message = "\n".join(text for key, text in values.items() if key.startswith("message") and text)
    wish = Wish(
        message,
        values.get("action", "remind"),
        values.get("ticket") or origin["ticket"],
        bool(values.get("unless")),
        origin["in"],
        origin["thread_ts"],
    )
    if wish.action == "move":
        if message.strip():
            raise Refusal("A move carries no message. Empty this, or choose another action.", "message")
        wish.message = values["column"] or ""
    async with visit.in_time():
        new = await followups.checked(visit.desk, visit.person, wish)
    return scheduled(await followups.schedule(visit.desk, new, moment.at.timestamp(), zone), moment)


def scheduled(followup: FollowUp, moment: Moment) -> Screen:
    on = f" on T-{followup.ticket_id}" if followup.ticket_id else ""
    where = ", in this thread" if followup.thread_ts else ""
    text = (
        f"*{followup.handle}*{on} is set for *{shown(moment.words)}*{where}.\n{followup_lists.purpose(followup, 2000)}"
    )
    return Screen(text, [section(text), *actions([button("Cancel", "drop_followup", followup.id)], IN_PLACE)])
