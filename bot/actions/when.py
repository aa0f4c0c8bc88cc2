"""A trigger in words."""

from store.definition import ChannelTrigger, Check, Definition, Webhook
from triggers.senders import SENDERS
from triggers.timetable import read_schedule

_CHECKS = {
    "changes": "changes",
    "contains": "contains",
    "lacks": "lacks",
    "matches": "matches",
    "lacks_matching": "has nothing that matches",
    "means": "means",
}


def when_in_words(definition: Definition, *, whole_url: bool) -> str:
    """A channel is written as Slack's token for it. A URL's query may hold a key, so not everyone gets it."""
    if definition.schedule:
        return read_schedule(definition.schedule, definition.timezone).words
    if definition.webhook:
        return _webhook(definition.webhook)
    if definition.channel:
        return _channel(definition.channel)
    return _condition(definition.condition, whole_url) if definition.condition else "On demand"


def _webhook(rule: Webhook) -> str:
    words = (
        "On each webhook request" if rule.sender == "token" else f"On each request from {SENDERS[rule.sender].title}"
    )
    words += f" if {rule.filter}" if rule.filter else ""
    words += f", once {rule.debounce} has passed with no other" if rule.debounce else ""
    return words + (f" of the same {rule.debounce_key}" if rule.debounce_key else "")


def _channel(rule: ChannelTrigger) -> str:
    words = f"On each message in <#{rule.source}>"
    words += f" matching “{rule.matches}”" if rule.matches else ""
    words += f" if {rule.filter}" if rule.filter else ""
    bots = rule.bots
    return words + ("" if not bots else ", from bots too" if bots is True else f", from the bots {', '.join(bots)} too")


def _condition(check: Check, whole_url: bool) -> str:
    url = check.url if whole_url or "?" not in check.url else check.url.partition("?")[0] + "?…"
    words = f"{'The first time that' if check.once else 'When'} {url} {_CHECKS[check.kind]}"
    words += f" “{check.phrase}”" if check.phrase else ""
    words += f" in “{check.select}”" if check.select else ""
    return f"{words}, checked every {check.every}"
