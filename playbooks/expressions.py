"""Users' Jinja expressions over an event's fields: filters, and the keys that group events.

The engine's strict mode alone will not do. It lets a missing field through `|length` and `is not string`, and stops
at `payload.a.b is defined` when there is no `a`. So each plain path is looked up here and handed in as a variable,
and the expression is rewritten to say what a missing one means in that place.
"""

import hashlib
import json
import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import islice
from typing import Any, NamedTuple, NoReturn

from minijinja import TemplateError

from playbooks import jinja, syntax
from playbooks.syntax import Token
from playbooks.template import FULL_FUEL, QUICK_FUEL, NeedsMoreFuel

_LONGEST = 2000
_ABSENT = object()

# Fuel does not count walking a value that holds one list many times over, nor text until it has been built. What
# could make either is left out: other filters, long arguments that apply to each item, and repeating with `*`.
_ITEM_FILTERS = frozenset((
    "abs", "bool", "capitalize", "count", "d", "default", "dictsort", "e", "escape", "filesizeformat", "first", "float",
    "format", "int", "items", "join", "last", "length", "lines", "list", "lower", "max", "min", "reject", "rejectattr",
    "replace", "reverse", "round", "safe", "select", "selectattr", "sort", "split", "string", "sum", "title", "trim",
    "truncate", "unique", "upper", "urlencode",
))  # fmt: skip
_FILTERS = _ITEM_FILTERS | {"map", "groupby", "tojson"}
_REUSE_ARGUMENTS = frozenset(("map", "groupby", "trim", "strip", "lstrip", "rstrip"))
_SHORT_CONSTANT = re.compile(r"""'[^']{0,80}'|"[^"]{0,80}"|[0-9]{1,9}|[-.,=]|attribute|default|case_sensitive|"""
                             "(?i:true|false|none)")  # fmt: skip
_TEST_PLACES = {"select": 0, "reject": 0, "selectattr": 2, "rejectattr": 2}
_SMALL_RANGE = re.compile("-?[0-9]{1,3}(,-?[0-9]{1,3})*")

_HINTS = (
    ("=", "write `==` to compare, since a single `=` does not"),
    ("&", "write `and` in place of `&&`"),
    ("||", "write `or` in place of `||`"),
    ("!", "write `not` in place of `!`"),
    *((quote, "write straight quotes, ' or \", in place of curly ones") for quote in "“”‘’"),
)

# These read tokens' words, with a space after each.
_STEP = re.compile(r"""\. (\w+) (?!\( )|\[ (?:(- )?([0-9]{1,9})|'([^'\\]*)'|"([^"\\]*)") \] """)
_ASKS_IF_THERE = re.compile(r"is (not )?(un)?defined |\| (default|d) ")
_ORDERS_NUMBER = re.compile("[<>] (= )?(- )?[0-9]")
_NUMBER_ORDERS = re.compile(" [0-9]+ [<>] (= )?$")
_KEYWORDS = frozenset(("if", "else", "in", "not", "and", "or", "is", "true", "false", "none", "True", "False", "None"))
_OPENS_OPERAND = frozenset(("", "(", "[", ",", ":", "or", "and", "if", "else"))

# One sender's 1 is another's "1", or 1.0.
_NUMBERS_AS_TEXT = json.JSONDecoder(parse_int=str, parse_float=lambda digits: digits.removesuffix(".0"))
_IN_ORDER = json.JSONEncoder(sort_keys=True)


class BadExpression(ValueError):
    """The message is a clause that names the cause."""


class _NoValue(Exception):
    """The message is a sentence that says why this event gave none."""


class _Field(NamedTuple):
    written: str
    path: tuple[str | int, ...]

    def value_in(self, fields: dict[str, Any]) -> Any:
        value: Any = fields
        for step in self.path:
            try:
                value = value[step]
            except (LookupError, TypeError):
                return _ABSENT
        return value


class _Expression:
    def __init__(self, source: str, fuel: int) -> None:
        self._fuel = fuel
        self._fields: dict[str, _Field] = {}
        tokens = _read(source)
        code = "".join(self._rewritten(tokens))
        functions = {"missing": self._missing, "not_a_number": self._not_a_number}
        self._engine = jinja.environment(fuel, undefined_behavior="strict", globals=functions)
        try:
            self._engine.add_template("verdict", f"{{% if ({code}) %}}true{{% endif %}}")
            self._engine.add_template("value", f"{{{{ ({code})|tojson }}}}")
        except TemplateError as error:
            raise BadExpression(_cause(error)) from None

    @property
    def names(self) -> set[str]:
        # Not from the engine, whose own list leaves out whatever is sliced.
        return {str(field.path[0]) for field in self._fields.values()}

    def render(self, what: str, fields: dict[str, Any]) -> str:
        meter = jinja.Meter(self._fuel)
        try:
            found = ((name, field.value_in(fields)) for name, field in self._fields.items())
            values = {name: jinja.read_only(value, meter) for name, value in found if value is not _ABSENT}
            return self._engine.render_template(what, **values)
        except TemplateError as error:
            if error.kind == "OutOfFuel":
                raise jinja.OutOfFuel from None
            cause = re.sub(r"\bfield_\d+", lambda name: self._written(name[0]), _cause(error))
            raise _NoValue(f"It failed on this event: {cause}.") from None
        finally:
            meter.charge()  # if it ran out unnoticed, the answer is about half an event

    def _rewritten(self, tokens: list[Token]) -> Iterator[str]:
        at, factor_ends = 0, _factor_ends(tokens)
        while at < len(tokens):
            if _is_variable(tokens, at) and tokens[at].text != "range":
                path, end = _path(tokens, at)
                name = f"field_{len(self._fields)}"
                self._fields[name] = _Field("".join(token.text for token in tokens[at:end])[:200], path)
                yield f" ({_stand_in(name, tokens, at, end)})"
                at = end
            else:
                yield tokens[at].space + tokens[at].text
                at += 1
            if at in factor_ends:
                yield " ** 1 "  # which only a number survives, so that `*` repeats no list

    def _written(self, name: str) -> str:
        return self._fields[name].written if name in self._fields else name

    def _missing(self, name: str) -> NoReturn:
        raise _NoValue(f"`{self._written(name)}` is not in the event.")

    def _not_a_number(self, name: str) -> NoReturn:
        written = self._written(name)
        raise _NoValue(f"`{written}` is not a number. If it is one in quotes, compare `{written}|float`.")


def _words(tokens: Iterable[Token]) -> str:
    return "".join(f"{token.text} " for token in tokens)


def _before(tokens: list[Token], at: int) -> str:
    return " " + _words(tokens[max(at - 3, 0) : at])


def _is_variable(tokens: list[Token], at: int) -> bool:
    """As opposed to a keyword, or the name of a member, a filter, a test or an argument."""
    if not tokens[at].word.isidentifier() or tokens[at].word in _KEYWORDS:
        return False
    return not _before(tokens, at).endswith((" | ", " is ", " is not ")) and _words(tokens[at + 1 : at + 2]) != "= "


def _multiplies(tokens: list[Token], at: int) -> bool:
    return tokens[at].text == "*" and sum(token.text == "*" for token in tokens[max(at - 1, 0) : at + 2]) == 1


def _factor_ends(tokens: list[Token]) -> set[int]:
    """Where the operand on each side of each `*` ends."""
    ends: set[int] = set()
    for at, token in enumerate(tokens):
        if _multiplies(tokens, at):
            beyond = (end for end in range(at + 2, len(tokens)) if not _continues(tokens, end, token.depth))
            ends |= {at, next(beyond, len(tokens))}
    return ends


def _continues(tokens: list[Token], at: int, depth: int) -> bool:
    """Whether that token still belongs to an operand that began before it."""
    token, previous = tokens[at], tokens[at - 1].text
    if token.depth != depth:
        return token.depth > depth
    in_exponent = token.text in ("+", "-") and bool(re.fullmatch("[0-9]+[eE]", previous))
    return in_exponent or token.text in (".", "|", "[", "]", "(", ")") or previous in (".", "|", "+", "-")


def _path(tokens: list[Token], start: int) -> tuple[tuple[str | int, ...], int]:
    """The name and the constant keys that follow it, and where they end."""
    path: list[str | int] = [tokens[start].text]
    end = start + 1
    while step := _STEP.match(_words(tokens[end : end + 4])):
        member, minus, digits, single, double = step.groups()
        if member:
            path.append(int(member) if re.fullmatch("[0-9]+", member) else member)
        else:
            path.append((-1 if minus else 1) * int(digits) if digits else single or double or "")
        end += 2 if member else 4 if minus else 3
    return tuple(path), end


def _stand_in(name: str, tokens: list[Token], start: int, end: int) -> str:
    """The code for the field between those tokens, which depends on what is done with it."""
    outside_brackets = (token for token in islice(tokens, end, None) if token.depth <= tokens[start].depth)
    before, after = _before(tokens, start), _words(islice(outside_brackets, 5))
    opener = tokens[start - 1].word if start else ""
    if _ASKS_IF_THERE.match(after.removeprefix(") ") if opener == "(" else after):
        return name
    if after.startswith("[ ] ") and _ASKS_IF_THERE.match(after, len("[ ] ")):
        return f"{name}|default({{}})"
    if after.startswith("or ") and opener in _OPENS_OPERAND:
        return f"{name}|default(none)"
    # To the engine any text is more than any number, and null is less.
    goes_on = after.startswith(("|", ".", "[", "~", "is "))
    if _ORDERS_NUMBER.match(after) or (_NUMBER_ORDERS.search(before) and not goes_on):
        return f"{name} if {name} is number else not_a_number('{name}') if {name} is defined else missing('{name}')"
    return f"{name} if {name} is defined else missing('{name}')"


def _read(source: str) -> list[Token]:
    if len(source) > _LONGEST:
        raise BadExpression(f"it is longer than {_LONGEST:,} characters")
    text = source.strip()
    if not text.startswith("{{"):
        text = f"{{{{ {text} }}}}"
    tag, *rest = pieces = list(syntax.pieces(text))
    if len(rest) > 1 or rest[0].text or [token.text for token in tag.tokens[:2]] == ["{", "%"]:
        raise BadExpression("it must be one expression, with no text or tags around it; `~` joins values")
    if not tag.tokens:
        raise BadExpression("it is empty")
    if syntax.too_long(pieces):
        raise BadExpression(f"it has more than {syntax.MOST_IN_A_ROW:,} names and operators")
    # The engine works out constants as it compiles, on no fuel, so it is not shown a `*` that could repeat a list.
    code = "".join(" / " if _multiplies(tag.tokens, at) else t.space + t.text for at, t in enumerate(tag.tokens))
    try:
        jinja.environment(QUICK_FUEL).add_template("syntax", tag.opener + code + tag.closer)
    except TemplateError as error:
        raise BadExpression(_hint(tag.tokens) or _cause(error)) from None
    except UnicodeError:
        raise BadExpression("it holds half of a surrogate pair, which is not a character") from None
    if unknown := jinja.unknown_name(pieces):
        raise BadExpression(unknown.partition(": ")[2])
    for at in range(len(tag.tokens)):
        if fault := _call_fault(tag.tokens, at):
            raise BadExpression(fault)
    return tag.tokens


def _hint(tokens: list[Token]) -> str | None:
    """For the habits of other languages."""
    code = "".join(token.text if token.text[0] not in "'\"" else " " for token in tokens)
    code = re.sub(r"[=!<>]=(?!=)|(?<=[(,])(attribute|default)=", " ", code.replace("===", "="))
    return next((hint for sign, hint in _HINTS if sign in code), None)


def _call_fault(tokens: list[Token], at: int) -> str | None:
    """What is wrong with the filter, function or method at that token, if it is one."""
    name, arguments = tokens[at].text, _arguments(tokens, at)
    if at and tokens[at - 1].text == "|":
        return _filter_fault(name, arguments or [])
    if tokens[at].is_member and arguments is not None:
        return (
            "`.format()` cannot be used here; `~` joins values" if name == "format" else _length_fault(name, arguments)
        )
    if not _is_variable(tokens, at):
        return None
    if name == "range":
        fits = _SMALL_RANGE.fullmatch("".join(arguments or []))
        return None if fits else "`range` takes only whole numbers below 1,000 here; compare with `<` and `>` instead"
    return None if arguments is None else f"there is no function called `{name[:80]}` here"


def _arguments(tokens: list[Token], at: int) -> list[str] | None:
    """The tokens between the brackets of a call, if that token is called."""
    if not tokens[at].text.isidentifier() or _words(tokens[at + 1 : at + 2]) != "( ":
        return None
    end = next(end for end in range(at + 2, len(tokens)) if tokens[end].depth == tokens[at].depth)
    return [token.text for token in tokens[at + 2 : end]]


def _filter_fault(name: str, arguments: list[str]) -> str | None:
    if name not in _FILTERS:
        return f"`{name}` can be used in a playbook but not here, where it could hold up other events"
    if name == "tojson" and arguments:
        return "`tojson` takes no arguments here"
    if name in _TEST_PLACES:
        return _test_fault(arguments, _TEST_PLACES[name])
    if fault := _length_fault(name, arguments):
        return fault
    if name == "map" and arguments and arguments[1:2] != ["="]:
        if arguments[0][1:-1] not in _ITEM_FILTERS or arguments[1:2] not in ([], [","]):
            return f"`map` cannot apply {arguments[0]} here"
    elif name == "map" and re.search(r", (?!\w+ = )", " ".join(arguments)):
        return "`map` takes either a filter's name or `attribute=`"
    return None


def _length_fault(name: str, arguments: list[str]) -> str | None:
    if name in _REUSE_ARGUMENTS and not all(map(_SHORT_CONSTANT.fullmatch, arguments)):
        return f"`{name}` takes only short constants here"
    return None


def _test_fault(arguments: list[str], place: int) -> str | None:
    """`select` and its like name their test in a string, which the engine looks up only once there is an item."""
    if not (quoted := re.fullmatch(r"""['"](\w+)['"],?""", "".join(arguments[place : place + 2]))):
        return None
    known = jinja.environment(QUICK_FUEL).eval_expr("name is test", name=quoted[1])
    return None if known or arguments[1:place] not in ([], [","]) else f"there is no test called `{quoted[1][:80]}`"


def _cause(error: TemplateError) -> str:
    cause = jinja.in_words(error).removeprefix(f"line {error.line}: ")
    return cause.replace("end of variable block", "end of the expression")


@lru_cache(maxsize=1024)
def _compiled(source: str, fuel: int) -> _Expression:
    return _Expression(source, fuel)


def _evaluate(source: str, what: str, fields: dict[str, Any], fuel: int) -> str:
    try:
        return _compiled(source, fuel).render(what, fields)
    except jinja.OutOfFuel:
        if fuel < FULL_FUEL:
            raise NeedsMoreFuel from None
        raise _NoValue("It does too much work on this event.") from None
    except BadExpression as error:
        raise _NoValue(f"It cannot be read: {error}.") from None
    except RecursionError:
        raise _NoValue("The event is nested too deeply to read.") from None
    except AttributeError as error:
        raise _NoValue(f"It calls `{error.name}()` on a value that has no such method.") from None
    except (TypeError, ValueError, OverflowError):
        raise _NoValue("It gives a filter or a method a value that it cannot take.") from None
    except BaseException as error:
        # The engine's own faults arrive as this, which is no Exception and cannot be imported.
        if type(error).__name__ != "PanicException":
            raise
        raise _NoValue("It failed on this event.") from None


def check(source: str) -> set[str]:
    """Raise BadExpression for what can be known without an event. Return the names that it expects from one."""
    return _compiled(source, QUICK_FUEL).names


def holds(source: str, fields: dict[str, Any], fuel: int = QUICK_FUEL) -> tuple[bool, str | None]:
    """A filter's verdict and, where a missing field or an error made it false, a sentence that says so."""
    try:
        return bool(_evaluate(source, "verdict", fields, fuel)), None
    except _NoValue as reason:
        return False, str(reason)


def key_of(source: str, fields: dict[str, Any], fuel: int = QUICK_FUEL) -> str | None:
    """A digest that equal values share, or None where there is no value to group by."""
    try:
        value = _NUMBERS_AS_TEXT.decode(_evaluate(source, "value", fields, fuel))
        text = _IN_ORDER.encode(value)
    except (_NoValue, ValueError, RecursionError):
        return None
    return None if value in (None, "", [], {}) else hashlib.sha256(text.encode()).hexdigest()[:32]
