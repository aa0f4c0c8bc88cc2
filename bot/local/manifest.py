"""What the app's manifest asks for, which is all that the workspace grants."""

import re
from collections.abc import Mapping
from types import MappingProxyType
from typing import Any

from bot.local.errors import Json, Refusal
from bot.local.shapes import Misshapen, Rule, array, having, string

RESERVED_COMMANDS = frozenset(
    {
        *("/away", "/collapse", "/dnd", "/expand", "/feed", "/invite", "/join", "/kick", "/leave", "/me", "/msg"),
        *("/mute", "/open", "/pro", "/remind", "/search", "/shortcuts", "/shrug", "/status", "/topic", "/who"),
    }
)
EVENT_SCOPES = MappingProxyType(
    {
        "app_mention": "app_mentions:read",
        "message.channels": "channels:history",
        "message.groups": "groups:history",
        "message.im": "im:history",
    }
)


def _command_name(name: Any, path: str) -> None:
    if not isinstance(name, str) or not re.fullmatch(r"/[a-z0-9_-]{1,31}", name):
        raise Misshapen(path, f"{name!r} must be a slash and 1 to 31 lower-case letters, digits, - or _")
    if name in RESERVED_COMMANDS:
        raise Misshapen(path, f"{name} is one of Slack's own commands")


LIMITS: Rule = having(
    display_information=having(name=string(35), description=string(140, 0)),
    features=having(
        slash_commands=array(
            having(command=_command_name, description=string(2000), usage_hint=string(1000, 0)), 50, 0
        ),
        shortcuts=array(having(name=string(24), callback_id=string(255)), 10, 0),
    ),
)


class Manifest:
    def __init__(self, document: Mapping[str, Any]) -> None:
        try:
            LIMITS(dict(document), "manifest")
        except Misshapen as problem:
            raise Refusal("invalid_manifest", str(problem)) from None
        features = document.get("features", {})
        app_home = features.get("app_home", {})
        subscribed = document.get("settings", {}).get("event_subscriptions", {}).get("bot_events", [])
        self.commands: dict[str, Json] = {entry["command"]: entry for entry in features.get("slash_commands", [])}
        self.message_shortcuts: dict[str, str] = {
            entry["name"]: entry["callback_id"] for entry in features.get("shortcuts", []) if entry["type"] == "message"
        }
        self.scopes = frozenset(document.get("oauth_config", {}).get("scopes", {}).get("bot", []))
        self.events = frozenset(subscribed) - {name for name, scope in EVENT_SCOPES.items() if scope not in self.scopes}
        self.has_home_tab = bool(app_home.get("home_tab_enabled"))
        self.has_messages_tab = bool(app_home.get("messages_tab_enabled", True))
        self.takes_direct_messages = self.has_messages_tab and not app_home.get("messages_tab_read_only_enabled")

    def require(self, scope: str) -> None:
        if scope not in self.scopes:
            raise Refusal("missing_scope", scope)
