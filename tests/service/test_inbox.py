import asyncio
import json
import time
from urllib.parse import urlencode

import pytest

from bot.local.cast import ADA, DANA, ENG, EVE, OLIVE
from store.durations import DAY, HOUR
from tests.senders.rig import SECRET, headers_of
from triggers.senders import SENDERS


async def send(bot, handle, sender, body, secret=SECRET, delivery="d1", **headers):
    signed = headers_of(sender, body, secret, delivery, at=int(bot.clock()))
    headers = {"content-type": "application/json", **signed, **headers}
    status, answer = await bot.request("POST", f"/hooks/{handle}", token=None, data=body, headers=headers)
    return answer.get("outcome", status)


@pytest.mark.parametrize("sender", sorted(set(SENDERS) - {"token"}))
@pytest.mark.parametrize("padding", [0, 100_000])
async def test_each_sender_is_verified_on_its_raw_bytes_and_its_retries_are_known(bot, sender, padding):
    await bot.routine("in", "{{ payload.note }}", webhook={"sender": sender, "secret": SECRET})
    body = (
        f'{{ "id":"e1",  "note": "\\u001B 🎉", "webhookTimestamp": {time.time() * 1000:.0f}{" " * padding}}}'.encode()
    )
    outcomes = [await send(bot, "in", sender, body, secret) for secret in ("whsec_" + "A" * 44, SECRET, SECRET)]

    reminds = sender in ("grafana", "alertmanager")
    assert outcomes == [401, "ran", "ran" if reminds else "duplicate"]
    assert await bot.outcomes("in") == ["refused", *outcomes[1:]]
    assert set(await bot.results("in", 1)) == {"\x1b 🎉"}


async def test_github_pings_forms_and_captured_requests(bot):
    await bot.routine("gh", "{{ payload.n }}", webhook={"sender": "github", "secret": SECRET})
    form = urlencode({"payload": json.dumps({"n": 7})}).encode()
    as_form = {"content-type": "application/x-www-form-urlencoded"}

    assert await send(bot, "gh", "github", b"{}", **{"x-github-event": "ping"}) == "filtered"
    assert await send(bot, "gh", "github", form, delivery="d2", **as_form) == "ran"
    assert await send(bot, "gh", "github", form, delivery="d3", **as_form) == "duplicate"
    assert await send(bot, "gh", "github", b'{"n": 8}', delivery="d3") == "ran"
    assert await bot.results("gh", 2) == ["7", "8"]


async def test_a_sender_that_issues_its_secret_cannot_resume_without_it_and_rotation_overlaps_a_day(bot):
    async def set_secret(**values):
        await bot.type("/routine secret pay")
        await bot.workspace.fill(OLIVE, values)
        return await bot.workspace.submit(OLIVE)

    async def accepted(*secrets):
        return [await send(bot, "pay", "stripe", b'{"id": "e"}', secret) != 401 for secret in secrets]

    card = await bot.type("/routine new pay on stripe: say {{ payload.id }}")
    assert "/hooks/pay" in card.words and "Set secret" in card.buttons
    assert "issues the secret" in (await bot.press(card, "Resume")).text and await accepted("") == [False]
    assert "Only the owner" in (await bot.type("/routine secret pay", ADA)).text

    assert "secret" in await set_secret(secret="short")
    await bot.workspace.close_modal(OLIVE)
    await set_secret(secret=" whsec_first ")
    assert (await bot.api("POST", "/routines/pay/resume"))["state"] == "active"
    await set_secret(secret="whsec_second")
    assert await accepted("whsec_first", "whsec_second") == [True, True]
    await bot.wait(DAY + 1)
    assert await accepted("whsec_first", "whsec_second") == [False, True]
    await set_secret(secret="whsec_third", old="none")
    assert await accepted("whsec_second", "whsec_third") == [False, True]
    assert (await bot.api("GET", "/routines/pay"))["version"] == 1


async def test_the_inbox_says_why_and_replays(bot):
    routine = await bot.routine("big", "order {{ payload.n }}", webhook={"filter": "payload.n > 5"}, project=ENG)
    for payload in ({"n": 1}, {"other": True}, {"n": 7}):
        await bot.hook(routine, payload)
    for _ in range(20):
        await bot.request("POST", "/hooks/big", {"private": 1}, "wrong")

    entries = await bot.inbox("big")
    assert [entry["outcome"] for entry in entries] == ["filtered", "filtered", "ran", *["refused"] * 5]
    assert "payload.n" in entries[1]["reason"] and not entries[-1]["replayable"]
    assert (await bot.request("POST", f"/api/v1/inbox/{entries[-1]['id']}/replay"))[0] == 422

    assert not (await bot.type("/routine inbox big", EVE)).buttons
    assert "Open" not in (await bot.type("/routine inbox big", ADA)).buttons
    shown = await bot.type("/routine inbox big")
    assert '"n": 1' in (await bot.press(shown, "Open", index=2)).words
    await bot.press(shown, "Replay", index=2)
    assert await bot.results("big", 2) == ["order 7", "order 1"]
    assert (await bot.inbox("big"))[0]["reason"] == "Replayed by @olive."


async def test_resuming_offers_what_came_while_paused_once_and_in_order(bot):
    routine = await bot.routine("late", "{{ payload.n }}", webhook={}, state="paused", overlap="skip")
    for number in range(3):
        await bot.hook(routine, {"n": number})
    card = await bot.type("/routine resume late")

    assert "3 events arrived" in card.words
    await asyncio.gather(*(bot.press(card, "Replay the 3 from the pause") for _ in range(2)))
    assert await bot.results("late", 3) == ["0", "1", "2"]


async def test_all_that_failed_are_replayed_on_the_mended_playbook(bot):
    routine = await bot.routine("sums", "{{ 6 // payload.n }}", webhook={})
    for number in (0, 2, 0):
        await bot.hook(routine, {"n": number})
    await bot.results("sums", 3)
    assert await bot.api("POST", "/routines/sums/inbox/replay", {"which": "failed"}) == {"replayed": 2}
    await bot.results("sums", 5)
    await bot.api("PUT", "/routines/sums", {**routine, "playbook": "mended"})

    await bot.press(await bot.type("/routine inbox sums"), "Replay all that failed")
    assert (await bot.results("sums", 7))[5:] == ["mended", "mended"]
    assert "Replay all that failed" not in (await bot.type("/routine inbox sums")).buttons


async def test_a_burst_runs_once_for_each_key_on_its_latest_event_through_a_restart(bot):
    rule = {"debounce": "1m", "debounce_key": "payload.issue"}
    routine = await bot.routine("labels", "{{ payload.issue | default('-') }}{{ payload.n }}", webhook=rule)
    for issue, number in ["a1", "a2", "b1", "a3", "a4"]:
        await bot.hook(routine, {"issue": issue, "n": number})
    for number in (1, 2):
        await bot.hook(routine, {"n": number})
    await bot.restart(after=61)

    assert await bot.results("labels", 4) == ["-1", "-2", "b1", "a4"]
    assert await bot.outcomes("labels") == ["debounced", "debounced", "ran", "debounced", "ran", "ran", "ran"]


async def test_a_burst_that_never_ends_still_runs_and_a_pause_keeps_its_event(bot):
    routine = await bot.routine("chatty", "{{ payload.n }}", webhook={"debounce": "1m"})
    for number in range(14):
        await bot.hook(routine, {"n": number})
        await bot.wait(50)
    await bot.api("POST", "/routines/chatty/pause")
    await bot.wait(60)

    assert await bot.results("chatty", 1) == ["11"] and (await bot.outcomes("chatty"))[-1] == "paused"


async def test_a_full_inbox_drops_finished_bodies_first_and_then_asks_the_sender_to_wait(stopped):
    await stopped.start(watchbill_max_inbox="10KB")
    routine = await stopped.routine("tight", webhook={})

    async def post(key):
        return await stopped.hook(routine, None, data=b"x" * 4000, headers={"Idempotency-Key": key})

    for key in "abc":
        await stopped.delivered((await post(key))[1]["run"])
    assert [entry["replayable"] for entry in await stopped.inbox("tight")] == [False, True, True]
    assert (await post("a"))[1]["outcome"] == "duplicate"

    await stopped.api("PUT", "/routines/tight", {**routine, "approval": {}})
    answers = [await post(key) for key in "def"]
    assert [status for status, _ in answers] == [200, 200, 503] and "10 KB" in answers[2][1]["error"]


@pytest.mark.parametrize(
    "body", [b"", b"\xff\xfe\x00", b'\xef\xbb\xbf{"n": 9}', b"[" * 100_000, b'{"n": "\\ud800"}', b"null"]
)
async def test_no_body_blocks_the_queue(bot, body):
    rule = {"filter": "payload.n is defined or true", "debounce": "1s", "debounce_key": "payload.n"}
    routine = await bot.routine("odd", "{{ payload.n }}", webhook=rule, thread_key="payload.n")

    assert (await bot.hook(routine, None, data=body, headers={"Content-Type": "application/json"}))[0] == 200
    await bot.hook(routine, {"n": "after"})
    await bot.wait(2)
    assert await bot.sees("after")
    assert "event 1" in (await bot.press(await bot.type("/routine inbox odd"), "Open", index=1)).words


async def test_an_owner_is_told_once_when_no_run_has_finished_well_for_too_long(bot):
    routine = await bot.routine("backup", "{{ 1 // payload.n }}", webhook={}, expect="2h", editors=DANA)
    await bot.wait(1.5 * HOUR)
    await bot.delivered((await bot.hook(routine, {"n": 1}))[1]["run"])
    await bot.wait(1.5 * HOUR)
    await bot.delivered((await bot.hook(routine, {"n": 0}))[1]["run"])
    await bot.sees("failed", OLIVE)
    assert not bot.find("expects", OLIVE)

    for _ in range(3):
        await bot.wait(2 * HOUR)
    await bot.delivered((await bot.hook(routine, {"n": 1}))[1]["run"])
    await bot.sees("finished well for 2h", OLIVE)
    await bot.api("POST", "/routines/backup/pause")
    await bot.wait(DAY)
    await bot.type("/routine delete backup", DANA)
    await bot.sees("was deleted", OLIVE)
    assert len(bot.find("finished well", OLIVE)) == 1


async def test_a_filter_blames_a_body_that_does_not_parse(bot):
    await bot.routine("in", "hello", webhook={"sender": "github", "secret": SECRET, "filter": "payload.a == 1"})
    assert await send(bot, "in", "github", b'{"a": 1,}') == "filtered"
    words = (await bot.type("/routine inbox in")).words
    assert "not valid JSON" in words and "is not in the event" not in words


async def test_keys_are_removed_from_headers_and_identifiers_are_kept(bot):
    removed = ["x-access-key", "x-functions-key", "ocp-apim-subscription-key", "x_api_key", "proxy-authorization"]
    kept = ["idempotency-key", "x-author", "x-event-key", "x-request-id"]
    source = "{% for name in headers | sort if headers[name] == 'mark' %}{{ name }} {% endfor %}"
    await bot.hook(await bot.routine("in", source, webhook={}), {}, headers=dict.fromkeys(removed + kept, "mark"))
    assert await bot.results("in", 1) == [" ".join(kept)]
