"""What people have said in Slack, as runs read it."""

import re
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from playbooks.access import Channel, Directory, Person

_NAMED = re.compile(r"<#([CG][A-Z0-9]{6,20})[|>]|\b([CG][A-Z0-9]{6,20})\b|(?<![\w/&<#])(#[\w-]{1,80})")
_MOST_NAMES = 200


class Unreadable(Exception):
    """The bot is not let in. The message says what to do."""


@dataclass(frozen=True, slots=True)
class Said:
    ts: str
    thread_ts: str | None
    text: str
    link: str
    author: Person | None
    """None for a bot."""
    own: bool
    message: tuple[int, int] | None
    """For one of ours: its number in the outbox, and when that was written."""


class History(NamedTuple):
    said: list[Said]
    searched_back_to: float | None
    """Replies under messages from before then are left out. None if the whole channel was searched."""


class Transcripts(Protocol):
    """Both give the oldest first."""

    async def channel(self, channel: str, since: float, most: int) -> History:
        """The newest, with the replies to them."""

    async def thread(self, place: str, ts: str) -> list[Said]: ...


async def channels_named_in(directory: Directory, text: str) -> list[Channel]:
    references = dict.fromkeys("".join(groups) for groups in _NAMED.findall(text))
    # A word in capitals is no ID, and each would cost a request.
    likely = [each for each in references if not each.isalpha() or f"<#{each}" in text or len(each) >= 9]
    found = [await directory.channel(each) for each in likely[:_MOST_NAMES]]
    return list({channel.id: channel for channel in found if channel}.values())
