"""auth.test, users.* and usergroups.*"""

from bot.local import cast
from bot.local.api.arguments import Method, named_user, page
from bot.local.directory import User
from bot.local.errors import Json, Refusal
from bot.local.messages import is_set
from bot.local.team import Team


class UserMethods:
    def __init__(self, team: Team) -> None:
        self._team = team

    def methods(self) -> dict[str, Method]:
        return {
            "auth.test": self._identify,
            "users.info": self._info,
            "users.list": self._list,
            "usergroups.list": self._groups,
            "usergroups.users.list": self._group_members,
        }

    def _identify(self, args: Json) -> Json:
        bot = self._team.directory.users[cast.BOT]
        return {
            "url": self._team.base_url + "/",
            "team": "Local workspace",
            "team_id": cast.TEAM,
            "user": bot.name,
            "user_id": bot.id,
            "bot_id": bot.bot_id,
            "is_enterprise_install": False,
        }

    def _info(self, args: Json) -> Json:
        self._team.manifest.require("users:read")
        return {"user": self._describe(named_user(self._team, args.get("user")))}

    def _list(self, args: Json) -> Json:
        self._team.manifest.require("users:read")
        own = [user for user in self._team.directory.users.values() if not user.is_outsider]
        users, more = page(args, own, lambda user: user.id)
        return {"members": [self._describe(user) for user in users], **more}

    def _groups(self, args: Json) -> Json:
        self._team.manifest.require("usergroups:read")
        groups = [
            {"id": group.id, "team_id": cast.TEAM, "handle": group.handle, "name": group.name, "date_delete": 0}
            | ({"users": sorted(group.members)} if is_set(args.get("include_users")) else {})
            for group in self._team.directory.groups.values()
        ]
        return {"usergroups": groups}

    def _group_members(self, args: Json) -> Json:
        self._team.manifest.require("usergroups:read")
        group = self._team.directory.groups.get(str(args.get("usergroup")))
        if group is None:
            raise Refusal("no_such_subteam", str(args.get("usergroup")))
        return {"users": sorted(group.members)}

    def _describe(self, user: User) -> Json:
        return user.describe(self._team.clock(), with_email="users:read.email" in self._team.manifest.scopes)
