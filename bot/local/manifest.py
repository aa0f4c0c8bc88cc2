"""What the app's manifest asks for, which is all that the workspace grants."""

from collections.abc import Mapping
from typing import Any

from bot.local.errors import Json, Refusal


class Manifest:
    def __init__(self, document: Mapping[str, Any]) -> None:
        features = document.get("features", {})
        settings = document.get("settings", {})
        app_home = features.get("app_home", {})
        self.commands: dict[str, Json] = {entry["command"]: entry for entry in features.get("slash_commands", [])}
        self.message_shortcuts: dict[str, str] = {
            entry["name"]: entry["callback_id"] for entry in features.get("shortcuts", []) if entry["type"] == "message"
        }
        self.scopes = frozenset(document.get("oauth_config", {}).get("scopes", {}).get("bot", []))
        self.events = frozenset(settings.get("event_subscriptions", {}).get("bot_events", []))
        self.has_home_tab = bool(app_home.get("home_tab_enabled"))
        self.has_messages_tab = bool(app_home.get("messages_tab_enabled", True))

    def require(self, scope: str) -> None:
        if scope not in self.scopes:
            raise Refusal("missing_scope", scope)
