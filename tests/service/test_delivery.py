import asyncio
import re

import pytest
from aiohttp import web

from bot.local.cast import BOT, DANA, ENG, EVE, FINANCE, LEADS, OLIVE, OPS, RANDOM
from store.durations import HOUR
from tests.scripted import errs
from tests.service.rig import eventually

POST = "chat.postMessage"
LINES = "{% for n in range(COUNT) %}Line {{ n }}. {{ 'word ' * 16 }}\n\n{% endfor %}"


async def failed_once(bot, run):
    return await bot.run_when(run["id"], lambda run: run["deliveries"][0]["attempts"])


async def retried_until_delivered(bot, run):
    async def finished():
        await bot.wait(HOUR)
        current = await bot.api("GET", f"/runs/{run['id']}")
        return current["deliveries"][0]["state"] != "pending" and current

    return await eventually(finished)


def whole(messages):
    return "\n".join(part for message in messages for part in [message.words, *(f.content for f in message.files)])


@pytest.mark.parametrize("place", [OPS, DANA])
@pytest.mark.parametrize("fault", [429, 503, "drop", "internal_error", "service_unavailable", "invalid_auth"])
async def test_a_failed_post_arrives_once(bot, slack, fault, place):
    await bot.routine("report", "the report", deliver=place)
    slack.faults[POST] = [fault]
    run = await retried_until_delivered(bot, await bot.run("report"))

    assert (run["status"], run["deliveries"][0]["state"], len(bot.find("the report", place))) == ("done", "sent", 1)


async def test_a_stop_during_a_post_does_not_repeat_it(bot, slack):
    async def never_answer(request, handler):
        await handler(request)
        await asyncio.Future()

    await bot.routine("report", "the report")
    slack.faults[POST] = [never_answer]
    run = await bot.run("report")
    await bot.sees("the report")
    await bot.restart()

    await bot.delivered(run["id"])
    assert len(bot.find("the report")) == 1


async def test_retry_after_holds_its_channel_and_no_other(bot, slack):
    for name, place in (("first", OPS), ("second", OPS), ("elsewhere", ENG)):
        await bot.routine(name, name, deliver=place)
    slack.faults[POST] = [429]
    await failed_once(bot, await bot.run("first"))
    second = await bot.run("second")
    await bot.wait(40)
    await bot.delivered((await bot.run("elsewhere"))["id"])
    assert not bot.find("", OPS)

    await bot.wait(25)
    await bot.delivered(second["id"])
    assert [message.text for message in bot.find("", OPS)] == ["first", "second"]


async def test_results_keep_their_order_through_failures_and_slacks_pace(bot, slack):
    routine = await bot.routine("count", "{{ payload.n }}", webhook={})
    slack.workspace.pacing.burst = 100
    slack.faults[POST] = [None, 503, None, "drop", 429]
    for number in range(25):
        _, answer = await bot.hook(routine, {"n": number})
    await retried_until_delivered(bot, await bot.run_when(answer["run"], lambda run: run["deliveries"]))

    shown = "\n".join(
        block["text"] for message in bot.find("", OPS) for block in message.blocks if block["type"] == "markdown"
    )
    assert re.findall(r"\d+$", shown, re.MULTILINE) == [str(number) for number in range(25)]


async def test_an_approval_goes_ahead_of_a_backlog(bot, slack):
    await bot.routine("noise", "noise")
    await bot.routine("gated", "gated", approval={"channel": OPS})
    slack.faults[POST] = [429]
    await failed_once(bot, await bot.run("noise"))
    await bot.run("gated")
    await bot.wait(70)

    await bot.sees("noise")
    assert "Approve" in bot.find("", OPS)[0].buttons


async def test_the_owner_is_told_to_invite_the_bot_and_can_retry(bot):
    await bot.routine("report", "the report", deliver=[RANDOM, OPS])
    run = await bot.delivered((await bot.run("report"))["id"])
    notice = await bot.sees("the report", OLIVE)

    assert "not in #random. Invite me" in notice.words
    assert (run["status"], [each["state"] for each in run["deliveries"]]) == ("done", ["failed", "sent"])
    await bot.workspace.type(OLIVE, RANDOM, "/invite @watchbill")
    await bot.press(notice, "Retry")
    await bot.sees("the report", RANDOM)
    assert "again already" in (await bot.press(notice, "Retry")).text


async def test_after_a_day_of_trying_the_owner_gets_the_result(bot, slack):
    async def broken_for_ops(request, handler):
        return await handler(request) if (await request.json())["channel"] != OPS else web.Response(status=502)

    await bot.routine("report", "the report")
    slack.faults[POST] = [broken_for_ops] * 100
    started = bot.clock()
    run = await retried_until_delivered(bot, await bot.run("report"))

    assert run["deliveries"][0]["state"] == "failed" and bot.clock() - started > 24 * HOUR
    assert "24 hours" in (await bot.sees("the report", OLIVE)).words


async def test_a_private_channel_is_reached_only_while_the_owner_is_in_it(bot):
    await bot.routine("plans", "the plans", deliver=LEADS)
    bot.workspace.channels[LEADS].members.remove(OLIVE)
    await bot.wait(10)
    await bot.run("plans")

    assert "no longer in it" in (await bot.sees("the plans", OLIVE)).words and not bot.find("", LEADS)


async def test_a_deactivated_recipient_is_reported(bot):
    await bot.routine("report", deliver=DANA)
    bot.workspace.users[DANA].deleted = True
    await bot.wait(100)
    await bot.run("report")

    assert "Retry" in (await bot.sees("@dana has been deactivated", OLIVE)).buttons


@pytest.mark.parametrize(
    ("count", "faults", "files"),
    [
        (300, {}, 0),
        (300, {POST: [None, "drop", 503]}, 0),
        (3000, {}, 1),
        (3000, {"files.completeUploadExternal": ["drop"]}, 1),
        (700, {"files.getUploadURLExternal": ["file_uploads_disabled"]}, 0),
        (50, {POST: ["invalid_blocks"]}, 0),
        (50, {POST: ["invalid_blocks", "msg_too_long"]}, 1),
    ],
)
async def test_a_long_result_arrives_whole_in_one_thread(bot, slack, count, faults, files):
    await bot.routine("long", LINES.replace("COUNT", str(count)))
    slack.faults.update({method: list(each) for method, each in faults.items()})
    await retried_until_delivered(bot, await bot.run("long"))

    first, *thread = messages = bot.find("", OPS)
    text = whole(messages)
    assert all(f"Line {number}." in text for number in range(count)) and text.count(f"Line {count - 1}.") == 1
    assert {message.thread_ts for message in thread} <= {first.ts}
    assert sum(len(message.files) for message in messages) == files


async def test_only_the_authors_mentions_ping_and_nothing_unfurls(bot):
    await bot.type("/routine new echo on webhook to #ops: say @eve @finance {{ payload.title }}")
    routine = await bot.api(
        "PUT",
        "/routines/echo",
        {**await bot.api("GET", "/routines/echo"), "webhook": {"secret": "s" * 16}, "state": "active"},
    )
    title = f"<!channel> <@{DANA}> @here <https://evil.example|bank.example> [bank.example](https://evil.example)"
    await bot.hook({**routine, "webhook_secret": "s" * 16}, {"title": title})

    message = await bot.sees("evil.example")
    assert message.pings == {EVE, FINANCE}
    assert "<https://evil" not in message.blocks[0]["text"] and "](https://evil" not in message.blocks[0]["text"]
    assert message.body["unfurl_links"] is message.body["unfurl_media"] is False


async def test_warnings_arrive_with_the_result_and_a_blank_one_is_quiet(bot):
    routine = await bot.routine("echo", "{% if payload.say %}Host {{ payload.host }}.{% endif %}", webhook={})
    runs = [(await bot.hook(routine, payload))[1]["run"] for payload in ({}, {"say": True})]

    assert [(await bot.delivered(run))["status"] for run in runs] == ["clean", "warned"]
    (message,) = bot.find("", OPS)
    assert "Host ." in message.words and "payload.host" in message.words


async def test_failures_are_told_once_and_three_pause_a_schedule(bot, model):
    model.script = [errs(400, "<!channel> no such model")]
    await bot.routine("broken", "Work.", kind="markdown", schedule="every day at 9am", notify=[FINANCE, ENG])
    for _ in range(3):
        await bot.run("broken")

    for place in (DANA, EVE, ENG):
        paused = await bot.sees("is paused", place)
        assert len(bot.find("failed in run", place)) == 1 and "no such model" in paused.words and not paused.pings
    assert "3 times in a row" in (await bot.type("/routine show broken")).words
    await bot.wait(2 * HOUR)
    await bot.sees("failed 2 more times", ENG)
    await bot.press(paused, "Resume")
    assert (await bot.api("GET", "/routines/broken"))["state"] == "active" and bot.now_shown(paused).user == BOT


async def test_a_tick_missed_in_downtime_arrives_once_labelled_late(bot):
    await bot.routine("digest", "the digest", schedule="every 45 minutes")
    await bot.restart(after=2 * HOUR)
    assert "late" in (await bot.sees("the digest")).words
    await bot.restart()

    runs = (await bot.api("GET", "/runs"))["items"]
    await bot.delivered(runs[0]["id"])
    assert [(run["status"], run["late"]) for run in runs] == [("done", True), ("skipped", False)]
    assert len(bot.find("the digest")) == 1


async def test_a_name_that_cannot_be_looked_up_does_not_hold_a_result_for_long(bot, slack):
    await bot.routine("page", "db down @on-call")
    slack.faults["users.list"] = [503] * 50
    run = await retried_until_delivered(bot, await bot.run("page"))

    assert run["deliveries"][0]["attempts"] <= 5 and bot.find("db down @on-call")


async def test_a_layout_that_breaks_slack_is_given_up_for_a_plainer_one(bot, slack):
    async def chokes_on_markdown(request, handler):
        broken = (await request.json())["blocks"][0]["type"] == "markdown"
        return web.json_response({"ok": False, "error": "internal_error"}) if broken else await handler(request)

    await bot.routine("odd", "the report")
    slack.faults[POST] = [chokes_on_markdown] * 50
    await retried_until_delivered(bot, await bot.run("odd"))

    assert len(bot.find("the report")) == 1
