"""Reads YAML without its guesses: every value is the text that was typed, and the field decides what that means.

So `name: no`, `contains: 9:30` and `lacks: 2026-01-01` are words. Where YAML would drop something, that is a fault.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import yaml

_Loader = getattr(yaml, "CBaseLoader", yaml.BaseLoader)

_DEEPEST = 8
_MOST_REPEATED_CHARACTERS = 100_000
_NOTHING = ("", "~", "null", "Null", "NULL")
_TAKES_CHANNELS = ("deliver", "notify")
_LINE_BREAK = re.compile("[\n\x85\u2028\u2029]")
_CUT_OFF = re.compile(r"[ \t,\]]*#[^\s#]")
_COMMENT = re.compile(r"[ \t]+#")
# In these any words make sense, so nothing later would notice that some were lost.
_EXACT_TEXT = re.compile(r"condition\.(contains|lacks|matches|lacks_matching|means|select)|channel\.matches|.*secret")
_PROSE = ("name", "description")
CURLY_QUOTES = "“”„‘’‚«»"
_IN_CURLY_QUOTES = re.compile(rf"[{CURLY_QUOTES}](.*[{CURLY_QUOTES}\"']|[^{CURLY_QUOTES}]*)", re.DOTALL)
_QUOTE_IT = "Put a value in quotes if it starts with a sign such as @, #, * or {, or has `: ` in it."


class Fault(NamedTuple):
    line: int
    message: str


@dataclass(slots=True)
class FrontMatter:
    fields: dict[str, Any] = field(default_factory=dict)
    lines: dict[str, int] = field(default_factory=dict)
    """Where each field is, by its dotted path."""
    faults: list[Fault] = field(default_factory=list)


class _Stop(Exception):
    """What follows cannot be read."""


def read(text: str, first_line: int) -> FrontMatter:
    return _Reader(text, first_line).read()


def _may_run_on(path: str, after: str) -> bool:
    """Whether what YAML takes for a comment could as well be the rest of the value."""
    if path in _PROSE:
        return after.startswith(" #")
    return bool(_EXACT_TEXT.fullmatch(path) and _COMMENT.match(after))


class _Reader:
    def __init__(self, text: str, first_line: int) -> None:
        self._text, self._first_line = text, first_line
        self._source = _LINE_BREAK.split(text)
        self._events: Iterator[Any] = yaml.parse(text, _Loader)
        self._anchors: dict[str, Any] = {}
        self._repeated = 0
        self._found = FrontMatter()

    def read(self) -> FrontMatter:
        try:
            if unreadable := yaml.reader.Reader.NON_PRINTABLE.search(self._text):
                line = self._text.count("\n", 0, unreadable.start())
                self._fault(line, f"There is a control character here (U+{ord(unreadable[0]):04X}).")
            else:
                self._document()
        except yaml.MarkedYAMLError as error:
            self._not_yaml(error)
        except _Stop:
            pass
        return self._found

    def _document(self) -> None:
        for event in self._events:
            if isinstance(event, yaml.MappingStartEvent) and not self._found.lines:
                self._found.fields = self._mapping("", 0)
            elif isinstance(event, yaml.NodeEvent):
                raise self._stop(event, "The front matter must be fields, each written as `name: value`.")

    def _mapping(self, prefix: str, depth: int) -> dict[str, Any]:
        fields: dict[str, Any] = {}
        while not isinstance(key := next(self._events), yaml.MappingEndEvent):
            line = key.start_mark.line
            if not isinstance(key, yaml.ScalarEvent):
                raise self._stop(key, f"YAML takes this for the name of a field. {_QUOTE_IT}")
            path = prefix + key.value
            if key.value in fields:
                earlier = self._found.lines[path]
                self._fault(line, f"`{path}` is given twice: here, and on line {earlier}.")
            self._found.lines.setdefault(path, self._first_line + line)
            fields[key.value] = self._value(next(self._events), path, depth + 1)
        return fields

    def _value(self, event: Any, path: str, depth: int) -> Any:
        if isinstance(event, yaml.AliasEvent):
            return self._repeat(event, path)
        if depth > _DEEPEST:
            raise self._stop(event, f"`{path}` is nested too deeply.")
        if event.tag not in (None, "tag:yaml.org,2002:str"):
            raise self._stop(event, f"`{path}` starts with `!`, which YAML takes for a tag. Put the value in quotes.")
        value: Any
        if isinstance(event, yaml.MappingStartEvent):
            value = self._mapping(f"{path}.", depth)
        elif isinstance(event, yaml.SequenceStartEvent):
            value = []
            while not isinstance(item := next(self._events), yaml.SequenceEndEvent):
                value.append(self._value(item, path, depth + 1))
        else:
            value = self._scalar(event, path)
        # Only what holds nothing more can be repeated, so aliases cannot multiply.
        if event.anchor and not isinstance(value, dict) and all(isinstance(each, str) for each in value):
            self._anchors[event.anchor] = value
        return value

    def _scalar(self, event: Any, path: str) -> str:
        line, bare = event.end_mark.line, not event.style
        after = "".join(self._source[line : line + 1])[event.end_mark.column :]
        if _CUT_OFF.match(after) and (bare or path in _TAKES_CHANNELS):
            lost = "is cut short" if event.value else "has no value"
            advice = 'Put the value in quotes, as in "#ops". If it is a comment, put a space after the #.'
            self._fault(line, f"`{path}` {lost}, since # starts a comment. {advice}")
        elif bare and _IN_CURLY_QUOTES.fullmatch(event.value):
            advice = "Use straight ones. If they are part of the text, put straight ones around them."
            self._fault(line, f"`{path}` is in curly quotes, which YAML takes for part of the value. {advice}")
        elif bare and event.value and _may_run_on(path, after):
            advice = "Put the value in quotes, with the # inside them if it is no comment."
            self._fault(line, f"`{path}` may be cut short, since # starts a comment. {advice}")
        elif bare and event.value in _NOTHING:
            example = " `{}` takes every default." if path in ("webhook", "approval") else ""
            self._fault(line, f"`{path}` has no value. Give it one, or leave it out.{example}")
        return str(event.value)

    def _repeat(self, event: Any, path: str) -> Any:
        if event.anchor not in self._anchors:
            advice = "An alias repeats only an earlier text or list of texts. If this is text, put it in quotes."
            raise self._stop(event, f"`{path}` starts with `*`, which YAML takes for an alias. {advice}")
        value = self._anchors[event.anchor]
        self._repeated += len(repr(value))
        if self._repeated > _MOST_REPEATED_CHARACTERS:
            raise self._stop(event, f"Aliases repeat more than {_MOST_REPEATED_CHARACTERS:,} characters.")
        return value

    def _not_yaml(self, error: yaml.MarkedYAMLError) -> None:
        # A bracket or a quote that is never closed is noticed later than where it is. So is a missing colon.
        opened_earlier = re.search("flow|quoted|simple key", error.context or "")
        mark = error.context_mark if opened_earlier else error.problem_mark
        line = min(mark.line if mark else 0, len(self._source) - 1)
        advice = "Indent with spaces, not tabs." if re.match(r" *\t", self._source[line]) else _QUOTE_IT
        # Not the parser's own excerpt, which may show a secret.
        self._fault(line, f"This is not valid YAML: {error.problem}. {advice}")

    def _fault(self, line: int, message: str) -> None:
        self._found.faults.append(Fault(self._first_line + line, message))

    def _stop(self, event: Any, message: str) -> _Stop:
        self._fault(event.start_mark.line, message)
        return _Stop()
