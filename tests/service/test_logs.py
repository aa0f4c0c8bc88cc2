import asyncio
import json
import logging
from urllib.parse import urlsplit

import pytest

from bot import logs, masking
from store import run_logs
from tests.service.process import serving
from tests.service.rig import API_TOKEN, Users

FORGERY = 'x\n2030-01-01 00:00:00,000 ERROR bot: forged\r\x1b[2J\u2028{"level": "error"}'


def record(message, error=None):
    return logging.LogRecord("bot", logging.ERROR, "", 0, "%s", (message,), error and (type(error), error, None))


async def test_the_log_is_json_with_run_ids_and_no_secrets(tmp_path, slack, site):
    users = Users(slack)
    given = {**slack.settings, "watchbill_api_token": API_TOKEN, "watchbill_private_hosts": "127.0.0.1"}
    async with serving(tmp_path, **given) as (process, users.url):
        await users.routine("quiet", "hello")
        await users.routine("broken", "{{ 1 // 0 }}")
        await users.routine("script", "console.log(1)", kind="javascript")
        await users.routine("thrower", f"throw new Error({json.dumps(API_TOKEN + FORGERY)})", kind="javascript")
        await users.routine("lost", "hello", deliver=f"{site.url}/hidden-path")
        ids = {name: (await users.run(name))["id"] for name in ("quiet", "broken", "script", "thrower", "lost")}
        await users.delivered(ids["lost"])
        reader, writer = await asyncio.open_connection("127.0.0.1", urlsplit(users.url).port)
        writer.write(b"POST /hooks/x HTTP/1.1\r\nX-Gitlab-Token : hidden-header\r\n\r\n")
        assert b" 400 " in await reader.readline()
        writer.close()
        process.terminate()
        written = (await process.stderr.read()).decode()

    records = [json.loads(line) for line in written.splitlines()]
    assert all(each.keys() >= {"time", "level", "logger", "message"} for each in records)
    assert {each["run"]: each.get("status") for each in records if "run" in each} == {
        ids["broken"]: "failed",
        ids["script"]: "done",
        ids["thrower"]: "failed",
        ids["lost"]: None,
    }
    assert "was not delivered" in written and "not valid HTTP" in written
    assert API_TOKEN not in written and "hidden-" not in written


def test_text_cannot_forge_a_line_and_a_traceback_stays_in_its_record():
    crash = record(FORGERY, ValueError(FORGERY))

    (line,) = logs.Json().format(crash).splitlines()
    assert json.loads(line)["message"] == FORGERY and "ValueError" in json.loads(line)["traceback"]
    first, *rest = logs.Text().format(crash).splitlines()
    assert "ERROR bot: x\\n2030" in first and rest and all(each.startswith("    ") for each in rest)
    assert all(each.isprintable() for each in (first, *rest))


async def test_a_record_is_about_the_run_of_its_own_task_only():
    async def logged():
        return json.loads(logs.Json().format(record("from a library"))).get("run")

    with run_logs.working_on(7):
        assert (await logged(), await asyncio.create_task(logged())) == (7, None)
    assert await logged() is None


@pytest.mark.parametrize(
    "text",
    [
        "postgres://me:hush@db/x",
        "smtps://me:a/hush@mail:465",
        "404, url='https://hooks.slack.com/services/T1/B1/hush'",
        "wss://wss.slack.com/link/?ticket=hush&app_id=1",
        "POST /hooks/deploys?token=hush",
        "GET /approve/hush",
        "{'Authorization': 'Bearer hush-hush'}",
        "the token xoxb-1-hush-hush",
        "the password p@ss/hush-hush was refused",
        "the key hush-of-the-model was refused",
        "x" * 990 + " hush-of-the-model " + "x" * 5000,
    ],
    ids=lambda text: text[:30],
)
def test_a_secret_is_in_neither_a_message_nor_a_traceback(monkeypatch, text):
    monkeypatch.setenv("DATABASE_URL", "postgres://me:p%40ss%2Fhush-hush@db/x")
    monkeypatch.setenv("OPENAI_API_KEY", "hush-of-the-model")
    masking.hide_the_environments()

    for form in (logs.Json(), logs.Text()):
        assert "hush" not in form.format(record(text, ValueError(text)))
