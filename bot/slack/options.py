"""The options of a one-line command: quotations, `to` and `approved by`, and a page's check."""

import re
from typing import Any

from bot.actions.desk import Refusal
from bot.slack.typed import decoded, straightened, with_names, without_labels

QUOTATION = "|".join(
    (
        r'"(?:[^"\\\n]|\\.){0,2000}"',
        r'[“„«”][^“”»\n]{0,2000}[”“»"]',
        r"(?<!\S)`[^`\n]{1,2000}`",
        r"(?<!\w)['‘](?:[^'’\n]|(?<=\w)['’](?=\w)){0,2000}['’](?!\w)",
    )
)
CHECK_FORMS = 'A check is `changes`, `contains "…"`, `lacks "…"`, `matches "…"`, `lacks matching "…"` or `means "…"`.'

_QUOTATION = re.compile(QUOTATION)
_MASK = re.compile("\x00([0-9]+)\x00")
_CLAUSE = re.compile(r"(?:^| )(approved by(?= |$)|to(?= [<#@]| (?:me|here|thread)\b| \S+(?:@|://)|$))", re.IGNORECASE)
_BETWEEN = re.compile(r"(?:[,;]?(?: |$)|[,;](?=[<#@])|(?<= )(?:and|or|&)(?= ))+|(?<=>)(?=<)", re.IGNORECASE)
_PART = re.compile(
    r"""(?:
        (?P<flag>changes|once)
      | (?P<key>contains|lacks[ _]matching|lacks|matches|means|in)[ ]?(?P<value>\x00[0-9]+\x00|(?<=[ ])\S+)
      | every[ ](?P<every>(?:[0-9.]+[ ]?[a-z]+)+|minute|hour|day|week)
      | (?P<often>hourly|daily)
    )(?:,?[ ]|\.?$)""",
    re.IGNORECASE | re.VERBOSE,
)
_STRAY = re.compile(
    r" (?:every|once|hourly|daily|changes|contains|lacks|match(?:es|ing)|means|in|if|from|on|at|when)(?= |$)",
    re.IGNORECASE,
)
_LONGEST = 8000
_KEYWORD = re.compile("every|once|hourly|daily|changes|contains|lacks|match(?:es|ing)|means|in", re.IGNORECASE)
_ONLY_A_KEY = re.compile(r"(contains|lacks[ _]matching|lacks|matches|means|in)[,.]?", re.IGNORECASE)
_HALF_QUOTED = re.compile('["\'`].*|.*[^0-9]"')
_PLACE = re.compile(r"(?:^| )(<[#@!][^<>]*>|#[a-z][\w-]*)", re.IGNORECASE)
_IN_THREADS = re.compile(r",? (?:(?:in|as) (?:a |one |the )?threads?|threaded)(?=[,.]?(?: |$))", re.IGNORECASE)
_USING = re.compile(r",? (?:using|with(?: the)? connections?) (?!to )\S+", re.IGNORECASE)
_ONLY_IN_THE_FORM = {
    _IN_THREADS: "For related results to share a thread, use “Share a thread by”, under More options in a routine's "
    "form. A routine that a channel message fires answers in its thread with `to thread`.",
    _USING: "Connections are chosen in a routine's form, under Connections, and not in one line.",
}


def require_to(text: str) -> None:
    """For text in which a channel or a person has no part to play."""
    if place := _PLACE.search(text):
        raise Refusal(f"`to` is missing. A destination is written `to` {place[1]}.")


class Options:
    """While it is taken apart, each quotation stands in the text as one word, and stays just as it was typed."""

    def __init__(self, as_sent: str, me: str, here: str) -> None:
        if len(as_sent) > _LONGEST:
            raise Refusal(f"The options are past the limit of {_LONGEST:,} characters.")
        self._quoted: list[str] = []
        self._shorthand = {"me": me, "here": here, "thread": "thread"}
        masked = _QUOTATION.sub(self._mask, decoded(as_sent, link_targets=True).replace("\x00", ""))
        self.text = " ".join(straightened(without_labels(masked)).split())
        self.for_the_form: Refusal | None = None
        """What one line cannot say is set aside, so that the form can start from all the rest."""
        for phrase, advice in _ONLY_IN_THE_FORM.items():
            self.text, found = phrase.subn("", self.text)
            self.for_the_form = Refusal(advice) if found else self.for_the_form

    def value(self, word: str, *, tokens: bool = False) -> str:
        """A quotation's content, or else the word. A mention in it becomes a name, or with `tokens` its ID."""
        word = word.rstrip(",;") or word
        if _HALF_QUOTED.fullmatch(word):
            raise Refusal(f"A quotation mark is missing at {self.code(word)[:200]}. Put one at each end of the text.")
        found = _MASK.fullmatch(word)
        shown = without_labels if tokens else with_names
        return shown(self._quoted[int(found[1])])[1:-1].replace('\\"', '"') if found else self.code(word)

    def place(self, word: str) -> str:
        return self._shorthand.get(word.lower()) or self.value(word)

    def code(self, text: str) -> str:
        """With its quotations back in straight quotes."""

        def restore(found: re.Match[str]) -> str:
            quoted = self._quoted[int(found[1])]
            return straightened(quoted[0]) + quoted[1:-1] + straightened(quoted[0])

        return _MASK.sub(restore, text)

    def take_places(self, text: str, fields: dict[str, Any]) -> str:
        """Move its `to` and `approved by` into `fields`, and return what came before them."""
        before, *clauses = _CLAUSE.split(text)
        for keyword, rest in zip(clauses[::2], clauses[1::2], strict=True):
            if stray := _STRAY.search(rest):  # such as `to #ops every 10m`
                before, rest = before + rest[stray.start() :], rest[: stray.start()]
            words = filter(None, _BETWEEN.split(rest.rstrip(".")))
            references = list(map(self.place, words))
            if not references:
                raise Refusal(f"Say {'where' if keyword.lower() == 'to' else 'whom'} after `{keyword}`.")
            if keyword.lower() == "to":
                fields.setdefault("deliver", []).extend(references)
                continue
            rule = fields.setdefault("approval", {"approvers": []})
            rule["approvers"] += references
            if re.search(" (?:and|&) ", rest, re.IGNORECASE):
                if " or " in rest.lower():
                    raise Refusal("`approved by` takes `and`, for all of them, or `or`, for any one, but not both.")
                rule["quorum"] = len(set(rule["approvers"]))
        return before.strip(" ,")

    def take_check(self, text: str, check: dict[str, Any]) -> None:
        """`URL [CHECK] [in "SELECTOR"] [every 5m] [once]`, with the parts after the URL in any order."""
        url, _, rest = text.partition(" ")
        check["url"] = self.value(url.rstrip(",;"))
        while rest:
            part = _PART.match(rest)
            if bare := _ONLY_A_KEY.fullmatch(rest):
                raise Refusal(f'`{bare[1].lower()}` needs its text after it, as in `{bare[1].lower()} "…"`.')
            if part is None:
                require_to(rest.partition(" ")[0])
                advice = "Text with spaces goes in quotes, and a destination is a #channel or a @person."
                raise Refusal(f"I don't understand “{self.code(rest)[:200]}”. {CHECK_FORMS} {advice}")
            value: str | bool
            if part["key"]:
                key, value = self._keyed(part["key"].lower(), part["value"], last=part.end() == len(rest))
            elif part["flag"]:
                key, value = part["flag"].lower(), True
            else:
                length = part["every"] or part["often"][0]
                key, value = "every", length if length[0].isdigit() else f"1{length}"
            if key in check:
                raise Refusal(f"`{(part['key'] or key).lower()}` is given twice.")
            check[key], rest = value, rest[part.end() :]

    def _keyed(self, key: str, word: str, *, last: bool) -> tuple[str, str]:
        if last and key in ("contains", "lacks", "means"):  # in a pattern, a full stop counts
            word = word.removesuffix(".") or word
        if _KEYWORD.fullmatch(word.rstrip(",;")):
            raise Refusal(f"`{key}` needs its text after it. To look for the word “{word}”, put it in quotes.")
        return ("select", straightened(self.value(word))) if key == "in" else (key.replace(" ", "_"), self.value(word))

    def _mask(self, found: re.Match[str]) -> str:
        self._quoted.append(found[0])
        return f"\x00{len(self._quoted) - 1}\x00"
