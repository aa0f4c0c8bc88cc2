import asyncio
import shutil

import pytest
from aiohttp import web

from bot.local.cast import DANA
from tests.databases import KINDS
from tests.scripted import HANGS, calls, says
from tests.service.process import finished, serving

KEY = "a-key-of-sixteen-characters"


def place(folder, url):
    return {"watchbill_data_dir": folder, "database_url": url, "watchbill_secret_key": KEY}


def cli(folder, *arguments, **settings):
    return finished(folder, *arguments, **{name: value for name, value in settings.items() if value})


async def refusal(folder, *arguments, **settings):
    code, _, errors = await cli(folder, *arguments, **settings)
    assert code == 1 and errors.startswith("watchbill: ") and errors.count("\n") == 1, errors
    return errors


@pytest.mark.parametrize("into", KINDS)
async def test_all_goes_on_from_a_backup_taken_under_load(stopped, model, site, tmp_path, database_url, request, into):
    new_url = request.getfixturevalue("postgresql").new_database() if into == "postgresql" else None
    bot, old, new = stopped, place(tmp_path / "old", database_url), place(tmp_path / "new", new_url)
    await bot.start(**old)
    site.pages = {"/in": lambda: web.Response(status=503), "/api": "ok", "/load": "ok"}
    await bot.connect("api", hosts=site.url, secret="the-token")
    await bot.routine("agent", f"Read {site.url}", kind="markdown", connections="api")
    model.script = [calls("remember", key="colour", value="teal\0é"), says("Noted")]
    await bot.delivered((await bot.run("agent"))["id"])
    await bot.routine("refund", "Refund order 42", approval={"approvers": DANA})
    waiting, request = await bot.run("refund"), await bot.sees("Refund order 42", DANA)
    relay = await bot.routine("relay", "relayed", webhook={}, deliver=f"{site.url}/in")
    once = {"Idempotency-Key": "once"}
    pending = (await bot.hook(relay, {}, headers=once))[1]["run"]
    await bot.run_when(pending, lambda run: run["deliveries"] and run["deliveries"][0]["attempts"])
    load = await bot.routine("load", "{{ payload.n }}", webhook={}, deliver=f"{site.url}/load")
    acknowledged = []

    async def send():
        while not backing_up.done():
            status, answer = await bot.hook(load, {"n": 1})
            assert status == 200
            acknowledged.append(answer["run"])
            await asyncio.sleep(0.02)

    first = (await bot.hook(load, {"n": 0}))[1]["run"]
    backing_up = asyncio.create_task(cli(tmp_path, "backup", "copy", **old))
    await asyncio.gather(*(send() for _ in range(4)))
    code, output, errors = await backing_up
    assert code == 0 and KINDS[bool(database_url)] in output.lower() and "it is in WATCHBILL_SECRET_KEY" in output, (
        errors
    )
    assert "is using" in await refusal(tmp_path, "restore", "copy", "--replace", **old)
    await bot.stop()

    code, output, errors = await cli(tmp_path, "restore", "copy", **new)
    assert code == 0 and "Restored 4 routines" in output and "will go on" in output, errors
    site.pages["/in"] = "ok"
    await bot.restart(after=600, **new)

    assert (await bot.delivered(pending))["deliveries"][0]["state"] == "sent"
    assert len({each.headers["webhook-id"] for each in site.requests if each.path == "/in"}) == 1
    assert (await bot.hook(relay, {}, headers=once))[1]["outcome"] == "duplicate"
    newest = (await bot.api("GET", "/routines/load/runs?limit=1"))["items"][0]["id"]
    assert (await bot.delivered(newest))["status"] == "done" and newest in acknowledged
    assert (await bot.hook(load, {"n": 2}))[1]["run"] > newest > first
    await bot.press(request, "Approve", DANA)
    assert (await bot.delivered(waiting["id"]))["status"] == "done" and len(bot.find("Refund order 42")) == 1
    model.requests.clear()
    model.script = [calls("recall", key="colour") + calls("fetch", url=f"{site.url}/api"), says("Done")]
    await bot.run("agent")
    assert model.heard("teal")
    assert [each.headers["authorization"] for each in site.requests if each.path == "/api"] == ["Bearer the-token"]


async def test_a_run_that_was_in_progress_is_picked_up_after_a_restore_in_place(stopped, model, tmp_path, database_url):
    bot, here = stopped, place(tmp_path / "data", database_url)
    await bot.start(**here)
    model.script = [HANGS]
    await bot.routine("agent", "Think", kind="markdown")
    run = await bot.api("POST", "/routines/agent/run")
    await model.asked()
    await cli(tmp_path, "backup", "copy", **here)
    await bot.stop()

    assert "1 unfinished run and 0 unsent" in (await cli(tmp_path, "restore", "copy", "--replace", **here))[1]
    model.script = [says("Thought")]
    await bot.start()
    assert (await bot.delivered(run["id"]))["result"] == "Thought"


@pytest.mark.parametrize("database_url", [None])
async def test_a_bare_shell_finds_the_database_and_is_told_where_the_key_is(bot, tmp_path):
    await bot.routine("report")
    code, output, _ = await cli(tmp_path, "backup", "copy")
    assert code == 0 and "data/watchbill.db" in output and "it is in data/secret-key" in output
    assert (tmp_path / "data" / "secret-key").read_bytes().strip() not in (tmp_path / "copy").read_bytes()

    elsewhere = {"watchbill_data_dir": "new"}
    assert "new/secret-key" in await refusal(tmp_path, "restore", "copy", **elsewhere)
    assert "does not hold" in await refusal(tmp_path, "restore", "copy", watchbill_secret_key=KEY, **elsewhere)
    assert "not a Watchbill backup" in await refusal(tmp_path, "restore", "data/watchbill.db")
    assert "no database at new/" in await refusal(tmp_path, "backup", "other", **elsewhere)
    (tmp_path / "new").mkdir(exist_ok=True)
    shutil.copy(tmp_path / "data" / "secret-key", tmp_path / "new")
    assert "new/watchbill.db" in (await cli(tmp_path, "restore", "copy", **elsewhere))[1]
    assert "--replace" in await refusal(tmp_path, "restore", "copy", **elsewhere)


async def test_the_local_workspaces_backup_goes_back_to_the_local_workspace(tmp_path):
    async with serving(tmp_path):
        assert "data/local.db" in (await cli(tmp_path, "backup", "copy"))[1]
    code, output, _ = await cli(tmp_path, "restore", "copy")
    assert code == 0 and "data/local.db" in output and not (tmp_path / "data" / "watchbill.db").exists()


async def test_a_postgresql_that_cannot_be_used_is_named_without_its_password(tmp_path, postgresql):
    unused = postgresql.new_database().replace("watchbill@", "watchbill:private@")
    for url, said in ((unused, "never used"), (unused + "_missing", "does not exist")):
        code, output, errors = await cli(tmp_path, "backup", "copy", database_url=url)
        assert code == 1 and said in errors and errors.count("\n") == 1 and "private" not in output + errors


async def test_a_generated_key_gives_way_to_the_one_that_postgresql_needs(stopped, site, postgresql, tmp_path):
    bot, site.pages["/"] = stopped, "ok"
    await bot.start(database_url=None, watchbill_secret_key=None)
    await bot.connect("api", hosts="127.0.0.1", secret="a-secret")
    routine = await bot.routine(
        "job", f"await bot.fetch('{site.url}')", kind="javascript", webhook={}, connections="api"
    )
    assert (await finished(tmp_path, "backup", "copy"))[0] == 0
    settings = {"database_url": postgresql.new_database(), "watchbill_secret_key": KEY}
    assert "now under WATCHBILL_SECRET_KEY" in (await finished(tmp_path, "restore", "copy", **settings))[1]
    await bot.restart(**settings)

    assert (await bot.hook(routine, {}))[0] == 200
    await site.asked()
    assert site.requests[0].headers["authorization"] == "Bearer a-secret"
