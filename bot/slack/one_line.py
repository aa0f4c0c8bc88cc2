"""Reads a routine, or a watcher, that is given in one line into its fields."""

import re
from dataclasses import dataclass, field
from difflib import get_close_matches
from typing import Any

from bot.actions.desk import Refusal
from bot.files.body import LANGUAGES
from bot.slack.options import QUOTATION, Options, require_to
from bot.slack.typed import TOKEN, decoded, straightened_tags
from triggers.senders import SENDERS

# The colon that ends the options is not in a token, a quotation, a URL or a time such as 9:30 or "at :15".
_COLON = re.compile(rf"{TOKEN.pattern}|{QUOTATION}|://\S*?(?=:?(?:\s|$))|(?<=[\d\s]):[0-5]\d(?!\d)|(?P<colon>[:：])")
_ON = re.compile(r"on[ -](?:an? )?(\w+),? ?(.*)", re.IGNORECASE)
_MESSAGE = re.compile(
    r"in (?P<in>\S+)(?P<early> from bots)?(?: match(?:ing|es) ?(?P<matches>\S+))?"
    r"(?P<late> from bots)?(?: if (?P<filter>.+))?",
    re.IGNORECASE,
)
_SAY = re.compile(r"(`?)say(?::\s*|\s+|$)(.*)\1", re.IGNORECASE | re.DOTALL)
_FENCE = re.compile(rf"``` ?({'|'.join(LANGUAGES)})\s", re.IGNORECASE)
_OTHER_CODE = re.compile(r"```((?:ba|z)?sh|shell|ruby|perl|php|go|rust|java|node|python2|sql)\n.*```", re.DOTALL)
# As a sentence begins. The words that `say` should post begin with a capital of their own.
_SAY_AS_A_VERB = re.compile(r"Say (?:what|why|whether|which|who|when|where|how|if|in)\b[^{?]*")
_OPENS_A_WHEN = ("every", "each", "on", "at", "when")
_WHAT_FOLLOWS = "What can follow is `to #channel` and `approved by @person`."

WHEN_FORMS = (
    "WHEN is a schedule such as `every weekday at 9am`, `on webhook` or `on github` (either with `if FILTER`), "
    '`on message in #channel matching "…"`, `when URL contains "…"`, or `on demand`.'
)


@dataclass(slots=True)
class Line:
    fields: dict[str, Any] = field(default_factory=dict)
    """As much as could be read, even of a line with a mistake, so that the form can start from it."""
    mistake: Refusal | None = None


def read_routine(text: str, me: str, here: str) -> Line:
    """`NAME WHEN [to DEST…] [approved by @…]: PLAYBOOK`, as Slack sends it."""
    line = Line()
    colon = next((found for found in _COLON.finditer(text) if found["colon"]), None)
    body = decoded(text[colon.end() :]).strip() if colon else ""
    line.fields |= _playbook(body) if colon else {}
    try:
        options = Options(text[: colon.start()] if colon else text, me, here)
        _read_options(line.fields, options)
        line.mistake = options.for_the_form or _doubt(body)
    except Refusal as mistake:
        line.mistake = mistake
    if not colon:  # it explains whatever else looks wrong
        line.mistake = Refusal("The playbook is missing. Put a colon after the options, and then the playbook.")
    elif not line.fields["playbook"] and not line.mistake:
        line.mistake = Refusal("The playbook is empty. After the colon, write what the routine should do or `say`.")
    return line


def read_watcher(text: str, me: str, here: str) -> Line:
    """`URL [CHECK] [in "SELECTOR"] [every 5m] [once] [to DEST…]`, as Slack sends it."""
    line = Line()
    try:
        options = Options(text, me, here)
        check = options.take_places(options.text, line.fields)
        if line.fields.pop("approval", None):
            raise Refusal("A watcher's alerts need no approval. For that, make a routine with `when URL CHECK`.")
        options.take_check(check, line.fields)
        line.mistake = options.for_the_form
    except Refusal as mistake:
        line.mistake = mistake
    return line


def _playbook(body: str) -> dict[str, str]:
    if (say := _SAY.fullmatch(body)) and not _SAY_AS_A_VERB.fullmatch(body):
        return {"kind": "template", "playbook": straightened_tags(say[2])}
    if fence := _FENCE.match(body):
        code, closing, after = body[fence.end() :].rpartition("```")
        return {"kind": LANGUAGES[fence[1].lower()], "playbook": code if closing else after}
    return {"kind": "template" if body.startswith(("{{", "{%")) else "markdown", "playbook": body}


def _doubt(body: str) -> Refusal | None:
    """For a playbook that could be of two kinds."""
    if _SAY_AS_A_VERB.fullmatch(body):
        return Refusal(
            "Is “Say …” for an agent, or words to post? For an agent, begin with another word, such as “Explain”. "
            "To post the words that follow it as they are, write `say` in lower case."
        )
    if body.startswith(("{{", "{%")):
        return Refusal(
            "The playbook reads as a template, but with no `say` an agent would follow it, and each run would pay "
            "for a model. Put `say` in front to post it, or begin with what the agent should do."
        )
    if _FENCE.match(body) and not body.endswith("```"):
        return Refusal(
            "A script is one fenced block, which is closed and has nothing after it. Put other words in a comment. "
            "For an agent to read the code instead, begin with what it should do."
        )
    if other := _OTHER_CODE.fullmatch(body):
        return Refusal(f"A script is in `python`, `javascript` or `typescript`, and not in `{other[1]}`.")
    return None


def _read_options(fields: dict[str, Any], options: Options) -> None:
    name, _, rest = options.text.partition(" ")
    if not name or name.lower() in _OPENS_A_WHEN or TOKEN.match(name):
        raise Refusal("The routine needs a name, which comes first. Put one with spaces in quotes.")
    fields["name"] = options.value(name.rstrip(","))
    when = options.take_places(rest, fields)
    if not when:
        raise Refusal(f"Say when it runs, after its name. {WHEN_FORMS}")
    if when.lower().startswith("when "):
        options.take_check(when[5:], fields.setdefault("condition", {}))
    elif not ((on := _ON.fullmatch(when)) and _read_event(fields, options, on[1].lower(), on[2])):
        require_to(when)
        fields["schedule"] = options.code(when)


def _read_event(fields: dict[str, Any], options: Options, what: str, rest: str) -> bool:
    """False for a schedule, such as `on mondays`."""
    sender = "token" if what in ("webhook", "webhooks") else what
    if what in ("message", "messages"):
        fields["channel"] = {}
        if not (found := _MESSAGE.fullmatch(rest)):
            require_to(" ".join(rest.split()[2:][-1:]))
            form = '`on message in #channel [matching "…"] [from bots] [if FILTER]`'
            raise Refusal(f"I don't understand “{options.code(rest)[:200]}”. It is written {form}.")
        fields["channel"] = {"in": options.place(found["in"])}
        fields["channel"] |= {"matches": options.value(found["matches"], tokens=True)} if found["matches"] else {}
        fields["channel"] |= {"bots": True} if found["early"] or found["late"] else {}
        fields["channel"] |= {"filter": options.code(found["filter"]).strip("`")} if found["filter"] else {}
        return True
    if sender in SENDERS:
        fields["webhook"] = {"sender": sender}
        if rest.lower().startswith("if "):
            fields["webhook"]["filter"], rest = options.code(rest[3:]).strip("`"), ""
    elif what != "demand":
        if nearest := get_close_matches(what, [*SENDERS, "webhook", "message", "demand"], 1, cutoff=0.8):
            raise Refusal(f"There is no trigger `on {what}`. Did you mean `on {nearest[0]}`?")
        return False
    if rest:
        require_to(rest.partition(" ")[0])
        raise Refusal(f"I don't understand “{options.code(rest)[:200]}”. {_WHAT_FOLLOWS}")
    return True
