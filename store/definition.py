"""What a routine is. One definition serves the form, the one-line command, the file and the API."""

import re
from typing import Annotated, Any, ClassVar, Literal, NamedTuple, Self, get_args

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, StringConstraints, model_validator

from store.durations import seconds, written
from store.places import THREAD, in_slack
from store.prose import encodable

Language = Literal["python", "javascript", "typescript"]
Kind = Literal["markdown", "template", Language]
Overlap = Literal["skip", "queue", "parallel"]
Trigger = Literal["schedule", "webhook", "channel", "condition", "manual"]
SenderName = Literal[
    "token", "github", "gitlab", "stripe", "linear", "jira", "sentry", "pagerduty", "grafana", "alertmanager",
    "shopify", "standard",
]  # fmt: skip
CheckKind = Literal["changes", "contains", "lacks", "matches", "lacks_matching", "means"]
Autonomy = Literal["observe", "propose", "merge"]
Stretch = Literal["planning", "build"]
Mode = Literal[Stretch, "both"]
Preset = Literal["auto", "quick", "standard", "thorough"]

MOST_LIBRARY_STEPS = 300
TRIGGER_FIELDS: tuple[Trigger, ...] = ("schedule", "webhook", "channel", "condition")
LANGUAGES: tuple[Language, ...] = get_args(Language)
DEFAULT_TOKEN_CAP = 2_000_000


def _at_most(longest: str, shortest: str = "1s") -> BeforeValidator:
    def check(value: object) -> str:
        length = seconds(str(value))
        if length > seconds(longest):
            raise ValueError(f"it can be {longest} at most")
        if length < seconds(shortest):
            raise ValueError(f"it must be {shortest} at least")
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


def _key(text: str) -> str:
    if not re.fullmatch(r"[a-z0-9][a-z0-9-]{0,39}", key := text.strip().lower().replace("_", "-")):
        raise ValueError(f"“{encodable(text[:60])}” is not a key: up to 40 letters, digits and hyphens, as in sign-off")
    return key


Words = Annotated[str, AfterValidator(_whole_characters)]
Line = Annotated[Words, AfterValidator(_one_line), AfterValidator(_not_blank)]
Phrase = Annotated[Words, StringConstraints(max_length=2000), AfterValidator(_not_blank)]
"""An expression, a pattern or a selector, in which spaces may matter."""
Lines = Annotated[
    tuple[Annotated[Line, StringConstraints(max_length=2000)], ...],
    Field(max_length=50),
    BeforeValidator(lambda value: [value] if isinstance(value, str) else value),
]
Key = Annotated[str, AfterValidator(_key)]
Keys = Annotated[
    tuple[Key, ...],
    Field(max_length=2 * MOST_LIBRARY_STEPS),
    BeforeValidator(lambda value: [value] if isinstance(value, str) else value),
]
Dollars = Annotated[
    float,
    Field(gt=0, le=1e9),
    BeforeValidator(lambda amount: amount.strip().removeprefix("$") if isinstance(amount, str) else amount),
]


class Fields(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", serialize_by_alias=True)

    derived: ClassVar[frozenset[str]] = frozenset()
    """Fields that saving works out, and nobody gives."""


class Webhook(Fields):
    sender: SenderName = "token"
    # Stored encrypted beside the routine, so that no version or export holds it.
    secret: Words | None = Field(None, exclude=True, repr=False)
    filter: Phrase | None = None
    debounce: Annotated[str, _at_most("1d")] | None = None
    debounce_key: Phrase | None = None

    @model_validator(mode="after")
    def _key_needs_a_wait(self) -> Self:
        if self.debounce_key and not self.debounce:
            raise ValueError("`debounce_key` needs `debounce`, the time to wait, such as 30s")
        return self


class ChannelTrigger(Fields):
    source: Line = Field(alias="in")
    matches: Phrase | None = None
    filter: Phrase | None = None
    bots: bool | Lines = False


class Check(Fields):
    url: Annotated[Line, StringConstraints(max_length=2000)]
    select: Phrase | None = None
    every: Annotated[str, _at_most("30d", shortest="1m")] = "15m"
    changes: Literal[True] | None = None
    contains: Phrase | None = None
    lacks: Phrase | None = None
    matches: Phrase | None = None
    lacks_matching: Phrase | None = None
    means: Phrase | None = None
    once: bool = False

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if len(given := [f"`{kind}`" for kind in get_args(CheckKind) if getattr(self, kind)]) > 1:
            raise ValueError(f"a check is of one kind, so give only one of {' and '.join(given)}")
        return self

    @property
    def kind(self) -> CheckKind:
        kinds: tuple[CheckKind, ...] = get_args(CheckKind)
        return next((kind for kind in kinds if getattr(self, kind)), "changes")

    @property
    def phrase(self) -> str:
        """The text, pattern or condition that its kind takes."""
        return "" if self.kind == "changes" else str(getattr(self, self.kind))

    @property
    def subject(self) -> tuple[str | None, ...]:
        """A baseline holds for as long as this does."""
        return self.url, self.select, self.kind, self.phrase


class ApprovalRule(Fields):
    approvers: Lines = ()
    quorum: int = Field(1, ge=1, le=50)
    expires: Annotated[str, _at_most("180d")] = "3d"
    channel: Line | None = None
    hold_result: bool = True


class Caps(Fields):
    tokens: int = Field(DEFAULT_TOKEN_CAP, ge=1)
    tickets: int = Field(20, ge=0)
    prs: int | None = Field(None, ge=0)
    usd: Dollars | None = None
    usd_per_month: Dollars | None = None


class MissionChoice(Fields):
    """What it leaves open comes from the default template, or else the Auto preset."""

    mode: Mode | None = None
    preset: Annotated[Preset, BeforeValidator(lambda name: str(name).lower())] | None = None
    template: Annotated[Line, StringConstraints(max_length=60)] | None = None
    steps: Keys | None = None
    attended: bool = False
    """A failed check asks a person, also when nobody started the run."""

    @model_validator(mode="before")
    @classmethod
    def _short_forms(cls, given: object) -> object:
        if isinstance(given, str):
            return {"preset" if given.lower() in get_args(Preset) else "template": given}
        return {"steps": given} if isinstance(given, list) else given

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if self.preset and self.template:
            raise ValueError("give either a `preset` or a `template`")
        return self

    def attended_or(self, otherwise: bool) -> bool:
        return self.attended if "attended" in self.model_fields_set else otherwise


class Intake(Fields):
    source: Line | None = None
    """A tracker's connection. Saving also takes its kind, or nothing where there is only one."""
    board: Annotated[Line, StringConstraints(max_length=200)] | None = None
    title_contains: Annotated[Line, StringConstraints(max_length=200)] | None = None
    labels: Lines = ()
    type: Annotated[Line, StringConstraints(max_length=100)] = "bug"
    in_progress_label: Annotated[Line, StringConstraints(max_length=50)] = "in-progress"


class NamedChannel(NamedTuple):
    id: str
    name: str


class Conversation(NamedTuple):
    """The thread that a watcher was made in."""

    place: str
    thread_ts: str
    chat: bool


class Definition(Fields):
    """People and channels are IDs once saved. A field left as None follows the others as they are edited."""

    name: Annotated[Line, StringConstraints(max_length=80)]
    description: Annotated[Line, StringConstraints(max_length=300)] | None = None
    kind: Kind = "markdown"
    playbook: Annotated[Words, AfterValidator(_not_blank)]
    schedule: Line | None = None
    webhook: Webhook | None = None
    channel: ChannelTrigger | None = None
    condition: Check | None = None
    timezone: Line = "UTC"
    deliver: Lines = ()
    thread_key: Phrase | None = None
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
    expect: Annotated[str, _at_most("400d")] | None = None
    expose: bool = False
    ticket: Literal["none", "each-run", "reused"] | None = None
    repos: Lines = ()
    intake: Intake | None = None
    mission: MissionChoice | None = None
    autonomy: Autonomy = "observe"
    connections: Lines = ()
    model: Line | None = None
    full_access: bool = False
    reads: tuple[NamedChannel, ...] = ()
    """The channels that its playbook names, under the names that they had when it was saved."""
    conversation: Conversation | None = None

    derived = frozenset(("reads", "conversation"))

    @model_validator(mode="after")
    def _one_trigger(self) -> Self:
        if len(given := [f"`{name}`" for name in TRIGGER_FIELDS if getattr(self, name)]) > 1:
            raise ValueError(f"a routine has one trigger at most, so give only one of {' and '.join(given)}")
        return self

    def given(self) -> dict[str, Any]:
        """The fields that would save it again."""
        return self.model_dump(mode="json", exclude_none=True, exclude=set(self.derived))

    @property
    def language(self) -> Language | None:
        return None if self.kind == "markdown" or self.kind == "template" else self.kind

    @property
    def has_agent(self) -> bool:
        return self.kind == "markdown" or bool(self.conversation and self.conversation.chat)

    @property
    def uses_model(self) -> bool:
        return self.has_agent or bool(self.condition and self.condition.means)

    @property
    def needs(self) -> tuple[str, ...]:
        """Every connection that it uses, its model account and its tracker included."""
        return (*self.connections, *filter(None, (self.model, self.intake.source if self.intake else None)))

    @property
    def sources(self) -> set[str]:
        """The channels that it hears or may read."""
        return {*(channel.id for channel in self.reads), *([self.channel.source] if self.channel else [])}

    @property
    def trigger(self) -> Trigger:
        return next((name for name in TRIGGER_FIELDS if getattr(self, name)), "manual")

    @property
    def overlap_rule(self) -> Overlap:
        return self.overlap or ("skip" if self.schedule else "queue")

    @property
    def ticketing(self) -> str | None:
        """A mission needs a ticket."""
        if self.ticket in (None, "none"):
            return "each-run" if self.mission or (self.repos and not self.ticket) else None
        return self.ticket

    @property
    def summary(self) -> str:
        return self.description or self.playbook.strip().partition("\n")[0].strip()[:300]

    @property
    def destinations(self) -> tuple[str, ...]:
        """`deliver`, with `thread` as the channel that it is in."""
        return tuple(self.channel.source if self.channel and each == THREAD else each for each in self.deliver)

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
        first = next(filter(in_slack, self.deliver), self.owner)
        return self.project or (self.channel.source if self.channel else first)
