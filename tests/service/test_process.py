import asyncio
import json
import stat
from urllib.parse import parse_qs, urlsplit

import pytest

from bot import settings
from bot.environment import BadSetting
from tests.scripted import HANGS, Site, calls, says
from tests.service.process import finished, serving
from tests.service.rig import API_TOKEN, Users, eventually

SLACK = {"SLACK_BOT_TOKEN": "xoxb-1", "SLACK_SIGNING_SECRET": "s"}


@pytest.mark.parametrize(
    ("given", "named"),
    [
        ({"PORT": "eighty"}, "PORT"),
        ({"SLACK_BOT_TOKEN": "xoxb-1"}, "SLACK_SIGNING_SECRET"),
        ({"SLACK_APP_TOKEN": "xapp-1"}, "SLACK_BOT_TOKEN"),
        ({**SLACK, "SLACK_BOT_TOKEN": "xapp-private"}, "SLACK_BOT_TOKEN"),
        ({"WATCHBILL_HOST": "0.0.0.0"}, "WATCHBILL_HOST"),
        ({"WATCHBILL_PUBLIC_URL": "example.com"}, "WATCHBILL_PUBLIC_URL"),
        ({"DATABASE_URL": "mysql://private"}, "DATABASE_URL"),
        ({"DATABASE_URL": "postgres://a:private@db/c"}, "WATCHBILL_SECRET_KEY"),
        ({"WATCHBILL_API_TOKEN": "private"}, "WATCHBILL_API_TOKEN"),
        ({"WATCHBILL_MODEL": "claude"}, "WATCHBILL_MODEL"),
        ({"WATCHBILL_MODEL": "anthropic:claude"}, "ANTHROPIC_API_KEY"),
        ({"WATCHBILL_MODEL_URL": "http://localhost/v1"}, "WATCHBILL_MODEL "),
        ({"WATCHBILL_MODLE": "x"}, "WATCHBILL_MODEL?"),
        ({"WATCHBILL_PRIVATE_HOSTS": "10.0.0.0/99"}, "WATCHBILL_PRIVATE_HOSTS"),
        ({"WATCHBILL_COMMAND_PREFIX": "W B"}, "WATCHBILL_COMMAND_PREFIX"),
        ({"WATCHBILL_MAX_WEBHOOK": "lots"}, "WATCHBILL_MAX_WEBHOOK"),
        ({**SLACK, "DYNO": "web.1"}, "DATABASE_URL"),
    ],
)
def test_a_bad_setting_is_named_in_one_line_without_its_secret(monkeypatch, tmp_path, given, named):
    monkeypatch.chdir(tmp_path)
    for name, value in given.items():
        monkeypatch.setenv(name, value)

    with pytest.raises(BadSetting) as refusal:
        settings.load(settings.Settings)
    assert named in str(refusal.value) and "\n" not in str(refusal.value) and "private" not in str(refusal.value)


async def test_a_refused_token_or_a_wrong_key_stops_start_up_and_an_outage_does_not(stopped, slack):
    with pytest.raises(BadSetting, match="SLACK_BOT_TOKEN: invalid_auth"):
        await stopped.start(slack_bot_token="xoxb-wrong")
    with pytest.raises(BadSetting, match="SLACK_APP_TOKEN: invalid_auth"):
        await stopped.start(**slack.settings, slack_app_token="xapp-wrong")
    slack.faults["auth.test"] = [503]
    await stopped.start(slack_app_token=None)
    assert "Resume" in (await stopped.type("/routine new x on demand: say hi")).buttons

    with pytest.raises(Exception, match="WATCHBILL_SECRET_KEY"):
        await stopped.restart(watchbill_secret_key="another-key-altogether")


async def test_the_manifest_follows_a_dotenv_saved_on_windows(tmp_path):
    lines = 'WATCHBILL_COMMAND_PREFIX = wb-\r\nWATCHBILL_PUBLIC_URL="https://bot.example.com/"\r\n'
    (tmp_path / ".env").write_text(lines, encoding="utf-8-sig")
    (_, socket, link), (_, http, _) = [await finished(tmp_path, "manifest", *option) for option in ((), ("--http",))]

    assert json.loads(socket)["settings"]["socket_mode_enabled"]
    assert json.loads(parse_qs(urlsplit(link.split()[-1]).query)["manifest_json"][0]) == json.loads(socket)
    command, *_ = json.loads(http)["features"]["slash_commands"]
    assert (command["command"], command["url"]) == ("/wb-routine", "https://bot.example.com/slack/events")


async def test_when_reads_a_schedule_back_or_says_why_not(tmp_path):
    code, output, _ = await finished(tmp_path, "when", "mondays", "at", "8:30", "--tz", "Asia/Tokyo")
    assert code == 0 and "Asia/Tokyo" in output and output.count("Mon ") == 3

    code, _, errors = await finished(tmp_path, "when", "every 5 minutes")
    assert code == 1 and "15 minutes" in errors and errors.count("\n") == 1


async def test_a_second_process_is_refused_and_the_data_is_the_users_alone(tmp_path):
    async with serving(tmp_path):
        code, _, errors = await finished(tmp_path, "serve")

    assert code == 1 and "another Watchbill" in errors and errors.count("\n") == 1
    assert all(stat.S_IMODE(path.stat().st_mode) & 0o077 == 0 for path in [tmp_path / "data", *tmp_path.glob("data/*")])


@pytest.mark.parametrize("signal", ["kill", "terminate"])
async def test_what_was_acknowledged_goes_on_from_its_last_step(tmp_path, slack, model, signal):
    users = Users(slack)
    given = {**slack.settings, "watchbill_api_token": API_TOKEN, "watchbill_private_hosts": "127.0.0.1"}
    given |= {"watchbill_model": "scripted", "watchbill_model_url": model.url}
    async with Site({"/": "<p>All well</p>"}) as site:
        model.script = [calls("fetch", url=site.url), HANGS]
        async with serving(tmp_path, **given) as (process, users.url):
            agent = await users.routine("agent", f"Read {site.url}", kind="markdown", webhook={})
            await users.hook(agent, {})
            await eventually(lambda: len(model.requests) == 2, 60)
            echo = await users.routine("echo", "event {{ payload.n }}.", webhook={})
            for number in range(8):
                await users.hook(echo, {"n": number})
            getattr(process, signal)()
            assert await asyncio.wait_for(process.wait(), 30) == {"kill": -9, "terminate": 0}[signal]

        model.script[1] = says("The report")
        async with serving(tmp_path, **given) as (_, users.url):
            await eventually(lambda: users.find("The report"), 60)
            await users.sees("event 7.")
    assert [message.text for message in users.find("event")] == [f"event {number}." for number in range(8)]
    assert len(site.requests) == 1
