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
    kind: Literal["result"] = "result"


@dataclass(frozen=True, slots=True)
class Action:
    text: str
    kind: Literal["action"] = "action"


@dataclass(frozen=True, slots=True)
class Question:
    text: str
    choices: tuple[str, ...]
    kind: Literal["question"] = "question"


@dataclass(frozen=True, slots=True)
class Write:
    """An outside call, spelled out in full."""

    text: str
    kind: Literal["write"] = "write"


Subject = HeldResult | Action | Question | Write
SUBJECT: TypeAdapter[Subject] = TypeAdapter(Annotated[Subject, Field(discriminator="kind")])
