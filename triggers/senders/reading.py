"""What is taken from a verified request. Its body may still be anything at all."""

import binascii
import hashlib
import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

from playbooks import payloads
from triggers.senders.keys import as_bytes
from triggers.senders.signatures import first_of

_LONGEST_ID = 128
_LONGEST_LABEL = 80
_FORM = "application/x-www-form-urlencoded"


@dataclass(frozen=True, slots=True)
class Reading:
    ids: tuple[str, ...]
    """The request is a duplicate if any of these was seen before."""
    body: bytes
    content_type: str | None = None
    """Set where the body was unwrapped, so that the request's own header no longer describes it."""
    label: str | None = None
    """The event's name, such as `issues.opened`."""
    ignored: str | None = None
    """Why it starts no run."""


@dataclass(frozen=True)
class Request:
    headers: Mapping[str, str]
    body: bytes

    @cached_property
    def payload(self) -> object:
        return payloads.read(self.body, self.headers.get("content-type", "")).value


class Header:
    """The first of these headers that the request has."""

    def __init__(self, *names: str) -> None:
        self.names = names

    def text(self, request: Request) -> str:
        return first_of(request.headers, self.names)


class Field:
    """A field of the body. Only a sender that names one pays for parsing."""

    def __init__(self, *path: str) -> None:
        self._path = path

    def value(self, request: Request) -> object:
        value = request.payload
        for key in self._path:
            value = value.get(key) if isinstance(value, dict) else None
        return value

    def text(self, request: Request) -> str:
        value = self.value(request)
        return str(value).strip() if type(value) in (str, int) else ""


def delivery_id(source: Header | Field, text: str) -> str:
    """Short and plain enough for any database's index."""
    kind = "delivery" if isinstance(source, Header) else "event"
    if len(text) <= _LONGEST_ID and text.isascii() and text.isprintable():
        return f"{kind}:{text}"
    return f"{kind}#{_digest(as_bytes(text))}"


def body_id(body: bytes) -> str:
    return f"body#{_digest(body)}"


def label(parts: list[str]) -> str | None:
    name = ".".join(part[:_LONGEST_LABEL] for part in parts if part)[:_LONGEST_LABEL]
    return re.sub(r"[^\w .:/-]", "", name).strip() or None


def form_field(request: Request, name: str) -> bytes | None:
    if not request.headers.get("content-type", "").strip().lower().startswith(_FORM):
        return None
    # `curl -d` calls JSON a form too, and a string inside it could look like a field.
    if not request.body.startswith(opening := name.encode() + b"="):
        return None
    value = request.body[len(opening) :].partition(b"&")[0].replace(b"+", b" ")
    # Quoted-printable is the same escape with `=` for `%`. Python's own unquoting takes 200 bytes of memory for each.
    return binascii.a2b_qp(value.replace(b"=", b"=3D").replace(b"%", b"="))


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:32]
