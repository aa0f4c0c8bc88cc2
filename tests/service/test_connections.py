import json
import logging
from base64 import b64encode
from urllib.parse import quote

import pytest
from aiohttp import web

from bot.local.cast import ADA, DANA, ENG, EVE, FINANCE, GUS, OLIVE, OPS
from store import tables
from tests.scripted import ScriptedModel, Site, calls, errs, says

CANARY = "canary/7f3a+9c&1e=5b"
HOST = "127.0.0.1"


async def agent(bot, model, *steps, name="job", **fields):
    model.script = [*steps, says("Done")]
    await bot.routine(name, f"Work with http://{HOST}.", kind="markdown", **fields)
    return await bot.run(name)


def routine(**fields):
    return {"name": "job", "kind": "javascript", "playbook": "console.log(1)", "owner": OLIVE, **fields}


async def test_a_secret_goes_to_its_host_and_nowhere_else(bot, model, site, tmp_path, caplog):
    caplog.set_level(logging.DEBUG)
    echoes = f"{CANARY} {quote(CANARY, safe='')} {b64encode(CANARY.encode()).decode()} {json.dumps(CANARY)}"
    echoes += " " + CANARY.replace("=", "\\u003D").replace("/", "\\/").replace("&", "&amp;").replace("+", "%2b")
    async with Site({"/": "elsewhere"}) as other:
        site.pages = {
            "/echo": lambda: web.Response(text=echoes),
            "/html": "<p>" + "".join(f"&#{ord(each)};" for each in CANARY),
            "/away": lambda: web.Response(status=302, headers={"Location": other.url}),
        }
        stored = await bot.connect("api", hosts=site.url, secret=f" {CANARY}\n")
        fetches = [calls("fetch", url=site.url + path, headers={"authorization": "mine"}) for path in site.pages]
        run = await agent(
            bot, model, *fetches, calls("fetch", url=site.url + "/echo", method="POST"), connections="API"
        )
        await bot.press(await bot.sees("with the secret of `api`", OLIVE), "Approve")
        await bot.delivered(run["id"])
        await bot.routine(
            "code", f"console.log((await bot.fetch('{site.url}/echo')).text)", kind="javascript", connections="api"
        )
        printed = await bot.delivered((await bot.run("code"))["id"])

    assert {request.headers["authorization"] for request in site.requests} == {f"Bearer {CANARY}"}
    assert ["authorization" in request.headers for request in other.requests] == [False]
    assert printed["result"].count("[secret]") == 5 and model.heard("[secret]")
    shown = [
        stored,
        await bot.api("GET", "/runs"),
        await bot.api("GET", "/connections"),
        await bot.api("GET", "/audit"),
    ]
    shown += [await bot.api("GET", "/routines"), (await bot.type("/routine connect", ADA)).words, caplog.text]
    shown += [message.words for place in (OPS, OLIVE) for message in bot.workspace.messages_in(place)]
    for table in tables.metadata.sorted_tables:
        shown.append(await bot.service.desk.database.read(lambda tx, table=table: tx.run(table.select()).all()))
    await bot.stop()
    shown += [
        *(request.body for request in model.requests),
        *(file.read_bytes() for file in (tmp_path / "data").iterdir()),
    ]
    assert not [each for each in shown if "7f3a+9c" in str(each) or "7f3a%2" in str(each)]


async def test_a_secret_is_used_only_by_routines_that_name_it_and_never_unencrypted(bot, model, site):
    site.pages["/"] = "ok"
    await bot.connect("api", hosts=[HOST, "api.example.com"], header="X-Key: {}", secret=CANARY)
    await agent(bot, model, calls("fetch", url=site.url))
    run = await agent(bot, model, calls("fetch", url="http://api.example.com"), name="b", connections="api", hosts="*")

    assert "x-key" not in site.requests[0].headers and "not sent unencrypted" in run["warnings"][0]


@pytest.mark.parametrize(
    ("method", "path", "status"),
    [
        ("POST", "/graphql?x=1", "done"),
        ("POST", "/v1/bugs/search", "done"),
        ("PUT", "/graphql", "waiting"),
        ("POST", "/graphql/more", "waiting"),
        ("POST", "/v1/../refunds;/search", "waiting"),
        ("POST", "/v1/%2e%2e/search", "waiting"),
    ],
)
async def test_only_a_post_to_a_read_path_goes_unasked(bot, model, site, method, path, status):
    await bot.connect("api", hosts=HOST, read_paths=["/graphql", "/v1/*/search"], secret=CANARY)
    run = await agent(bot, model, calls("fetch", url=site.url + path, method=method, body="{}"), connections="api")

    assert (run["status"], len(site.requests)) == (status, int(status == "done"))


async def test_one_connections_read_path_does_not_speak_for_anothers_secret(bot, model, site):
    await bot.connect("shared", hosts=HOST, secret=CANARY)
    await bot.connect("own", hosts=HOST, header="X-Trace: {}", read_paths="/*", secret="whatever")
    run = await agent(
        bot, model, calls("fetch", url=site.url + "/refund", method="POST"), connections=["shared", "own"]
    )

    assert (run["status"], site.requests) == ("waiting", [])


async def test_full_access_takes_a_confirmation_and_is_announced(bot, model, site):
    await bot.routine("job", f"Post on {site.url}.", kind="markdown", editors=[DANA])
    await bot.type("/routine edit job", DANA)
    await bot.workspace.press(DANA, bot.workspace.modal(DANA), "More options")
    await bot.workspace.fill(DANA, {"full_access": ["yes"]})
    await bot.workspace.submit(DANA)
    view = bot.workspace.modal(DANA)
    assert "without asking anyone" in view.words and not (await bot.api("GET", "/routines/job"))["full_access"]
    await bot.workspace.fill(DANA, {next(key for key in view.values if key.startswith("confirm")): ["yes"]})
    await bot.workspace.submit(DANA)

    await bot.sees("`full_access` was off, and is now on", OLIVE)
    model.script = [calls("fetch", url=site.url, method="DELETE"), says("Done")]
    await bot.type("/routine test job")
    await bot.sees("Would have: Sent DELETE", ENG, OLIVE)
    assert (await bot.run("job"))["status"] == "done" and len(site.requests) == 1


async def test_by_default_only_admins_use_it_and_that_is_checked_at_each_run(bot):
    await bot.connect("api", hosts=HOST, secret=CANARY, allow=[])
    assert "@olive, may not use" in await bot.refused("POST", "/routines", routine(connections="api"))
    assert "Did you mean `api`" in await bot.refused("POST", "/routines", routine(connections="apii", owner=ADA))
    await bot.connect("api", hosts=HOST, allow=["@finance"])
    await bot.api("POST", "/routines", routine(connections="api", owner=DANA))
    assert (await bot.run("job"))["status"] == "done"

    await bot.connect("api", hosts=HOST, allow=["@eve"])
    assert "may no longer use the connection `api`" in (await bot.run("job"))["reason"]
    assert (await bot.api("DELETE", "/connections/api"))["used_by"] == ["job"]
    assert "`api` has been removed" in (await bot.run("job"))["reason"]


async def test_an_editor_who_may_not_use_it_cannot_save_test_backtest_or_replay(bot):
    await bot.connect("api", hosts=HOST, secret=CANARY, allow=[OLIVE])
    await bot.hook(await bot.api("POST", "/routines", routine(connections="api", editors=DANA, webhook={})), {})
    assert "may not use" in (await bot.type("/routine test job", DANA)).words
    inbox = await bot.type("/routine inbox job", DANA)
    assert "may not use" in (await bot.press(inbox, "Replay", DANA)).words

    await bot.type("/routine edit job", DANA)
    assert "may not use" in (await bot.workspace.submit(DANA))["connections"]
    await bot.workspace.press(DANA, bot.workspace.modal(DANA), "Backtest")
    assert "may not use" in bot.workspace.modal(DANA).words


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({}, "needs `hosts`"),
        ({"hosts": "*"}, "anyone's server"),
        ({"hosts": "*.com"}, "anyone's server"),
        ({"hosts": HOST, "header": "Authorization: Bearer 7f3a"}, "{}"),
        ({"hosts": HOST, "header": "Host: {}"}, "cannot be set"),
        ({"hosts": HOST, "secret": "7f3a\r\nX-Other: 1"}, "line break"),
        ({"hosts": HOST, "secret": " "}, "empty"),
        ({"hosts": HOST, "read_paths": "graphql"}, "not a path"),
        ({"hosts": HOST, "model": "openai:x"}, "has no `model`"),
        ({"hosts": HOST, "allow": "@nobody"}, "cannot find"),
        ({"kind": "model", "model": "llama"}, "give its `url`"),
        ({"kind": "model", "model": "m", "url": "http://[bad"}, "valid host"),
        ({"kind": "model", "model": "m", "url": "http://example.com:99999"}, "valid host"),
        ({"kind": "mailbox", "url": "https://example.com"}, "imaps://"),
        ({"kind": "mcp", "url": "https://example.com/?key=7f3a"}, "no secret"),
        ({"kind": "mcp", "command": ["server"]}, "`variable`"),
    ],
)
async def test_a_bad_connection_is_refused_without_repeating_its_secret(bot, settings, cause):
    refusal = await bot.refused("PUT", "/connections/api", {"secret": CANARY, **settings})

    assert cause in refusal and "7f3a" not in refusal


async def test_a_kept_secret_cannot_be_pointed_elsewhere(bot):
    await bot.connect("api", hosts="api.example.com", secret=CANARY)

    assert "give the secret again" in await bot.refused("PUT", "/connections/api", {"hosts": "evil.example.com"})


async def add(bot, user, label, **values):
    await bot.press(await bot.type("/routine connect", user), label, user)
    await bot.workspace.fill(user, values)
    return await bot.workspace.submit(user)


async def test_a_member_adds_their_own_and_an_admin_a_shared_one(bot):
    assert await add(bot, OLIVE, "Add a secret", name="Mine", hosts="a.example.com", secret=CANARY) == {}
    assert "already" in (await add(bot, EVE, "Add a secret", name="mine", hosts="b.example.com", secret="x"))["name"]
    assert await add(bot, ADA, "Add a secret", name="ours", hosts="a.example.com", secret=CANARY, allow=[DANA]) == {}

    seen = {user: (await bot.type("/routine connect", user)) for user in (OLIVE, DANA, ADA)}
    assert [[name in reply.words for name in ("`mine`", "`ours`")] for reply in seen.values()] == [
        [True, False],
        [False, True],
        [True, True],
    ]
    assert "Add an MCP server" not in seen[OLIVE].buttons and "Edit" not in seen[DANA].buttons
    assert not (await bot.type("/routine connect", GUS, "C00GENERAL")).buttons
    assert "may not use" in await bot.refused("POST", "/routines", routine(connections="mine", owner=ADA))
    assert CANARY not in (await bot.type(f"/routine connect api {CANARY}")).words

    await bot.type("/routine new")
    await bot.workspace.fill(OLIVE, {"name": "job", "kind": "javascript", "playbook": "1", "connections": ["mine"]})
    assert await bot.workspace.submit(OLIVE) == {}
    assert "1 routine will fail" in (await bot.press(seen[ADA], "Remove", ADA)).words


async def test_an_admins_edit_keeps_the_secret_the_groups_and_the_operators_command(bot):
    command = {"kind": "mcp", "command": ["server"], "variable": "TOKEN"}
    await bot.connect("notes", **command, secret=CANARY, allow=[FINANCE])

    assert await add(bot, ADA, "Edit", read_only="look_up, search", allow=[OLIVE]) == {}
    (stored,) = (await bot.api("GET", "/connections"))["items"]
    expected = {"read_only": ["look_up", "search"], "allow": [FINANCE, OLIVE], "has_secret": True, "added_by": None}
    assert {key: stored[key] for key in command | expected} == command | expected


async def test_an_admins_endpoint_keeps_to_the_private_address_rule(bot, model):
    assert await add(bot, ADA, "Add a model account", name="own", model="m", url=model.url, who="everyone") == {}
    await bot.routine("job", "Say hello.", kind="markdown", model="own")
    assert (await bot.run("job"))["status"] == "done"

    await bot.restart(watchbill_private_hosts="")
    assert "public internet" in (await bot.run("job"))["reason"] and len(model.requests) == 1
    assert "public internet" in (await add(bot, ADA, "Add an MCP server", name="tools", url=model.url))["url"]


@pytest.mark.parametrize(
    ("name", "path"),
    [("anthropic:claude-sonnet-5-5", "/v1/messages"), ("openai:gpt-4o", "/v1/responses")],
)
async def test_a_named_account_is_used_with_its_own_key_and_priced(bot, monkeypatch, name, path):
    await bot.restart(watchbill_model=None, watchbill_model_url=None)
    async with ScriptedModel(calls("recall", key="n"), says("Hello", tokens=10_000)) as provider:
        monkeypatch.setenv("OPENAI_BASE_URL", provider.url)
        monkeypatch.setenv("ANTHROPIC_BASE_URL", provider.origin)
        await bot.connect("team", kind="model", model=name, secret=CANARY)
        await bot.routine("job", "Say hello.", kind="markdown", model="team", caps={"usd": 1})
        run = await bot.run("job")
        provider.script = [errs(401, f"Wrong key {CANARY}")]
        refused = await bot.run("job")

    assert (run["result"], run["model"]) == ("Hello", name) and 0.01 < run["usd"] < 0.05
    assert all(each.path.startswith(path) and CANARY in each.headers["authorization"] for each in provider.requests)
    assert "401" in refused["reason"] and CANARY not in refused["reason"]
