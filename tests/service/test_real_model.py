"""One routine against a real model, which docs/real-model.md shows how to serve."""

import asyncio
import os
import secrets

from tests.service.rig import eventually

URL = os.environ.get("REAL_MODEL_URL")
# Left out and not skipped: CI has no model, and fails on a skip.
__test__ = bool(URL)


async def test_a_real_model_fetches_a_page_and_reports_what_it_says(stopped, site):
    bot, number = stopped, str(1000 + secrets.randbelow(9000))
    site.pages["/status"] = f"<p>The build number is {number}.</p>"
    await bot.start(watchbill_model=os.environ.get("REAL_MODEL_NAME", "local"), watchbill_model_url=URL)
    playbook = f"Call the tool fetch with the url {site.url}/status and then say what the build number is."
    await bot.routine("build", playbook, kind="markdown")
    started = await bot.api("POST", "/routines/build/run")

    async def finished():
        await asyncio.sleep(0.5)  # the model needs the processor
        run = await bot.api("GET", f"/runs/{started['id']}")
        return run["status"] not in ("queued", "running") and run

    run = await eventually(finished, seconds=600)
    print(run["steps"], run["result"] or run["reason"])
    assert run["status"] == "done", run
    assert ("GET", "/status") in [(request.method, request.path) for request in site.requests], run
    assert number in run["result"] and run["tokens"] > 0, run
    await bot.sees(number)
