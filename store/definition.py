"""What a routine is. One definition serves the form, the one-line command and the API."""

from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, StringConstraints, model_validator

from store.durations import seconds, written
from store.prose import encodable

Kind = Literal["markdown", "template"]
Overlap = Literal["skip", "queue", "parallel"]
Trigger = Literal["schedule", "webhook", "manual"]

DEFAULT_TOKEN_CAP = 2_000_000


def _at_most(longest: str) -> BeforeValidator:
    def check(value: object) -> str:
        length = seconds(str(value))
        if length > seconds(longest):
            raise ValueError(f"it can be {longest} at most")
        return written(length)

    return BeforeValidator(check)


def _any_or_duration(value: object) -> str:
    return "any" if str(value).strip().lower() == "any" else written(seconds(str(value)))


def _one_line(text: str) -> str:
    line = " ".join(text.split())
    if any(character < " " for character in line):
        raise ValueError("it holds a control character")
    return line


def _not_blank(text: str) -> str:
    if not text.strip():
        raise ValueError("it is empty")
    return text


def _whole_characters(text: str) -> str:
    if encodable(text) != text:
        raise ValueError("it holds half of a surrogate pair, which is not a character")
    return text


Words = Annotated[str, AfterValidator(_whole_characters)]
Line = Annotated[Words, AfterValidator(_one_line), AfterValidator(_not_blank)]
Lines = Annotated[
    tuple[Annotated[Line, StringConstraints(max_length=300)], ...],
    Field(max_length=50),
    BeforeValidator(lambda value: [value] if isinstance(value, str) else value),
]


class _Fields(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class Webhook(_Fields):
    sender: Literal["token"] = "token"
    # Stored encrypted beside the routine, so that no version or export holds it.
    secret: Words | None = Field(None, exclude=True, repr=False)


class ApprovalRule(_Fields):
    approvers: Lines = ()
    quorum: int = Field(1, ge=1, le=50)
    expires: Annotated[str, _at_most("180d")] = "3d"
    channel: Line | None = None
    hold_result: bool = True


class Caps(_Fields):
    tokens: int = Field(DEFAULT_TOKEN_CAP, ge=1)


class Definition(_Fields):
    """People and channels are IDs once saved. A field left as None follows the others as they are edited."""

    name: Annotated[Line, StringConstraints(max_length=80)]
    description: Annotated[Line, StringConstraints(max_length=300)] | None = None
    kind: Kind = "markdown"
    playbook: Annotated[Words, AfterValidator(_not_blank)]
    schedule: Line | None = None
    webhook: Webhook | None = None
    timezone: Line = "UTC"
    deliver: Lines = ()
    approval: ApprovalRule | None = None
    notify: Lines = ()
    owner: Line
    editors: Lines = ()
    project: Line | None = None
    missed: Literal["catch-up", "skip"] = "catch-up"
    catch_up_within: Annotated[str, BeforeValidator(_any_or_duration)] = "1d"
    overlap: Overlap | None = None
    timeout: Annotated[str, _at_most("8h")] = "30m"
    caps: Caps = Caps()
    hosts: Lines | None = None

    @model_validator(mode="after")
    def _one_trigger(self) -> Self:
        if self.schedule and self.webhook:
            raise ValueError("a routine has one trigger at most, so give either `schedule` or `webhook`")
        return self

    @property
    def trigger(self) -> Trigger:
        return "schedule" if self.schedule else "webhook" if self.webhook else "manual"

    @property
    def overlap_rule(self) -> Overlap:
        return self.overlap or ("skip" if self.schedule else "queue")

    @property
    def summary(self) -> str:
        return self.description or self.playbook.strip().partition("\n")[0].strip()[:300]

    @property
    def told(self) -> tuple[str, ...]:
        """Who hears of failures, pauses and expiries."""
        return self.notify or (self.owner,)

    @property
    def approvers(self) -> tuple[str, ...]:
        return (self.approval and self.approval.approvers) or (self.owner,)

    @property
    def keepers(self) -> frozenset[str]:
        """The people who may read its secrets, events and journals."""
        return frozenset((self.owner, *self.editors))

    @property
    def home(self) -> str:
        """The channel or person that it belongs to, which decides who can see it."""
        return self.project or next(iter(self.deliver), self.owner)
