"""What managers have set for missions: once for the organisation, and once for each project that differs from it."""

import re
from collections.abc import Collection
from typing import Annotated, Literal, Self, TypeVar

from pydantic import AfterValidator, Field, StringConstraints, model_validator
from sqlalchemy import delete, insert, select

from store.definition import Fields, Key, Keys, Language, Line, Lines, Stretch, Words
from store.projects import DONE, REVIEW
from store.tables import libraries
from store.transaction import Tx

StepKind = Literal["worker", "person", "bot", "guidance"]
Rule = Literal["offered", "required", "frozen"]
Depth = Literal["quick", "standard", "thorough"]
Level = Literal["verified", "ai-reviewed", "reported"]
BotAction = Literal["move", "intake", "file-issue", "open-pr", "mark-ready", "ci-green", "approve-pr", "merge"]
RepoCheck = Literal["none", "tests-pass", "tests-fail", "merges", "findings"]

LONGEST_TEXT = 3000
Name = Annotated[Line, StringConstraints(max_length=60)]
Text = Annotated[Words, StringConstraints(max_length=LONGEST_TEXT), AfterValidator(str.strip)]

_ORGANISATION = ""
FIELDS_OF_KINDS: dict[StepKind, tuple[str, ...]] = {
    "worker": ("check", "read_only", "rubric", "script", "language"),
    "person": ("approvers", "quorum", "questions"),
    "bot": ("action", "column"),
    "guidance": ("whole_run",),
}


def _patterns(patterns: tuple[str, ...]) -> tuple[str, ...]:
    """One that can never match would switch its step off without a word."""
    for pattern in patterns:
        if re.search(r"[{}\\]|^#|^!$|\*.* | .*\*", pattern):
            raise ValueError(f"`{pattern}` is not one pattern as in .gitignore. List them apart, as in `*.css, web/**`")
    if patterns and all(each.startswith("!") for each in patterns):
        raise ValueError("a `!` only takes files out again, so put `*` before it")
    return patterns


class Phase(Fields):
    key: Key
    name: Annotated[Line, StringConstraints(max_length=30)]
    retired: bool = False


class Step(Fields):
    key: Key
    label: Name
    kind: StepKind = "worker"
    phase: Key = "build"
    mode: Stretch = "build"
    instructions: Text = ""
    """What the worker is told, or what the person is asked."""
    rule: Rule = "offered"
    retired: bool = False
    preset: Depth | Literal["none"] = "none"
    """The lightest preset that ticks it."""
    labels: Lines = ()
    """With any, presets tick it only on tickets that have one of them."""
    paths: Annotated[Lines, AfterValidator(_patterns)] = ()
    """With any, it applies only if a changed file matches them, as in .gitignore."""
    needs_repo: bool = False
    check: RepoCheck = "none"
    read_only: bool = False
    rubric: Text = ""
    script: Text = ""
    language: Language = "python"
    approvers: Lines = ()
    quorum: int = Field(1, ge=1, le=50)
    questions: bool = False
    """It stops for a person only if the worker has questions."""
    action: BotAction = "move"
    column: Name = "done"
    whole_run: bool = False

    @model_validator(mode="after")
    def _fits_its_kind(self) -> Self:
        others = {name for kind, names in FIELDS_OF_KINDS.items() if kind != self.kind for name in names}
        if foreign := sorted(name for name in others if getattr(self, name) != Step.model_fields[name].default):
            raise ValueError(f"a step of the kind `{self.kind}` has no `{foreign[0]}`")
        if self.kind in ("worker", "guidance") and not self.instructions:
            raise ValueError("this kind of step needs `instructions`")
        if self.kind == "bot" and self.preset != "none":
            raise ValueError("no preset may tick a bot's step")
        return self

    @property
    def level(self) -> Level:
        """The receipt that a worker's step can earn."""
        return (
            "verified"
            if self.script or (self.kind == "worker" and self.edits)
            else "ai-reviewed"
            if self.rubric
            else "reported"
        )

    def fits(self, stretches: Collection[Stretch]) -> bool:
        return self.mode in stretches or self.whole_run

    @property
    def edits(self) -> bool:
        """Whether it is about changes to a repo."""
        return self.check not in ("none", "findings") or self.action not in ("move", "intake", "file-issue")

    @property
    def on_a_repo(self) -> bool:
        return self.needs_repo or self.edits

    @property
    def closes(self) -> bool:
        return self.kind == "bot" and self.action == "move" and self.column.casefold() in (REVIEW, DONE)

    @property
    def required(self) -> bool:
        return self.rule != "offered"


class Tuning(Fields):
    """What a project or a template lays over a step. None of it can loosen the step."""

    required: bool = False
    always: bool = False
    """It applies whatever the paths."""
    instructions: Text = ""
    rubric: Text = ""
    approvers: Lines = ()
    """In the place of the ticket's owner, where the step names nobody."""


class Template(Fields):
    name: Name
    mode: Stretch = "build"
    steps: Keys = ()
    settings: dict[Key, Tuning] = Field(default_factory=dict)


class Shelf(Fields):
    """What the organisation and a project both have."""

    steps: dict[str, Step] = Field(default_factory=dict)
    """Only those that were added or edited, so that an upgrade improves the others."""
    templates: dict[str, Template] = Field(default_factory=dict)
    defaults: dict[Stretch, str] = Field(default_factory=dict)


class Library(Shelf):
    enabled: bool = True
    managers: Lines = ()
    phases: tuple[Phase, ...] = tuple(
        Phase(key=name.lower(), name=name) for name in ("Plan", "Design", "Build", "Verify", "Ship")
    )


class ProjectLibrary(Shelf):
    enabled: bool | None = None
    off: tuple[str, ...] = ()
    tightened: dict[str, Tuning] = Field(default_factory=dict)


Kept = TypeVar("Kept", bound=Shelf)


def of_organisation(tx: Tx) -> Library:
    return _read(tx, _ORGANISATION, Library)


def of_project(tx: Tx, channel: str | None) -> ProjectLibrary:
    return _read(tx, channel, ProjectLibrary) if channel else ProjectLibrary()


def projects_have(tx: Tx, step_key: str) -> bool:
    """Whether any project has a step of its own under that key."""
    query = select(libraries.c.content).where(libraries.c.scope != _ORGANISATION)
    likely = tx.run(query.where(libraries.c.content.contains(f'"{step_key}"'))).scalars()
    return any(step_key in ProjectLibrary.model_validate_json(stored).steps for stored in likely)


def save(tx: Tx, channel: str | None, shelf: Shelf) -> None:
    scope = channel or _ORGANISATION
    tx.run(delete(libraries).where(libraries.c.scope == scope))
    tx.run(insert(libraries), scope=scope, content=shelf.model_dump_json(exclude_defaults=True))


def _read(tx: Tx, scope: str, kind: type[Kept]) -> Kept:
    stored = tx.run(select(libraries.c.content).where(libraries.c.scope == scope)).scalar()
    return kind.model_validate_json(stored) if stored else kind()
