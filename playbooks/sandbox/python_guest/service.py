"""The guest's line to the service."""

import json
from typing import Any

from wit_world.imports import service  # type: ignore[import-not-found]


def tell(**message: Any) -> None:
    service.tell(json.dumps(message, allow_nan=False))


def ask(**message: Any) -> Any:
    tell(**message)
    return json.loads(service.hear())


def read_event() -> Any:
    return json.loads(service.read_event())


def set_clock(now: float) -> None:
    service.set_clock(float(now))
