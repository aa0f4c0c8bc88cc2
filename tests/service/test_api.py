import gzip
import time

import aiohttp
import pytest

from bot.local.cast import DANA, GUS, OLIVE, OPS

GOOD = {"name": "Failed deploys", "kind": "template", "playbook": "hello", "owner": "@olive", "deliver": "#ops"}


async def test_a_routine_is_made_read_changed_and_deleted(bot):
    status, made = await bot.request("POST", "/api/v1/routines", {**GOOD, "webhook": {}})
    expected = {"handle": "failed-deploys", "owner": OLIVE, "deliver": [OPS], "state": "paused", "version": 1}
    assert status == 201 and expected.items() <= made.items() and made["timezone"] == "Europe/Helsinki"

    read = await bot.api("GET", "/routines/failed-deploys")
    assert made["webhook_secret"] not in str(read) and read["webhook_url"] == f"{bot.url}/hooks/failed-deploys"
    assert (await bot.api("PUT", "/routines/failed-deploys", read))["version"] == 1
    changed = await bot.api("PUT", "/routines/failed-deploys", {**read, "name": "Other", "playbook": "changed"})
    assert (changed["handle"], changed["version"], changed["description"]) == ("failed-deploys", 2, "changed")

    assert (await bot.api("POST", "/routines/failed-deploys/resume"))["state"] == "active"
    await bot.hook(made, {})
    await bot.sees("changed")
    await bot.api("DELETE", "/routines/failed-deploys")
    assert (await bot.request("GET", "/api/v1/routines/failed-deploys"))[0] == 404


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"shedule": "daily"}, "`schedule`"),
        ({"approval": {"aprovers": [DANA]}}, "`approvers`"),
        ({"deliver": None}, "`deliver` has no value"),
        ({"schedule": "daily", "webhook": {}}, "one trigger"),
        ({"schedule": "0 9 30 2 *"}, "never"),
        ({"timezone": "Mars/Olympus"}, "Mars/Olympus"),
        ({"timeout": "soon"}, "not a duration"),
        ({"owner": GUS}, "full member"),
        ({"deliver": ["ops"]}, "#name"),
        ({"approval": {"approvers": DANA, "quorum": 2}}, "only 1"),
        ({"playbook": "x" * (100 * 1024 + 1)}, "100 KB"),
        ({"playbook": 5}, "`playbook`"),
        ({"webhook": {"secret": "short"}}, "`webhook.secret`"),
        ({"webhook_secret": "x" * 20}, "`webhook.secret`"),
        ({"webhook": {"sender": "githbu"}}, "'github'"),
        ({"webhook": {"filter": "paylod.x"}}, "`payload`"),
        ({"webhook": {"filter": "payload.x =="}}, "`webhook.filter`"),
        ({"webhook": {"debounce_key": "payload.x"}}, "needs `debounce`"),
        ({"webhook": {"sender": "stripe"}, "state": "active"}, "issues the secret"),
        ({"channel": {"in": OPS, "matches": "(?<=a)b"}}, "`channel.matches`"),
        ({"channel": {"inn": OPS}}, "`in`"),
        ({"channel": {"in": OPS, "bots": ["@dana"]}}, "bot called"),
        ({"condition": {"url": "https://example.com", "every": "30s"}}, "1m at least"),
        ({"condition": {"url": "https://example.com", "contains": "a", "lacks": "b"}}, "one kind"),
        ({"condition": {"url": "https://example.com", "select": "p >"}}, "`select`"),
        ({"condition": {"url": "ftp://example.com"}}, "http"),
        ({"deliver": "thread"}, "channel message"),
        ({"deliver": "https://user:pass@example.com"}, "password"),
        ({"deliver": "ops@example.com"}, "WATCHBILL_SMTP_URL"),
        ({"thread_key": "payload.id"}, "does not give"),
        ({"handle": "Not A Handle"}, "`handle`"),
        ({"state": "on"}, "`state`"),
    ],
)
async def test_a_bad_definition_is_refused_with_its_cause(bot, change, cause):
    status, answer = await bot.request("POST", "/api/v1/routines", GOOD | change)

    assert status == 422 and cause in answer["error"]
    assert await bot.handles() == []


@pytest.mark.parametrize(
    ("method", "path", "options", "expected"),
    [
        ("GET", "/routines", {"token": "wrong"}, 401),
        ("POST", "/routines", {"data": b"{not json"}, 422),
        ("POST", "/routines", {"body": []}, 422),
        ("POST", "/routines", {"body": {"name": "x", "playbook": "y"}}, 422),
        ("GET", "/runs?limit=1001", {}, 422),
        ("GET", "/runs?cursor=x", {}, 422),
        ("GET", "/runs/99999999999999999999", {}, 404),
        ("GET", "/routines/%00", {}, 404),
        ("PATCH", "/routines", {}, 405),
        ("POST", "/preview", {"body": {"schedule": "every 5 minutes"}}, 422),
        ("POST", "/preview", {"body": {"schedule": "daily", "now": "2030-01-01"}}, 422),
    ],
)
async def test_every_error_is_json(bot, method, path, options, expected):
    status, answer = await bot.request(method, "/api/v1" + path, **options)

    assert (status, list(answer)) == (expected, ["error"])


async def test_lists_page_newest_first(bot):
    for name in "abc":
        await bot.routine(name)
        await bot.run(name)

    for path, key in (("/routines", "handle"), ("/runs", "routine")):
        first = await bot.api("GET", f"{path}?limit=2")
        second = await bot.api("GET", f"{path}?limit=2&cursor={first['next']}")
        assert [item[key] for item in first["items"] + second["items"]] == ["c", "b", "a"] and second["next"] is None


async def test_preview_gives_three_runs_across_a_change_of_the_clocks(bot):
    asked = {"schedule": "every day at 9am", "timezone": "Europe/Berlin", "now": "2030-03-29T12:00:00Z"}
    answer = await bot.api("POST", "/preview", asked)

    assert "Europe/Berlin" in answer["words"]
    assert answer["next"] == ["2030-03-30T08:00:00Z", "2030-03-31T07:00:00Z", "2030-04-01T07:00:00Z"]


async def test_a_webhook_needs_its_secret_which_no_playbook_sees(bot):
    routine = await bot.routine("echo", "{{ headers }}", webhook={})
    secret = routine["webhook_secret"]
    for wrong in ("", "wrong", secret[:-1], "é"):
        assert (await bot.request("POST", "/hooks/echo", {}, wrong))[0] == 401
    assert (await bot.request("POST", "/hooks/nothing", {}, secret))[0] == 404
    assert (await bot.api("GET", "/runs"))["items"] == []

    headers = {"X-Original-Uri": f"/hooks/echo?token={secret}", "X-Event": "ping", "Cookie": "a=b"}
    assert (await bot.request("POST", f"/hooks/echo?token={secret}", {}, "", headers=headers))[0] == 200
    words = (await bot.sees("x-event")).words
    assert secret not in words and "cookie" not in words


async def test_a_retry_is_recognised_per_routine_across_a_restart(bot):
    one, other = [await bot.routine(name, webhook={}) for name in ("one", "other")]
    keyed = {"headers": {"Idempotency-Key": "a"}}
    outcomes = [(await bot.hook(routine, {}, **keyed))[1]["outcome"] for routine in (one, other)]
    await bot.restart()
    outcomes += [(await bot.hook(one, {}, **options))[1]["outcome"] for options in (keyed, {}, {})]

    assert outcomes == ["ran", "ran", "duplicate", "ran", "ran"]


async def test_a_body_past_the_limit_is_refused_however_it_comes(stopped):
    await stopped.start(watchbill_max_webhook="10KB")
    routine = await stopped.routine("size", "{{ payload | length }}", webhook={})

    async def chunked():
        yield b"x" * 10_241

    packed = {"data": gzip.compress(b"x" * 10_241), "headers": {"Content-Encoding": "gzip"}}
    for options in ({"data": b"x" * 10_241}, {"data": chunked()}, packed):
        status, answer = await stopped.hook(routine, None, **options)
        assert status == 413 and "10 KB" in answer["error"]
    await stopped.hook(routine, None, data=b"x" * 10_240)
    assert await stopped.sees("10240") and len((await stopped.api("GET", "/runs"))["items"]) == 1


async def test_a_full_queue_asks_the_sender_to_come_back(stopped):
    await stopped.start(watchbill_max_queued=2)
    routine = await stopped.routine("gated", webhook={}, approval={})

    assert [(await stopped.hook(routine, {}))[0] for _ in range(3)] == [200, 200, 503]


@pytest.mark.parametrize("body", [b"command=/routine&text=new+x+on+demand:+say+hi&user_id=U0000OLIVE", b"\xff", b"[]"])
async def test_a_request_that_slack_did_not_sign_does_nothing(bot, body):
    for content_type in ("application/x-www-form-urlencoded", "application/json"):
        headers = {
            "X-Slack-Signature": "v0=00",
            "X-Slack-Request-Timestamp": str(int(time.time())),
            "Content-Type": content_type,
        }
        async with aiohttp.request("POST", f"{bot.url}/slack/events", data=body, headers=headers) as answer:
            assert answer.status in (400, 401)
    assert await bot.handles() == []


async def test_a_result_with_a_nul_is_held_over_a_restart_and_delivered(bot):
    routine = await bot.routine("alerts", "{{ payload.host }} is down", webhook={}, approval={"approvers": DANA})
    await bot.hook(routine, {"host": "db\x001"})
    request = await bot.sees("is down", DANA)
    await bot.restart()
    await bot.press(request, "Approve", DANA)

    assert (await bot.delivered(1))["result"] == "db\x001 is down" and bot.find("is down")
    assert "alerts" in (await bot.type("/routine history")).words
    assert "alerts" in (await bot.type("/routine list")).words
