"""Senders that prove who they are with an HMAC-SHA256 of the raw body, and perhaps of a time and an id before it."""

import base64
import hashlib
import hmac
import re
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from triggers.senders.forged import Forged
from triggers.senders.keys import as_bytes

_TOLERANCE_SECONDS = 300
_MAC_BYTES = 32
_UNIX_TIME = re.compile("[0-9]{1,15}")


class _Claim(NamedTuple):
    macs: list[bytes]
    time: str | None
    lead: bytes
    """What is signed before the body."""


@dataclass(frozen=True, slots=True)
class Signature:
    """Where a header has several names, the first is the usual one."""

    header: tuple[str, ...]
    tag: str = ""
    """What each signature starts with."""
    encoding: Literal["hex", "base64"] = "hex"
    separator: str = ","
    """Between the entries of the header, which has one signature for each secret while the sender rotates."""
    lead: str = ""
    """What is signed before the body, with `{id}` and `{time}` to fill in."""
    id_header: tuple[str, ...] = ()
    time_header: tuple[str, ...] = ()
    time_tag: str = ""
    """What the time starts with, where it is an entry beside the signatures."""
    time_is_optional: bool = False

    def screen(self, headers: Mapping[str, str], query_token: str | None, keys: Sequence[bytes]) -> None:
        self._claim(headers)

    def verify(
        self, headers: Mapping[str, str], query_token: str | None, body: bytes, keys: Sequence[bytes], now: float
    ) -> None:
        claim = self._claim(headers)
        expected = [_mac(key, claim.lead, body) for key in keys]
        if not any(hmac.compare_digest(offered, each) for offered in claim.macs for each in expected):
            raise Forged(self._mismatch(claim))
        # After the signature, so that a clock is blamed only for a request that is otherwise genuine.
        if claim.time:
            _check_age(now - int(claim.time))
        elif self.time_is_optional and re.match(self.lead.format(time="[0-9]{10}").encode(), body):
            # A captured request would never expire if its time could be moved from the header into the body.
            raise Forged(f"The `{self.time_header[0]}` header is missing.")

    def sign(self, key: bytes, body: bytes, message_id: str = "", time: str = "") -> dict[str, str]:
        mac = _mac(key, self._lead(message_id, time), body)
        written = mac.hex() if self.encoding == "hex" else base64.b64encode(mac).decode()
        return self._headers(written, message_id, time)

    def shell(self, key: bytes, body: str) -> tuple[str, list[str]]:
        if not self.lead or self.time_is_optional:
            return "", [shlex.quote(f"{name}: {value}") for name, value in self.sign(key, as_bytes(body)).items()]
        # The time must be that of sending, so the shell does the signing.
        message_id, time = "sample_${t}", "${t}"
        written = "| sed 's/.* //'" if self.encoding == "hex" else "-binary | openssl base64"
        mac = f"openssl dgst -sha256 -mac HMAC -macopt hexkey:{key.hex()} {written}"
        signed = f'"{self.lead.format(id=message_id, time=time)}"{shlex.quote(body)}'
        headers = self._headers("${s}", message_id, time)
        return f"t=$(date +%s); s=$(printf %s {signed} | {mac}); ", [f'"{name}: {headers[name]}"' for name in headers]

    def _headers(self, mac: str, message_id: str, time: str) -> dict[str, str]:
        stamp = f"{self.time_tag}{time}{self.separator}" if self.time_tag else ""
        values = ((self.id_header, message_id), (self.time_header, time), (self.header, stamp + self.tag + mac))
        return {names[0]: value for names, value in values if names and value}

    def _lead(self, message_id: str, time: str | None) -> bytes:
        return as_bytes(self.lead.format(id=message_id, time=time)) if time else b""

    def _claim(self, headers: Mapping[str, str]) -> _Claim:
        entries = [entry.strip() for entry in _required(headers, self.header).split(self.separator)]
        macs = [mac for text in _tagged(entries, self.tag) if len(mac := self._decoded(text)) == _MAC_BYTES]
        if not macs:
            form = f"{self.tag}<{self.encoding}>"
            raise Forged(f"The `{self.header[0]}` header holds no SHA-256 signature of the form `{form}`.")
        time = self._time(headers, entries)
        return _Claim(macs, time, self._lead(_required(headers, self.id_header) if self.id_header else "", time))

    def _time(self, headers: Mapping[str, str], entries: list[str]) -> str | None:
        if self.time_tag:
            name, time = self.header[0], next(iter(_tagged(entries, self.time_tag)), "")
        elif self.time_header and (not self.time_is_optional or first_of(headers, self.time_header)):
            name, time = self.time_header[0], _required(headers, self.time_header)
        else:
            return None
        if not _UNIX_TIME.fullmatch(time):
            raise Forged(f"The `{name}` header holds no timestamp in Unix seconds.")
        return time

    def _decoded(self, text: str) -> bytes:
        try:
            return bytes.fromhex(text) if self.encoding == "hex" else base64.b64decode(text, validate=True)
        except ValueError:
            return b""

    def _mismatch(self, claim: _Claim) -> str:
        cause = f"The signature in `{self.header[0]}` does not match. Check that the sender has this routine's secret"
        if self.time_is_optional and not claim.time:
            return f"{cause}, and that its timestamp header, if it has one, is `{self.time_header[0]}`."
        return f"{cause}."


def first_of(headers: Mapping[str, str], names: Sequence[str]) -> str:
    return next((value for name in names if (value := headers.get(name.lower(), "").strip())), "")


def _required(headers: Mapping[str, str], names: Sequence[str]) -> str:
    if not (value := first_of(headers, names)):
        raise Forged(f"The `{names[0]}` header is missing.")
    return value


def _tagged(entries: list[str], tag: str) -> list[str]:
    return [entry.removeprefix(tag) for entry in entries if entry.startswith(tag)]


def _mac(key: bytes, lead: bytes, body: bytes) -> bytes:
    mac = hmac.new(key, lead, hashlib.sha256)
    mac.update(body)  # apart, so that a large body is not copied
    return mac.digest()


def _check_age(seconds: float) -> None:
    if abs(seconds) > _TOLERANCE_SECONDS:
        how = "too old" if seconds > 0 else "in the future"
        limit = f"{_TOLERANCE_SECONDS // 60} minutes"
        raise Forged(f"The timestamp is {how}: it must be within {limit} of this server's clock.")
