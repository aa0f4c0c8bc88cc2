"""Stored credentials. All but the secret itself can be shown."""

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal, get_args

from pydantic import Field, StringConstraints
from sqlalchemy import delete, insert, select

from store.definition import Fields, Line, Lines, Words
from store.tables import connections
from store.transaction import Tx
from store.usage import Allowance

TrackerKind = Literal["github", "jira", "linear"]
ConnectionKind = Literal["secret", "model", "mailbox", "mcp", TrackerKind]

TRACKER_KINDS: tuple[TrackerKind, ...] = get_args(TrackerKind)
EVERYONE = "everyone"
DEFAULT_HEADER = "Authorization: Bearer {}"


class Price(Fields):
    """In dollars a million tokens."""

    input: float = Field(ge=0, le=1e6)
    output: float = Field(ge=0, le=1e6)


class Settings(Fields):
    kind: ConnectionKind = "secret"
    hosts: Lines = ()
    header: Line = DEFAULT_HEADER
    read_paths: Lines = ()
    model: Line | None = None
    price: Price | None = None
    allowance: Allowance | None = None
    url: Line | None = None
    command: Annotated[tuple[Words, ...], Field(max_length=100)] = ()
    variable: Line | None = None
    read_only: Lines = ()
    user: Line | None = None
    files_in: Annotated[Line, StringConstraints(max_length=200)] | None = None
    """The board in which the workspace files its issues. One tracker at most has it."""
    allow: Lines = ()
    """Who may use it besides admins."""
    withdrawn: tuple[str, ...] = ()
    """Who was taken off `allow`. Slack forgets a deactivated person's groups, so only this tells what they had lost."""

    derived = frozenset(("withdrawn",))

    def outlasts(self, person: str) -> bool:
        """Whether a deactivated person's routines may go on using it."""
        still_named = person in self.allow or EVERYONE in self.allow
        return still_named or not any(each in (person, EVERYONE) or each[0] == "S" for each in self.withdrawn)

    @property
    def target(self) -> tuple[object, ...]:
        """Where its secret goes."""
        provider = None if self.url else (self.model or "").partition(":")[0]
        return self.kind, set(self.hosts), self.header, self.url, self.command, self.variable, provider


@dataclass(frozen=True, slots=True)
class Connection:
    name: str
    settings: Settings
    sealed: bytes | None = field(repr=False)
    personal_to: str | None
    added_by: str | None
    changed_at: float

    @property
    def locked(self) -> bool:
        """Whether its secret is under its owner's password too."""
        return bool(self.personal_to) and self.settings.kind == "model"


def named(tx: Tx, names: Collection[str]) -> dict[str, Connection]:
    possible = [name for name in names if name.isprintable()]  # PostgreSQL refuses even to look for a NUL
    return {row.name: _read(*row) for row in tx.run(select(connections).where(connections.c.name.in_(possible)))}


def every(tx: Tx) -> list[Connection]:
    return [_read(*row) for row in tx.run(select(connections).order_by(connections.c.name))]


def filing(tx: Tx) -> Connection | None:
    return next((each for each in every(tx) if each.settings.files_in), None)


def put(tx: Tx, new: Connection) -> None:
    remove(tx, new.name)
    stored = new.settings.model_dump_json(exclude_defaults=True)
    tx.run(
        insert(connections).values(
            (new.name, stored, new.sealed, new.personal_to, new.added_by, new.changed_at),
        )
    )


def remove(tx: Tx, name: str) -> None:
    tx.run(delete(connections).where(connections.c.name == name))


def _read(name: str, stored: str, *rest: Any) -> Connection:
    return Connection(name, Settings.model_validate_json(stored), *rest)
