"""Fields by their dotted paths, such as `webhook.filter`."""

from collections.abc import Mapping
from typing import Any


def flat(fields: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """An empty object is a value, since `webhook: {}` says something."""
    found: dict[str, Any] = {}
    for key, value in fields.items():
        found |= flat(value, f"{prefix}{key}.") if isinstance(value, Mapping) and value else {prefix + key: value}
    return found


def value_at(fields: Any, path: str) -> Any:
    for key in path.split("."):
        fields = fields.get(key) if isinstance(fields, Mapping) else None
    return fields


def changed(fields: Mapping[str, Any], path: str, value: Any) -> dict[str, Any]:
    """A copy with that value, or without the field if it is None. The object that holds it must be there."""
    key, _, rest = path.partition(".")
    new = changed(fields[key], rest, value) if rest else value
    return {**fields, key: new} if new is not None else {name: each for name, each in fields.items() if name != key}
