import asyncio
import resource
import subprocess
import sys
import time
from functools import partial

import pytest

from playbooks import worker
from playbooks.limits import KB, MB, Limits
from tests.playbooks.rig import event


async def test_only_a_result_or_a_warning_is_delivered(rig):
    routine = await rig.routine("{% if payload.down %}{{ payload.host }} is down @ops{% endif %}", kind="template")
    payloads = [{"down": True, "host": "db1"}, {}, {"down": True}]
    runs = [await rig.settled(await rig.fire(routine, event(payload))) for payload in payloads]
    assert [run.status for run in runs] == ["done", "clean", "warned"]
    done, warned = await rig.notices("result")
    assert (done.prose.text, done.prose.mentions) == ("db1 is down @ops", ((12, 16),))
    assert "payload.host" in warned.warnings[0]


async def test_it_runs_with_no_event_or_an_empty_one_and_no_model(rig):
    await rig.restart(account=None)
    assert (await rig.run("Stand-up", kind="template")).result == "Stand-up"
    assert (await rig.run("[{{ payload }}]", event(b""), kind="template")).result == "[]"


async def test_order_is_kept_past_large_events_and_failures(rig):
    routine = await rig.routine("{{ payload.n }}{{ '' if 1 / payload.n }}", kind="template")
    numbers = [*range(1, 150), 0, *range(150, 300)]
    events = [event({"n": n, "bulk": "x" * (2 * MB if n % 100 == 7 else 0)}) for n in numbers]
    ids = await asyncio.gather(*(rig.fire(routine, each) for each in events))
    await rig.settled(max(ids))
    in_order = [str(n) for _, n in sorted(zip(ids, numbers, strict=True)) if n]
    assert await rig.delivered() == in_order


async def test_a_large_event_is_not_parsed_in_the_service(rig, monkeypatch):
    monkeypatch.setattr("playbooks.template.fields_and_fault", None)
    run = await rig.run("{{ payload|length }} {{ payload[-1].n }}", event([{"n": 1}] * 200_000), kind="template")
    assert run.result == "200000 1"


async def test_a_result_past_the_limit_fails_and_names_it(rig):
    await rig.restart(limits=Limits(result_bytes=KB))
    assert (await rig.run("{{ 'é' * 512 }}", kind="template")).status == "done"
    run = await rig.run("{{ 'é' * 513 }}", kind="template")
    assert (run.status, run.result) == ("failed", None)
    assert "limit of 1 KB" in run.reason


async def test_runaways_fail_without_taking_the_services_memory(rig):
    before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    for source, words in [
        ("{{ 'x' * 50000000 }}", "past the limit of 1 MB"),
        ("{% for a in range(99999) %}{% for b in range(99999) %}{% endfor %}{% endfor %}", "too much work"),
        ("{% set a = 'ab' %}" + "{% set a = a ~ a %}" * 40, "too much work"),
        ("{% set n = namespace() %}{% set n.n = n %}{{ n }}", "too much work"),
    ]:
        run = await rig.run(source, kind="template")
        assert run.status == "failed"
        assert words in run.reason
    assert resource.getrusage(resource.RUSAGE_SELF).ru_maxrss < before * 1.2


async def test_a_worker_is_stopped_at_its_limits_and_the_next_job_runs():
    with pytest.raises(worker.TooHeavy, match=r"0\.05 seconds"):
        await worker.run(partial(time.sleep, 600), input_bytes=0, seconds=0.05)
    if sys.platform == "linux":
        with pytest.raises(worker.TooHeavy, match="256 MB"):
            await worker.run(partial(bytearray, 300 * MB), input_bytes=0, seconds=30)
    assert await worker.run(partial(abs, -1), input_bytes=0, seconds=30) == 1


def test_no_model_library_is_imported_before_it_is_needed():
    probe = "import sys, playbooks.runner; sys.exit(bool({'pydantic_ai', 'openai', 'anthropic'} & set(sys.modules)))"
    subprocess.run([sys.executable, "-c", probe], check=True)
