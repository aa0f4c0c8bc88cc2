"""A trivial script of each kind, beside the same line on its bare runtime."""

import asyncio
import statistics
import sys
import tempfile
import time
from collections.abc import Awaitable, Callable
from functools import partial
from pathlib import Path
from typing import Any

from playbooks.limits import MB
from playbooks.sandbox import Answer, Sandboxes, Script, javascript
from store.definition import Language

ROUNDS = 40
SOURCES: dict[Language, str] = {
    "python": "print(1)",
    "javascript": "console.log(1)",
    "typescript": "const one: number = 1; console.log(one)",
}
# The least that runs a line on this component: load it, link it, call it.
BARE_WASMTIME = """
import json, os, sys
sys.path.append(sys.argv[2])
from wasmtime import Engine, Store, WasiConfig
from wasmtime.component import Component, Linker
engine = Engine()
component = Component.deserialize_file(engine, sys.argv[1])
linker, store, wasi = Linker(engine), Store(engine), WasiConfig()
linker.add_wasip2()
with linker.root() as root, root.add_instance("watchbill:sandbox/service") as service:
    for name in ("tell", "hear", "set-clock"):
        service.add_func(name, lambda *_: None)
    service.add_func("read-event", lambda _: "{}")
wasi.inherit_stdout()
store.set_wasi(wasi)
job = {"source": "print(1)", "only_check": False, "now": 0, "zone": "UTC", "tools": None}
os._exit(linker.instantiate(store, component).get_func(store, "run")(store, json.dumps(job)))
"""


async def _no_call(name: str, arguments: dict[str, Any]) -> Answer:
    raise AssertionError(name)


async def _bare(arguments: list[str]) -> str:
    process = await asyncio.create_subprocess_exec(
        *arguments, stdout=asyncio.subprocess.PIPE, env=javascript.ENVIRONMENT
    )
    return (await process.communicate())[0].decode()


def _bare_command(language: Language, folder: Path) -> list[str]:
    if language == "python":
        (component,) = folder.glob("*.cwasm")
        packages = next(path for path in sys.path if Path(path, "wasmtime").is_dir())
        return [sys.executable, "-I", "-S", "-c", BARE_WASMTIME, str(component), packages]
    entry = folder / ("bare.ts" if language == "typescript" else "bare.js")
    entry.write_text(SOURCES[language])
    return [javascript.deno(), "run", *javascript.FLAGS, str(entry)]


async def _milliseconds(work: Callable[[], Awaitable[str]]) -> float:
    began = time.perf_counter()
    assert await work() == "1\n"
    return (time.perf_counter() - began) * 1000


async def measure() -> None:
    with tempfile.TemporaryDirectory() as folder:
        sandboxes = Sandboxes(memory_bytes=256 * MB, output_bytes=MB, cache=Path(folder))
        began = time.perf_counter()
        await sandboxes.prepare("python")
        print(f"Building the Python sandbox, once: {time.perf_counter() - began:.0f} s\n")
        print("| Median | Bare runtime | In the sandbox | Ratio (at most 2) |\n|---|---|---|---|")
        for language, source in SOURCES.items():
            script = Script(language, source, tools={"fetch": ("url",)}, now=time.time(), zone="UTC")
            both = partial(_bare, _bare_command(language, Path(folder))), partial(sandboxes.run, script, _no_call)
            # In turns, so that the machine's noise falls on both alike.
            rounds = [[await _milliseconds(work) for work in both] for _ in range(ROUNDS)]
            bare, ours = map(statistics.median, zip(*rounds, strict=True))
            print(f"| {language} | {bare:.0f} ms | {ours:.0f} ms | {ours / bare:.2f} |")
        await sandboxes.close()
