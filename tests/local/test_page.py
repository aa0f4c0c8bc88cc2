import asyncio
from datetime import UTC, datetime

from playwright.async_api import expect

from bot.local.cast import APPROVALS, DANA, GENERAL, OPS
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
        stopping = asyncio.get_running_loop().time()
    assert asyncio.get_running_loop().time() - stopping < 2
    await expect(page.get_by_role("status")).to_contain_text("not running")

    async with running(state_file=tmp_path / "state", port=rig.port) as rig:
        await rig.client.chat_postMessage(channel=GENERAL, text="Back again")
        await expect(page.get_by_role("article")).to_have_count(3)
        await expect(page.get_by_role("status")).to_be_empty()
