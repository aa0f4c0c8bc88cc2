"""Everything that one open page shows, as JSON."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from bot.local import cast
from bot.local.commonmark import syntax_tree
from bot.local.composer import BUILT_IN_COMMANDS
from bot.local.directory import Channel, User
from bot.local.errors import Json
from bot.local.messages import Message
from bot.local.team import Team
from bot.local.views import View

UNREAD_COUNTED = 100


@dataclass(frozen=True)
class Viewpoint:
    """Whose eyes, and where they are looking."""

    user: str
    channel: str | None
    thread: str | None
    limit: int
    is_visible: bool

    @classmethod
    def parse(cls, sent: Json) -> "Viewpoint":
        channel, thread = (str(sent[key]) if sent.get(key) else None for key in ("channel", "thread"))
        return cls(str(sent["user"]), channel, thread, max(1, int(sent["limit"])), bool(sent.get("visible")))


class Screen:
    """One for each open page. It remembers which messages the page holds, and sends only their stubs again."""

    def __init__(self, team: Team, suggestions: Sequence[str]) -> None:
        self._team = team
        self._suggestions = list(suggestions)
        self._sent: set[tuple[str, str | None]] = set()
        self._pings: dict[str, set[str]] = {}
        self._place: tuple[str, str | None] | None = None
        self._new: set[str] = set()

    def draw(self, viewpoint: Viewpoint) -> Json:
        team, directory = self._team, self._team.directory
        me = directory.users.get(viewpoint.user) or directory.users[cast.OLIVE]
        joined = directory.conversations_of(me.id)
        current = next((channel for channel in joined if channel.id == viewpoint.channel), None)
        self._read(me, current, viewpoint)
        mentions = self._mentions()
        home = team.views.homes.get(me.id)
        return {
            "me": me.id,
            "bot": cast.BOT,
            "users": [_user(user, mentions[user.id]) for user in directory.users.values()],
            "groups": [{"id": g.id, "handle": g.handle, "name": g.name} for g in directory.groups.values()],
            "channels": [
                self._channel(channel, me, mentions[me.id])
                for channel in [*directory.channels.values(), joined[-1]]
                if directory.knows_of(me, channel)
            ],
            "commands": self._commands(me),
            "shortcuts": [] if me.is_outsider else list(team.manifest.message_shortcuts),
            "suggestions": self._suggestions,
            "has_home_tab": team.manifest.has_home_tab,
            "home": _view(home) if home else None,
            "modals": [_view(view) for view in team.views.stacks[me.id]],
            "channel": viewpoint.channel,
            "thread": viewpoint.thread,
            **self._conversation(team.history.visible(current.id, me.id) if current else [], viewpoint),
        }

    def _read(self, me: User, current: Channel | None, viewpoint: Viewpoint) -> None:
        """What was unread on arrival stays marked as new until the person leaves."""
        history, place = self._team.history, (me.id, viewpoint.channel)
        arrived, self._place = place != self._place, place
        if arrived:
            self._new = set()
        if current is None:
            return
        was_watching = viewpoint.is_visible and not arrived
        # A reply is out of sight even for someone who is watching the channel.
        self._new |= {m.ts for m in history.unread(me.id, current.id) if not (was_watching and m.is_in_channel_view)}
        if viewpoint.thread:
            self._new -= {m.ts for m in history.visible(current.id, me.id) if m.thread_ts == viewpoint.thread}
        if viewpoint.is_visible:
            history.mark_read(me.id, current.id)

    def _channel(self, channel: Channel, me: User, mentions: list[Message]) -> Json:
        return self._team.directory.describe(channel) | {
            "members": sorted(channel.members),
            "unread": len(self._team.history.unread(me.id, channel.id)) if me.id in channel.members else 0,
            "mentions": sum(message.channel == channel.id for message in mentions),
        }

    def _commands(self, me: User) -> list[Json]:
        if me.is_outsider:
            return []
        built_in = [{"command": n, "description": d, "usage_hint": "@name"} for n, d in BUILT_IN_COMMANDS.items()]
        return [*self._team.manifest.commands.values(), *built_in]

    def _conversation(self, everything: list[Message], viewpoint: Viewpoint) -> Json:
        known = {message.ts for message in everything}
        replies = defaultdict(list)
        for message in everything:
            if not message.only_for:
                replies[message.thread_ts].append(message)
        # A reply whose parent is gone has nowhere else to be seen.
        top_level = [m for m in everything if m.is_in_channel_view or m.thread_ts not in known]
        shown = top_level[-viewpoint.limit :]
        thread = [m for m in everything if viewpoint.thread in (m.ts, m.thread_ts)] if viewpoint.thread else []
        held, self._sent = self._sent, {(message.ts, message.edited) for message in shown + thread}
        return {
            "contents": {m.ts: _content(m) for m in shown + thread if (m.ts, m.edited) not in held},
            "messages": [
                {"ts": m.ts, "is_new": m.ts in self._new, "replies": _summary(replies[m.ts], self._new)} for m in shown
            ],
            "thread_messages": [{"ts": message.ts} for message in thread],
            "has_earlier": len(top_level) > len(shown),
        }

    def _mentions(self) -> dict[str, list[Message]]:
        """For each person, the unread messages that call for them."""
        directory, earlier = self._team.directory, self._pings
        self._pings = {}
        mentions: dict[str, list[Message]] = defaultdict(list)
        for user in directory.users.values():
            if user.is_bot:
                continue
            names = {user.id, "here", "channel", "everyone"}
            names |= {group.id for group in directory.groups.values() if user.id in group.members}
            for channel in directory.conversations_of(user.id):
                for message in self._team.history.unread(user.id, channel.id)[-UNREAD_COUNTED:]:
                    if message.ts not in earlier:
                        earlier[message.ts] = message.pings
                    self._pings[message.ts] = earlier[message.ts]
                    if channel.is_im or names & earlier[message.ts]:
                        mentions[user.id].append(message)
        return mentions


def _user(user: User, mentions: list[Message]) -> Json:
    roles = {"App": user.is_bot, "External": user.is_outsider, "Guest": user.is_restricted, "Admin": user.is_admin}
    return {
        "id": user.id,
        "name": user.name,
        "real_name": user.real_name or user.name,
        "tz": user.tz,
        "role": next((role for role, applies in roles.items() if applies), "Member"),
        "is_bot": user.is_bot,
        "deleted": user.deleted,
        "waiting": len(mentions),
        "waiting_at": _address(max(mentions, key=lambda message: message.ts)) if mentions else None,
    }


def _address(message: Message) -> str:
    return message.channel if message.is_in_channel_view else f"{message.channel}/{message.thread_ts}"


def _summary(replies: list[Message], new: set[str]) -> Json | None:
    if not replies:
        return None
    return {
        "count": len(replies),
        "new": sum(reply.ts in new for reply in replies),
        "latest": replies[-1].ts,
        "users": list(dict.fromkeys(reply.user for reply in replies))[:4],
    }


def _content(message: Message) -> Json:
    return {
        "ts": message.ts,
        "channel": message.channel,
        "thread_ts": message.thread_ts,
        "user": message.user,
        "text": message.text,
        "is_mrkdwn": message.body.get("mrkdwn") is not False,
        "blocks": [b | {"tree": syntax_tree(b["text"])} if b["type"] == "markdown" else b for b in message.blocks],
        "files": [file.describe() for file in message.files],
        "is_ephemeral": message.only_for is not None,
        "subtype": message.body.get("subtype"),
        "edited": message.edited,
    }


def _view(view: View) -> Json:
    values: Json = defaultdict(dict)
    for (block_id, action_id), value in view.held.items():
        values[block_id][action_id] = value
    labels: Json = {key: view.body[key]["text"] for key in ("title", "submit", "close") if key in view.body}
    return {"id": view.id, "blocks": view.blocks, "values": values, "errors": view.errors, **labels}
