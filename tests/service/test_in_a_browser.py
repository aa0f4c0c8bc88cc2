import re

import aiohttp
from playwright.async_api import expect

from tests.browser import page  # noqa: F401
from tests.service.process import serving


async def test_a_newcomer_gets_from_a_command_to_an_approved_result(tmp_path, page):  # noqa: F811
    async def type_line(line):
        await page.get_by_role("textbox", name=re.compile("^Message")).fill(line)
        await page.keyboard.press("Enter")

    def message(text):
        return page.get_by_role("article").filter(has_text=text).last

    async with serving(tmp_path, link=r"http://\S+token=\S+") as (_, link):
        await page.goto(link)
        await type_line("/routine new alerts on webhook to #ops approved by @dana: say {{ payload.host }} is down")
        await page.get_by_role("button", name="Resume").click()
        await expect(page.get_by_role("button", name="Pause")).to_be_visible()

        url, secret = re.search(r"curl (\S+) -H 'Authorization: (.*?)'", await message("curl").inner_text()).groups()
        async with aiohttp.request("POST", url, json={"host": "db1"}, headers={"Authorization": secret}) as answer:
            assert answer.status == 200

        await page.get_by_role("button", name="Waiting for Dana").click()
        await message("db1 is down").get_by_role("button", name="Approve").click()
        await expect(message("db1 is down")).to_contain_text("Approved by @dana")

        await page.get_by_role("navigation").get_by_text("ops", exact=True).click()
        await expect(message("db1 is down")).to_contain_text("alerts · run 1 · approved by @dana")
        await type_line("/routine history")
        await expect(message("History")).to_contain_text(re.compile(r"done\s+alerts, run 1"))
