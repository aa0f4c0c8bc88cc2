"""Undoes what keyboards and Slack do to typed text."""

from collections.abc import Iterable

from triggers.timetable.refusal import Unreadable

LONGEST_TEXT = 400

PLAIN = str.maketrans(
    dict.fromkeys("‐‑‒–—−", "-")
    | dict.fromkeys("“”„«»", '"')
    | dict.fromkeys("‘’", "'")
    | dict.fromkeys("\u200b\ufeff", " ")
)
_WRAPPING = "\"'` "


def tidy(text: str) -> str:
    """Plain hyphens and single spaces, without surrounding quotes or a final period. Case is kept."""
    if len(text) > LONGEST_TEXT:
        raise Unreadable(f"That is too long to read. Use at most {LONGEST_TEXT} characters.")
    text = " ".join(text.translate(PLAIN).replace("&amp;", "&").split())
    # Refusals quote the text, and a NUL or a lone surrogate can be neither stored nor sent.
    if not text.isprintable():
        raise Unreadable("I don't understand text with invisible control characters in it. Type it again.")
    return text.strip(_WRAPPING).removesuffix(".").strip(_WRAPPING)


def listed(items: Iterable[str], joiner: str = "and") -> str:
    *most, last = items
    return f"{', '.join(most)} {joiner} {last}" if most else last
