import asyncio

from store import decisions, journal, runs, tables
from store.durations import DAY, HOUR
from store.prose import Prose
from store.subjects import Action, Question, Write
from tests.store.rig import done, put_to_people

PEOPLE = ["UANN", "UBOB", "UCY"]


async def held(rig, **rule):
    routine = await rig.create(approval={"approvers": PEOPLE, **rule})
    return await rig.approval(await rig.run_once(routine, done("Draft")))


async def asking(rig, subject, **rule):
    routine = await rig.create(approval={"approvers": PEOPLE, "hold_result": False, **rule})
    run, entry = await rig.start(routine)
    await rig.write(put_to_people, entry("approval"), subject)
    return routine, await rig.approval(run)


async def approve(rig, request, person, answer=None):
    return (await rig.write(decisions.approve, request.id, person, answer)).effect


async def reject(rig, request, person):
    return (await rig.write(decisions.reject, request.id, person)).effect


async def status(rig, request):
    return (await rig.run(request.run_id)).status


async def test_a_result_is_held_until_a_quorum_of_different_people_approves(rig):
    request = await held(rig, quorum=2)
    assert await rig.told("approval_asked") == PEOPLE
    assert [await approve(rig, request, "UANN") for _ in range(2)] == ["counted", "already_counted"]
    assert (await status(rig, request), await rig.told("result")) == ("waiting", [])
    await rig.restart()
    assert await approve(rig, request, "UBOB") == "settled"
    ((to, result),) = await rig.posted("result")
    assert (to, result.prose.text, result.approved_by) == ("COPS", "Draft", ("UANN", "UBOB"))
    assert (await status(rig, request), await rig.count(tables.timers)) == ("done", 0)


async def test_the_first_decision_stands(rig):
    request = await held(rig, channel="CGATE")
    effects = [
        await approve(rig, request, "UANN"),
        await approve(rig, request, "UBOB"),
        await reject(rig, request, "UCY"),
    ]
    assert effects == ["settled", "too_late", "too_late"]
    assert (await rig.approval(request.run_id)).decided_by == "UANN"
    assert (await rig.told("result"), await rig.told("approval_moved")) == (["COPS"], ["CGATE"])


async def test_one_rejection_settles_it_and_every_copy_is_updated(rig):
    request = await held(rig, quorum=2)
    assert await reject(rig, request, "UBOB") == "settled"
    assert await approve(rig, request, "UANN") == "too_late"
    assert (await status(rig, request), await rig.told("result")) == ("rejected", [])
    assert sorted(await rig.told("approval_moved")) == PEOPLE


async def test_clicks_at_the_same_moment_deliver_once(rig):
    request = await held(rig, quorum=2)
    clicks = [approve(rig, request, person) for person in PEOPLE * 2]
    assert (await asyncio.gather(*clicks, reject(rig, request, "UCY"))).count("settled") == 1
    assert await rig.told("result") == ["COPS"]


async def test_an_edit_starts_the_votes_again_and_what_is_sent_is_the_edit(rig):
    request = await held(rig, quorum=2)
    await approve(rig, request, "UANN")
    effect, edited = await rig.write(decisions.approve_edited, request.id, "UBOB", Prose("Better"))
    assert (effect, edited.votes) == ("counted", ["UBOB"])
    assert await approve(rig, request, "UCY") == "too_late"
    assert await approve(rig, edited, "UANN") == "settled"
    assert [notice.prose.text for notice in await rig.send("COPS")] == ["Better"]
    assert await rig.read(runs.results, [request.run_id]) == {request.run_id: "Better"}


async def test_those_who_have_not_voted_are_reminded_once_and_expiry_rejects(rig):
    request = await held(rig, quorum=2, channel="CGATE")
    await approve(rig, request, "UANN")
    await rig.sweep(after=2 * DAY - 1)
    assert await rig.told("approval_asked") == ["CGATE"]
    await rig.sweep(after=1)
    await rig.sweep(after=DAY - 1)
    assert await rig.told("approval_asked") == ["CGATE", "UBOB", "UCY"]
    assert await status(rig, request) == "waiting"
    await rig.sweep(after=1)
    assert "expired" in (await rig.run(request.run_id)).reason
    assert (await status(rig, request), await rig.told("approval_expired")) == ("rejected", ["UOWNER"])


async def test_downtime_past_the_expiry_sends_no_reminder(rig):
    await held(rig, channel="CGATE")
    await rig.sweep(after=9 * DAY)
    assert (await rig.told("approval_asked"), await rig.told("approval_expired")) == (["CGATE"], ["UOWNER"])


async def test_a_click_after_the_expiry_loses_even_before_the_sweep(rig):
    request = await held(rig, expires="1h")
    rig.now += HOUR
    assert await approve(rig, request, "UANN") == "too_late"
    await rig.sweep()
    assert (await status(rig, request), await rig.told("approval_expired")) == ("rejected", ["UOWNER"])


async def test_cancelling_the_run_withdraws_its_request(rig):
    request = await held(rig)
    await rig.cancel(request.run_id)
    assert await approve(rig, request, "UANN") == "too_late"
    closed = await rig.approval(request.run_id)
    assert (closed.state, closed.decided_by, await rig.count(tables.timers)) == ("cancelled", "UOWNER", 0)


async def test_editing_the_routine_does_not_affect_a_run_that_waits(rig):
    request = await held(rig, quorum=2)
    await rig.edit((await rig.run(request.run_id)).routine_id, approval=None, deliver=["CELSEWHERE"])
    effect, edited = await rig.write(decisions.approve_edited, request.id, "UANN", Prose("Better"))
    assert (effect, edited.approvers) == ("counted", PEOPLE)
    await approve(rig, edited, "UBOB")
    assert await rig.told("result") == ["COPS"]


async def test_one_answer_settles_a_question_and_its_run_goes_ahead_of_later_ones(rig):
    routine, request = await asking(rig, Question("Which?", ("red", "blue")), quorum=3)
    later = await rig.ask_for_run(routine)
    assert await rig.queued(routine) == [later]
    assert await approve(rig, request, "UANN", "blue") == "settled"
    assert await rig.queued(routine) == [request.run_id, later]
    assert [step.result for step in await rig.read(journal.load, request.run_id)] == [
        {"approved": True, "answer": "blue", "by": ["UANN"]}
    ]


async def test_a_refused_action_lets_the_run_go_on_but_a_refused_write_ends_it(rig):
    _, action = await asking(rig, Action("Go on?"))
    _, write = await asking(rig, Write("POST /refunds"))
    await reject(rig, action, "UANN")
    await reject(rig, write, "UANN")
    assert [await status(rig, each) for each in (action, write)] == ["queued", "rejected"]


async def test_an_expired_action_lets_the_run_go_on_but_an_expired_write_ends_it(rig):
    _, action = await asking(rig, Action("Go on?"), expires="1h")
    _, write = await asking(rig, Write("POST /refunds"), expires="2h")
    await rig.sweep(after=DAY)
    assert [await status(rig, each) for each in (action, write)] == ["queued", "rejected"]
    assert {notice.run: notice.run_goes_on for notice in await rig.send("UOWNER")} == {
        action.run_id: True,
        write.run_id: False,
    }
