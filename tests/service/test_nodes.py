import asyncio
import signal

import pytest

from bot.delivery.slack_thread import BURST
from bot.local.cast import DANA, ENG, EVE, OLIVE, OPS
from store.durations import DAY, HOUR
from store.nodes import dispatch
from tests.scripted import HANGS, calls, says
from tests.service.missions import add_personal, asked, unlock
from tests.service.nodes import PATIENCE, SOON, Nodes, SlowSite
from tests.service.rig import eventually


@pytest.fixture
def database_url(postgresql):
    with postgresql.migrated_database() as url:
        yield url


@pytest.fixture
async def site():
    async with SlowSite({"/": "<p>All well</p>", "/order": "Taken"}) as started:
        yield started


@pytest.fixture
async def nodes(stopped, site, tmp_path, monkeypatch):
    monkeypatch.setattr(dispatch, "_SWEEP_SECONDS", 0.25)
    async with Nodes(stopped, tmp_path) as started:
        yield started


@pytest.fixture
async def pair(nodes):
    return await nodes.start("a"), await nodes.start("b")


@pytest.fixture
def everything_twice(pair, slack, monkeypatch):
    """Slack sends each payload to both nodes at once."""
    transport = slack.workspace.transport
    post = transport._post

    async def to_both(_url, *payload):
        first, _ = await asyncio.gather(*(post(f"{node.url}/slack/events", *payload) for node in pair))
        return first

    transport.ack_seconds = PATIENCE
    monkeypatch.setattr(transport, "_post", to_both)


async def ledger(node, handle):
    return (await node.api("GET", f"/routines/{handle}/runs?limit=1000"))["items"][::-1]


async def accepted(node, routine, payload):
    """Send it as a sender would: again after a 503."""

    async def probe():
        return (await node.hook(routine, payload, headers={"Idempotency-Key": str(payload)}))[0] == 200

    return await eventually(probe, PATIENCE)


async def begin_an_order(node, model, site):
    """A run that reads a page and then writes outside. It is left waiting for the page."""
    model.script = [calls("fetch", url=site.url), calls("fetch", url=f"{site.url}/order", method="POST"), says("Sent")]
    await node.routine("order", f"Use {site.url}", kind="markdown", full_access=True)
    release, run = site.hold_next(), await node.api("POST", "/routines/order/run")
    await eventually(lambda: site.requests, PATIENCE)
    return run["id"], release


async def order_is_finished_once(node, run_id, site, *, by):
    await node.sees("Sent", seconds=PATIENCE)
    run = await node.delivered(run_id)
    assert (run["status"], run["node"], len(node.find("Sent"))) == ("done", by, 1)
    assert [request.method for request in site.requests] == ["GET", "GET", "POST"]


async def test_a_tick_is_one_row_however_many_nodes_see_it_fall_due(nodes):
    three = [await nodes.start(name) for name in "abc"]
    handles = [f"hourly-{number}" for number in range(6)]
    # Half past, so that no tick falls due by itself.
    three[0].clock.ahead += (HOUR / 2 - three[0].clock()) % HOUR
    for handle in handles:
        await three[0].routine(handle, schedule="0 * * * *", overlap="parallel", deliver=OLIVE)
    for seconds in (HOUR / 2, HOUR, HOUR):
        three[0].clock.ahead += seconds
        await asyncio.gather(*(node.wait(0) for node in three))

    for handle in handles:
        assert await three[1].results(handle, 3) == ["hello"] * 3
        assert len({run["due_at"] for run in await ledger(three[2], handle)}) == 3


async def test_order_is_kept_when_webhooks_arrive_at_different_nodes(nodes, site):
    three = [await nodes.start(name) for name in "abc"]
    fields = {"webhook": {}, "deliver": [site.url]}
    routines = [await three[0].routine(name, "{{ payload.n }}", **fields) for name in ("one", "two", "three")]

    async def send(routine):
        for number in range(20):
            assert (await three[number % 3].hook(routine, {"n": number}))[0] == 200

    await asyncio.gather(*map(send, routines))
    await site.asked(60)
    await nodes.busy_with(0)
    for routine in routines:
        arrived = [each.json["text"] for each in site.requests if each.json["routine"] == routine["handle"]]
        assert arrived == [str(number) for number in range(20)]


async def test_a_retry_that_reaches_another_node_is_a_duplicate(pair):
    routine = await pair[0].routine("echo", webhook={})
    await asyncio.gather(*(node.hook(routine, {}, headers={"Idempotency-Key": "once"}) for node in pair))
    assert await pair[1].outcomes("echo") == ["ran", "duplicate"]


async def test_a_node_keeps_the_pace_that_another_has_set_in_a_channel(nodes, slack):
    node = await nodes.start("a")
    slack.workspace.pacing.burst = BURST + 2
    routine = await node.routine("echo", "event {{ payload.n }}.", webhook={})
    for number in range(BURST + 5):
        if number == BURST:
            await node.stop()
            node = await nodes.start("b")
        await node.hook(routine, {"n": number})
        await node.sees(f"event {number}.")
    assert list(slack.workspace.refusals) == []


async def test_a_wait_that_slack_asks_of_one_node_holds_for_the_others(nodes, slack):
    a = await nodes.start("a")
    await a.routine("first")
    await a.routine("second", "held", approval={"channel": OPS})
    slack.faults["chat.postMessage"] = [429]
    await a.run_when((await a.run("first"))["id"], lambda run: run["deliveries"][0]["attempts"])
    await a.stop()

    b = await nodes.start("b")
    await b.run("second")
    await nodes.busy_with(0)
    assert slack.calls.count("chat.postMessage") == 1
    await b.wait(70)
    assert await b.sees("held") and await b.sees("hello")


async def test_an_edit_a_pause_and_a_new_secret_hold_at_once_on_another_node(pair):
    a, b = pair
    routine = await a.routine("echo", "old", webhook={})
    await b.hook(routine, {})
    await a.api("PUT", "/routines/echo", {**routine, "playbook": "new"})
    await b.hook(routine, {})
    assert await b.results("echo", 2) == ["old", "new"]

    await a.api("POST", "/routines/echo/pause")
    await b.hook(routine, {})
    assert await b.outcomes("echo") == ["ran", "ran", "paused"]

    rotated = {**routine, "webhook_secret": "a-secret-that-is-long-enough"}
    assert (await b.hook(rotated, {}))[0] == 401
    await a.api("PUT", "/routines/echo", {**routine, "webhook": {"secret": rotated["webhook_secret"]}})
    assert (await b.hook(rotated, {}))[0] == 200
    await b.wait(DAY + 1)
    assert [(await b.hook(each, {}))[0] for each in (routine, rotated)] == [401, 200]


async def test_a_cancellation_on_one_node_frees_a_run_that_hangs_on_another(nodes, model):
    a, model.script = await nodes.start("a"), [HANGS]
    await a.routine("agent", kind="markdown")
    first, second = [await a.api("POST", "/routines/agent/run") for _ in range(2)]
    await model.asked()
    b, model.script = await nodes.start("b"), [says("Free again")]
    await b.api("POST", f"/runs/{first['id']}/cancel")

    assert (await b.delivered(second["id"]))["result"] == "Free again"
    assert [(run["status"], run["node"]) for run in await ledger(b, "agent")] == [("cancelled", "a"), ("done", "a")]


async def test_a_dead_nodes_run_goes_on_elsewhere_from_its_last_step(nodes, model, site):
    a = await nodes.spawn("a")
    run_id, _ = await begin_an_order(a, model, site)
    a.process.kill()
    await order_is_finished_once(await nodes.start("b", SOON), run_id, site, by="b")
    assert len(model.requests) == 3


async def test_a_node_that_is_told_to_stop_hands_its_work_back_without_the_wait(nodes, model, site):
    a = await nodes.spawn("a")
    run_id, _ = await begin_an_order(a, model, site)
    b = await nodes.start("b")  # which would not take a job over for an hour
    a.process.terminate()
    await order_is_finished_once(b, run_id, site, by="b")
    assert await asyncio.wait_for(a.process.wait(), PATIENCE) == 0


async def test_a_node_frozen_in_a_run_neither_goes_on_with_it_nor_disturbs_its_successor(nodes, model, site):
    a = await nodes.spawn("a")
    run_id, answer_a = await begin_an_order(a, model, site)
    await nodes.freeze(a)
    answer_a.set()
    answer_b, b = site.hold_next(), await nodes.start("b", SOON)
    await eventually(lambda: len(site.requests) == 2, PATIENCE)
    before = await b.api("GET", f"/runs/{run_id}"), await nodes.busy_with(1)

    await nodes.thaw(a)
    assert (await b.api("GET", f"/runs/{run_id}"), await nodes.jobs()) == before
    answer_b.set()
    await order_is_finished_once(b, run_id, site, by="b")
    assert len(model.requests) == 3


async def test_a_node_frozen_with_a_batch_of_deliveries_sends_no_more_of_it(nodes, site):
    a = await nodes.spawn("a")
    routine = await a.routine("echo", "{{ payload.n }}", webhook={}, deliver=[site.url])
    # While the first is on its way the others pile up, and are then fetched together.
    answer_first, answer_second = site.hold_next(), site.hold_next()
    for number in range(5):
        await a.hook(routine, {"n": number})
        await site.asked()
    await a.results("echo", 5)
    answer_first.set()
    await site.asked(2)
    await nodes.freeze(a)
    answer_second.set()
    b = await nodes.start("b", SOON)
    await nodes.busy_with(0)
    before = await ledger(b, "echo")

    await nodes.thaw(a)
    assert [request.json["text"] for request in site.requests] == ["0", "1", "1", "2", "3", "4"]
    assert site.requests[1].headers["webhook-id"] == site.requests[2].headers["webhook-id"]
    assert await ledger(b, "echo") == before


@pytest.mark.parametrize(
    "obstacle",
    [
        pytest.param("SELECT FROM routines FOR UPDATE", id="after a statement"),
        # Its first use of the table prepares a statement, and PostgreSQL does not count the wait after that as idle.
        pytest.param("LOCK events IN SHARE MODE", id="inside a statement"),
    ],
)
async def test_a_node_frozen_in_a_transaction_loses_it_and_the_others_go_on(nodes, obstacle):
    a, b = await nodes.spawn("a"), await nodes.start("b", SOON)
    routine, blocker = await b.routine("echo", "{{ payload.to }}", webhook={}), await nodes.connect()
    waiting = "SELECT count(*) FROM pg_stat_activity WHERE $1 = ANY(pg_blocking_pids(pid))"
    async with blocker.transaction():
        await blocker.execute(obstacle)
        cut_off = asyncio.create_task(a.hook(routine, {"to": "a"}))
        await eventually(lambda: nodes.sql.fetchval(waiting, blocker.get_server_pid()), PATIENCE)
        a.process.send_signal(signal.SIGSTOP)

    assert (await asyncio.wait_for(b.hook(routine, {"to": "b"}), PATIENCE / 2))[0] == 200
    a.process.send_signal(signal.SIGCONT)
    assert (await cut_off)[0] == 503
    await accepted(a, routine, {"to": "a, again"})
    assert await b.results("echo", 2) == ["b", "a, again"]


async def test_a_lane_whose_job_has_gone_is_dispatched_again(nodes, model, site):
    a = await nodes.start("a")
    run_id, _ = await begin_an_order(a, model, site)
    await nodes.sql.execute("DELETE FROM pgqueuer")
    await order_is_finished_once(a, run_id, site, by="a")


async def test_a_node_says_that_it_has_lost_the_database_and_works_again_when_it_is_back(
    nodes, postgresql, monkeypatch
):
    async def health_is(status):
        return (await a.request("GET", "/healthz"))[0] == status

    a, name = await nodes.start("a"), nodes.url.rpartition("/")[2]
    routine = await a.routine("echo", webhook={})
    assert await health_is(200)
    monkeypatch.setattr(dispatch, "_SILENT_SECONDS", 2)
    postgresql.sql(f"ALTER DATABASE {name} ALLOW_CONNECTIONS false")
    postgresql.sql(f"SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = '{name}'")
    await eventually(lambda: health_is(503))
    assert (await a.hook(routine, {}))[0] == 503

    postgresql.sql(f"ALTER DATABASE {name} ALLOW_CONNECTIONS true")
    await eventually(lambda: health_is(200))
    await accepted(a, routine, {})
    assert await a.results("echo", 1) == ["hello"]


async def test_nodes_that_start_together_set_up_an_empty_database_once(nodes, postgresql):
    empty = postgresql.new_database()
    three = await asyncio.gather(*(nodes.start(name, database_url=empty) for name in "abc"))
    await three[0].routine("echo")
    assert [(await node.run("echo"))["status"] for node in three] == ["done"] * 3


async def test_nodes_join_while_another_is_busy(nodes, site):
    a = await nodes.start("a")
    routine = await a.routine("echo", "{{ payload.n }}", webhook={}, deliver=[site.url])
    joining, sent = asyncio.gather(*(nodes.start(name) for name in "bcd")), []
    while not joining.done():
        sent.append(str(len(sent)))
        assert (await a.hook(routine, {"n": sent[-1]}))[0] == 200

    assert await (await joining)[-1].results("echo", len(sent)) == sent


async def test_the_queue_keeps_nothing_of_finished_jobs(nodes, pair):
    await pair[0].routine("echo")
    for node in pair:
        await node.delivered((await node.run("echo"))["id"])
    await nodes.busy_with(0)

    await eventually(lambda: nodes.sql.fetchval("SELECT count(*) = 0 FROM pgqueuer_log"))
    assert await nodes.sql.fetchval("SELECT count(*) FROM pgqueuer_statistics") == 0


async def test_a_message_that_reaches_two_nodes_is_one_run(pair, everything_twice):
    a, _ = pair
    await a.routine("echo", "heard {{ text }}", channel={"in": ENG})
    await a.workspace.post(EVE, ENG, {"text": "this"})
    assert await a.results("echo", 1) == ["heard this"]


@pytest.mark.parametrize(
    ("text", "made"),
    [
        ("what is the capital of France?", "/runs"),
        ("ticket new Check the email", "/tickets"),
        ("remind me in 2 hours to stretch", "/followups"),
    ],
)
async def test_a_mention_that_reaches_two_nodes_is_acted_on_once(pair, everything_twice, text, made):
    a, _ = pair
    await a.workspace.type(OLIVE, ENG, f"@watchbill {text}")
    await asyncio.gather(*(node.stop() for node in pair))  # which waits for what they have begun
    await a.start()
    assert len((await a.api("GET", made))["items"]) == 1


async def test_a_click_that_reaches_two_nodes_is_one_vote_and_one_delivery(nodes, pair, everything_twice):
    a, _ = pair
    await a.routine("held", "the figures", approval={"approvers": [DANA, EVE], "quorum": 2})
    run_id = (await a.run("held"))["id"]
    await a.press(await a.sees("the figures", DANA), "Approve", DANA)
    run = await a.run_when(run_id, lambda run: run["approvals"][0]["votes"])
    assert (run["status"], run["approvals"][0]["votes"]) == ("waiting", [DANA])

    await a.press(await a.sees("the figures", EVE), "Approve", EVE)
    run = await a.delivered(run_id)
    await nodes.busy_with(0)
    assert (run["approvals"][0]["votes"], len(a.find("the figures"))) == ([DANA, EVE], 1)


async def test_a_personal_account_is_used_on_the_node_that_was_given_its_password(nodes, pair, model):
    first, _ = pair
    await add_personal(first, model)
    await first.routine("own", "Do it.", kind="markdown", model="mine")
    for turn in range(6):
        run = await first.run("own")
        first.workspace.connect(first.slack.url, f"{pair[turn % 2].url}/slack/events")
        await unlock(first)
        assert (await first.run_when(run["id"], lambda run: run["finished_at"]))["node"] == "ab"[turn % 2]

    # One that was meant for a node that has gone is handed on, and asks again.
    run = await first.run("own")
    await asked(first, "Unlock", OLIVE)
    async with nodes.sql.transaction():
        job = "INSERT INTO pgqueuer (priority, status, entrypoint, heartbeat) "
        job += "VALUES (0, 'queued', 'drain-gone', now() - interval '2h') RETURNING id"
        await nodes.sql.execute(
            "INSERT INTO lanes VALUES ('runs:0:0', 1, 1, 0, $1, false)", await nodes.sql.fetchval(job)
        )
        await nodes.sql.execute("UPDATE runs SET status = 'queued', lane = 'runs:0:0' WHERE id = $1", run["id"])
    await eventually(lambda: len(first.find("needs the password", OLIVE)) == 8)
