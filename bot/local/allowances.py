"""What the bot may do only for a while, or only so often."""

import math
import secrets
from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, TypeVar

from bot.local.errors import RateLimited, Refusal

T = TypeVar("T")
PASSES_REMEMBERED = 2000


@dataclass(frozen=True)
class Origin:
    """Who acted, where, and on which message."""

    user: str
    channel: str | None = None
    message_ts: str | None = None


@dataclass
class _Pass(Generic[T]):
    subject: T
    expires: float
    uses_left: int


class Passes(Generic[T]):
    """Unguessable keys that work a few times, for a short time."""

    def __init__(
        self, clock: Callable[[], float], *, seconds: float, uses: int, unknown: str, expired: str, spent: str
    ) -> None:
        self._clock, self._seconds, self._uses = clock, seconds, uses
        self._unknown, self._expired, self._spent = unknown, expired, spent
        self._issued: dict[str, _Pass[T]] = {}

    def issue(self, subject: T) -> str:
        key = secrets.token_hex(16)
        self._issued[key] = _Pass(subject, self._clock() + self._seconds, self._uses)
        if len(self._issued) > PASSES_REMEMBERED:
            del self._issued[next(iter(self._issued))]
        return key

    def redeem(self, key: str) -> T:
        found = self._issued.get(key)
        if found is None:
            raise Refusal(self._unknown)
        if not found.uses_left:
            raise Refusal(self._spent, f"it has had all its uses ({self._uses})")
        if self._clock() > found.expires:
            raise Refusal(self._expired, f"it works for {self._seconds:g} s")
        found.uses_left -= 1
        return found.subject


def trigger_ids(clock: Callable[[], float]) -> Passes[Origin]:
    return Passes(
        clock,
        seconds=3,
        uses=1,
        unknown="invalid_trigger_id",
        expired="expired_trigger_id",
        spent="exchanged_trigger_id",
    )


def response_urls(clock: Callable[[], float]) -> Passes[Origin]:
    return Passes(clock, seconds=30 * 60, uses=5, unknown="invalid_url", expired="expired_url", spent="used_url")


class Pacing:
    """A channel takes a burst of posts, then one a second."""

    def __init__(self, clock: Callable[[], float]) -> None:
        self.burst = 20
        self._clock = clock
        self._drained_at: dict[str, float] = {}

    def admit(self, channel: str) -> None:
        now = self._clock()
        backlog = max(0.0, self._drained_at.get(channel, now) - now) + 1
        if backlog > self.burst:
            raise RateLimited(math.ceil(backlog - self.burst), f"too many posts to {channel}")
        self._drained_at[channel] = now + backlog
