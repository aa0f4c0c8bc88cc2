"""What the bot may do only for a while, or only so often."""

import math
import secrets
from collections.abc import Callable
from dataclasses import dataclass
from types import MappingProxyType
from typing import Generic, TypeVar

from bot.local.errors import RateLimited, Refusal

T = TypeVar("T")
PASSES_REMEMBERED = 2000
USUAL_BURST = 20
CALLS_PER_MINUTE = MappingProxyType(
    dict.fromkeys(("conversations.list", "users.list", "usergroups.list", "usergroups.users.list"), 20)
    | dict.fromkeys(("chat.update", "chat.delete", "apps.connections.open"), 50)
    | dict.fromkeys((f"conversations.{name}" for name in ("history", "replies", "info", "open")), 50)
    | dict.fromkeys(("chat.postEphemeral", "users.info", "conversations.members"), 100)
    | dict.fromkeys(("files.getUploadURLExternal", "files.completeUploadExternal"), 100)
    | dict.fromkeys((f"views.{name}" for name in ("open", "push", "update", "publish")), 100)
)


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
    """Slack's rate limits. Raising `burst` loosens all of them, for a test that is about something else."""

    def __init__(self, clock: Callable[[], float]) -> None:
        self.burst = USUAL_BURST
        self._clock = clock
        self._drained_at: dict[str, float] = {}

    def admit_post(self, channel: str) -> None:
        """A channel takes a burst of posts, then one a second."""
        self._admit(channel, 1, self.burst, f"too many posts to {channel}")

    def admit_call(self, method: str) -> None:
        """A method takes two minutes' worth of calls at once, since Slack tolerates bursts, then its tier's rate."""
        if rate := CALLS_PER_MINUTE.get(method):
            self._admit(method, 60 / rate, 2 * rate * self.burst / USUAL_BURST, f"more than {rate} calls a minute")

    def _admit(self, key: str, seconds_each: float, at_once: float, detail: str) -> None:
        now = self._clock()
        backlog = max(0.0, self._drained_at.get(key, now) - now) + seconds_each
        # Rounded, or the error in adding fractions to a timestamp could cost the last call of a burst.
        if (excess := round(backlog - at_once * seconds_each, 3)) > 0:
            raise RateLimited(math.ceil(excess), detail)
        self._drained_at[key] = now + backlog
