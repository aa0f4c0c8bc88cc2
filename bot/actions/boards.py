"""A project's board, and its settings."""

import secrets
from collections.abc import Sequence
from typing import NamedTuple

from bot.actions.desk import Actor, Desk, Refusal, id_of
from bot.actions.projects import project_for
from playbooks.access import Person
from playbooks.connections.hosts import read_host
from store import audit, projects, tickets
from store.projects import DEFAULT_COLUMNS, Column, Project
from store.tickets import Ticket
from store.transaction import Tx

MOST_COLUMNS = 12
_LONGEST_NAME = 40
_CARDS_REDRAWN = 50


class Pile(NamedTuple):
    column: Column
    total: int
    tickets: list[Ticket]


async def board(
    desk: Desk, person: Person, project: str, most: int, only: str | None = None, before: int | None = None
) -> list[Pile]:
    if project not in await desk.directory.readable_by(person):
        raise Refusal("That board is not yours to see.")

    def read(tx: Tx) -> list[Pile]:
        columns = [column for column in projects.get(tx, project).columns if only in (None, column.key)]
        return [Pile(column, *tickets.in_column(tx, project, column.key, most, before)) for column in columns]

    return await desk.database.read(read)


async def settings(desk: Desk, actor: Actor, reference: str) -> Project:
    return await desk.database.read(projects.get, await project_for(desk, actor, reference, "change its board"))


async def change(
    desk: Desk,
    actor: Actor,
    reference: str,
    columns: Sequence[tuple[str | None, str]],
    hosts: Sequence[str],
    may_create_routines: bool,
) -> Project:
    """A column with a key is that one, renamed. With none, it is the one that has the name already, or a new one."""
    old = await settings(desk, actor, reference)
    names = [" ".join(name.split()) for _, name in columns]
    if not 2 <= len(names) <= MOST_COLUMNS:
        raise Refusal(f"A board has 2 to {MOST_COLUMNS} columns.", "columns")
    if len({name.casefold() for name in names}) < len(names):
        raise Refusal("Two columns have the same name.", "columns")
    if not all(0 < len(name) <= _LONGEST_NAME and name.isprintable() for name in names):
        raise Refusal(f"A column's name has 1 to {_LONGEST_NAME} characters.", "columns")
    taken, board = {key for key, _ in columns}, []
    for (key, _), name in zip(columns, names, strict=True):
        known = [each.key for each in (*old.columns, *DEFAULT_COLUMNS) if each.name.casefold() == name.casefold()]
        board.append(Column(key or next((each for each in known if each not in taken), secrets.token_hex(4)), name))
        taken.add(board[-1].key)
    try:
        new = Project(old.channel, tuple(board), tuple(dict.fromkeys(map(read_host, hosts))), may_create_routines)
    except ValueError as error:
        raise Refusal(f"`hosts`: {error}", "hosts") from None
    await desk.database.write_first(_store, new, id_of(actor))
    return new


def _store(tx: Tx, new: Project, by: str | None) -> None:
    old = projects.get(tx, new.channel)
    for column in old.columns:
        total, newest = tickets.in_column(tx, new.channel, column.key, _CARDS_REDRAWN)
        if total and not new.column(column.key):
            held = ", ".join(ticket.handle for ticket in newest[:5])
            raise Refusal(f"{column.name} still holds tickets ({held}). Move them before you remove it.", "columns")
        if old.columns != new.columns and (column != new.finished or column != new.column(column.key)):
            for ticket in newest:
                tickets.touch(tx, ticket.id)
    projects.save(tx, new)
    if changed := [name for name in Project.__slots__ if getattr(old, name) != getattr(new, name)]:
        audit.record_other(tx, by, "edited", new.channel, new.channel, ", ".join(changed))
