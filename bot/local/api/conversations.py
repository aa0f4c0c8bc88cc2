"""conversations.* and users.conversations"""

from collections import defaultdict
from decimal import Decimal, InvalidOperation
from types import MappingProxyType

from bot.local import cast
from bot.local.api.arguments import Method, named_channel, named_user, page, require_membership, required
from bot.local.directory import Channel, direct_channel
from bot.local.errors import Json, Refusal
from bot.local.messages import Message, is_set
from bot.local.team import Team

FAMILIES = MappingProxyType({"public_channel": "channels", "private_channel": "groups", "im": "im", "mpim": "mpim"})


class ConversationMethods:
    def __init__(self, team: Team) -> None:
        self._team = team

    def methods(self) -> dict[str, Method]:
        return {
            "conversations.list": self._list,
            "conversations.info": self._info,
            "conversations.members": self._members,
            "conversations.open": self._open,
            "conversations.history": self._history,
            "conversations.replies": self._replies,
            "users.conversations": self._of_user,
        }

    def _list(self, args: Json, member: str | None = None) -> Json:
        directory = self._team.directory
        types = [name.strip() for name in str(args.get("types") or "public_channel").split(",")]
        if not set(types) <= set(FAMILIES):
            raise Refusal("invalid_types", str(args["types"]))
        families = [FAMILIES[name] for name in types]
        for family in families:
            self._team.manifest.require(f"{family}:read")
        direct = [directory.conversation(user) for user in directory.users if user != cast.BOT]
        found = [
            channel
            for channel in [*directory.channels.values(), *filter(None, direct)]
            if channel.family in families
            and directory.knows_of(directory.users[cast.BOT], channel)
            and (member is None or member in channel.members)
            and not (channel.is_archived and is_set(args.get("exclude_archived")))
        ]
        channels, more = page(args, found, lambda channel: channel.id)
        return {"channels": [directory.describe(channel) for channel in channels], **more}

    def _of_user(self, args: Json) -> Json:
        return self._list(args, named_user(self._team, args.get("user") or cast.BOT).id)

    def _info(self, args: Json) -> Json:
        return {"channel": self._team.directory.describe(self._channel(args, "read"))}

    def _members(self, args: Json) -> Json:
        members, more = page(args, sorted(self._channel(args, "read").members), str)
        return {"members": members, **more}

    def _open(self, args: Json) -> Json:
        self._team.manifest.require("im:write")
        user = named_user(self._team, required(args, "users"))
        if user.deleted or user.is_bot:
            raise Refusal("user_disabled" if user.deleted else "cannot_dm_bot", user.id)
        return {"channel": {"id": direct_channel(user.id)}}

    def _history(self, args: Json) -> Json:
        messages = self._readable(args)
        return self._page(args, [message for message in reversed(messages) if message.is_in_channel_view], messages)

    def _replies(self, args: Json) -> Json:
        messages = self._readable(args)
        named = next((message for message in messages if message.ts == args.get("ts")), None)
        if named is None:
            raise Refusal("thread_not_found", str(args.get("ts")))
        thread = [message for message in messages if named.ts in (message.ts, message.thread_ts)]
        return self._page(args, thread, messages, always=named)

    def _channel(self, args: Json, access: str) -> Channel:
        channel = named_channel(self._team, args.get("channel"))
        self._team.manifest.require(f"{channel.family}:{access}")
        return channel

    def _readable(self, args: Json) -> list[Message]:
        channel = self._channel(args, "history")
        require_membership(channel)
        return self._team.history.visible(channel.id)

    def _page(
        self, args: Json, wanted: list[Message], everything: list[Message], always: Message | None = None
    ) -> Json:
        oldest, latest = _bound(args, "oldest", "0"), _bound(args, "latest", "Infinity")
        edges = (oldest, latest) if is_set(args.get("inclusive")) else ()
        in_range = [m for m in wanted if m is always or oldest < Decimal(m.ts) < latest or Decimal(m.ts) in edges]
        messages, more = page(args, in_range, lambda message: message.ts)
        replies = defaultdict(list)
        for message in everything:
            replies[message.thread_ts].append(message.ts)
        described = []
        for message in messages:
            entry = message.describe(with_metadata=is_set(args.get("include_all_metadata")))
            if thread := replies.get(message.ts):
                entry |= {"thread_ts": message.ts, "reply_count": len(thread), "latest_reply": thread[-1]}
            described.append(entry)
        return {"messages": described, "has_more": bool(more["response_metadata"]["next_cursor"]), **more}


def _bound(args: Json, name: str, default: str) -> Decimal:
    try:
        bound = Decimal(str(args.get(name) or default))
    except InvalidOperation:
        bound = Decimal("NaN")
    if bound.is_nan():
        raise Refusal(f"invalid_ts_{name}", str(args[name]))
    return bound
