"""The Jinja engine as users' templates get it: on limited fuel, and with nothing in reach but read-only data."""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from minijinja import Environment, TemplateError

from playbooks import syntax
from store.prose import well_formed

_FUEL_A_READ = 10
_EXACT_INTEGERS = range(-(2**127), 2**127)
_METHODS = ("get", "items", "keys", "values")


class OutOfFuel(Exception):
    pass


class Meter:
    """The engine cannot see what reading the event costs, so that draws on fuel of its own."""

    __slots__ = ("_left",)

    def __init__(self, fuel: int) -> None:
        self._left = fuel

    def affords(self, size: int = 0) -> bool:
        self._left -= _FUEL_A_READ + size // 16
        return self._left >= 0

    def charge(self, size: int = 0) -> None:
        if not self.affords(size):
            raise OutOfFuel


class _View:
    """A template can call any public method of what it is given, so it never gets a real dict or list."""

    __slots__ = ("_data", "_meter", "_missed")

    def __init__(self, data: Any, meter: Meter) -> None:
        self._data, self._meter = data, meter
        self._missed: object = None

    def __len__(self) -> int:
        return len(self._data)

    def __repr__(self) -> str:
        # The engine would swallow an error from here, so an empty meter is left for the next charge to find.
        try:
            text = json.dumps(self._data, ensure_ascii=False) if self._meter.affords() else ""
        except RecursionError:
            return "[nested too deeply to print]"
        return well_formed(text) if self._meter.affords(4 * len(text)) else ""


@Sequence.register
class _List(_View):
    __slots__ = ()

    def __getitem__(self, index: int) -> Any:
        return read_only(self._data[index], self._meter)


@Mapping.register
class ReadOnly(_View):
    __slots__ = ()

    def __getitem__(self, key: str) -> Any:
        if key in _METHODS and key not in self._data:
            self._missed = key
        return read_only(self._data[key], self._meter)

    def __iter__(self) -> Iterator[str]:
        return iter(self._keys())

    def __getattr__(self, name: str) -> Callable[..., Any]:
        # For `payload.items` the engine tries the key and then the attribute; for `payload.items()`, only the
        # attribute. So an absent field of that name stays absent, and the method can still be called.
        missed, self._missed = self._missed, None
        if name not in _METHODS or name == missed:
            raise AttributeError(name, name=name)
        method: Callable[..., Any] = getattr(self, f"_{name}")
        return method

    def _get(self, key: str, default: Any = None) -> Any:
        return self[key] if key in self._data else read_only(default, self._meter)

    def _keys(self) -> tuple[str, ...]:
        return tuple(read_only(key, self._meter) for key in self._data)

    def _values(self) -> tuple[Any, ...]:
        return tuple(read_only(value, self._meter) for value in self._data.values())

    def _items(self) -> tuple[tuple[str, Any], ...]:
        return tuple(zip(self._keys(), self._values(), strict=True))


def read_only(value: Any, meter: Meter) -> Any:
    if isinstance(value, str):
        meter.charge(len(value))
        return well_formed(value)
    meter.charge()
    if isinstance(value, dict):
        return ReadOnly(value, meter)
    if isinstance(value, int) and value not in _EXACT_INTEGERS:
        return read_only(str(value), meter)  # the engine would round it to a float
    return _List(value, meter) if isinstance(value, list | tuple) else value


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
    return f"line {error.line}: {cause[:300]}" if error.line else cause[:300]


def unknown_name(template: list[syntax.Piece]) -> str | None:
    """The first filter or test that does not exist. The engine itself finds out only when it gets there."""
    engine, known = environment(1000), set()
    for piece in template:
        for sort, name in _applied(piece):
            if (sort, name) not in known and not engine.eval_expr(f"name is {sort}", name=name):
                return f"line {piece.line}: there is no {sort} called `{name[:80]}`"
            known.add((sort, name))
    return None


def _applied(piece: syntax.Piece) -> Iterator[tuple[str, str]]:
    for call in syntax.calls(piece):
        if call.sort in ("filter", "test"):
            yield call.sort, call.name
        if call.sort == "filter" and (call.name in syntax.TEST_PLACES or call.name == "map"):
            place = syntax.TEST_PLACES.get(call.name, 0)
            names = (call.leading_strings(place + 1) or [])[place:]
            yield from (("filter" if call.name == "map" else "test", name) for name in names if name.isidentifier())
