import asyncio
import sqlite3
from contextlib import closing

import pytest

from bot.doctor import checks
from bot.settings import Settings
from store import engines
from tests.scripted import errs, says
from tests.service.mailbox import LOGIN, PASSWORD, Mailbox
from tests.service.process import finished
from tests.service.rig import SECRET_KEY

MODEL_KEY = "the-models-own-key"


async def findings(*names, **settings):
    chosen = [check for check in checks.of_the_installation(Settings(**settings)) if check.name in names]
    return [" ".join(finding) for finding in await asyncio.gather(*(check.run() for check in chosen))]


def lines_of(output):
    return {line[8:28].strip(): f"{line[:8].strip()} {line[28:]}" for line in output.splitlines()}


async def test_what_is_not_set_up_is_no_fault_and_nothing_is_made(tmp_path):
    code, output, _ = await finished(tmp_path, "doctor", path="")
    lines = lines_of(output)

    assert code == 0 and list(tmp_path.iterdir()) == []
    assert all(lines[name].startswith("off") for name in ("Slack bot token", "Mail", "Model", "Git", "Bubblewrap"))
    assert lines["Python sandbox"] == lines["JavaScript sandbox"] == "ok It ran a script."


async def test_a_bad_setting_is_a_fault_and_the_machine_is_still_checked(tmp_path):
    code, output, errors = await finished(tmp_path, "doctor", database_url="postgres://me:hid/den@127.0.0.1/db")
    lines = lines_of(output)

    assert code == 1 and "1 fault" in errors and "hid" not in output
    assert lines["Settings"].startswith("FAULT DATABASE_URL") and lines["Python sandbox"].startswith("ok")


async def test_each_fault_says_how_to_mend_it_and_shows_no_secret(tmp_path, slack, model):
    model.script = [errs(401, f"{MODEL_KEY} is not a key")]
    given = {**slack.settings, "slack_app_token": "xapp-mistaken", "watchbill_model_key": MODEL_KEY}
    given |= {"watchbill_model": "scripted", "watchbill_model_url": model.url}
    async with Mailbox() as mailbox:
        mailbox.password = "another"
        code, output, errors = await finished(tmp_path, "doctor", **given, **mailbox.settings(LOGIN))
    lines = lines_of(output)

    assert code == 1 and "3 faults" in errors
    assert lines["Slack bot token"].startswith("ok") and lines["Slack scopes"].startswith("ok")
    assert "invalid_auth" in lines["Slack app token"] and "connections:write" in lines["Slack app token"]
    assert "401" in lines["Model"] and "WATCHBILL_MODEL_KEY" in lines["Model"]
    assert lines["Mail"].startswith("FAULT") and "WATCHBILL_SMTP_URL" in lines["Mail"]
    assert not any(each in output + errors for each in (MODEL_KEY, PASSWORD, "mistaken", slack.workspace.bot_token))


async def test_a_model_and_a_mail_server_that_work_pass_and_no_mail_is_sent(model):
    model.script = [says("Yes")]
    async with Mailbox() as mailbox:
        given = {"watchbill_model": "scripted", "watchbill_model_url": model.url, **mailbox.settings()}
        mail, answered = await findings("Mail", "Model", **given)

    assert mail.startswith("ok") and mailbox.offered == [] and answered.startswith("ok scripted answered")


async def test_a_missing_scope_is_named(slack):
    async def without_two(request, handler):
        answer = await handler(request)
        granted = set(answer.headers["X-OAuth-Scopes"].split(",")) - {"files:write", "im:history"}
        answer.headers["X-OAuth-Scopes"] = ", ".join(granted)
        return answer

    slack.faults["auth.test"] = [without_two] * 2
    given = {**slack.settings, "slack_app_token": slack.workspace.app_token}
    scopes, app_token = await findings("Slack scopes", "Slack app token", **given)

    assert scopes.startswith("FAULT The app lacks files:write, im:history.") and app_token.startswith("ok")


async def test_a_check_that_gets_no_answer_is_cut_short(slack):
    slack.faults["auth.test"] = [lambda *_: asyncio.Future()]
    (check,) = (each for each in checks.of_the_installation(Settings(**slack.settings)) if "bot token" in each.name)

    verdict, words = await check._replace(seconds=0.2).run()
    assert verdict == "FAULT" and "No answer" in words and "SLACK_API_URL" in words


async def test_the_database_and_its_key_are_checked_while_it_runs(stopped, slack, tmp_path, database_url):
    given = {"watchbill_data_dir": tmp_path / "data", "database_url": database_url, "watchbill_secret_key": SECRET_KEY}
    await stopped.start(**given)
    database, key = await findings("Database", "Secret key", **given, **slack.settings)
    assert "the latest" in database and key.startswith("ok")
    (key,) = await findings(
        "Secret key", **given | {"watchbill_secret_key": "another-key-altogether"}, **slack.settings
    )
    assert key.startswith("FAULT The key in WATCHBILL_SECRET_KEY does not open")


async def test_an_empty_postgresql_is_not_migrated_and_a_missing_one_is_a_fault(postgresql, slack):
    url, given = postgresql.new_database(), {"watchbill_secret_key": SECRET_KEY, **slack.settings}
    assert "not used yet" in (await findings("Database", database_url=url, **given))[0]
    server = await engines.connect(url)
    assert await server.fetchval("SELECT count(*) FROM pg_tables WHERE schemaname = 'public'") == 0
    await server.close()

    (missing,) = await findings("Database", database_url=postgresql.url("typo"), **given)
    assert missing.startswith("FAULT") and '"typo" does not exist' in missing and "DATABASE_URL" in missing


@pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
async def test_a_stopped_database_is_left_byte_for_byte(stopped, slack, tmp_path):
    data = tmp_path / "data"
    await stopped.start()
    await stopped.stop()
    (data / "secret-key").unlink()

    async def with_schema(revision):
        with closing(sqlite3.connect(data / "watchbill.db")) as connection, connection:
            connection.execute("UPDATE alembic_version SET version_num = ?", (revision,))
        before = {path: path.read_bytes() for path in data.iterdir()}
        found = await findings("Database", "Secret key", watchbill_data_dir=data, **slack.settings)
        assert {path: path.read_bytes() for path in data.iterdir()} == before
        return found

    older, key = await with_schema("0001")
    assert older.startswith("ok") and "migrates" in older and "secret-key is missing" in key
    assert "newer Watchbill" in (await with_schema("9999"))[0]

    (data / "watchbill.db").write_bytes(b"not a database" * 100)
    damaged, key = await findings("Database", "Secret key", watchbill_data_dir=data, **slack.settings)
    assert damaged.startswith("FAULT") and "watchbill restore" in damaged and key.startswith("unknown")
