"""JSONPath with bounded work and linear-time patterns. The library is large, so import this only to use it."""

import re
from collections.abc import Callable, Iterable, Iterator
from contextvars import ContextVar
from functools import lru_cache
from typing import Any, NoReturn

from jsonpath import CompoundJSONPath, JSONPath, JSONPathEnvironment, JSONPathError, JSONPathMatch, Parser
from jsonpath.filter import StringLiteral
from jsonpath.function_extensions import ExpressionType, FilterFunction
from jsonpath.segments import JSONPathChildSegment, JSONPathRecursiveDescentSegment, JSONPathSegment
from jsonpath.stream import TokenStream
from jsonpath.token import Token

from store.prose import encodable
from triggers.looking.results import BadCheck, FailedCheck
from triggers.looking.texts import quoted, short
from triggers.patterns import BadPattern, compiled

MOST_STEPS = 1_000_000

_BARE_PATH = re.compile(r"(?:\.?[\w-]++|\[(?:-?\d+|\*)\])(?:\.[\w-]++|\[(?:-?\d+|\*)\])*+")
_steps_left: ContextVar[int] = ContextVar("steps_left")


def as_path(select: str) -> str | None:
    """`data.price` and `items[0].name` need no `$`."""
    if select.startswith("$"):
        return select
    if not _BARE_PATH.fullmatch(select):
        return None
    return "$" + select if select[0] in ".[" else "$." + select


@lru_cache(maxsize=256)
def compiled_path(path: str) -> JSONPath | CompoundJSONPath:
    try:
        return _environment().compile(path)
    except BadPattern as error:
        raise BadCheck(str(error), "select") from None
    except (JSONPathError, ValueError, OverflowError, RecursionError) as error:
        cause = short(str(error.args[0]), 150)
        raise BadCheck(f"The JSONPath is not valid ({cause}). One looks like $.items[0].price.", "select") from None


def selected(document: Any, select: str) -> list[object]:
    """At least one value."""
    path = as_path(select)
    if path is None:
        raise FailedCheck(f"The page is JSON, so {quoted(select)} must be a JSONPath, such as $.items[0].price.")
    _steps_left.set(MOST_STEPS)
    try:
        if isinstance(document, str):  # the library would parse it again
            values: list[object] = [document] if path == "$" else []
        else:
            values = compiled_path(path).findall(document)
    except (BadCheck, BadPattern) as error:
        raise FailedCheck(str(error)) from None
    except RecursionError:
        raise FailedCheck(f"The JSON is nested too deeply for {quoted(select)}. Write the path without `..`.") from None
    except (JSONPathError, TypeError, ValueError):
        raise FailedCheck(f"The JSONPath {quoted(select)} does not fit the types of the values in the JSON.") from None
    if not values:
        raise FailedCheck(f"The JSONPath {quoted(select)} finds nothing in the JSON.")
    return values


class _CountedMatch(JSONPathMatch):
    """The library makes a match for each value that it visits, of the same class as its parent."""

    def __init__(self, **fields: Any) -> None:
        left = _steps_left.get()
        if not left:
            raise FailedCheck(f"The JSONPath takes more than {MOST_STEPS:,} steps. Write a more exact one.")
        _steps_left.set(left - 1)
        super().__init__(**fields)


def _counted(nodes: Iterable[JSONPathMatch]) -> Iterator[JSONPathMatch]:
    # The library has a `match_class` setting, but only its async queries heed it.
    for node in nodes:
        yield _CountedMatch(
            filter_context=node.filter_context(), obj=node.obj, parent=None, path="", parts=node.parts, root=node.root
        )


class _Children(JSONPathChildSegment):
    def resolve(self, nodes: Iterable[JSONPathMatch]) -> Iterable[JSONPathMatch]:
        return super().resolve(_counted(nodes))


class _Descendants(JSONPathRecursiveDescentSegment):
    def resolve(self, nodes: Iterable[JSONPathMatch]) -> Iterable[JSONPathMatch]:
        return super().resolve(_counted(nodes))


class _PatternFunction(FilterFunction):
    arg_types = (ExpressionType.VALUE, ExpressionType.VALUE)
    return_type = ExpressionType.LOGICAL

    def __init__(self, method: str) -> None:
        self._method = method

    def __call__(self, value: object, pattern: object) -> bool:
        if not (isinstance(value, str) and isinstance(pattern, str)):
            return False
        # JSONPath's standard has these mind case.
        find: Callable[[str], object] = getattr(compiled(f"(?-i){pattern}"), self._method)
        return find(encodable(value)) is not None


class _Parser(Parser):
    def parse_query(self, stream: TokenStream) -> Iterable[JSONPathSegment]:
        for segment in super().parse_query(stream):
            counting = _Descendants if isinstance(segment, JSONPathRecursiveDescentSegment) else _Children
            yield counting(env=segment.env, token=segment.token, selectors=segment.selectors)

    def parse_regex(self, stream: TokenStream) -> NoReturn:
        raise BadPattern("JSONPath has no /pattern/. Write search(@.name, 'pattern') in the filter instead.")


class _Environment(JSONPathEnvironment):
    parser_class = _Parser

    def setup_function_extensions(self) -> None:
        super().setup_function_extensions()
        self.function_extensions.update(match=_PatternFunction("fullmatch"), search=_PatternFunction("search"))

    def validate_function_extension_signature(self, token: Token, args: list[Any]) -> list[Any]:
        args = super().validate_function_extension_signature(token, args)
        if token.value in ("match", "search") and isinstance(args[-1], StringLiteral):
            compiled(args[-1].value)
        return args


@lru_cache(maxsize=1)
def _environment() -> _Environment:
    return _Environment()
