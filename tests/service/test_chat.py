import pytest

from bot.local.cast import DANA, ENG, EVE, GENERAL, GUS, LEADS, OLIVE, OPS
from tests.scripted import HANGS, calls, errs, says


async def say(bot, text, user=OLIVE, channel=ENG, thread=None):
    await bot.workspace.type(user, channel, f"@watchbill {text}" if channel[0] == "C" else text, thread)
    return [each for each in bot.workspace.messages_in(channel) if each.user == user][-1]


def last_heard(model):
    return [(each["role"], each["content"]) for each in model.requests[-1].json["messages"] if each["role"] != "system"]


@pytest.mark.parametrize("channel", [ENG, "D" + OLIVE[1:]])
async def test_the_agent_answers_in_the_thread_with_that_as_its_history(bot, model, channel):
    model.script = [says("Paris"), says("Two million")]
    first = await say(bot, "what is the capital of France?", channel=channel)
    assert (await bot.sees("Paris", channel)).thread_ts == first.ts
    await say(bot, "how many live there?", channel=channel, thread=first.ts)

    assert (await bot.sees("Two million", channel)).thread_ts == first.ts
    (_, asked), answered, (_, again) = last_heard(model)
    assert "capital of France" in asked and answered == ("assistant", "Paris") and "how many" in again
    assert [run["trigger"] for run in (await bot.api("GET", "/runs"))["items"]] == ["chat", "chat"]
    assert await bot.handles() == []


@pytest.mark.parametrize(
    ("text", "is_chat"),
    [
        ("watch this page and tell me when the status changes", True),
        ("watch https://example.com and tell me when it is down", True),
        ("remind me every Monday to plan", True),
        ("ticket prices are up, why?", True),
        ("routine maintenance is when?", True),
        ("ticket show me what is open", True),
        ("routine list of chores please", True),
        ("routine history is confusing, explain it", True),
        ("watch list", False),
        ("watch stop W-1", False),
        ("remind me at 3 to plan", False),
        ("routine show nothing", False),
        ("ticket T-1", False),
        ("help", False),
    ],
)
async def test_only_what_does_not_parse_as_a_command_is_chat(bot, text, is_chat):
    await say(bot, text)

    assert len((await bot.api("GET", "/runs"))["items"]) == is_chat
    assert bool(bot.private(OLIVE, ENG)) != is_chat


async def test_a_guest_cannot_chat_and_a_failure_is_told(bot, model):
    await say(bot, "hello there", GUS, GENERAL)
    assert "Only full members" in bot.private(GUS, GENERAL)[0].words and model.requests == []

    model.script = [errs(400, "No such model")]
    await say(bot, "hello there")
    await bot.sees("No such model", OLIVE)


async def test_it_fetches_only_from_hosts_that_a_member_typed(bot, model, site):
    site.pages["/"], model.script = "Fine", [calls("fetch", url=site.url), says("Looked")]
    await bot.workspace.type(GUS, GENERAL, f"See {site.url}")
    await say(bot, "look at that", channel=GENERAL, thread=bot.find("See", GENERAL)[0].ts)
    await bot.sees("did not go through", GENERAL)
    assert site.requests == [] and "untrusted" in last_heard(model)[0][1]

    await say(bot, f"look at {site.url}")
    await bot.sees("Looked", ENG)
    assert len(site.requests) == 1


@pytest.mark.parametrize(("channel", "reads"), [(ENG, False), (LEADS, True), ("D" + OLIVE[1:], True)])
async def test_a_private_channel_is_read_only_where_that_stays_private(bot, model, channel, reads):
    await bot.workspace.type(OLIVE, LEADS, "the merger is on")
    model.script = [calls("read_channel", channel="#leads"), says("Read")]
    await say(bot, "summarise #leads", channel=channel)

    await bot.sees("Read", channel)
    assert model.heard("merger") == reads


@pytest.mark.parametrize(("user", "sees_the_event"), [(OLIVE, True), (EVE, False)])
async def test_under_a_result_it_continues_that_run(bot, model, user, sees_the_event):
    model.script = [says("The deploy broke"), says("Roll back")]
    await bot.hook(await bot.routine("job", "Explain deploys.", kind="markdown", webhook={}), {"sha": "abc123"})
    await say(bot, "what now?", user, OPS, (await bot.sees("The deploy broke")).ts)

    await bot.sees("Roll back")
    (_, opening), result, _ = last_heard(model)
    assert "Explain deploys." in opening and result == ("assistant", "The deploy broke")
    assert ("abc123" in opening) == sees_the_event


async def test_a_drafted_routine_is_saved_once_and_only_by_its_person(bot, model):
    draft = calls(
        "draft_routine", title="Plan", playbook="List open work.", schedule="every monday at 9am", deliver=["#ops"]
    )
    model.script = [draft, says("Press Save")]
    asked = await say(bot, "do this every Monday")
    card = await bot.sees("Draft routine", ENG)
    assert all(words in card.words for words in ("Monday", "Europe/Helsinki", "List open work.", "cost"))
    assert card.thread_ts == asked.ts and await bot.handles() == []

    assert "someone else's" in (await bot.press(card, "Save", DANA)).words
    assert "Resume" in (await bot.press(card, "Save")).buttons
    routine, settled = await bot.api("GET", "/routines/plan"), bot.now_shown(card)
    assert (routine["owner"], routine["deliver"], routine["project"], routine["state"]) == (OLIVE, [OPS], ENG, "paused")
    assert not settled.buttons and "Saved by" in settled.words


async def test_a_bad_draft_goes_back_to_the_model_and_a_good_one_can_be_edited(bot, model):
    bad, good = (
        calls("draft_routine", title="Plan", playbook="List.", schedule=each) for each in ("every minute", "daily")
    )
    model.script = [bad, good, says("There")]
    await say(bot, "do this often")
    await bot.press(await bot.sees("Draft routine", ENG), "Edit")
    await bot.workspace.fill(OLIVE, {"name": "Better"})
    await bot.workspace.submit(OLIVE)
    await bot.sees("*Better* is paused", ENG, OLIVE)

    assert model.heard("15 minutes") and await bot.handles() == ["better"]
    assert "used already" in (await bot.press(bot.find("Draft routine", ENG)[0], "Save")).words


async def test_a_drafted_follow_up_fires_in_its_thread(bot, model):
    model.script = [calls("draft_followup", when="in 2 hours", message=each) for each in ("Stretch", "Sit")] + [
        says("Ok")
    ]
    asked = await say(bot, "nudge me later")
    await bot.press(await bot.sees("Stretch", ENG), "Save")
    await bot.press(await bot.sees("Sit", ENG), "Discard")
    await bot.wait(7300)

    assert (await bot.sees("⏰", ENG)).thread_ts == asked.ts and len(bot.find("⏰", ENG)) == 1


@pytest.mark.parametrize(
    ("turn", "words"), [(says("So it is down"), "So it is down"), (errs(400), "agent adds nothing")]
)
async def test_a_chats_watcher_alerts_in_one_message_with_the_agents_turn(bot, model, site, turn, words):
    site.pages["/"] = "Up"
    model.script = [calls("draft_watcher", url=site.url, check="contains", phrase="Down"), says("Press Save")]
    asked = await say(bot, f"watch {site.url} and tell me when it is down")
    await bot.sees("Press Save", ENG)
    await bot.press(await bot.sees("Draft watcher", ENG), "Save")
    model.script, site.pages["/"] = [turn], "Down in Europe"
    await bot.api("POST", "/watchers/W-1/check")

    alert = await bot.sees(words, ENG)
    assert alert.thread_ts == asked.ts and "W-1" in alert.words and "Down" in alert.words
    assert "tell me when it is down" in last_heard(model)[0][1] and not model.requests[-1].json.get("tools")


async def test_a_watcher_made_by_command_in_a_thread_alerts_there_with_no_model(bot, model, site):
    site.pages["/"] = "Up"
    await bot.workspace.type(DANA, ENG, "Incident")
    await say(bot, f"watch {site.url}", thread=(thread := bot.find("Incident", ENG)[0].ts))
    site.pages["/"] = "Down"
    await bot.api("POST", "/watchers/W-1/check")

    assert (await bot.sees("Down", ENG)).thread_ts == thread and model.requests == []


async def test_only_a_worker_that_a_person_started_drafts_and_only_if_the_project_allows(bot, model):
    model.script = [calls("draft_routine", title="Sweep", playbook="Sweep."), says("Done")]
    await bot.routine("job", "Make a routine.", kind="markdown", project=ENG)
    for title in ("One", "Two", "Three"):
        await bot.type(f"/ticket new {title}")
    await bot.start_ticket("T-1")
    await bot.sees("does not have", ENG)
    await bot.api("PUT", f"/projects/{ENG}", {"may_create_routines": True})
    assert (await bot.run("job"))["status"] == "warned"
    await bot.api("POST", "/tickets/T-2/start", {})
    await bot.run_when(3, lambda run: run["status"] == "warned")

    await bot.start_ticket("T-3", DANA)
    await bot.press(await bot.sees("Draft routine", DANA), "Save", DANA)
    assert (await bot.api("GET", "/routines/sweep"))["owner"] == DANA


async def test_a_cards_secret_never_reaches_the_model(bot, model):
    direct = "D" + OLIVE[1:]
    await say(bot, "routine new hook on webhook: say hi", channel=direct)
    card = await bot.sees("Bearer", OLIVE)
    await say(bot, "how do I call this?", channel=direct, thread=card.ts)

    await bot.sees("Done.", OLIVE)
    assert model.heard("hook") and not model.heard("Bearer")


async def test_it_continues_a_result_that_is_a_reply_without_what_was_private(bot, model):
    await bot.workspace.type(OLIVE, LEADS, "the merger is on")
    source = "console.log('Counted', (await bot.read_channel('#leads')).length)"
    await bot.routine("job", source, kind="javascript", channel={"in": OPS, "matches": "count"}, deliver="thread")
    await bot.workspace.type(DANA, OPS, "count them")
    await say(bot, "what now?", OLIVE, OPS, (await bot.sees("Counted 1")).thread_ts)

    await bot.sees("Done.")
    assert model.heard("read_channel('#leads')") and not model.heard("merger")


async def test_a_slow_turn_holds_up_no_other_thread_and_a_question_is_asked_where_they_are(bot, model):
    model.script = [HANGS]
    await say(bot, "think hard")
    await model.asked()
    model.script = [calls("ask", question="Which one?", choices=["A", "B"]), says("Chosen")]
    await say(bot, "and now this")

    await bot.press(await bot.sees("Which one?", ENG), "A")
    await bot.sees("Chosen", ENG)
