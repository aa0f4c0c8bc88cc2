import time
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from bot.local.cast import ADA, DANA, ENG, OLIVE
from playbooks.connections.reported import limit_in
from store.durations import DAY, HOUR
from tests.scripted import HANGS, calls, errs, says
from tests.service.missions import (
    KEY,
    PASSWORD,
    add_personal,
    asked,
    ended,
    in_column,
    pick,
    started,
    step,
    ticket,
    unlock,
    when,
)


@pytest.fixture
async def nearly_full(bot, model):
    """The usual account has used 95 of its 100 tokens for five hours, from noon in Olive's zone."""
    zone = ZoneInfo(bot.workspace.users[OLIVE].tz)
    noon = (datetime.now(zone) + timedelta(1)).replace(hour=12, minute=0)
    await bot.restart(noon.timestamp() - time.time(), watchbill_model_allowance="100/5h")
    model.script = [says("Earlier work", tokens=95)]
    await started(bot)
    await ended(bot)
    model.script = [says("Night work")]
    await ticket(bot, "Tidy the [docs](x)")
    return bot


async def schedule(bot, line="/ticket start T-2 at reset"):
    plan = await bot.type(line)
    assert "starts at the reset" in (await bot.press(plan, "Schedule run")).words
    return plan


async def test_a_ticket_starts_at_the_reset_and_one_morning_message_says_how_it_went(nearly_full, model):
    bot = nearly_full
    await step(bot, "sign-off", ENG, required=True)
    plan = await bot.type("/ticket start T-2 at reset")
    assert all(each in plan.words for each in ("95% of its allowance", "Sign-off", "eight hours", "never moves"))
    assert (await bot.api("GET", "/tickets/T-2"))["starts_at"] is None
    await bot.press(plan, "Schedule run")
    assert "scheduled already" in (await bot.type("/ticket start T-2 at reset")).words
    await ticket(bot)
    await schedule(bot, "/ticket start t3 on default AT the reset.")
    await bot.type("/ticket block T-3 by T-2")

    await bot.restart(5 * HOUR)
    await asked(bot, "Approve")
    await bot.wait(14 * HOUR)
    assert not bot.find("How the night went", OLIVE)
    await bot.wait(1.1 * HOUR)
    told = (await bot.sees("How the night went", OLIVE)).words
    assert "waits for a person at “Sign-off”" in told and "T-3 is blocked by T-2" in told
    await bot.wait(DAY)
    assert len(bot.find("How the night went", OLIVE)) == 1


async def test_the_card_shows_the_plan_until_someone_cancels_it(nearly_full):
    bot = nearly_full
    await schedule(bot)
    await bot.press(await bot.sees("Night Shift", ENG), "Cancel", DANA)
    await bot.sees("@dana cancelled it", OLIVE)
    await bot.wait(6 * HOUR)
    assert (await bot.api("GET", "/tickets/T-2"))["last_run"] is None


async def test_usage_is_read_again_and_a_full_account_waits_for_its_next_reset(nearly_full, model):
    bot = nearly_full
    await schedule(bot)
    model.headers = {
        "x-ratelimit-limit-tokens": "1000",
        "x-ratelimit-remaining-tokens": "20",
        "x-ratelimit-reset-tokens": "23h0m1.5s",
    }
    await ticket(bot)
    await bot.api("POST", "/tickets/T-3/start")
    await ended(bot, "T-3")
    model.headers = {}

    await bot.wait(5 * HOUR)
    await bot.sees("still nearly full", ENG)
    await bot.type("/routine settings")
    await bot.workspace.fill(OLIVE, {"morning": "06:30"})
    await bot.workspace.submit(OLIVE)
    await bot.wait(13.6 * HOUR)
    await bot.sees("has not started", OLIVE)
    await bot.wait(5 * HOUR)
    await in_column(bot, "Review", "T-2")
    await bot.wait(DAY)
    await bot.sees("finished, with 1 receipt", OLIVE)


async def test_a_run_that_meets_a_limit_at_night_holds_no_worker_and_keeps_its_account(bot, model):
    await bot.connect("team", kind="model", model="other", url=model.url, allowance="1k/1d from 02:00")
    model.script = [errs(429, headers={"Retry-After": "7200"}, then=says("Night work"))]
    await ticket(bot)
    await pick(bot, "implement", account="team", when="reset")
    await bot.press(await bot.sees("Schedule run", ENG, OLIVE), "Schedule run")
    starts = datetime.fromisoformat((await bot.api("GET", "/tickets/T-1"))["starts_at"])
    assert starts.astimezone(UTC).strftime("%H:%M") == "02:00"

    await bot.wait(starts.timestamp() - bot.clock() + 1)
    await bot.sees("`team` is full", ENG)
    await bot.restart(2 * HOUR + 1)
    await in_column(bot, "Review")
    assert {request.json["model"] for request in model.requests} == {"other"}


async def test_it_is_stopped_at_eight_hours(nearly_full, model):
    bot = nearly_full
    model.script = [HANGS]
    await schedule(bot)
    await bot.wait(5 * HOUR)
    await model.asked(2)
    await bot.wait(8 * HOUR)
    assert "eight hours" in (await ended(bot, "T-2"))["reason"]
    await bot.wait(8 * HOUR)
    await bot.sees("needs you", OLIVE)


async def test_by_day_a_spent_allowance_caps_the_run_and_says_when_it_resets(nearly_full, model):
    bot = nearly_full
    model.script = [calls("warn", text="x"), says("never")]
    await bot.api("POST", "/tickets/T-2/start")
    run = await ended(bot, "T-2")
    assert run["status"] == "capped" and "allowance of 100/5h. It resets at" in run["reason"]


async def test_with_no_window_there_is_no_reset_to_wait_for(bot):
    await ticket(bot)
    assert "no usage window" in (await bot.type("/ticket start T-1 at reset")).words
    assert "no model account `nope`" in (await bot.type("/ticket start T-1 at reset on nope")).words
    assert "don't understand" in (await bot.type("/ticket start T-1 tonight")).words
    assert "2M/5h" in await bot.refused("PUT", "/connections/x", {"kind": "model", "model": "x", "allowance": "lots"})


def test_the_providers_ways_of_reporting_a_limit():
    in_an_hour = (datetime.now(UTC) + timedelta(hours=1)).strftime("%Y-%m-%dT%H:%M:%SZ")
    named = {"limit": "100", "remaining": "5", "reset": in_an_hour}
    limit = limit_in({f"anthropic-ratelimit-tokens-{part}": value for part, value in named.items()})
    assert (limit.share, limit.seconds) == (0.95, pytest.approx(3600, abs=5))
    for reset, seconds in (("6m0s", 360), ("20ms", 0.02), ("1h2m3.5s", 3723.5)):
        assert (
            limit_in(
                {f"x-ratelimit-{part}-requests": value for part, value in {**named, "reset": reset}.items()}
            ).seconds
            == seconds
        )
    for broken in ({"limit": "0"}, {"remaining": "many"}, {"reset": "soon"}):
        assert limit_in({f"x-ratelimit-{part}-tokens": value for part, value in (named | broken).items()}) is None


async def test_a_personal_account_asks_for_its_password_at_each_run_and_after_each_wait(bot, model, caplog):
    assert "8 characters" in (await add_personal(bot, model, "short"))["password"]
    await bot.workspace.close_modal(OLIVE)
    assert await add_personal(bot, model) == {}
    model.script = [calls("approve", action="Go on?"), says("Mine")]
    await bot.routine("own", "Do it.", kind="markdown", model="mine")

    run = await bot.run("own")
    assert run["status"] == "waiting" and not model.requests
    assert "not the password" in (await unlock(bot, "wrong horse"))["password"]
    await unlock(bot)
    await bot.press(await asked(bot, "Approve", OLIVE), "Approve")
    await bot.sees("has waited", OLIVE)
    await unlock(bot)
    await bot.sees("Mine")

    assert {request.headers["authorization"] for request in model.requests} == {f"Bearer {KEY}"}
    assert (await bot.run("own"))["status"] == "waiting"
    stored = await bot.service.desk.database.read(
        lambda tx: tx.connection.exec_driver_sql("SELECT secret FROM connections").scalar()
    )
    assert KEY not in bot.service.desk.vault.open(bytes(stored))
    assert PASSWORD not in caplog.text


async def test_a_restart_asks_for_the_password_again(bot, model):
    await add_personal(bot, model)
    model.script = [HANGS]
    await ticket(bot)
    await pick(bot, "implement", account="mine")
    await unlock(bot)
    await model.asked()
    model.script = [says("Mine")]
    await bot.restart()
    await bot.sees("has restarted", OLIVE)
    await unlock(bot)
    await in_column(bot, "Review")


async def test_nothing_unattended_and_nobody_else_can_use_a_personal_account(bot, model):
    await add_personal(bot, model)
    hook = await bot.routine("hook", "Do it.", kind="markdown", model="mine", webhook={})
    _, answer = await bot.hook(hook, {})
    run = await bot.run_when(answer["run"], lambda run: run["finished_at"])
    assert run["status"] == "failed" and "Make it on demand, or choose a shared account" in run["reason"]

    await ticket(bot)
    assert "Choose a shared account" in (await bot.type("/ticket start T-1 at reset on mine")).words
    assert "no model account" in (await bot.type("/ticket start T-1 on mine", ADA)).words
    assert "no model account" in await bot.refused("POST", "/tickets/T-1/start", {"account": "mine"})
    assert not model.requests and (await when(bot, bool))["last_run"] is None
