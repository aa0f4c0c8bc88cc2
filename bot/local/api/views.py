"""views.*"""

from bot.local.api.arguments import Method, named_user, required
from bot.local.errors import Json, Refusal
from bot.local.team import Team


class ViewMethods:
    def __init__(self, team: Team) -> None:
        self._team = team

    def methods(self) -> dict[str, Method]:
        return {
            "views.open": self._open,
            "views.push": self._push,
            "views.update": self._update,
            "views.publish": self._publish,
        }

    def _open(self, args: Json) -> Json:
        origin = self._team.triggers.redeem(str(required(args, "trigger_id")))
        return {"view": self._team.views.open(origin.user, required(args, "view"), origin.channel).describe()}

    def _push(self, args: Json) -> Json:
        origin = self._team.triggers.redeem(str(required(args, "trigger_id")))
        return {"view": self._team.views.push(origin.user, required(args, "view")).describe()}

    def _update(self, args: Json) -> Json:
        view = self._team.views.find(args.get("view_id"), args.get("external_id"))
        if view is None:
            raise Refusal("not_found", "no such view is open")
        return {"view": self._team.views.update(view, required(args, "view"), args.get("hash")).describe()}

    def _publish(self, args: Json) -> Json:
        if not self._team.manifest.has_home_tab:
            raise Refusal("not_enabled", "the manifest does not enable the Home tab")
        user = named_user(self._team, required(args, "user_id"))
        return {"view": self._team.views.publish(user.id, required(args, "view"), args.get("hash")).describe()}
