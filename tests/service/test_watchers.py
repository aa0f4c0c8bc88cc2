import asyncio
import gzip
from collections import Counter

import pytest
from aiohttp import web

from bot.local.cast import DANA, ENG, EVE, GENERAL, GUS, LEADS, OLIVE, OPS
from bot.slack.one_line import read_watcher
from store import retention, timers
from store.durations import DAY, HOUR
from tests.scripted import calls, says
from tests.service.rig import eventually

UP, DOWN = "<p>All systems operational</p>", "<p>Major <b>outage</b></p>"


def answers(status=200, body=b"", **headers):
    return lambda: web.Response(
        status=status, body=body, headers={name.replace("_", "-"): value for name, value in headers.items()}
    )


async def watch(bot, site, page, **check):
    site.pages["/"] = page
    return await bot.api("POST", "/watchers", {"url": site.url, "owner": OLIVE, "deliver": OPS, **check})


async def alerts_on(bot, site, pages, watcher="W-1"):
    """Check each page in turn, and return which of them, counting the baseline as 1, started a run."""
    fired, runs = [], len((await bot.api("GET", "/runs"))["items"])
    for number, site.pages["/"] in enumerate(pages, 2):
        await bot.api("POST", f"/watchers/{watcher}/check")
        before, runs = runs, len((await bot.api("GET", "/runs"))["items"])
        fired += [number] * (runs - before)
    return fired


LATIN = answers(body="<p>café</p>".encode("latin-1"), content_type="text/html; charset=iso-8859-1")
MARKED = answers(body="<p>café</p>".encode("utf-16"), content_type="text/html")
PACKED = answers(body=gzip.compress("<p>café</p>".encode()), content_type="text/html", content_encoding="gzip")
BROKEN = answers(body=b"not gzip", content_type="text/html", content_encoding="gzip")


@pytest.mark.parametrize(
    ("check", "pages", "expected"),
    [
        ({"contains": "major outage"}, [UP, DOWN, DOWN, UP, DOWN], [2, 5]),
        ({"contains": "outage"}, [DOWN, DOWN, UP, DOWN], [4]),
        ({"contains": "outage", "once": True}, [UP, DOWN, UP, DOWN], [2]),
        ({"lacks": "operational"}, [UP, "", answers(503, b"oops"), answers(304), answers(302), UP, DOWN], [7]),
        ({}, [UP, "", UP, answers(204), BROKEN, UP], []),
        ({}, ["<p>café</p>", LATIN, MARKED, PACKED, "<p>caf\x00</b>"], [5]),
        ({}, [UP, answers(301, location="/moved")], []),
    ],
)
async def test_a_watcher_fires_on_each_new_match_and_on_nothing_else(bot, site, check, pages, expected):
    site.pages["/moved"] = UP
    await watch(bot, site, pages[0], **check)

    assert await alerts_on(bot, site, pages[1:]) == expected


async def test_the_command_says_what_it_saw_and_alerts_where_it_was_typed(bot, site):
    site.pages["/"] = DOWN + " @channel <!here>"
    card = await bot.type(f"/watch {site.url} contains “Major outage” every 1m")
    assert all(part in card.words for part in ("W-1", "active", "It saw", "Major outage")) and not bot.find("", ENG)

    for site.pages["/"] in (UP, DOWN + " @channel &lt;!here&gt;"):
        asked = len(site.requests)
        await bot.wait(61)
        await site.asked(asked + 1)
        await bot.api("POST", "/watchers/w-1/check")
    (alert,) = await eventually(lambda: bot.find("W-1", ENG))
    assert site.url in alert.words and "Major outage" in alert.words and not alert.pings
    assert await bot.handles() == [] and "W-1" in (await bot.type("/watch list", DANA)).words


async def test_a_watcher_is_managed_by_its_id(bot, site):
    await watch(bot, site, UP, project=ENG)
    assert "Only its owner" in (await bot.type("/watch stop W-1", EVE)).text
    await bot.type("/watch pause w1")
    site.pages["/"] = DOWN
    assert "Major outage" in (await bot.type("/watch check 1")).words
    await bot.type("/watch resume W-1")

    await bot.type("/watch edit W-1")
    await bot.workspace.fill(OLIVE, {"check": "lacks", "phrase": "operational", "every": None})
    assert await bot.workspace.submit(OLIVE) == {}
    await bot.sees("lacks “operational”, checked every 5m", ENG, OLIVE)
    assert await alerts_on(bot, site, [DOWN, UP, DOWN]) == [4]

    assert "Stopped" in (await bot.type("/watch stop W-1")).text
    assert "no watcher W-1" in (await bot.type("/watch check W-1")).text
    assert (await watch(bot, site, UP))["id"] == "W-2"


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("URL contains two words", "in quotes"),
        ('URL matches "(a"', "matches"),
        ('URL in "p >"', "select"),
        ("URL every 10s", "1m at least"),
        ('URL contains "a" contains "b"', "twice"),
        ("URL to thread", "channel message"),
        ("lsit", "`list`"),
        ("check", "which watcher"),
        ("pause deploys", "W-3"),
    ],
)
async def test_a_mistake_names_its_cause_and_makes_nothing(bot, site, line, cause):
    reply = await bot.type("/watch " + line.replace("URL", site.url))

    assert cause in reply.text and "You typed" in reply.words
    assert (await bot.api("GET", "/watchers"))["items"] == [] and site.requests == []


async def test_the_form_makes_one_and_mends_a_line(bot, site):
    site.pages["/"] = UP
    await bot.press(await bot.type("/watch"), "New watcher")
    await bot.workspace.fill(OLIVE, {"url": site.url})
    assert await bot.workspace.submit(OLIVE) == {}
    await bot.press(await bot.type(f"/watch {site.url} lacks well every 5s to #ops"), "Mend it in the form")
    await bot.workspace.fill(OLIVE, {"every": "2m"})
    assert await bot.workspace.submit(OLIVE) == {}

    await bot.sees("W-2", ENG, OLIVE)
    made = [
        (each["id"], each.get("lacks"), each["every"], each["deliver"])
        for each in (await bot.api("GET", "/watchers"))["items"]
    ]
    assert made == [("W-2", "well", "2m", [OPS]), ("W-1", None, "5m", [ENG])]


async def test_guests_watch_nothing_and_private_watchers_stay_private(stopped, site):
    await stopped.start()
    site.pages["/"] = UP
    assert "full members" in (await stopped.type(f"/watch {site.url}", GUS, GENERAL)).text
    await stopped.type(f"/watch {site.url}", channel=LEADS)
    assert "W-1" not in (await stopped.type("/watch", EVE)).words
    assert "no watcher" in (await stopped.type("/watch show W-1", EVE)).text

    await stopped.restart(watchbill_private_hosts="")
    assert "WATCHBILL_PRIVATE_HOSTS" in (await stopped.type(f"/watch {site.url}")).text
    assert "WATCHBILL_PRIVATE_HOSTS" in (await stopped.api("POST", "/watchers/W-1/check"))["last_check"]["error"]
    assert len(site.requests) == 1


async def test_three_failed_checks_are_announced_once_and_so_is_recovery(bot, site):
    await watch(bot, site, UP, select="p")
    assert await alerts_on(bot, site, ["<div>moved</div>", answers(500), "", "", UP, ""]) == []

    await bot.sees("has recovered")
    failing, _ = bot.find("", OPS)
    assert "three checks in a row" in failing.words and "W-1" in failing.words


async def test_a_baseline_that_comes_late_and_holds_is_told_to_the_owner(bot, site):
    assert "503" in (await watch(bot, site, answers(503), contains="outage"))["last_check"]["error"]

    assert await alerts_on(bot, site, [DOWN]) == [] and await bot.sees("its baseline", OLIVE)


async def test_a_page_past_the_limit_is_a_failed_check_that_names_it(stopped, site):
    await stopped.start(watchbill_max_page="10KB")
    bomb = answers(body=gzip.compress(b"x" * 50_000_000), content_encoding="gzip")

    assert "10,240 bytes" in (await watch(stopped, site, bomb))["last_check"]["error"]


async def test_requests_are_conditional_on_the_baselines_page(bot, site):
    tagged = {"content_type": "text/html", "etag": '"a"', "last_modified": "Mon, 01 Jan 2024 00:00:00 GMT"}
    await watch(bot, site, answers(body=UP.encode(), **tagged))
    blank = answers(body=b"", **{**tagged, "etag": '"b"'})

    assert await alerts_on(bot, site, [blank, answers(304), DOWN, DOWN]) == [4]
    assert [each.headers.get("if-none-match") for each in site.requests] == [None, '"a"', '"a"', '"a"', None]
    assert site.requests[1].headers["if-modified-since"] == tagged["last_modified"]


async def test_a_model_judges_only_what_changed_and_nonsense_is_judged_again(bot, site, model):
    model.script = [calls("answer", holds=False, reason="All is well")]
    await watch(bot, site, UP, means="it is down")
    assert await alerts_on(bot, site, [UP, UP + "<script>1</script>"]) == [] and len(model.requests) == 1
    assert [tool["function"]["name"] for tool in model.requests[0].json["tools"]] == ["answer"]

    for model.script in ([says("{not json")], [calls("answer", holds="maybe", reason="?")]):
        assert await alerts_on(bot, site, [DOWN]) == []
    model.script = [calls("answer", holds=True, reason="It says so")]
    assert await alerts_on(bot, site, [DOWN, DOWN]) == [2] and len(model.requests) == 4
    assert await bot.sees("It says so")


async def test_pruning_and_restarts_raise_no_alert(stopped, site):
    await stopped.start(watchbill_keep_runs="1h")
    await watch(stopped, site, UP)
    assert await alerts_on(stopped, site, [DOWN]) == [2]
    await stopped.delivered(1)
    await stopped.restart(after=40 * DAY)
    await retention.prune(stopped.service.desk.database, HOUR)

    assert await alerts_on(stopped, site, [DOWN, UP]) == [3]


async def test_a_condition_takes_its_baseline_on_resume_and_gives_its_run_what_was_found(bot, site):
    site.pages["/"] = "v1"
    card = await bot.type(
        f'/routine new releases when {site.url} matches "v\\d" to #ops: say New: {{{{ matches | join }}}}'
    )
    assert site.requests == [] and "every 15m" in card.words
    site.pages["/"] = "v1 v2"
    assert "It saw" in (await bot.press(card, "Resume")).words

    site.pages["/"] = "v1 v2 v3"
    await bot.wait(15 * 60)
    assert (await bot.sees("New:")).text == "New: v3"
    assert (await bot.api("GET", "/watchers"))["items"] == []


async def test_checks_of_one_host_are_spread_out_also_after_downtime(bot, site):
    async def busiest_second():
        keys = [str(number) for number in range(1, 121)]
        due = await bot.service.desk.database.read(timers.get, "check", keys)
        return max(Counter(int(timer.due_at) for timer in due.values()).values())

    await asyncio.gather(*(watch(bot, site, UP) for _ in range(120)))
    assert await busiest_second() <= 12
    await bot.wait(HOUR)
    assert await busiest_second() <= 12 and len(site.requests) < 140


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("<https://x.example/a|Status> contains `down`", {"url": "https://x.example/a", "contains": "down"}),
        ("<https://x.example/|x.example>, lacks ok", {"url": "https://x.example/", "lacks": "ok"}),
        ("<https://x.example> in “a[href=‘x’]”", {"select": "a[href='x']"}),
        (
            "<https://x.example> to <#C000000OPS|ops> every 10m once",
            {"deliver": ["<#C000000OPS>"], "every": "10m", "once": True},
        ),
    ],
)
def test_a_line_is_read_as_slack_sends_it(line, expected):
    read = read_watcher(line, OLIVE, ENG)

    assert read.mistake is None and expected.items() <= read.fields.items()


async def test_a_urls_query_is_not_shown_to_colleagues(bot, site):
    await bot.type(f"/watch {site.url}/?key=hidden")

    assert (
        "hidden" not in (await bot.type("/watch list", EVE)).words and "hidden" in (await bot.type("/watch list")).words
    )
