"""NUL and halves of surrogate pairs can come from any JSON, and one database or the other refuses each."""

import pytest
from pydantic import ValidationError

from store import approvals, decisions, drafts, events, journal, outbox, routines, runs
from store.admit import Arrival, admit
from store.durations import HOUR
from store.events import Event
from store.prose import Prose
from store.runs import Outcome
from store.subjects import Question
from tests.store.rig import definition, done, failed, put_to_people

ODD = "a\x00b\ud800c\U0001f600\udfff"
KEPT = "a\x00b\ufffdc\U0001f600\ufffd"


async def test_a_result_and_its_warnings_are_held_edited_and_delivered(rig):
    run = await rig.run_once(await rig.create(approval={}), done(ODD, warnings=(ODD,)))
    request = await rig.approval(run)
    assert (request.subject.prose.text, request.subject.warnings) == (KEPT, (KEPT,))
    await rig.write(decisions.approve_edited, request.id, "UOWNER", Prose(ODD + "!"))
    assert [(notice.prose.text, notice.warnings) for notice in await rig.send("COPS")] == [(KEPT + "!", (KEPT,))]
    assert (await rig.read(runs.results, [run]), (await rig.run(run)).warnings) == ({run: KEPT + "!"}, [KEPT])


async def test_a_mention_keeps_its_place_after_odd_characters(rig):
    text = "\ud83d" + "\ude00 <@UANN>"
    await rig.run_once(await rig.create(), Outcome("done", Prose(text, mentions=((3, 10),), links=())))
    (notice,) = await rig.send("COPS")
    assert notice.prose == Prose("\ufffd\ufffd <@UANN>", ((3, 10),), ())


async def test_a_reason_is_told_folded_and_pauses(rig):
    routine = await rig.create(schedule="daily at 8am")
    for _ in range(3):
        run = await rig.run_once(routine, failed(ODD))
    await rig.sweep(after=HOUR)
    told, paused, folded = await rig.send("UOWNER")
    assert told.reason == folded.last_reason == (await rig.run(run)).reason == KEPT
    assert paused.reason == (await rig.routine(routine)).paused_reason
    assert paused.reason.endswith(KEPT)


async def test_a_question_is_asked_and_answered_and_the_journal_replays_exactly(rig):
    run, entry = await rig.start(await rig.create())
    await rig.write(put_to_people, entry("approval", ODD, request={ODD: ODD}), Question(ODD, (ODD,)))
    await rig.write(decisions.approve, (await rig.approval(run)).id, "UOWNER", ODD)
    request, (step,) = await rig.approval(run), await rig.read(journal.load, run)
    assert (request.subject, request.answer, step.summary) == (Question(KEPT, (KEPT,)), KEPT, KEPT)
    assert (step.request, step.result["answer"]) == ({ODD: ODD}, ODD)


async def test_an_error_of_delivery_is_recorded_and_told(rig):
    run = await rig.run_once(await rig.create())
    await rig.write(outbox.give_up, rig.lease("slack:COPS"), [await rig.next_message("COPS")], ODD)
    assert [each.error for each in await rig.read(outbox.deliveries, [run])] == [KEPT]
    assert [notice.reason for notice in await rig.send("UOWNER")] == [KEPT]


async def test_an_event_and_a_draft_come_back_as_they_were(rig):
    routine, event = await rig.create(webhook={}), Event({"x-odd": ODD}, b"\x00\xff")
    admitted = await rig.write(admit, [Arrival(routine, "webhook", event, (ODD,)) for _ in range(2)])
    assert [each.verdict for each in admitted] == ["ran", "duplicate"]
    assert await rig.read(events.get, await rig.read(events.latest, routine, definition(webhook={}))) == event
    draft = await rig.write(drafts.keep, "UANN", {"text": ODD})
    assert [await rig.read(drafts.get, person, draft) for person in ("UANN", "UBOB")] == [{"text": ODD}, None]


async def test_a_playbook_may_hold_nul(rig):
    routine = await rig.create(playbook="a\x00b")
    assert (await rig.read(routines.definition, routine, 1)).playbook == "a\x00b"


@pytest.mark.parametrize("field", ["name", "description", "playbook", "owner", "deliver", "project", "webhook"])
def test_a_definition_refuses_half_a_character(field):
    with pytest.raises(ValidationError, match=field):
        definition(**{field: {"secret": "a\ud800"} if field == "webhook" else "a\ud800"})


async def test_looking_for_what_cannot_exist_finds_nothing(rig):
    routine = await rig.create()
    await rig.run_once(routine)
    assert await rig.read(routines.by_handle, [ODD, "\x00"]) == [None, None]
    assert await rig.read(drafts.get, "UANN", ODD) is None
    for number in (2**31, 2**63, 10**30, -(10**30)):
        assert [await rig.read(module.get, number) for module in (runs, approvals, outbox)] == [None] * 3
        assert await rig.read(routines.by_id, [number]) == {}
        for module in (runs, routines):
            assert len(await rig.read(module.page, None, number, 5)) == (number > 0)
