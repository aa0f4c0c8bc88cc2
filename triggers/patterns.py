"""Users' regular expressions, which run in linear time and ignore case."""

import re
from functools import lru_cache
from typing import Any

from store.prose import encodable

_HINTS = (
    (re.compile(r"invalid .*: \(\?<?[=!]"), "Look-ahead and look-behind are not supported: match the text itself."),
    (re.compile(r"invalid .*: (?:\\[1-9gk]|\(\?P(?!<))"), "Backreferences are not supported: write the text again."),
    (re.compile(r"invalid escape sequence: \\Z"), r"Write \z for the end of the text."),
    (re.compile(r"invalid escape sequence: \\u"), r"Write the character itself, or its number as \x{20AC}."),
    (re.compile("no argument for repetition"), r"Write .* for any text, and \*, \+ or \? for the sign itself."),
    (re.compile("invalid repetition size"), "A count can be 1000 at most."),
)


class BadPattern(ValueError):
    """The message names the cause, in whole sentences."""


@lru_cache(maxsize=256)
def compiled(pattern: str) -> Any:
    """An RE2 pattern, with the methods of `re.Pattern`. It takes text without lone surrogates, or UTF-8."""
    import re2

    options = re2.Options()
    options.case_sensitive = False
    options.log_errors = False
    try:
        return re2.compile(encodable(pattern), options)
    except re2.error as error:
        said = error.args[0]
        cause = said.decode(errors="replace") if isinstance(said, bytes) else str(said)
        hint = next((hint for sign, hint in _HINTS if sign.match(cause)), "")
        raise BadPattern(f"The regular expression is not valid ({cause[:100]}). {hint}".strip()) from None


def found_in(pattern: str, text: str) -> bool:
    return compiled(pattern).search(encodable(text).encode()) is not None
