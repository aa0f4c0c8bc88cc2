"""How a script's process starts and ends, and how the Python component comes to be."""

import asyncio
import signal
import sys
from pathlib import Path

import psutil
import pytest
import uvloop

from playbooks.limits import MB
from playbooks.sandbox import Answer, SandboxUnavailable, javascript
from tests.sandbox.rig import NOW, by_language, descendants, is_running, run, sandboxes, until

ROOT = Path(__file__).parents[2]
BUSY = by_language("bot.fetch('u')\nwhile True: pass", "await bot.fetch('u'); for (;;);")
# Long enough in real time for Deno to have set its own signal handlers.
SETTLE = "import { setTimeout } from 'node:timers'; await new Promise((wake) => setTimeout(wake, 1500));"
SERVICE = """
import sys, uvloop
from tests.sandbox.rig import Answer, run

async def call(name, arguments):
    print(flush=True)
    return Answer(None, 0)

uvloop.run(run(sys.argv[1], sys.argv[2], call))
"""


@by_language(
    "try: bot.fetch('u')\nexcept BaseException: bot.fetch('caught')",
    "try { await bot.fetch('u') } catch { await bot.fetch('caught') }",
)
@pytest.mark.parametrize("kind", [LookupError, TimeoutError, ConnectionError, ValueError])
async def test_a_tools_exception_ends_the_script_and_passes_through(language, source, kind):
    before, error, calls = descendants(), kind(), []

    async def call(name, arguments):
        calls.append(arguments)
        raise error

    with pytest.raises(kind) as raised:
        await run(language, source, call)
    assert (raised.value, calls, descendants() - before) == (error, [{"url": "u"}], set())


@BUSY
def test_cancelling_at_any_moment_leaves_nothing_behind(language, source):
    async def cancel_after(turns):
        running = asyncio.create_task(run(language, source, within=within, event=b" " * MB + b"1"))
        for _ in range(turns):
            await asyncio.sleep(0 if turns < 20 else 0.01)
        running.cancel()
        with pytest.raises(asyncio.CancelledError):
            await running

    async def cancel_often():
        await run(language, "", within=within)
        before = descendants(), psutil.Process().num_fds()
        for turns in (*range(12), 20, 60):
            await cancel_after(turns)
        await asyncio.sleep(0.01)
        assert descendants() <= before[0] and psutil.Process().num_fds() <= before[1]

    for run_loop in (asyncio.run, uvloop.run):
        within = sandboxes()
        run_loop(cancel_often())


@BUSY
async def test_a_busy_script_does_not_outlive_a_killed_service(language, source):
    service = await asyncio.create_subprocess_exec(
        sys.executable, "-c", SERVICE, language, source, stdout=asyncio.subprocess.PIPE, cwd=ROOT
    )
    assert await service.stdout.readline()
    children = psutil.Process(service.pid).children(recursive=True)
    spent = sum(child.cpu_times().user for child in children)
    await until(lambda: sum(child.cpu_times().user for child in children) > spent + 0.1)
    service.kill()
    await service.wait()
    await until(lambda: not any(map(is_running, children)))


@by_language("bot.fetch('u'); print('done')", SETTLE + "await bot.fetch('u'); console.log('done')")
async def test_signals_to_stop_are_left_to_the_service(language, source):
    before = descendants()

    async def call(name, arguments):
        for process in descendants() - before:
            for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
                process.send_signal(number)
        await asyncio.sleep(0.2)
        assert [is_running(process) for process in descendants() - before] == [True, True]
        return Answer(None, NOW)

    assert await run(language, source, call) == "done\n"


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
async def test_no_thread_of_deno_takes_the_signal_that_asks_for_a_debugger():
    before, masks = descendants(), []

    async def call(name, arguments):
        (deno,) = (process for process in descendants() - before if process.name() == "deno")
        for thread in deno.threads():
            status = await asyncio.to_thread(Path(f"/proc/{deno.pid}/task/{thread.id}/status").read_text)
            masks.append(int(status.partition("SigBlk:")[2].split()[0], 16))
        return Answer(None, NOW)

    await run("javascript", SETTLE + "await bot.fetch('u')", call)
    assert masks and all(mask >> (signal.SIGUSR1 - 1) & 1 for mask in masks)


async def test_importing_loads_no_runtime():
    source = "import sys, playbooks.sandbox; sys.exit(bool({'wasmtime', 'componentize_py'} & set(sys.modules)))"
    assert await (await asyncio.create_subprocess_exec(sys.executable, "-c", source, cwd=ROOT)).wait() == 0


async def test_a_runtime_that_cannot_start_says_how_to_mend_it(tmp_path, monkeypatch):
    monkeypatch.setattr(javascript, "deno", lambda: str(tmp_path / "deno"))
    with pytest.raises(SandboxUnavailable, match=r"could not start.*requirements again"):
        await run("javascript", "console.log(1)")


async def test_a_cache_that_cannot_be_written_says_how_to_mend_it(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(SandboxUnavailable, match=r"Not a directory.*python -m playbooks.sandbox"):
        await run("python", "print(1)", within=sandboxes(cache=tmp_path / "file" / "cache"))


async def test_the_cache_recovers_from_a_killed_build_and_from_damage_and_is_shared(tmp_path):
    """One test, since each build takes a quarter of a minute."""
    before, killed = descendants(), sandboxes(cache=tmp_path)
    building = asyncio.create_task(killed.prepare("python"))
    builders = await until(lambda: len(found := descendants() - before) >= 3 and found)
    await killed.close()
    with pytest.raises(SandboxUnavailable):
        await building
    await until(lambda: not any(map(is_running, builders)))
    assert list(tmp_path.glob("*.cwasm")) == []

    (await killed._python._locate()).write_bytes(b"damaged")
    first, second = sandboxes(cache=tmp_path), sandboxes(cache=tmp_path)
    source = "print(hash('a'), *set('abcdef'))"
    printed = await asyncio.gather(*(run("python", source, within=each) for each in (first, first, second)))
    assert printed == [await run("python", source)] * 3
    assert sorted(path.suffix or path.name for path in tmp_path.iterdir()) == [".cwasm", "lock"]
