"""What each button does. A button holds only ids, so every press is checked afresh."""

from bot.actions import deciding
from bot.actions.desk import Refusal
from bot.slack import inbox, replies
from bot.slack.blocks import Screen
from bot.slack.form import decision, routine, secret
from bot.slack.visit import Visit

DECIDING = frozenset(("approve", "reject", "choose", "answer", "reword"))
"""For these, who the person is must be asked of Slack rather than remembered."""

_BY_ID = {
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
    "secret": secret.open_secret,
    "inbox": inbox.page,
    "event": inbox.event,
    "replay": inbox.replay,
    "answer": decision.open_answer,
    "reword": decision.open_rewording,
}
# The card stays where it is, and these answer below it.
BESIDE_THE_CARD = frozenset(("run", "test", "history", "cancel", "inbox"))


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
        case "replay_paused" | "replay_failed":
            return await inbox.replay_all(visit, int(value), "paused" if action == "replay_paused" else "failed")
        case "older_events":
            return await inbox.page(visit, int(first), int(second))
        case "confirm":
            return await replies.confirm(visit, value)
        case "discard":
            return await replies.discard(visit, value)
        case "older":
            return await replies.run_history(visit, int(first) if first else None, int(second))
        case _ if action in _BY_ID:
            return await _BY_ID[action](visit, int(value))
        case _:
            raise Refusal("That button is from another version of Watchbill, and does nothing now.")
    return None
