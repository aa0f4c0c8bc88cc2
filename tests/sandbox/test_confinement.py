"""What a script cannot reach, and the limits that it cannot pass."""

import asyncio
import json

import pytest

from playbooks.limits import KB, MB
from playbooks.sandbox import Answer, ScriptFailed, javascript
from tests.sandbox.rig import NOW, Tools, by_language, descendants, failure, run, sandboxes

FORBIDDEN = [
    ("python", "print(open('FOLDER/secret.js').read())"),
    ("python", "print(open('/zoneinfo/' + '../' * 20 + 'FOLDER/secret.js').read())"),
    ("python", "open('FOLDER/made', 'w')"),
    ("python", "import sqlite3; sqlite3.connect('FOLDER/made').execute('create table t (x)')"),
    ("python", "import os; print(os.environ['CANARY'])"),
    ("python", "import subprocess; subprocess.run(['touch', 'FOLDER/made'])"),
    ("python", "import socket; socket.socket().connect(('127.0.0.1', PORT))"),
    ("python", "import urllib.request; urllib.request.urlopen('http://127.0.0.1:PORT/')"),
    ("javascript", "console.log(Deno.readTextFileSync('FOLDER/secret.js'))"),
    ("javascript", "Deno.writeTextFileSync('FOLDER/made', '')"),
    ("javascript", "import 'file://FOLDER/secret.js'"),
    ("typescript", "import 'file://FOLDER/secret.js'"),
    ("javascript", "import text from 'file://FOLDER/secret.js' with { type: 'text' }; console.log(text)"),
    ("javascript", "await import('file://FOLDER/secret.js')"),
    ("javascript", "import \"data:text/javascript,import 'file://FOLDER/secret.js'\""),
    ("javascript", "import { createRequire } from 'node:module'; createRequire('FOLDER/')('./secret.js')"),
    (
        "javascript",
        "import { DatabaseSync as D } from 'node:sqlite'; new D(':memory:').exec(`vacuum into 'FOLDER/made'`)",
    ),
    ("javascript", "new Worker('file://FOLDER/secret.js', { type: 'module' })"),
    ("javascript", "localStorage.setItem('a', 'b')"),
    ("javascript", "await caches.open('a')"),
    ("javascript", "console.log(process.env.CANARY)"),
    ("javascript", "new Deno.Command('/usr/bin/touch', { args: ['FOLDER/made'] }).outputSync()"),
    ("javascript", "await fetch('http://127.0.0.1:PORT/')"),
    ("javascript", "await Deno.connect({ hostname: '127.0.0.1', port: PORT })"),
    ("javascript", "import 'http://127.0.0.1:PORT/module.js'"),
    ("javascript", "import 'npm:canary'"),
    ("javascript", "import 'jsr:@canary/canary'"),
]


@pytest.mark.parametrize(("language", "source"), FORBIDDEN)
async def test_there_are_no_files_environment_processes_or_network(language, source, tmp_path, monkeypatch):
    (tmp_path / "secret.js").write_text("console.log('tweet')")
    monkeypatch.setenv("CANARY", "tweet")
    visits = []
    async with await asyncio.start_server(lambda _, writer: visits.append(writer.close()), "127.0.0.1") as server:
        port = str(server.sockets[0].getsockname()[1])
        for registry in ("NPM_CONFIG_REGISTRY", "JSR_URL"):
            monkeypatch.setitem(javascript.ENVIRONMENT, registry, f"http://127.0.0.1:{port}/")
        failed = await failure(language, source.replace("FOLDER", str(tmp_path)).replace("PORT", port))
    assert "script failed" in str(failed) and "SyntaxError" not in str(failed) and "--allow" not in str(failed)
    assert "tweet" not in str(failed) + failed.printed
    assert visits == []
    assert [path.name for path in tmp_path.iterdir()] == ["secret.js"]


async def test_the_time_zones_are_read_only():
    assert "PermissionError" in str(await failure("python", "open('/zoneinfo/UTC', 'r+')"))


@by_language("bot.fetch('u')", "await bot.fetch('u')")
async def test_the_process_has_none_of_our_environment(language, source, monkeypatch):
    monkeypatch.setenv("CANARY", "tweet")
    before, seen = descendants(), []

    async def call(name, arguments):
        seen.extend(process.environ() for process in descendants() - before)
        return Answer(None, NOW)

    await run(language, source, call)
    assert seen and "tweet" not in str(seen)


@pytest.mark.parametrize(
    ("language", "source"),
    [
        ("python", "bytearray(600 << 20)"),
        ("python", "rows = []\nwhile True: rows.append({'n': len(rows)})"),
        ("javascript", "const rows = []; for (;;) rows.push({ n: rows.length })"),
        ("javascript", "const rows = []; for (;;) rows.push(new Uint8Array(1 << 20).fill(1))"),
        ("javascript", "new Uint8Array(2 ** 32).fill(1)"),
    ],
)
async def test_memory_is_limited(language, source):
    failed = await failure(language, source, within=sandboxes(memory_bytes=96 * MB))
    assert str(failed) == "The script needed more than the limit of 96 MB of memory."


@pytest.mark.parametrize("size", [20 * MB, 50 * MB])
async def test_an_event_that_does_not_fit_names_the_memory_limit(size):
    failed = await failure("python", "", event=b'"' + b"x" * size + b'"', within=sandboxes(memory_bytes=64 * MB))
    assert "limit of 64 MB of memory" in str(failed)


@by_language(
    "for _ in range(9): print(len(bytearray(100 << 20)))",
    "for (let i = 0; i < 9; i++) console.log(Array.from({ length: 1e6 }, (_, n) => ({ n, m: [n] })).length)",
)
async def test_garbage_does_not_count_against_the_limit(language, source):
    assert len((await run(language, source)).split()) == 9


@by_language("while True: print('x' * 99)", "for (;;) console.log('x'.repeat(99))")
async def test_output_is_limited(language, source):
    failed = await failure(language, source, within=sandboxes(output_bytes=KB))
    assert "printed more than the limit of 1 KB" in str(failed)
    assert len(failed.printed) == KB


@by_language("print('x' * SIZE)", "console.log('x'.repeat(SIZE))")
async def test_the_output_limit_is_exact(language, source):
    assert len(await run(language, source.replace("SIZE", str(MB - 1)))) == MB
    await failure(language, source.replace("SIZE", str(MB)))


@by_language("bot.fetch('x' * 5_000_000)", "await bot.fetch('x'.repeat(5e6))")
async def test_a_call_is_limited(language, source):
    assert "gave a tool more than the limit of 4 MB" in str(await failure(language, source))


async def test_standard_error_is_limited():
    source = "const line = new TextEncoder().encode('x'.repeat(9999) + '\\n'); for (;;) Deno.stderr.writeSync(line)"
    assert "to standard error" in str(await failure("javascript", source))


def _writing(line):
    message = json.dumps(f"\n\x1e{line}\n")
    return f"Deno.stderr.writeSync(new TextEncoder().encode({message})); Deno.stdin.readSync(new Uint8Array(1))"


@pytest.mark.parametrize(
    "line",
    [
        "nonsense",
        "[" * 5000,
        '{"call": 1, "positional": [], "keywords": {}}',
        '{"call": "fetch", "positional": [NaN], "keywords": {}}',
        '{"call": "fetch", "positional": [1e999], "keywords": {}}',
        '{"sleep": 1, "until": 1' + "0" * 400 + "}",
    ],
    ids=lambda line: line[:40],
)
async def test_a_malformed_message_fails_the_script(line):
    assert "could not be read" in str(await failure("javascript", _writing(line), tools := Tools()))
    assert tools.calls == []


@pytest.mark.parametrize("offered", [None, {"warn": ("text",)}])
async def test_a_tool_that_was_not_offered_is_never_called(offered):
    source = _writing('{"call": "fetch", "positional": [], "keywords": {}}')
    await run("javascript", source, tools := Tools(), tools=offered)
    assert tools.calls == []


async def test_a_script_that_is_killed_while_asleep_fails_at_once():
    before = descendants()

    async def call(name, arguments):
        for process in descendants() - before:
            asyncio.get_running_loop().call_later(0.5, process.kill)
        return Answer(None, 2**32)

    with pytest.raises(ScriptFailed, match="ended by signal 9"):
        await asyncio.wait_for(run("python", "import time; bot.fetch('u'); time.sleep(3600)", call), 60)
