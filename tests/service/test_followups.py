import asyncio
from datetime import datetime, time, timedelta
from zoneinfo import ZoneInfo

import pytest

from bot.local.cast import ADA, BOT, DANA, ENG, EVE, GENERAL, GUS, LEADS, OLIVE, RANDOM
from store.durations import DAY, HOUR
from tests.scripted import says
from tests.service.rig import eventually

KOLKATA = ZoneInfo("Asia/Kolkata")


async def pending(bot):
    return (await bot.api("GET", "/followups"))["items"][::-1]


async def ticket(bot, project=ENG, **fields):
    return await bot.api("POST", "/tickets", {"title": "Ship it", "project": project, "owner": OLIVE, **fields})


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("tomorrow 9:00: check the deploy", "check the deploy"),
        ("tomorrow at 9 to check the deploy", "check the deploy"),
        ("check the deploy tomorrow 9am", "check the deploy"),
        ("cancel the trial tomorrow", "cancel the trial"),
        ("tomorrow: move the sofa & see https://example.com/a?b=1", "move the sofa & see https://example.com/a?b=1"),
    ],
)
async def test_it_is_in_its_authors_zone_however_it_is_phrased(bot, line, message):
    reply = await bot.type(f"/followup {line}", DANA)

    (made,) = await pending(bot)
    expected = datetime.combine(datetime.now(KOLKATA).date() + timedelta(days=1), time(9), KOLKATA)
    assert (datetime.fromisoformat(made["at"]), made["message"], made["action"]) == (expected, message, "remind")
    assert "F-1" in reply.words and "Asia/Kolkata" in reply.words


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("T-1 in 2 days wake: look at 5pm: again", ("wake", "look at 5pm: again", False)),
        ("t1 tomorrow 9am unless done wake: look", ("wake", "look", True)),
        ("T-1 in 1 week unless done move to review", ("move", "Review", True)),
        ("T-1 tomorrow wake: do not close it unless done", ("wake", "do not close it unless done", False)),
        ("T-1 tomorrow wake up unless done: look", ("wake", "look", True)),
        ("T-1 tomorrow if not done wake check the mail", ("wake", "check the mail", True)),
        ("tomorrow 9am T-1 move done", ("move", "Done", False)),
        ("T-1 check it unless it's done tomorrow", ("remind", "check it", True)),
        ("t1 instance upgrade tomorrow", ("remind", "t1 instance upgrade", False)),
        ("T-1 move done in 2 days", ("move", "Done", False)),
        ("T-1 in 2 days: remember to move house unless done", ("remind", "remember to move house", True)),
    ],
)
async def test_what_it_does_to_a_ticket_is_read(bot, line, expected):
    await ticket(bot)
    await bot.type(f"/followup {line}")

    assert [(each["action"], each["message"], each["unless_done"]) for each in await pending(bot)] == [expected]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("in 181 days: look", "180"),
        ("yesterday: look", "past"),
        ("every monday: look", "/routine"),
        ("tomorow: look", "tomorow"),
        ("tomorrow", "what the follow-up is about"),
        ("T-9 tomorrow: look", "no ticket T-9"),
        ("T-1 tomorrow move limbo", "limbo"),
        ("tomorrow wake: look", "need a ticket"),
        ("cancel F-9", "F-9 is not pending"),
    ],
)
async def test_a_mistake_names_its_cause_and_keeps_what_was_typed(bot, line, cause):
    await ticket(bot)
    reply = await bot.type(f"/followup {line}")

    assert cause in reply.text and line in reply.words and await pending(bot) == []


async def test_an_ambiguous_time_offers_its_readings_and_one_press_counts(bot):
    asked = await bot.type("/followup tomorrow at 3: call Dana")
    assert len(asked.buttons) == 2 and "call Dana" in asked.words and await pending(bot) == []

    await asyncio.gather(*(bot.press(asked, label) for label in asked.buttons[::-1]))
    assert [each["message"] for each in await pending(bot)] == ["call Dana"]


async def test_the_form_takes_a_preset_or_a_picked_time_and_mends_a_line(bot):
    await bot.press(await bot.type("/followup tomorow: water the plants"), "Mend it in the form")
    assert "preset" in await bot.workspace.submit(OLIVE)
    await bot.workspace.fill(OLIVE, {"preset": "in 1 hour", "when": int(bot.clock() + 200 * DAY)})
    assert "180" in (await bot.workspace.submit(OLIVE))["when"]
    await bot.workspace.fill(OLIVE, {"when": None})
    assert await bot.workspace.submit(OLIVE) == {}

    await bot.wait(HOUR + 1)
    assert "late" not in (await bot.sees("water the plants", OLIVE)).words


async def test_after_downtime_it_fires_once_labelled_late_and_is_in_its_persons_ledger_alone(bot):
    await bot.type("/followup in 1 minute: ask @eve <!channel>")
    await bot.restart(after=70)
    reminder = await bot.sees("F-1", OLIVE)
    await bot.restart(after=DAY)

    assert "late" in reminder.words and "ask @eve" in reminder.words and not reminder.pings
    assert len(bot.find("", OLIVE)) == 1 and await pending(bot) == []
    assert "Follow-up" in (await bot.type("/routine history")).words
    assert "Follow-up" not in (await bot.type("/routine history", ADA)).words


async def test_each_person_lists_and_cancels_their_own(bot):
    for user in (OLIVE, DANA):
        await bot.type(f"/followup in 2 days: for {user}", user)

    assert "not pending" in (await bot.type("/followup cancel F-1", ADA)).text
    listed = await bot.type("/followup list", DANA)
    assert "F-2" in listed.words and "F-1" not in listed.words
    await bot.press(listed, "Cancel", DANA)
    await bot.type("/followup cancel f1")
    await bot.wait(3 * DAY)
    assert await pending(bot) == [] and not bot.find("", OLIVE) and not bot.find("", DANA)
    assert "full members" in (await bot.type("/followup in 2 days: x", GUS, GENERAL)).text


async def test_one_made_in_a_thread_fires_there_and_mentions_its_person(bot):
    parent = await bot.workspace.post(EVE, ENG, {"text": "The deploy looks odd"})
    await bot.workspace.type(EVE, ENG, "is it?", parent.ts)
    said = await bot.workspace.post(DANA, ENG, {"text": f"<@{BOT}> follow up in 2 hours: recheck"}, parent.ts)
    again = {"type": "app_mention", "channel": ENG, **said.describe()}
    await bot.restart()
    await bot.workspace.transport.send_event({"type": "event_callback", "event": again})
    await bot.workspace.use_shortcut(OLIVE, parent, "Follow up")
    await bot.workspace.fill(OLIVE, {"preset": "in 2 days"})
    await bot.workspace.submit(OLIVE)

    assert (await bot.sees("F-1", ENG, DANA)).thread_ts == parent.ts and len(await pending(bot)) == 2
    await bot.wait(3 * DAY)
    fired = [await bot.sees(text, ENG) for text in ("F-1", "F-2")]
    assert [(each.thread_ts, each.pings) for each in fired] == [(parent.ts, {DANA}), (parent.ts, {OLIVE})]


async def test_the_shortcut_falls_back_to_a_direct_message_with_a_link(bot):
    message = await bot.workspace.post(EVE, RANDOM, {"text": "Lunch order"})
    await bot.workspace.use_shortcut(OLIVE, message, "Follow up")
    await bot.workspace.fill(OLIVE, {"preset": "in 1 hour"})
    await bot.workspace.submit(OLIVE)
    await bot.wait(2 * HOUR)

    assert f"/archives/{RANDOM}/" in (await bot.sees("⏰", OLIVE)).words


async def test_commands_work_in_a_direct_message_and_a_form_is_a_click_away(bot):
    await bot.restart(watchbill_model=None, watchbill_model_url=None)
    direct = "D" + OLIVE[1:]
    await bot.workspace.type(OLIVE, direct, "remind me in 2 hours to stretch")
    await bot.workspace.type(OLIVE, direct, "routine new ping on demand: say pong")
    await bot.workspace.type(OLIVE, direct, "folowup soon")
    await bot.workspace.type(OLIVE, direct, "routine edit ping")

    assert [each["message"] for each in await pending(bot)] == ["stretch"] and bot.find(
        "Did you mean `followup`", OLIVE
    )
    assert "Pause" in (await bot.press(await bot.sees("WHEN", OLIVE), "Resume")).buttons
    await bot.press(await bot.sees("Edit routine", OLIVE), "Open the form")
    assert bot.workspace.modal(OLIVE).values["playbook"] == "pong"


async def test_a_wake_and_a_move_act_in_order_and_say_so(bot, model):
    model.script = [says("It went out")]
    await ticket(bot)
    await bot.type("/followup T-1 in 1 hour wake: was it sent?", DANA)
    await bot.type("/followup T-1 in 2 hours move done", DANA)
    await bot.type("/followup T-1 in 3 hours unless done wake: again?", DANA)
    await bot.wait(4 * HOUR)

    assert "Skipped, since T-1 is done" in (await bot.sees("F-3", DANA)).words
    assert bot.find("Woke the worker", DANA) and bot.find("Moved T-1 to Done", DANA)
    assert (await bot.sees("It went out", ENG)).thread_ts == bot.find("Ship it", ENG)[0].ts and len(model.requests) == 1


async def test_one_that_cannot_act_says_why_and_keeps_its_message(bot):
    for _ in range(2):
        await ticket(bot, LEADS)
    await bot.type("/followup T-1 in 1 hour move review")
    await bot.type("/followup T-1 in 1 hour wake: carry on")
    await bot.type("/followup T-2 in 1 hour wake: from Ada", ADA)
    await bot.api("PUT", f"/projects/{LEADS}", {"columns": ["Backlog", "Building", "Done"]})
    await bot.type("/ticket block T-1 by T-2")
    bot.workspace.users[ADA].deleted = True
    await bot.wait(2 * HOUR)

    assert "Review is no longer on the board" in (await bot.sees("F-1", OLIVE)).words
    assert all(
        part in blocked.words for blocked in [await bot.sees("F-2", OLIVE)] for part in ("blocked by T-2", "carry on")
    )
    assert "@ada has been deactivated" in (await bot.sees("from Ada", OLIVE)).words


async def test_a_card_lists_25_and_only_those_concerned_cancel_them(bot):
    await ticket(bot)
    await asyncio.gather(
        *(bot.workspace.type(DANA, ENG, f"/followup T-1 in {days} days: look") for days in range(1, 28))
    )
    card = await eventually(
        lambda: next((each for each in bot.find("Upcoming", ENG) if each.buttons.count("Cancel") == 25), None)
    )

    assert (
        len(await pending(bot)) == 25 and len(bot.find("which is the limit", ENG, DANA)) == 2 and "{ago}" in card.words
    )
    assert "Only whoever made" in (await bot.press(card, "Cancel", EVE)).text
    await bot.press(card, "Cancel")
    assert await bot.sees("cancelled by @olive", DANA)
    await eventually(lambda: bot.now_shown(card).buttons.count("Cancel") == 24)


@pytest.mark.parametrize(
    ("line", "mended"), [("T-1 tomorow wake: look", {}), ("T-11 tomorrow wake: look", {"ticket": "T-1"})]
)
async def test_mending_a_wake_leaves_it_a_wake(bot, line, mended):
    await ticket(bot)
    await bot.press(await bot.type(f"/followup {line}"), "Mend it in the form")
    await bot.workspace.fill(OLIVE, {"preset": "in 2 days", **mended})

    assert await bot.workspace.submit(OLIVE) == {}
    assert [(each["ticket"], each["action"], each["message"]) for each in await pending(bot)] == [
        ("T-1", "wake", "look")
    ]


async def test_with_nobody_left_to_tell_the_cards_thread_is_told(bot):
    await ticket(bot)
    card = await bot.sees("Ship it", ENG)
    await bot.type("/followup T-1 in 1 hour move done")
    await eventually(lambda: "Upcoming" in bot.now_shown(card).words)
    bot.workspace.users[OLIVE].deleted = True
    await bot.wait(2 * HOUR)

    assert (await bot.sees("@olive has been deactivated", ENG)).thread_ts == card.ts
