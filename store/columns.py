"""Column types that hold any input alike on SQLite and on PostgreSQL."""

import json
from typing import Any

from pydantic import TypeAdapter
from pydantic_core import PydanticSerializationError
from sqlalchemy import BigInteger, Dialect, Integer, LargeBinary, Text, TypeDecorator

from store.prose import encodable

_LARGEST_ID = 2**63 - 1


class AnyText(TypeDecorator[str]):
    """Text from outside, kept as bytes because PostgreSQL's text types refuse NUL."""

    impl = LargeBinary
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: Dialect) -> bytes | None:
        return None if value is None else encodable(value).encode()

    def process_result_value(self, value: bytes | None, dialect: Dialect) -> str | None:
        return None if value is None else value.decode()


class Json(TypeDecorator[Any]):
    """JSON as ASCII text, because `jsonb` refuses an escaped NUL. Any string comes back, so a journal replays."""

    impl = Text
    cache_ok = True

    def process_bind_param(self, value: Any, dialect: Dialect) -> str | None:
        return None if value is None else json.dumps(value)

    def process_result_value(self, value: str | None, dialect: Dialect) -> Any:
        return None if value is None else json.loads(value)


class Record(TypeDecorator[Any]):
    """A typed record, as JSON."""

    impl = Text
    cache_ok = True

    def __init__(self, adapter: TypeAdapter[Any]) -> None:
        super().__init__()
        self.adapter = adapter

    def process_bind_param(self, value: Any, dialect: Dialect) -> str | None:
        if value is None:
            return None
        try:
            return self.adapter.dump_json(value).decode()
        except PydanticSerializationError:  # half of a surrogate pair
            return encodable(json.dumps(self.adapter.dump_python(value), ensure_ascii=False, separators=(",", ":")))

    def process_result_value(self, value: str | None, dialect: Dialect) -> Any:
        return None if value is None else self.adapter.validate_json(value)


class Id(TypeDecorator[int]):
    """A row's number. One that a person typed may be too large for the drivers, and must simply match nothing."""

    # SQLite numbers rows itself only for the exact type INTEGER.
    impl = BigInteger().with_variant(Integer, "sqlite")
    cache_ok = True

    def process_bind_param(self, value: int | None, dialect: Dialect) -> int | None:
        return value if value is None or 0 <= value <= _LARGEST_ID else 0 if value < 0 else _LARGEST_ID
