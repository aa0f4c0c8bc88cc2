import asyncio
import json

import aiohttp
import pytest
from sqlalchemy import text

from bot.actions import data
from bot.local.cast import APPROVALS, DANA, ENG, OLIVE
from playbooks import worker
from store import results
from tests.service.rig import API_TOKEN


async def exposing(bot, name="numbers", **fields):
    return await bot.routine(name, "{{ payload.text }}", **{"webhook": {}, "expose": True, **fields})


async def report(bot, routine, *values):
    before = len((await bot.api("GET", f"/routines/{routine['handle']}/runs?limit=1000"))["items"])
    for value in values:
        await bot.hook(routine, {"text": value if isinstance(value, str) else json.dumps(value)})
    await bot.results(routine["handle"], before + len(values))


async def ask(bot, path, token=None, method="GET", **headers):
    headers |= {"Authorization": f"Bearer {token}"} if token else {}
    async with aiohttp.request(method, bot.url + path, headers=headers) as answer:
        body = await answer.text()
        return answer.status, body and json.loads(body, parse_constant=pytest.fail), answer.headers


async def read(bot, routine, part=""):
    status, body, _ = await ask(bot, f"/data/{routine['handle']}{part}", routine["data_token"])
    assert status == 200, body
    return body


async def series(bot, routine):
    return {"/".join(each["path"]): each["values"] for each in (await read(bot, routine, "/history"))["series"]}


async def edit(bot, **changes):
    await bot.api("PUT", "/routines/numbers", await bot.api("GET", "/routines/numbers") | changes)


async def add_runs(bot, count, status, result):
    """Copies of the first run, of which the last becomes the latest result if it is good."""
    copies = text(
        "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < :count) INSERT INTO runs "
        "(routine_id, version, trigger, status, late, created_at, finished_at, worked, tokens, result) "
        "SELECT routine_id, 1, trigger, :status, late, created_at, finished_at, 0, 0, :result FROM n, runs WHERE id = 1"
    )
    latest = text("UPDATE routines SET last_result_run = (SELECT max(id) FROM runs WHERE status = 'done')")
    database = bot.service.desk.database
    await database.write(lambda tx: tx.run(copies, count=count, status=status, result=result.encode()).close())
    await database.write(lambda tx: tx.run(latest).close())


async def test_the_latest_result_and_the_numbers_before_it(bot):
    routine = await exposing(bot, "Отчёт")
    status, body, _ = await ask(bot, "/data/отчёт", routine["data_token"], **{"If-None-Match": "*"})
    assert status == 404 and "no result yet" in body["error"]
    assert await read(bot, routine, "/history") == {"name": "Отчёт", "finished_at": [], "series": []}

    await report(bot, routine, {"open": 3, "gone": 1}, "All quiet", {"open": 5})
    last = (await bot.api("GET", "/runs"))["items"][0]
    expected = {"result": '{"open": 5}', "data": {"open": 5}, "finished_at": last["finished_at"]}
    assert await read(bot, routine) == expected
    assert await series(bot, routine) == {"open": [3, None, 5], "gone": [1, None, None]}
    assert (await ask(bot, "/data/%00", routine["data_token"]))[0] == 401


@pytest.mark.parametrize(
    ("result", "expected"),
    [
        ("\ufeff [1, 2]\n", [1, 2]),
        ("0", 0),
        ('```json\n{"a": "```"}\n```\n', {"a": "```"}),
        ("```JSON\r\n[1]\r\n```", [1]),
        ("~~~\ntrue\n~~~", True),
        ("```js\n[1]\n```", [1]),
        ('```{"a": 1}```', {"a": 1}),
        ("[NaN, -Infinity, 1e999, 2]", [None, None, None, 2]),
        ("12345678901234567890123", 12345678901234567890123),
        ("```\n[1]\n```\n```\n[2]\n```", None),
        ("See:\n```\n[1]\n```", None),
        ("```", None),
        ("", None),
        ("{'a': 1}", None),
        pytest.param("[" * 5000 + "]" * 5000, None, id="deep"),
        pytest.param("9" * 10_000, None, id="long"),
    ],
)
def test_what_counts_as_json(result, expected):
    assert json.loads(data.as_json(result), parse_constant=pytest.fail) == expected


def test_any_depth_that_parses_can_be_written_again():
    for depth in range(1, 300):
        json.loads(data.as_json('{"a":' * depth + "1" + "}" * depth))


def test_which_numbers_make_a_series():
    rows = [{"zone": "eu", "host": "a", "load": 1, "id": 7}, {"zone": "eu", "host": "b", "load": 2, "id": 8}]
    others = {"up": True, "text": "5", "userId": 1, "seen_at": 2, "huge": 10**400, "nan": float("nan"), "bare": [1]}
    texts = [json.dumps({"hosts": each, "paid": 4, **others}) for each in (rows, rows[::-1])]
    assert list(data.series_in(texts).items()) == [
        (("paid",), [4, 4]),
        (("hosts", "b", "load"), [2, 2]),
        (("hosts", "a", "load"), [1, 1]),
    ]
    assert data.series_in(["7", "x"]) == {("value",): [7, None]}
    assert len(data.series_in([json.dumps({f"n{n}": n for n in range(5000)})])) == data.MOST_SERIES


async def test_without_the_token_every_refusal_is_the_same(bot):
    routine, hidden = await exposing(bot), await exposing(bot, "hidden", expose=False)
    deleted, token = await exposing(bot, "deleted"), routine["data_token"]
    await report(bot, routine, 1)
    await bot.api("DELETE", "/routines/deleted")
    others = (None, "é", token[:-1], API_TOKEN, routine["webhook_secret"], hidden["data_token"])
    tries = [("numbers", each) for each in others]
    tries += [("unknown", token), ("hidden", hidden["data_token"]), ("deleted", deleted["data_token"])]
    answers = [await ask(bot, f"/data/numbers?token={token}")]
    for handle, given in tries:
        answers += [await ask(bot, f"/data/{handle}{to}", given, **{"If-None-Match": "*"}) for to in ("", "/history")]
    seen = [(status, body, {**headers, "Date": ""}) for status, body, headers in answers]
    assert seen[0][0] == 401 and seen == [seen[0]] * len(seen)
    assert (await bot.request("GET", "/api/v1/routines", token=token))[0] == 401


@pytest.mark.parametrize("path", ["/data/numbers", "/data/numbers/history"])
async def test_an_etag_holds_until_the_next_result(bot, path):
    routine = await exposing(bot)
    await report(bot, routine, 1)
    tag = (await ask(bot, path, routine["data_token"]))[2]["ETag"]
    for known in (tag, f'"other", W/{tag.removeprefix("W/")}'):
        status, body, headers = await ask(bot, path, routine["data_token"], **{"If-None-Match": known})
        assert (status, body, headers["ETag"], headers["Cache-Control"]) == (304, "", tag, "private, no-cache")
    await report(bot, routine, 1)
    assert (await ask(bot, path, routine["data_token"], **{"If-None-Match": tag}))[0] == 200


async def test_other_sites_can_read_every_answer(bot):
    routine = await exposing(bot)
    token = routine["data_token"]
    answers = [await ask(bot, "/data/numbers", token)]
    await report(bot, routine, 1)
    answers += [await ask(bot, "/data/numbers", token, method) for method in ("GET", "HEAD", "POST")]
    answers += [
        await ask(bot, "/data/numbers/more"),
        await ask(bot, "/data/x"),
        await ask(bot, "/data/x", None, "OPTIONS"),
    ]
    assert [status for status, _, _ in answers] == [404, 200, 200, 405, 404, 401, 204]
    for _, _, headers in answers:
        assert headers["Access-Control-Allow-Origin"] == "*" and "ETag" in headers["Access-Control-Expose-Headers"]
    assert "Authorization, If-None-Match" in answers[-1][2]["Access-Control-Allow-Headers"]


async def test_only_approved_results_are_served_in_the_order_of_their_approval(bot):
    routine = await exposing(bot, approval={"approvers": DANA, "channel": APPROVALS})
    for number in (1111, 2222, 3333, 4444):
        await bot.hook(routine, {"text": json.dumps({"paid": number})})
    requests = {number: await bot.sees(f": {number}", APPROVALS) for number in (1111, 2222, 3333, 4444)}
    assert (await ask(bot, "/data/numbers", routine["data_token"]))[0] == 404

    for number, label in ((4444, "Approve"), (1111, "Approve"), (2222, "Reject")):
        await bot.press(requests[number], label, DANA)
    assert (await read(bot, routine))["data"] == {"paid": 1111}
    assert await series(bot, routine) == {"paid": [4444, 1111]}


async def test_tests_and_results_from_before_expose_are_not_served(bot):
    routine = await exposing(bot, expose=False)
    await report(bot, routine, {"private": 1})
    await edit(bot, expose=True)
    assert (await ask(bot, "/data/numbers", routine["data_token"]))[0] == 404
    assert await series(bot, routine) == {}

    await report(bot, routine, {"open": 7777})
    await bot.type("/routine test numbers")
    await bot.sees("7777", ENG, OLIVE)
    await report(bot, routine, {"open": 2})
    assert await series(bot, routine) == {"open": [7777, 2]}

    await edit(bot, expose=False)
    assert (await ask(bot, "/data/numbers/history", routine["data_token"]))[0] == 401


async def test_large_results_are_parsed_elsewhere_once_and_within_a_budget(bot, monkeypatch):
    routine = await exposing(bot)
    await report(bot, routine, 1)
    large = {"open": 5, "padding": "x" * 1_000_000}
    await add_runs(bot, 12, "done", json.dumps(large))
    jobs, run = [], worker.run
    monkeypatch.setattr(worker, "run", lambda job, **limits: jobs.append(job) or run(job, **limits))

    assert [each["data"] for each in await asyncio.gather(*(read(bot, routine) for _ in range(4)))] == [large] * 4
    assert await series(bot, routine) == {"open": [5] * 8}
    assert len(jobs) == 2


async def test_a_history_does_bounded_work_however_long_the_ledger(bot, database_url, monkeypatch):
    monkeypatch.setattr(data, "MOST_SCANNED", 2000)
    routine = await exposing(bot)
    await report(bot, routine, 1)
    for value, skipped in (("2", 30_000), ("3", 1200), ("4", 30_000)):
        await add_runs(bot, 1, "done", value)
        await add_runs(bot, skipped, "skipped", "0")

    # Counted in instructions of SQLite's virtual machine, of which reading a row takes at least three.
    hundreds = []
    if not database_url:
        await bot.service.desk.database.read(
            lambda tx: tx.connection.connection.driver_connection.set_progress_handler(lambda: hundreds.append(1), 100)
        )
    assert await series(bot, routine) == {"value": [3, 4]}
    assert database_url or 0 < len(hundreds) * 100 < 3 * 30_000

    await add_runs(bot, 2 * results.ROWS_A_PASS, "done", "5")
    assert await series(bot, routine) == {"value": [5] * data.MOST_RUNS}
