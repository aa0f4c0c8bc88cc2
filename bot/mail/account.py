"""The operator's mail server and sender, read from their two settings. No error here repeats what was given."""

import re
from contextlib import suppress
from dataclasses import dataclass, field
from urllib.parse import unquote, urlsplit

_ADDRESS = r"[A-Za-z0-9!#$%&'*+/=?^_`{|}~-]+(?:\.[A-Za-z0-9!#$%&'*+/=?^_`{|}~-]+)*@[A-Za-z0-9-]+(?:\.[A-Za-z0-9-]+)*"
_SENDER = re.compile(rf"(?P<bare>{_ADDRESS})|(?P<name>[^<>]{{0,80}})<(?P<address>{_ADDRESS})>")


@dataclass(frozen=True, slots=True)
class Server:
    host: str
    port: int
    tls_from_start: bool
    user: str | None = field(repr=False)
    password: str | None = field(repr=False)


@dataclass(frozen=True, slots=True)
class Sender:
    name: str
    address: str


@dataclass(frozen=True, slots=True)
class MailAccount:
    server: Server
    sender: Sender
    on_loopback: bool


def read_server(url: str) -> Server:
    with suppress(ValueError):
        parts = urlsplit(url)
        user, password = (unquote(each, errors="strict") if each else None for each in (parts.username, parts.password))
        if (
            parts.scheme in ("smtp", "smtps")
            and parts.hostname
            and re.fullmatch(r"[\w.:-]+", parts.hostname)
            and parts.hostname.encode("idna")
            and parts.port != 0
            and not (parts.path.strip("/") or parts.query or parts.fragment)
            and bool(user) == bool(password)
        ):
            usual_port = 465 if parts.scheme == "smtps" else 587 if user else 25
            return Server(parts.hostname, parts.port or usual_port, parts.scheme == "smtps", user, password)
    raise ValueError(
        "it must be smtp://[USER:PASSWORD@]HOST[:PORT], or the same with smtps://, with the login percent-encoded"
    )


def read_sender(text: str) -> Sender:
    found = _SENDER.fullmatch(text)
    if not found or not text.isprintable():
        raise ValueError("it must be one address, such as watchbill@example.com or Watchbill <watchbill@example.com>")
    return Sender((found["name"] or "").strip(' "') or "Watchbill", found["bare"] or found["address"])
