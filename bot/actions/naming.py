"""Puts names to the mentions in a message. Slack does so only in a slash command."""

import re
from contextlib import suppress

from playbooks.access import Directory, DirectoryDown

_NAMELESS = re.compile(r"<([@#]|!subteam\^)([A-Z0-9]{7,21})\|?>")
_NOT_IN_A_LABEL = re.compile(r"[^\w .'-]")
_MOST_LOOKED_UP = 25


async def labelled(directory: Directory, text: str) -> str:
    """`<@U1>` becomes `<@U1|dana>`. A private channel's name is not everyone's to know."""
    with suppress(DirectoryDown):
        for token in list({found[0]: found for found in _NAMELESS.finditer(text)}.values())[:_MOST_LOOKED_UP]:
            if name := _NOT_IN_A_LABEL.sub("", await _name_of(directory, token[1], token[2]))[:80]:
                text = text.replace(token[0], f"<{token[1]}{token[2]}|{name}>")
    return text


async def _name_of(directory: Directory, sign: str, reference: str) -> str:
    if sign == "#":
        channel = await directory.channel(reference)
        return channel.name if channel and not channel.private else ""
    found = await (directory.person(reference) if sign == "@" else directory.group(reference))
    return found.name if found else ""
