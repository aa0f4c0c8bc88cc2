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
