"""A project is a Slack conversation, with its board."""

from dataclasses import dataclass
from typing import NamedTuple

from sqlalchemy import delete, insert, select

from store.tables import projects
from store.transaction import Tx

PLANNING, BUILDING, REVIEW, DONE = "planning", "building", "review", "done"


class Column(NamedTuple):
    key: str
    """It outlives a rename, and says what the column does."""
    name: str


DEFAULT_COLUMNS = tuple(Column(name.lower(), name) for name in ("Backlog", "Planning", "Building", "Review", "Done"))


@dataclass(frozen=True, slots=True)
class Project:
    channel: str
    columns: tuple[Column, ...] = DEFAULT_COLUMNS
    hosts: tuple[str, ...] = ()
    """Where its workers may fetch from, besides what people type."""
    may_create_routines: bool = False
    """Whether a worker that a person started can draft them."""

    def column(self, key: str) -> Column | None:
        return next((column for column in self.columns if column.key == key), None)

    def named(self, name: str) -> Column | None:
        return next((column for column in self.columns if column.name.casefold() == name.casefold()), None)

    def position(self, key: str) -> int:
        return [column.key for column in self.columns].index(key)

    @property
    def finished(self) -> Column:
        return self.column(DONE) or self.columns[-1]


def get(tx: Tx, channel: str) -> Project:
    row = tx.run(select(projects).where(projects.c.channel == channel)).first()
    if row is None:
        return Project(channel)
    return Project(channel, tuple(Column(*each) for each in row.board), tuple(row.hosts), row.may_create_routines)


def save(tx: Tx, project: Project) -> None:
    tx.run(delete(projects).where(projects.c.channel == project.channel))
    tx.run(insert(projects).values((project.channel, project.columns, project.hosts, project.may_create_routines)))
