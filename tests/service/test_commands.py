import asyncio
import re
import shutil

import pytest

from bot.local.cast import ADA, DANA, ENG, EVE, FINANCE, OLIVE, OPS, RANDOM
from tests.scripted import HANGS, calls, says
from tests.service.rig import eventually


async def test_one_line_makes_a_paused_routine_in_its_owners_zone(bot):
    card = await bot.type("/routine new standup every weekday at 9:30 to #ops: say What did you ship?", DANA)

    assert {"Resume", "Test"} <= set(card.buttons)
    assert "Asia/Kolkata" in card.words and card.words.count("09:30") == 4
    routine = await bot.api("GET", "/routines/standup")
    assert routine | {"state": "paused", "owner": DANA, "project": ENG, "deliver": [OPS], "kind": "template"} == routine

    resumed = await bot.press(card, "Resume", DANA)
    assert resumed.ts == card.ts and "Pause" in resumed.buttons
    routine = await bot.api("GET", "/routines/standup")
    assert routine["next_run"].endswith("04:00:00Z") and routine["version"] == 1


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("“Café report” on demand: say hi", {"name": "Café report", "handle": "cafe-report", "deliver": [ENG]}),
        ("x\u00a0ON DEMAND  to me: Say hi", {"kind": "template", "playbook": "hi", "deliver": [OLIVE]}),
        ("x hourly at :15 from 9:00 to 17:00 to #ops, @dana and here: say a: b", {"deliver": [OPS, DANA, ENG]}),
        ("x mon to fri at 8 approved by @finance to #ops: say hi", {"schedule": "mon to fri at 8", "deliver": [OPS]}),
        ("x 0 9 * * 1-5:say a < b && c > d", {"schedule": "0 9 * * 1-5", "playbook": "a < b && c > d"}),
        (
            "x on webhook: say {{ payload.name | default(“?”) }} “ok”",
            {"playbook": '{{ payload.name | default("?") }} “ok”'},
        ),
        ("x on demand: Read https://example.com/?a=1&b=2\nthen stop", {"kind": "markdown", "reaches": ["example.com"]}),
        ("रिपोर्ट on demand: `say hi`", {"handle": "रिपोर्ट", "kind": "template", "playbook": "hi"}),
        (
            "x on demand approved by @dana and @eve: say hi",
            {"approval": {"approvers": [DANA, EVE], "quorum": 2, "expires": "3d", "hold_result": True}},
        ),
        (
            "x on GitHub if payload.ref == “a: to #b” and payload.name != 'it' to #ops: say hi",
            {
                "webhook": {"sender": "github", "filter": "payload.ref == \"a: to #b\" and payload.name != 'it'"},
                "deliver": [OPS],
            },
        ),
        (
            r'x on message in #ops matching "disk  \d+%: full" from bots if not thread_ts to thread: say hi',
            {
                "channel": {"in": OPS, "matches": r"disk  \d+%: full", "bots": True, "filter": "not thread_ts"},
                "deliver": ["thread"],
            },
        ),
        (
            "x when https://example.com:8443/a?b=1&c=2 lacks “All well” in '#s p' every 2 hours once: say hi",
            {
                "condition": {
                    "url": "https://example.com:8443/a?b=1&c=2",
                    "lacks": "All well",
                    "select": "#s p",
                    "every": "2h",
                    "once": True,
                }
            },
        ),
        ("x on mondays at 8 to https://example.com/in: say hi", {"deliver": ["https://example.com/in"]}),
        ("x on demand: saying nothing is fine", {"kind": "markdown", "playbook": "saying nothing is fine"}),
    ],
)
async def test_a_line_is_read_as_people_type_it(bot, line, expected):
    await bot.type(f"/routine new {line}")

    (routine,) = (await bot.api("GET", "/routines"))["items"]
    assert {key: routine[key] for key in expected} == expected


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("new x every weekday at 9am say hello", "colon"),
        ("new x every weekday at 9am:", "playbook is empty"),
        ("new every day at 9am: say hi", "needs a name"),
        ("new x: say hi", "Say when"),
        ("new x every 5 minutes: say hi", "15 minutes"),
        ("new x every wekday at 9am: say hi", "wekday"),
        ("new x on demand to ops: say hi", "to ops"),
        ("new x on demand to #nowhere: say hi", "#nowhere"),
        ("new x on demand approved by: say hi", "approved by"),
        ("new x on demand approved by @nobody: say hi", "@nobody"),
        ("new x on webhook: say {{ payload.a ", "line 1"),
        ("new x on webhook: say {{ payload.a | uper }}", "uper"),
        ("new ... on demand: say hi", "letter or a digit"),
        ("new x on githb: say hi", "`on github`"),
        ("new x on message to #ops: say hi", "on message in #channel"),
        ("new x on webhook if action == 1: say hi", "`action`"),
        ("new x when https://example.com contains two words: say hi", "in quotes"),
        ("new x on demand to @finance: say hi", "@finance"),
        ("lst", "`list`"),
        ("pause", "which routine"),
        ("show standup", "no routine called"),
    ],
)
async def test_a_mistake_names_its_cause_repeats_the_line_and_changes_nothing(bot, line, cause):
    reply = await bot.type(f"/routine {line}")

    assert cause in reply.text and f"/routine {line.strip()}" in reply.words and "This works" in reply.words
    assert await bot.handles() == []


async def test_a_markdown_playbook_is_refused_with_no_model(stopped):
    await stopped.start(watchbill_model=None, watchbill_model_url=None)

    assert "WATCHBILL_MODEL" in (await stopped.type("/routine new x on demand: Summarise the news")).text
    assert await stopped.handles() == []


async def test_saving_warns_of_what_will_not_work(bot):
    assert "invite me" in (await bot.type("/routine new a on demand: say hi", channel=RANDOM)).words
    assert "its own result" in (await bot.type("/routine new b on demand: Sum it up and post it to #ops")).words
    assert "`payload`" in (await bot.type("/routine new c on webhook: say {{ paylod.x }}")).words


async def test_a_name_is_taken_once(bot):
    replies = await asyncio.gather(*(bot.type("/routine new twin on demand: say hi", user) for user in (OLIVE, DANA)))

    assert sorted("already" in reply.text for reply in replies) == [False, True]


async def test_no_arguments_shows_what_exists_with_help_and_the_form(bot):
    await bot.routine("Nightly report")
    reply = await bot.type("/routine")

    assert "Nightly report" in reply.words and "never run" in reply.words and "/routine new NAME WHEN" in reply.words
    await bot.press(reply, "New routine")
    assert bot.workspace.modal(OLIVE).title == "New routine"
    assert "`nightly-report`" in (await bot.type("/routine show nightly-reprot")).text
    assert "WHEN" in (await bot.type("/routine SHOW “Nightly Report”")).words


async def test_lists_page(bot):
    for number in range(23):
        await bot.routine(f"r{number:02}", "{{ '' }}")
        await bot.run("r00")

    first = await bot.type("/routine list")
    assert "r22" in first.words and "r02" not in first.words
    second = await bot.press(first, "More")
    assert "r02" in second.words and "r03" not in second.words and "More" not in second.buttons

    first = await bot.type("/routine history")
    assert first.buttons.count("Details") == 15
    assert (await bot.press(first, "Older")).buttons == ["Details"] * 8


@pytest.mark.skipif(not shutil.which("curl"), reason="needs curl on PATH")
async def test_the_cards_curl_line_works(bot):
    card = await bot.type("/routine new alerts on webhook to #ops: say {{ payload.host.name }} is down")
    await bot.press(card, "Resume")
    line = card.words.split("```")[1]

    shell = await asyncio.create_subprocess_shell(f"{line} --silent --noproxy '*'", stdout=asyncio.subprocess.PIPE)
    assert b'"ran"' in (await shell.communicate())[0]
    assert "⚠" not in (await bot.sees("example is down")).words


async def test_run_works_while_paused_and_shows_in_the_history(bot):
    await bot.type("/routine new ping on demand to #ops: say pong")
    started = await bot.type("/routine run ping")
    await bot.sees("pong")
    await bot.delivered(1)

    assert "done" in (await bot.type("/routine history ping")).words
    details = await bot.press(started, "Details")
    assert all(part in details.words for part in ("pong", "sent", "version 1", f"run by <@{OLIVE}>"))


async def test_a_test_shows_its_tester_alone_what_would_have_happened(bot, model):
    model.script = [calls("approve", action="Refund order 42"), says("Refunded")]
    await bot.routine("refund", "Ask first.", kind="markdown", approval={"approvers": DANA})
    await bot.type("/routine test refund")

    report = await bot.sees("Refunded", ENG, OLIVE)
    assert report.only_for == OLIVE and "Refund order 42" in report.words and f"<#{OPS}>" in report.words
    assert not bot.find("", OPS) and not bot.find("", DANA)
    assert (await bot.api("GET", "/runs"))["items"] == []


async def test_a_test_uses_the_latest_event_and_finds_its_tester_where_the_bot_cannot_post(bot):
    routine = await bot.routine("alerts", "@here {{ payload.host }} is down", webhook={}, state="paused")
    await bot.hook(routine, {"host": "db7"})
    await bot.type("/routine test alerts", channel=RANDOM)

    assert "here" not in (await bot.sees("db7 is down", OLIVE)).pings
    assert not bot.find("", OPS)


async def test_a_run_can_be_cancelled(bot, model):
    model.script = [HANGS]
    await bot.routine("slow", "Think.", kind="markdown")
    await bot.type("/routine run slow")
    await eventually(lambda: model.requests)

    assert "Cancelled by @olive" in (await bot.press(await bot.type("/routine history slow"), "Cancel")).words
    model.script = [says("Quick")]
    assert (await bot.run("slow"))["status"] == "done"


async def test_rollback_saves_an_earlier_version_again(bot):
    routine = await bot.routine("Report 2", "one")
    for playbook in ("two", "three"):
        await bot.api("PUT", "/routines/report-2", {**routine, "playbook": playbook})

    assert "Restored version 2" in (await bot.type("/routine rollback report 2")).words
    assert "from 1 to 3" in (await bot.type("/routine rollback report-2 9")).text
    await bot.type("/routine rollback report-2 to v1")
    routine = await bot.api("GET", "/routines/report-2")
    assert (routine["playbook"], routine["version"], routine["state"]) == ("one", 5, "active")


async def test_deleting_withdraws_requests_and_can_be_undone(bot):
    routine = await bot.routine("gated", webhook={}, approval={"approvers": FINANCE})
    await bot.hook(routine, {})
    request = await bot.sees("hello", DANA)
    deleted = await bot.type("/routine delete gated", ADA)

    assert "cancelled 1 unfinished run" in deleted.text and (await bot.hook(routine, {}))[0] == 404
    await eventually(lambda: not bot.now_shown(request).buttons)
    assert "Resume" in (await bot.press(deleted, "Undo", ADA)).buttons
    assert await bot.hook(routine, {}) == (200, {"outcome": "paused", "run": None})


async def test_a_slow_answer_follows_the_acknowledgement(bot, slack, monkeypatch):
    monkeypatch.setattr("bot.slack.router._ACK_SECONDS", 0.01)
    release = asyncio.Event()

    async def stall(request, handler):
        await release.wait()
        return await handler(request)

    slack.faults["users.info"] = [stall]
    assert await bot.type("/routine new late on demand: say hi") is None
    release.set()
    assert "Resume" in (await bot.sees("late", ENG, OLIVE)).buttons


async def test_an_outage_gives_back_what_was_typed(bot, slack):
    slack.faults["users.info"] = [503]
    reply = await bot.type("/routine new x on demand: say a long text")

    assert "Try again" in reply.words and "say a long text" in reply.words


async def test_socket_mode_takes_commands_clicks_and_forms(stopped):
    await stopped.start(slack_signing_secret=None, slack_app_token=stopped.workspace.app_token)
    await eventually(lambda: "apps.connections.open" in stopped.slack.calls and len(stopped.slack.calls) > 3)
    card = await stopped.type("/routine new ping on demand: say pong")
    await stopped.press(card, "Edit")
    await stopped.workspace.fill(OLIVE, {"playbook": "{{ broken"})

    assert "playbook" in await stopped.workspace.submit(OLIVE)
    assert (await stopped.request("POST", "/slack/events", {}))[0] == 404


async def test_a_renamed_routine_answers_to_its_name_and_a_double_meaning_is_refused(bot):
    for handle, name in (("report", "Report archive"), ("old", "Report")):
        await bot.api("PUT", f"/routines/{handle}", {**await bot.routine(handle), "name": name})

    assert "`report`" in (await bot.type("/routine show report archive")).words
    assert "could be" in (await bot.type("/routine delete Report")).text
    assert await bot.handles() == ["old", "report"]


async def test_whoever_runs_it_hears_of_each_failure(bot):
    await bot.routine("broken", "{{ 1 // 0 }}", editors=DANA)
    for run in (1, 2):
        await bot.type("/routine run broken", DANA)
        await bot.sees(f"failed in run {run}", DANA)

    assert len(bot.find("failed in run", OLIVE)) == 1


async def test_details_leave_no_gap_in_a_result_that_escaping_makes_longer(bot):
    await bot.routine("table", "{% for n in range(200) %}<tr><td>&{{ n }}</td></tr>\n{% endfor %}")
    await bot.run("table")
    details = await bot.press(await bot.type("/routine history"), "Details")

    rows = re.findall(r"&(\d+)<", details.words)
    assert rows == [str(number) for number in range(len(rows))] and len(rows) > 100
