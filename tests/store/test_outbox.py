from store import outbox
from tests.store.rig import done

LANE = "slack:COPS"


def texts(notices):
    return [notice.prose.text for notice in notices]


async def test_messages_go_in_order_but_approvals_go_first(rig):
    plain, gated = await rig.create(), await rig.create(approval={"channel": "COPS"})
    for routine, text in ((plain, "1"), (plain, "2"), (gated, "held")):
        await rig.run_once(routine, done(text))
    request, *results = await rig.send("COPS")
    assert (request.kind, texts(results)) == ("approval_asked", ["1", "2"])


async def test_a_message_that_backs_off_holds_up_later_results_but_no_request(rig):
    plain, gated = await rig.create(), await rig.create(approval={"channel": "COPS"})
    for text in ("a1", "a2"):
        await rig.run_once(plain, done(text))
    await rig.write(outbox.back_off, rig.lease(LANE), await rig.next_message("COPS"), "busy", rig.now + 30)
    await rig.run_once(gated)
    assert [notice.kind for notice in await rig.send("COPS")] == ["approval_asked"]
    assert (await rig.read(outbox.next_turn, LANE)).retry_at == rig.now + 30
    rig.now += 30
    assert (await rig.next_message("COPS")).attempts == 1
    assert texts(await rig.send("COPS")) == ["a1", "a2"]


async def test_progress_and_pace_outlive_a_restart(rig):
    await rig.run_once(await rig.create())
    message = await rig.next_message("COPS")
    await rig.write(outbox.note_progress, [(rig.lease(LANE), message.id, {"part": 2}, 99.5)])
    await rig.restart()
    turn = await rig.read(outbox.next_turn, LANE)
    assert (turn.message.progress, turn.paced_until) == ({"part": 2}, 99.5)


async def test_giving_up_tells_the_owner_with_the_result_and_one_retry_sends_it_again(rig):
    run = await rig.run_once(await rig.create(), done("Hello"))
    message = await rig.next_message("COPS")
    await rig.write(outbox.give_up, rig.lease(LANE), [message], "Invite me.")
    assert [(notice.reason, notice.prose.text) for notice in await rig.send("UOWNER")] == [("Invite me.", "Hello")]
    assert [(each.state, each.error) for each in await rig.read(outbox.deliveries, [run])] == [("failed", "Invite me.")]
    assert [await rig.write(outbox.retry, message) for _ in range(2)] == [True, False]
    assert texts(await rig.send("COPS")) == ["Hello"]


async def test_a_group_expands_to_those_of_its_people_who_have_no_copy(rig):
    await rig.run_once(await rig.create(approval={"approvers": ["UANN", "SGROUP"]}))
    await rig.write(outbox.expand, rig.lease("slack:SGROUP"), await rig.next_message("SGROUP"), ["UANN", "UBOB"])
    assert [len(await rig.send(to)) for to in ("SGROUP", "UANN", "UBOB")] == [0, 1, 1]
