"""A real mail server on a free port. Import `mailbox` and `bot` into the test module, for a service that uses it."""

import asyncio
import re
import ssl
from collections import defaultdict
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from email import message_from_bytes, policy
from email.message import EmailMessage
from ipaddress import ip_address
from urllib.parse import quote

import pytest
from aiosmtpd.smtp import SMTP, AuthResult
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from tests.service.rig import eventually

PAT, SAM = "pat@example.com", "sam@example.com"
USER, PASSWORD = "bot@example.com", "p@ss/w:rd é#1"
LOGIN = f"{quote(USER, safe='')}:{quote(PASSWORD, safe='')}@"


@dataclass
class Mail:
    to: list[str]
    message: EmailMessage
    raw: bytes
    peer: tuple
    encrypted: bool

    def __getitem__(self, header):
        return self.message[header]

    @property
    def text(self):
        return self.message.get_body(["plain"]).get_content().replace("\r\n", "\n")

    @property
    def html(self):
        return self.message.get_body(["html"]).get_content().replace("\r\n", "\n")

    @property
    def link(self):
        return re.search(r"http\S+/approve/\S+", self.text)[0]


class Mailbox:
    """`faults[command]` lists what befalls its next uses: a reply, "drop", or a function of the mail that gives one."""

    def __init__(self, tls_from_start=None, **options):
        self._tls, self._options, self._sessions = tls_from_start, options, []
        self.mails, self.offered, self.logins = [], [], []
        self.faults, self.password = defaultdict(list), PASSWORD
        self.slow, self.held, self.released = set(), 0, asyncio.Event()

    async def __aenter__(self):
        self._server = await asyncio.get_running_loop().create_server(self._session, "127.0.0.1", 0, ssl=self._tls)
        self.port = self._server.sockets[0].getsockname()[1]
        return self

    async def __aexit__(self, *_):
        self._server.close()
        for session in self._sessions:
            if session.transport:
                session.transport.abort()
        await asyncio.sleep(0)

    def settings(self, login=""):
        return {
            "watchbill_smtp_url": f"smtp{'s' if self._tls else ''}://{login}127.0.0.1:{self.port}",
            "watchbill_mail_from": "watchbill@example.com",
        }

    def find(self, text="", to=PAT):
        return [mail for mail in self.mails if mail.to == [to] and text in mail["Subject"] + mail.text]

    async def gets(self, text="", to=PAT):
        return (await eventually(lambda: self.find(text, to)))[-1]

    def _session(self):
        self._sessions.append(SMTP(self, hostname="mailbox", authenticator=self._log_in, **self._options))
        return self._sessions[-1]

    def _log_in(self, server, session, envelope, mechanism, given):
        self.logins.append(_encrypted(server))
        return AuthResult(success=tuple(given) == (USER.encode(), self.password.encode()), handled=False)

    async def handle_MAIL(self, server, session, envelope, address, options):
        if self.faults["MAIL"]:
            return self.faults["MAIL"].pop(0)
        envelope.mail_from = address
        return "250 OK"

    async def handle_RCPT(self, server, session, envelope, address, options):
        if address in self.slow:
            self.held += 1
            await self.released.wait()
        if self.faults["RCPT"]:
            return self.faults["RCPT"].pop(0)
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server, session, envelope):
        message = message_from_bytes(envelope.content, policy=policy.default)
        mail = Mail(envelope.rcpt_tos, message, envelope.content, session.peer, _encrypted(server))
        self.offered.append(mail)
        fault = self.faults["DATA"].pop(0) if self.faults["DATA"] else None
        if fault is None:
            self.mails.append(mail)
        elif fault == "drop":
            server.transport.abort()
        return fault(mail) if callable(fault) else fault or "250 OK"


def _encrypted(server):
    return server.transport.get_extra_info("ssl_object") is not None


def certified(path):
    """A server's TLS context. Its certificate, for 127.0.0.1 and signed by itself, is written to `path`."""
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name, day = x509.Name.from_rfc4514_string("CN=mailbox"), timedelta(days=1)
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), x509.random_serial_number(), now - day, now + day)
        .add_extension(x509.SubjectAlternativeName([x509.IPAddress(ip_address("127.0.0.1"))]), critical=False)
        .sign(key, hashes.SHA256())
    )
    pem = serialization.Encoding.PEM
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    path.write_bytes(certificate.public_bytes(pem) + private)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(path)
    return context


@pytest.fixture
async def mailbox():
    async with Mailbox() as started:
        yield started


@pytest.fixture
async def bot(mailbox, stopped):
    await stopped.start(**mailbox.settings())
    return stopped
