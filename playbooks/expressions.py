"""Users' Jinja expressions over an event's fields: filters, and the keys that group events.

The engine's strict mode alone will not do. It lets a missing field through `|length` and `is not string`, and stops
at `payload.a.b is defined` when there is no `a`. So each plain path is looked up here and handed in as a variable,
and the expression is rewritten to say what a missing one means in that place.
"""

import hashlib
import json
import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import islice
from typing import Any, NamedTuple, NoReturn

from minijinja import TemplateError

from playbooks import cheap, jinja, syntax
from playbooks.syntax import Piece, Token, words, words_before
from playbooks.template import FULL_FUEL, QUICK_FUEL, NeedsMoreFuel

_LONGEST = 2000
_ABSENT = object()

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
    def __init__(self, tokens: list[Token], fuel: int) -> None:
        self._fuel = fuel
        self._fields: dict[str, _Field] = {}
        self._is_guarded = False
        if fuel < FULL_FUEL:
            unguarded, tokens = tokens, cheap.guarded(tokens)
            self._is_guarded = tokens != unguarded
        code = "".join(self._rewritten(tokens))
        functions = {"missing": self._missing, "not_a_number": self._not_a_number}
        self._engine = jinja.environment(fuel, undefined_behavior="strict", globals=functions)
        try:
            self._engine.add_template("verdict", f"{{% if ({code}) %}}true{{% endif %}}")
            self._engine.add_template("value", f"{{{{ ({code})|tojson }}}}")
        except TemplateError as error:
            raise NeedsMoreFuel if self._is_guarded else BadExpression(_cause(error)) from None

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
            if error.kind == "OutOfFuel" or self._is_guarded:
                raise jinja.OutOfFuel from None
            cause = re.sub(r"\bfield_\d+", lambda name: self._written(name[0]), _cause(error))
            raise _NoValue(f"It failed on this event: {cause}.") from None
        finally:
            meter.charge()  # if it ran out unnoticed, the answer is about half an event

    def _rewritten(self, tokens: list[Token]) -> Iterator[str]:
        at = 0
        while at < len(tokens):
            if syntax.is_variable(tokens, at) and tokens[at].text != "range":
                path, end = _path(tokens, at)
                name = f"field_{len(self._fields)}"
                self._fields[name] = _Field("".join(token.text for token in tokens[at:end])[:200], path)
                yield f" ({_stand_in(name, tokens, at, end)})"
                at = end
            else:
                yield tokens[at].space + tokens[at].text
                at += 1

    def _written(self, name: str) -> str:
        return self._fields[name].written if name in self._fields else name

    def _missing(self, name: str) -> NoReturn:
        raise _NoValue(f"`{self._written(name)}` is not in the event.")

    def _not_a_number(self, name: str) -> NoReturn:
        written = self._written(name)
        raise _NoValue(f"`{written}` is not a number. If it is one in quotes, compare `{written}|float`.")


def _path(tokens: list[Token], start: int) -> tuple[tuple[str | int, ...], int]:
    """The name and the constant keys that follow it, and where they end."""
    path: list[str | int] = [tokens[start].text]
    end = start + 1
    while step := _STEP.match(words(tokens[end : end + 4])):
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
    before, after = words_before(tokens, start), words(islice(outside_brackets, 5))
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


def _read(source: str) -> Piece:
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
    code = syntax.code(syntax.without_repeats(tag.tokens))
    try:
        jinja.environment(QUICK_FUEL).add_template("syntax", tag.opener + code + tag.closer)
    except TemplateError as error:
        raise BadExpression(_hint(tag.tokens) or _cause(error)) from None
    except UnicodeError:
        raise BadExpression("it holds half of a surrogate pair, which is not a character") from None
    if unknown := jinja.unknown_name(pieces):
        raise BadExpression(unknown.partition(": ")[2])
    for call in syntax.calls(tag):
        if call.sort == "function" and call.name.isidentifier() and call.name != "range":
            raise BadExpression(f"there is no function called `{call.name[:80]}` here")
    return tag


def _hint(tokens: list[Token]) -> str | None:
    """For the habits of other languages."""
    code = "".join(" " if token.is_string else token.text for token in tokens)
    code = re.sub(r"[=!<>]=(?!=)|(?<=[(,])(attribute|default)=", " ", code.replace("===", "="))
    return next((hint for sign, hint in _HINTS if sign in code), None)


def _cause(error: TemplateError) -> str:
    cause = jinja.in_words(error).removeprefix(f"line {error.line}: ")
    return cause.replace("end of variable block", "end of the expression")


@lru_cache(maxsize=1024)
def _compiled(source: str, fuel: int) -> _Expression | None:
    """None for one that is safe to try only in another process."""
    tag = _read(source)
    try:
        return _Expression(tag.tokens, fuel) if fuel >= FULL_FUEL or cheap.allows([tag]) else None
    except NeedsMoreFuel:
        return None


def _evaluate(source: str, what: str, fields: dict[str, Any], fuel: int) -> str:
    try:
        if not (compiled := _compiled(source, fuel)):
            raise NeedsMoreFuel
        return compiled.render(what, fields)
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
    return _Expression(syntax.without_repeats(_read(source).tokens), FULL_FUEL).names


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
