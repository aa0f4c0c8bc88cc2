"""People, channels and user groups, and how Slack describes them."""

from dataclasses import dataclass, field
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

from bot.local import cast
from bot.local.errors import Json, NotPossible


@dataclass
class User:
    id: str
    name: str
    real_name: str = ""
    tz: str = "UTC"
    is_admin: bool = False
    is_restricted: bool = False
    is_bot: bool = False
    deleted: bool = False
    team_id: str = cast.TEAM

    @property
    def is_outsider(self) -> bool:
        return self.team_id != cast.TEAM

    @property
    def is_full_member(self) -> bool:
        return not (self.is_restricted or self.is_outsider)

    @property
    def bot_id(self) -> str:
        return "B" + self.id[1:]

    def describe(self, now: float, *, with_email: bool) -> Json:
        profile = {"display_name": self.name, "real_name": self.real_name or self.name}
        if with_email and not self.is_bot:
            profile["email"] = f"{self.name}@example.com"
        offset = datetime.fromtimestamp(now, ZoneInfo(self.tz)).utcoffset() or timedelta()
        return {
            "id": self.id,
            "team_id": self.team_id,
            "name": self.name,
            "real_name": profile["real_name"],
            "profile": profile,
            "tz": self.tz,
            "tz_offset": int(offset.total_seconds()),
            "deleted": self.deleted,
            "is_admin": self.is_admin,
            "is_owner": False,
            "is_primary_owner": False,
            "is_restricted": self.is_restricted,
            "is_ultra_restricted": False,
            "is_bot": self.is_bot,
        }


@dataclass
class Channel:
    id: str
    name: str
    members: set[str] = field(default_factory=set)
    topic: str = ""
    is_private: bool = False
    is_archived: bool = False
    is_im: bool = False

    @property
    def family(self) -> str:
        """The word for its kind in the names of scopes and events."""
        return "im" if self.is_im else "groups" if self.is_private else "channels"


@dataclass
class Group:
    id: str
    handle: str
    name: str = ""
    members: set[str] = field(default_factory=set)


def direct_channel(user: str) -> str:
    return "D" + user[1:]


@dataclass
class Directory:
    users: dict[str, User]
    channels: dict[str, Channel]
    groups: dict[str, Group]

    def conversation(self, key: str) -> Channel | None:
        """A channel by its id, or someone's direct messages with the bot by either their id or its own."""
        if key in self.channels:
            return self.channels[key]
        for user in self.users.values():
            if key in (user.id, direct_channel(user.id)):
                return Channel(direct_channel(user.id), user.name, {user.id, cast.BOT}, is_private=True, is_im=True)
        return None

    def conversations_of(self, user: str) -> list[Channel]:
        """What is in this person's sidebar."""
        joined = [channel for channel in self.channels.values() if user in channel.members]
        direct = self.conversation(user)
        return [*joined, direct] if direct else joined

    def knows_of(self, user: User, channel: Channel) -> bool:
        return user.id in channel.members or (user.is_full_member and not channel.is_private)

    def active(self, user: str) -> User:
        found = self.users.get(user)
        if found is None or found.deleted:
            raise NotPossible(f"{user} has no active account in this workspace.")
        return found

    def joined(self, user: User, key: str) -> Channel:
        channel = self.conversation(key)
        if channel is None or user.id not in channel.members:
            raise NotPossible(f"@{user.name} is not in {f'#{channel.name}' if channel else key}.")
        return channel

    def describe(self, channel: Channel) -> Json:
        if channel.is_im:
            person = next((member for member in channel.members if member != cast.BOT), cast.BOT)
            return {"id": channel.id, "is_im": True, "is_archived": False, "user": person}
        shared = any(self.users[member].is_outsider for member in channel.members if member in self.users)
        return {
            "id": channel.id,
            "name": channel.name,
            "is_channel": True,
            "is_im": False,
            "is_mpim": False,
            "is_private": channel.is_private,
            "is_archived": channel.is_archived,
            "is_general": channel.id == cast.GENERAL,
            "is_shared": shared,
            "is_ext_shared": shared,
            "is_member": cast.BOT in channel.members,
            "num_members": len(channel.members),
            "topic": {"value": channel.topic},
        }


def sample_directory() -> Directory:
    users = [
        User(cast.OLIVE, "olive", "Olive Virtanen", "Europe/Helsinki"),
        User(cast.DANA, "dana", "Dana Rao", "Asia/Kolkata"),
        User(cast.EVE, "eve", "Eve Carter", "America/New_York"),
        User(cast.ADA, "ada", "Ada Okafor", "Europe/London", is_admin=True),
        User(cast.GUS, "gus", "Gus Moreno", "Europe/Madrid", is_restricted=True),
        User(cast.XAVIER, "xavier", "Xavier Blanc", "Europe/Paris", team_id=cast.PARTNER_TEAM),
        User(cast.BOT, "watchbill", "Watchbill", is_bot=True),
    ]
    staff = {cast.OLIVE, cast.DANA, cast.EVE, cast.ADA}
    channels = [
        Channel(cast.GENERAL, "general", {*staff, cast.GUS, cast.BOT}, "News for the whole team"),
        Channel(cast.OPS, "ops", {*staff, cast.BOT}, "Deploys, alerts and who is on call"),
        Channel(cast.ENG, "eng", {*staff, cast.BOT}, "Building things"),
        Channel(cast.APPROVALS, "approvals", {*staff, cast.GUS, cast.XAVIER, cast.BOT}, "Shared with a partner"),
        Channel(cast.RANDOM, "random", set(staff), "Everything else"),
        Channel(cast.LEADS, "leads", {cast.OLIVE, cast.ADA, cast.BOT}, "Team leads only", is_private=True),
    ]
    finance = Group(cast.FINANCE, "finance", "Finance", {cast.DANA, cast.EVE})
    return Directory({u.id: u for u in users}, {c.id: c for c in channels}, {finance.id: finance})
