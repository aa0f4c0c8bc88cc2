import pytest

from bot.local.cast import ADA, BOT, DANA, ENG, EVE, LEADS, OLIVE, OPS, RANDOM
from bot.local.directory import User
from bot.local.workspace import NotAcknowledged
from bot.slack.hearing import text_of
from store import listening
from tests.service.rig import eventually

PAGER = "U0000PAGER"


@pytest.fixture
def pager(slack):
    slack.workspace.users[PAGER] = User(PAGER, "pager", is_bot=True)
    slack.workspace.channels[ENG].members.add(PAGER)
    return lambda **body: slack.workspace.post(PAGER, ENG, body)


async def unheard(bot, text, thread_ts=None):
    """Post while nothing is listening."""
    bot.workspace.connect(bot.slack.url, f"{bot.slack.url}/nowhere")
    with pytest.raises(NotAcknowledged):
        await bot.workspace.post(EVE, ENG, {"text": text}, thread_ts)


async def test_a_matching_message_is_answered_in_its_thread_and_the_answer_fires_nothing(bot):
    await bot.press(
        await bot.type('/routine new triage on message in #eng matching "refund" to thread: say Refund? {{ text }}'),
        "Resume",
    )
    await bot.workspace.type(EVE, ENG, "lunch?")
    asked = await bot.workspace.post(EVE, ENG, {"text": f"REFUND for a &lt; b, <!channel> <@{DANA}>"})
    reply = await bot.sees("Refund? REFUND", ENG)
    assert reply.thread_ts == asked.ts and not reply.pings

    await bot.workspace.type(DANA, ENG, "a second refund", asked.ts)
    assert (await bot.sees("Refund? a second", ENG)).thread_ts == asked.ts
    assert await bot.outcomes("triage") == ["filtered", "ran", "ran"]
    assert (await bot.results("triage", 2))[0].startswith("Refund? REFUND for a < b")


async def test_a_message_is_one_run_however_it_comes_again(bot):
    await bot.routine("echo", "{{ user }} {{ channel }} {{ ts }} {{ link }}", channel={"in": ENG})
    message = await bot.workspace.post(EVE, ENG, {"text": "hello"})
    event = {"type": "message", "channel": ENG, **message.describe()}
    for again in (
        event,
        {**event, "subtype": "message_changed", "ts": "9.9"},
        {**event, "subtype": "channel_join", "ts": "9.8"},
    ):
        await bot.workspace.transport.send_event({"type": "event_callback", "event": again})
    await bot.workspace.type(EVE, ENG, "again")
    await bot.restart()
    await eventually(lambda: bot.service.desk.database.read(lambda tx: listening.read_up_to(tx, ENG) > message.ts))

    first, _ = await bot.results("echo", 2)
    assert first.startswith(f"{EVE} {ENG} {message.ts} ") and first.endswith(
        f"/archives/{ENG}/p{message.ts.replace('.', '')}"
    )
    assert await bot.outcomes("echo") == ["ran", "duplicate", "ran"]


async def test_what_was_posted_during_downtime_is_caught_up_once_in_order(bot):
    await bot.workspace.type(EVE, ENG, "before the routine")
    await bot.routine("echo", "{{ text }}", channel={"in": ENG})
    parent = await bot.workspace.post(EVE, ENG, {"text": "heard"})
    await bot.stop()
    for text, thread in (("missed", None), ("missed reply", parent.ts), ("missed too", None)):
        await unheard(bot, text, thread)
    for _ in range(2):
        await bot.restart()
        assert await bot.results("echo", 4) == ["heard", "missed", "missed reply", "missed too"]


async def test_a_message_that_slack_never_sent_is_found_while_running(bot, slack):
    await bot.routine("echo", "{{ text }}", channel={"in": ENG})
    await unheard(bot, "lost")
    slack.faults["conversations.history"] = [503]

    async def found():
        await bot.wait(700)
        return bot.find("lost")

    assert len(await eventually(found)) == 1


@pytest.mark.parametrize(
    ("bots", "outcome"), [(False, "filtered"), (True, "ran"), (["@pager"], "ran"), (["B0000OTHER"], "filtered")]
)
async def test_a_bot_fires_it_only_if_allowed(bot, pager, bots, outcome):
    await bot.routine("pages", "{{ text }}", channel={"in": ENG, "matches": "disk full", "bots": bots})
    await pager(attachments=[{"blocks": [{"type": "section", "text": {"type": "mrkdwn", "text": "Disk full on db1"}}]}])

    assert await bot.outcomes("pages") == [outcome]


async def test_a_loop_between_bots_is_capped_and_told_while_people_still_get_through(bot, pager):
    await bot.routine("echo", "{{ '' }}", channel={"in": ENG, "bots": True})
    for number in range(25):
        await pager(text=f"round {number}")
    await bot.workspace.type(EVE, ENG, "a person")

    assert await bot.outcomes("echo") == ["ran"] * 20 + ["capped"] * 5 + ["ran"]
    assert "Inbox" in (await bot.sees("is capped", OLIVE)).buttons and len(bot.find("", OLIVE)) == 1
    assert "Replaying 5" in (await bot.press(await bot.type("/routine inbox echo"), "Replay the 5 capped")).text


async def test_the_owner_is_told_when_the_channel_cannot_be_heard(bot):
    await bot.routine("deaf", channel={"in": RANDOM})
    await bot.wait(121)

    assert "Invite me" in (await bot.sees("not hearing", OLIVE)).words


async def test_a_private_channel_is_heard_only_for_those_who_are_in_it(bot):
    assert "wider audience: #eng" in (await bot.type("/routine new out on message in #leads: say {{ text }}")).text
    assert "not in" in (await bot.type(f"/routine new spy on message in {LEADS} to me: say {{{{ text }}}}", EVE)).text
    await bot.routine("notes", "{{ text }}", channel={"in": LEADS}, deliver="thread", project=ENG, editors=EVE)
    await bot.workspace.type(ADA, LEADS, "a private word")
    await bot.results("notes", 1)

    assert "private word" not in (await bot.type("/routine inbox notes", EVE)).words
    assert "cannot read" in (await bot.type("/routine test notes", EVE)).text
    assert "private word" not in (await bot.press(await bot.type("/routine history notes", EVE), "Details", EVE)).words

    bot.workspace.channels[LEADS].members.remove(OLIVE)
    await bot.wait(10)
    await bot.workspace.type(ADA, LEADS, "another")
    assert await bot.outcomes("notes") == ["ran", "refused"] and await bot.sees("no longer in it", OLIVE)


async def test_a_held_reply_keeps_its_thread_and_a_manual_run_goes_to_the_channel(bot):
    await bot.routine("draft", "reply", channel={"in": OPS}, deliver="thread", approval={"approvers": DANA})
    asked = await bot.workspace.post(EVE, OPS, {"text": "question"})
    await bot.press(await bot.sees("run 1", DANA), "Approve", DANA)
    await bot.run("draft")
    await bot.press(await bot.sees("run 2", DANA), "Approve", DANA)
    await bot.delivered(2)

    assert [each.thread_ts for each in bot.find("reply") if each.user == BOT] == [asked.ts, None]


def mrkdwn(text):
    return {"type": "mrkdwn", "text": text}


@pytest.mark.parametrize(
    ("message", "text"),
    [
        (
            {"text": "same", "blocks": [{"type": "section", "text": mrkdwn("same"), "fields": [mrkdwn("a &amp; b")]}]},
            "same\na & b",
        ),
        (
            {
                "blocks": [
                    {"type": "context", "elements": [mrkdwn("note")]},
                    {"type": "actions", "elements": [{"text": mrkdwn("Ack")}]},
                ]
            },
            "note",
        ),
        (
            {
                "attachments": [
                    {"fallback": "x", "pretext": "P", "title": "T", "fields": [{"title": "Host", "value": 7}]}
                ]
            },
            "P\nT\nHost: 7",
        ),
        (
            {
                "text": "New alert",
                "bot_id": "B1",
                "blocks": [
                    {"type": "rich_text", "elements": [{"type": "rich_text_section", "elements": [{"text": "disk"}]}]}
                ],
            },
            "New alert\ndisk",
        ),
        ({"attachments": [{"fallback": "only this"}]}, "only this"),
        (
            {"text": "<https://a.example>", "attachments": [{"from_url": "https://a.example", "title": "An unfurl"}]},
            "https://a.example",
        ),
        (
            {
                "blocks": [
                    {
                        "type": "rich_text",
                        "elements": [{"type": "rich_text_section", "elements": [{"text": "di"}, {"text": "sk"}]}],
                    }
                ]
            },
            "disk",
        ),
    ],
)
def test_a_messages_text_is_all_that_a_person_would_read_in_it(message, text):
    assert text_of(message) == text


async def bot_said(bot, at):
    event = {"type": "message", "channel": ENG, "bot_id": "B0000OTHER", "text": "alert", "ts": f"{at:.6f}"}
    await bot.workspace.transport.send_event({"type": "event_callback", "event": event})


async def test_the_cap_goes_by_when_bots_posted_and_breaks_a_slow_loop_too(bot):
    await bot.routine("echo", "{{ '' }}", channel={"in": ENG, "bots": True})
    start = bot.clock()
    for at in (start, *(start - 600 * number for number in range(1, 4)), *(start + 7200 + 31 * n for n in range(101))):
        await bot_said(bot, at)

    assert await bot.outcomes("echo") == ["ran"] * 104 + ["capped"]


async def test_a_message_does_not_fire_again_after_a_long_absence(bot):
    await bot.routine("echo", "{{ text }}", channel={"in": ENG})
    await bot.workspace.type(EVE, ENG, "once")
    await bot.stop()
    await unheard(bot, "missed")
    await bot.restart(after=9 * 86_400)

    assert await bot.results("echo", 2) == ["once", "missed"]


async def test_a_full_routine_is_told_and_holds_up_no_other(stopped):
    await stopped.start(watchbill_max_queued=1)
    await stopped.routine("full", channel={"in": ENG}, approval={"approvers": DANA})
    await stopped.routine("other", channel={"in": ENG, "matches": "last"})
    for text in ("first", "last"):
        await stopped.workspace.type(EVE, ENG, text)

    assert (await stopped.outcomes("full"), await stopped.outcomes("other")) == (
        ["ran", "refused"],
        ["filtered", "ran"],
    )
    assert await stopped.sees("at its limit", OLIVE)


async def test_pointing_a_routine_elsewhere_does_not_open_what_it_heard_in_private(bot):
    routine = await bot.routine(
        "notes", "{{ text }}", channel={"in": LEADS}, deliver="thread", project=ENG, editors=EVE
    )
    await bot.workspace.type(ADA, LEADS, "a private word")
    assert "notes" not in (await bot.type("/routine list", DANA)).words
    await bot.api("PUT", "/routines/notes", {**routine, "channel": {"in": ENG}})

    shown = await bot.type("/routine inbox notes", EVE)
    assert "private word" not in shown.words and "cannot read" in (await bot.press(shown, "Open", EVE)).text
    assert "no longer has" in (await bot.press(shown, "Replay", EVE)).text
    await bot.type("/routine test notes", EVE)
    assert "private word" not in (await bot.sees("Test of", ENG, EVE)).words


async def test_a_pattern_can_name_a_person_or_a_channel(bot):
    await bot.press(await bot.type('/routine new m on message in #eng to #ops matching "@dana|#ops": say hi'), "Resume")
    for text in ("hey @dana", "see #ops", "hey @eve"):
        await bot.workspace.type(EVE, ENG, text)

    assert await bot.outcomes("m") == ["ran", "ran", "filtered"]


async def test_answers_in_a_backlog_each_stay_under_their_question(bot, slack):
    await bot.routine("answer", "re {{ text }}", channel={"in": ENG}, deliver="thread")
    slack.workspace.pacing.burst, slack.faults["chat.postMessage"] = 100, [429]
    asked = [await bot.workspace.post(EVE, ENG, {"text": f"q{number}"}) for number in range(45)]

    async def answered():
        await bot.wait(100)
        return bot.find("re q44", ENG)

    await eventually(answered)
    assert [each.thread_ts for each in bot.find("re q", ENG)] == [each.ts for each in asked]
