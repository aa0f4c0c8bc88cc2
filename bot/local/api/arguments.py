"""Reading the arguments that many methods share."""

import base64
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from bot.local import cast
from bot.local.directory import Channel, User
from bot.local.errors import Json, Refusal
from bot.local.team import Team

T = TypeVar("T")
Method = Callable[[Json], Json]


def required(args: Json, name: str) -> Any:
    if args.get(name) in (None, ""):
        raise Refusal("invalid_arguments", f"missing required field: {name}")
    return args[name]


def named_user(team: Team, key: Any) -> User:
    user = team.directory.users.get(str(key))
    if user is None:
        raise Refusal("user_not_found", str(key))
    return user


def named_channel(team: Team, key: Any) -> Channel:
    """By its own id. To the bot, a private channel that it is not in does not exist."""
    channel = team.directory.conversation(str(key))
    if channel is None or channel.id != key or (channel.is_private and cast.BOT not in channel.members):
        raise Refusal("channel_not_found", str(key))
    return channel


def require_membership(channel: Channel) -> None:
    if cast.BOT not in channel.members:
        raise Refusal("not_in_channel", channel.id)


def require_unarchived(channel: Channel) -> None:
    if channel.is_archived:
        raise Refusal("is_archived", channel.id)


def page(args: Json, items: Sequence[T], key: Callable[[T], str], *, most: int = 999) -> tuple[Sequence[T], Json]:
    """One page, and the metadata that leads to the next. A cursor names an item, so new ones do not shift it."""
    try:
        limit = min(max(int(args.get("limit") or 0), 0) or 100, most)
    except ValueError:
        raise Refusal("invalid_limit", str(args["limit"])) from None
    start = 0
    if args.get("cursor"):
        try:
            start = [key(item) for item in items].index(base64.urlsafe_b64decode(args["cursor"]).decode())
        except ValueError:
            raise Refusal("invalid_cursor", str(args["cursor"])) from None
    end = start + limit
    cursor = base64.urlsafe_b64encode(key(items[end]).encode()).decode() if end < len(items) else ""
    return items[start:end], {"response_metadata": {"next_cursor": cursor}}
