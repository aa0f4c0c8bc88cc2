"""A trigger's `filter`."""

from typing import Any

from playbooks import expressions


def turned_away(expression: str | None, fields: dict[str, Any], fuel: int) -> str | None:
    """Why the event does not pass, if it does not."""
    if expression is None:
        return None
    holds, why_not = expressions.holds(expression, fields, fuel)
    return None if holds else why_not or "The filter was false."
