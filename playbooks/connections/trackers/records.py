"""What the clients take, return and raise."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace
from typing import Literal, Protocol


class ServiceError(Exception):
    """The message is a reason that the routine's owner can act on, and never holds the token."""

    def __init__(
        self, reason: str, *, passing: bool = False, retry_after: float | None = None, maybe_done: bool = False
    ) -> None:
        super().__init__(reason)
        self.passing = passing
        """An outage or a rate limit."""
        self.retry_after = retry_after
        self.maybe_done = maybe_done
        """A write whose outcome is unknown."""


class HeadMoved(ServiceError):
    """The pull request's newest commit is not the one that was checked."""


@dataclass(frozen=True)
class Account:
    kind: Literal["github", "jira", "linear"]
    name: str
    url: str
    """The API's base."""
    token: str = field(repr=False)
    user: str | None = None
    """Jira's email address."""


@dataclass(frozen=True)
class Issue:
    id: str
    """What the API needs. It is unique within the board."""
    key: str
    board: str
    title: str
    body: str
    url: str


@dataclass(frozen=True)
class Wanted:
    board: str
    title_contains: str | None = None
    labels: tuple[str, ...] = ()
    type: str | None = None
    in_progress_label: str = "in-progress"

    def given_types(self, types: Iterable[str]) -> "Wanted":
        """With the type as the board spells it, or as one more label if the board has no such type."""
        if not self.type:
            return self
        if spelled := next((name for name in types if name.casefold() == self.type.casefold()), None):
            return replace(self, type=spelled)
        return replace(self, type=None, labels=(*self.labels, self.type))

    def fits(self, title: str, labels: Iterable[str]) -> bool:
        has = set(map(str.casefold, labels))
        return (
            (self.title_contains or "").casefold() in title.casefold()
            and has.issuperset(map(str.casefold, self.labels))
            and self.in_progress_label.casefold() not in has
        )


class Tracker(Protocol):
    """A marker is 32 hex digits. All but `create` are harmless to repeat."""

    lags: bool
    """Whether `find` may miss an issue that was just created."""

    async def oldest(self, wanted: Wanted, taken: Collection[str]) -> Issue | None:
        """The oldest that is open, not in progress, and whose id is not taken. None only if there surely is none."""

    async def claim(self, issue: Issue, label: str) -> None:
        """Add the label, and move the issue to an in-progress state where there is one."""

    async def comment(self, issue: Issue, text: str, marker: str) -> None:
        """Unless a comment has this marker already."""

    async def find(self, board: str, marker: str) -> Issue | None:
        """The open issue that `create` made with this marker."""

    async def create(self, board: str, title: str, body: str, marker: str) -> Issue:
        """Sent once. After an error that is `maybe_done`, ask `find`."""

    async def close(self, issue: Issue) -> None:
        """As completed. An issue that is closed already stays as it is."""


@dataclass(frozen=True)
class Pull:
    number: int
    node_id: str
    url: str
    branch: str
    target: str
    head: str
    draft: bool
    state: Literal["open", "closed", "merged"]


@dataclass(frozen=True)
class Ci:
    state: Literal["none", "pending", "green", "red"]
    detail: str
