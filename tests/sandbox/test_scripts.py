"""Ordinary scripts: what they see, what they print, and how they fail."""

import json

import pytest

from playbooks.limits import MB
from playbooks.sandbox import BadScript
from tests.sandbox.rig import Tools, by_language, failure, run, sandboxes


@pytest.mark.parametrize(
    ("language", "source"),
    [
        ("python", "print('Hej', event['who'])"),
        ("javascript", "console.log('Hej', event.who)"),
        ("typescript", "enum Word { Hej }\nconst who: string = event.who;\nconsole.log(Word[0], who)"),
    ],
)
async def test_a_script_reads_its_event_and_prints(language, source):
    assert await run(language, source, event='{"who": "Zoë 🦊"}'.encode()) == "Hej Zoë 🦊\n"


@by_language(
    "print(len(event['rows']), bot.fetch('u')['url'])", "console.log(event.rows.length, (await bot.fetch('u')).url)"
)
async def test_the_largest_event_fits(language, source):
    row = json.dumps({"id": 123456, "title": "Disk is full 🦊", "body": "x" * 150}, ensure_ascii=False).encode()
    count = 25 * MB // (len(row) + 1)
    assert await run(language, source, event=b'{"rows": [' + b",".join([row] * count) + b"]}") == f"{count} u\n"


async def test_python_has_its_standard_library():
    source = """
        import asyncio, csv, dataclasses, decimal, email.mime.text, gzip, hashlib, html.parser, pickle, sqlite3, tomllib
        import xml.etree.ElementTree as tree

        @dataclasses.dataclass
        class Row:
            name: "str"

        async def main():
            await asyncio.sleep(1)
            print(pickle.loads(pickle.dumps(Row("é"))), "é".encode("cp1252"), tree.fromstring("<a>b</a>").text)
            print(sqlite3.connect(":memory:").execute("select 1 + 1").fetchone(), gzip.decompress(gzip.compress(b"z")))

        if __name__ == "__main__":
            asyncio.run(main())
    """
    assert await run("python", source) == "Row(name='é') b'\\xe9' b\n(2,) b'z'\n"


async def test_javascript_has_nodes_modules():
    source = "import { basename } from 'node:path'; process.stdout.write(basename('/a/b') + Buffer.from('c'))"
    assert await run("javascript", source) == "bc"


@by_language(
    "import logging, sys; logging.error('no'); print('no', file=sys.stderr); print('yes', end='')",
    "console.error('no'); console.warn('no'); process.stderr.write('no'); process.stdout.write('yes')",
)
async def test_standard_error_is_not_the_result(language, source):
    assert await run(language, source) == "yes"


@by_language("import sys; print(1); sys.exit(STATUS); print(2)", "console.log(1); Deno.exit(STATUS); console.log(2)")
async def test_only_an_exit_with_zero_ends_well(language, source):
    assert await run(language, source.replace("STATUS", "0")) == "1\n"
    assert str(await failure(language, source.replace("STATUS", "3"))) == "The script exited with status 3."


@pytest.mark.parametrize(
    ("language", "source", "reason"),
    [
        ("python", "def f():\n    {}['a']\nf()", " at line 3: KeyError: 'a'"),
        ("python", "import json\njson.loads('')", " at line 3: JSONDecodeError: Expecting value"),
        ("python", "import sys; sys.exit('No data')", " at line 2: SystemExit: No data"),
        ("python", "import requests", " at line 2: ModuleNotFoundError: No module named 'requests'. Scripts have only"),
        ("python", "def f(): f()\nf()", " at line 2: RecursionError"),
        ("python", "import json; json.loads('[' * 10**6)", ": It nested too deeply."),
        ("python", "raise ValueError('\\ud800' + 'x' * 9000)", " at line 2: ValueError: \ufffdxxx"),
        ("javascript", "function f() {\n  null.a;\n}\nf()", " at line 3: TypeError: Cannot read properties of null"),
        ("javascript", "setTimeout(() => {\n  throw new Error('late');\n})", " at line 3: Error: late"),
        ("javascript", "Promise.reject(new RangeError('lost'))", " at line 2: RangeError: lost"),
        ("javascript", "throw 'words'", ": words"),
        ("javascript", "await new Promise(() => {})", ": It awaits something that can never happen."),
        ("javascript", "//" + "x" * 90_000 + "\nnope()", " at line 3: ReferenceError: nope is not defined"),
        ("typescript", "interface A {\n  a: 1;\n}\nthrow new Error('typed')", " at line 5: Error: typed"),
    ],
    ids=lambda value: value[:30],
)
async def test_a_failure_names_its_line_and_keeps_what_was_printed(language, source, reason):
    failed = await failure(language, ("print" if language == "python" else "console.log") + "('so far');\n" + source)
    assert str(failed).startswith("The script failed" + reason)
    assert len(str(failed)) < 1200
    assert failed.printed == "so far\n"


@by_language(
    "\ufeff\r\n# pasted\r\n    größe = '''a\r\n    b'''\r\n    print(größe)\r\n    nope\r\n",
    "\ufeff#!/usr/bin/env deno\r\n// pasted\r\n    const größe = `a\r\nb`;\r\n    console.log(größe);\r\n    nope;\r\n",
)
async def test_pasted_source_runs_and_keeps_its_line_numbers(language, source):
    await sandboxes().check(language, source)
    failed = await failure(language, source)
    assert (failed.printed, "at line 6" in str(failed)) == ("a\nb\n", True)


@pytest.mark.parametrize(
    ("language", "source", "text"),
    [
        ("python", "x = 1\n\nif x\n  pass", "line 3: expected ':'"),
        ("python", "x = 1\nreturn x", "line 2: 'return' outside function"),
        ("javascript", "let a;\nlet b = ;", "line 2: Expression expected"),
        ("javascript", "let a;\nlet a;", "line 2: Identifier 'a' has already been declared"),
        ("javascript", "\nimport _ from 'lodash'", "line 2: A script can import only `node:` modules."),
        ("typescript", "type A = 1;\n\nlet a: A = ;", "line 3: Expression expected"),
    ],
)
async def test_a_syntax_error_is_found_by_a_check_and_fails_a_run(language, source, text):
    with pytest.raises(BadScript) as bad:
        await sandboxes().check(language, source)
    assert str(bad.value) == text
    assert text.partition(":")[0] in str(await failure(language, source))


@by_language("raise ValueError", "import 'data:text/javascript,throw new Error()'; throw new Error()")
async def test_a_check_runs_nothing(language, source):
    await sandboxes().check(language, source)


async def test_a_files_import_passes_the_check_and_fails_the_run():
    source = "import text from 'file:///no/such/file' with {type: 'text'}"
    await sandboxes().check("javascript", source)
    assert "no files" in str(await failure("javascript", source))


async def test_python_is_checked_before_anything_is_built(tmp_path):
    unbuilt = sandboxes(cache=tmp_path)
    for source in ("x = 1\nif x\n  pass", "x = 1\nprint(f'{x}'"):
        with pytest.raises(BadScript, match=r"^line 2: "):
            await unbuilt.check("python", source)
    for newer in ('print(f"{event["a"]}")', "type A = int", "def f[T](x: T): ...", "t'{1}'", "raise ValueError"):
        await unbuilt.check("python", newer)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("language", "source"),
    [
        (
            "python",
            """
            bot.fetch("u", "POST", {"a": [1, "é"]}, None)
            bot.fetch("u", body="b")
            bot["find-issue"](query="q")
            bot["find-issue"]({"query": "q"})
            bot["find-issue"]()
            """,
        ),
        (
            "javascript",
            """
            await bot.fetch("u", "POST", { a: [1, "é"] }, undefined);
            await bot.fetch("u", undefined, "b");
            await bot["find-issue"]({ query: "q" });
            await bot["find-issue"]({ query: "q", page: undefined });
            await bot["find-issue"]();
            """,
        ),
    ],
)
async def test_arguments_reach_a_tool_by_name(language, source):
    await run(language, source, tools := Tools())
    assert tools.calls == [
        ("fetch", {"url": "u", "method": "POST", "body": {"a": [1, "é"]}}),
        ("fetch", {"url": "u", "body": "b"}),
        *[("find-issue", {"query": "q"})] * 2,
        ("find-issue", {}),
    ]


@pytest.mark.parametrize(
    ("call", "said"),
    [
        ("bot.fetch('bad')", "That is no URL."),
        ("bot.fetch(1, 2, 3, 4, 5)", "fetch(url, method, body, headers) was given 5 arguments."),
        ("bot['find-issue']('q')", "find-issue takes its arguments by name, in one object."),
    ],
)
@by_language(
    "try: CALL\nexcept TypeError as error: print(error)\nCALL",
    "try { await CALL }\ncatch (error) { console.log(error.message) }\nawait CALL",
)
async def test_a_bad_call_is_a_type_error(language, source, call, said):
    failed = await failure(language, source.replace("CALL", call))
    assert (failed.printed, str(failed)) == (said + "\n", f"The script failed at line 3: TypeError: {said}")


@pytest.mark.parametrize(
    ("call", "said"),
    [("'u', url='v'", "given url twice"), ("uri='u'", "no parameter called uri"), ("{1}", "not JSON serializable")],
)
async def test_python_keywords_and_values_are_checked(call, said):
    assert said in str(await failure("python", f"bot.fetch({call})"))


@by_language(
    "print(len(bot.fetch('é' * 500_000)['url']))", "console.log((await bot.fetch('é'.repeat(5e5))).url.length)"
)
async def test_large_values_go_both_ways(language, source):
    assert await run(language, source) == "500000\n"


@by_language("bot.fetch('\\ud83e')", "await bot.fetch('🦊'.slice(0, 1))")
async def test_half_a_character_never_reaches_a_tool(language, source):
    await run(language, source, tools := Tools())
    assert tools.calls == [("fetch", {"url": "\ufffd"})]


@by_language("print('bot' in globals())", "console.log('bot' in globalThis)")
async def test_without_tools_there_is_no_bot(language, source):
    assert (await run(language, source, tools=None)).lower() == "false\n"
