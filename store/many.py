"""Runs one statement for many rows. It leaves out most of the work that SQLAlchemy would do for each."""

from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from operator import itemgetter
from typing import Any, NamedTuple

from sqlalchemy import Connection, Dialect
from sqlalchemy.sql import ClauseElement
from sqlalchemy.sql.compiler import SQLCompiler


class _Plan(NamedTuple):
    sql: str
    names: list[str]
    converters: list[Callable[[Any], Any] | None]


def execute(connection: Connection, statement: ClauseElement, rows: Sequence[Mapping[str, Any]]) -> None:
    """Every row has the same keys, which give all of the statement's parameters."""
    plan = _plan(statement, connection.dialect, tuple(rows[0]))
    columns = (map(itemgetter(name), rows) for name in plan.names)
    converted = (
        map(convert, each) if convert else each for convert, each in zip(plan.converters, columns, strict=True)
    )
    connection.exec_driver_sql(plan.sql, list(zip(*converted, strict=True)))


@lru_cache(maxsize=256)
def _plan(statement: ClauseElement, dialect: Dialect, keys: tuple[str, ...]) -> _Plan:
    compiled = statement.compile(dialect=dialect, column_keys=list(keys), for_executemany=True)
    assert isinstance(compiled, SQLCompiler) and compiled.positiontup
    types = [compiled.binds[name].type.dialect_impl(dialect) for name in compiled.positiontup]
    return _Plan(compiled.string, compiled.positiontup, [each.bind_processor(dialect) for each in types])
