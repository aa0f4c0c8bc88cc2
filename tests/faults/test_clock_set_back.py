"""A wait for a while must not become a wait for the clock to catch up."""

import pytest
from aiohttp import web

from store.durations import HOUR
from tests.service.rig import eventually


async def refused_once(bot, handle):
    run = await bot.run(handle)
    await bot.run_when(run["id"], lambda run: run["deliveries"][0]["attempts"])
    return run


@pytest.mark.parametrize("while_stopped", [False, True])
async def test_a_channel_keeps_its_pace(bot, while_stopped):
    await bot.routine("greeting")
    await bot.delivered((await bot.run("greeting"))["id"])

    await (bot.restart(after=-HOUR) if while_stopped else bot.wait(-HOUR))
    await bot.run("greeting")

    await eventually(lambda: len(bot.find("hello")) == 2)


async def test_a_url_is_tried_again_after_the_time_that_it_asked_for(bot, site):
    site.pages["/"] = lambda: web.Response(status=503, headers={"Retry-After": "600"})
    await bot.routine("greeting", deliver=site.url + "/")
    run = await refused_once(bot, "greeting")
    site.pages["/"] = "Thanks"

    await bot.wait(-HOUR)
    await bot.wait(300)
    assert len(site.requests) == 1
    await bot.wait(301)

    assert (await bot.delivered(run["id"]))["deliveries"][0]["state"] == "sent"


async def test_slacks_retry_after_is_neither_stretched_nor_cut_short(bot, slack):
    slack.faults["chat.postMessage"].append(429)
    await bot.routine("greeting")
    await refused_once(bot, "greeting")

    await bot.wait(-HOUR)
    await bot.wait(20)
    assert slack.calls.count("chat.postMessage") == 1
    await bot.wait(41)

    await bot.sees("hello")
