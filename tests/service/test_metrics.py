import aiohttp
import pytest
from aiohttp import web
from prometheus_client.parser import text_string_to_metric_families

from bot.web.metrics import Metrics
from store import timers
from store.timers import Timer
from tests.scripted import HANGS, says
from tests.service.rig import API_TOKEN, eventually


async def scrape(bot):
    """Each sample, by its name without the prefix and the value of its label."""
    async with aiohttp.request("GET", f"{bot.url}/metrics", headers={"Authorization": f"Bearer {API_TOKEN}"}) as answer:
        assert (answer.status, answer.content_type) == (200, "text/plain")
        families = text_string_to_metric_families(await answer.text())
    return {
        " ".join([sample.name.removeprefix("watchbill_"), *sample.labels.values()]): sample.value
        for family in families
        for sample in family.samples
    }


async def test_outcomes_failures_and_spend_are_counted_and_outlast_a_restart(stopped, model, site):
    bot = stopped
    await bot.start(watchbill_model_price="1000/1000")
    before = await scrape(bot)
    model.script = [says("Fine.", tokens=500)]
    site.pages["/gone"] = lambda: web.Response(status=410)
    await bot.routine("agent", kind="markdown")
    await bot.routine("broken", "{{ 1 // 0 }}")
    await bot.routine("lost", deliver=f"{site.url}/gone")
    for handle in ("agent", "agent", "broken", "lost"):
        await bot.delivered((await bot.run(handle))["id"])
    await bot.restart()
    after = await scrape(bot)

    assert set(before.values()) == {0} and after.keys() == before.keys()
    assert {name: value for name, value in after.items() if value and "_total" in name} == {
        "runs_total done": 3,
        "runs_total failed": 1,
        "delivery_failures_total url": 1,
        "spend_dollars_total": pytest.approx(1),
        "spend_tokens_total": 1000,
    }


async def test_work_that_is_held_up_shows_as_depth_and_lateness(bot, model, site):
    model.script = [HANGS]
    site.pages["/down"] = lambda: web.Response(status=503, headers={"Retry-After": "3000"})
    await bot.routine("unsent", deliver=f"{site.url}/down")
    await bot.run_when((await bot.run("unsent"))["id"], lambda run: run["deliveries"][0]["attempts"])
    await bot.routine("slow", kind="markdown")
    await bot.api("POST", "/routines/slow/run")
    await eventually(lambda: model.requests)
    bot.clock.ahead += 1000
    await bot.api("POST", "/routines/slow/run")
    await bot.service.clock.stop()
    database = bot.service.desk.database
    await database.write(timers.put, [Timer("lane", "runs:0", database.clock() - 5000)])
    bot.clock.ahead += 300
    found = await scrape(bot)

    assert (found["queue_depth runs"], found["queue_depth messages"], found["delivery_retries_total url"]) == (2, 1, 1)
    lateness = [found[f"lateness_seconds {queue}"] for queue in ("timers", "runs", "messages")]
    assert lateness == pytest.approx([5300, 300, 1300], abs=200)


@pytest.mark.parametrize(
    ("loopback_only", "headers", "status"),
    [
        (True, {}, 200),
        (True, {"Authorization": "Bearer wrong"}, 401),
        (True, {"X-Forwarded-For": "203.0.113.9"}, 401),
        (True, {"forwarded": "for=203.0.113.9"}, 401),
        (True, {"X-Real-IP": "203.0.113.9", "Authorization": f"Bearer {API_TOKEN}"}, 200),
        (False, {}, 401),
        (False, {"Authorization": f"Bearer {API_TOKEN}"}, 200),
    ],
)
async def test_only_a_local_scrape_needs_no_token(bot, aiohttp_client, loopback_only, headers, status):
    app = web.Application()
    app.router.add_get("/metrics", Metrics(bot.service.desk.database, API_TOKEN, loopback_only=loopback_only).serve)

    assert (await (await aiohttp_client(app)).get("/metrics", headers=headers)).status == status


@pytest.mark.parametrize(("settings", "status"), [({}, 200), ({"watchbill_public_url": "https://bill.example"}, 401)])
async def test_behind_a_public_url_every_scrape_needs_the_token(stopped, settings, status):
    await stopped.start(**settings)
    async with aiohttp.request("GET", f"{stopped.url}/metrics") as answer:
        assert answer.status == status
