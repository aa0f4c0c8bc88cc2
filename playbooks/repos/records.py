"""What goes into a checkout, and what can come out."""

from dataclasses import dataclass, field


class RepoError(Exception):
    """The message is a reason that the routine's owner can act on. `passing` marks an outage, worth trying again."""

    def __init__(self, message: str, passing: bool = False) -> None:
        super().__init__(message)
        self.passing = passing


class BranchMoved(RepoError):
    """The remote branch has commits that this work lacks."""


class BadPath(RepoError):
    """The agent's own mistake, which it can mend."""


@dataclass(frozen=True)
class Remote:
    url: str
    token: str | None = field(repr=False)
    guarded: bool
    """Whether to keep off private addresses. False for what the operator set."""


@dataclass(frozen=True)
class Snapshot:
    """All that is needed to rebuild the work on a machine that has only the remote."""

    base: str
    """The commit of the target branch that the work is measured against. It moves when that branch is merged in."""
    head: str
    """The last commit, maybe unpushed."""
    tree: str
    """The working tree, with uncommitted edits."""
    dirty: bool
    changed: tuple[str, ...]
    """The paths that differ between `base` and `tree`."""
    merging: str | None
    """The other commit of an unfinished merge."""
    conflicts: tuple[str, ...]
    pack: bytes = field(repr=False)
    """The objects that `base` does not have."""


@dataclass(frozen=True)
class Ran:
    code: int | None
    """None when there was `trouble`."""
    output: str
    """Both streams. Of a long one, the head and the tail."""
    trouble: str | None
