import asyncio

from bot.local.cast import ENG
from playbooks.work import Work
from store import dispatch
from store.batcher import Unavailable
from tests.scripted import HANGS, says
from tests.service.missions import asked, in_column, judges, own_step, receipts, started
from tests.service.process import serving
from tests.service.rig import API_TOKEN, Users

STEPS = ("write-plan", "approve-plan", "implement", "review", "totals", "move-to-done")
LEVELS = ("reported", "reported", "reported", "ai-reviewed", "verified", "verified")
SCRIPT = [says("The plan"), says("The work"), says("Reviewed"), says("Mended"), says("42")]


async def begin(users):
    await own_step(users, "totals", language="javascript", script="if (event.answer != '42') throw 'no'")
    await started(users, *STEPS, mode="both")


async def check_the_end(users):
    done = await in_column(users, "Done")
    assert receipts(done) == list(zip(STEPS, LEVELS, strict=True)) and done["plan"] == "The plan"
    await users.sees("Mended", ENG)
    assert len(users.find("is held at", ENG)) == 1


async def test_a_mission_goes_on_from_every_row_of_its_journal(bot, model, monkeypatch):
    broken, passed = set(), Work._passed

    def break_off_once(work, step):
        if step.number not in broken:
            broken.add(step.number)
            raise Unavailable("as if the process had died just after this commit")
        return passed(work, step)

    monkeypatch.setattr(Work, "_passed", break_off_once)
    monkeypatch.setattr(dispatch, "_LONGEST_PAUSE_IN_AN_OUTAGE", 0.001)
    model.script = SCRIPT
    judges(model, False, True)
    await begin(bot)
    await bot.press(await asked(bot, "Approve"), "Approve")
    await check_the_end(bot)
    assert len(broken) > 25 and len(model.requests) == 7


async def test_a_mission_survives_kill_9_at_every_step(tmp_path, slack, model):
    model.script, users, seen, at_a_new_turn = SCRIPT, Users(slack), set(), asyncio.Event()
    judges(model, False, True)
    verdict = model.decide

    def hang_the_first_time(body):
        if (turn := str(body["messages"][1:])) in seen:
            return verdict(body)
        seen.add(turn)
        at_a_new_turn.set()
        return HANGS

    model.decide = hang_the_first_time
    settings = {
        **slack.settings,
        "watchbill_model": "m",
        "watchbill_model_url": model.url,
        "watchbill_api_token": API_TOKEN,
    }
    for life in range(9):
        async with serving(tmp_path, **settings) as (_, users.url):
            slack.workspace.connect(slack.url, f"{users.url}/slack/events")
            if life == 0:
                await begin(users)
            elif life == 2:
                await users.press(await asked(users, "Approve"), "Approve")
            if life == 1:
                await asked(users, "Approve")
            elif life == 8:
                await check_the_end(users)
            else:
                await asyncio.wait_for(at_a_new_turn.wait(), 60)
                at_a_new_turn.clear()
