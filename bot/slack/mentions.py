"""The mentions that a template's author wrote: as tokens that ping, or as names that do not."""

import re
from contextlib import suppress

from bot.slack.markup import JOINER, escape
from bot.slack.wording import mention
from playbooks.access import AmbiguousName, Directory, DirectoryDown, is_group, is_person
from store.prose import Prose

_TOKEN = re.compile(r"<(?:@|#|!subteam\^)([UWSCG][A-Z0-9]+)(?:\|[^>]*)?>")
_EVERYONE = re.compile(r"(?:<!|@)(here|channel|everyone)(?:(?:\|[^>]*)?>)?")


def _authored(prose: Prose | None) -> set[str]:
    return {prose.text[start:end] for start, end in prose.mentions} if prose else set()


async def live(directory: Directory, prose: Prose | None, *, patient: bool) -> dict[str, str]:
    """Unless `patient`, a name that Slack cannot be asked about stays text, rather than hold up its result."""
    tokens = {}
    for written in _authored(prose):
        if everyone := _EVERYONE.fullmatch(written):
            tokens[written] = f"<!{everyone[1]}>"
        elif token := _TOKEN.fullmatch(written):
            tokens[written] = mention(token[1])
        elif written[0] == "@":
            # One that two people share stays text too, which beats pinging the wrong one.
            with suppress(AmbiguousName, *(() if patient else (DirectoryDown,))):
                if found := await directory.group(written) or await directory.person(written):
                    tokens[written] = mention(found.id)
    return tokens


async def quiet(directory: Directory, prose: Prose | None) -> dict[str, str]:
    """For a result that is shown before it is sent."""
    names = {}
    for written in _authored(prose):
        if everyone := _EVERYONE.fullmatch(written):
            names[written] = f"@{JOINER}{everyone[1]}"
        elif token := _TOKEN.fullmatch(written):
            names[written] = await name_of(directory, token[1])
    return names


async def name_of(directory: Directory, reference: str) -> str:
    if not is_person(reference) and not is_group(reference):
        return mention(reference)  # only people and groups can be pinged
    name = reference
    with suppress(DirectoryDown):
        if found := await (directory.person(reference) if is_person(reference) else directory.group(reference)):
            name = found.name
    # People choose their own names, which may be `here` or hold a link.
    return "@" + JOINER * bool(_EVERYONE.match(f"@{name.lower()}")) + escape(name).replace("]", "]" + JOINER)
