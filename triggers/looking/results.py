"""What a look at a page can come to."""

from dataclasses import dataclass, field


class BadCheck(ValueError):
    """The check cannot work on any page, because of `field`."""

    def __init__(self, message: str, field: str) -> None:
        super().__init__(message, field)
        self.message = message
        self.field = field

    def __str__(self) -> str:
        return self.message


class FailedCheck(Exception):
    """The answer says nothing about the condition: it is never a change and never a "no". The message is for people."""


@dataclass(frozen=True, slots=True)
class Alert:
    summary: str
    """A clause that follows the page's name, such as "has changed"."""
    found: str
    """Markdown."""
    matches: list[str] = field(default_factory=list)
    entries: list[dict[str, str]] = field(default_factory=list)
    """The `title` and `link` of a feed's new entries. A missing link is empty."""


@dataclass(frozen=True, slots=True)
class Look:
    baseline: bytes
    """To be stored, and given to the next look."""
    saw: str
    """One plain sentence."""
    holds: bool | None = None
    """None for `changes`, and while a verdict is awaited."""
    alert: Alert | None = None
    to_judge: str | None = None
    """Content that needs a verdict. Store nothing of this look, only what `judged` makes of it."""
    alert_if_yes: Alert | None = None
    """For `judged` alone."""
