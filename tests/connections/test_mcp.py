import asyncio
import gzip
import json
import logging
import shlex
import socket
import subprocess
import sys
import traceback
from contextlib import suppress
from pathlib import Path

import psutil
import pytest
import uvloop
from aiohttp import web

from playbooks.connections.hosts import PrivateHosts
from playbooks.connections.mcp import McpFailed, Server, Session
from tests.connections.mcp_server import PAGE, mcp_server  # noqa: F401
from tests.scripted import Site
from tests.service.mailbox import certified
from tests.service.rig import eventually

SECRET = "tok-3f9a1c77e2"
MOST_BYTES = 100_000
WAYS = ["stdio", "stdio old", "http", "http json", "http old"]


@pytest.fixture
def notes(mcp_server):  # noqa: F811
    return mcp_server


@pytest.fixture
async def connect(notes):
    made = []

    def make(way=None, **settings):
        if way:
            transport, *options = way.split()
            if transport == "stdio":
                settings |= {"command": (*notes.command, *options), "environment": {"NOTES_TOKEN": SECRET}}
            else:
                settings |= {"url": notes.serve(*options), "headers": {"Authorization": f"Bearer {SECRET}"}}
        settings.setdefault("private_hosts", PrivateHosts("127.0.0.1"))
        made.append(Session(Server("notes", **settings), seconds=60, most_bytes=MOST_BYTES))
        return made[-1]

    yield make
    for session in made:
        await session.close()


async def failure(awaitable):
    with pytest.raises(McpFailed) as raised:
        await awaitable
    assert SECRET not in "".join(traceback.format_exception(raised.value))
    return raised.value


def alive(pids):
    found = []
    for pid in pids:
        with suppress(psutil.NoSuchProcess):
            if psutil.Process(pid).status() != psutil.STATUS_ZOMBIE:
                found.append(pid)
    return found


@pytest.mark.parametrize("way", WAYS)
async def test_tools_are_listed_and_called(connect, notes, way):
    session = connect(way)
    found = await session.call("look_up", {"key": "tea"})
    assert found["data"] == json.loads(found["text"]) == {"key": "tea", "value": "TEA"}

    tools = await session.tools()
    assert len(tools) > 2 * PAGE and tools[-1].name == "crash"
    assert (tools[0].name, tools[0].description, tools[0].schema["required"]) == ("look_up", "Look a key up.", ["key"])

    assert await session.call("write_note", {"text": "é \ud83d"}) == {"text": "Noted.", "data": None}
    assert notes.notes == ["é \ufffd"]
    assert (await session.call("credential", {}))["text"].endswith(SECRET)
    assert (await session.call("picture", {}))["text"] == "A chart:\n[image/png: not text]\na,b\nMore (note:2)"
    assert (await session.call("surroundings", {}))["data"]["offered"] == {}

    assert "The shelf is empty." in (await session.call("fail", {}))["error"]
    assert "nothing" in (await session.call("nothing", {}))["error"]
    assert "text" in (await session.call("write_note", {}))["error"]
    assert len(notes.pids) == 1


@pytest.mark.parametrize("way", WAYS)
async def test_a_failed_call_says_why_and_is_not_repeated_and_the_next_one_works(connect, notes, way):
    session = connect(way)
    failed = await failure(session.call("flood", {"size": MOST_BYTES}))
    assert "over the limit of 100,000 bytes" in str(failed) and failed.maybe_sent
    assert len((await session.call("flood", {"size": MOST_BYTES - 1000}))["text"]) == MOST_BYTES - 1000

    failed = await failure(session.call("complain", {}))
    assert str(failed) == "The MCP server notes answered with an error: Bad token [secret]." and failed.maybe_sent

    failed = await failure(session.call("crash", {}))
    assert ("stopped with status 3" if "stdio" in way else "the connection ended") in str(failed)
    assert failed.maybe_sent
    assert notes.calls == ["flood", "flood", "complain", "crash"]


async def test_half_a_surrogate_pair_does_not_lose_an_answer(connect, notes):
    halving = "import sys\nfor line in sys.stdin: print(line.replace('Noted.', r'\\ud83d'), end='', flush=True)"
    pipeline = f"{shlex.join(notes.command)} | {shlex.join([sys.executable, '-c', halving])}"
    assert (await connect(command=("sh", "-c", pipeline)).call("write_note", {"text": ""}))["text"] == "\ufffd"


async def test_a_tool_that_asks_to_be_called_again_is_not(connect, notes):
    assert "more input" in (await connect("stdio").call("insist", {}))["error"]
    assert notes.calls == ["insist"]


async def test_a_list_of_tools_without_end_is_refused(connect):
    assert "more than 100 pages" in str(await failure(connect("stdio endless").tools()))


@pytest.mark.parametrize("way", ["stdio", "http"])
async def test_a_call_that_takes_too_long_may_have_been_sent(connect, way):
    session = connect(way)
    await session.tools()
    session.seconds = 0.2
    failed = await failure(session.call("wait", {}))
    assert "within 0.2 seconds" in str(failed) and failed.maybe_sent


async def test_a_program_gets_none_of_the_bots_settings_and_its_output_is_not_logged(
    connect, monkeypatch, tmp_path, caplog, capfd
):
    caplog.set_level(logging.DEBUG)
    monkeypatch.setenv("SLACK_BOT_TOKEN", "xoxb-1")
    monkeypatch.chdir(tmp_path)
    (tmp_path / ".env").write_text("SLACK_BOT_TOKEN=xoxb-1")
    session = connect("stdio")
    given = (await session.call("surroundings", {}))["data"]
    usual = {"HOME", "LOGNAME", "PATH", "SHELL", "TERM", "USER", "LC_CTYPE", "__CF_USER_TEXT_ENCODING"}
    assert set(given["variables"]) - usual == {"NOTES_TOKEN"} and given["files"] == []
    await session.call("credential", {})
    await session.close()
    written = caplog.text + "".join(capfd.readouterr())
    assert SECRET not in written and "Notes server starting" not in written


async def test_tasks_share_one_program_and_any_of_them_can_close_it(connect, notes):
    session = connect("stdio")
    await asyncio.gather(*(session.call("write_note", {"text": str(number)}) for number in range(5)))
    assert sorted(notes.notes) == list("01234") and len(notes.pids) == 1
    await asyncio.gather(session.close(), session.close())
    assert alive(notes.pids) == []
    assert not (await failure(session.call("write_note", {"text": "late"}))).maybe_sent


@pytest.mark.parametrize("way", ["stdio", "http", "http old"])
async def test_closing_ends_a_call_under_way(connect, notes, way):
    session = connect(way)
    call = asyncio.create_task(session.call("wait", {}))
    await eventually(lambda: notes.calls, 60)
    await session.close()
    failed = await failure(call)
    assert "the connection ended" in str(failed) and failed.maybe_sent


async def test_a_cancelled_call_lets_the_others_finish_and_then_leaves_no_process(connect, notes):
    session = connect("stdio")
    cancelled, other = (asyncio.create_task(session.call("wait", {})) for _ in range(2))
    await eventually(lambda: len(notes.calls) == 2, 60)
    cancelled.cancel()
    await asyncio.wait([cancelled])
    (notes.directory / "go.jsonl").touch()
    assert cancelled.cancelled() and (await other)["text"] == "Went."
    await eventually(lambda: not alive(notes.pids))


async def test_cancelling_while_it_starts_leaves_no_process(connect, notes):
    listing = asyncio.create_task(connect("stdio").tools())
    await eventually(lambda: notes.pids, 60)
    listing.cancel()
    await eventually(lambda: not alive(notes.pids))


async def test_a_stubborn_program_and_its_child_end_even_if_closing_is_cancelled(connect, notes):
    session = connect("stdio")
    call = asyncio.create_task(session.call("dig_in", {}))
    await eventually(lambda: len(notes.pids) == 2, 60)
    closing = asyncio.create_task(session.close())
    await failure(call)
    closing.cancel()
    await eventually(lambda: not alive(notes.pids))


@pytest.mark.parametrize("run", [asyncio.run, uvloop.run])
def test_a_loop_that_ends_with_a_session_open_leaves_no_process(notes, run):
    async def forget_to_close():
        session = Session(Server("notes", notes.command), seconds=60, most_bytes=MOST_BYTES)
        await session.call("write_note", {"text": "hello"})

    run(forget_to_close())
    assert notes.notes == ["hello"] and alive(notes.pids) == []


async def test_a_program_that_died_while_idle_is_started_again(connect, notes):
    session = connect("stdio")
    before = asyncio.all_tasks()
    await session.tools()
    psutil.Process(notes.pids[0]).kill()
    await eventually(lambda: asyncio.all_tasks() <= before)
    await session.call("write_note", {"text": "again"})
    assert notes.notes == ["again"]


@pytest.mark.parametrize(
    ("command", "reason"),
    [
        (("/no/such/program", SECRET), "could not be started: No such file"),
        (("true", f"{SECRET}\0"), "could not be started"),
        ((sys.executable, "-c", f"raise SystemExit('{SECRET}')"), "stopped with status 1"),
        ((sys.executable, "-c", "while True: print('x' * 9999, end='')"), "over the limit"),
    ],
)
async def test_a_call_to_a_program_that_does_not_start_was_never_sent(connect, command, reason):
    failed = await failure(connect(command=command).call("write_note", {"text": "hello"}))
    assert reason in str(failed) and not failed.maybe_sent


async def test_a_call_to_a_silent_program_was_never_sent(connect):
    session = connect(command=("sh", "-c", "cat > /dev/null"))
    session.seconds = 0.1
    failed = await failure(session.call("write_note", {"text": "hello"}))
    assert "did not answer" in str(failed) and not failed.maybe_sent


@pytest.mark.parametrize(
    ("answer", "reason"),
    [
        ({"status": 401, "text": SECRET}, "answered 401. Ask an admin to check its credential."),
        ({"status": 404}, "answered 404. Check its URL"),
        ({"status": 503, "text": SECRET}, "answered 503."),
        ({"status": 307, "headers": {"Location": "/elsewhere"}}, "redirects to another URL"),
        ({"text": "<p>Welcome", "content_type": "text/html"}, "text/html"),
        ({"text": f'{{"{SECRET}', "content_type": "application/json"}, "not valid MCP"),
        ({"body": gzip.compress(b" " * 9_000_000), "headers": {"Content-Encoding": "gzip"}}, "compressed"),
    ],
)
async def test_a_url_that_is_no_mcp_server_is_explained(connect, caplog, answer, reason):
    async with Site({"/mcp": lambda: web.Response(**answer)}) as site:
        failed = await failure(connect(url=f"{site.url}/mcp?key={SECRET}").call("write_note", {"text": "hello"}))
    assert reason in str(failed) and not failed.maybe_sent
    assert all(request.path.startswith("/mcp") for request in site.requests)
    assert SECRET not in caplog.text


async def test_a_private_url_is_refused_unless_the_operator_set_it(connect, notes):
    url = notes.serve()
    failed = await failure(connect(url=url, private_hosts=PrivateHosts("")).call("write_note", {"text": "refused"}))
    assert "WATCHBILL_PRIVATE_HOSTS" in str(failed) and not failed.maybe_sent
    await connect(url=url, private_hosts=None).call("write_note", {"text": "exempt"})
    assert notes.notes == ["exempt"]


async def test_a_call_to_a_server_that_has_gone_was_never_sent(connect, notes):
    session = connect("http")
    await session.tools()
    notes.stop()
    failed = await failure(session.call("write_note", {"text": "hello"}))
    assert "did not accept a connection" in str(failed) and not failed.maybe_sent


async def test_a_call_whose_answer_cannot_be_picked_up_again_may_have_been_sent(connect, aiohttp_raw_server):
    async def answer(request):
        asked = await request.json()
        hello = {"protocolVersion": "2025-11-25", "capabilities": {}, "serverInfo": {"name": "old", "version": "1"}}
        if result := {"initialize": hello, "tools/list": {"tools": []}}.get(asked["method"]):
            return web.json_response({"jsonrpc": "2.0", "id": asked["id"], "result": result})
        if asked["method"] != "tools/call":
            return web.Response(status=500 if "id" in asked else 202)
        (listener,) = server.runner.sites
        await listener.stop()
        resumable = web.Response(text="id: 1\nretry: 1\ndata:\n\n", content_type="text/event-stream")
        resumable.force_close()
        return resumable

    server = await aiohttp_raw_server(answer)
    failed = await failure(connect(url=f"http://127.0.0.1:{server.port}").call("write_note", {"text": "hello"}))
    assert "did not accept a connection" in str(failed) and failed.maybe_sent


async def test_a_server_that_cannot_be_reached_is_explained(connect, aiohttp_server, tmp_path):
    untrusted = await aiohttp_server(web.Application(), ssl=certified(tmp_path / "site.pem"))
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        async with Site() as site:
            for settings, reason in [
                ({"url": f"http://127.0.0.1:{deaf.getsockname()[1]}/{SECRET}"}, "did not accept a connection"),
                ({"url": f"https://127.0.0.1:{untrusted.port}/{SECRET}"}, "TLS certificate"),
                ({"url": SECRET}, "cannot be sent"),
                ({"url": f"http://127.0.0.1:{SECRET}"}, "cannot be sent"),
                ({"url": site.url, "headers": {"Authorization": f"{SECRET}\n"}}, "cannot be sent"),
            ]:
                failed = await failure(connect(**settings).call("write_note", {"text": "hello"}))
                assert reason in str(failed) and not failed.maybe_sent


def test_a_server_shows_no_secret_and_is_a_command_or_a_url():
    assert repr(Server("notes", ("run", SECRET), {"TOKEN": SECRET})) == "Server(name='notes')"
    assert repr(Server("notes", url=SECRET, headers={"Authorization": SECRET})) == "Server(name='notes')"
    with pytest.raises(ValueError, match="either a command or a URL"):
        Server("notes")


def test_the_sdk_is_not_imported_until_it_is_needed():
    script = "import sys, playbooks.connections.mcp; sys.exit(bool({'mcp', 'httpx2'} & set(sys.modules)))"
    subprocess.run([sys.executable, "-c", script], cwd=Path(__file__).parents[2], check=True)
