import asyncio
import copy

from bot.local.cast import ADA, APPROVALS, DANA, EVE, FINANCE, GUS, OLIVE, OPS, XAVIER
from store.durations import DAY
from tests.scripted import Site, calls, says
from tests.service.rig import eventually


async def settled(bot, request):
    return await eventually(lambda: not (shown := bot.now_shown(request)).buttons and shown)


async def test_a_held_result_outlives_a_restart_and_the_first_decision_stands(bot):
    await bot.routine("refund", "Refund order 42", approval={"approvers": DANA, "channel": APPROVALS})
    run = await bot.run("refund")
    request = copy.deepcopy(await bot.sees("Refund order 42", APPROVALS))
    assert request.buttons == ["Approve", "Reject", "Edit"] and DANA in request.pings
    await bot.restart(after=DAY)

    for stranger in (EVE, OLIVE, ADA, GUS, XAVIER):
        assert "not an approver" in (await bot.press(request, "Approve", stranger)).text
    assert not bot.find("", OPS)
    await asyncio.gather(*(bot.press(request, "Approve", DANA) for _ in range(3)))
    assert "approved already" in (await bot.press(request, "Reject", DANA)).text

    assert (await bot.delivered(run["id"]))["status"] == "done"
    (result,) = bot.find("Refund order 42")
    assert "approved by @dana" in result.words and not result.pings
    assert f"Approved by <@{DANA}>" in (await settled(bot, request)).words


async def test_a_quorum_counts_each_person_once_and_every_copy_follows(bot):
    await bot.routine("pay", "Pay it", approval={"approvers": [FINANCE, DANA], "quorum": 2})
    run = await bot.run("pay")
    danas, eves = await bot.sees("Pay it", DANA), await bot.sees("Pay it", EVE)

    await bot.press(danas, "Approve", DANA)
    assert "counted already" in (await bot.press(danas, "Approve", DANA)).text
    await bot.sees(f"Approved by <@{DANA}> so far", EVE)
    assert not bot.find("", OPS)
    await bot.press(eves, "Approve", EVE)

    await bot.delivered(run["id"])
    assert len(bot.find("Pay it")) == len(bot.find("Pay it", DANA)) == 1
    for request in (danas, eves):
        assert f"<@{DANA}> and <@{EVE}>" in (await settled(bot, request)).words


async def test_one_rejection_settles_it(bot):
    await bot.routine("pay", "Pay it", approval={"approvers": [DANA, EVE], "quorum": 2})
    run = await bot.run("pay")
    danas = await bot.sees("Pay it", DANA)
    await bot.press(danas, "Approve", DANA)
    await bot.press(await bot.sees("Pay it", EVE), "Reject", EVE)

    assert (await bot.delivered(run["id"]))["status"] == "rejected" and not bot.find("", OPS)
    assert f"Rejected by <@{EVE}>" in (await settled(bot, danas)).words


async def test_guests_and_outsiders_approve_only_by_name(bot):
    bot.workspace.groups[FINANCE].members |= {GUS}
    await bot.routine("pay", "Pay it", approval={"approvers": [FINANCE, XAVIER], "channel": APPROVALS})
    await bot.run("pay")
    request = await bot.sees("Pay it", APPROVALS)

    assert "not an approver" in (await bot.press(request, "Approve", GUS)).text
    await bot.press(request, "Approve", XAVIER)
    assert await bot.sees("Pay it")


async def test_an_edited_result_is_what_is_sent_and_outside_text_gains_no_ping(bot):
    routine = await bot.routine("note", "@eve: {{ payload.text }}", webhook={}, approval={"approvers": DANA})
    await bot.hook(routine, {"text": "<!channel> typo"})
    request = await bot.sees("typo", DANA)
    assert request.pings == {DANA}

    await bot.press(request, "Edit", DANA)
    await bot.workspace.fill(DANA, {"text": bot.workspace.modal(DANA).values["text"].replace("typo", "mended")})
    assert await bot.workspace.submit(DANA) == {}

    assert (await bot.sees("mended")).pings == {EVE} and not bot.find("typo")
    assert f"Edited by <@{DANA}>" in (await settled(bot, request)).words


async def test_an_edit_needs_the_others_to_approve_again(bot):
    await bot.routine("pay", "Pay 10", approval={"approvers": [DANA, EVE], "quorum": 2})
    run = await bot.run("pay")
    await bot.press(await bot.sees("Pay 10", EVE), "Approve", EVE)
    await bot.press(await bot.sees("Pay 10", DANA), "Edit", DANA)
    await bot.workspace.fill(DANA, {"text": "Pay 9000"})
    await bot.workspace.submit(DANA)

    request = await bot.sees("Pay 9000", EVE)
    assert (await bot.api("GET", f"/runs/{run['id']}"))["status"] == "waiting"
    await bot.press(request, "Approve", EVE)
    assert await bot.sees("Pay 9000")


async def test_one_reminder_comes_and_then_expiry_rejects(bot):
    await bot.routine("pay", "Pay it", approval={"approvers": DANA, "channel": APPROVALS})
    run = await bot.run("pay")
    request = await bot.sees("Pay it", APPROVALS)
    await bot.wait(2.1 * DAY)
    reminder = await bot.sees("Reminder", DANA)
    await bot.wait(DAY)

    assert (await bot.delivered(run["id"]))["status"] == "rejected"
    assert "pay" in (await bot.sees("expired", OLIVE)).words
    assert all(["Expired" in (await settled(bot, each)).words for each in (request, reminder)])
    assert len(bot.find("", DANA)) == 1 and not bot.find("", OPS)


async def test_changing_the_rules_is_announced_and_leaves_a_waiting_run_alone(bot):
    routine = await bot.routine("pay", "Pay it", approval={"approvers": DANA, "channel": APPROVALS})
    await bot.run("pay")
    request = await bot.sees("Pay it", APPROVALS)
    await bot.api("PUT", "/routines/pay", {**routine, "approval": {"approvers": EVE}, "deliver": ADA})

    for person in (OLIVE, DANA, EVE):
        assert "`deliver` was" in (await bot.sees("`approval` was", person)).words
    assert "not an approver" in (await bot.press(request, "Approve", EVE)).text
    await bot.press(request, "Approve", DANA)
    assert await bot.sees("Pay it", OPS) and not bot.find("", ADA)


async def test_an_agent_gets_a_choice_an_answer_and_a_refusal(bot, model):
    model.script = [
        calls("ask", question="Which?", choices=["A & B", "<C>"]),
        calls("ask", question="Why?"),
        calls("approve", action="Delete it"),
        says("Finished"),
    ]
    await bot.routine("asker", "Ask.", kind="markdown", approval={"approvers": DANA, "hold_result": False})
    await bot.run("asker")

    await bot.press(await bot.sees("Which?", DANA), "A & B", DANA)
    await bot.press(await bot.sees("Why?", DANA), "Answer", DANA)
    await bot.workspace.fill(DANA, {"text": "It is cheaper"})
    await bot.workspace.submit(DANA)
    await bot.press(await bot.sees("Delete it", DANA), "Reject", DANA)

    await bot.sees("Finished")
    told = [message["content"] for message in model.requests[-1].json["messages"] if message["role"] == "tool"]
    assert told == ['"A & B"', '"It is cheaper"', "false"]


async def test_a_write_is_shown_whole_and_sent_once_approved(bot, model):
    async with Site({"/refund": "ok"}) as site:
        model.script = [calls("fetch", url=f"{site.url}/refund", method="POST", body='{"order": 42}'), says("Sent")]
        await bot.routine("refund", f"Use {site.url}.", kind="markdown")
        await bot.run("refund")
        request = await bot.sees('{"order": 42}', OLIVE)
        assert f"POST {site.url}/refund" in request.words and request.buttons == ["Approve", "Reject"]
        assert site.requests == []

        await bot.press(request, "Approve")
        await bot.sees("Sent")
        assert [each.body for each in site.requests] == [b'{"order": 42}']


async def test_a_held_result_says_what_its_run_has_sent_already(bot, model):
    async with Site({"/refund": "ok"}) as site:
        model.script = [calls("fetch", url=f"{site.url}/refund", method="POST", body="{}"), says("Refunded")]
        await bot.routine("refund", f"Use {site.url}.", kind="markdown", approval={})
        await bot.run("refund")
        await bot.press(await bot.sees("asks to make this request", OLIVE), "Approve")
        assert "Done already, whatever you decide" in (await bot.sees("Refunded", OLIVE)).words


async def test_a_long_request_is_shown_whole(bot):
    await bot.routine("long", "{% for n in range(2500) %}Line {{ n }} ✅\n\n{% endfor %}", approval={"approvers": DANA})
    await bot.run("long")
    await eventually(lambda: any(each.files for each in bot.find("", DANA)))
    request, *thread = bot.find("", DANA)

    assert "Line 2499" in thread[-1].files[0].content
    await bot.press(request, "Reject", DANA)
    assert "Line 0" in (await settled(bot, request)).words


async def test_a_decision_shows_at_once_behind_a_backlog_of_requests(bot):
    routine = await bot.routine("many", "held {{ payload.n }}.", webhook={}, approval={"approvers": DANA})
    for number in range(40):
        await bot.hook(routine, {"n": number})
    request = await bot.sees("held 0.", DANA)
    await bot.press(request, "Approve", DANA)

    await settled(bot, request)
    assert not bot.find("held 39.", DANA)
