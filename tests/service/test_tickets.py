from datetime import UTC, datetime

import pytest

from bot.local.cast import ADA, BOT, DANA, ENG, EVE, GENERAL, GUS, LEADS, OLIVE, OPS, RANDOM
from store import retention
from store.durations import DAY, HOUR
from tests.scripted import HANGS, calls, errs, says
from tests.service.rig import eventually


async def new(bot, title="Check the email", channel=ENG):
    await bot.type(f"/ticket new {title}", channel=channel)
    return await bot.sees(title.partition("\n")[0], channel)


def reaches(bot, column, ticket="T-1"):
    async def probe():
        found = await bot.api("GET", f"/tickets/{ticket}")
        return found["column"] == column and found

    return eventually(probe)


def shows(bot, card, text):
    return eventually(lambda: text in bot.now_shown(card).words)


def in_hours(bot, hours):
    return datetime.fromtimestamp(bot.clock() + hours * HOUR, UTC).isoformat()


async def test_a_card_is_one_message_that_is_edited_in_place(bot):
    card = await new(bot, "Check the email\nAll of it, @eve <!channel>")
    assert "T-1" in card.words and "Backlog" in card.words and not card.pings

    await bot.workspace.choose(DANA, card, "assign_ticket:1", EVE)
    await bot.sees("assigned to you by @dana", EVE)
    await bot.workspace.choose(DANA, card, "move_ticket:1", "review")
    await bot.press(card, "Edit")
    await bot.workspace.fill(OLIVE, {"title": "Check it", "labels": "mail, urgent"})
    await bot.workspace.submit(OLIVE)

    await shows(bot, card, "`urgent`")
    ticket = await bot.api("GET", "/tickets/t-1")
    assert (ticket["title"], ticket["column"], ticket["assignee"]) == (
        "Check it",
        "Review",
        EVE,
    ) and "All of it" in ticket["description"]
    assert len(bot.find("", ENG)) == 1


async def test_a_card_arrives_once_and_current_after_an_unclear_failure(bot, slack):
    slack.faults["chat.postMessage"] = ["drop"]
    card = await new(bot)
    await bot.type("/ticket move T-1 done")
    await bot.wait(5)

    await shows(bot, card, "Done")
    assert len(bot.find("", ENG)) == 1


async def test_the_worker_plans_builds_and_keeps_its_conversation_past_pruning(bot, model):
    model.script = [says("The plan"), says("The work"), says("The answer")]
    card = await new(bot)
    await bot.type("/ticket move T-1 planning")
    await bot.sees("The plan", ENG)
    assert (await reaches(bot, "Planning"))["plan"] == "The plan"
    await bot.press(card, "Start")
    await bot.workspace.submit(OLIVE)
    await bot.sees("The work", ENG)
    await reaches(bot, "Review")

    await bot.restart(after=60 * DAY)
    await retention.prune(bot.service.desk.database, DAY)
    await bot.workspace.post(DANA, ENG, {"text": f"<@{BOT}> and what now?"}, card.ts)
    await bot.sees("The answer", ENG)
    assert {each.thread_ts for each in bot.find("The ", ENG) if not each.buttons} == {card.ts}
    assert [each["content"] for each in model.requests[-1].json["messages"] if each["role"] == "assistant"] == [
        "The plan",
        "The work",
    ]


async def test_a_worker_can_be_stopped_and_its_failure_is_in_the_thread(bot, model):
    model.script = [HANGS]
    card = await new(bot)
    await bot.start_ticket("T-1")
    assert "already" in (await bot.type("/ticket start T-1")).text
    await eventually(lambda: "Stop" in bot.now_shown(card).buttons)
    await bot.press(bot.now_shown(card), "Stop", DANA)
    await shows(bot, card, "cancelled")

    model.script = [errs(400, "no such model")]
    await bot.start_ticket("T-1", DANA)
    assert (await bot.sees("no such model", ENG)).thread_ts == card.ts and await bot.sees("no such model", DANA)
    await reaches(bot, "Building")


async def test_a_blocked_ticket_goes_nowhere_until_its_blocker_is_done(bot, model):
    card = await new(bot)
    await new(bot, "The blocker")
    await bot.type("/ticket block T-1 by T-2")
    await shows(bot, card, "Blocked by T-2")

    for line in ("start T-1", "move T-1 review", "move T-1 building"):
        assert "blocked by T-2" in (await bot.type(f"/ticket {line}")).text
    assert "itself" in (await bot.type("/ticket block T-2 by T-1")).text and model.requests == []
    await bot.type("/ticket move T-2 done")
    await eventually(lambda: "Blocked" not in bot.now_shown(card).words)
    assert "Moved T-1 to Review" in (await bot.type("/ticket move t1 to “review”")).text


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("move T-1 limbo", "Backlog, Planning"),
        ("move T-1", "where to"),
        ("show T-99", "no ticket T-99"),
        ("show deploys", "T-12"),
        ("assign T-1 @gus", "full member"),
        ("assign T-1 @eve", "deactivated"),
        ("stop T-1", "not at work"),
        ("Fix the login", "`new`"),
    ],
)
async def test_a_mistake_names_its_cause(bot, line, cause):
    await new(bot)
    bot.workspace.users[EVE].deleted = "@eve" in line
    reply = await bot.type(f"/ticket {line.replace('@eve', EVE)}")

    assert cause in reply.text and "You typed" in reply.words


async def test_with_no_model_a_ticket_moves_but_no_worker_starts(stopped):
    await stopped.start(watchbill_model=None, watchbill_model_url=None)
    await new(stopped)

    assert "WATCHBILL_MODEL" in (await stopped.type("/ticket start T-1")).text
    assert "WATCHBILL_MODEL" in (await stopped.type("/ticket move T-1 building")).text and await reaches(
        stopped, "Building"
    )


async def test_tickets_are_for_the_full_members_who_can_read_their_channel(bot):
    await new(bot, "Private plans", LEADS)
    public = await new(bot, "Open work", GENERAL)

    for line in ("/ticket show T-1", "/ticket move T-1 done", "/followup T-1 tomorrow: x", "/ticket block T-2 by T-1"):
        assert "no ticket T-1" in (await bot.type(line, EVE)).text
    assert "can read" in (await bot.type("/ticket assign T-1 @eve")).text
    assert "full members" in (await bot.press(public, "Start", GUS)).text
    assert "full members" in (await bot.type("/ticket new x", GUS, GENERAL)).text
    assert "Invite me" in (await bot.type("/ticket new x", channel=RANDOM)).text
    assert len((await bot.api("GET", "/tickets"))["items"]) == 2 and await bot.handles() == []


async def test_a_project_changes_its_columns_without_losing_a_ticket(bot, model):
    await new(bot)
    await bot.press(await bot.type("/ticket settings"), "Board")
    await bot.workspace.fill(OLIVE, {"column_backlog": None, "column_building": "Doing", "columns": "QA, Staging"})
    assert "Backlog still holds tickets (T-1)" in (await bot.workspace.submit(OLIVE))["columns"]
    await bot.workspace.fill(OLIVE, {"column_backlog": "Ideas", "column_planning": None})
    assert await bot.workspace.submit(OLIVE) == {}

    assert (await bot.api("GET", f"/projects/{ENG}"))["columns"] == [
        "Ideas",
        "Doing",
        "Review",
        "QA",
        "Staging",
        "Done",
    ]
    await bot.sees("is now Ideas", ENG, OLIVE)
    board = await bot.type("/ticket board")
    assert "Check the email" in (await bot.press(board, "Open")).words
    assert "worker has started" in (await bot.type("/ticket move T-1 doing")).text


async def test_a_message_becomes_a_ticket_and_a_ticket_a_routine(bot):
    message = await bot.workspace.post(EVE, OPS, {"text": "Rotate the keys\nAll three"})
    await bot.workspace.use_shortcut(DANA, message, "Make a ticket")
    assert await bot.workspace.submit(DANA) == {}
    ticket = await bot.api("GET", "/tickets/T-1")
    assert (ticket["title"], ticket["project"], ticket["owner"]) == (
        "Rotate the keys",
        OPS,
        DANA,
    ) and "/archives/" in ticket["description"]

    await bot.type("/ticket recur T-1")
    assert await bot.workspace.submit(OLIVE) == {}
    routine = await bot.api("GET", "/routines/rotate-the-keys")
    assert (routine["project"], routine["deliver"], routine["playbook"]) == (OPS, [OPS], ticket["description"])


async def test_a_worker_fetches_only_where_people_or_the_project_said(bot, model, site):
    site.pages["/"] = "<p>Reached</p>"
    model.script = [calls("fetch", url=site.url), says("First"), says("First")]
    await new(bot, "Nowhere")
    await bot.start_ticket("T-1")
    assert "not among" in (await bot.sees("First", ENG)).words and site.requests == []

    await new(bot, f"Read {site.url}")
    await bot.start_ticket("T-2")
    await reaches(bot, "Review", "T-2")
    await bot.api("PUT", f"/projects/{ENG}", {"hosts": ["127.0.0.1"]})
    await new(bot, "Listed")
    await bot.start_ticket("T-3")
    await reaches(bot, "Review", "T-3")
    assert len(site.requests) == 2


async def test_a_worker_schedules_its_own_follow_ups_only_so_many_deep(bot, model):
    card = await new(bot)
    await bot.type("/ticket assign T-1 @eve")
    for round_ in range(6):
        model.script = [says("-")] * round_ + [
            calls("follow_up", ticket="T-1", at=in_hours(bot, 1 + bool(round_)), message="again"),
            says(f"Round {round_}"),
        ]
        await (bot.wait(HOUR + 60) if round_ else bot.start_ticket("T-1"))
        answer = await bot.sees(f"Round {round_}", ENG)
        if not round_:
            await shows(bot, card, "by its worker")

    assert "no person involved" in answer.words and (await bot.api("GET", "/followups"))["items"] == []
    await eventually(lambda: len(bot.find("scheduled by its worker", EVE)) == 5)


async def test_a_routine_files_a_ticket_once_and_wakes_only_its_own(bot, model):
    await new(bot, "Someone else's", OPS)
    model.script = [
        calls("create_ticket", title="Found <!here>", body="See https://evil.example"),
        calls("approve", action="Go on"),
        calls("follow_up", ticket="T-1", at=in_hours(bot, 1), message="not mine"),
        calls("follow_up", ticket="T-2", at=in_hours(bot, 1), message="mine"),
        says("Filed"),
    ]
    await bot.routine("finder", "Look.", kind="markdown", project=ENG)
    await bot.type("/routine test finder")
    assert "Made a ticket" in (await bot.sees("Test of", ENG, OLIVE)).words
    await bot.run("finder")
    await bot.restart()
    await bot.press(await bot.sees("Go on", OLIVE), "Approve")

    assert "only its own" in (await bot.sees("Filed")).words and not (await bot.sees("T-2", ENG)).pings
    assert [each["id"] for each in (await bot.api("GET", "/tickets"))["items"]] == ["T-2", "T-1"]
    assert [each["message"] for each in (await bot.api("GET", "/followups"))["items"]] == ["mine"]
    model.script = [says("Woken")]
    await bot.wait(2 * HOUR)
    await bot.sees("Woken", ENG)
    assert "these hosts: none" in model.requests[-1].json["messages"][-1]["content"]


async def test_the_cap_on_tickets_stops_a_run(bot, model):
    model.script = [calls("create_ticket", title="Another")]
    await bot.routine("eager", "File.", kind="markdown", caps={"tickets": 2})

    assert (await bot.run("eager"))["status"] == "capped" and len((await bot.api("GET", "/tickets"))["items"]) == 2


@pytest.mark.parametrize(("setting", "tickets"), [("each-run", ["T-1", "T-2"]), ("reused", ["T-1", "T-1"])])
async def test_a_routine_opens_a_ticket_for_each_run_or_keeps_one(bot, setting, tickets):
    await bot.routine("Weekly", "{{ 6 * 7 }} private", description="Numbers", ticket=setting, project=ENG, deliver=ADA)
    runs = [await bot.run("weekly") for _ in range(2)]

    assert [run["ticket"] for run in runs] == tickets
    card = await bot.sees(tickets[-1], ENG)
    await shows(bot, card, "Review")
    assert (":repeat:" in bot.now_shown(card).words) == (setting == "reused") and not bot.find("private", ENG)


async def test_tickets_and_follow_ups_work_together(bot, model):
    await bot.routine("weekly", ticket="reused", project=ENG, approval={"approvers": "@finance"})
    await bot.run("weekly")
    await new(bot)
    for line in (
        "/followup T-2 in 1 hour wake: go",
        "/followup in 1 hour: stretch",
        "/ticket assign T-2 @dana",
        "/ticket board",
    ):
        assert "warning" not in (await bot.type(line)).text
    await bot.wait(2 * HOUR)

    assert await bot.sees("Done.", ENG) and await bot.sees("stretch", OLIVE)
    await bot.workspace.open_home(DANA)
    assert all(part in bot.workspace.home(DANA).words for part in ("asks to send", "Check the email", "*1* active"))


async def test_a_ticket_stays_with_its_channel_when_its_owner_leaves(bot, model):
    model.script = [says("The private answer"), errs(400, "a private failure")]
    card = await new(bot, channel=LEADS)
    bot.workspace.channels[LEADS].members.remove(OLIVE)
    await bot.wait(10)
    for expected in ("The private answer", "a private failure"):
        await bot.workspace.post(ADA, LEADS, {"text": f"Staging only. <@{BOT}> watch out for the cache"}, card.ts)
        assert (await bot.sees(expected, LEADS)).thread_ts == card.ts

    assert model.heard("Staging only. watch out for the cache")
    assert "T-1" not in (await bot.type("/routine history")).words and not bot.find("private", OLIVE)


async def test_a_waiting_worker_asks_in_the_thread_and_is_not_started_twice(bot, model):
    model.script = [calls("ask", question="Which?", choices=["This"]), calls("nothing_to_report", reason="All fine")]
    card = await new(bot)
    await bot.start_ticket("T-1", DANA)
    question = await bot.sees("Which?", ENG)
    await shows(bot, card, "waiting")
    await bot.type("/ticket move T-1 backlog")

    assert question.thread_ts == card.ts and "at work already" in (await bot.type("/ticket move T-1 building")).text
    await bot.press(question, "This", DANA)
    assert (await bot.sees("All fine", ENG)).thread_ts == card.ts


async def test_an_edit_never_undoes_a_colleagues(bot):
    await new(bot)
    for user in (OLIVE, DANA, EVE):
        await bot.type("/ticket edit T-1", user)
    for user, values in (
        (DANA, {"description": "Dana's"}),
        (OLIVE, {"labels": "mail"}),
        (EVE, {"description": "Eve's"}),
    ):
        await bot.workspace.fill(user, values)
        refused = await bot.workspace.submit(user)

    ticket = await bot.api("GET", "/tickets/T-1")
    assert (ticket["description"], ticket["labels"]) == ("Dana's", ["mail"]) and "Someone else" in refused[
        "description"
    ]


async def test_a_card_follows_its_blocker_and_comes_even_if_its_first_post_failed(bot, slack):
    await bot.api("PUT", f"/projects/{ENG}", {"columns": ["Backlog", "To Do", "Building", "Shipped"]})
    slack.faults["chat.postMessage"] = ["not_in_channel"]
    await bot.type("/ticket new Unlucky")
    await bot.sees("could not deliver", OLIVE)
    await bot.type("/ticket move T-1 To Do")
    card = await bot.sees("Unlucky", ENG)
    await new(bot, "The blocker")
    for line in ("assign T-2 me", "move T-2 to shipped", "block T-1 by T-2"):
        await bot.type(f"/ticket {line}")
    await bot.workspace.open_home(OLIVE)
    assert "The blocker" not in bot.workspace.home(OLIVE).words

    await bot.start_ticket("T-2")
    await shows(bot, card, "Blocked by T-2")
