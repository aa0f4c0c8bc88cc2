import asyncio

import pytest

from bot.local.cast import ADA, DANA, ENG, EVE, LEADS, OLIVE, OPS, TEAM
from tests.service.missions import asked, in_column, own_step, step, ticket


async def deactivate(bot, user, *, heard=True):
    bot.workspace.users[user].deleted = True
    if heard:
        event = {"type": "user_change", "user": {"id": user, "deleted": True}}
        await bot.workspace.transport.send_event({"type": "event_callback", "team_id": TEAM, "event": event})


async def owner_of(bot, handle):
    return (await bot.api("GET", f"/routines/{handle}"))["owner"]


async def test_an_owner_hands_one_over_with_its_url_and_secret_intact(bot):
    routine = await bot.routine("alerts", "Down", webhook={}, editors=[EVE])
    assert "Only its owner" in (await bot.type("/routine transfer alerts to @eve", EVE)).words
    assert "full member" in (await bot.type("/routine transfer alerts to @gus")).words
    assert "It is written" in (await bot.type("/routine transfer alerts")).words

    assert "now owns `alerts`" in (await bot.type("/routine transfer alerts to @dana")).words
    assert await owner_of(bot, "alerts") == DANA and (await bot.hook(routine, {}))[0] == 200
    await bot.sees("Down")
    await bot.sees("@olive has transferred alerts", DANA)


async def test_admins_are_told_once_and_hand_everything_over(bot, site):
    site.pages["/"] = "Up"
    await bot.routine("mine", "Note", deliver=OLIVE, project=OLIVE)
    await bot.routine("theirs", "Deploy", owner=EVE, approval={"approvers": [OLIVE]})
    await bot.type(f"/watch {site.url}")
    await bot.run("theirs")
    await bot.sees("Deploy", OLIVE)
    await deactivate(bot, OLIVE)

    notice = await bot.sees("has been deactivated", ADA)
    assert all(words in notice.words for words in ("1 routine and 1 watcher", "1 other routine", "1 open request"))
    await bot.restart()
    await bot.workspace.choose(ADA, notice, f"hand_over:{OLIVE}", DANA)

    await bot.press(await bot.sees("Deploy", DANA), "Approve", DANA)
    await bot.sees("Deploy", OPS)
    await bot.run("mine")
    await bot.sees("Note", DANA)
    assert (await bot.api("GET", "/routines/theirs"))["approval"]["approvers"] == [DANA]
    assert (await bot.api("GET", "/watchers/W-1"))["owner"] == DANA
    assert len(bot.find("has been deactivated", ADA)) == 1 and "changed" in (await bot.sees("theirs", EVE)).words


async def test_a_departure_during_downtime_is_found_and_what_is_not_personal_runs_on(bot):
    await bot.connect("shared", hosts="a.example.com", secret="shared-secret", allow=[OLIVE])
    await bot.press(await bot.type("/routine connect"), "Add a secret")
    await bot.workspace.fill(OLIVE, {"name": "own", "hosts": "b.example.com", "secret": "own-secret"})
    await bot.workspace.submit(OLIVE)
    for name in ("shared", "own"):
        await bot.routine(name, "console.log(1)", kind="javascript", connections=name)
    await deactivate(bot, OLIVE, heard=False)
    await bot.restart()

    await bot.sees("has been deactivated", ADA)
    assert [(await bot.run(name))["status"] for name in ("shared", "own")] == ["done", "failed"]
    await bot.sees("`own` is someone else", ADA)
    reply = await bot.type("/routine transfer all from @olive to @dana", ADA)
    assert "`shared` will fail until @dana may use `shared`" in reply.words


@pytest.mark.parametrize("edit", [{}, {"description": "Edited while it waited"}])
async def test_a_waiting_run_goes_on_with_the_new_owner(bot, edit):
    routine = await bot.routine(
        "job", "console.log(await bot.approve('One'), await bot.approve('Two'))", kind="javascript"
    )
    await bot.run("job")
    await bot.api("PUT", "/routines/job", routine | edit)
    await deactivate(bot, OLIVE)
    await bot.api("POST", "/routines/job/transfer", {"to": "@dana"})

    for action in ("One", "Two"):
        await bot.press(await bot.sees(action, DANA), "Approve", DANA)
    await bot.sees("true true")


async def test_only_an_admin_passes_on_a_place_as_approver_and_no_quorum_shrinks(bot):
    await bot.routine("solo", "One", approval={"approvers": [DANA]})
    await bot.routine("pair", "Two", approval={"approvers": [DANA, EVE], "quorum": 2})
    await asyncio.gather(bot.run("solo"), bot.run("pair"))

    assert "Only workspace admins" in (await bot.type("/routine transfer all from @dana to @eve", EVE)).words
    assert "Nothing was transferred" in (await bot.type("/routine transfer all from me to @eve", DANA)).words
    done = await bot.api("POST", "/transfer", {"from": DANA, "to": EVE})
    assert (done["named"], done["requests"], len(done["warnings"])) == (["solo"], 1, 2)
    assert "not an approver" in (await bot.press(await bot.sees("One", DANA), "Approve", DANA)).words


async def test_what_is_private_stays_private(bot):
    await bot.routine("leads", project=LEADS, deliver=LEADS)
    await bot.routine("diary", owner=EVE, project=EVE, deliver=EVE)

    assert "private channel" in (await bot.type("/routine transfer leads to @dana")).words
    assert "no routine" in (await bot.type("/routine transfer diary to me", ADA)).words
    assert "Nothing was" in (await bot.type("/routine transfer all from @eve to me", ADA)).words
    assert [await owner_of(bot, handle) for handle in ("leads", "diary")] == [OLIVE, EVE]


async def test_every_change_is_in_the_trail_for_those_who_may_see_it(bot):
    await bot.type("/routine new job on webhook approved by @dana: say Hello")
    await bot.api("PUT", "/routines/job", {**await bot.api("GET", "/routines/job"), "playbook": "Classified"})
    for command in ("resume job", "run job"):
        await bot.type(f"/routine {command}")
    await bot.press(await bot.sees("Classified", DANA), "Reject", DANA)
    for command in ("routine pause job", "routine transfer job to @eve", "ticket new Mend", "ticket assign T-1 @eve"):
        await bot.type(f"/{command}")
    await bot.type("/routine delete job", EVE)
    await bot.connect("api", hosts="example.com", secret="a-secret")
    await bot.type("/routine new plans on demand: say Hush", OLIVE, LEADS)

    trail = (await bot.api("GET", "/audit"))["items"][::-1]
    assert [(each["by"], each["action"], each["subject"]) for each in trail] == [
        (OLIVE, "created", "job"),
        (None, "edited", "job"),
        (OLIVE, "resumed", "job"),
        (DANA, "rejected", "job"),
        (OLIVE, "paused", "job"),
        (OLIVE, "transferred", "job"),
        (OLIVE, "created", "T-1"),
        (OLIVE, "edited", "T-1"),
        (EVE, "deleted", "job"),
        (None, "connected", "api"),
        (OLIVE, "created", "plans"),
    ]
    assert trail[1]["detail"] == "version 2: playbook"
    seen = [(await bot.type("/routine audit", user, ENG)).words for user in (DANA, ADA)]
    assert [[name in words for name in ("`job`", "`api`", "`plans`")] for words in seen] == [
        [True, False, False],
        [True] * 3,
    ]


async def test_nothing_of_a_private_channel_is_handed_to_someone_outside_it(bot):
    await bot.workspace.type(OLIVE, LEADS, "the merger is on")
    source = "console.log((await bot.read_channel('#leads'))[0].text)"
    await bot.routine(
        "job", source, kind="javascript", owner=ADA, project=ENG, deliver=OLIVE, approval={"approvers": OLIVE}
    )
    await bot.run("job")

    done = await bot.api("POST", "/transfer", {"from": OLIVE, "to": DANA})
    assert (done["named"], done["requests"], len(done["warnings"])) == ([], 0, 2)
    assert "Say whose" in await bot.refused("POST", "/transfer", {"from": "<", "to": DANA})


async def test_tickets_and_the_steps_that_someone_approves_are_reported_and_passed_on(bot):
    await step(bot, "review", ENG, rubric="More")
    await own_step(bot, "legal", kind="person", approvers=[OLIVE], rule="required")
    await ticket(bot, assignee=OLIVE)
    await bot.type("/followup T-1 tomorrow 9am: rotate the key")
    await bot.type("/followup tomorrow 9am: see the dentist")
    bot.workspace.users[OLIVE].deleted = True
    await bot.restart()
    told = await bot.sees("has been deactivated", ADA)
    assert "1 open ticket" in told.words and "approve steps" in told.words and "1 follow-up" in told.words

    assert "has T-1" in (await bot.type("/routine transfer all from @olive to @dana", ADA)).words
    assert [each["person"] for each in (await bot.api("GET", "/followups"))["items"]] == [OLIVE, DANA]
    started = await bot.api("POST", "/tickets/T-1/start", {"steps": ["sign-off"]})
    assert (started["owner"], started["assignee"]) == (DANA, DANA)
    for label in ("Sign-off", "Legal"):
        await bot.press(await bot.sees(f"is held at *{label}*", ENG), "Approve", DANA)
    await in_column(bot, "Review")


async def test_deactivating_someone_gives_back_no_connection_that_they_had_lost(bot):
    for name in ("kept", "lost"):
        await bot.connect(name, hosts="example.com", secret="a secret", allow=[OLIVE])
        await bot.routine(name, "Read example.com", kind="markdown", connections=name)
    await bot.connect("lost", hosts="example.com", allow=[DANA])
    bot.workspace.users[OLIVE].deleted = True
    await bot.restart()
    assert [(await bot.run(name))["status"] for name in ("kept", "lost")] == ["done", "failed"]


async def test_a_tickets_request_is_hidden_from_an_owner_who_has_left_its_private_channel(bot):
    name = await ticket(bot, "The secret plan", project=LEADS)
    await bot.api("POST", f"/tickets/{name}/start", {"steps": ["sign-off"]})
    await asked(bot, "Approve", LEADS)
    bot.workspace.channels[LEADS].members.discard(OLIVE)
    await bot.restart()
    await bot.workspace.open_home(OLIVE)
    assert "The secret plan" not in bot.workspace.home(OLIVE).words
