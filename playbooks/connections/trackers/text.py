"""Keeps what models and users wrote as text: it fits, pings nobody, closes nothing and forges no marker."""

import re

LONGEST_BODY_READ = 20_000

# A zero-width space: people read the same words, and the services no longer see a command.
_BREAK = "\u200b"
_NOT_TEXT = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f\ud800-\udfff]")
_SIGNED = "Watchbill reference "
_SIGNATURE = re.compile(rf"(?:<!-- )?{_SIGNED}[0-9a-f]{{32}}(?: -->)?")
# Linear turns the link to a profile into a mention.
_MENTION = re.compile(
    r"(?<![a-z0-9])(?:@|&#0*64;|&#x0*40;|&commat;)(?=[^\s\u200b])|linear\.app/[^/\s]{1,100}/(?=profiles/)",
    re.IGNORECASE | re.ASCII,
)
# Linear's GitHub integration obeys these words too, and a few more, before its own keys.
_CLOSING_WORD = re.compile(
    r"""(?<![a-z])(?=(?:(?:clos|resolv|complet|implement)(?:e|es|ed|s|ing)?|fix(?:es|ed|ing)?)[\W_]*?
    (?:\#\d|&\#?\w{1,8};|[\w.-]{1,100}/[\w.-]{1,100}\#\d|[a-z][a-z0-9]{0,9}-\d|https?://))[a-z]""",
    re.IGNORECASE | re.VERBOSE | re.ASCII,
)
_SKIPS_CI = re.compile(r"\[(?=(?:(?:skip|no) (?:ci|actions)|(?:ci|actions) skip)\])", re.IGNORECASE)


def clipped(text: str, most: int) -> str:
    """Counts UTF-16 units, the strictest way in which a service counts characters."""
    text = _NOT_TEXT.sub("\ufffd", text[: most + 1])
    units = text.encode("utf-16-le")
    return text if len(units) <= 2 * most else units[: 2 * most - 2].decode("utf-16-le", "ignore") + "…"


def one_line(text: str, most: int) -> str:
    return clipped(" ".join(text.split()), most)


def as_title(text: str, most: int) -> str:
    return one_line(text, most) or "Untitled"


def without_mentions(markdown: str) -> str:
    return _MENTION.sub(rf"\g<0>{_BREAK}", markdown)


def without_closing_words(markdown: str) -> str:
    return _CLOSING_WORD.sub(rf"\g<0>{_BREAK}", markdown)


def inert(text: str) -> str:
    """For a pull request or a commit, whose words GitHub and CI take as commands."""
    return _SKIPS_CI.sub(rf"\g<0>{_BREAK}", without_closing_words(without_mentions(text)))


def signature(marker: str) -> str:
    if not re.fullmatch("[0-9a-f]{32}", marker.lower()):
        raise ValueError("A marker is 32 hex digits.")
    return _SIGNED + marker.lower()


def signed(text: str, ending: str, most: int) -> str:
    """The text gives way to its ending, and any signature that it quotes no longer counts."""
    text = text.replace(_SIGNED, _SIGNED + _BREAK)
    return f"{clipped(text, most - len(ending) - 2)}\n\n{ending}"


def as_read(body: str) -> str:
    """An issue's body for a model to read."""
    return clipped(_SIGNATURE.sub("", body).strip(), LONGEST_BODY_READ)
