import re

import pytest
from aiohttp import web
from standardwebhooks import Webhook

from bot.local.cast import DANA, ENG, EVE, OLIVE, OPS, RANDOM
from store.durations import DAY
from tests.scripted import HANGS
from tests.service.rig import eventually
from tests.service.test_delivery import POST, failed_once, retried_until_delivered, whole


def answering(*statuses, **headers):
    left = list(statuses)
    return lambda: web.Response(status=left.pop(0) if left else 200, headers=headers)


async def test_a_url_gets_signed_results_in_order_under_an_id_that_a_retry_keeps(bot, site):
    site.pages["/in"] = answering(200, 503)
    routine = await bot.routine("relay", "é {{ payload.n }}", webhook={}, deliver=f"{site.url}/in")
    for payload in ({"n": 0}, {"n": 1}, {}):
        _, answer = await bot.hook(routine, payload)
    await retried_until_delivered(bot, await bot.run_when(answer["run"], lambda run: run["deliveries"]))

    received = [Webhook(routine["delivery_secret"]).verify(each.body, each.headers) for each in site.requests]
    assert received[0] == {"routine": "relay", "run": 1, "status": "done", "text": "é 0"}
    assert [(each["run"], each["status"]) for each in received] == [
        (1, "done"),
        (2, "done"),
        (2, "done"),
        (3, "warned"),
    ]
    assert len({each.headers["webhook-id"] for each in site.requests}) == 3


async def test_retry_after_is_obeyed_and_a_slow_url_delays_no_other(bot, site):
    site.pages = {"/busy": answering(429, **{"Retry-After": "600"}), "/slow": HANGS, "/quick": answering()}
    await bot.routine("relay", deliver=[f"{site.url}/{path}" for path in ("busy", "slow", "quick")])
    await failed_once(bot, await bot.run("relay"))
    await bot.wait(500)
    await bot.run("relay")
    await eventually(lambda: sum(each.path == "/quick" for each in site.requests) == 2)
    assert sum(each.path == "/busy" for each in site.requests) == 1

    await bot.wait(101)
    assert await eventually(lambda: sum(each.path == "/busy" for each in site.requests) == 3)


@pytest.mark.parametrize("status", [301, 401, 410])
async def test_a_url_that_refuses_is_reported_with_the_result_and_without_its_path(bot, site, status, caplog):
    site.pages["/hidden-path"] = answering(status, location="/elsewhere")
    await bot.routine("relay", "the report", deliver=f"{site.url}/hidden-path", project=ENG)
    await bot.run("relay")
    notice = await bot.sees("the report", OLIVE)

    assert str(status) in notice.words
    assert "hidden-path" not in notice.words + caplog.text + (await bot.type("/routine show relay", EVE)).words
    await bot.press(notice, "Retry")
    await site.asked(2)
    assert len({(each.path, each.headers["webhook-id"]) for each in site.requests}) == 1


async def test_a_url_is_held_to_the_private_address_rule_when_it_is_sent(bot, site):
    await bot.routine("relay", deliver=site.url)
    await bot.restart(watchbill_private_hosts="")
    await bot.run("relay")

    assert await bot.sees("WATCHBILL_PRIVATE_HOSTS", OLIVE) and site.requests == []


async def test_results_with_one_key_share_a_thread_at_each_destination(bot, slack):
    routine = await bot.routine(
        "alerts", "{{ payload.say }}", webhook={}, thread_key="payload.key", deliver=[OPS, DANA]
    )

    async def say(text, **key):
        await bot.delivered((await bot.hook(routine, {"say": text, **key}))[1]["run"])

    for text, key in (("a fires", "a"), ("b fires", "b"), ("a ends", "a")):
        await say(text, key=key)
    await say("no key")
    await bot.restart(after=DAY)
    await say("b again", key="b")

    for place in (OPS, DANA):
        a, b, ends, loose, again = bot.find("", place)
        assert [each.thread_ts for each in (a, b, ends, loose, again)] == [None, None, a.ts, None, b.ts]
        assert again.is_in_channel_view and not ends.is_in_channel_view


async def test_a_thread_that_is_gone_is_begun_again(bot, slack):
    await bot.routine("daily", thread_key="'all'")
    slack.faults[POST] = [None, "cannot_reply_to_message"]
    for _ in range(3):
        await bot.delivered((await bot.run("daily"))["id"])

    _, second, third = bot.find("", OPS)
    assert (second.thread_ts, third.thread_ts) == (None, second.ts)


@pytest.mark.parametrize("faults", [[429], [429, "drop", None, 503]])
async def test_a_storm_is_folded_into_digests_that_keep_every_result_once_and_in_order(bot, slack, faults):
    playbook = "alert{{ payload.n }}x " + "word " * 60 + "@eve {{ payload.fence }}"
    routines = [await bot.routine(name, playbook, webhook={}) for name in "ab"]
    slack.faults[POST] = list(faults)
    for number in range(200):
        _, answer = await bot.hook(routines[number % 2], {"n": number, "fence": "<!channel>\n```" * (number % 50 == 0)})
    await retried_until_delivered(bot, await bot.run_when(answer["run"], lambda run: run["deliveries"]))

    messages = bot.find("", OPS)
    filed = [file.content for message in messages for file in message.files]
    shown = [block["text"] for message in messages for block in message.blocks if block["type"] == "markdown"]
    assert (
        set(re.findall(r"alert(\d+)x", whole(messages))) == {str(number) for number in range(200)}
        and len(messages) < 10
    )
    for text in ("".join(filed), "".join(shown)):
        odd = [number for number in map(int, re.findall(r"alert(\d+)x", text)) if number % 2]
        assert odd == sorted(set(odd))
    assert set().union(*(message.pings for message in messages)) == {EVE}


async def test_a_storm_that_cannot_be_delivered_is_told_in_a_few_messages_and_retried_whole(bot, slack):
    routine = await bot.routine("storm", "alert{{ payload.n }}x", webhook={}, deliver=RANDOM)
    slack.faults[POST] = [429]
    for number in range(60):
        _, answer = await bot.hook(routine, {"n": number})
    await retried_until_delivered(bot, await bot.run_when(answer["run"], lambda run: run["deliveries"]))
    await bot.sees("alert59x", OLIVE)
    notices = [each for each in bot.find("", OLIVE) if "Retry" in each.buttons]

    assert len(notices) <= 2
    await bot.workspace.type(OLIVE, RANDOM, "/invite @watchbill")
    await bot.press(notices[0], "Retry")
    await bot.sees("alert59x", RANDOM)
    assert "alert0x" in whole(bot.find("", RANDOM))


async def test_many_refusals_are_told_in_a_few_messages_and_retry_follows_an_edit(bot, site, slack):
    site.pages = {"/old": answering(*[308] * 30), "/new": answering()}
    routine = await bot.routine("relay", "{{ payload.n }}", webhook={}, deliver=f"{site.url}/old")
    slack.faults[POST] = [429]
    for number in range(30):
        _, answer = await bot.hook(routine, {"n": number})
    await bot.delivered(answer["run"])
    await bot.api("PUT", "/routines/relay", {**routine, "deliver": f"{site.url}/new"})
    await bot.wait(70)
    await bot.sees("answered 308", OLIVE)

    await bot.press(bot.find("answered 308", OLIVE)[0], "Retry")
    await site.asked(60)
    assert [each.json["text"] for each in site.requests if each.path == "/new"] == [str(number) for number in range(30)]
    assert len(bot.find("answered 308", OLIVE)) <= 2
