"""How a pending follow-up is shown."""

from bot.slack.api import Json
from bot.slack.blocks import button, section, shown
from bot.slack.wording import countdown, moment
from store.followups import FollowUp


def purpose(followup: FollowUp, most: int) -> str:
    message = shown(" ".join(followup.quiet_message[: most * 2].split()), most)
    what = {"remind": ":bell: {}", "wake": ":arrow_forward: Wake: {}", "move": ":fast_forward: Move to {}"}[
        followup.action
    ]
    return what.format(message) + (" (unless done)" if followup.unless_done else "")


def row(followup: FollowUp) -> Json:
    parts = [
        f"{moment(followup.at)}, {countdown(followup.at)}",
        f"T-{followup.ticket_id}" if followup.ticket_id else None,
        f"scheduled by {shown(followup.made_by)}" if followup.made_by else None,
    ]
    text = f"*{followup.handle}*  {purpose(followup, 300)}\n{'  ·  '.join(filter(None, parts))}"
    return section(text, button("Cancel", "drop_followup", followup.id))
