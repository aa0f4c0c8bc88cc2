"""What a person can be asked to decide on."""

from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import Field, TypeAdapter

from store.prose import Prose


@dataclass(frozen=True, slots=True)
class HeldResult:
    prose: Prose
    warnings: tuple[str, ...]
    destinations: tuple[str, ...]
    edited_by: str | None = None
    written: tuple[str, ...] = ()
    kind: Literal["result"] = "result"

    @property
    def already_done(self) -> str:
        """A rejection does not undo the writes of its run."""
        return f"Done already, whatever you decide: {'; '.join(self.written)}." if self.written else ""


@dataclass(frozen=True, slots=True)
class Action:
    text: str
    kind: Literal["action"] = "action"


@dataclass(frozen=True, slots=True)
class Question:
    text: str
    choices: tuple[str, ...]
    step: str | None = None
    """The step of a mission that asks it."""
    kind: Literal["question"] = "question"


@dataclass(frozen=True, slots=True)
class Write:
    """An outside call, spelled out in full."""

    text: str
    kind: Literal["write"] = "write"


@dataclass(frozen=True, slots=True)
class Gate:
    """A person's step of a mission, with the work so far."""

    text: str
    step: str
    label: str
    kind: Literal["step"] = "step"


@dataclass(frozen=True, slots=True)
class Checkpoint:
    """A step's check has failed. To approve is to try again, and to reject is to stop."""

    text: str
    step: str
    label: str
    kind: Literal["checkpoint"] = "checkpoint"


@dataclass(frozen=True, slots=True)
class Password:
    """The run needs a personal model account, which its owner unlocks."""

    text: str
    account: str
    kind: Literal["password"] = "password"


Subject = HeldResult | Action | Question | Write | Gate | Checkpoint | Password
SUBJECT: TypeAdapter[Subject] = TypeAdapter(Annotated[Subject, Field(discriminator="kind")])


def step_of(subject: Subject) -> str | None:
    return subject.step if isinstance(subject, Question | Gate | Checkpoint) else None


def is_needed(subject: Subject) -> bool:
    """Whether the run ends without a yes."""
    return isinstance(subject, HeldResult | Write | Password) or step_of(subject) is not None
