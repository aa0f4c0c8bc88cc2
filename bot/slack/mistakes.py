"""The reply to a command that could not be carried out: the cause, what was typed, and a form of it that works."""

from bot.slack.api import Json
from bot.slack.blocks import Screen, actions, context, fenced, section, shown
from bot.slack.typed import decoded, with_names


def mistake(cause: str, command: str, typed: str, example: str | None = None, offer: Json | None = None) -> Screen:
    text = f":warning: {shown(cause)}"
    as_typed = f"{command} {with_names(decoded(typed[:5000]))}"
    works = [context(f"This works: `{example}`")] if example else []
    return Screen(text, [section(text), section(f"You typed:\n{fenced(as_typed, 2900)}"), *works, *actions([offer])])
