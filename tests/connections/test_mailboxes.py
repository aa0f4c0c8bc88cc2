import asyncio
import socket
import time
import traceback
import tracemalloc
from datetime import UTC, datetime, timedelta, timezone
from urllib.parse import quote

import pytest
import uvloop
from hypothesis import given
from hypothesis import strategies as st

from playbooks.connections import hosts, mail_parts
from playbooks.connections.hosts import PrivateHosts
from playbooks.connections.mailboxes import LONGEST_TEXT, Mailbox, MailFailed, check_url, read
from tests.connections.dovecot import PASSWORD, dovecot, imap, mail, running  # noqa: F401

NOON = datetime(2026, 3, 9, 12, tzinfo=UTC).timestamp()
LOOPBACK = PrivateHosts("127.0.0.1")
GREETING = b"* OK ready\r\n"


@pytest.fixture
def account(imap):  # noqa: F811
    return imap


async def messages(url, password=PASSWORD, private_hosts=LOOPBACK, since=0, most=50, seconds=60):
    return await read(Mailbox(url, password, private_hosts), since, most=most, seconds=seconds)


async def subjects(url, **options):
    found, left_out = await messages(url, **options)
    return [message["subject"] for message in found], left_out


async def only(account, message):
    account.receive(message)
    (found,), _ = await messages(account.url)
    return found


async def failure(url, **options):
    with pytest.raises(MailFailed) as raised:
        await messages(url, **options)
    assert "horse" not in "".join(traceback.format_exception(raised.value))
    return str(raised.value)


@pytest.fixture
async def impostor():
    """A server that says what it is given and no more. The event is set when the client has hung up."""
    servers = []

    async def start(said):
        left = asyncio.Event()

        async def answer(reader, writer):
            writer.write(said)
            await asyncio.gather(reader.read(), return_exceptions=True)
            writer.close()
            left.set()

        servers.append(await asyncio.start_server(answer, "127.0.0.1", 0))
        return f"imap://me@127.0.0.1:{servers[-1].sockets[0].getsockname()[1]}", left

    yield start
    for server in servers:
        server.close()


async def test_a_message_is_plain_values_and_reading_changes_nothing(account):
    account.receive(mail("Disk full", "Line one.\nLine two.", to="ops@example.com, Bo <bo@example.com>"), at=NOON)
    before = account.flags()
    expected = {
        "from": "Ada <ada@example.com>",
        "to": "ops@example.com, Bo <bo@example.com>",
        "subject": "Disk full",
        "date": "2026-03-09T12:00:00+00:00",
        "text": "Line one.\nLine two.",
        "attachments": [],
    }
    assert await messages(account.url) == ([expected], 0)
    assert account.flags() == before == [{"\\Recent"}]


def test_it_reads_on_the_loop_that_the_service_uses(account):
    account.receive(mail("One"))
    assert uvloop.run(subjects(account.url)) == (["One"], 0)


async def test_the_newest_since_an_instant_come_oldest_first_with_a_count_of_the_rest(account):
    for subject, offset in [("c", 30), ("old", -1), ("a", 0), ("d", 90000), ("ancient", -900000), ("b", 1)]:
        account.receive(mail(subject), at=NOON + offset)
    account.receive(mail("deleted"), at=NOON + 5, flags="\\Deleted")
    assert await subjects(account.url, since=NOON + 0.5) == (["a", "b", "c", "d"], 0)
    assert await subjects(account.url, since=NOON, most=3) == (["b", "c", "d"], 1)
    assert await subjects(account.url, since=NOON, most=0) == ([], 4)
    assert await subjects(account.url, since=time.time() + 999999) == ([], 0)


async def test_a_message_that_came_on_another_date_in_its_own_zone_is_found(account):
    at = datetime(2026, 3, 8, 20, tzinfo=timezone(timedelta(hours=-8)))
    account.receive(mail("Late"), at=at)
    assert await subjects(account.url, since=at.timestamp()) == (["Late"], 0)


async def test_more_messages_than_one_command_asks_about_are_counted(account, monkeypatch):
    monkeypatch.setattr("playbooks.connections.mailboxes._DATES_AT_ONCE", 3)
    account.receive(*(mail(str(number)) for number in range(10)), at=NOON)
    assert await subjects(account.url, most=4) == (["6", "7", "8", "9"], 6)


@pytest.mark.parametrize("written", ["Büro/Alerts & more", quote("Büro/Alerts & more") + "/"])
async def test_the_url_can_name_a_folder(account, written):
    account.receive(mail("Filed"), folder="Büro/Alerts & more")
    assert await subjects(account.url) == ([], 0)
    assert await subjects(f"{account.url}/{written}") == (["Filed"], 0)
    assert "has no folder Nowhere" in await failure(f"{account.url}/Nowhere")


async def test_the_user_can_be_escaped_and_the_password_need_not_be_ascii(account):
    other = account.server.account("pässwörd")
    assert await subjects(other.url.replace("@", "%40", 1), password="pässwörd") == ([], 0)


async def test_html_is_read_as_text_unless_there_is_a_plain_version(account):
    html = "<style>p{}</style><p>See <a href='https://example.com/x'>this</a>.<p hidden>Unseen"
    both, blank = mail(text="Plain."), mail(text="")
    for message in (both, blank):
        message.add_alternative(html, subtype="html")
    account.receive(mail(text=html, subtype="html"), both, blank, at=NOON)
    readable = "See this (https://example.com/x)."
    assert [message["text"] for message in (await messages(account.url))[0]] == [readable, "Plain.", readable]


async def test_attachments_are_named_and_not_read(account):
    message = mail(text="See these.")
    names = ["a.pdf", 'the "best" (1).pdf', "résumé.pdf", "報告書" * 20 + ".pdf"]
    for name in names:
        message.add_attachment(b"%PDF", "application", "pdf", filename=name)
    message.add_attachment("Private notes", filename="notes.txt")
    message.add_attachment(mail(text="Forwarded"), filename="earlier.eml")
    message.add_attachment(b"GIF", "image", "gif")
    found = await only(account, message)
    assert found["text"] == "See these."
    assert found["attachments"] == [*names, "notes.txt", "earlier.eml", "(unnamed image/gif)"]


async def test_a_huge_mail_takes_little_memory_and_loses_no_name(account):
    message = mail(text="word " * 2_000_000, cte="base64")
    message.add_attachment(bytes(15_000_000), "application", "zip", filename="first.zip")
    message.add_attachment(b"PK", "application", "zip", filename="last.zip")
    account.receive(message)
    tracemalloc.start()
    try:
        (found,), _ = await messages(account.url)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert found["text"] == "word " * (LONGEST_TEXT // 5) + "\n[Shortened: the rest was left out.]"
    assert found["attachments"] == ["first.zip", "last.zip"]
    assert peak < 8_000_000


def nested(depth):
    return b"".join(b"Content-Type: multipart/mixed; boundary=b%d_\n\n--b%d_\n" % (n, n) for n in range(depth))


ODD = {
    "latin-1": (b"Content-Type: text/plain; charset=iso-8859-1\n\ncaf\xe9 \x80", "text", "café €"),
    "japanese": (bytes(mail(text="障害", charset="iso-2022-jp")), "text", "障害"),
    "quoted": (bytes(mail(text="Привет", charset="koi8-r", cte="quoted-printable")), "text", "Привет"),
    "no charset": ("Subject: x\n\ncafé".encode(), "text", "café"),
    "no charset, not utf-8": (b"Subject: x\n\ncaf\xe9 noir", "text", "café noir"),
    "unknown charset": (b"Content-Type: text/plain; charset=klingon\n\nhello", "text", "hello"),
    "codec for a charset": (b"Content-Type: text/plain; charset=zlib\n\nhello", "text", "hello"),
    "broken base64": (b"MIME-Version: 1.0\nContent-Transfer-Encoding: base64\n\naGk=\n!!IHlvdQ==x", "text", "hi you"),
    "encoded subject": (b"Subject: =?utf-8?q?caf=C3=A9?=\n =?koi8-r?b?8NLJ18XU?=\n\n", "subject", "caféПривет"),
    "raw subject": ("Subject: café\n\n".encode(), "subject", "café"),
    "subject in no charset": (b"Subject: =?klingon?q?hi=FF?=\n\n", "subject", "hi\ufffd"),
    "lines in a subject": (b"Subject: =?utf-8?q?a=0Ab=00c?=\n\n", "subject", "a b c"),
    "endless subject": (b"Subject: " + b"ab " * 90_000 + b"\n\n", "subject", ("ab " * 400)[:1000]),
    "encoded sender": (b"From: =?utf-8?q?Zo=C3=AB?= <zoe@example.com>\n\n", "from", "Zoë <zoe@example.com>"),
    "broken sender": (b'From: "<@>,:;(\n\n', "from", '"<@>,:;('),
    "no headers": (b"\njust words", "from", ""),
    "no boundary": (b"Subject: x\nContent-Type: multipart/mixed\n\nwords", "subject", "x"),
    "never closed": (nested(2) + b"\nwords", "text", "words"),
    "nested without end": (b"Subject: deep\n" + nested(2000), "subject", "deep"),
    "raw name": ('Content-Type: image/png; name="é.png"\n\nx'.encode(), "attachments", ["é.png"]),
    "encoded name": (b'Content-Type: image/png; name="=?utf-8?q?=C3=A9.png?="\n\nx', "attachments", ["é.png"]),
}


@pytest.mark.parametrize("case", ODD)
async def test_odd_and_broken_mail_is_read_as_well_as_it_can_be(account, case):
    raw, key, expected = ODD[case]
    assert (await only(account, raw))[key] == expected


PIECES = [b"=?", b"?=", b"?q?", b"?b?", b"utf-8", b"utf-16", b"''", b"%", b'"', b"\\", b"(", b")", b" ", b"\r\n", b";"]
SOUP = st.lists(st.sampled_from(PIECES) | st.binary(max_size=4), max_size=20).map(b"".join)


@given(SOUP, st.sampled_from([b"name", b"name*", b"name*0*"]), st.sampled_from(["base64", "quoted-printable", ""]))
def test_no_bytes_crash_the_parsing_or_leave_text_that_cannot_be_stored(soup, key, encoding):
    mail_parts.fetched([soup, (soup, soup)])
    texts = [
        *mail_parts.headers(b"Subject: " + soup).values(),
        *mail_parts.layout([b"image", b"png", [key, soup]])[1],
        mail_parts.Part("1", "text/html", soup.decode("latin-1"), encoding, 1).text(soup),
    ]
    assert b"\0" not in "".join(texts).encode()


async def test_a_wrong_password_is_explained(account):
    assert f"did not accept the password of {account.user}" in await failure(account.url, password="wrong horse")
    assert "did not accept the password" in await failure(account.url, password="horse\r\nx LOGOUT")


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost"])
async def test_a_private_host_is_refused_unless_the_operator_set_it(account, host):
    url = account.url.replace("127.0.0.1", host)
    assert "WATCHBILL_PRIVATE_HOSTS" in await failure(url, private_hosts=PrivateHosts(""))
    assert await subjects(account.url, private_hosts=None) == ([], 0)


@pytest.mark.parametrize("url", ["url", "plain_url"])
async def test_the_certificate_is_checked_with_tls_and_with_starttls(account, url, monkeypatch):
    url = getattr(account, url)
    assert await subjects(url) == ([], 0)
    assert "TLS certificate of localhost" in await failure(url.replace("127.0.0.1", "localhost"))
    monkeypatch.delenv("SSL_CERT_FILE")
    assert "TLS certificate of 127.0.0.1" in await failure(url)


async def test_plain_text_is_only_for_a_private_host(monkeypatch):
    with running(tls=False) as server:
        url = server.account().plain_url
        assert await subjects(url) == await subjects(url, private_hosts=None) == ([], 0)
        monkeypatch.setattr(hosts, "_is_public", lambda _: True)
        monkeypatch.setattr("playbooks.connections.mailboxes._PUBLIC_ONLY", hosts.PrivateHosts(""))  # it remembers
        for private_hosts in (LOOPBACK, None):
            assert "the password was not sent" in await failure(url, private_hosts=private_hosts)


async def test_a_wrong_port_is_explained(account):
    assert "Port 993 is for imaps://" in await failure(account.plain_url.replace("imap:", "imaps:"))
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        assert "did not accept a connection" in await failure(f"imaps://me@127.0.0.1:{deaf.getsockname()[1]}")


@pytest.mark.parametrize(
    ("said", "reason"),
    [(b"220 mail.example.com ESMTP\r\n", "is not IMAP"), (GREETING + b"* OK {9999999999}\r\n", "over the limit")],
)
async def test_a_server_that_misbehaves_is_explained(impostor, said, reason):
    url, left = await impostor(said)
    assert reason in await failure(url)
    await left.wait()


async def test_a_silent_server_is_hung_up_on_and_the_loop_runs_meanwhile(impostor):
    url, left = await impostor(GREETING)
    assert "did not answer in full within 0.5 seconds" in await failure(url, seconds=0.5)
    await left.wait()


@pytest.mark.parametrize(
    "url", ["imaps://me@mail.test", "IMAP://me@example.com@mail.test:1143/A/b@c", "imaps://DOMAIN\\me@[::1]:993/"]
)
def test_urls_that_are_accepted(url):
    check_url(url)


@pytest.mark.parametrize(
    ("url", "reason"),
    [
        ("https://me@mail.test", "starts with imaps://"),
        ("imaps://mail.test", "names no user"),
        ("imaps://me:horse@mail.test", "cannot hold the password"),
        ("imaps://me@", "no valid host"),
        ("imaps://me@mail.test:horse", "no valid host"),
        ("imaps://me@mail.test:0", "no valid host"),
        ("imaps://me@mail.test?folder=x", "no valid host"),
        ("imaps://me@127.1", "no valid host"),
        ("imaps://me%0D%0A@mail.test", "control characters"),
        ("imaps://me@mail.test/a%0Ab", "control characters"),
    ],
)
def test_urls_that_are_refused(url, reason):
    with pytest.raises(ValueError, match=reason) as raised:
        check_url(url)
    assert "horse" not in str(raised.value)


def test_a_mailbox_does_not_show_its_password():
    assert "horse" not in repr(Mailbox("imaps://me@mail.test", PASSWORD, None))
