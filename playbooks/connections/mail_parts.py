"""What an IMAP server says about a message, as text. The server has parsed the MIME, so no whole mail is needed."""

import binascii
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from email.parser import HeaderParser
from email.policy import default
from itertools import takewhile
from typing import Any

from playbooks.connections.charsets import decoded_page
from playbooks.connections.pages import readable
from store.prose import well_formed

LONGEST_HEADER = 1000
MOST_ATTACHMENTS = 100

_DEEPEST = 30
# The standard library reads a header in time in the square of its length.
_LONGEST_RAW_HEADER = 4000
_TOKEN = re.compile(rb'[()]|"(?P<quoted>(?:[^"\\]|\\.)*+)"|(?:[^\s()"\[]|\[[^\[\]]*+\])++', re.DOTALL)
_ESCAPE = re.compile(rb"\\(.)", re.DOTALL)
_NOT_BASE64 = re.compile(rb"[^A-Za-z0-9+/=]")
_BLANKS = re.compile(r"[\s\x00-\x1f\x7f]+")


@dataclass(frozen=True, slots=True)
class Part:
    """A part to read as the message's text."""

    section: str
    media_type: str
    charset: str
    encoding: str
    size: int

    def text(self, body: bytes) -> str:
        """The body may be cut anywhere."""
        if self.encoding == "base64":
            # Some mailers pad each line. One letter alone makes no byte.
            runs = _NOT_BASE64.sub(b"", body).split(b"=")
            body = b"".join(binascii.a2b_base64(run[: len(run) - (len(run) % 4 == 1)] + b"==") for run in runs)
        elif self.encoding == "quoted-printable":
            body = binascii.a2b_qp(body)
        # A server says ASCII when the mail names no charset, and such mail is mostly UTF-8.
        charset = self.charset if self.charset not in ("", "us-ascii") else _likely_charset(body)
        return readable(body, self.media_type, charset, "").replace("\r\n", "\n").replace("\0", "").strip()


def fetched(answer: Iterable[bytes | tuple[bytes, bytes]]) -> dict[int, dict[bytes, Any]]:
    """imaplib's answer to FETCH, as each UID's items. A section of the message is under BODY."""
    messages: dict[int, dict[bytes, Any]] = {}
    for values in _nested(answer):
        if isinstance(values, list):
            pairs = zip(values[::2], values[1::2], strict=False)
            items = {name.upper().partition(b"[")[0]: value for name, value in pairs if isinstance(name, bytes)}
            if (uid := _word(items.get(b"UID"))).isdecimal():
                messages.setdefault(int(uid), {}).update(items)
    return messages


def headers(raw: bytes) -> dict[str, str]:
    found = {name.lower(): value for name, value in HeaderParser().parsestr(_string(raw)).raw_items()}
    return {name: _line(found.get(name, "")) for name in ("from", "to", "subject")}


def layout(structure: Any) -> tuple[list[Part], list[str]]:
    """From a BODYSTRUCTURE, the parts that make up the text, and the names of the attachments."""
    attachments: list[str] = []
    return _parts(structure, (), attachments), attachments


def _parts(node: Any, path: tuple[int, ...], attachments: list[str]) -> list[Part]:
    if not isinstance(node, list) or len(path) > _DEEPEST:
        return []
    if children := list(takewhile(lambda child: isinstance(child, list), node)):
        found = [_parts(child, (*path, number), attachments) for number, child in enumerate(children, 1)]
        if _word(_at(node, len(children))) == "alternative":  # plainest first, though that is sometimes left blank
            return next((parts for parts in found if sum(part.size for part in parts) > 4), found[-1])
        return [part for parts in found for part in parts]
    kind, media_type = _word(_at(node, 0)), f"{_word(_at(node, 0))}/{_word(_at(node, 1))}"
    # Text has a count of lines before its disposition, and a message also has an envelope and a structure.
    disposition = _at(node, 9 if kind == "text" else 11 if isinstance(_at(node, 7), list) else 8)
    parameters = _parameters(_at(node, 2))
    name = _named("filename", _parameters(_at(disposition, 1))) or _named("name", parameters)
    if media_type in ("text/plain", "text/html") and not name and _word(_at(disposition, 0)) != "attachment":
        size = int(written) if (written := _word(_at(node, 6))).isdecimal() else 0
        section = ".".join(map(str, path)) or "1"
        return [Part(section, media_type, parameters.get("charset", "").lower(), _word(_at(node, 5)), size)]
    if len(attachments) < MOST_ATTACHMENTS:
        attachments.append(name or f"(unnamed {media_type[:100]})")
    return []


def _named(key: str, parameters: dict[str, str]) -> str:
    """A name may be split over several parameters and encoded in either of two ways."""
    pieces = [
        f"{name}={value}" if name.endswith("*") else '{}="{}"'.format(name, re.sub(r'["\\]', r"\\\g<0>", value))
        for name, value in parameters.items()
        if name.partition("*")[0] == key
    ]
    if not pieces:
        return ""
    written = "; ".join(["attachment", *pieces])[:_LONGEST_RAW_HEADER]
    try:
        return _tidy(default.header_factory("Content-Disposition", written).params[key])
    except Exception:  # the standard library's parser raises all kinds on broken headers
        return _tidy(parameters.get(key, ""))


def _line(written: str) -> str:
    """Addresses too are read as plain text: decoded, and otherwise as the sender wrote them."""
    written = _BLANKS.sub(" ", written)[:_LONGEST_RAW_HEADER]
    try:
        return _tidy(str(default.header_factory("Subject", written)))
    except Exception:  # as above
        return _tidy(written)


def _tidy(text: str) -> str:
    return well_formed(_BLANKS.sub(" ", text).strip()[:LONGEST_HEADER])


def _nested(answer: Iterable[bytes | tuple[bytes, bytes]]) -> list[Any]:
    """IMAP's bracketed lists, without recursion: a mail may nest without end."""
    opened: list[list[Any]] = [[]]
    for token in _tokens(answer):
        if token == "(":
            opened.append([])
            opened[-2].append(opened[-1])
        elif token != ")":
            opened[-1].append(token)
        elif len(opened) > 1:
            opened.pop()
    return opened[0]


def _tokens(answer: Iterable[bytes | tuple[bytes, bytes]]) -> Iterator[bytes | str | None]:
    """Brackets are strings and values are bytes. imaplib gives a line that ends in a literal as a pair."""
    for piece in answer:
        line = piece[0].rpartition(b"{")[0] if isinstance(piece, tuple) else piece
        for token in _TOKEN.finditer(line):
            if token["quoted"] is not None:
                yield _ESCAPE.sub(rb"\1", token["quoted"])
            elif token[0] in (b"(", b")"):
                yield token[0].decode()
            else:
                yield None if token[0].upper() == b"NIL" else token[0]
        if isinstance(piece, tuple):
            yield piece[1]


def _at(values: Any, index: int) -> Any:
    return values[index] if isinstance(values, list) and index < len(values) else None


def _parameters(values: Any) -> dict[str, str]:
    pairs = zip(values[::2], values[1::2], strict=False) if isinstance(values, list) else ()
    return {_word(name): _string(value) for name, value in pairs}


def _word(value: Any) -> str:
    return _string(value).lower()


def _string(value: Any) -> str:
    if not isinstance(value, bytes):
        return ""
    return value.decode() if value.isascii() else decoded_page(value, _likely_charset(value), html=False)


def _likely_charset(data: bytes) -> str:
    try:
        data.decode()
    except UnicodeDecodeError as error:
        if error.reason != "unexpected end of data":
            return "cp1252"
    return "utf-8"
