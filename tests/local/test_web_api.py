import pytest
from slack_sdk.errors import SlackApiError

from bot.local.cast import ADA, BOT, DANA, FINANCE, GUS, LEADS, OLIVE, OPS, RANDOM, TEAM, XAVIER
from tests.local.rig import (
    actions,
    button,
    entry,
    error_of,
    manifest,
    markdown,
    modal,
    option,
    running,
    section,
)


@pytest.mark.parametrize(
    ("blocks", "error"),
    [
        ([section("x")] * 51, "invalid_blocks"),
        ([section("")], "invalid_blocks"),
        ([section("x" * 3001)], "invalid_blocks"),
        ([section("x", colour="red")], "invalid_blocks"),
        ([section("x", block_id="a"), section("y", block_id="a")], "invalid_blocks"),
        ([{"type": "banner"}], "invalid_blocks"),
        ([actions()], "invalid_blocks"),
        ([actions({"type": "slider"})], "invalid_blocks"),
        ([actions(button("a"), button("b"))], "invalid_blocks"),
        ([actions(button("x" * 76))], "invalid_blocks"),
        ([actions({"type": "overflow", "options": [option(str(n)) for n in range(6)]})], "invalid_blocks"),
        ([entry("a", "static_select", options=[option("a")], initial_option=option("b"))], "invalid_blocks"),
        ([markdown("x" * 6001)] * 2, "msg_too_long"),
        ([markdown("x" * 11_000), section("x" * 3000)], "msg_blocks_too_long"),
        ([markdown("# Heading\n\ntext\n\n" * 26)], "invalid_blocks"),
        ([], "no_text"),
    ],
)
async def test_a_message_that_slack_would_refuse_is_refused(rig, blocks, error):
    body = {"channel": OPS, "blocks": blocks}

    assert await error_of(rig.client.api_call("chat.postMessage", json=body)) == error
    assert [refusal[:2] for refusal in rig.workspace.refusals] == [("chat.postMessage", error)]
    assert rig.workspace.messages_in(OPS) == []


async def test_a_message_at_the_limits_is_taken(rig):
    for blocks in ([section("x" * 3000)] * 50, [markdown("x" * 12_000)], [markdown("# H\n\ntext\n\n- more\n\n" * 25)]):
        await rig.client.chat_postMessage(channel=OPS, text="x", blocks=blocks)

    assert len(rig.workspace.messages_in(OPS)) == 3


@pytest.mark.parametrize(
    ("view", "error", "detail"),
    [
        (modal(title="x" * 25), "invalid_arguments", "view/title/text"),
        (modal(markdown("x")), "invalid_arguments", "'markdown' is not allowed"),
        (modal(*[section("x")] * 101), "invalid_arguments", "not 101"),
        ({k: v for k, v in modal(entry("a")).items() if k != "submit"}, "invalid_arguments", "needs submit"),
        (modal(*[section("x" * 3000)] * 90), "view_too_large", "bytes"),
    ],
)
async def test_a_modal_that_slack_would_refuse_is_refused(rig, view, error, detail):
    commands = rig.record(rig.bolt.command("/demo"))
    await rig.workspace.type(OLIVE, OPS, "/demo")

    assert await error_of(rig.client.views_open(trigger_id=commands[0]["trigger_id"], view=view)) == error
    assert detail in rig.workspace.refusals[0][2]


@pytest.mark.parametrize("block", [markdown("x"), entry("when", "datetimepicker")])
async def test_home_takes_neither_markdown_nor_a_datetimepicker(rig, block):
    view = {"type": "home", "blocks": [block]}
    assert await error_of(rig.client.views_publish(user_id=OLIVE, view=view)) == "invalid_arguments"


async def test_bad_destinations_are_named(rig):
    rig.workspace.channels[LEADS].members.remove(BOT)
    post = rig.client.chat_postMessage

    assert await error_of(post(channel=RANDOM, text="x")) == "not_in_channel"
    assert await error_of(post(channel=LEADS, text="x")) == "channel_not_found"
    assert await error_of(rig.client.conversations_info(channel=LEADS)) == "channel_not_found"
    assert await error_of(rig.client.conversations_history(channel=RANDOM)) == "not_in_channel"
    assert await error_of(rig.client.chat_postEphemeral(channel=OPS, user=GUS, text="x")) == "user_not_in_channel"
    rig.workspace.channels[OPS].is_archived = True
    assert await error_of(post(channel=OPS, text="x")) == "is_archived"


async def test_tokens_and_scopes_are_checked():
    async with running(manifest(scopes=["channels:read"])) as rig:
        assert await error_of(rig.client.auth_test(token="xoxb-wrong")) == "invalid_auth"
        assert await error_of(rig.client.auth_test(token=rig.workspace.app_token)) == "not_allowed_token_type"
        assert await error_of(rig.client.chat_postMessage(channel=OPS, text="x")) == "missing_scope"
        assert await error_of(rig.client.conversations_info(channel=LEADS)) == "missing_scope"
        assert (await rig.client.conversations_info(channel=OPS))["channel"]["name"] == "ops"


async def test_a_channel_takes_a_burst_and_then_one_post_a_second(rig):
    for _ in range(20):
        await rig.client.chat_postMessage(channel=OPS, text="x")
    with pytest.raises(SlackApiError) as caught:
        await rig.client.chat_postMessage(channel=OPS, text="x")

    assert (caught.value.response.status_code, caught.value.response.headers["Retry-After"]) == (429, "1")
    assert (await rig.client.chat_postMessage(channel=LEADS, text="x"))["ok"]
    rig.clock.now += 1
    assert (await rig.client.chat_postMessage(channel=OPS, text="x"))["ok"]


async def test_an_update_needs_the_real_channel_and_counts_bytes(rig):
    posted = await rig.client.chat_postMessage(channel=DANA, text="x")
    update = rig.client.chat_update

    assert await error_of(update(channel=DANA, ts=posted["ts"], text="y")) == "channel_not_found"
    assert await error_of(update(channel=posted["channel"], ts=posted["ts"], text="ä" * 2001)) == "msg_too_long"
    await rig.client.chat_delete(channel=posted["channel"], ts=posted["ts"])
    assert await error_of(update(channel=posted["channel"], ts=posted["ts"], text="y")) == "message_not_found"


async def test_history_pages_newest_first_and_leaves_out_replies_and_ephemerals(rig):
    stamps = [(await rig.client.chat_postMessage(channel=OPS, text=str(n)))["ts"] for n in range(6)]
    await rig.client.chat_postMessage(channel=OPS, text="reply", thread_ts=stamps[1])
    await rig.client.chat_postEphemeral(channel=OPS, user=OLIVE, text="psst")

    pages = await rig.client.conversations_history(channel=OPS, oldest=stamps[0], limit=2)
    thread = await rig.client.conversations_replies(channel=OPS, ts=stamps[1])

    assert [[m["text"] for m in page["messages"]] async for page in pages] == [["5", "4"], ["3", "2"], ["1"]]
    assert [(m["text"], m.get("reply_count")) for m in thread["messages"]] == [("1", 1), ("reply", None)]


async def test_metadata_is_read_back_only_on_request_and_markdown_never(rig):
    metadata = {"event_type": "delivery", "event_payload": {"id": 7}}
    await rig.client.chat_postMessage(channel=OPS, text="x", blocks=[markdown("x")], metadata=metadata)

    [plain] = (await rig.client.conversations_history(channel=OPS))["messages"]
    [full] = (await rig.client.conversations_history(channel=OPS, include_all_metadata=True))["messages"]

    assert (plain["metadata"], full["metadata"]) == ({"event_type": "delivery"}, metadata)
    assert full["blocks"][0]["type"] == "rich_text"


async def test_the_directory_tells_kinds_of_people_apart(rig):
    ada, gus, xavier = [(await rig.client.users_info(user=user))["user"] for user in (ADA, GUS, XAVIER)]
    of_gus = await rig.client.users_conversations(user=GUS, types="public_channel,private_channel")

    assert (ada["is_admin"], gus["is_restricted"], xavier["team_id"] == TEAM) == (True, True, False)
    assert [(c["name"], c["is_ext_shared"]) for c in of_gus["channels"]] == [("general", False), ("approvals", True)]
    assert DANA in (await rig.client.usergroups_users_list(usergroup=FINANCE))["users"]


async def test_a_file_is_shared_in_a_thread(rig):
    parent = await rig.client.chat_postMessage(channel=OPS, text="Result")

    await rig.client.files_upload_v2(channel=OPS, thread_ts=parent["ts"], filename="all.md", content="ä" * 700_000)

    shared = rig.workspace.messages_in(OPS)[-1]
    assert (shared.thread_ts, shared.files[0].name, shared.files[0].content) == (parent["ts"], "all.md", "ä" * 700_000)


@pytest.mark.parametrize(
    ("body", "pings"),
    [
        ({"text": f"<@{DANA}> <!subteam^{FINANCE}|@finance> <!here>"}, {DANA, FINANCE, "here"}),
        ({"text": "&lt;!channel&gt; @here"}, set()),
        ({"text": "@here", "link_names": True}, {"here"}),
        ({"blocks": [section("@everyone, write to a@here.com")]}, {"everyone"}),
        ({"blocks": [{"type": "section", "text": {"type": "mrkdwn", "text": "@here", "verbatim": True}}]}, set()),
        ({"blocks": [markdown(f"`<@{DANA}>` @channel")]}, {DANA, "channel"}),
        ({"blocks": [actions(button("<!here>"))]}, set()),
    ],
)
async def test_pings_assume_the_worst(rig, body, pings):
    await rig.client.chat_postMessage(channel=OPS, **{"text": "x", **body})

    assert rig.workspace.messages_in(OPS)[0].pings == pings


async def test_a_method_is_held_to_the_rate_of_its_tier(rig):
    for _ in range(40):
        await rig.client.usergroups_list()
    with pytest.raises(SlackApiError) as caught:
        await rig.client.usergroups_list()

    assert (caught.value.response.status_code, caught.value.response.headers["Retry-After"]) == (429, "3")
    assert (await rig.client.users_list())["ok"]
    rig.clock.now += 3
    assert (await rig.client.usergroups_list())["ok"]


async def test_an_ephemeral_shows_only_in_a_thread_that_exists(rig):
    parent = (await rig.client.chat_postMessage(channel=OPS, text="parent"))["ts"]

    await rig.client.chat_postEphemeral(channel=OPS, user=OLIVE, thread_ts=parent, text="too soon")
    await rig.client.chat_postMessage(channel=OPS, thread_ts=parent, text="reply")
    await rig.client.chat_postEphemeral(channel=OPS, user=OLIVE, thread_ts=parent, text="psst")

    assert [message.text for message in rig.workspace.messages_in(OPS, OLIVE)] == ["parent", "reply", "psst"]
    assert [refusal[1] for refusal in rig.workspace.refusals] == ["not_shown"]
