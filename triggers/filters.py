"""What a trigger lets through: its `filter`, and for a channel its pattern and its bots."""

from collections.abc import Sequence
from typing import Any

from playbooks import expressions
from playbooks.event_fields import fields_and_fault
from store.definition import ChannelTrigger, Definition
from store.events import Event
from triggers import patterns


def turned_away(expression: str | None, fields: dict[str, Any], fuel: int, fault: str | None = None) -> str | None:
    """Why the event does not pass, if it does not. `fault` is why its body could not be parsed."""
    if expression is None:
        return None
    holds, why_not = expressions.holds(expression, fields, fuel)
    if holds:
        return None
    return f"The filter was false. {fault}" if fault else why_not or "The filter was false."


def unmatched(rule: ChannelTrigger, text: str, bot: Sequence[str]) -> str | None:
    if bot and not (rule.bots is True or (rule.bots and set(rule.bots).intersection(bot))):
        return f"It is from a bot ({bot[0]}), which `bots` does not allow."
    if rule.matches and not patterns.found_in(rule.matches, text):
        return "It does not match the pattern."
    return None


def would_turn_away(definition: Definition, event: Event, fuel: int) -> str | None:
    """For an event that is stored already."""
    (fields, fault), channel = fields_and_fault(event), definition.channel
    if channel is None:
        return turned_away(definition.webhook.filter if definition.webhook else None, fields, fuel, fault)
    # Only one of a bot's IDs is stored, so a list of bots is given the benefit of the doubt.
    bot = [fields["bot"]] if fields["bot"] and not channel.bots else []
    return unmatched(channel, fields["text"], bot) or turned_away(channel.filter, fields, fuel)
