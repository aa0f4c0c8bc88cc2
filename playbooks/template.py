"""`template` playbooks: Jinja text over the event's fields."""

import re
from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache
from typing import Any

from minijinja import TemplateError

from playbooks import cheap, jinja, printing, syntax
from playbooks.authored import Marks
from playbooks.event_fields import fields_and_fault
from playbooks.limits import KB, Limits, result_too_large
from store.events import Event
from store.prose import Prose
from store.runs import Outcome

QUICK_FUEL = 100_000  # some 10 ms, which the event loop can spare
FULL_FUEL = 20_000_000

_LONGEST_QUICK_SOURCE = 20 * KB
_MOST_WARNINGS = 10
_LIMITS = Limits()
_LOOKS_INTO_PAYLOAD = re.compile(r"\bpayload\b(?!\s*(?:\||-?\}\}))")
_BUILT_IN = frozenset(("range", "dict", "namespace", "loop", "cycler", "joiner", "self", "caller", "varargs", "kwargs"))


class BadTemplate(ValueError):
    pass


class NeedsMoreFuel(Exception):
    """Run it again on FULL_FUEL, in a process that can be spared."""


class _Template:
    def __init__(self, pieces: list[syntax.Piece], fuel: int) -> None:
        self._fuel = fuel
        self._is_guarded = False
        self._marks = Marks()
        self._printed: dict[tuple[str, int], int] = {}
        self._missing: set[int] = set()
        self._engine = jinja.environment(fuel, undefined_behavior="chainable", globals={printing.REPORT: self._report})
        try:
            self._engine.add_template("playbook", self._rewritten(pieces))
        except TemplateError:
            self._doubt_failure()
            raise

    def render(self, fields: dict[str, Any]) -> tuple[Prose, tuple[str, ...]]:
        meter = jinja.Meter(self._fuel)
        self._missing.clear()
        try:
            values = {name: jinja.read_only(value, meter) for name, value in fields.items()}
            text = self._engine.render_template("playbook", **values).strip("\r\n").rstrip()
        except TemplateError:
            self._doubt_failure()
            raise
        finally:
            meter.charge()  # if it ran out unnoticed, the text has gaps
        return self._marks.restore(text), self._warnings() if self._missing else ()

    def _doubt_failure(self) -> None:
        if self._is_guarded:
            raise NeedsMoreFuel from None

    def _rewritten(self, pieces: list[syntax.Piece]) -> str:
        parts: list[str] = []
        follows_print = False
        for piece in pieces:
            parts += (self._marks.in_text(piece, follows_print), piece.opener, self._code(piece), piece.closer)
            follows_print = piece.prints
        return "".join(parts)

    def _code(self, piece: syntax.Piece) -> str:
        tokens = self._marks.in_tag(piece)
        if self._fuel < FULL_FUEL:
            tokens = cheap.guarded(tokens)
            self._is_guarded |= len(tokens) > len(piece.tokens)
        if not piece.prints:
            return syntax.code(tokens)
        return printing.rewritten(tokens, lambda name: self._number_for(name, piece.line))

    def _number_for(self, name: str, line: int) -> int:
        return self._printed.setdefault((name.replace(cheap.NUMBER_ONLY, ""), line), len(self._printed))

    def _report(self, number: int) -> str:
        self._missing.add(number)
        return ""

    def _warnings(self) -> tuple[str, ...]:
        missing = [field for field, number in self._printed.items() if number in self._missing]
        warnings = [
            f"`{name[:200]}` (line {line}) is not in the event, so it was left empty."
            for name, line in missing[:_MOST_WARNINGS]
        ]
        if len(missing) > _MOST_WARNINGS:
            warnings.append(f"So were {len(missing) - _MOST_WARNINGS} more fields.")
        return tuple(warnings)


def _read(source: str, fuel: int) -> list[syntax.Piece]:
    if fuel < FULL_FUEL and len(source) > _LONGEST_QUICK_SOURCE:
        raise NeedsMoreFuel
    pieces = list(syntax.pieces(source))
    if fault := syntax.too_long(pieces):
        raise BadTemplate(fault)
    if fuel < FULL_FUEL and not cheap.allows(pieces):
        raise NeedsMoreFuel
    return pieces


@lru_cache(maxsize=512)
def _compiled(source: str, fuel: int) -> _Template | None:
    """None for one that is safe to try only in another process."""
    try:
        return _Template(_read(source, fuel), fuel)
    except NeedsMoreFuel:
        return None


def check(source: str, fuel: int = FULL_FUEL) -> set[str]:
    """Raise BadTemplate for what can be known without an event. Return the names that it expects from one."""
    pieces = _read(source, fuel)
    engine = jinja.environment(QUICK_FUEL)
    try:
        engine.add_template("syntax", _joined(pieces, syntax.without_repeats))
        unsliced = _joined(pieces, lambda tokens: syntax.without_slices(syntax.without_repeats(tokens)))
        names = engine.undeclared_variables_in_str(unsliced)
    except TemplateError as error:
        raise BadTemplate(jinja.in_words(error)) from None
    if unknown := jinja.unknown_name(pieces):
        raise BadTemplate(unknown)
    return names - _BUILT_IN


def _joined(pieces: list[syntax.Piece], change: Callable[[list[syntax.Token]], list[syntax.Token]]) -> str:
    return "".join(piece.text + piece.opener + syntax.code(change(piece.tokens)) + piece.closer for piece in pieces)


def run(source: str, event: Event | None, fuel: int, most_bytes: int = _LIMITS.result_bytes) -> Outcome:
    fields, fault = fields_and_fault(event)
    outcome = _rendered(source, fields, fuel, most_bytes)
    # A template that only passes the body on loses nothing by its being text.
    if not fault or not (outcome.status in ("warned", "failed") or _LOOKS_INTO_PAYLOAD.search(source)):
        return outcome
    if outcome.status == "failed":
        return replace(outcome, reason=f"{fault} {outcome.reason}")
    others = (warning for warning in outcome.warnings if not warning.startswith("`payload"))
    return Outcome("warned", outcome.prose, warnings=(fault, *others))


def _rendered(source: str, fields: dict[str, Any], fuel: int, most_bytes: int) -> Outcome:
    try:
        if not (compiled := _compiled(source, fuel)):
            raise NeedsMoreFuel
        prose, warnings = compiled.render(fields)
    except (TemplateError, jinja.OutOfFuel) as error:
        if fuel < FULL_FUEL and _ran_out(error):
            raise NeedsMoreFuel from None
        where = f" at {jinja.in_words(error)}" if isinstance(error, TemplateError) else ": it does too much work"
        return Outcome("failed", reason=f"The template failed{where}.")
    except BadTemplate as error:
        return Outcome("failed", reason=f"The template failed at {error}.")
    except RecursionError:
        return Outcome("failed", reason="The event is nested too deeply for a template to read.")
    except AttributeError as error:
        return Outcome("failed", reason=f"The template calls `{error.name}()` on a value that has no such method.")
    except (TypeError, OverflowError):
        return Outcome("failed", reason="The template gives `truncate` or a method arguments that it cannot take.")
    if reason := result_too_large(prose.text, most_bytes):
        return Outcome("failed", reason=reason)
    if not prose.text.strip():
        return Outcome("warned", warnings=warnings) if warnings else Outcome("clean", reason="The result was blank.")
    return Outcome("warned" if warnings else "done", prose, warnings=warnings)


def _ran_out(error: Exception) -> bool:
    return not isinstance(error, TemplateError) or error.kind == "OutOfFuel"
