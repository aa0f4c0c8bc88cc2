"""`template` playbooks: Jinja text over the event's fields. No model and no process."""

import json
import re
import secrets
from functools import lru_cache
from typing import Any

from minijinja import TemplateError

from playbooks import jinja
from playbooks.event_fields import fields_of
from store.events import Event
from store.prose import Prose
from store.runs import Outcome

QUICK_FUEL = 100_000  # about 5 ms, which the event loop can spare
FULL_FUEL = 20_000_000

_TOKEN = r"<[@#!][^<>{}\n]{1,150}>"
_LINK = "]("
# Inside a tag, `@name` and `](` are as likely to be compared with as printed, so only full tokens count there.
_AUTHORED_IN_TAG = re.compile(_TOKEN)
_AUTHORED_IN_TEXT = re.compile(rf"{_TOKEN}|(?<![\w/.@])(?<!\A)@\w(?:[\w.-]{{0,80}}\w)?|\]\(")
_BUILT_IN = frozenset(("range", "dict", "namespace", "loop", "cycler", "joiner", "self", "caller", "varargs", "kwargs"))


class BadTemplate(ValueError):
    pass


class NeedsMoreFuel(Exception):
    pass


class _Template:
    """The author's own mentions and links are swapped for marks that no event can guess, to be told apart after."""

    def __init__(self, source: str, fuel: int) -> None:
        self._authored: list[str] = []
        self._mark = f"\ue000{secrets.randbelow(10**18):018}"
        self._printed_nothing = False
        # The leading space lets a mention open the template, while `{{ user }}@example.com` stays an address.
        pieces = jinja.TAG.split(" " + source)
        self._source = "".join(
            (_AUTHORED_IN_TAG if index % 2 else _AUTHORED_IN_TEXT).sub(self._swap, piece)
            for index, piece in enumerate(pieces)
        )[1:]
        self._fuel = fuel
        self._engine = jinja.environment(fuel, undefined_behavior="chainable", finalizer=self._print)
        self._engine.add_template("playbook", self._source)

    def render(self, fields: dict[str, Any]) -> tuple[Prose, tuple[str, ...]]:
        values = {name: jinja.read_only(value) for name, value in fields.items()}
        self._printed_nothing = False
        text = self._engine.render_template("playbook", **values).strip("\r\n").rstrip()
        return self._restore(text), self._missing(values) if self._printed_nothing else ()

    def _swap(self, match: re.Match[str]) -> str:
        self._authored.append(match[0])
        return f"{self._mark}{len(self._authored) - 1:06}"

    def _print(self, value: Any) -> Any:
        # An absent `payload.items` finds the mapping's method of that name.
        if value is None or callable(value):
            self._printed_nothing = True
            return ""
        if isinstance(value, tuple):
            return json.dumps(value, ensure_ascii=False, default=dict)
        return NotImplemented

    def _missing(self, values: dict[str, Any]) -> tuple[str, ...]:
        """A null prints as nothing too, so let a stricter pass say whether a field was absent."""
        try:
            jinja.environment(self._fuel, undefined_behavior="semi_strict").render_str(self._source, **values)
        except TemplateError as error:
            name = re.search("`.*`", error.detail or "")
            return (f"{name[0] if name else 'A field'} (line {error.line}) is not in the event, so it was left empty.",)
        return ()

    def _restore(self, text: str) -> Prose:
        first, *marked = text.split(self._mark)
        parts, length, mentions, links = [first], len(first), [], []
        for piece in marked:
            if piece[:6].isdecimal() and int(piece[:6]) < len(self._authored):
                original = self._authored[int(piece[:6])]
                piece = original + piece[6:]
                if original == _LINK:
                    links.append(length)
                else:
                    mentions.append((length, length + len(original)))
            parts.append(piece)
            length += len(piece)
        return Prose("".join(parts), tuple(mentions), tuple(links))


_compiled = lru_cache(maxsize=512)(_Template)


def check(source: str) -> set[str]:
    """Raise BadTemplate for what can be known without an event. Return the names that it expects from one."""
    try:
        names = jinja.environment(QUICK_FUEL).undeclared_variables_in_str(source)
    except TemplateError as error:
        raise BadTemplate(jinja.in_words(error)) from None
    if unknown := jinja.unknown_name(source):
        raise BadTemplate(unknown)
    return names - _BUILT_IN


def run(source: str, event: Event | None, fuel: int) -> Outcome:
    try:
        prose, warnings = _compiled(source, fuel).render(fields_of(event))
    except TemplateError as error:
        if error.kind == "OutOfFuel" and fuel < FULL_FUEL:
            raise NeedsMoreFuel from None
        return Outcome("failed", reason=f"The template failed at {jinja.in_words(error)}.")
    except RecursionError:
        return Outcome("failed", reason="The event is nested too deeply for a template to read.")
    if not prose.text.strip():
        return Outcome("warned", warnings=warnings) if warnings else Outcome("clean", reason="The result was blank.")
    return Outcome("warned" if warnings else "done", prose, warnings=warnings)
