"""A script's call, as the named arguments that a tool takes."""

from collections.abc import Mapping
from typing import Any

from playbooks.sandbox.script import BadCall


def named(
    tools: Mapping[str, tuple[str, ...]], name: str, positional: list[Any], keywords: dict[str, Any]
) -> dict[str, Any]:
    if name not in tools:
        raise BadCall(f"There is no tool called {name[:100]}.")
    parameters, given = tools[name], list(positional)
    while given and given[-1] is None:
        given.pop()
    if not parameters:
        if len(given) > 1 or (given and not isinstance(given[0], dict)):
            raise BadCall(f"{name} takes its arguments by name, in one object.")
        arguments = dict(given[0]) if given else {}
    elif len(given) > len(parameters):
        raise BadCall(f"{name}({', '.join(parameters)}) was given {len(given)} arguments.")
    else:
        # JavaScript has no other way to skip a parameter.
        arguments = {key: value for key, value in zip(parameters, given, strict=False) if value is not None}
    for key in keywords:
        if key in arguments:
            raise BadCall(f"{name} was given {key[:100]} twice.")
        if parameters and key not in parameters:
            raise BadCall(f"{name}({', '.join(parameters)}) has no parameter called {key[:100]}.")
    return arguments | keywords
