"""Users' Jinja expressions over an event's fields: filters, and the keys that group events."""

import hashlib
from typing import Any

from minijinja import TemplateError

from playbooks import jinja
from playbooks.template import FULL_FUEL, QUICK_FUEL, NeedsMoreFuel


class BadExpression(ValueError):
    pass


def _bare(source: str) -> str:
    return source.strip().removeprefix("{{").removesuffix("}}")


def check(source: str) -> set[str]:
    try:
        return jinja.environment(QUICK_FUEL).undeclared_variables_in_str("{{ " + _bare(source) + " }}")
    except TemplateError as error:
        raise BadExpression(jinja.in_words(error)) from None


def _value(source: str, fields: dict[str, Any], fuel: int) -> tuple[Any, str | None]:
    meter = jinja.Meter(fuel)
    try:
        values = {name: jinja.read_only(value, meter) for name, value in fields.items()}
        return jinja.environment(fuel, undefined_behavior="strict").eval_expr(_bare(source), **values), None
    except TemplateError as error:
        return None, jinja.in_words(error)
    except jinja.OutOfFuel:
        if fuel < FULL_FUEL:
            raise NeedsMoreFuel from None
        return None, "It does too much work."


def holds(source: str, fields: dict[str, Any], fuel: int = QUICK_FUEL) -> tuple[bool, str | None]:
    value, reason = _value(source, fields, fuel)
    return bool(value), reason


def key_of(source: str, fields: dict[str, Any], fuel: int = QUICK_FUEL) -> str | None:
    value, _ = _value(source, fields, fuel)
    return None if value in (None, "") else hashlib.sha256(str(value).encode()).hexdigest()[:32]
