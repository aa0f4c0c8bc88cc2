# ruff: noqa: F811
import asyncio
from dataclasses import replace

import aiohttp
import pytest
from playwright.async_api import expect

from bot.local.cast import DANA, OLIVE, OPS
from bot.mail import links
from store import approvals
from store.durations import DAY
from tests.browser import page  # noqa: F401
from tests.scripted import Site, calls, says
from tests.service.mailbox import PAT, SAM, bot, mailbox  # noqa: F401
from tests.service.rig import eventually


async def visit(link, method="GET", **fields):
    async with aiohttp.request(method, link, data=fields or None) as answer:
        return answer.status, await answer.text()


async def decide(link, decision, **fields):
    return await visit(link, "POST", decision=decision, **fields)


async def held(bot, mailbox, text="Refund order 42", **rule):
    await bot.routine("refund", text, approval={"approvers": PAT, **rule})
    return await bot.run("refund"), (await mailbox.gets("needs your approval")).link


async def status(bot, run):
    return (await bot.api("GET", f"/runs/{run['id']}"))["status"]


async def test_opening_decides_nothing_and_the_link_works_once_even_after_a_restart(bot, mailbox, caplog):
    caplog.set_level("INFO", "bot")
    caplog.set_level("INFO", "aiohttp")
    run, link = await held(bot, mailbox)
    assert "Refund order 42" in mailbox.mails[0].html and "send this to #ops" in mailbox.mails[0].text
    await bot.restart(after=DAY)
    link = bot.url + link[link.index(links.PATH) :]

    for method, query in (("HEAD", ""), ("GET", ""), ("GET", "?decision=approve"), ("GET", "?edit=1")):
        assert (await visit(link + query, method))[0] == 200
    assert (await visit(link, "POST"))[0] == 422 and await status(bot, run) == "waiting"
    answers = await asyncio.gather(*(decide(link, "approve") for _ in range(3)))
    assert sorted(code for code, _ in answers) == [200, 409, 409] and (await decide(link, "reject"))[0] == 409

    assert (await bot.delivered(run["id"]))["status"] == "done"
    (result,) = bot.find("Refund order 42")
    assert f"approved by {PAT}" in result.words
    for query in ("", "?edit=1"):
        _, text = await visit(link + query)
        assert "Approved by you" in text and "order 42" not in text and "<form" not in text
    assert link[-40:] not in caplog.text


async def test_every_page_is_kept_private_and_a_bad_link_is_a_plain_404(bot, mailbox):
    run, link = await held(bot, mailbox)
    desk = bot.service.desk
    approval = await desk.database.read(approvals.get, 1)
    bad = [
        *(link[:-1], link + "A", link + "/x", link + ".", link[:-9] + link[-9:].swapcase()),
        *(bot.url + links.PATH + token for token in ("", "1", "é", "A" * 90)),
        links.link_for(desk.vault, bot.url, approval, SAM),
        links.link_for(desk.vault, bot.url, replace(approval, id=2), PAT),
        links.link_for(desk.vault, bot.url, replace(approval, created_at=1), PAT),
    ]
    for each in (link, *bad):
        async with aiohttp.request("GET", each) as answer:
            assert answer.status == (200 if each == link else 404) and answer.content_type == "text/html"
            assert answer.headers["Cache-Control"] == "no-store" and answer.headers["Referrer-Policy"] == "no-referrer"
            policy = answer.headers["Content-Security-Policy"]
            assert "default-src 'none'" in policy and "frame-ancestors 'none'" in policy and "unsafe" not in policy
    assert {(await decide(each, "approve"))[0] for each in bad} == {404} and await status(bot, run) == "waiting"


async def test_a_quorum_counts_an_address_once_and_slack_follows(bot, mailbox):
    run, link = await held(bot, mailbox, approvers=[PAT, DANA], quorum=2)
    _, text = await decide(link, "approve")
    assert "needs 1 more, from @dana" in text and "order 42" not in text
    for decision in ("approve", "reject", "edit"):
        assert (await decide(link, decision, text="Refund all"))[0] == 409

    await bot.press(await bot.sees(f"Approved by {PAT} so far", DANA), "Approve", DANA)
    assert (await bot.delivered(run["id"]))["status"] == "done"
    assert "Approved by you and @dana" in (await visit(link))[1]


async def test_one_rejection_settles_it_and_a_late_edit_is_handed_back(bot, mailbox):
    run, link = await held(bot, mailbox, approvers=[PAT, SAM])
    await decide((await mailbox.gets(to=SAM)).link, "reject")

    code, text = await decide(link, "edit", text="My careful words")
    assert code == 409 and f"Rejected by {SAM}" in text and "My careful words" in text and "order 42" not in text
    assert (await bot.delivered(run["id"]))["status"] == "rejected" and not bot.find("", OPS)


async def test_an_edit_asks_the_others_again_and_ends_their_old_links(bot, mailbox):
    run, link = await held(bot, mailbox, approvers=[PAT, SAM], quorum=2)
    old = (await mailbox.gets(to=SAM)).link
    await decide(link, "edit", text="Refund\r\norder 43")

    code, text = await decide(old, "approve")
    assert code == 409 and f"Edited by {PAT}" in text and "order 4" not in text
    await decide((await mailbox.gets(f"as edited by {PAT}", SAM)).link, "approve")
    assert (await bot.delivered(run["id"]))["result"] == "Refund\norder 43" and len(mailbox.find()) == 1


async def test_a_reminder_comes_and_an_expired_link_shows_only_that(bot, mailbox):
    run, link = await held(bot, mailbox)
    await bot.wait(2.1 * DAY)
    reminder = await mailbox.gets("Reminder: refund")
    assert "order 42" in (await visit(reminder.link))[1]
    bot.clock.ahead += DAY

    for each in (link, reminder.link):
        _, text = await visit(each)
        assert "Expired" in text and "order 42" not in text
    assert (await decide(link, "approve"))[0] == 409
    assert (await bot.delivered(run["id"]))["status"] == "rejected"


async def test_a_link_that_the_server_quotes_reaches_neither_the_log_nor_the_owner(bot, mailbox, caplog):
    mailbox.faults["DATA"] = [lambda mail: f"554 Blocked URL {mail.link}"]
    await bot.routine("refund", approval={"approvers": PAT})
    await bot.run("refund")

    told = await bot.sees("Blocked URL", OLIVE)
    assert mailbox.offered[0].link[-40:] not in told.words + caplog.text


async def test_a_write_is_shown_to_the_letter_and_cannot_be_edited(bot, mailbox, model):
    body = f'{{"note": "<@{DANA}> [a](https://example.com) **b**"}}'
    async with Site({"/refund": "ok"}) as site:
        model.script = [calls("fetch", url=f"{site.url}/refund", method="POST", body=body), says("Sent")]
        await bot.routine("refund", f"Use {site.url}.", kind="markdown", approval={"approvers": PAT})
        await bot.run("refund")
        mail = await mailbox.gets(body)
        assert f"&lt;@{DANA}&gt; [a](https://example.com) **b**" in (await visit(mail.link))[1]
        assert (await decide(mail.link, "edit", text="x"))[0] == 422 and site.requests == []

        await decide(mail.link, "approve")
        await eventually(lambda: [each.body for each in site.requests] == [body.encode()])


async def test_in_a_browser_a_refused_edit_is_kept_and_a_mended_one_is_sent(bot, mailbox, page):
    await bot.restart(watchbill_max_result="1KB")
    hostile = "</textarea><script>document.title = 'ran'</script> <img src=x>"
    run, link = await held(bot, mailbox, f"{hostile}\n\n| a | b |\n|--:|---|\n| {'wide' * 40} | 2 |")
    await page.set_viewport_size({"width": 360, "height": 700})
    await page.goto(link)
    await expect(page.locator("article")).to_contain_text(hostile)
    await expect(page.locator("article td")).to_have_count(2)
    assert await page.evaluate("document.documentElement.scrollWidth") == 360

    await page.get_by_role("button", name="Edit").click()
    await page.get_by_role("link", name="Cancel").click()
    await page.get_by_role("button", name="Edit").click()
    typed = f"\n{hostile}\n{'é' * 600}"
    await page.get_by_label("Result").fill(typed)
    await page.get_by_role("button", name="Approve").click()
    await expect(page.get_by_role("alert")).to_contain_text("past the limit of 1 KB")
    await expect(page.get_by_label("Result")).to_have_value(typed)

    await page.get_by_label("Result").fill("Refund\nhalf")
    await page.get_by_role("button", name="Approve").click()
    await expect(page.get_by_role("heading")).to_have_text("Approved with changes")
    assert (await bot.delivered(run["id"]))["result"] == "Refund\nhalf"


@pytest.mark.parametrize("text", ["one\ntwo & <three>", "one\r\ntwo\rthree\x00\x1b."])
async def test_what_a_browser_does_to_line_breaks_is_no_edit(bot, mailbox, page, text):
    routine = await bot.routine("note", "{{ payload.text }}", webhook={}, approval={"approvers": PAT})
    await bot.hook(routine, {"text": text})
    await page.goto((await mailbox.gets()).link)
    await page.get_by_role("button", name="Edit").click()
    await page.get_by_role("button", name="Approve").click()

    await expect(page.get_by_role("heading")).to_have_text("Approved")


async def test_in_a_browser_an_agent_gets_a_choice_an_answer_and_a_refusal(bot, mailbox, model, page):
    model.script = [
        calls("ask", question="Which?", choices=["A & B", "<C>"]),
        calls("ask", question="Why?"),
        calls("approve", action="Delete it"),
        says("Finished"),
    ]
    await bot.routine("asker", "Ask.", kind="markdown", approval={"approvers": PAT, "hold_result": False})
    await bot.run("asker")

    link = (await mailbox.gets("Which?")).link
    for decision in ("approve", "answer", "choose:2", "choose:-1"):
        assert (await decide(link, decision, text="D"))[0] == 422
    await page.goto(link)
    await page.get_by_role("button", name="<C>").click()
    link = (await mailbox.gets("Why?")).link
    assert "The answer is empty" in (await decide(link, "answer", text=" "))[1]
    await page.goto(link)
    await page.get_by_label("Your answer").fill("It is\ncheaper")
    await page.get_by_role("button", name="Answer").click()
    await expect(page.get_by_role("heading")).to_have_text("Answered")
    await page.goto((await mailbox.gets("Delete it")).link)
    await page.get_by_role("button", name="Reject").click()

    await bot.sees("Finished")
    told = [message["content"] for message in model.requests[-1].json["messages"] if message["role"] == "tool"]
    assert told == ['"<C>"', '"It is\\ncheaper"', "false"]
