"""What the outbox can say. These tell what happened; how it looks is decided where it is delivered."""

from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import BaseModel, Field, TypeAdapter

from store.definition import ApprovalRule, Conversation, Definition
from store.prose import Prose


@dataclass(frozen=True, slots=True)
class About:
    """The routine that a notice is about, as it was then."""

    id: int
    handle: str
    name: str
    owner: str
    ticket: int | None = None
    """Set for a ticket's worker, whose messages to the project go in the card's thread."""


@dataclass(frozen=True, slots=True)
class Result:
    about: About
    run: int
    prose: Prose
    warnings: tuple[str, ...] = ()
    late_for: float | None = None
    approved_by: tuple[str, ...] = ()
    thread_key: str | None = None
    thread_ts: str | None = None
    """Set where it goes under the message that fired its run."""
    kind: Literal["result"] = "result"


@dataclass(frozen=True, slots=True)
class RunFailed:
    about: About
    run: int
    status: str
    reason: str
    kind: Literal["run_failed"] = "run_failed"


@dataclass(frozen=True, slots=True)
class FailuresFolded:
    about: About
    count: int
    last_reason: str
    kind: Literal["failures_folded"] = "failures_folded"


@dataclass(frozen=True, slots=True)
class Paused:
    about: About
    reason: str
    kind: Literal["paused"] = "paused"


@dataclass(frozen=True, slots=True)
class CardChanged:
    """A ticket's card is out of date."""

    about: About
    first: bool
    kind: Literal["card_changed"] = "card_changed"


Topic = Literal[
    "overdue", "capped", "over_budget", "deaf", "late_baseline", "failing", "recovered", "deleted", "assigned",
    "transferred",
]  # fmt: skip


@dataclass(frozen=True, slots=True)
class Advisory:
    """Something about a routine's trigger that would otherwise go unnoticed."""

    about: About
    topic: Topic
    detail: str
    kind: Literal["advisory"] = "advisory"


@dataclass(frozen=True, slots=True)
class Rules:
    """The fields that decide who is in charge and where things can go. Changing one is announced."""

    approval: ApprovalRule | None
    hosts: tuple[str, ...]
    deliver: tuple[str, ...]
    editors: tuple[str, ...]
    connections: tuple[str, ...]
    full_access: bool
    autonomy: str = "observe"
    repos: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class RulesChanged:
    about: About
    by: str | None
    version: int
    before: Rules
    after: Rules
    kind: Literal["rules_changed"] = "rules_changed"


@dataclass(frozen=True, slots=True)
class ApprovalAsked:
    about: About
    approval: int
    reminder: bool = False
    kind: Literal["approval_asked"] = "approval_asked"


@dataclass(frozen=True, slots=True)
class ApprovalMoved:
    """One copy of a request is out of date."""

    about: About
    approval: int
    copy: int
    kind: Literal["approval_moved"] = "approval_moved"


@dataclass(frozen=True, slots=True)
class ApprovalExpired:
    about: About
    run: int
    run_goes_on: bool
    kind: Literal["approval_expired"] = "approval_expired"


@dataclass(frozen=True, slots=True)
class Undeliverable:
    about: About
    message: int
    destination: str
    reason: str
    prose: Prose | None
    count: int = 1
    """How many of the routine's messages failed together. `prose` has all their results."""
    kind: Literal["undeliverable"] = "undeliverable"


@dataclass(frozen=True, slots=True)
class Tested:
    about: About
    asked_in: str
    asked_at: float
    status: str
    prose: Prose | None
    reason: str | None
    warnings: tuple[str, ...]
    would_have: tuple[str, ...]
    approvers: tuple[str, ...]
    destinations: tuple[str, ...]
    event_at: float | None
    kind: Literal["tested"] = "tested"


@dataclass(frozen=True, slots=True)
class Departed:
    about: About
    """Here it is about the person, who is its `owner`."""
    routines: int
    watchers: int
    approves: int
    requests: int
    handles: tuple[str, ...]
    tickets: int = 0
    approves_steps: bool = False
    followups: int = 0
    kind: Literal["departed"] = "departed"


class Proposal(BaseModel):
    """What a draft would save: a routine or a watcher, which has a definition, or else a follow-up's message."""

    when: str
    definition: Definition | None = None
    watcher: bool = False
    message: str | None = None
    coming: tuple[float, ...] = ()
    cost: str | None = None
    warnings: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Drafted:
    about: About
    draft: str
    person: str
    made_in: Conversation
    proposal: Proposal
    kind: Literal["drafted"] = "drafted"


Notice = (
    Result
    | RunFailed
    | FailuresFolded
    | Paused
    | Advisory
    | CardChanged
    | RulesChanged
    | ApprovalAsked
    | ApprovalMoved
    | ApprovalExpired
    | Undeliverable
    | Tested
    | Drafted
    | Departed
)
NOTICE: TypeAdapter[Notice] = TypeAdapter(Annotated[Notice, Field(discriminator="kind")])
