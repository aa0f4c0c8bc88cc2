"""People and places by name, for a reader outside Slack, to whom an ID or a token means nothing."""

import re
from collections.abc import Iterable, Mapping
from contextlib import suppress

from bot.slack.wording import listed
from playbooks.access import Directory, DirectoryDown, is_group, is_person
from store.places import THREAD, in_slack, shortened
from store.prose import Prose

_TOKEN = re.compile(
    r"<(?:(?:@|#|!subteam\^)(?P<id>[UWSCG][A-Z0-9]{1,20})|!(?P<everyone>here|channel|everyone))(?:\|[^<>\n]{0,100})?>"
)
# Each may cost a call to Slack, and outside text can hold any number.
_MOST_LOOKED_UP = 50


async def name_of(directory: Directory, place: str, *, even_private: bool = True) -> str:
    if not in_slack(place):
        return "the message's thread" if place == THREAD else shortened(place)
    is_channel, name = not is_person(place) and not is_group(place), place
    with suppress(DirectoryDown):  # a name is not worth holding up a message for
        if is_channel:
            if (channel := await directory.channel(place)) and (even_private or not channel.private):
                name = channel.name
        elif found := await (directory.person(place) if is_person(place) else directory.group(place)):
            name = found.name
    return f"{'#' if is_channel else '@'}{name}"


async def names_of(directory: Directory, places: Iterable[str], last: str = "and") -> str:
    return listed([await name_of(directory, place) for place in places], last)


async def names_in(directory: Directory, prose: Prose) -> dict[str, str]:
    """By ID. Only a template's author can have a private channel named."""
    written = (_TOKEN.fullmatch(prose.text, start, end) for start, end in prose.mentions)
    authored = dict.fromkeys(token["id"] for token in written if token and token["id"])
    others = dict.fromkeys(place for place, _ in _TOKEN.findall(prose.text) if place and place not in authored)
    return {
        place: await name_of(directory, place, even_private=place in authored)
        for place in [*authored, *list(others)[:_MOST_LOOKED_UP]]
    }


def with_names(text: str, names: Mapping[str, str]) -> str:
    return _TOKEN.sub(lambda token: names.get(token["id"], token[0]) if token["id"] else f"@{token['everyone']}", text)
