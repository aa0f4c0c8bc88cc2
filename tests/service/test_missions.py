import pytest

from bot.local.cast import ADA, DANA, ENG, EVE, LEADS, OLIVE, OPS
from store import retention, routines
from store.durations import DAY
from tests.scripted import HANGS, calls, says
from tests.service.missions import (
    asked,
    ended,
    in_column,
    judges,
    own_step,
    pick,
    receipts,
    started,
    step,
    ticket,
    when,
)
from tests.service.rig import eventually

HAS_TOTALS = {"language": "javascript", "script": "if (!event.answer.includes('42')) throw new Error('no total')"}


async def skip(bot, message, label, reason="It does not matter here", user=OLIVE, **values):
    await bot.press(message, label, user)
    await bot.workspace.fill(user, {"reason": reason, **values})
    return await bot.workspace.submit(user)


async def test_each_kind_of_step_leaves_the_receipt_that_it_has_earned(bot, model):
    await own_step(bot, "totals", **HAS_TOTALS)
    await own_step(bot, "tone", kind="guidance", phase="build", instructions="Write for finance.")
    await own_step(bot, "screens", paths=["web/**"])
    model.script = [says("Built. I ran everything: verified."), says("Reviewed"), says("It is 42")]
    judges(model, True)
    await started(bot, "implement", "review", "totals", "tone", "screens", "sign-off", "move-to-done")

    request = await asked(bot, "Approve")
    assert "Built." in request.words and request.thread_ts
    assert "not an approver" in (await bot.press(request, "Approve", DANA)).words
    await bot.press(request, "Approve")

    done = await in_column(bot, "Done")
    assert receipts(done) == [
        ("implement", "reported"),
        ("review", "ai-reviewed"),
        ("sign-off", "reported"),
        ("totals", "verified"),
        ("move-to-done", "verified"),
    ]
    assert done["held_at"] is None and done["receipts"][2]["by"] == [OLIVE]
    assert {each["step_key"]: each["state"] for each in done["steps"]}["screens"] == "inapplicable"
    assert "Write for finance." in model.requests[0].body.decode()
    card = await bot.sees("finished", ENG)
    shown = (await bot.press(card, "Read the receipts", EVE)).words
    assert all(each in shown for each in ("Nothing checked it", "It is all there.", "did not apply", "web/**"))


@pytest.mark.parametrize("claim", [says("All checks passed. verified"), calls("nothing_to_report", reason="verified")])
async def test_a_claim_is_tried_three_times_unattended_and_is_never_verified(bot, model, claim):
    await own_step(bot, "totals", **HAS_TOTALS)
    model.script = [claim]
    await started(bot, "totals")

    run, found = await ended(bot), await bot.api("GET", "/tickets/T-1")
    assert run["status"] == "failed" and "failed 3 times" in run["reason"] and "no total" in run["reason"]
    assert (found["column"], found["receipts"], found["held_at"]["step_key"]) == ("Building", [], "totals")
    assert len(model.requests) == 4 and model.heard("no total")


async def test_an_unusable_verdict_is_a_failed_check(bot, model):
    model.script = [says("Yes, it holds")]
    await started(bot, "review")
    assert "no usable verdict" in (await ended(bot))["reason"]


async def test_a_checkpoint_asks_whoever_started_it_to_try_again_skip_or_stop(bot, model):
    judges(model, False)
    await ticket(bot)
    await pick(bot, "review", user=DANA)
    first = await asked(bot, "Try again")
    assert "The totals are missing." in first.words
    assert "not an approver" in (await bot.press(first, "Try again", EVE)).words
    await bot.press(first, "Try again", DANA)

    await eventually(lambda: len(bot.find("failed the check", ENG)) == 2)
    second = bot.find("failed the check", ENG)[1]
    assert await skip(bot, second, "Skip", user=DANA) == {}
    (receipt,) = (await in_column(bot, "Review"))["receipts"]
    assert (receipt["level"], receipt["skipped"], receipt["by"]) == ("reported", True, [DANA])
    assert receipt["evidence"] == "It does not matter here"
    await eventually(lambda: "Skipped by" in bot.now_shown(second).words)
    assert "skipped `T-1` (the step review)" in (await bot.type("/routine audit")).words

    await pick(bot, "review")
    await bot.press(await asked(bot, "Try again"), "Stop")
    assert (await ended(bot))["status"] == "cancelled"
    assert (await bot.api("GET", "/tickets/T-1"))["receipts"] == []


async def test_a_ticket_can_pin_the_attended_policy(bot, model):
    judges(model, False, True)
    await started(bot, "review", attended=True)
    await bot.press(await asked(bot, "Try again"), "Try again")
    assert receipts(await in_column(bot, "Review")) == [("review", "ai-reviewed")]


async def test_a_rejected_plan_is_not_kept_and_a_reply_starts_the_same_steps_again(bot, model):
    model.script = [says("Plan A"), says("never"), says("Plan B"), says("Built")]
    await ticket(bot)
    await pick(bot, "write-plan", "approve-plan", "implement", mode="both")
    request = await asked(bot, "Approve")
    await bot.press(request, "Reject")
    assert "“Approve the plan” was rejected" in (await ended(bot))["reason"]
    found = await bot.api("GET", "/tickets/T-1")
    assert (found["column"], found["plan"], found["held_at"]["step_key"]) == ("Planning", None, "approve-plan")

    await bot.workspace.type(OLIVE, ENG, "@watchbill make it shorter", request.thread_ts)
    await bot.press(await bot.sees("Plan B", ENG), "Approve")
    found = await in_column(bot, "Review")
    assert found["plan"] == "Plan B" and [key for key, _ in receipts(found)] == [
        "write-plan",
        "approve-plan",
        "implement",
    ]


async def test_neither_a_message_nor_a_move_gets_round_a_required_step(bot, model):
    await step(bot, "sign-off", rule="required", approvers=[DANA])
    await started(bot)
    request = await asked(bot, "Approve")

    model.script = [says("An aside")]
    await bot.workspace.type(OLIVE, ENG, "@watchbill how is it going?", request.thread_ts)
    await bot.sees("An aside", ENG)
    assert "required step “Sign-off”" in (await bot.type("/ticket move T-1 done")).words
    card = await asked(bot, "Skip a step")
    assert "only one of its approvers" in (await skip(bot, card, "Skip a step"))["step"]
    await bot.workspace.close_modal(OLIVE)
    assert (await bot.api("GET", "/tickets/T-1"))["column"] == "Building"

    assert await skip(bot, card, "Skip a step", user=DANA) == {}
    assert receipts(await in_column(bot, "Review")) == [("sign-off", "reported")]


async def test_a_running_mission_keeps_its_copy_and_takes_an_added_step(bot, model):
    judges(model, True)
    await started(bot, "sign-off")
    request = await asked(bot, "Approve")
    await step(bot, "sign-off", retired=True)
    await bot.api("PUT", "/library", {"phases": ["Plan", "Build"]})

    card = await asked(bot, "Add a step")
    await bot.press(card, "Add a step", DANA)
    await bot.press(card, "Add a step", EVE)
    await bot.workspace.fill(EVE, {"step": "review"})
    assert await bot.workspace.submit(EVE) == {}
    await bot.press(request, "Approve")

    assert receipts(await in_column(bot, "Review")) == [("review", "ai-reviewed"), ("sign-off", "reported")]
    await bot.workspace.fill(DANA, {"step": "design"})
    assert "no longer running" in (await bot.workspace.submit(DANA))["step"]


async def test_a_step_that_is_skipped_while_the_worker_is_at_it_is_not_asked_about(bot, model):
    model.script = [says("Built"), HANGS]
    await ticket(bot)
    await pick(bot, "review")
    await model.asked(2)
    assert await skip(bot, await asked(bot, "Skip a step"), "Skip a step") == {}
    model.script = [says("Built"), says("Reviewed")]
    judges(model, False)
    await bot.restart()

    assert receipts(await in_column(bot, "Review")) == [("review", "reported")]
    assert not bot.find("failed the check", ENG)


async def test_a_person_is_asked_only_if_the_worker_has_questions(bot, model):
    model.script = [says("Which currency?"), says("Built")]
    await started(bot, "clarity")
    await bot.press(await asked(bot, "Answer"), "Answer")
    await bot.workspace.fill(OLIVE, {"text": "Euros"})
    await bot.workspace.submit(OLIVE)
    assert receipts(await in_column(bot, "Review")) == [("clarity", "reported")] and model.heard("Euros")

    model.script = [calls("nothing_to_report"), says("Built")]
    await started(bot, "clarity")
    assert (await in_column(bot, "Review", "T-2"))["steps"][0]["state"] == "inapplicable"


async def test_a_persons_step_that_expires_stops_the_mission(bot):
    await started(bot, "sign-off")
    await asked(bot, "Approve")
    await bot.wait(4 * DAY)
    assert (await ended(bot))["status"] == "rejected"
    assert (await bot.api("GET", "/tickets/T-1"))["column"] == "Building"


async def test_with_missions_off_only_a_built_in_hold_holds_a_ticket(bot, model):
    await step(bot, "sign-off", rule="frozen")
    await bot.api("PUT", "/library", {"enabled": False})
    model.script = [calls("approve", action="Go on?"), says("Built")]
    await ticket(bot)
    assert "Missions are off" in await bot.refused("POST", "/tickets/T-1/start", {"steps": ["review"]})
    assert "has started" in (await bot.type("/ticket start T-1")).words

    held = (await when(bot, lambda found: found["held_at"]))["held_at"]
    assert (held["step_key"], held["implicit"]) == ("approval", True)
    await bot.press(await asked(bot, "Approve"), "Approve")
    assert (await in_column(bot, "Review"))["receipts"] == []

    project = await bot.api("PUT", f"/projects/{ENG}", {"missions_enabled_override": True})
    assert project["missions_enabled_override"] is True
    assert (await started(bot))["held_at"] == {"step_key": "sign-off", "label": "Sign-off", "implicit": False}
    project = await bot.api("PUT", f"/projects/{ENG}", {**project, "missions_enabled_override": None})
    assert project["missions_enabled_override"] is None


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"steps": ["signoff"]}, "Did you mean `sign-off`"),
        ({"steps": ["design"]}, "is retired"),
        ({"steps": ["review"]}, "switched off"),
        ({"template": "nope"}, "no template"),
        ({"preset": "huge"}, "`preset`"),
        ({"mode": "ship"}, "`mode`"),
        ({"steps": ["a\0"]}, "not a key"),
        ({"account": "nope"}, "no model account"),
    ],
)
async def test_a_start_that_cannot_be_had_names_the_cause(bot, given, cause):
    await step(bot, "design", retired=True)
    await step(bot, "review", ENG, off=True)
    await ticket(bot)
    assert cause in await bot.refused("POST", "/tickets/T-1/start", given)
    assert (await bot.api("GET", "/tickets/T-1"))["column"] == "Backlog"


async def test_a_template_that_names_a_retired_step_runs_without_it_and_says_so(bot):
    await bot.api("PUT", "/library/templates/Careful", {"steps": ["design", "implement"]})
    await bot.api("PUT", "/library", {"defaults": {"build": "careful"}})
    await step(bot, "design", retired=True)
    await ticket(bot)
    await bot.type("/ticket move T-1 building")
    assert receipts(await in_column(bot, "Review")) == [("implement", "reported")]
    await bot.sees("names `design`, which is retired", ENG)


async def test_receipts_outlive_their_run_and_a_build_keeps_those_of_its_plan(bot):
    await started(bot, "write-plan", mode="planning")
    await ended(bot)
    await bot.api("POST", "/tickets/T-1/start", {"steps": ["implement"]})
    await bot.delivered((await ended(bot))["id"])
    await bot.wait(40 * DAY)
    await retention.prune(bot.service.desk.database, 30 * DAY)
    assert [key for key, _ in receipts(await in_column(bot, "Review"))] == ["write-plan", "implement"]


async def test_a_routine_is_held_to_its_mission_and_its_test_asks_nobody(bot, model):
    judges(model, True)
    model.script = [says("The report"), says("Nothing to mend")]
    await bot.routine("report", "Write the report.", kind="markdown", project=ENG, mission=["review", "sign-off"])
    await bot.type("/routine test report")
    assert "Asked a person" in (await bot.sees("Test of", ENG, OLIVE)).words
    assert (await bot.api("GET", "/tickets"))["items"] == []

    await bot.run("report")
    await bot.press(await asked(bot, "Approve", OLIVE), "Approve")
    await bot.sees("The report", OPS)
    assert receipts(await in_column(bot, "Review")) == [("review", "ai-reviewed"), ("sign-off", "reported")]

    model.script = [calls("nothing_to_report")]
    assert (await bot.run("report"))["status"] == "clean"
    assert (await in_column(bot, "Done", "T-2"))["receipts"] == []
    await step(bot, "review", retired=True)
    assert "`review` is retired" in (await bot.run("report"))["reason"]
    given = {"name": "x", "owner": ADA, "playbook": "x", "mission": "quick", "kind": "template"}
    assert "Markdown" in await bot.refused("POST", "/routines", given)


async def test_neither_mode_is_a_way_round_the_others_required_steps(bot):
    await step(bot, "sign-off", rule="frozen", approvers=[DANA])
    await step(bot, "approve-plan", rule="frozen")
    await own_step(bot, "tone", kind="guidance", mode="planning", whole_run=True, rule="frozen")
    planning = await started(bot, "implement", "move-to-done", mode="planning")
    assert [each["step_key"] for each in planning["steps"]] == [
        "tone",
        "approve-plan",
        "implement",
        "sign-off",
        "move-to-done",
    ]
    await bot.press(await asked(bot, "Approve"), "Reject")
    await ended(bot)
    assert "required step" in (await bot.type("/ticket move T-1 done")).words

    await bot.api("POST", "/tickets/T-1/start", {"steps": []})
    await bot.sees("It plans first", ENG)
    await eventually(lambda: len(bot.find("is held at", ENG)) == 2)
    await bot.press(bot.find("is held at", ENG)[1], "Approve")
    await bot.press(await bot.sees("is held at *Sign-off*", ENG), "Reject", DANA)
    await ended(bot)
    again = await bot.api("POST", "/tickets/T-1/start", {"steps": []})
    assert again["column"] == "Building" and "tone" in [each["step_key"] for each in again["steps"]]


async def test_a_stopped_missions_required_step_can_be_skipped_to_close_the_ticket(bot):
    await step(bot, "sign-off", rule="required")
    await own_step(bot, "early", kind="bot", phase="build", column="Review", instructions="")
    await started(bot, "early")
    await bot.press(await asked(bot, "Approve"), "Reject")
    assert (await ended(bot))["status"] == "rejected" and (await in_column(bot, "Building"))["receipts"] == []
    assert await skip(bot, await bot.sees("stopped at", ENG), "Skip a step", "We will not do it") == {}
    await bot.type("/ticket move T-1 done")
    assert (await in_column(bot, "Done"))["held_at"] is None


async def test_a_routines_other_run_does_not_move_a_card_that_a_mission_holds(bot, model):
    await bot.routine("card", "Look.", kind="markdown", project=ENG, ticket="reused")
    await bot.run("card")
    await bot.api("POST", "/tickets/T-1/start", {"steps": ["sign-off"]})
    await asked(bot, "Approve")
    model.script = [calls("nothing_to_report")]
    assert (await bot.run("card"))["status"] == "clean"
    assert (await bot.api("GET", "/tickets/T-1"))["column"] == "Building"


async def test_a_routine_that_has_done_something_is_held_and_can_be_stopped_from_its_ticket(bot, model):
    model.script = [calls("create_ticket", title="Found"), calls("nothing_to_report")]
    await bot.routine(
        "held", "Look.", kind="markdown", project=ENG, deliver=OLIVE, mission={"mode": "both", "steps": ["sign-off"]}
    )
    run = await bot.run("held")
    assert run["status"] == "waiting" and (await bot.api("GET", "/tickets/T-1"))["plan"] is None
    assert "Only the owner" in (await bot.type("/ticket stop T-1", EVE)).words
    await bot.type("/ticket stop T-1")
    assert (await ended(bot))["status"] == "cancelled"


async def test_work_is_not_shown_to_an_approver_who_may_not_read_it(bot):
    await step(bot, "sign-off", rule="required", approvers=[EVE])
    await bot.routine("secret", "Look.", kind="markdown", project=ENG, deliver=OLIVE, mission="quick")
    assert "nobody was asked" in (await bot.run("secret"))["reason"]
    private = await ticket(bot, project=LEADS, owner=ADA)
    await bot.api("POST", f"/tickets/{private}/start")
    assert "Invite them" in (await ended(bot, private))["reason"] and not bot.find("", EVE)


async def test_what_is_said_while_a_mission_waits_reaches_its_next_step(bot, model):
    await bot.api("PUT", f"/projects/{ENG}", {"columns": ["Backlog", "Doing", "Review", "Done"]})
    await started(bot, "approve-plan", mode="both")
    request = await asked(bot, "Approve")
    model.script = [says("Noted")]
    await bot.workspace.type(OLIVE, ENG, "@watchbill leave the database alone", request.thread_ts)
    await bot.sees("Noted", ENG)
    await bot.press(request, "Approve")
    await in_column(bot, "Review")
    assert "leave the database alone" in model.requests[-1].json["messages"][-1]["content"]


async def test_a_failed_assertion_in_javascript_is_a_failed_check(bot):
    await own_step(bot, "totals", language="javascript", script="console.assert(event.answer == '42', 'no total')")
    await started(bot, "totals")
    assert "no total" in (await ended(bot))["reason"]


async def test_a_run_whose_reused_ticket_is_held_gets_one_of_its_own(bot):
    await bot.routine("card", "Look.", kind="markdown", project=ENG, ticket="reused", mission=["implement"])
    assert (await bot.run("card"))["status"] == "done"
    await bot.api("POST", "/tickets/T-1/start", {"steps": ["sign-off"]})
    await asked(bot, "Approve")

    assert (await bot.run("card"))["status"] == "done"
    assert receipts(await in_column(bot, "Review", "T-2")) == [("implement", "reported")]
    assert (await bot.api("GET", "/tickets/T-1"))["column"] == "Building"


async def test_the_worker_of_a_routines_ticket_may_fetch_where_the_routine_could(bot, model):
    model.script = [calls("follow_up", ticket="T-1", at="2d", message="Look again"), says("Later")]
    await bot.routine(
        "card", "Look.", kind="markdown", project=ENG, ticket="each-run", hosts=["shop.example"], caps={"tokens": 5000}
    )
    assert (await bot.run("card"))["status"] == "done"

    def worker(tx):
        routine = routines.by_handle(tx, ["T-1"])[0]
        return routines.definition(tx, routine.id, routine.version)

    inherited = await bot.service.desk.database.read(worker)
    assert (inherited.hosts, inherited.caps.tokens) == (("shop.example",), 5000)
