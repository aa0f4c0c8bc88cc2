"""What has been sent is not sent again merely because that could not be written down at once."""

import pytest
from aiohttp import web

from tests.faults.disk import Disk
from tests.scripted import HANGS
from tests.service.rig import eventually


@pytest.mark.parametrize("status", [200, 503])
async def test_a_full_disk_does_not_flood_a_receiver(bot, site, status):
    def answer():
        disk.full = True
        return web.Response(status=status, headers={"Retry-After": "600"})

    disk, site.pages["/"] = Disk(bot), answer
    await bot.routine("greeting", deliver=site.url + "/")
    run = await bot.api("POST", "/routines/greeting/run")
    await eventually(lambda: disk.refusals >= 4)
    disk.full = False

    await bot.run_when(run["id"], lambda run: run["deliveries"][0]["attempts"])
    assert len(site.requests) == 1


async def test_after_an_orderly_stop_only_the_post_in_flight_goes_again(bot, site, monkeypatch):
    def answer_once():
        site.pages["/"] = HANGS
        return web.Response()

    monkeypatch.setattr("bot.delivery.url._BATCH_SECONDS", 60)
    site.pages["/"] = lambda: web.Response(status=503, headers={"Retry-After": "600"})
    await bot.routine("greeting", deliver=site.url + "/")
    first, second = await bot.run("greeting"), await bot.run("greeting")
    await bot.run_when(first["id"], lambda run: run["deliveries"][0]["attempts"])
    site.pages["/"] = answer_once
    await bot.wait(601)
    await site.asked(3)

    await bot.stop()
    site.pages["/"] = "Thanks"
    await bot.start()

    await bot.delivered(second["id"])
    assert [each.json["run"] for each in site.requests[1:]] == [first["id"], second["id"], second["id"]]
