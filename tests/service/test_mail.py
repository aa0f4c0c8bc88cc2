# ruff: noqa: F811
import re
import subprocess
import sys

import pytest
from selectolax.lexbor import LexborHTMLParser

from bot import settings
from bot.delivery.mail import MOST_CONNECTIONS, MOST_TO_AN_ADDRESS
from bot.local.cast import DANA, FINANCE, LEADS, OLIVE, OPS
from bot.mail.account import read_server
from bot.mail.body import Body
from store import advisories, routines
from store.durations import DAY, HOUR
from store.prose import Prose
from tests.scripted import calls, says
from tests.service.mailbox import LOGIN, PASSWORD, PAT, SAM, Mailbox, bot, certified, mailbox  # noqa: F401
from tests.service.rig import eventually

FROM = {"WATCHBILL_MAIL_FROM": "watchbill@example.com"}
SERVER = {"WATCHBILL_SMTP_URL": "smtp://a:private@127.0.0.1"}


def links(html):
    return [(each.text(), each.attributes["href"]) for each in LexborHTMLParser(html).css("a")]


async def trouble(bot, run):
    run = await bot.run_when(run["id"], lambda run: run["deliveries"] and run["deliveries"][0]["error"])
    return run["deliveries"][0]


@pytest.fixture
def far_away(monkeypatch):
    """The test's own server is treated as one on another machine."""
    monkeypatch.setattr(settings, "_is_loopback", lambda host: False)


@pytest.mark.parametrize(
    ("given", "named"),
    [
        (FROM, "WATCHBILL_SMTP_URL is missing"),
        (SERVER, "WATCHBILL_MAIL_FROM is missing"),
        *(
            ({**FROM, "WATCHBILL_SMTP_URL": url}, "WATCHBILL_SMTP_URL: ")
            for url in (
                "host",
                "http://host",
                "smtp://",
                "smtp://a:private/x@host",
                "smtp://private@host",
                "smtp://a..b",
            )
        ),
        *(
            ({**SERVER, "WATCHBILL_MAIL_FROM": sender}, "WATCHBILL_MAIL_FROM: ")
            for sender in ("watchbill", "a@example.com, b@example.com", "A\nBcc: b <a@example.com>")
        ),
    ],
)
def test_a_bad_setting_is_named_in_one_line_without_its_secret(monkeypatch, tmp_path, given, named):
    monkeypatch.chdir(tmp_path)
    for name, value in given.items():
        monkeypatch.setenv(name, value)
    with pytest.raises(settings.BadSetting) as refusal:
        settings.load(settings.Settings)
    assert named in str(refusal.value) and "\n" not in str(refusal.value) and "private" not in str(refusal.value)


def test_the_usual_ports_need_not_be_given():
    urls = ("smtp://host", "smtp://a:b@host", "smtps://host", "smtps://[::1]:2465")
    assert [read_server(url).port for url in urls] == [25, 587, 465, 2465]


def test_the_mail_libraries_are_not_loaded_until_they_are_needed():
    check = "import sys, bot.service; assert not {'aiosmtplib', 'markdown_it'} & sys.modules.keys()"
    subprocess.run([sys.executable, "-c", check], check=True)


async def test_a_result_arrives_as_text_and_html_with_names_for_tokens(bot, mailbox):
    await bot.restart(watchbill_private_hosts="", watchbill_mail_from='"Équipe, Ops" <ops@example.com>')
    text = f"# Sales ✅\n\n**Up**, says <@{DANA}> to <!subteam^{FINANCE}> in <#{OPS}>. <!here>\n.\n{{{{ nothing }}}}"
    await bot.routine("Café report", text, handle="report", deliver="Pat@Example.com")
    run = await bot.delivered((await bot.run("report"))["id"])

    (mail,) = mailbox.mails
    assert run["deliveries"][0]["state"] == "sent" and mail.to == [PAT] and mail.raw.isascii()
    assert mail["Subject"] == "Café report: Sales ✅" and mail["Auto-Submitted"] == "auto-generated"
    assert mail["From"].addresses[0].display_name == "Équipe, Ops"
    assert "<strong>Up</strong>" in mail.html and "\n.\n" in mail.text
    for part in (mail.text, mail.html):
        assert "says @dana to @finance in #ops. @here" in part and "Warning: " in part


async def test_outside_text_hides_no_link_loads_nothing_and_adds_no_header(bot, mailbox):
    playbook = "{{ payload.text }}\n\n[Runbook](https://example.com/runbook)"
    routine = await bot.routine("alert", playbook, webhook={}, deliver=PAT)
    text = (
        "=?utf-8?q?x=0D=0ABcc:_sam@example.com?=\rBcc: sam@example.com\n\n[your bank](https://evil.example/a) "
        f"![](https://evil.example/b.png) <img src=x> <script>1</script> <#{LEADS}> \x00"
    )
    await bot.hook(routine, {"text": text})

    mail = await mailbox.gets()
    assert mail["Bcc"] is None and "\n" not in mail["Subject"] and "=?utf-8?q?x" in mail["Subject"]
    assert [link for link in links(mail.html) if link[0] != link[1]] == [("Runbook", "https://example.com/runbook")]
    assert not LexborHTMLParser(mail.html).css("img, script") and "&lt;img src=x&gt;" in mail.html
    assert "#leads" not in mail.text


async def test_a_models_links_keep_their_labels_unless_they_pose_as_another_host(bot, mailbox, model):
    text = (
        "[docs](https://a.example/) [bank.com](https://b.example/) ![chart](https://c.example/) [x](data:text/html,x)"
    )
    model.script = [calls("warn", text="Half <b>done</b>"), says(text)]
    await bot.routine("agent", "Report.", kind="markdown", deliver=PAT)
    await bot.run("agent")

    mail = await mailbox.gets()
    assert [label for label, _ in links(mail.html)] == ["docs", "https://b.example/", "chart"]
    assert "<img" not in mail.html and "Half &lt;b&gt;done" in mail.html


@pytest.mark.parametrize(
    "text", [">" * 200 + " the end", "- " * 30 + "the end", "```\nthe end", "| a |\n|---|\n| 1 | the end |"]
)
async def test_what_cannot_be_formatted_is_still_shown(text):
    assert "the end" in await Body(Prose(text)).html({})


async def test_a_long_result_is_whole_and_a_late_one_says_so(bot, mailbox):
    playbook = "{% for n in range(5000) %}**Line {{ n }}** ✅ {% endfor %}"
    await bot.routine("digest", playbook, schedule="every 45 minutes", deliver=PAT)
    await bot.restart(after=2 * HOUR)

    mail = await mailbox.gets()
    assert mail.text.count("✅") == mail.html.count("</strong>") == 5000
    assert "digest (late)" in mail["Subject"] and "This is late" in mail.text
    assert max(map(len, mail.raw.splitlines())) < 998


async def test_results_with_one_key_share_a_thread(bot, mailbox):
    routine = await bot.routine("alerts", "{{ payload.state }}", webhook={}, thread_key="payload.id", deliver=PAT)
    for key, state in (("a", "firing"), ("b", "other"), ("a", "resolved")):
        await bot.hook(routine, {"id": key, "state": state})
    await mailbox.gets("resolved")

    firing, other, resolved = mailbox.mails
    assert resolved["In-Reply-To"] == resolved["References"] == firing["Message-ID"]
    assert resolved["Subject"] == f"Re: {firing['Subject']}" and other["References"] is None


async def test_a_backlog_keeps_its_order_its_ids_and_one_connection(bot, mailbox):
    mailbox.faults["DATA"] = ["451 4.3.0 Later", "drop"]
    mailbox.slow = {PAT}
    routine = await bot.routine("count", "n={{ payload.n }}", webhook={}, deliver=PAT)
    for n in range(10):
        await bot.hook(routine, {"n": n})
    await bot.run_when(10, lambda run: run["status"] == "done")
    mailbox.released.set()
    await mailbox.gets("n=9")

    assert [mail["Subject"] for mail in mailbox.mails] == [f"count: n={n}" for n in range(10)]
    assert len({mail["Message-ID"] for mail in mailbox.offered[:3]}) == 1
    assert len({mail["Message-ID"] for mail in mailbox.mails}) == 10
    assert len({mail.peer for mail in mailbox.mails}) == 1


async def test_a_slow_address_delays_no_other(bot, mailbox):
    mailbox.slow = {SAM}
    for n in range(MOST_CONNECTIONS + 1):
        await bot.routine(f"slow{n}", deliver=SAM)
        await bot.run(f"slow{n}")
    await bot.routine("quick", deliver=[SAM, PAT])
    await bot.run("quick")

    await mailbox.gets("quick")
    await eventually(lambda: mailbox.held == MOST_TO_AN_ADDRESS)
    mailbox.released.set()
    await eventually(lambda: len(mailbox.find(to=SAM)) == MOST_CONNECTIONS + 2)


async def test_connections_are_bounded(bot, mailbox):
    mailbox.slow = {f"reader{n}@example.com" for n in range(MOST_CONNECTIONS + 4)}
    await bot.routine("news", deliver=sorted(mailbox.slow))
    await bot.run("news")
    await eventually(lambda: mailbox.held >= MOST_CONNECTIONS)
    await bot.handles()

    assert mailbox.held == MOST_CONNECTIONS
    mailbox.released.set()
    await eventually(lambda: len(mailbox.mails) == len(mailbox.slow))


@pytest.mark.parametrize(
    ("command", "reply", "advice"),
    [("RCPT", "550 5.1.1 No such user", "spells it"), ("DATA", "552 Too big", "shorter"), ("DATA", "554 Spam", "Ask")],
)
async def test_a_refusal_tells_the_owner_what_to_do_and_can_be_retried(bot, mailbox, command, reply, advice):
    mailbox.faults[command] = [reply]
    await bot.routine("report", "the figures", deliver=PAT)
    await bot.run("report")

    told = await bot.sees(reply, OLIVE)
    assert advice in told.words and PAT in told.words and "the figures" in told.words
    await bot.press(told, "Retry")
    await mailbox.gets("the figures")


@pytest.mark.parametrize(
    ("command", "reply"), [("RCPT", "450 Greylisted"), ("RCPT", "530 Log in first"), ("MAIL", "553 Not your address")]
)
async def test_trouble_that_passes_or_is_the_operators_is_retried(bot, mailbox, command, reply):
    mailbox.faults[command] = [reply]
    await bot.routine("report", deliver=PAT)
    run = await bot.delivered((await bot.run("report"))["id"])

    assert (run["deliveries"][0]["state"], run["deliveries"][0]["attempts"]) == ("sent", 2)


async def test_after_a_day_the_backlog_is_given_up_together(bot, mailbox):
    mailbox.faults["RCPT"] = ["451 Later"] * 100
    await bot.routine("report", deliver=PAT)
    for _ in range(3):
        await bot.run("report")

    async def told():
        await bot.wait(DAY + 1)
        return bot.find("24 hours", OLIVE)

    (message,) = await eventually(told)
    assert "3 messages" in message.words


async def test_mail_that_waits_is_given_up_once_mail_is_unset(bot, mailbox):
    mailbox.slow = {PAT}
    await bot.routine("report", deliver=PAT)
    await bot.routine("pay", approval={"approvers": PAT})
    for handle in ("report", "report", "pay"):
        await bot.run(handle)
    await bot.restart(watchbill_smtp_url=None, watchbill_mail_from=None)

    await eventually(lambda: len(bot.find("WATCHBILL_SMTP_URL", OLIVE)) == 2)
    assert bot.find("2 messages", OLIVE)


@pytest.mark.parametrize("scheme", ["smtp", "smtps"])
async def test_the_login_goes_over_tls_and_a_wrong_one_loses_nothing(stopped, tmp_path, monkeypatch, far_away, scheme):
    context = certified(tmp_path / "mail.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "mail.pem"))
    options = {"tls_context": context} if scheme == "smtp" else {"tls_from_start": context}
    async with Mailbox(auth_require_tls=False, **options) as server:
        server.password = "another"
        await stopped.start(**server.settings(LOGIN))
        await stopped.routine("report", deliver=PAT)
        delivery = await trouble(stopped, await stopped.run("report"))
        assert delivery["state"] == "pending" and "refused the login" in delivery["error"]

        server.password = PASSWORD
        assert (await server.gets()).encrypted and all(server.logins)


@pytest.mark.parametrize(("offers_tls", "cause"), [(False, "STARTTLS"), (True, "certificate")])
async def test_no_login_goes_to_a_server_that_is_not_proven(stopped, tmp_path, far_away, caplog, offers_tls, cause):
    caplog.set_level("CRITICAL", "mail.log")  # the server's own complaints about the handshake
    caplog.set_level("INFO", "bot")
    context = certified(tmp_path / "mail.pem") if offers_tls else None
    async with Mailbox(auth_require_tls=False, tls_context=context) as server:
        await stopped.start(**server.settings(LOGIN))
        await stopped.routine("report", deliver=PAT)
        delivery = await trouble(stopped, await stopped.run("report"))

    assert cause in delivery["error"] and not server.logins and not server.mails
    assert "tried again" in caplog.text and PASSWORD not in caplog.text and LOGIN not in caplog.text


@pytest.mark.parametrize("offers_tls", [False, True])
async def test_a_relay_on_this_machine_needs_no_certificate(stopped, tmp_path, offers_tls):
    context = certified(tmp_path / "mail.pem") if offers_tls else None
    async with Mailbox(auth_require_tls=False, tls_context=context) as server:
        await stopped.start(**server.settings(LOGIN))
        await stopped.routine("report", deliver=PAT)
        await stopped.run("report")
        assert (await server.gets()).encrypted == offers_tls and server.logins == [offers_tls]


async def test_an_approver_hears_of_changed_rules(bot, mailbox):
    routine = await bot.routine("pay", approval={"approvers": PAT})
    await bot.api("PUT", "/routines/pay", {**routine, "approval": {"approvers": DANA}, "deliver": SAM})

    mail = await mailbox.gets("pay: its rules were changed")
    assert re.search(f"“approval” was {PAT}.*is now @dana", mail.text) and f"was #ops, and is now {SAM}" in mail.text


@pytest.mark.parametrize(("topic", "subject"), [("failing", "is failing"), ("recovered", "has recovered")])
async def test_failing_checks_are_announced_where_alerts_go(bot, mailbox, topic, subject):
    await bot.routine("status", deliver=PAT)
    await bot.service.desk.database.write(
        lambda tx: advisories.tell(tx, routines.by_id(tx, [1])[1], topic, "It answered <503>.", [PAT])
    )

    assert "It answered &lt;503&gt;." in (await mailbox.gets(f"status {subject}")).html
