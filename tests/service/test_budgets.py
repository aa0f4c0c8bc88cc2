import pytest

from bot.local.cast import ENG, OLIVE, OPS
from store.durations import DAY
from store.spending import dollars
from tests.scripted import calls, says

# Each token costs a tenth of a cent.
PRICE = "1000/1000"


@pytest.fixture
async def bot(stopped):
    await stopped.start(watchbill_model_price=PRICE)
    return stopped


@pytest.mark.parametrize(
    ("amount", "written"),
    [(0, "$0.00"), (1234.5, "$1,234.50"), (0.1, "$0.10"), (0.05, "$0.05"), (0.0349, "$0.035"), (0.00012, "$0.00012")],
)
def test_small_amounts_keep_their_digits(amount, written):
    assert dollars(amount) == written


async def test_a_run_stops_at_its_money_cap_and_its_owner_is_told(bot, model):
    model.script = [calls("recall", key="again")]
    await bot.routine("job", "Keep going.", kind="markdown", caps={"usd": "$0.05"})

    run = await bot.run("job")
    assert (run["status"], run["usd"], len(model.requests)) == ("capped", pytest.approx(0.06), 3)
    await bot.sees("cap of $0.05 a run (`caps.usd`)", OLIVE)


async def test_a_spent_month_stops_runs_keeps_events_and_ends(bot, model):
    model.script = [says("Done", tokens=600)]
    routine = await bot.routine("job", "Explain.", kind="markdown", webhook={}, caps={"usd_per_month": 1})
    for count in (1, 2, 3, 4):
        await bot.hook(routine, {})
        await bot.results("job", count)

    assert await bot.outcomes("job") == ["ran", "ran", "capped", "capped"] and len(model.requests) == 2
    assert "spent $1.20 this month" in (await bot.run("job"))["reason"]
    await bot.sees("until next month", OLIVE)
    assert len(bot.find("until next month", OLIVE)) == 1
    assert "$1.20 of $1.00 spent" in (await bot.type("/routine show job")).words

    await bot.wait(31 * DAY)
    assert (await bot.api("GET", "/routines/job"))["usd_this_month"] == 0
    assert (await bot.run("job"))["status"] == "done"


async def test_raising_the_budget_lets_what_was_capped_be_replayed(bot, model):
    model.script = [says("Done", tokens=2000)]
    routine = await bot.routine("job", "Explain.", kind="markdown", webhook={}, caps={"usd_per_month": 1})
    await bot.run("job")
    await bot.hook(routine, {})
    assert "usd_per_month" in await bot.refused("POST", "/routines/job/inbox/replay", {"which": "capped"})
    await bot.api("PUT", "/routines/job", {**routine, "caps": {"usd_per_month": 10}})

    assert await bot.api("POST", "/routines/job/inbox/replay", {"which": "capped"}) == {"replayed": 1}
    assert await bot.results("job", 3) == ["Done", None, "Done"]


async def test_runs_that_were_queued_before_the_money_ran_out_spend_nothing(bot, model):
    model.script = [calls("recall", key="again")]
    await bot.routine("job", "Keep going.", kind="markdown", caps={"usd_per_month": 0.1})
    for _ in range(3):
        await bot.api("POST", "/routines/job/run")

    await bot.results("job", 3)
    assert {run["status"] for run in (await bot.api("GET", "/runs"))["items"]} == {"capped"}
    assert len(model.requests) in (5, 6)


async def test_the_workers_of_its_tickets_spend_from_its_month(bot, model):
    model.script = [calls("create_ticket", title="Look into it"), says("Filed", tokens=980)]
    await bot.routine("job", "File it.", kind="markdown", project=OPS, caps={"usd_per_month": 0.9})
    await bot.run("job")
    await bot.api("POST", "/tickets/T-1/start", {})

    await bot.sees("usd_per_month", OPS)
    assert len(model.requests) == 2


async def test_a_semantic_check_spends_from_the_month_too(bot, model, site):
    model.script, site.pages["/"] = [calls("answer", reason="All is well.", holds=False)], "Up"
    check = {"url": site.url, "means": "It is down"}
    await bot.routine("job", condition=check, caps={"usd_per_month": 0.01})
    site.pages["/"] = "Down"

    assert "usd_per_month" in (await bot.api("POST", "/routines/job/check"))["last_check"]["error"]
    assert len(model.requests) == 1


async def test_a_money_cap_needs_a_price_when_saved_and_when_run(bot, model):
    await bot.routine("job", "Explain.", kind="markdown", caps={"usd": 1})
    await bot.restart(watchbill_model_price=None)
    new = {"name": "other", "playbook": "Explain.", "owner": OLIVE, "caps": {"usd_per_month": 5}}

    assert "price of the model scripted is not known" in await bot.refused("POST", "/routines", new)
    assert "is not known" in (await bot.run("job"))["reason"] and model.requests == []
    assert (await bot.routine("free", caps={"usd": 1, "prs": 2}))["caps"]["prs"] == 2


async def test_the_estimate_is_shown_before_saving_and_then_follows_real_runs(bot, model):
    await bot.type("/routine new")
    await bot.workspace.fill(OLIVE, {"name": "job", "playbook": "Explain.", "repeat": "weekly", "days": ["0"]})
    assert "a month: 4 ×" in bot.workspace.modal(OLIVE).words
    await bot.workspace.submit(OLIVE)
    assert "if it reads one page" in (await bot.sees("a month", ENG, OLIVE)).words and model.requests == []

    await bot.run("job")
    estimate = (await bot.api("GET", "/routines/job"))["estimate"]
    assert (estimate["usd_per_run"], round(estimate["usd_per_month"], 3)) == (0.02, 0.087)
    assert "estimate" not in await bot.routine("plain")


async def test_an_answer_past_the_cap_is_kept_and_not_delivered(bot, model):
    model.script = [says("Costly", tokens=501)]
    await bot.routine("job", "Explain.", kind="markdown", caps={"tokens": 500})
    run = await bot.delivered((await bot.run("job"))["id"])

    assert (run["status"], run["result"], run["deliveries"]) == ("capped", "Costly", [])


async def test_every_generation_of_tickets_spends_from_the_first_routines_month(bot, model):
    model.script = [calls("create_ticket", title="Again"), says("Filed", tokens=480)]
    await bot.routine(
        "job", "await bot.create_ticket('First')", kind="javascript", project=OPS, caps={"usd_per_month": 0.9}
    )
    await bot.run("job")
    for number in (1, 2, 3):
        await bot.api("POST", f"/tickets/T-{number}/start", {})
        last = await bot.run_when(number + 1, lambda run: run["finished_at"])

    assert last["status"] == "capped" and round((await bot.api("GET", "/routines/job"))["usd_this_month"], 2) == 1


async def test_a_new_budget_also_holds_a_run_that_began_without_one(bot, model):
    model.script = [calls("approve", action="Go"), says("Done")]
    routine = await bot.routine("job", "Ask.", kind="markdown")
    run = await bot.run("job")
    await bot.api("PUT", "/routines/job", {**routine, "caps": {"usd_per_month": 0.01}})
    await bot.press(await bot.sees("Go", OLIVE), "Approve")

    assert (await bot.run_when(run["id"], lambda run: run["finished_at"]))["status"] == "capped"
