"""Each starter, from its file to its delivery, with only what a person must pick added."""

import time
from importlib.resources import files
from urllib.parse import parse_qs

import pytest
from aiohttp import web

from bot.files.starters import starters
from bot.local.cast import DANA, ENG, EVE, OLIVE, OPS
from store.durations import DAY, HOUR
from tests.connections.dovecot import dovecot, imap, mail  # noqa: F401
from tests.files.command import Command
from tests.scripted import calls, says
from tests.service.rig import eventually

FOLDER = files("playbooks") / "starters"


async def start(bot, key, **picked):
    fields = {"owner": OLIVE, "deliver": OPS, "state": "active", **starters()[key], **picked}
    routine = await bot.api("POST", "/routines", fields)
    assert routine["warnings"] == []
    return routine


async def latest_run(bot, routine, count=1):
    await bot.results(routine["handle"], count)
    return (await bot.api("GET", f"/routines/{routine['handle']}/runs"))["items"][0]


def test_every_file_is_offered_and_picks_nobody():
    assert {f"{key}.md" for key in starters()} == {file.name for file in FOLDER.iterdir()}
    for fields in starters().values():
        assert fields.keys() >= {"name", "description", "kind", "playbook"}
        assert not fields.keys() & {"owner", "connections", "state"} and fields.get("deliver", []) in ([], ["thread"])


async def test_the_files_apply_once_the_channel_is_picked(bot, tmp_path):
    cli = Command(tmp_path, bot.url)
    for file in (each for each in FOLDER.iterdir() if "mission:" not in each.read_text()):
        cli.save(f"r/{file.name}", file.read_bytes())
    (fault, _) = (await cli.refused("apply", "r", "--owner", "@olive")).splitlines()
    assert fault == "r/channel-triage.md:6: `channel.in` is required."
    cli.save("r/channel-triage.md", (FOLDER / "channel-triage.md").read_text().replace("{}", "{in: '#eng'}"))
    assert "6 created" in await cli.ok("apply", "r", "--owner", "@olive")


async def test_the_digest_reads_the_nights_mail(bot, model, imap):  # noqa: F811
    imap.receive(mail("Old news"), at=time.time() - 2 * DAY)
    imap.receive(mail("Contract", "Please sign by noon."), at=time.time() - 5 * HOUR)
    mailbox = {"kind": "mailbox", "url": imap.url, "secret": imap.password, "allow": OLIVE}
    await bot.api("PUT", "/connections/mail", mailbox)
    model.script = [calls("read_mail", since="16h"), says("Ada needs a signature.")]
    routine = await start(bot, "email-digest", connections="mail")
    assert (await bot.run(routine["handle"]))["status"] == "done"
    assert model.heard("Please sign by noon.") and not model.heard("Old news")
    await bot.sees("Ada needs a signature.")


async def test_the_webhook_alert_explains_an_event(bot, model):
    model.script = [says("The disk of db-1 is full.")]
    await bot.hook(await start(bot, "webhook-alert"), {"host": "db-1", "problem": "disk full"})
    await bot.sees("The disk of db-1 is full.")
    assert model.heard("disk full")


def group(key, status, *alerts, **more):
    labels = {"alertname": key, "severity": "page"}
    return {
        "groupKey": f'{{}}:{{alertname="{key}"}}',
        "status": status,
        "commonLabels": labels,
        "alerts": alerts,
        **more,
    }


async def test_an_alerts_resolution_joins_its_thread_with_no_model(stopped):
    bot = stopped
    await bot.start(watchbill_model=None, watchbill_model_url=None)
    routine = await start(bot, "alertmanager")
    notes = {"summary": "Disk is full", "runbook_url": "https://wiki.test/disk"}
    full = {"status": "firing", "labels": {"instance": "db-1"}, "annotations": notes}
    bare = {"status": "resolved", "labels": {}, "annotations": {}}
    await bot.hook(routine, group("Disk", "firing", full, bare, truncatedAlerts=3))
    firing = await bot.sees("Disk is full")
    await bot.hook(routine, {**group("Other", "firing", {**bare, "status": "firing"}), "commonLabels": {}})
    other = await bot.sees("several alerts")
    await bot.hook(routine, group("Disk", "resolved", {**full, "status": "resolved"}, truncatedAlerts=0))
    assert (await bot.sees("Resolved")).thread_ts == firing.ts and other.thread_ts is None

    assert await bot.results(routine["handle"], 3) == [
        "🔥 **Firing**: Disk (page)\n\n- Disk is full on db-1 · [runbook](https://wiki.test/disk)\n"
        "- An alert (resolved)\n- and 3 more",
        "🔥 **Firing**: several alerts\n\n- An alert",
        "✅ **Resolved**: Disk (page)\n\n- Disk is full on db-1 · [runbook](https://wiki.test/disk)",
    ]
    assert {run["status"] for run in (await bot.api("GET", "/runs"))["items"]} == {"done"}


async def test_the_monday_report_reads_the_sources_that_are_added(bot, model, site):
    site.pages["/changes"] = "<p>Version 2 is out</p>"
    await bot.workspace.type(EVE, ENG, "We chose the blue one")
    reading = calls("read_channel", channel="#eng", since="7d") + calls("fetch", url=f"{site.url}/changes")
    model.script = [reading, says("Shipped version 2, in blue.")]
    playbook = f"{starters()['monday-report']['playbook']}\n#eng\n{site.url}/changes"
    routine = await start(bot, "monday-report", playbook=playbook)
    assert "Monday" in routine["when"] and (await bot.run(routine["handle"]))["status"] == "done"
    assert model.heard("We chose the blue one") and model.heard("Version 2 is out")
    await bot.sees("Shipped version 2, in blue.")


async def test_triage_answers_in_the_thread(bot, model):
    model.script = [says("Kind: bug")]
    await start(bot, "channel-triage", channel={"in": ENG}, deliver=starters()["channel-triage"]["deliver"])
    await bot.workspace.type(EVE, ENG, "The export button is broken")
    assert (await bot.sees("Kind: bug", ENG)).thread_ts == (await bot.sees("export button", ENG)).ts
    assert model.heard("The export button is broken")


@pytest.fixture
async def refund(bot, site):
    """With the loopback site in Stripe's place."""
    site.pages["/v1/refunds"] = lambda: web.json_response({"id": "re_1", "status": "succeeded"})
    await bot.api("PUT", "/connections/stripe", {"hosts": "127.0.0.1", "secret": "sk_test_1", "allow": OLIVE})
    fields = starters()["refund"]
    playbook = fields["playbook"].replace("https://api.stripe.com", site.url)
    approval = {**fields["approval"], "approvers": DANA}
    routine = await start(bot, "refund", playbook=playbook, approval=approval, connections="stripe")
    assert routine["reaches"] == ["127.0.0.1"]
    return routine


async def asked(bot, refund):
    await bot.hook(refund, {"charge": "ch_1", "amount": 1250, "reason": "Broken&amount=9"})
    # The first script on a machine waits for its sandbox to be built.
    (request,) = await eventually(lambda: bot.find("charge=ch_1", DANA), 120)
    return request


async def test_a_refund_is_sent_once_it_is_approved(bot, site, refund):
    request = await asked(bot, refund)
    assert site.requests == []
    await bot.press(request, "Approve", DANA)
    await bot.sees("Refund re_1 of 1250 cents on ch_1: succeeded.")
    (sent,) = site.requests
    assert sent.headers["authorization"] == "Bearer sk_test_1"
    expected = {"charge": ["ch_1"], "amount": ["1250"], "metadata[reason]": ["Broken&amount=9"]}
    assert parse_qs(sent.body.decode()) == expected


async def test_a_refund_that_is_rejected_or_malformed_sends_nothing(bot, site, refund):
    await bot.press(await asked(bot, refund), "Reject", DANA)
    assert (await latest_run(bot, refund))["status"] == "rejected"
    await bot.hook(refund, {"charge": "ch_2"})
    assert "needs an `amount`" in (await latest_run(bot, refund, 2))["reason"]
    assert site.requests == []


async def test_a_refund_that_stripe_refuses_fails_with_its_reason(bot, site, refund):
    site.pages["/v1/refunds"] = lambda: web.json_response({"error": {"message": "Already refunded"}}, status=400)
    await bot.press(await asked(bot, refund), "Approve", DANA)
    run = await latest_run(bot, refund)
    assert run["status"] == "failed" and "Already refunded" in run["reason"] and not bot.find("")


async def test_a_new_dispute_is_refunded_and_its_later_events_are_not(bot, site, refund):
    data = {"object": {"id": "dp_1", "charge": "ch_1", "amount": 1250, "reason": "fraudulent"}}
    await bot.hook(refund, {"type": "charge.dispute.created", "data": data})
    (request,) = await eventually(lambda: bot.find("charge=ch_1", DANA), 120)
    await bot.press(request, "Approve", DANA)
    await bot.sees("Refund re_1 of 1250 cents on ch_1")
    await bot.hook(refund, {"type": "charge.dispute.closed", "data": data})
    assert ((await latest_run(bot, refund, 2))["status"], len(site.requests)) == ("clean", 1)


async def test_an_alert_with_no_status_is_not_called_resolved(bot):
    await bot.hook(await start(bot, "alertmanager"), {"commonLabels": {"alertname": "DiskFull"}})
    assert "Status unknown" in (await bot.sees("DiskFull")).words
