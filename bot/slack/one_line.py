"""Reads `NAME WHEN [to DEST…] [approved by @…]: PLAYBOOK` into a definition's fields."""

import re
from dataclasses import dataclass, field
from typing import Any

from bot.actions.desk import Refusal
from bot.slack.typed import TOKEN, decoded, straightened, straightened_tags, without_labels

# The colon that ends the options is not in a token, a quotation or a time such as 9:30 or "at :15".
_COLON = re.compile(rf"""{TOKEN.pattern}|["“][^"“”\n]{{0,300}}["”]|(?<=[\d\s]):[0-5]\d(?!\d)|://|(?P<colon>[:：])""")
_NAME = re.compile(r"""(?:"([^"]*)"|'([^']*)'|(\S+))\s*""")
_CLAUSE = re.compile(r"(?:^| )(approved by(?= |$)|to(?= [<#@]| (?:me|here|thread)\b| \S+(?:@|://)|$))", re.IGNORECASE)
_BETWEEN = re.compile(r"(?:[ ,;]|(?<= )(?:and|or|&)(?= ))+|(?<=>)(?=<)", re.IGNORECASE)
_ON = re.compile(r"on[ -](?:an? )?(demand|webhooks?|token)\b ?(.*)", re.IGNORECASE)
_SAY = re.compile(r"say(?::\s*|\s+|$)", re.IGNORECASE)
_FENCED = re.compile(r"```(python|py|javascript|js|typescript|ts)\s(.*)```", re.IGNORECASE | re.DOTALL)
_LANGUAGES = {"py": "python", "js": "javascript", "ts": "typescript"}
_OPENS_A_WHEN = ("every", "each", "on", "at", "when")
_LONGEST_OPTIONS = 3000

WHEN_FORMS = "WHEN is a schedule such as `every weekday at 9am`, or `on webhook`, or `on demand`."


@dataclass(slots=True)
class Line:
    fields: dict[str, Any] = field(default_factory=dict)
    """As much as could be read, even of a line with a mistake, so that the form can start from it."""
    mistake: Refusal | None = None


def read_line(text: str, me: str, here: str) -> Line:
    """`text` is as Slack sends it."""
    line = Line()
    colon = next((found for found in _COLON.finditer(text) if found["colon"]), None)
    options = text[: colon.start()] if colon else text
    line.fields |= _playbook(decoded(text[colon.end() :]).strip()) if colon else {}
    try:
        if len(options) > _LONGEST_OPTIONS:
            raise Refusal(f"A colon must come before the playbook, within the first {_LONGEST_OPTIONS:,} characters.")
        try:
            _read_options(
                line.fields, " ".join(straightened(without_labels(decoded(options))).split()), {"me": me, "here": here}
            )
        finally:
            if not colon:  # it explains whatever else looks wrong
                raise Refusal("The playbook is missing. Put a colon after the options, and then the playbook.")
        if not line.fields["playbook"]:
            raise Refusal("The playbook is empty. After the colon, write what the routine should do or `say`.")
    except Refusal as mistake:
        line.mistake = mistake
    return line


def _playbook(body: str) -> dict[str, str]:
    if say := _SAY.match(body):
        return {"kind": "template", "playbook": straightened_tags(body[say.end() :])}
    if code := _FENCED.fullmatch(body):
        return {"kind": _LANGUAGES.get(code[1].lower(), code[1].lower()), "playbook": code[2]}
    return {"kind": "markdown", "playbook": body}


def _read_options(fields: dict[str, Any], options: str, shorthand: dict[str, str]) -> None:
    name = _NAME.match(options)
    if not name or (name[3] and (name[3].lower() in _OPENS_A_WHEN or TOKEN.match(name[3]))):
        raise Refusal("The routine needs a name, which comes first. Put one with spaces in quotes.")
    fields["name"] = name[3].rstrip(",") if name[3] else name[1] or name[2] or ""
    when, *clauses = _CLAUSE.split(options[name.end() :])
    for keyword, rest in zip(clauses[::2], clauses[1::2], strict=True):
        references = [shorthand.get(each.lower(), each) for each in _BETWEEN.split(rest.rstrip(".")) if each]
        if not references:
            raise Refusal(f"Say {'where' if keyword.lower() == 'to' else 'whom'} after `{keyword}`.")
        if keyword.lower() == "to":
            fields.setdefault("deliver", []).extend(references)
        else:
            fields.setdefault("approval", {"approvers": []})["approvers"].extend(references)
    fields |= _trigger(when.strip(" ,"))


def _trigger(when: str) -> dict[str, Any]:
    if not when:
        raise Refusal(f"Say when it runs, after its name. {WHEN_FORMS}")
    on = _ON.fullmatch(when)
    if on is None:
        return {"schedule": when}
    if on[2]:
        raise Refusal(f"I don't understand “{on[2]}”. What can follow is `to #channel` and `approved by @person`.")
    return {} if on[1].lower() == "demand" else {"webhook": {}}
