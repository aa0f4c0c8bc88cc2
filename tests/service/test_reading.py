"""Channels, mail and MCP servers, as runs use them."""

import pytest
from aiohttp import web

from bot.local.cast import DANA, ENG, LEADS, OLIVE, OPS
from store.durations import DAY
from tests.connections.dovecot import PASSWORD, dovecot, imap, mail  # noqa: F401
from tests.connections.mcp_server import mcp_server  # noqa: F401
from tests.scripted import calls, says

TOKEN = "canary-token-41d8"


async def script(bot, source, name="job", **fields):
    routine = await bot.routine(name, source, kind="javascript", **fields)
    return routine, await bot.run(name)


def texts_in(channel, since="undefined"):
    read = f"await bot.read_channel({channel}, {since})"
    return f"const read = {read}; console.log(read.error ?? read.map(m => `${{m.name}}: ${{m.text}}`).join('|'))"


async def test_it_reads_a_channel_that_it_names_with_its_threads(bot):
    await bot.workspace.type(DANA, ENG, "Shipped A & B")
    await bot.workspace.type(OLIVE, ENG, "Nice", bot.find("Shipped", ENG)[0].ts)

    assert (await script(bot, texts_in("'#eng'")))[1]["result"] == "dana: Shipped A & B|olive: Nice"
    assert (await script(bot, texts_in("'#eng'", "Date.now() + 9000"), "later"))[1]["status"] == "clean"
    assert "`since`" in (await script(bot, texts_in("'#eng'", "'lately'"), "vague"))[1]["reason"]


@pytest.mark.parametrize(
    ("channel", "owner", "cause"),
    [("'#' + 'eng'", OLIVE, "that it names"), ("'#leads'", DANA, "that it names"), ("'#random'", OLIVE, "Invite me")],
)
async def test_any_other_channel_is_refused(bot, channel, owner, cause):
    _, run = await script(bot, texts_in(channel), owner=owner)

    assert run["status"] == "warned" and cause in run["result"]


async def test_its_owner_must_be_in_the_channel_at_each_run(bot):
    await script(bot, texts_in("'#leads'"), deliver=OLIVE)
    bot.workspace.channels[LEADS].members.remove(OLIVE)
    await bot.wait(10)

    assert "owner is not in it" in (await bot.run("job"))["result"]


async def test_a_private_channel_is_for_those_who_can_read_it(bot):
    reply = await bot.type("/routine new digest on demand to #ops: Summarise #leads.")
    assert "wider audience" in reply.words and "May read" in (await bot.press(reply, "Confirm")).words
    await bot.api("PUT", "/routines/digest", {**await bot.api("GET", "/routines/digest"), "editors": [DANA]})

    assert "cannot read" in (await bot.type("/routine test digest", DANA)).words
    await bot.type("/routine edit digest", DANA)
    assert "private channel" in (await bot.workspace.submit(DANA))["playbook"]


@pytest.mark.parametrize(
    ("channel", "fields", "status"),
    [
        ("#leads", {"hosts": "*"}, "waiting"),
        ("#eng", {"hosts": "*"}, "done"),
        ("#leads", {"hosts": "127.0.0.1"}, "done"),
        ("#leads", {"hosts": "*", "full_access": True}, "done"),
    ],
)
async def test_after_a_private_read_any_host_takes_approval(bot, model, site, channel, fields, status):
    fetch = calls("fetch", url=site.url)
    model.script = [fetch, calls("read_channel", channel=channel), fetch, says("Done")]
    await bot.routine("job", f"Read {channel}.", kind="markdown", **fields)

    assert ((await bot.run("job"))["status"], len(site.requests)) == (status, 1 if status == "waiting" else 2)
    if status == "waiting":
        await bot.press(await bot.sees("has read private content", OLIVE), "Approve")
        await bot.sees("Done", OPS)
        assert len(site.requests) == 2


async def test_a_private_message_that_fires_it_counts_as_read(bot, site):
    source = f"await bot.fetch('{site.url}/?' + event.text)"
    await bot.routine("job", source, kind="javascript", channel={"in": LEADS}, hosts="*", deliver=LEADS)
    await bot.workspace.type(OLIVE, LEADS, "merger")

    await bot.sees("has read private content", OLIVE)
    assert site.requests == []


async def test_it_reads_mail_and_leaves_it_unread(bot, model, imap, site):  # noqa: F811
    imap.receive(mail("Invoice 7", f"Pay by Friday. The password is {PASSWORD}"))
    await bot.connect("mail", kind="mailbox", url=imap.url, secret=PASSWORD)
    model.script = [calls("read_mail", since="2h"), calls("fetch", url=site.url), says("Done")]
    await bot.routine("job", "Digest.", kind="markdown", connections="mail", hosts="*")

    assert (await bot.run("job"))["status"] == "waiting" and site.requests == []
    assert model.heard("Invoice 7") and not model.heard(PASSWORD) and "Seen" not in str(imap.flags())

    await bot.connect("mail", kind="mailbox", url=imap.url, secret="wrong-password")
    _, run = await script(bot, "console.log((await bot.read_mail()).error)", "code", connections="mail")
    assert run["status"] == "warned" and "`mail`" in run["result"] and "wrong-password" not in str(run)


@pytest.fixture(params=["stdio", "http"])
async def notes(request, bot, mcp_server):  # noqa: F811
    stdio = request.param == "stdio"
    way = {"command": mcp_server.command, "variable": "NOTES_TOKEN"} if stdio else {"url": mcp_server.serve()}
    await bot.connect("notes", kind="mcp", secret=TOKEN, read_only=["credential"], **way)
    return mcp_server


async def test_an_mcp_tool_waits_unless_an_admin_marked_it(bot, model, notes):
    model.script = [calls("credential"), calls("look_up", key="a"), calls("write_note", text="Ship it"), says("Done")]
    await bot.routine("job", "Take notes.", kind="markdown", connections="notes")
    run = await bot.api("POST", "/routines/job/run")

    await bot.press(await bot.sees("look_up on notes", OLIVE, seconds=60), "Approve")  # whatever its server claims
    request = await bot.sees('"text": "Ship it"', OLIVE, seconds=60)
    assert notes.notes == [] and model.heard("[secret]") and not model.heard(TOKEN) and model.heard("notes_fail")
    await bot.restart()
    await bot.press(request, "Approve")

    await bot.sees("Done", OPS, seconds=60)
    assert (notes.calls, notes.notes) == (["credential", "look_up", "write_note"], ["Ship it"])
    assert TOKEN not in str(await bot.api("GET", f"/runs/{run['id']}"))


async def test_a_script_has_the_same_mcp_tools(bot, notes):
    source = "console.log((await bot.look_up({key: 'a'})).data.value, (await bot.notes_fail({})).error)"
    await bot.routine("job", source, kind="javascript", connections="notes", full_access=True)
    await bot.api("POST", "/routines/job/run")

    words = (await bot.sees("shelf is empty", OPS, seconds=60)).words
    assert words.startswith("A ") and "did not go through" in words


async def test_a_server_that_cannot_start_fails_the_run(bot):
    await bot.connect("notes", kind="mcp", command=["/no/such/program"])
    _, run = await script(bot, "console.log(1)", connections="notes")

    assert run["status"] == "failed" and "notes" in run["reason"]


async def test_what_it_remembered_of_a_private_channel_is_gated_too(bot, site):
    source = f"""const kept = await bot.recall('k');
        if (kept) await bot.fetch('{site.url}/?' + kept);
        else await bot.remember('k', await bot.read_channel('#leads'))"""
    assert (await script(bot, source, hosts="*"))[1]["status"] == "clean"

    assert (await bot.run("job"))["status"] == "waiting" and site.requests == []


@pytest.mark.parametrize(("deliver", "status"), [(OLIVE, "waiting"), (ENG, "clean")])
async def test_a_ticket_from_private_content_waits_unless_results_go_there_anyway(bot, deliver, status):
    await bot.workspace.type(OLIVE, LEADS, "the merger is on")
    source = "await bot.create_ticket((await bot.read_channel('#leads'))[0].text)"
    _, run = await script(bot, source, project=ENG, deliver=deliver, hosts="*")

    assert run["status"] == status and len((await bot.api("GET", "/tickets"))["items"]) == (status == "clean")


async def test_new_replies_to_an_old_message_are_read_whatever_slacks_ration(bot):
    await bot.workspace.type(DANA, ENG, "Old")
    since = float((old := bot.find("Old", ENG)[0]).ts) + 1e-6
    await bot.workspace.type(OLIVE, ENG, "New", old.ts)

    async def ration(request, handler):
        return web.json_response({"ok": False, "error": "ratelimited"}, status=429, headers={"Retry-After": "1"})

    bot.slack.faults["conversations.replies"].append(ration)
    assert (await script(bot, texts_in("'#eng'", since)))[1]["result"] == "olive: New"
    assert bot.slack.calls.count("conversations.history") == 1


async def test_a_denial_names_the_secret_that_was_sent(bot, site):
    site.pages["/"] = lambda: web.Response(status=401)
    await bot.api("PUT", "/connections/stats", {"hosts": "127.0.0.1", "secret": TOKEN, "allow": OLIVE})
    _, run = await script(bot, f"await bot.fetch('{site.url}')", connections="stats")

    assert run["status"] == "warned" and "The secret of `stats` was sent" in run["warnings"][0]


async def test_a_reply_is_found_under_a_message_of_any_age(bot, monkeypatch):
    await bot.workspace.type(DANA, ENG, "Shipped")
    await bot.wait(30 * DAY)
    monkeypatch.setattr(bot.workspace._team.history, "_clock", bot.clock)
    await bot.workspace.type(OLIVE, ENG, "Nice", bot.find("Shipped", ENG)[0].ts)

    assert (await script(bot, texts_in("'#eng'")))[1]["result"] == "olive: Nice"


async def test_a_search_for_replies_that_stops_early_says_so(bot, model, monkeypatch):
    monkeypatch.setattr("bot.slack.transcripts._MOST_QUIET_PARENTS", 0)
    await bot.workspace.type(DANA, ENG, "Shipped")
    await bot.wait(2 * DAY)
    model.script = [calls("read_channel", channel="#eng"), says("Done")]
    await bot.routine("job", "Read #eng.", kind="markdown")

    assert (await bot.run("job"))["status"] == "warned" and model.heard("Replies under messages from before")
