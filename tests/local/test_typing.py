import asyncio

import pytest
from slack_bolt.adapter.socket_mode.async_handler import AsyncSocketModeHandler
from slack_bolt.response import BoltResponse

from bot.local.cast import BOT, DANA, EVE, FINANCE, GUS, LEADS, OLIVE, OPS, RANDOM, SLACKBOT, XAVIER
from bot.local.directory import sample_directory
from bot.local.encoding import encode
from bot.local.workspace import NotAcknowledged, NotPossible, User
from tests.local.rig import error_of, eventually, manifest, running, section


@pytest.mark.parametrize(
    ("author", "typed", "sent"),
    [
        (OLIVE, "to #ops by @Dana: hi", f"to <#{OPS}|ops> by <@{DANA}|dana>: hi"),
        (OLIVE, "@finance, @here.", f"<!subteam^{FINANCE}|@finance>, <!here>."),
        (OLIVE, "a < b && <!channel>", "a &lt; b &amp;&amp; &lt;!channel&gt;"),
        (OLIVE, "see https://example.com/?a=1&b=2#ops.", "see <https://example.com/?a=1&amp;b=2#ops>."),
        (OLIVE, "to eve@example.com", "to <mailto:eve@example.com|eve@example.com>"),
        (OLIVE, "`@dana <` ```#ops\n```", "`@dana &lt;` ```#ops\n```"),
        (OLIVE, "#leads #nowhere @nobody", f"<#{LEADS}|> #nowhere @nobody"),
        (EVE, "#leads", "#leads"),
    ],
)
def test_typing_is_encoded_as_slack_encodes_it(author, typed, sent):
    directory = sample_directory()
    assert encode(typed, directory.users[author], directory) == sent


@pytest.mark.parametrize("socket_mode", [False, True])
async def test_a_command_reaches_bolt_and_its_ack_is_private(rig, socket_mode):
    @rig.bolt.command("/demo")
    async def echo(ack, command):
        await ack(f"{command['user_id']} said {command['text']}")

    handler = AsyncSocketModeHandler(rig.bolt, rig.workspace.app_token)
    if socket_mode:
        rig.workspace.connect(rig.base_url, None)
        await handler.connect_async()
    await rig.workspace.type(OLIVE, RANDOM, "/demo hi #ops")
    await handler.close_async()

    assert [m.text for m in rig.workspace.messages_in(RANDOM, OLIVE)] == [f"{OLIVE} said hi <#{OPS}|ops>"]
    assert rig.workspace.messages_in(RANDOM, DANA) == []


async def test_an_answer_in_channel_shows_everyone_the_command(rig):
    @rig.bolt.command("/demo")
    async def announce(ack):
        await ack("Done", response_type="in_channel")

    await rig.workspace.type(OLIVE, OPS, "/demo it")

    assert [(m.user, m.text) for m in rig.workspace.messages_in(OPS)] == [(OLIVE, "/demo it"), (BOT, "Done")]


async def test_a_late_ack_fails_the_command(rig):
    @rig.bolt.command("/demo")
    async def dawdle(ack):
        await asyncio.sleep(0.2)
        await ack("Too late")

    rig.workspace.transport.ack_seconds = 0.05
    with pytest.raises(NotAcknowledged, match="did not answer"):
        await rig.workspace.type(OLIVE, OPS, "/demo")

    assert [m.user for m in rig.workspace.messages_in(OPS, OLIVE)] == [SLACKBOT]
    assert rig.workspace.refusals[0][:2] == ("ack", "operation_timeout")


async def test_bad_blocks_in_an_ack_are_refused(rig):
    @rig.bolt.command("/demo")
    async def ramble(ack):
        await ack(blocks=[section("x" * 3001)])

    await rig.workspace.type(OLIVE, OPS, "/demo")

    assert rig.workspace.refusals[0][:2] == ("ack", "invalid_blocks")
    assert "invalid_blocks" in rig.workspace.messages_in(OPS, OLIVE)[0].words


async def test_slack_itself_answers_commands_that_cannot_run(rig):
    commands = rig.record(rig.bolt.command("/demo"))
    parent = await rig.client.chat_postMessage(channel=OLIVE, text="parent")

    await rig.workspace.type(OLIVE, OLIVE, "/nope")
    await rig.workspace.type(OLIVE, OLIVE, "/demo", parent["ts"])
    await rig.workspace.type(XAVIER, XAVIER, "/demo")

    _, unknown, threaded = rig.workspace.messages_in(OLIVE, OLIVE)
    assert "not a valid command" in unknown.text
    assert "not supported in threads" in threaded.text
    assert "not a valid command" in rig.workspace.messages_in(XAVIER, XAVIER)[0].text
    assert commands == []


async def test_a_mention_is_two_events_in_a_channel_and_one_in_a_direct_message(rig):
    messages, mentions = rig.record(rig.bolt.event("message")), rig.record(rig.bolt.event("app_mention"))

    for place in (OPS, OLIVE, RANDOM):
        await rig.workspace.type(OLIVE, place, "@watchbill hello")

    await eventually(lambda: len(messages) == 2)
    assert [body["event"]["channel_type"] for body in messages] == ["channel", "im"]
    assert [body["event"]["text"] for body in mentions] == [f"<@{BOT}> hello"]


async def test_only_subscribed_events_are_sent():
    async with running(manifest(events=["message.groups"])) as rig:
        messages = rig.record(rig.bolt.event("message"))
        await rig.workspace.type(OLIVE, OPS, "@watchbill public")
        await rig.workspace.open_home(OLIVE)
        await rig.workspace.type(OLIVE, LEADS, "private")

        assert [body["event"]["text"] for body in await eventually(lambda: messages)] == ["private"]


async def test_an_event_that_fails_is_retried_under_the_same_id(rig):
    attempts = []

    @rig.bolt.middleware
    async def fail_once(request, body):
        attempts.append((body["event_id"], request.headers.get("x-slack-retry-num")))
        return BoltResponse(status=500 if len(attempts) == 1 else 200)

    with pytest.raises(NotAcknowledged, match="500"):
        await rig.workspace.type(OLIVE, OPS, "hello")

    await eventually(lambda: len(attempts) == 2)
    assert attempts[1] == (attempts[0][0], ["1"])


async def test_the_bot_can_decline_retries(rig):
    attempts = []

    @rig.bolt.middleware
    async def fail(body):
        attempts.append(body["event"]["text"])
        return BoltResponse(status=500, headers={"x-slack-no-retry": "1"} if attempts[-1] == "once" else {})

    rig.workspace.transport.retry_delays = (0, 0, 0)
    for text in ("once", "again"):
        with pytest.raises(NotAcknowledged):
            await rig.workspace.type(OLIVE, OPS, text)

    await eventually(lambda: attempts.count("again") == 4)
    assert attempts.count("once") == 1


async def test_another_app_posts_with_its_bot_id(rig):
    messages = rig.record(rig.bolt.event("message"))
    rig.workspace.users["U000PAGER"] = User("U000PAGER", "pager", is_bot=True)
    rig.workspace.channels[OPS].members.add("U000PAGER")

    posted = await rig.workspace.post("U000PAGER", OPS, {"attachments": [{"title": "Disk full"}]})

    assert (await eventually(lambda: messages))[0]["event"]["bot_id"] == "B000PAGER"
    assert posted.words == "Disk full"


async def test_invite_and_kick_decide_where_the_bot_can_post(rig):
    await rig.workspace.type(OLIVE, RANDOM, "/invite @watchbill")
    assert (await rig.client.chat_postMessage(channel=RANDOM, text="hi"))["ok"]

    await rig.workspace.type(OLIVE, RANDOM, "/kick @watchbill")
    assert await error_of(rig.client.chat_postMessage(channel=RANDOM, text="hi")) == "not_in_channel"


async def test_people_cannot_write_where_they_have_no_place(rig):
    rig.workspace.users[EVE].deleted = True
    for user, place in ((GUS, OPS), (DANA, LEADS), (DANA, OLIVE), (EVE, OPS)):
        with pytest.raises(NotPossible):
            await rig.workspace.type(user, place, "hello")
