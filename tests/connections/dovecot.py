"""A throwaway Dovecot on loopback. To use it, import the fixtures `dovecot` and `imap`."""

import grp
import imaplib
import itertools
import os
import pwd
import shutil
import socket
import subprocess
import tempfile
import time
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime
from email.message import EmailMessage
from pathlib import Path

import pytest
from imap_tools.utils import encode_folder

from tests.service.mailbox import certified

PASSWORD = 'correct "horse" battery'

_SETTINGS = """
base_dir = {directory}/run
state_dir = {directory}/state
log_path = {directory}/log
protocols = imap
listen = 127.0.0.1
default_internal_user = {user}
default_internal_group = {group}
default_login_user = {login_user}
first_valid_uid = 1
first_valid_gid = 0
mail_location = maildir:~/mail:LAYOUT=fs
mail_fsync = never
auth_failure_delay = 0
auth_mechanisms = plain
ssl = {ssl}
ssl_cert = <{directory}/certificate.pem
ssl_key = <{directory}/certificate.pem
passdb {{
  driver = passwd-file
  args = {directory}/users/%u
}}
userdb {{
  driver = static
  args = uid={user} gid={group} home={directory}/homes/%u
}}
service anvil {{
  chroot =
  unix_listener anvil-auth-penalty {{
    mode = 0
  }}
}}
service imap-login {{
  chroot =
  inet_listener imap {{
    port = {port}
  }}
  inet_listener imaps {{
    port = {tls_port}
  }}
}}
"""


class Dovecot:
    def __init__(self, program, directory, tls):
        self._program, self._directory, self._tls = program, directory, tls
        self._numbers = itertools.count(1)
        self._process = self.port = self.tls_port = None
        self.certificate = directory / "certificate.pem"

    def start(self):
        # Its parts refuse to run as root, and under any other user they cannot change user.
        user = pwd.getpwnam("dovecot") if os.geteuid() == 0 else pwd.getpwuid(os.geteuid())
        names = {"user": user.pw_name, "group": grp.getgrgid(user.pw_gid).gr_name}
        names["login_user"] = "dovenull" if os.geteuid() == 0 else user.pw_name
        self._directory.chmod(0o755)
        certified(self.certificate)
        for name in ("users", "homes"):
            (self._directory / name).mkdir()
            shutil.chown(self._directory / name, user.pw_name)
        # Another worker may take a port between our finding it and the server binding it.
        for _ in range(3):
            with socket.create_server(("127.0.0.1", 0)) as one, socket.create_server(("127.0.0.1", 0)) as other:
                self.port, self.tls_port = one.getsockname()[1], other.getsockname()[1] if self._tls else 0
            ports = {"port": self.port, "tls_port": self.tls_port, "ssl": "yes" if self._tls else "no"}
            settings = self._directory / "dovecot.conf"
            settings.write_text(_SETTINGS.format(directory=self._directory, **names, **ports))
            self._process = subprocess.Popen([self._program, "-F", "-c", settings], start_new_session=True)
            while self._process.poll() is None:
                if (self._directory / "run" / "master.pid").exists():  # written once it listens
                    return
                time.sleep(0.01)
        raise RuntimeError("Dovecot did not start. Its reason is on standard error.")

    def stop(self):
        if self._process:
            self._process.terminate()
            self._process.wait()

    def account(self, password=PASSWORD):
        """A new, empty mailbox."""
        user = f"reader{next(self._numbers)}@example.com"
        (self._directory / "users" / user).write_text(f"{user}:{{PLAIN}}{password}::::::\n", encoding="utf-8")
        return Account(self, user, password)


class Account:
    """`url` is for IMAP over TLS, and `plain_url` for STARTTLS if the server has TLS at all."""

    def __init__(self, server, user, password):
        self.server, self.user, self.password = server, user, password
        self.url = f"imaps://{user}@127.0.0.1:{server.tls_port}"
        self.plain_url = f"imap://{user}@127.0.0.1:{server.port}"

    def receive(self, *messages, at=None, folder="INBOX", flags=None):
        """Each is an EmailMessage or bytes. `at` is a timestamp or a datetime."""
        at = at if isinstance(at, datetime) else datetime.fromtimestamp(time.time() if at is None else at, UTC)
        with self._client() as client:
            client.create(encode_folder(folder))
            for message in messages:
                status, said = client.append(encode_folder(folder), flags, at, bytes(message))
                assert status == "OK", said

    def flags(self):
        """Those of each message in the inbox."""
        with self._client() as client:
            client.select(readonly=True)
            return [{flag.decode() for flag in imaplib.ParseFlags(line)} for line in client.fetch("1:*", "FLAGS")[1]]

    @contextmanager
    def _client(self):
        with imaplib.IMAP4("127.0.0.1", self.server.port, timeout=30) as client:
            client.authenticate("PLAIN", lambda _: f"\0{self.user}\0{self.password}".encode())
            yield client


def mail(subject="Hello", text="Hello there.", sender="Ada <ada@example.com>", to="ops@example.com", **options):
    """`options` are those of `set_content`, such as `subtype="html"`."""
    message = EmailMessage()
    message["From"], message["To"], message["Subject"] = sender, to, subject
    message.set_content(text, **options)
    return message


@contextmanager
def running(*, tls):
    program = shutil.which("dovecot") or shutil.which("dovecot", path="/usr/sbin:/usr/local/sbin")
    if not program:
        pytest.skip("Dovecot is not installed: there is no dovecot on PATH or in /usr/sbin")
    version = subprocess.run([program, "--version"], capture_output=True, text=True).stdout.strip()
    if not version.startswith("2.3."):
        pytest.skip(f"These settings are for Dovecot 2.3, and {version} reads another format")
    with ExitStack() as stack:
        # Not under pytest's own temporary directory, which only its owner can enter.
        directory = stack.enter_context(tempfile.TemporaryDirectory(prefix="watchbill-dovecot-"))
        server = Dovecot(program, Path(directory), tls)
        stack.callback(server.stop)
        server.start()
        yield server


@pytest.fixture(scope="session")
def dovecot():
    """Each pytest-xdist worker gets its own."""
    with running(tls=True) as server:
        yield server


@pytest.fixture
def imap(dovecot, monkeypatch):
    """A new account, on a server whose certificate this process trusts."""
    monkeypatch.setenv("SSL_CERT_FILE", str(dovecot.certificate))
    return dovecot.account()
