import pytest

from bot.local.cast import ADA, APPROVALS, BOT, DANA, ENG, EVE, GENERAL, GUS, LEADS, OLIVE, OPS
from bot.local.directory import User
from tests.scripted import calls, says

CHANGES = ("pause", "resume", "run", "test", "edit", "rollback", "delete")


async def test_a_guest_creates_nothing_and_sees_only_their_own_channels(bot):
    await bot.routine("wide", project=GENERAL)
    await bot.routine("staff", project=ENG)

    for line in ("/routine new", "/routine new x on demand: say hi"):
        assert "full members" in (await bot.type(line, GUS, GENERAL)).text
    listed = await bot.type("/routine", GUS, GENERAL)
    assert "wide" in listed.words and "staff" not in listed.words and "New routine" not in listed.buttons
    assert await bot.handles() == ["staff", "wide"] and bot.workspace.modal(GUS) is None


@pytest.mark.parametrize("verb", CHANGES)
async def test_a_colleague_changes_nothing(bot, verb):
    await bot.routine("shared")
    before = await bot.api("GET", "/routines/shared")

    assert "Only its owner, @olive," in (await bot.type(f"/routine {verb} shared", EVE)).text
    assert await bot.api("GET", "/routines/shared") == before and (await bot.api("GET", "/runs"))["items"] == []


async def test_editors_and_admins_change_it_but_only_keepers_see_its_secret(bot):
    routine = await bot.routine("alerts", webhook={}, editors=DANA)
    cards = {user: await bot.type("/routine show alerts", user) for user in (OLIVE, DANA, ADA, EVE)}

    assert [user for user, card in cards.items() if routine["webhook_secret"] in card.words] == [OLIVE, DANA]
    assert [user for user, card in cards.items() if "Pause" in card.buttons] == [OLIVE, DANA, ADA]
    await bot.api("PUT", "/routines/alerts", {**routine, "editors": []})
    assert "Only its owner" in (await bot.press(cards[DANA], "Pause", DANA)).text


@pytest.mark.parametrize("place", [LEADS, "D" + OLIVE[1:]])
async def test_what_is_private_is_in_nobody_elses_lists(bot, place):
    await bot.type("/routine new layoffs on demand: say confidential", channel=place)
    await bot.delivered((await bot.run("layoffs"))["id"])
    assert bot.find("confidential", place)

    for line in ("", "list", "history", "show layofs"):
        assert "layoffs" not in (await bot.type(f"/routine {line}", EVE)).words
    for verb in ("show", "history", *CHANGES):
        assert "no routine called" in (await bot.type(f"/routine {verb} layoffs", EVE)).text
    assert "layoffs" in (await bot.type("/routine history")).words


async def test_an_admin_can_stop_a_private_routine_without_reading_it(bot):
    await bot.routine("diary", "dear diary", project=OLIVE, deliver=OLIVE)

    assert "no routine called" in (await bot.type("/routine show diary", ADA)).text
    assert "dear" not in (await bot.type("/routine pause diary", ADA)).words
    assert (await bot.api("GET", "/routines/diary"))["paused_reason"] == "Paused by @ada."


async def test_a_private_destination_must_include_its_author(bot):
    reply = await bot.type(f"/routine new leak on demand to {LEADS}: say hi", EVE)
    status, answer = await bot.request(
        "POST", "/api/v1/routines", {"name": "x", "playbook": "y", "owner": EVE, "deliver": LEADS}
    )

    assert "leads" not in reply.words and status == 422 and "private" in answer["error"]
    assert await bot.handles() == []


async def test_sending_from_a_private_channel_to_a_wider_one_needs_a_confirmation(bot):
    await bot.type("/routine new inside on demand to @ada: say hi", channel=LEADS)
    dropped = await bot.type("/routine new dropped on demand to #ops: say hi", channel=LEADS)
    asked = await bot.type("/routine new wide on demand to #ops: say hi", channel=LEADS)
    assert "wider audience: #ops" in asked.text and await bot.handles() == ["inside"]

    await bot.press(dropped, "Discard")
    assert "Resume" in (await bot.press(asked, "Confirm")).buttons
    assert await bot.handles() == ["wide", "inside"]


async def test_a_routine_made_where_the_bot_cannot_see_is_its_makers_alone(bot):
    bot.workspace.channels[LEADS].members.remove(BOT)
    await bot.type("/routine new quiet on demand: say hi", channel=LEADS)

    routine = await bot.api("GET", "/routines/quiet")
    assert (routine["project"], routine["deliver"]) == (OLIVE, [OLIVE])


async def test_a_runs_details_show_each_person_only_their_part(bot, model):
    model.script = [calls("warn", text="a private warning"), says("a private result")]
    await bot.routine("open", "Work.", kind="markdown", project=ENG, deliver=LEADS)
    await bot.delivered((await bot.run("open"))["id"])

    async def details(user):
        return (await bot.press(await bot.type("/routine history open", user), "Details", user)).words

    assert "a private result" in (owner := await details(OLIVE)) and "Steps" in owner
    assert "a private result" in (member := await details(ADA)) and "Steps" not in member
    assert "private" not in await details(EVE)


async def test_a_held_result_is_not_in_the_history_of_those_it_would_reach(bot):
    await bot.routine(
        "gated", "{{ 6 * 7 }} layoffs", description="News", approval={"approvers": DANA, "channel": APPROVALS}
    )
    await bot.run("gated")

    details = await bot.press(await bot.type("/routine history", EVE), "Details", EVE)
    assert "waiting" in details.words and "layoffs" not in details.words and "Cancel" not in details.buttons


async def test_a_name_that_two_people_share_is_refused(bot):
    bot.workspace.users["U00000TWIN"] = User("U00000TWIN", "Dana")
    body = {"name": "x", "playbook": "y", "owner": "@olive", "deliver": OPS, "approval": {"approvers": "@dana"}}
    status, answer = await bot.request("POST", "/api/v1/routines", body)

    assert status == 422 and "U00000TWIN" in answer["error"]


async def test_requests_and_failures_leave_a_private_channel_only_with_a_confirmation(bot):
    assert (
        "wider audience: @dana"
        in (await bot.type("/routine new a on demand approved by @dana: say hi", channel=LEADS)).text
    )

    await bot.routine("homeless", deliver=LEADS)
    await bot.type("/routine edit homeless")
    await bot.workspace.press(OLIVE, bot.workspace.modal(OLIVE), "More options")
    await bot.workspace.fill(OLIVE, {"approval_channel": OPS, "notify": [GENERAL]})
    await bot.workspace.submit(OLIVE)
    assert "wider audience: #ops, #general" in bot.workspace.modal(OLIVE).words


async def test_answers_and_reasons_are_not_shown_to_bystanders(bot, model):
    model.script = [calls("ask", question="How much?"), calls("fail", reason="a private reason")]
    await bot.routine("pay", "Ask.", kind="markdown", project=ENG, deliver=OLIVE, schedule="daily")
    for number in range(3):
        run = await bot.run("pay")
        await bot.press(await bot.sees(f"run {run['id']}", OLIVE), "Answer")
        await bot.workspace.fill(OLIVE, {"text": f"a private answer {number}"})
        await bot.workspace.submit(OLIVE)
        await bot.delivered(run["id"])

    for user, told in ((OLIVE, True), (EVE, False)):
        card = await bot.type("/routine show pay", user)
        details = await bot.press(await bot.type("/routine history pay", user), "Details", user)
        assert "3 times in a row" in card.words
        assert ("private reason" in card.words, "private answer" in details.words) == (told, told)


async def test_a_change_of_editors_is_announced_and_no_rollback_undoes_it(bot):
    routine = await bot.routine("hook", webhook={}, editors=EVE)
    await bot.api("PUT", "/routines/hook", {**routine, "editors": []})
    await bot.sees("`editors` was", OLIVE)
    await bot.type("/routine rollback hook")

    assert (await bot.api("GET", "/routines/hook"))["editors"] == []


async def test_an_owner_hears_when_someone_else_pauses_or_deletes_their_routine(bot):
    await bot.routine("mine")
    await bot.type("/routine pause mine", ADA)
    await bot.type("/routine delete mine", ADA)

    await bot.sees("Paused by @ada", OLIVE)
    await bot.press(await bot.sees("deleted by @ada", OLIVE), "Undo")
    assert await bot.handles() == ["mine"]


async def test_approvers_must_be_able_to_see_the_approval_channel(bot):
    body = {"name": "x", "playbook": "y", "owner": OLIVE, "approval": {"approvers": GUS, "channel": ENG}}

    assert "Invite @gus" in (await bot.request("POST", "/api/v1/routines", body))[1]["error"]
