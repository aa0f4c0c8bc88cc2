from bot.local.cast import ADA, ENG, OLIVE, OPS
from store import retention, routines
from store.durations import DAY
from tests.scripted import calls, says
from tests.service.rig import eventually


async def fed(bot, *hosts, playbook="{{ payload.host }} is down", **fields):
    routine = await bot.routine("alerts", playbook, **{"webhook": {}, **fields})
    for host in hosts:
        await bot.hook(routine, {"host": host})
    await eventually(lambda: finished(bot))
    return routine


async def finished(bot):
    return all(run["finished_at"] for run in (await bot.api("GET", "/runs"))["items"])


async def backtest(bot, routine, query="", **changes):
    return await bot.api("POST", f"/routines/alerts/backtest{query}", {**routine, **changes})


async def test_it_compares_the_latest_events_and_leaves_no_trace(bot):
    routine = await fed(bot, *"abcdefg")
    before = await bot.api("GET", "/runs"), await bot.api("GET", "/routines/alerts"), await bot.api("GET", "/audit")
    items = (await backtest(bot, routine, kind="javascript", playbook="console.log(event.payload.host)"))["items"]

    assert [(item["before"], item["after"]) for item in items] == [(f"{host} is down", host) for host in "gfedc"]
    assert len((await backtest(bot, routine, "?limit=7"))["items"]) == 7
    await bot.sees("g is down")
    runs, shown = await bot.api("GET", "/runs"), await bot.api("GET", "/routines/alerts")
    assert (len(runs["items"]), shown["version"], await bot.api("GET", "/audit")) == (7, 1, before[2])
    assert shown["playbook"] == before[1]["playbook"] and all("is down" in each.words for each in bot.find(""))
    assert bot.find("", OLIVE) == []


async def test_it_shows_what_a_new_filter_lets_in_and_keeps_out(bot):
    routine = await fed(bot, "db", "web", "cache", "other", webhook={"filter": "payload.host in ['db', 'web']"})
    items = (await backtest(bot, routine, webhook={"filter": "payload.host in ['web', 'cache']"}))["items"]

    assert [(item["before"], item["after"], item["changed"]) for item in items] == [
        (None, "cache is down", True),
        ("web is down", "web is down", False),
        ("db is down", None, True),
    ]
    assert items[2]["after_run"]["status"] == "filtered"


async def test_before_is_todays_version_even_for_older_events(bot):
    routine = await fed(bot, "db")
    await bot.api("PUT", "/routines/alerts", {**routine, "playbook": "today {{ payload.host }}"})

    (item,) = (await backtest(bot, routine, playbook="new"))["items"]
    assert (item["before"], item["before_run"]["real"]) == ("today db", False)
    assert "Restored version 1" in (await bot.type("/routine rollback alerts")).words


async def test_an_agent_writes_asks_and_remembers_nothing_and_its_cost_is_shown(bot, model, site):
    await bot.restart(watchbill_model_price="1000/1000")
    routine = await fed(bot, "db", playbook=f"Explain, with {site.url}.", kind="markdown")
    deeds = (
        calls("fetch", url=site.url, method="POST")
        + calls("remember", key="k", value=1)
        + calls("approve", action="Go")
    )
    model.script = [deeds + calls("create_ticket", title="Mend it"), says("Better")]

    answer = await backtest(bot, routine, playbook=f"Act, with {site.url}.", full_access=True)
    (item,) = answer["items"]
    assert (item["before"], item["after"], item["before_run"]["usd"], item["after_run"]["usd"]) == (
        "Done.",
        "Better",
        0.02,
        0.04,
    )
    assert len(item["after_run"]["would_have"]) == 4 and answer["estimate"]["after"]["usd_per_run"] == 0.04
    assert (site.requests, (await bot.api("GET", "/tickets"))["items"], len(model.requests)) == ([], [], 3)
    assert round((await bot.api("GET", "/routines/alerts"))["usd_this_month"], 2) == 0.06


async def test_with_no_events_both_run_now_and_a_bad_edit_is_refused(bot):
    routine = await bot.routine("alerts", "old", schedule="every day at 9am")

    assert [
        (each["before"], each["after"], each["event"])
        for each in (await backtest(bot, routine, playbook="new"))["items"]
    ] == [("old", "new", None)]
    assert "line 1" in await bot.refused("POST", "/routines/alerts/backtest", {**routine, "playbook": "{% if %}"})


async def test_old_trials_are_pruned_and_their_numbers_never_come_back(bot):
    routine, database = await bot.routine("alerts", "old"), bot.service.desk.database
    for playbook in ("one", "two"):
        await backtest(bot, routine, playbook=playbook)
    await bot.wait(31 * DAY)
    await retention.prune(database, 30 * DAY)

    assert (await backtest(bot, routine, playbook="three"))["items"][0]["after"] == "three"
    await bot.restart()
    assert set(await bot.service.desk.database.read(routines.definitions, [(1, -1), (1, -2), (1, -3)])) == {
        (1, -2),
        (1, -3),
    }


async def tried(bot, user=OLIVE, **values):
    await bot.type("/routine edit alerts", user)
    await bot.workspace.fill(user, values)
    await bot.workspace.press(user, bot.workspace.modal(user), "Backtest")
    return await eventually(lambda: "Running" not in (view := bot.workspace.modal(user)).words and view)


async def test_the_form_shows_old_and_new_side_by_side_and_then_saves(bot):
    await fed(bot, "db", "<!channel>")
    view = await tried(bot, playbook="{{ payload.host }} is {{ 'slow' if payload.host == 'db' else 'down' }}")

    assert all(words in view.words for words in ("1 of 2 changes", "db is ~down~", "db is *slow*", "The same"))
    assert "<!channel>" not in str(view.blocks) and (await bot.api("GET", "/routines/alerts"))["version"] == 1
    await bot.workspace.submit(OLIVE)
    await bot.sees("version 2", ENG, OLIVE)
    assert bot.workspace.modal(OLIVE) is None and not bot.find("slow", OPS)


async def test_going_back_keeps_what_was_typed_and_only_keepers_see_events(bot):
    await fed(bot, "db")
    assert "line 1" in (await tried(bot, playbook="{% if %}")).words
    await bot.workspace.close_modal(OLIVE)

    assert bot.workspace.modal(OLIVE).values["playbook"] == "{% if %}"
    assert "Only the owner and the editors" in (await tried(bot, ADA)).words


async def test_a_starter_fills_the_form(bot):
    await bot.type("/routine new")
    await bot.workspace.fill(OLIVE, {"name": "Typed first"})
    await bot.workspace.choose(OLIVE, bot.workspace.modal(OLIVE), "starter", "alertmanager")

    assert await bot.workspace.submit(OLIVE) == {}
    (routine,) = (await bot.api("GET", "/routines"))["items"]
    assert routine["webhook"]["sender"] == "alertmanager" and routine["thread_key"] and routine["name"] != "Typed first"


async def test_it_remembers_what_the_real_run_did_and_shows_a_changed_write(bot, site):
    site.pages["/"] = "ok"
    source = f"""const host = event.payload.host;
        if (!await bot.recall(host)) {{
            await bot.remember(host, 1); await bot.fetch('{site.url}', 'POST'); console.log(host)
        }}"""
    routine = await fed(bot, "a", "b", "a", playbook=source, kind="javascript", full_access=True)

    same = (await backtest(bot, routine))["items"]
    assert [(each["after"], each["changed"]) for each in same] == [(None, False), ("b", False), ("a", False)]
    other = (await backtest(bot, routine, playbook=source.replace("POST", "DELETE")))["items"]
    assert [each["changed"] for each in other] == [False, True, True] and len(site.requests) == 2


async def test_an_agent_is_not_handed_the_answer_to_the_event_that_it_is_tried_on(bot, model):
    model.script = [says("The real answer")]
    routine = await fed(bot, "db", playbook="Explain.", kind="markdown")
    await backtest(bot, routine, playbook="Explain better.")

    assert len(model.requests) == 2 and not model.heard("The real answer")
