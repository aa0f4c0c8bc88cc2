"""The limits that a model's provider reports in the headers of its answers."""

import re
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import datetime

from store.usage import NEARLY_FULL, Limit

_NAMES = (
    *(f"x-ratelimit-{{}}-{what}" for what in ("tokens", "requests")),
    *(f"anthropic-ratelimit-{what}-{{}}" for what in ("tokens", "input-tokens", "output-tokens", "requests")),
)
_PART = re.compile(r"([0-9]+(?:\.[0-9]+)?)(ms|s|m|h|d)")
_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86400}


def limit_in(headers: Mapping[str, str]) -> Limit | None:
    """The last to reset, among those that are nearly full if any is."""
    return max(_limits(headers), key=lambda each: (each.share >= NEARLY_FULL, each.seconds), default=None)


def _limits(headers: Mapping[str, str]) -> Iterator[Limit]:
    for name in _NAMES:
        with suppress(KeyError, ValueError, ArithmeticError):
            most, left, reset = (headers[name.format(part)] for part in ("limit", "remaining", "reset"))
            yield Limit(min(max(1 - int(left) / int(most), 0), 1), _seconds_until(reset))


def _seconds_until(reset: str) -> float:
    """OpenAI writes a length, as in 6m0s, and Anthropic a time."""
    if not _PART.sub("", reset):
        return sum(float(number) * _SECONDS[unit] for number, unit in _PART.findall(reset))
    return datetime.fromisoformat(reset).timestamp() - time.time()
