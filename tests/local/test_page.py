import re
from datetime import UTC, datetime

from playwright.async_api import expect

from bot.local.cast import APPROVALS, DANA, ENG, EVE, GENERAL, OLIVE, OPS
from tests.browser import page  # noqa: F401
from tests.local.rig import actions, button, entry, eventually, markdown, modal, plain, running, section


async def test_a_person_fills_in_a_form_and_a_colleague_approves(rig, page):  # noqa: F811
    def form(hint):
        live = {"trigger_actions_on": ["on_character_entered"]}
        name = entry("name", block={"dispatch_action": True, "hint": plain(hint)}, dispatch_action_config=live)
        return modal(name, entry("approvers", "multi_users_select"), entry("when", "datetimepicker"))

    @rig.bolt.command("/demo")
    async def open_form(ack, body, client):
        await ack()
        await client.views_open(trigger_id=body["trigger_id"], view=form("Type a name"))

    @rig.bolt.action("value")
    async def read_back(ack, body, action, client):
        await ack()
        await client.views_update(view_id=body["view"]["id"], view=form(f"Read as {action['value']}"))

    submissions, clicks = rig.record(rig.bolt.view("form")), rig.record(rig.bolt.action("go"))

    await page.goto(rig.workspace.link)
    await page.get_by_role("button", name="/demo hello #ops").click()
    await page.keyboard.press("Enter")
    assert "token" not in page.url

    dialog = page.get_by_role("dialog", name="Form")
    await dialog.get_by_label("Name").press_sequentially("stand")
    await page.keyboard.press("ArrowLeft")
    await expect(dialog).to_contain_text("Read as stand")
    await page.keyboard.type("-")
    await dialog.get_by_role("button", name="Save").click()
    await expect(dialog.get_by_role("alert")).to_have_count(2)
    await dialog.get_by_label("Approvers").select_option(DANA)
    await dialog.get_by_label("When").fill("2030-07-01T12:00")
    await dialog.get_by_role("button", name="Save").click()
    await expect(dialog).to_be_hidden()

    values = {key: block["value"] for key, block in submissions[0]["view"]["state"]["values"].items()}
    assert values["name"]["value"] == "stan-d"
    assert values["approvers"]["selected_users"] == [DANA]
    assert values["when"]["selected_date_time"] == datetime(2030, 7, 1, 9, tzinfo=UTC).timestamp()

    confirm = {"title": plain("Sure?"), "text": plain("No undo."), "confirm": plain("Yes"), "deny": plain("No")}
    blocks = [section(f"<@{DANA}> by <!date^1909126800^{{time}}|?>"), actions(button("Approve", confirm=confirm))]
    await rig.client.chat_postMessage(channel=APPROVALS, text="Approve?", blocks=blocks)
    await page.get_by_role("button", name="Waiting for Dana").click()
    await expect(page.get_by_role("article")).to_contain_text("@dana by 2:30 PM")
    for answer in ("No", "Yes"):
        await page.get_by_role("button", name="Approve").click()
        await page.get_by_role("alertdialog").get_by_role("button", name=answer).click()
    assert [click["user"]["id"] for click in await eventually(lambda: clicks)] == [DANA]


async def test_text_stays_text_and_the_page_outlives_a_restart(tmp_path, page):  # noqa: F811
    hostile = "<img src=x onerror=alert(1)> <javascript:alert(1)|a> [b](javascript:alert(1)) <script>alert(1)</script>"
    async with running(state_file=tmp_path / "state") as rig:
        rig.record(rig.bolt.event("message"))
        await rig.client.chat_postMessage(channel=GENERAL, text="x", blocks=[section(hostile), markdown(hostile)])
        await page.goto(rig.workspace.link)
        await expect(page.get_by_role("article")).to_contain_text("<script>alert(1)</script>")
        await expect(page.locator(".blocks :is(a, img, script)")).to_have_count(0)

        await page.get_by_role("textbox", name="Message #general").press_sequentially("see #o")
        await page.keyboard.press("Enter")
        await page.keyboard.press("Enter")
        await expect(page.get_by_role("article")).to_have_count(2)
        assert rig.workspace.messages_in(GENERAL)[-1].text == f"see <#{OPS}|ops>"
    await expect(page.get_by_role("status")).to_contain_text("not running")

    async with running(state_file=tmp_path / "state", port=rig.port) as rig:
        await rig.client.chat_postMessage(channel=GENERAL, text="Back again")
        await expect(page.get_by_role("article")).to_have_count(3)
        await expect(page.get_by_role("status")).to_be_empty()


async def test_a_long_form_keeps_its_errors_in_sight_through_a_live_update(rig, page):  # noqa: F811
    def form(*extra):
        live = {"trigger_actions_on": ["on_character_entered"]}
        filler = [entry(f"note{n}", block={"optional": True}) for n in range(15)]
        when = entry("when", block={"dispatch_action": True}, dispatch_action_config=live)
        return modal(*extra, *filler, when, entry("count", "number_input", is_decimal_allowed=False))

    @rig.bolt.action("value")
    async def read_back(ack, body, action, client):
        await ack()
        await client.views_update(view_id=body["view"]["id"], view=form(section(f"Read as {action['value']}")))

    commands, submissions = rig.record(rig.bolt.command("/demo")), rig.record(rig.bolt.view("form"))
    await rig.workspace.type(OLIVE, GENERAL, "/demo")
    await rig.client.views_open(trigger_id=commands[0]["trigger_id"], view=form())
    await page.goto(rig.workspace.link)

    await page.get_by_role("button", name="Save").click()
    await expect(page.get_by_role("alert").first).to_be_in_viewport()
    await expect(page.get_by_label("When")).to_be_focused()
    await page.keyboard.type("daily")
    await expect(page.get_by_role("dialog")).to_contain_text("Read as daily")
    await expect(page.get_by_label("When")).to_be_focused()
    await expect(page.get_by_role("alert")).to_have_count(1)

    await page.keyboard.press("Tab")
    await page.keyboard.type("3")
    await page.keyboard.press("Control+Enter")
    values = (await eventually(lambda: submissions))[0]["view"]["state"]["values"]
    assert [values[key]["value"]["value"] for key in ("when", "count")] == ["daily", "3"]


async def test_what_is_new_is_marked_and_a_mention_leads_to_its_thread(rig, page):  # noqa: F811
    rig.record(rig.bolt.event("message"))
    emoji = ":double_vertical_bar: :fast_forward: :clock3: :raising_hand: :pencil2: :wastebasket: :octagonal_sign:"
    parent = await rig.client.chat_postMessage(channel=OPS, text=f"Result {emoji}")
    await rig.workspace.type(EVE, OPS, "Over to @dana", parent["ts"])
    await page.goto(rig.workspace.link)

    await page.get_by_role("link", name="ops unread").click()
    await expect(page.get_by_text("New", exact=True)).to_be_visible()
    await expect(page.get_by_role("button", name="1 reply 1 new")).to_be_visible()
    await expect(page.locator("article .text")).to_have_text(re.compile("^Result [^:]+$"))

    await page.get_by_role("textbox", name="Message #ops").fill("Olive's draft")
    await page.get_by_role("button", name="Waiting for Dana").click()
    await expect(page.get_by_role("complementary", name="Thread")).to_contain_text("Over to @dana")
    await expect(page.get_by_role("textbox", name="Message #ops")).to_have_value("")


async def test_a_narrow_window_works_from_the_keyboard(rig, page):  # noqa: F811
    rig.record(rig.bolt.event("message"))
    await page.set_viewport_size({"width": 390, "height": 700})
    await page.goto(rig.workspace.link)

    await page.get_by_role("button", name="Conversations").press("Enter")
    await expect(page.get_by_role("link", name="general")).to_be_focused()
    await page.keyboard.press("Escape")
    await expect(page.get_by_role("navigation")).to_be_hidden()
    for name in ("ops", "eng"):
        await page.keyboard.press("Alt+ArrowDown")
        await expect(page.get_by_role("heading", level=1)).to_have_text(name)
    await page.get_by_role("heading", level=1).click()
    await page.keyboard.type("hello\n")

    assert [message.text for message in await eventually(lambda: rig.workspace.messages_in(ENG))] == ["hello"]


async def test_typing_goes_back_to_the_message_box_when_a_form_is_dismissed(rig, page):  # noqa: F811
    commands = rig.record(rig.bolt.command("/demo"))
    await page.goto(rig.workspace.link)
    await page.get_by_role("textbox").press_sequentially("/demo one\n")
    await eventually(lambda: commands)
    await rig.client.views_open(trigger_id=commands[0]["trigger_id"], view=modal(entry("name")))
    await expect(page.get_by_label("Name")).to_be_focused()

    await page.keyboard.press("Escape")
    await page.keyboard.type("/demo two\n")

    await eventually(lambda: len(commands) == 2)
    assert (commands[1]["text"], rig.workspace.modal(OLIVE)) == ("two", None)


async def test_there_is_no_home_tab_unless_the_manifest_asks_for_one(page):  # noqa: F811
    async with running({"features": {"app_home": {"home_tab_enabled": False}}}) as rig:
        await page.goto(rig.workspace.link + "#home")

        await expect(page.get_by_role("textbox", name="Message Watchbill")).to_be_focused()
        assert await page.get_by_role("tab").count() == 0
