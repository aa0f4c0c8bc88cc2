"""The script's `bot`."""

from collections.abc import Callable
from typing import Any

from . import service
from .clock import Clock


class Bot:
    def __init__(self, names: list[str], clock: Clock) -> None:
        vars(self).update({name: _tool(name, clock) for name in names})

    def __getitem__(self, name: str) -> Any:
        return vars(self)[name]

    def __contains__(self, name: str) -> bool:
        return name in vars(self)

    def __repr__(self) -> str:
        return f"<bot with {', '.join(vars(self)) or 'no tools'}>"


def _tool(name: str, clock: Clock) -> Callable[..., Any]:
    def call(*positional: Any, **keywords: Any) -> Any:
        reply = service.ask(call=name, positional=positional, keywords=keywords)
        if "mistake" in reply:
            raise TypeError(reply["mistake"])
        clock.move_to(reply["now"])
        return reply["value"]

    call.__name__ = call.__qualname__ = name
    return call
