"""The guest's line to the service."""

import json
from typing import Any

from wit_world.imports import service  # type: ignore[import-not-found]


def tell(**message: Any) -> None:
    service.tell(json.dumps(message, allow_nan=False, default=_as_text))


def _as_text(value: Any) -> str:
    if isinstance(value, BaseException):
        return str(value) or type(value).__name__
    if hasattr(value, "isoformat"):  # importing `datetime` this early would load the one that knows no local time
        return str(value.isoformat())
    raise TypeError(f"Object of type {type(value).__name__} is not JSON serializable")


def ask(**message: Any) -> Any:
    tell(**message)
    return json.loads(service.hear())


def read_event() -> Any:
    return json.loads(service.read_event())


def set_clock(now: float) -> None:
    service.set_clock(float(now))
