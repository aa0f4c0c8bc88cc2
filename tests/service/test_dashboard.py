import re

import pytest
from playwright.async_api import expect

from tests.browser import page as browser_page  # noqa: F401
from tests.service.test_data import exposing, report


@pytest.fixture
def page(browser_page):  # noqa: F811
    return browser_page


async def visit(page, bot, routine, mark="#"):
    return await page.goto(f"{bot.url}/dashboards/{routine['handle']}{mark}token={routine['data_token']}")


async def refresh(page):
    async with page.expect_response(re.compile("/history")) as answer:
        await page.clock.fast_forward(16_000)
    return (await answer.value).status


@pytest.mark.parametrize("mark", ["#", "?"])
async def test_the_token_leaves_the_address_and_outlives_a_reload(bot, page, mark):
    routine = await exposing(bot, "Отчёт")
    await report(bot, routine, {"open": 5})
    asked = []
    page.on("request", lambda request: asked.append(request.url))
    answer = await visit(page, bot, routine, mark)
    assert "default-src 'none'" in answer.headers["content-security-policy"]
    await expect(page.get_by_role("heading", name="Отчёт")).to_be_visible()
    assert "token" not in page.url
    await page.reload()
    await expect(page.get_by_role("listitem")).to_contain_text("5First reading")
    await expect(page.locator(".series circle")).to_be_visible()
    assert all(url.startswith(bot.url) and routine["data_token"] not in url for url in asked[1:])


async def test_it_asks_for_a_missing_or_wrong_token(bot, page):
    routine = await exposing(bot)
    await page.goto(f"{bot.url}/dashboards/numbers")
    for wrong in ("wrong", "ошибка"):
        await page.get_by_label("Data token").fill(wrong)
        await page.keyboard.press("Enter")
        await expect(page.get_by_label("Data token")).to_be_empty()
        await expect(page.get_by_role("alert")).to_contain_text("does not open")
    await page.get_by_label("Data token").fill(f"{page.url}#token={routine['data_token']}")
    await page.keyboard.press("Enter")
    await expect(page.get_by_text("No result yet")).to_be_visible()


async def test_it_refreshes_by_itself_and_rides_out_an_outage(bot, page):
    routine = await exposing(bot)
    await report(bot, routine, {"open": 4})
    await page.clock.install()
    await visit(page, bot, routine)
    await expect(page.get_by_role("status")).to_have_text("Live")

    await page.route("**/data/**", lambda route: route.abort())
    await page.clock.fast_forward(16_000)
    await expect(page.get_by_role("status")).to_contain_text("Cannot reach")
    await expect(page.locator(".figure")).to_be_visible()
    await page.unroute("**/data/**")
    assert await refresh(page) == 304
    await expect(page.get_by_role("status")).to_have_text("Live")

    await report(bot, routine, {"open": 5})
    assert await refresh(page) == 200
    await expect(page.get_by_role("listitem")).to_contain_text("5▲ 1 (25%)")


async def test_the_chart_has_panels_gaps_toggles_and_a_read_out(bot, page):
    routine = await exposing(bot)
    for open_now, revenue in ((3, 90_000), (None, 95_000), (5, 99_000)):
        await report(bot, routine, {"open": open_now, "revenue": revenue})
        await bot.wait(3600)
    await visit(page, bot, routine)
    await expect(page.locator(".panel")).to_have_count(2)
    assert "L" not in await page.locator(".series path").first.get_attribute("d")

    plot, readout = page.get_by_role("application"), page.locator("#readout")
    await plot.hover(position={"x": 60, "y": 60})
    await expect(readout).to_contain_text("Open 3Revenue 90,000")
    await plot.press("End")
    await plot.press("ArrowLeft")
    await expect(readout).to_contain_text("Open noneRevenue 95,000")

    await page.get_by_role("button", name="Revenue").press("Enter")
    await expect(page.get_by_role("button", name="Revenue", pressed=False)).to_be_focused()
    await expect(page.locator(".panel")).to_have_count(1)
    await page.get_by_role("button", name="Open").click()
    await expect(plot).to_contain_text("Choose a series")


async def test_any_result_is_drawn_as_text_and_fits_a_phone(bot, page):
    markup = "<img src=x><b>bold</b>"
    routine = await exposing(bot)
    await page.set_viewport_size({"width": 360, "height": 700})
    await visit(page, bot, routine)
    for result, words in (
        (f"# Title\n{markup} {'x' * 300}", f"# Title {markup}"),
        ({markup: 1, "y" * 300: 1e99, "tiny": 5e-324, "below": -2, "zero": 0}, markup),
        ([{"name": markup, "constructor": 1}, {"name": "b", "tags": ["x"], "deep": {"a": {"b": 2}}}], markup),
        ({"eu": {"up": True}, "us": {"up": False}}, "EuYesUsNo"),
        ({"id": 12345678901234567890, "year": 2027, "none": {}}, "12345678901234567890Year2027"),
        ([[1, "a"], [], [None]], "1a"),
        ([{}, {}], "2 rows"),
        ([{"n": number} for number in range(120)], "Show more (70 left)"),
    ):
        await report(bot, routine, result)
        await page.reload()
        await expect(page.locator("#result")).to_contain_text(words)
        assert await page.locator("main img, main b").count() == 0
        assert not re.search("NaN|Infinity|undefined|native code", await page.locator("main").inner_html())
        assert await page.evaluate("document.documentElement.scrollWidth") == 360
    await page.get_by_role("button", name="Show more").click()
    await expect(page.locator("tbody tr")).to_have_count(100)


async def test_a_page_of_another_origin_can_read_the_endpoint(bot, page, slack):
    routine = await exposing(bot)
    await report(bot, routine, {"open": 5})
    await page.goto(slack.url.removesuffix("/local") + "/elsewhere")
    script = """async ([url, token]) => {
        const get = (headers) => fetch(url, { headers: { Authorization: `Bearer ${token}`, ...headers } });
        const first = await get();
        const again = await get({ "If-None-Match": first.headers.get("ETag") });
        return [(await first.json()).data, again.status, (await get({ Authorization: "no" })).status];
    }"""
    assert await page.evaluate(script, [f"{bot.url}/data/numbers", routine["data_token"]]) == [{"open": 5}, 304, 401]
