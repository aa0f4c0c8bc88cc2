"""The reply to a command that could not be carried out: the cause, what was typed, and a form of it that works."""

import logging
import re

from bot.actions.desk import Refusal
from bot.slack.api import Json
from bot.slack.blocks import Screen, actions, context, fenced, section, shown
from bot.slack.typed import decoded, names_in, with_names
from playbooks.access import DirectoryDown
from store.batcher import Unavailable

log = logging.getLogger(__name__)

_NAMELESS = re.compile(r"<([@#]|!subteam\^)([A-Z0-9]+)\|?>")
_UNNAMED = {"@": "@someone", "#": "#private-channel", "!subteam^": "@group"}


def mistake(cause: str, command: str, typed: str, example: str | None = None, offer: Json | None = None) -> Screen:
    line = decoded(typed[:5000])
    names = names_in(line)
    text = f":warning: {shown(_named(cause, names))}"
    as_typed = f"{command} {_named(line, names)}".lstrip()
    works = [context(f"This works: `{example}`")] if example else []
    return Screen(text, [section(text), section(f"You typed:\n{fenced(as_typed, 2900)}"), *works, *actions([offer])])


def _named(text: str, names: dict[str, str]) -> str:
    """Slack sends a private channel without its name."""
    return _NAMELESS.sub(lambda found: names.get(f"<{found[1]}{found[2]}>", _UNNAMED[found[1]]), with_names(text))


def cause_of(error: Exception) -> str:
    if isinstance(error, Refusal | DirectoryDown):
        return str(error)
    if isinstance(error, Unavailable):
        return "Watchbill's database is unavailable, so that may not have been done. Check, and try again shortly."
    log.error("a request from Slack failed", exc_info=error)
    return "Watchbill hit an error of its own, so that may not have been done. The operator's log has it."
