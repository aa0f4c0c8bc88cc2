"""Routines to start from. Each leaves out what only the person can pick: owner, destinations, channel, connections."""

from collections.abc import Mapping
from importlib.resources import files
from typing import Any

from bot.files import reading

_KEYS = (
    "email-digest",
    "webhook-alert",
    "alertmanager",
    "monday-report",
    "channel-triage",
    "refund",
    "dependency-sweep",
    "tech-debt",
    "bug-triage",
)


def starters() -> Mapping[str, dict[str, Any]]:
    """In the order to offer them. Each has a `name` and a `description`, and is the caller's to change."""
    folder = files("playbooks") / "starters"
    return {key: reading.read((folder / f"{key}.md").read_bytes(), {}).fields for key in _KEYS}
