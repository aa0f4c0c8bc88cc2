"""Senders that prove who they are by sending the secret itself."""

import base64
import hmac
import shlex
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from triggers.senders.forged import Forged
from triggers.senders.keys import as_bytes

Place = Callable[[Mapping[str, str], str | None], bytes]
"""Takes the headers and the URL's token, and gives what is offered in one place, if anything."""


@dataclass(frozen=True, slots=True)
class Password:
    places: tuple[Place, ...]
    where: str
    """The places, in words."""
    sample: str
    """How a sample's header starts."""

    def screen(self, headers: Mapping[str, str], query_token: str | None, keys: Sequence[bytes]) -> None:
        offered = [found for place in self.places if (found := place(headers, query_token))]
        if not offered:
            raise Forged(f"The secret is missing. Send it {self.where}.")
        if not any(hmac.compare_digest(each, key) for each in offered for key in keys):
            raise Forged(f"The secret is wrong. Send this routine's secret {self.where}.")

    def verify(
        self, headers: Mapping[str, str], query_token: str | None, body: bytes, keys: Sequence[bytes], now: float
    ) -> None:
        self.screen(headers, query_token, keys)

    def shell(self, key: bytes, body: str) -> tuple[str, list[str]]:
        return "", [shlex.quote(self.sample + key.decode())]


def bearer(headers: Mapping[str, str], query_token: str | None) -> bytes:
    return _authorization(headers, "bearer")


def basic_password(headers: Mapping[str, str], query_token: str | None) -> bytes:
    try:
        return base64.b64decode(_authorization(headers, "basic"), validate=True).partition(b":")[2]
    except ValueError:
        return b""


def in_url(headers: Mapping[str, str], query_token: str | None) -> bytes:
    # A `+` pasted into a URL arrives as a space, which no such secret holds.
    return as_bytes(query_token or "").replace(b" ", b"+")


def in_header(name: str) -> Place:
    return lambda headers, _: as_bytes(headers.get(name.lower(), "")).strip()


def bearer_matches(secret: str, headers: Mapping[str, str]) -> bool:
    """Whether a request carries the secret as a bearer token. Header names are lower case."""
    return bool(secret) and hmac.compare_digest(bearer(headers, None), as_bytes(secret))


def _authorization(headers: Mapping[str, str], scheme: str) -> bytes:
    named, _, credentials = as_bytes(headers.get("authorization", "")).strip().partition(b" ")
    return credentials.strip() if named.lower() == scheme.encode() else b""
