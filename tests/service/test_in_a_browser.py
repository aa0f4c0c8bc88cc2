import re

import aiohttp
from playwright.async_api import expect

from tests.browser import page  # noqa: F401
from tests.scripted import says
from tests.service.missions import judges
from tests.service.process import serving


async def type_line(page, line):  # noqa: F811
    await page.get_by_role("textbox", name=re.compile("^Message")).fill(line)
    await page.keyboard.press("Enter")


def message(page, text):  # noqa: F811
    return page.get_by_role("article").filter(has_text=text).last


async def test_a_newcomer_gets_from_a_command_to_an_approved_result(tmp_path, page):  # noqa: F811
    async with serving(tmp_path, link=r"http://\S+token=\S+") as (_, link):
        await page.goto(link)
        await type_line(
            page, "/routine new alerts on webhook to #ops approved by @dana: say {{ payload.host }} is down"
        )
        await page.get_by_role("button", name="Resume").click()
        await expect(page.get_by_role("button", name="Pause")).to_be_visible()

        url, secret = re.search(
            r"curl (\S+) -H 'Authorization: (.*?)'", await message(page, "curl").inner_text()
        ).groups()
        async with aiohttp.request("POST", url, json={"host": "db1"}, headers={"Authorization": secret}) as answer:
            assert answer.status == 200

        await page.get_by_role("button", name="Waiting for Dana").click()
        await message(page, "db1 is down").get_by_role("button", name="Approve").click()
        await expect(message(page, "db1 is down")).to_contain_text("Approved by @dana")

        await page.get_by_role("navigation").get_by_text("ops", exact=True).click()
        await expect(message(page, "db1 is down")).to_contain_text("alerts · run 1 · approved by @dana")
        await type_line(page, "/routine history")
        await expect(message(page, "History")).to_contain_text(re.compile(r"done\s+alerts, run 1"))


async def test_a_ticket_goes_from_the_picker_to_review_with_the_right_receipts(tmp_path, page, model):  # noqa: F811
    model.script = [
        says("1. Reword the banner\n2. Check the totals"),
        says("Reworded it."),
        says("I found nothing to mend."),
    ]
    judges(model, False)
    settings = {"watchbill_model": "scripted", "watchbill_model_url": model.url}
    async with serving(tmp_path, link=r"http://\S+token=\S+", **settings) as (_, link):
        await page.goto(link)
        await type_line(page, "/ticket new Fix the banner's wording")
        card, form = page.get_by_role("article").filter(has_text="unassigned").first, page.get_by_role("dialog")
        await card.get_by_role("button", name="Start").click()
        await form.get_by_label("Both").check()
        await form.get_by_label("Approve the plan").check()
        await form.get_by_role("checkbox", name=re.compile("^Review")).check()
        await form.get_by_role("button", name="Start").click()

        await expect(card).to_contain_text("held at Approve the plan", timeout=30_000)
        await card.get_by_role("button", name=re.compile("repl")).click()
        await expect(message(page, "is held at")).to_contain_text("Reword the banner")
        await message(page, "is held at").get_by_role("button", name="Approve").click()

        await expect(message(page, "failed the check of Review")).to_contain_text("The totals are missing.")
        await message(page, "failed the check of Review").get_by_role("button", name="Skip").click()
        await form.get_by_label("Reason").fill("The banner has no totals")
        await form.get_by_role("button", name="Skip").click()

        await expect(card).to_contain_text(re.compile(r"wording\s*Review"))
        await card.get_by_role("button", name="Read the receipts").click()
        levels = r"Write a plan\s+reported.*Approved by @olive.*the work\s+reported.*Review\s+reported, skipped"
        await expect(message(page, "Receipts of T-1")).to_contain_text(re.compile(levels, re.DOTALL))
