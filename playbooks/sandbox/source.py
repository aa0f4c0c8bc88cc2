"""Source as people paste it, made fit to run. Every line keeps its number."""

import re

from store.definition import Language
from store.prose import well_formed

_FIRST_STATEMENT = re.compile(r"^([ \t]*)[^\s#]", re.MULTILINE)


def tidied(language: Language, source: str) -> str:
    source = well_formed(source).removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
    if language != "python":
        return re.sub(r"\A\s*#!.*", lambda shebang: "\n" * shebang[0].count("\n"), source)
    # Not `textwrap.dedent`, which gives up at a comment or a string's line that starts further left.
    first = _FIRST_STATEMENT.search(source)
    margin = first[1] if first else ""
    return "\n".join(line.removeprefix(margin) for line in source.split("\n"))
