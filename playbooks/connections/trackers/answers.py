"""Reads a service's JSON, so that an answer of the wrong shape is an error with a reason."""

from collections.abc import Callable, Iterator
from typing import TypeVar

from playbooks.connections.trackers.records import ServiceError

_T = TypeVar("_T")


class Json:
    """A part that is missing is false, and raises only once its value is asked for."""

    def __init__(self, value: object, misshapen: Callable[[], ServiceError]) -> None:
        self.value = value
        self._misshapen = misshapen

    def __getitem__(self, key: str) -> "Json":
        return Json(self.value.get(key) if isinstance(self.value, dict) else None, self._misshapen)

    def __iter__(self) -> Iterator["Json"]:
        return (Json(item, self._misshapen) for item in self._as(list))

    def __bool__(self) -> bool:
        return bool(self.value)

    @property
    def text(self) -> str:
        return self._as(str)

    @property
    def text_or_empty(self) -> str:
        return self.value if isinstance(self.value, str) else ""

    @property
    def items_or_empty(self) -> list["Json"]:
        return list(self) if isinstance(self.value, list) else []

    @property
    def keys(self) -> list[str]:
        return list(self._as(dict))

    @property
    def integer(self) -> int:
        return self._as(int)

    @property
    def number(self) -> float:
        return self.value if isinstance(self.value, float) else self.integer

    @property
    def flag(self) -> bool:
        return self._as(bool)

    def _as(self, kind: type[_T]) -> _T:
        if not isinstance(self.value, kind):
            raise self._misshapen()
        return self.value
