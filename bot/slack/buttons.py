"""What each button does. A button holds only ids, so every press is checked afresh."""

from collections.abc import Awaitable, Callable
from typing import Literal

from bot.actions import deciding
from bot.actions.desk import Refusal
from bot.slack import audit, connections, followup_command, inbox, replies, ticket_command, transfers
from bot.slack.api import Json
from bot.slack.blocks import Screen
from bot.slack.form import connection, decision, followup, routine, secret, ticket
from bot.slack.missions import picker
from bot.slack.missions.buttons import PRESSES
from bot.slack.visit import Visit

DECIDING = frozenset(("approve", "reject", "choose", "answer", "reword", "unlock"))
"""For these, who the person is must be asked of Slack rather than remembered."""

_BY_ID: dict[str, Callable[[Visit, int], Awaitable[Screen | None]]] = {
    "show": replies.show,
    "edit": routine.open_to_edit,
    "run": replies.run,
    "test": replies.test,
    "pause": replies.pause,
    "resume": replies.resume,
    "delete": replies.delete,
    "restore": replies.restore,
    "list": replies.routine_list,
    "history": replies.run_history,
    "details": replies.details,
    "cancel": replies.cancel,
    "retry": replies.retry,
    "watchers": replies.watcher_list,
    "check": replies.check,
    "connections": connections.listing,
    "secret": secret.open_secret,
    "inbox": inbox.page,
    "event": inbox.event,
    "replay": inbox.replay,
    "ticket": ticket_command.show,
    "start_ticket": picker.start,
    "stop_ticket": ticket_command.stop,
    "edit_ticket": ticket.open_to_edit,
    "recur": ticket_command.recur,
    "follow_ticket": followup.open_for_ticket,
    "followups": followup_command.listing,
    "drop_followup": followup_command.cancel,
    "answer": decision.open_answer,
    "reword": decision.open_rewording,
    "unlock": decision.open_password,
}
_REPLAYS: dict[str, Literal["failed", "paused", "capped"]] = {
    "replay_failed": "failed",
    "replay_paused": "paused",
    "replay_capped": "capped",
}
# On the home tab these leave the person where they are, with a line that says what happened.
STAY_AT_HOME = frozenset(("pause", "resume", "run", "drop_followup"))
# The card stays where it is, and these answer below it.
BESIDE_THE_CARD = frozenset(("run", "test", "history", "cancel", "inbox"))


def value_of(pressed: Json) -> str:
    """A menu has what it is about in its id, and what was chosen in its state."""
    chosen = pressed.get("selected_user") or (pressed.get("selected_option") or {}).get("value")
    return f"{pressed['action_id'].partition(':')[2]}:{chosen}" if chosen else str(pressed.get("value", ""))


async def press(visit: Visit, action: str, value: str) -> Screen | None:
    first, _, second = value.partition(":")
    match action:
        case "approve":
            await deciding.approve(visit.desk, visit.person, int(value))
        case "reject":
            await deciding.reject(visit.desk, visit.person, int(value))
        case "choose":
            await deciding.answer(visit.desk, visit.person, int(first), int(second))
        case "new" | "watch":
            await routine.open_new(visit, None if value == "-" else value, watcher=action == "watch")
        case _ if action in _REPLAYS:
            return await inbox.replay_all(visit, int(value), _REPLAYS[action])
        case "older_events":
            return await inbox.page(visit, int(first), int(second))
        case "new_ticket":
            await ticket.open_new(visit)
        case "move_ticket":
            return await ticket_command.move(visit, int(first), key=second)
        case "assign_ticket":
            return await ticket_command.assign(visit, int(first), second)
        case "column":
            key, _, before = second.partition(":")
            return await ticket_command.column(visit, first, key, int(before) if before else None)
        case "new_followup":
            await followup.open_form(visit, None if value == "-" else value)
        case "reading":
            return await followup_command.choose(visit, first, int(second))
        case "form":
            await visit.open_form((await replies.kept_draft(visit, value))["view"])
        case "confirm":
            return await replies.confirm(visit, value)
        case "save_draft":
            draft = await replies.kept_draft(visit, value)
            saving = (
                followup_command.choose(visit, value, draft["at"])
                if "wish" in draft
                else replies.save(visit, draft, value)
            )
            return await saving
        case "connect" | "edit_connection":
            await (connection.open_new if action == "connect" else connection.open_to_edit)(visit, value)
        case "disconnect":
            return await connections.remove(visit, value)
        case "hand_over":
            return await transfers.everything(visit, first, second)
        case "older_changes":
            return await audit.page(visit, int(first) if first else None, int(second))
        case "discard":
            return await replies.discard(visit, value)
        case "older":
            return await replies.run_history(visit, int(first) if first else None, int(second))
        case _ if action in PRESSES:
            return await PRESSES[action](visit, first, second)
        case _ if action in _BY_ID:
            return await _BY_ID[action](visit, int(value))
        case _:
            raise Refusal("That button is from another version of Watchbill, and does nothing now.")
    return None
