import copy

import pytest
from slack_sdk.webhook.async_client import AsyncWebhookClient

from bot.local.cast import DANA, EVE, LEADS, OLIVE, OPS
from bot.local.workspace import NotAcknowledged, NotPossible
from tests.local.rig import actions, button, entry, error_of, markdown, modal, option, plain, section


@pytest.fixture
def run_command(rig):
    commands = rig.record(rig.bolt.command("/demo"))

    async def run():
        await rig.workspace.type(OLIVE, OPS, "/demo")
        return commands[-1]

    return run


@pytest.fixture
def show(rig, run_command):
    async def open_modal(view):
        await rig.client.views_open(trigger_id=(await run_command())["trigger_id"], view=view)
        return rig.workspace.modal(OLIVE)

    return open_modal


async def test_a_stale_button_still_reaches_the_bot_and_replaces_the_live_message(rig):
    clicks = rig.record(rig.bolt.action("go"))
    await rig.client.chat_postMessage(channel=OPS, text="Ship?", blocks=[actions(button("Approve", value="7"))])
    [live] = rig.workspace.messages_in(OPS)
    stale = copy.deepcopy(live)
    await rig.client.chat_update(channel=OPS, ts=live.ts, text="Settled")
    assert live.buttons == []

    await rig.workspace.press(DANA, stale, "Approve")
    await AsyncWebhookClient(clicks[0]["response_url"]).send(text="Replaced", replace_original=True)

    assert (clicks[0]["user"]["id"], clicks[0]["actions"][0]["value"]) == (DANA, "7")
    assert live.text == "Replaced"


async def test_a_click_on_an_ephemeral_carries_no_message_but_can_delete_it(rig):
    clicks = rig.record(rig.bolt.action("more"))
    menu = {"type": "overflow", "action_id": "more", "options": [option("dismiss")]}
    await rig.client.chat_postEphemeral(channel=OPS, user=OLIVE, text="psst", blocks=[section("psst", accessory=menu)])

    await rig.workspace.press(OLIVE, rig.workspace.messages_in(OPS, OLIVE)[0], "Dismiss")
    await AsyncWebhookClient(clicks[0]["response_url"]).send(delete_original=True)

    assert clicks[0]["actions"][0]["selected_option"]["value"] == "dismiss"
    assert "message" not in clicks[0]
    assert rig.workspace.messages_in(OPS, OLIVE) == []


async def test_nobody_presses_what_they_cannot_see(rig):
    await rig.client.chat_postMessage(channel=LEADS, text="Ship?", blocks=[actions(button("Approve"))])
    [message] = rig.workspace.messages_in(LEADS)

    with pytest.raises(NotPossible, match="cannot see"):
        await rig.workspace.press(EVE, message, "Approve")
    with pytest.raises(NotPossible, match="Approve"):
        await rig.workspace.press(OLIVE, message, "Reject")


async def test_a_shortcut_names_its_message(rig):
    uses = rig.record(rig.bolt.shortcut("follow_up"))
    await rig.client.chat_postMessage(channel=OPS, text="Remember me")

    await rig.workspace.use_shortcut(OLIVE, rig.workspace.messages_in(OPS)[0], "Follow up")

    assert uses[0]["message"]["text"] == "Remember me"


async def test_a_response_url_works_five_times_for_half_an_hour(rig, run_command):
    busy, idle = [AsyncWebhookClient((await run_command())["response_url"]) for _ in range(2)]

    assert [(await busy.send(text="hi")).body for _ in range(6)] == ["ok"] * 5 + ["used_url"]
    assert (await idle.send(blocks=[markdown("hi")])).body == "invalid_blocks"
    rig.clock.now += 1801
    assert (await idle.send(text="hi")).body == "expired_url"
    assert [method for method, _, _ in rig.workspace.refusals] == ["response_url"] * 3


async def test_a_trigger_works_once_for_three_seconds(rig, run_command):
    used, late = [(await run_command())["trigger_id"] for _ in range(2)]
    await rig.client.views_open(trigger_id=used, view=modal())

    assert await error_of(rig.client.views_open(trigger_id=used, view=modal())) == "exchanged_trigger_id"
    rig.clock.now += 3.1
    assert await error_of(rig.client.views_open(trigger_id=late, view=modal())) == "expired_trigger_id"


async def test_a_stack_holds_three_views(rig, show):
    clicks = rig.record(rig.bolt.action("go"))

    async def push(title):
        await rig.workspace.press(OLIVE, rig.workspace.modal(OLIVE), "More")
        view = modal(actions(button("More")), title=title)
        await rig.client.views_push(trigger_id=clicks[-1]["trigger_id"], view=view)

    await show(modal(actions(button("More"))))
    await push("Second")
    await push("Third")

    assert await error_of(push("Fourth")) == "push_limit_reached"
    await rig.workspace.close_modal(OLIVE)
    assert rig.workspace.modal(OLIVE).title == "Second"


async def test_a_submission_reports_each_kind_of_input(rig, show):
    submissions = rig.record(rig.bolt.view("form"))
    colours = [option("red"), option("blue")]
    await show(
        modal(
            entry("name"),
            entry("colour", "static_select", options=colours, initial_option=colours[1]),
            entry("ticks", "checkboxes", options=colours),
            entry("who", "multi_users_select"),
            entry("where", "conversations_select", default_to_current_conversation=True),
            entry("when", "datetimepicker"),
            entry("note", block={"optional": True}),
        )
    )

    await rig.workspace.fill(OLIVE, {"name": "a < b", "ticks": ["red"], "who": [DANA], "when": "1800000000"})

    assert await rig.workspace.submit(OLIVE) == {}
    assert {key: block["value"] for key, block in submissions[0]["view"]["state"]["values"].items()} == {
        "name": {"type": "plain_text_input", "value": "a < b"},
        "colour": {"type": "static_select", "selected_option": colours[1]},
        "ticks": {"type": "checkboxes", "selected_options": [colours[0]]},
        "who": {"type": "multi_users_select", "selected_users": [DANA]},
        "where": {"type": "conversations_select", "selected_conversation": OPS},
        "when": {"type": "datetimepicker", "selected_date_time": 1800000000},
        "note": {"type": "plain_text_input", "value": None},
    }
    assert rig.workspace.modal(OLIVE) is None


async def test_the_client_stops_a_form_that_breaks_its_own_rules(rig, show):
    submissions = rig.record(rig.bolt.view("form"))
    count = entry("count", "number_input", is_decimal_allowed=False, max_value="5")
    await show(modal(entry("name"), entry("code", max_length=3), count))

    await rig.workspace.fill(OLIVE, {"code": "four", "count": "6"})

    assert set(await rig.workspace.submit(OLIVE)) == {"name", "code", "count"}
    assert submissions == []


async def test_errors_must_name_an_input(rig, show):
    @rig.bolt.view("form")
    async def refuse(ack, view):
        await ack(response_action="errors", errors={view["state"]["values"]["name"]["value"]["value"]: "Taken"})

    view = await show(modal(entry("name", initial_value="name"), section("hello", block_id="intro")))
    assert await rig.workspace.submit(OLIVE) == {"name": "Taken"}
    assert view.values == {"name": "name"}

    await rig.workspace.fill(OLIVE, {"name": "intro"})
    with pytest.raises(NotAcknowledged, match="intro"):
        await rig.workspace.submit(OLIVE)


@pytest.mark.parametrize(("action", "titles"), [("update", ["Next"]), ("push", ["Next", "Form"]), ("clear", [])])
async def test_a_response_action_changes_the_stack(rig, show, action, titles):
    @rig.bolt.view("form")
    async def answer(ack):
        await ack(response_action=action, view=None if action == "clear" else modal(title="Next"))

    await show(modal())
    await rig.workspace.submit(OLIVE)

    seen = []
    while view := rig.workspace.modal(OLIVE):
        seen.append(view.title)
        await rig.workspace.close_modal(OLIVE)
    assert seen == titles


async def test_an_update_keeps_what_was_typed_under_unchanged_ids(rig, show):
    changes = rig.record(rig.bolt.action("value"))
    view = await show(modal(entry("live", block={"dispatch_action": True}), entry("quiet")))
    first_hash = view.hash
    await rig.workspace.fill(OLIVE, {"live": "typed", "quiet": "lost"})

    fresh = modal(entry("live", initial_value="ignored"), entry("renamed", initial_value="shown"))
    await rig.client.views_update(view_id=view.id, hash=first_hash, view=fresh)

    assert [change["actions"][0]["value"] for change in changes] == ["typed"]
    assert view.values == {"live": "typed", "renamed": "shown"}
    assert await error_of(rig.client.views_update(view_id=view.id, hash=first_hash, view=fresh)) == "hash_conflict"


async def test_closing_tells_the_bot_only_if_it_asked(rig, show):
    closings = rig.record(rig.bolt.view_closed("form"))
    for notify in (False, True):
        await show(modal(title=str(notify), notify_on_close=notify))
        await rig.workspace.close_modal(OLIVE)

    assert [body["view"]["title"] for body in closings] == [plain("True")]


async def test_home_is_published_per_person_and_its_menus_dispatch(rig):
    choices = rig.record(rig.bolt.action("page"))
    menu = {"type": "static_select", "action_id": "page", "options": [option("ledger")]}
    await rig.client.views_publish(user_id=OLIVE, view={"type": "home", "blocks": [actions(menu)]})

    await rig.workspace.choose(OLIVE, rig.workspace.home(OLIVE), "page", "ledger")

    assert rig.workspace.home(DANA) is None
    assert choices[0]["view"]["type"] == "home"
    assert "response_url" not in choices[0]
