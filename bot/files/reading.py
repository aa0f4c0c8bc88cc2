"""Reads one routine file into fields, and remembers the line of each, so that any later fault can name it."""

import codecs
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from bot.files import body, front_matter, variables
from bot.files.front_matter import Fault
from bot.files.paths import changed, flat, value_at

_OPENING = re.compile(r"\s*^---[ \t]*\n", re.MULTILINE)
_CLOSING = re.compile(r"^---[ \t]*$\n?", re.MULTILINE)
_LINE = re.compile(r"\bline (\d{1,9})\b")
_NAMED = re.compile(r"`([^`]+)`")
_NOT_TEXT = re.compile("[\ud800-\udfff]")  # how Python hands over bytes that are not UTF-8
_FLAGS = ("expose", "full_access", "approval.hold_result", "channel.bots", "condition.changes", "condition.once")
_TRUTH = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


@dataclass(slots=True)
class RoutineFile:
    fields: dict[str, Any] = field(default_factory=dict, repr=False)
    """With its playbook, and its variables filled in. Empty if it has faults."""
    written: dict[str, Any] = field(default_factory=dict, repr=False)
    """Its front matter as it stands, if that is sound YAML."""
    lines: dict[str, int] = field(default_factory=dict)
    faults: list[Fault] = field(default_factory=list)
    has_front_matter: bool = True

    @property
    def with_variables(self) -> dict[str, Any]:
        return {path: value for path, value in flat(self.written).items() if variables.names_in(value)}

    def placed(self, path: str | None, message: str) -> Fault:
        """What was said of a field, at its line. For one that is missing, that is the line of what should hold it."""
        if path == "playbook" and (found := _LINE.search(message)):
            line = self.lines["playbook"] + int(found[1]) - 1
            return Fault(line, _LINE.sub(f"line {line}", message, count=1))
        path = path or next((name for name in _NAMED.findall(message) if name in self.lines), None)
        while path and path not in self.lines:
            path = path.rpartition(".")[0]
        return Fault(self.lines.get(path or "", 1), message)


def read(data: bytes, environment: Mapping[str, str]) -> RoutineFile:
    encoding = "utf-16" if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else "utf-8"
    try:
        text = body.with_plain_breaks(data.decode(encoding).lstrip("\ufeff"))
    except UnicodeDecodeError as error:
        line = body.with_plain_breaks(data[: error.start].decode(encoding, "replace")).count("\n") + 1
        return RoutineFile(faults=[Fault(line, "This is not UTF-8 text. Save the file as UTF-8.")])
    if not (opening := _OPENING.match(text)):
        fault = Fault(1, "A routine file starts with a line of `---`, then its fields, then another `---`.")
        return RoutineFile(faults=[fault], has_front_matter=False)
    first_line = opening[0].count("\n") + 1
    if not (closing := _CLOSING.search(text, opening.end())):
        return RoutineFile(faults=[Fault(first_line - 1, "The fields that start here never end in a line of `---`.")])

    matter = front_matter.read(text[opening.end() : closing.start()].removesuffix("\n") + "\n", first_line)
    file = RoutineFile(written={} if matter.faults else matter.fields, lines=matter.lines, faults=matter.faults)
    fields = _filled(file, matter.fields, environment)
    playbook = _playbook(file, fields, text[closing.end() :], text.count("\n", 0, closing.start()) + 2)
    if not file.faults:
        file.fields = {**_with_flags(fields), "playbook": playbook}
    return file


def _filled(file: RoutineFile, written: dict[str, Any], environment: Mapping[str, str]) -> dict[str, Any]:
    # An empty one counts as missing, since that is how CI systems hand over a secret that they do not have.
    unset = [
        (path, name)
        for path, value in flat(written).items()
        for name in dict.fromkeys(variables.names_in(value))
        if not environment.get(name) or _NOT_TEXT.search(environment[name])
    ]
    for path, name in unset:
        state = "is not UTF-8 text" if environment.get(name) else "is not set or is empty"
        cause = f"needs the variable {name}, which {state}"
        malformed = "has a `${` that is not a `${VARIABLE}`. For those two signs themselves, write `$${`"
        file.faults.append(file.placed(path, f"`{path}` {cause if name else malformed}."))
    return written if unset else variables.filled(written, environment)


def _playbook(file: RoutineFile, fields: dict[str, Any], rest: str, line: int) -> str:
    playbook, kind = body.tidy(rest), fields.get("kind")
    if "playbook" in fields:
        file.faults.append(file.placed("playbook", "`playbook` is not given here: it is all that follows the `---`."))
    elif not playbook:
        file.faults.append(Fault(line - 1, "The playbook is missing. Write it after this line."))
    line += body.blank_lines_before(rest)
    if fields and (block := body.only_block(playbook)):
        if kind is None and block.language:
            choice = f"Say `kind: {block.language}` to run it, or `kind: markdown` to hand it to an agent."
            file.faults.append(Fault(line, f"The playbook is one block of code, and no `kind` is given. {choice}"))
        elif kind in body.LANGUAGES.values():
            if block.language not in (None, kind):
                file.faults.append(Fault(line, f"This block is {block.language}, but `kind` is {kind}."))
            playbook, line = body.tidy(block.code), line + 1 + body.blank_lines_before(block.code)
    file.lines["playbook"] = line
    return playbook


def _with_flags(fields: dict[str, Any]) -> dict[str, Any]:
    for path in _FLAGS:
        if isinstance(word := value_at(fields, path), str) and word.lower() in _TRUTH:
            fields = changed(fields, path, _TRUTH[word.lower()])
    return fields
