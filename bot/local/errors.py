"""What can go wrong, by whose fault it is."""

from typing import Any

Json = dict[str, Any]


class Refusal(Exception):
    """Slack would refuse what the bot sent. `error` is Slack's name for the reason."""

    def __init__(self, error: str, detail: str = "") -> None:
        super().__init__(f"{error}: {detail}" if detail else error)
        self.error = error
        self.detail = detail


class RateLimited(Refusal):
    def __init__(self, retry_after: int, detail: str) -> None:
        super().__init__("ratelimited", detail)
        self.retry_after = retry_after


class NotAcknowledged(Exception):
    """The bot did not answer in time, or answered with something that Slack cannot use."""


class NotPossible(Exception):
    """Slack's client gives a person no way to do this."""
