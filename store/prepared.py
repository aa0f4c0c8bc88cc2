"""Runs constant statements without most of the work that SQLAlchemy would do for each call and each row."""

from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from itertools import repeat
from operator import itemgetter
from typing import Any, NamedTuple

from sqlalchemy import Connection, Dialect, Executable
from sqlalchemy.sql import ClauseElement
from sqlalchemy.sql.compiler import SQLCompiler

Convert = Callable[[Any], Any]


class _Plan(NamedTuple):
    sql: str
    parameters: list[tuple[str, Convert | None]]
    constants: dict[str, Any]


def fetch(connection: Connection, statement: Executable, parameters: Mapping[str, Any]) -> Sequence[Any]:
    if connection.dialect.name != "sqlite":  # elsewhere the round trip costs more, and SQLAlchemy minds the connection
        result = connection.execute(statement, parameters)
        return result.all() if result.returns_rows else ()
    plan = _plan(statement, connection.dialect, tuple(parameters))
    given = {**plan.constants, **parameters}
    values = [convert(given[name]) if convert else given[name] for name, convert in plan.parameters]
    rows: list[Any] = _driver(connection).execute(plan.sql, values).fetchall()
    if rows and (readers := _readers(statement, connection.dialect)):
        columns = (map(read, each) if read else each for read, each in zip(readers, zip(*rows), strict=True))  # noqa: B905
        return list(zip(*columns, strict=True))
    return rows


def run_each(connection: Connection, statement: Executable, rows: Sequence[Mapping[str, Any]]) -> None:
    """Every row has the same keys."""
    plan = _plan(statement, connection.dialect, tuple(rows[0]))
    columns = []
    for name, convert in plan.parameters:
        column = repeat(plan.constants[name], len(rows)) if name in plan.constants else map(itemgetter(name), rows)
        columns.append(map(convert, column) if convert else column)
    values = list(zip(*columns, strict=True))
    if connection.dialect.name == "sqlite":
        _driver(connection).executemany(plan.sql, values)
    else:
        connection.exec_driver_sql(plan.sql, values)


def _driver(connection: Connection) -> Any:
    return connection.connection.dbapi_connection


@lru_cache(maxsize=256)
def _plan(statement: ClauseElement, dialect: Dialect, keys: tuple[str, ...]) -> _Plan:
    compiled = statement.compile(dialect=dialect, column_keys=list(keys), for_executemany=True)
    assert isinstance(compiled, SQLCompiler) and compiled.positiontup is not None
    binds = [(name, compiled.binds[name]) for name in compiled.positiontup]
    return _Plan(
        compiled.string,
        [(name, bind.type.dialect_impl(dialect).bind_processor(dialect)) for name, bind in binds],
        {name: bind.value for name, bind in binds if name not in keys and not bind.required},
    )


@lru_cache(maxsize=256)
def _readers(statement: Any, dialect: Dialect) -> list[Convert | None]:
    """One for each column, or none at all where the driver's values are right already."""
    readers = [each.type.dialect_impl(dialect).result_processor(dialect, None) for each in statement.exported_columns]
    return readers if any(readers) else []
