"""Turns what a person types into what Slack sends on."""

import re

from bot.local.directory import Directory, User
from bot.local.reading import escape

SPECIAL = re.compile(
    r"""(?P<code>```.*?```|`[^`\n]+`)
      | (?P<url>\bhttps?://[^\s<>"“”`|]*[^\s<>"“”`|.,:;!?')\]])
      | (?P<email>(?<![\w.+-])[\w.+-]{1,64}@[\w-]+(?:\.[\w-]+)+)
      | (?<![\w&/])(?P<name>[@\#][\w-]+(?:\.[\w-]+)*)
      | [&<>]""",
    re.VERBOSE | re.DOTALL,
)


def encode(typed: str, author: User, directory: Directory) -> str:
    tokens = {f"@{name}": f"<!{name}>" for name in ("here", "channel", "everyone")}
    tokens |= {f"@{g.handle}": f"<!subteam^{g.id}|@{g.handle}>" for g in directory.groups.values()}
    tokens |= {f"@{u.name}": f"<@{u.id}|{u.name}>" for u in directory.users.values()}
    for channel in directory.channels.values():
        if directory.knows_of(author, channel):
            tokens[f"#{channel.name}"] = f"<#{channel.id}|{'' if channel.is_private else channel.name}>"

    def replace(found: re.Match[str]) -> str:
        text = escape(found[0])
        if found["url"]:
            return f"<{text}>"
        if found["email"]:
            return f"<mailto:{text}|{text}>"
        return tokens.get(text.lower(), text) if found["name"] else text

    return SPECIAL.sub(replace, typed)


def as_message(encoded: str) -> str:
    """Commands label the people that they mention. Messages do not."""
    return re.sub(r"<(@\w+)\|[^<>]*>", r"<\1>", encoded)
