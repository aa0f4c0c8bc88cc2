import json
import sys

import pytest
from aiohttp import web

from playbooks import work, worker
from playbooks.limits import KB, Limits
from tests.scripted import HANGS, calls, says


def text(body, content_type="text/plain", status=200):
    return lambda: web.Response(body=body, status=status, headers={"Content-Type": content_type})


def redirect(url):
    return lambda: web.Response(status=302, headers={"Location": url})


def answer(model):
    return json.loads(model.requests[-1].json["messages"][-1]["content"])


@pytest.fixture
def refund(model, site):
    site.pages["/refund"] = text(b"ok", status=201)
    write = calls("fetch", url=f"{site.url}/refund?n=7", method="post", body={"sum": 5}, headers={"X-Why": "late"})
    model.script = [write, says("Refunded")]


async def test_pages_reach_the_agent_as_text(rig, model, site):
    for page, status, expected in [
        ("<h1>Status</h1><script>x()</script><p>All <b>good</b>", 200, "# Status\nAll good"),
        (text("café".encode(), "text/plain; charset=nope"), 200, "café"),
        (text(b"Gone", status=410), 410, "Gone"),
        (text(b"x" * 200_000), 200, "x" * 100_000 + "\n[Shortened: 100000 more characters were left out.]"),
    ]:
        site.pages["/"] = page
        model.script = [calls("fetch", url=site.url), says("Read")]
        assert (await rig.run(f"Read {site.url}.")).status == "done"
        assert answer(model) == {"status": status, "text": expected}


async def test_a_page_that_takes_too_long_to_read_warns(rig, model, site, monkeypatch):
    run_for = worker.run
    monkeypatch.setattr(worker, "run", lambda job, **limits: run_for(job, **{**limits, "seconds": 0.001}))
    site.pages["/"] = "<p>x" * 500_000
    model.script = [calls("fetch", url=site.url), says("Unread")]
    run = await rig.run(site.url)
    assert run.status == "warned"
    assert "Reading the page needs more than" in run.warnings[0]


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux holds a process to its memory limit")
async def test_a_small_page_that_parses_into_too_much_warns(rig, model, site):
    site.pages["/"] = "<p>" + "".join(f"<b id={n}>" for n in range(900)) + "<p>x" * 20_000
    model.script = [calls("fetch", url=site.url), says("Unread")]
    assert "MB of memory" in (await rig.run(site.url)).warnings[0]


@pytest.mark.parametrize("ending", [says("Could not"), calls("nothing_to_report")])
@pytest.mark.parametrize("method", ["GET", "POST"])
async def test_a_host_that_is_not_named_is_refused_and_the_run_is_warned(rig, model, site, method, ending):
    model.script = [calls("fetch", url=site.url, method=method), ending]
    run = await rig.run("Read nothing.")
    assert (run.status, site.requests) == ("warned", [])
    assert "`hosts`" in answer(model)["error"]
    assert (await rig.notices("result"))[0].warnings == tuple(run.warnings)


@pytest.mark.parametrize(("hosts", "words"), [(["localhost"], "`hosts`"), (["*"], "WATCHBILL_PRIVATE_HOSTS")])
async def test_the_rules_hold_at_a_redirect(rig, model, site, hosts, words):
    await rig.restart(private_hosts="localhost")
    site.pages["/"] = redirect(f"{site.url}/inside")
    model.script = [calls("fetch", url=site.url.replace("127.0.0.1", "localhost")), says("Could not")]
    run = await rig.run(hosts=hosts)
    assert [request.path for request in site.requests] == ["/"]
    assert words in run.warnings[0]


async def test_resuming_repeats_no_fetch_and_no_model_turn(rig, model, site):
    site.pages["/"] = text(b"Order 7")
    model.script = [calls("fetch", url=site.url), calls("approve", action="Ship 7"), says("Shipped")]
    run = await rig.run(site.url)
    await rig.restart()
    await rig.approve(run)
    await rig.approve(run)
    assert (await rig.settled(run.id)).status == "done"
    assert (len(site.requests), len(model.requests), await rig.delivered()) == (1, 3, ["Shipped"])
    earlier, later = (request.json["messages"] for request in model.requests[1:])
    assert later[: len(earlier)] == earlier


async def test_a_write_waits_and_then_goes_out_once_as_it_was_shown(rig, model, site, refund):
    model.script[1] = HANGS
    run = await rig.run(site.url)
    assert (run.status, site.requests) == ("waiting", [])
    shown = f'```\nPOST {site.url}/refund?n=7\nX-Why: late\nContent-Type: application/json\n\n{{"sum": 5}}\n```'
    assert (await rig.request(run)).subject.text == shown

    model.script[0] = calls("fetch", url=f"{site.url}/refund", method="POST", body="another")
    await rig.restart()
    await rig.approve(run)
    await model.asked(2)
    model.script[1] = says("Refunded")
    await rig.restart()
    assert (await rig.settled(run.id)).status == "done"
    (sent,) = site.requests
    assert (sent.method, sent.path, sent.body) == ("POST", "/refund?n=7", b'{"sum": 5}')
    assert (sent.headers["x-why"], sent.headers["content-type"]) == ("late", "application/json")
    assert answer(model) == {"status": 201, "text": "ok"}


async def test_a_rejected_write_is_not_sent_and_the_run_lists_those_that_were(rig, model, site, refund):
    model.script.pop()
    run = await rig.run(site.url)
    await rig.approve(run)
    await rig.reject(await rig.settled(run.id))
    run = await rig.settled(run.id)
    assert (run.status, len(site.requests)) == ("rejected", 1)
    assert "/refund?n=7 (answered 201)" in run.reason


async def test_a_write_cut_off_by_a_stop_is_never_repeated(rig, site, refund, monkeypatch):
    monkeypatch.setattr(work, "_WRITE_GRACE_SECONDS", 0)
    site.pages["/refund"] = HANGS
    run = await rig.run(site.url)
    await rig.approve(run)
    await site.asked()
    await rig.restart()
    run = await rig.settled(run.id)
    assert (run.status, len(site.requests)) == ("failed", 1)
    assert "nobody knows whether it arrived" in run.reason


async def test_a_write_with_no_answer_fails_the_run(rig, site, refund):
    await rig.restart(limits=Limits(page_seconds=0.5))
    site.pages["/refund"] = HANGS
    run = await rig.run(site.url)
    await rig.approve(run)
    run = await rig.settled(run.id)
    assert (run.status, len(site.requests)) == ("failed", 1)
    assert "may have arrived" in run.reason


async def test_a_write_whose_answer_is_too_large_is_known_to_have_arrived(rig, model, site, refund):
    await rig.restart(limits=Limits(page_bytes=KB))
    site.pages["/refund"] = text(b"x" * 2 * KB, status=201)
    run = await rig.run(site.url)
    await rig.approve(run)
    run = await rig.settled(run.id)
    assert answer(model)["status"] == 201
    assert "was answered" in run.warnings[0]


async def test_a_read_that_gave_no_page_has_no_status(rig, site):
    await rig.restart(limits=Limits(page_bytes=KB))
    site.pages["/"] = text(b"x" * 2 * KB)
    run = await rig.run(f"console.log((await bot.fetch('{site.url}')).status)", kind="javascript")
    assert (run.status, run.result) == ("warned", "0")


@pytest.mark.parametrize(("status", "warnings"), [(401, 1), (403, 1), (404, 0), (500, 0)])
async def test_only_a_denial_warns(rig, model, site, status, warnings):
    site.pages["/"] = text(b"No", status=status)
    model.script = [calls("fetch", url=site.url), says("Signups: None")]
    run = await rig.run(site.url)
    assert answer(model) == {"status": status, "text": "No"}
    assert ["No secret was sent" in each and "on the routine" in each for each in run.warnings] == [True] * warnings
