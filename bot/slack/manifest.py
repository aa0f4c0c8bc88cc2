"""The Slack app's manifest. It asks for no scope that the bot does not use."""

import json
from typing import Any
from urllib.parse import quote

_SCOPES = (
    *("commands", "app_mentions:read", "chat:write", "files:write", "im:write"),
    # To know who may do what.
    *("users:read", "usergroups:read", "channels:read", "groups:read", "mpim:read"),
    # To hear messages, and to find out whether a post arrived when Slack did not say.
    *("channels:history", "groups:history", "im:history"),
)


_COMMANDS = {
    "routine": (
        "Create and manage routines",
        "new | list | history | connect | show, edit, run, test, pause, resume, inbox NAME",
    ),
    "watch": ("Be told when a page says something", 'URL [contains "…"] [every 5m] [to #channel] | list'),
    "followup": ("Come back to something later", "tomorrow 9am: check the deploy | list | cancel ID"),
    "ticket": ("Tickets and their board", "new TITLE | board | show, start, move, assign TICKET"),
}
_SHORTCUTS = {
    "follow_up": ("Follow up", "Be reminded in this thread"),
    "make_ticket": ("Make a ticket", "From this message"),
}
_EVENTS = ["app_home_opened", "app_mention", "message.channels", "message.groups", "message.im", "user_change"]


def app_manifest(prefix: str, public_url: str | None) -> dict[str, Any]:
    """With no URL, it is for Socket Mode."""
    events_url = public_url and f"{public_url}/slack/events"
    commands = [
        {"command": f"/{prefix}{name}", "description": description, "usage_hint": hint, "should_escape": True}
        | ({"url": events_url} if events_url else {})
        for name, (description, hint) in _COMMANDS.items()
    ]
    requests = {"request_url": events_url} if events_url else {}
    return {
        "display_information": {
            "name": "Watchbill",
            "description": "Unattended work with nothing lost, nothing silent and a person in charge",
            "background_color": "#12324a",
        },
        "features": {
            "bot_user": {"display_name": "watchbill", "always_online": True},
            "app_home": {
                "home_tab_enabled": True,
                "messages_tab_enabled": True,
                "messages_tab_read_only_enabled": False,
            },
            "slash_commands": commands,
            "shortcuts": [
                {"type": "message", "callback_id": key, "name": name, "description": description}
                for key, (name, description) in _SHORTCUTS.items()
            ],
        },
        "oauth_config": {"scopes": {"bot": list(_SCOPES)}},
        "settings": {
            "socket_mode_enabled": not events_url,
            "token_rotation_enabled": False,
            "interactivity": {"is_enabled": True, **requests},
            "event_subscriptions": {"bot_events": _EVENTS, **requests},
        },
    }


def creation_link(manifest: dict[str, Any]) -> str:
    compact = json.dumps(manifest, separators=(",", ":"))
    return f"https://api.slack.com/apps?new_app=1&manifest_json={quote(compact, safe='')}"
