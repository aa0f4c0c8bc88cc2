"""Reading an IMAP mailbox, and changing nothing in it.

Errors never repeat what the server said, which can quote the password.
"""

import asyncio
import heapq
import imaplib
import math
import re
import socket
import ssl
from collections.abc import Iterator
from contextlib import closing, suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime, parsedate_to_datetime
from itertools import islice
from typing import Any
from urllib.parse import unquote, urlsplit

from anyio import to_thread
from imap_tools.utils import encode_folder, quote

from playbooks.connections import addresses, mail_parts
from playbooks.connections.hosts import PrivateHosts, canonical_host
from playbooks.connections.outbound import Refused

LONGEST_TEXT = 10_000

_PORTS = {"imaps": 993, "imap": 143}
_EXAMPLE = "imaps://me@example.com@imap.example.com/INBOX"
_URL = re.compile(r"(?P<scheme>imaps?)://(?:(?P<user>[^/]*)@)?(?P<server>[^/]*)/?(?P<folder>.*)", re.I | re.DOTALL)
_CONTROL = re.compile(r"[\x00-\x1f\x7f\ud800-\udfff]")
_PUBLIC_ONLY = PrivateHosts("")
_SECONDS_TO_CONNECT = 10
_MOST_BYTES_A_COMMAND = 16 << 20
_MOST_HEADER_BYTES = 32 << 10
_MOST_PART_BYTES = 512 << 10
_MOST_TEXT_PARTS = 10
_DATES_AT_ONCE = 500


class MailFailed(Exception):
    """With a reason that the routine's owner can act on."""


@dataclass(frozen=True, slots=True)
class Mailbox:
    url: str
    password: str = field(repr=False)
    private_hosts: PrivateHosts | None = field(repr=False)
    """None for a mailbox that the operator set."""


@dataclass(frozen=True, slots=True)
class _Place:
    scheme: str
    user: str
    host: str
    port: int
    folder: str


def check_url(url: str) -> None:
    """Raises ValueError."""
    _place(url)


async def read(mailbox: Mailbox, since: float, *, most: int, seconds: float) -> tuple[list[dict[str, Any]], int]:
    """The newest `most` messages received since then, oldest first, and how many more there were.

    A message's `date` is when it was received. IMAP keeps that in whole seconds, so all of the first second counts.
    """
    try:
        place = _place(mailbox.url)
    except ValueError as error:
        raise MailFailed(str(error)) from None
    try:
        async with asyncio.timeout(seconds):
            with await _dial(place, mailbox.private_hosts) as line:
                try:
                    # Not asyncio's few threads, which DNS and others need: a slow server holds this one throughout.
                    return await to_thread.run_sync(
                        _read, line.dup(), place, mailbox.password, since, most, abandon_on_cancel=True
                    )
                finally:
                    with suppress(OSError):
                        line.shutdown(socket.SHUT_RDWR)  # wakes the thread, if it was abandoned
    except TimeoutError:
        raise MailFailed(f"{place.host} did not answer in full within {seconds:g} seconds.") from None
    except (Refused, OSError, imaplib.IMAP4.error, ValueError) as error:
        raise MailFailed(_explain(error, place)) from None


def _place(url: str) -> _Place:
    if not (parts := _URL.fullmatch(url.strip())):
        raise ValueError(f"A mailbox's URL starts with imaps:// or imap://, like {_EXAMPLE}.")
    if not parts["user"]:
        raise ValueError(f"The mailbox's URL names no user. Write it like {_EXAMPLE}.")
    if ":" in parts["user"]:
        raise ValueError("A mailbox's URL cannot hold the password. Give that separately.")
    scheme, user, folder = parts["scheme"].lower(), unquote(parts["user"]), unquote(parts["folder"].rstrip("/"))
    if _CONTROL.search(user + parts["server"] + folder):
        raise ValueError("A mailbox's URL cannot hold control characters.")
    try:
        server = urlsplit(f"//{parts['server']}", allow_fragments=False)
        host, port = canonical_host(server.hostname or ""), server.port
        if port == 0 or server.query:
            raise ValueError
    except ValueError:
        raise ValueError(f"The mailbox's URL has no valid host and port. Write it like {_EXAMPLE}.") from None
    return _Place(scheme, user, host, port or _PORTS[scheme], folder or "INBOX")


async def _dial(place: _Place, private_hosts: PrivateHosts | None) -> socket.socket:
    for address in await addresses.permitted(place.host, place.port, private_hosts):
        with suppress(OSError), socket.socket(socket.AF_INET6 if ":" in address else socket.AF_INET) as line:
            line.setblocking(False)
            async with asyncio.timeout(_SECONDS_TO_CONNECT):
                await asyncio.get_running_loop().sock_connect(line, (address, place.port))
            return line.dup()
    raise MailFailed(f"{place.host} did not accept a connection on port {place.port}.")


def _read(
    line: socket.socket, place: _Place, password: str, since: float, most: int
) -> tuple[list[dict[str, Any]], int]:
    with line, closing(_Client(line, place)) as client:
        client.sign_in(password)
        if client.select(encode_folder(place.folder).decode(), readonly=True)[0] != "OK":
            raise MailFailed(f"The mailbox {place.user} has no folder {place.folder} that can be read.")
        newest: list[tuple[datetime, int]] = []
        count = 0
        for batch in client.received_since(since):
            count += len(batch)
            newest = heapq.nlargest(most, newest + batch)
        messages = [message for received, uid in reversed(newest) if (message := client.message(uid, received))]
        return messages, count - len(newest)


class _Client(imaplib.IMAP4):
    """Over a socket that is already connected, and with a bound on what the server can make it hold."""

    def __init__(self, line: socket.socket, place: _Place) -> None:
        self._line, self._place = line, place
        self._private = not _PUBLIC_ONLY.permits(place.host, line.getpeername()[0])
        self._bytes_left = _MOST_BYTES_A_COMMAND
        line.setblocking(True)
        super().__init__(place.host, place.port)

    def _create_socket(self, timeout: float | None) -> socket.socket:
        if self._place.scheme == "imap":
            return self._line
        return ssl.create_default_context().wrap_socket(self._line, server_hostname=self.host)

    def send(self, data: Any) -> None:
        self._bytes_left = _MOST_BYTES_A_COMMAND
        super().send(data)

    def read(self, size: int) -> bytes:
        self._spend(size)
        return super().read(size)

    def readline(self) -> bytes:
        line = super().readline()
        self._spend(len(line))
        return line

    def _spend(self, size: int) -> None:
        self._bytes_left -= size
        if self._bytes_left < 0:
            raise MailFailed(f"{self.host} sent an answer over the limit of {_MOST_BYTES_A_COMMAND:,} bytes.")

    def sign_in(self, password: str) -> None:
        user = self._place.user
        if self._place.scheme == "imap":
            if "STARTTLS" in self.capabilities:
                self.starttls(ssl.create_default_context())
            elif not self._private:
                raise MailFailed(f"{self.host} offers no STARTTLS, so the password was not sent. Use imaps://.")
        try:
            if (user + password).isascii() and password.isprintable():
                self.login(str(quote(user)), password)
            else:
                self.authenticate("PLAIN", lambda _: f"\0{user}\0{password}".encode())
        except self.abort:
            raise
        except self.error:
            raise MailFailed(
                f"{self.host} did not accept the password of {user}. Some providers need an app password for IMAP."
            ) from None

    def received_since(self, since: float) -> Iterator[list[tuple[datetime, int]]]:
        """When each message came, and its UID, in batches."""
        start = datetime.fromtimestamp(math.floor(max(since, 0)), UTC)
        # A search compares only dates, and in a zone of the server's choosing.
        day = "-".join(format_datetime(start - timedelta(days=1)).split()[1:4]) if since > 86400 else None
        found = self._ask("SEARCH", "UNDELETED", *(("SINCE", day) if day else ()))
        uids = (uid[0].decode() for line in found for uid in re.finditer(rb"\d+", line))
        while batch := list(islice(uids, _DATES_AT_ONCE)):
            dated = self._fetch(",".join(batch), "INTERNALDATE")
            moments = ((_moment(items[b"INTERNALDATE"]), uid) for uid, items in dated.items())
            yield [(received, uid) for received, uid in moments if received >= start]

    def message(self, uid: int, received: datetime) -> dict[str, Any] | None:
        """None if it has just been deleted. Attachments are never fetched, and text only up to a limit."""
        wanted = f"BODYSTRUCTURE BODY.PEEK[HEADER.FIELDS (FROM TO SUBJECT)]<0.{_MOST_HEADER_BYTES}>"
        if (items := self._fetch(str(uid), wanted).get(uid)) is None:
            return None
        parts, attachments = mail_parts.layout(items[b"BODYSTRUCTURE"])
        text, whole = "", len(parts) <= _MOST_TEXT_PARTS
        for part in parts[:_MOST_TEXT_PARTS]:
            if len(text) > LONGEST_TEXT:
                break
            fetched = self._fetch(str(uid), f"BODY.PEEK[{part.section}]<0.{_MOST_PART_BYTES}>")
            body = fetched.get(uid, {}).get(b"BODY") or b""
            text = f"{text}\n\n{part.text(body)}".strip()
            whole = whole and len(body) < _MOST_PART_BYTES
        if len(text) > LONGEST_TEXT or not whole:
            text = f"{text[:LONGEST_TEXT]}\n[Shortened: the rest was left out.]"
        headers = mail_parts.headers(items.get(b"BODY") or b"")
        return {**headers, "date": received.isoformat(), "text": text, "attachments": attachments}

    def _fetch(self, uids: str, wanted: str) -> dict[int, dict[bytes, Any]]:
        """A server also tells of flags that others change meanwhile. Those answers lack the first item wanted."""
        first = re.split(r"\W", wanted)[0].encode()
        answers = mail_parts.fetched(self._ask("FETCH", uids, f"(UID {wanted})"))
        return {uid: items for uid, items in answers.items() if first in items}

    def _ask(self, command: str, *arguments: str) -> list[Any]:
        status, answer = self.uid(command, *arguments)
        self.untagged_responses.clear()
        if status != "OK":
            raise MailFailed(f"{self.host} refused to read {self._place.folder}. Try again later.")
        return [each for each in answer if each]

    def close(self) -> Any:
        """Hang up. IMAP's own CLOSE is of no use to a reader."""
        with suppress(OSError):
            self.send(b"bye LOGOUT\r\n")
        with suppress(OSError):
            self.shutdown()


def _moment(internal_date: bytes | None) -> datetime:
    try:
        moment = parsedate_to_datetime((internal_date or b"").decode().replace("-", " ", 2))
        return moment.replace(tzinfo=moment.tzinfo or UTC).astimezone(UTC)
    except (ValueError, OverflowError):
        return datetime.fromtimestamp(0, UTC)


def _explain(error: Exception, place: _Place) -> str:
    match error:
        case Refused():
            return str(error)
        case socket.gaierror():
            return f"No address was found for {place.host}."
        case ssl.SSLCertVerificationError():
            return f"The TLS certificate of {place.host} is not trusted, has expired or is for another name."
        case ssl.SSLError():
            return f"A TLS connection to {place.host} could not be set up. Port 993 is for imaps://, 143 for imap://."
        case OSError():
            return f"The connection to {place.host} was lost before it had answered."
        case _:
            return f"The answer from {place.host} was cut short or is not IMAP. Check the URL's scheme and port."
