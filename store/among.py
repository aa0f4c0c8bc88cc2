"""`column IN (…)` with the whole list as one parameter, so that one prepared statement serves every length."""

import json
from collections.abc import Iterable
from typing import Any

from sqlalchemy import ARRAY, ColumnElement, Dialect, Text, TypeDecorator, bindparam
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.compiler import SQLCompiler
from sqlalchemy.sql.functions import FunctionElement
from sqlalchemy.types import TypeEngine


def among(column: ColumnElement[Any], parameter: str) -> ColumnElement[bool]:
    """For a column of numbers or of text. The parameter takes any collection."""
    return _Among(column, bindparam(parameter, type_=_List(column.type)))


class _List(TypeDecorator[Iterable[Any]]):
    impl = Text
    cache_ok = True

    def __init__(self, item: TypeEngine[Any]) -> None:
        super().__init__()
        self.item = item

    def load_dialect_impl(self, dialect: Dialect) -> TypeEngine[Any]:
        return Text() if dialect.name == "sqlite" else dialect.type_descriptor(ARRAY(self.item, dimensions=1))

    def process_bind_param(self, value: Iterable[Any] | None, dialect: Dialect) -> Any:
        return json.dumps(list(value or ())) if dialect.name == "sqlite" else list(value or ())


class _Among(FunctionElement[bool]):
    inherit_cache = True


@compiles(_Among, "sqlite")
def _in_json(among: _Among, compiler: SQLCompiler, **options: Any) -> str:
    return "{} IN (SELECT value FROM json_each({}))".format(*(compiler.process(x, **options) for x in among.clauses))


@compiles(_Among, "postgresql")
def _in_array(among: _Among, compiler: SQLCompiler, **options: Any) -> str:
    return "{} = ANY({})".format(*(compiler.process(x, **options) for x in among.clauses))
