"""The Jinja engine as users' templates get it: on limited fuel, and with nothing in reach but read-only data."""

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any

from minijinja import Environment, TemplateError

from store.prose import well_formed

TAG = re.compile(r"(\{\{.*?(?:\}\}|\Z)|\{%.*?(?:%\}|\Z)|\{#.*?(?:#\}|\Z))", re.DOTALL)
_STRING = re.compile(r""" "(?:[^"\\]|\\.)*(?:"|\\?\Z) | '(?:[^'\\]|\\.)*(?:'|\\?\Z) """, re.VERBOSE | re.DOTALL)
_APPLIED = re.compile(r"\|\s*(\w+)|\bis\s+(?:not\s+)?(\w+)")
_RAW = re.compile(r"\{%[-+]?\s*(end)?raw\b")


class ReadOnly(Mapping[str, Any]):
    """A template can call any public method of what it is given, so it never gets a real dict or list."""

    __slots__ = ("_data",)

    def __init__(self, data: Mapping[str, Any]) -> None:
        self._data = data

    def __getitem__(self, key: str) -> Any:
        return read_only(self._data[key])

    def __iter__(self) -> Iterator[str]:
        return map(well_formed, self._data)

    def __len__(self) -> int:
        return len(self._data)

    def __repr__(self) -> str:
        return well_formed(json.dumps(self._data, ensure_ascii=False))

    def get(self, key: str, default: Any = None) -> Any:
        return read_only(self._data.get(key, default))


def read_only(value: Any) -> Any:
    if isinstance(value, str):
        return well_formed(value)
    if isinstance(value, dict):
        return ReadOnly(value)
    if isinstance(value, list | tuple):
        return tuple(map(read_only, value))
    return value


def _truncate(text: object, length: int = 255, killwords: bool = False, end: str = "...") -> str:
    """With Jinja2's positional arguments, which people bring along."""
    whole = "" if text is None else str(text)
    if len(whole) <= length:
        return whole
    kept = whole[: max(length - len(end), 0)]
    return (kept if killwords else kept.rsplit(" ", 1)[0]) + end


def environment(fuel: int, **options: Any) -> Environment:
    engine = Environment(fuel=fuel, filters={"truncate": _truncate}, **options)
    engine.remove_global("debug")
    return engine


def in_words(error: TemplateError) -> str:
    cause = "it does too much work" if error.kind == "OutOfFuel" else error.detail or error.message.split(" (in ")[0]
    return f"line {error.line}: {cause}" if error.line else cause


def unknown_name(source: str) -> str | None:
    """The first filter or test that does not exist. The engine itself finds out only when it gets there."""
    engine, raw = environment(1000), False
    for tag in TAG.finditer(source):
        if edge := _RAW.match(tag[0]):
            raw = not edge[1]
        if raw or tag[0].startswith("{#"):
            continue
        for applied in _APPLIED.finditer(_STRING.sub("''", tag[0])):
            sort, name = ("filter", applied[1]) if applied[1] else ("test", applied[2])
            if not engine.eval_expr(f"name is {sort}", name=name):
                line = source.count("\n", 0, tag.start()) + 1
                return f"line {line}: there is no {sort} called `{name}`"
    return None
