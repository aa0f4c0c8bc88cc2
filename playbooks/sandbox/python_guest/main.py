"""Runs one script, and reports how it ended."""

import atexit
import gc
import io
import json
import linecache
import os
import random
import sys
import traceback
from contextlib import suppress
from types import ModuleType
from typing import Any

import wit_world  # type: ignore[import-not-found]

from . import library, loop, service
from .bot import Bot
from .clock import Clock

_FILE = "<script>"

_clock = Clock()
_clock.install()
library.import_all()
loop.install()
atexit._clear()
# A collection would otherwise write to every page of the frozen image, and each run would have to copy it.
gc.collect()
gc.freeze()


class _Discard(io.RawIOBase):
    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        return len(data)


class WitWorld(wit_world.WitWorld):  # type: ignore[misc]
    def run(self, job: str) -> int:
        try:
            _run(json.loads(job))
        except SystemExit as leaving:
            if leaving.code is not None and not isinstance(leaving.code, int):
                return _report(leaving)
            return (leaving.code % 256 or 1) if leaving.code else 0
        except BaseException as error:
            return _report(error)
        return 0


def _run(job: dict[str, Any]) -> None:
    source = job["source"]
    code = compile(source, _FILE, "exec", dont_inherit=True)
    if job["only_check"]:
        return
    os.environ.clear()
    sys.argv, sys.path = [_FILE], []
    linecache.cache[_FILE] = (len(source), None, source.splitlines(keepends=True), _FILE)
    _clock.start(job["now"], job["zone"])
    random.seed()  # the build froze its state
    # A real module, since dataclasses and pickle look a class's module up by name.
    script = sys.modules["__main__"] = ModuleType("__main__")
    vars(script)["event"] = service.read_event()
    if job["tools"] is not None:
        vars(script)["bot"] = Bot(job["tools"], _clock)
    sys.stdin, sys.stderr = io.StringIO(), io.TextIOWrapper(_Discard(), "utf-8", "replace")
    sys.stdout = output = open(1, "w", buffering=1, encoding="utf-8", errors="replace", closefd=False)  # noqa: SIM115
    try:
        exec(code, vars(script))
    finally:
        atexit._run_exitfuncs()
        for stream in (sys.stdout, output):
            with suppress(Exception):  # the script may have closed or replaced it
                stream.flush()


def _report(error: BaseException) -> int:
    if isinstance(error, MemoryError):
        # Saying so takes memory too.
        error.__traceback__ = None
        vars(sys.modules["__main__"]).clear()
        service.tell(raised="MemoryError", text="", line=None, memory=True)
        return 1
    lines = [line for frame, line in traceback.walk_tb(error.__traceback__) if frame.f_code.co_filename == _FILE]
    line = lines[-1] if lines else None
    if isinstance(error, SyntaxError) and not lines:
        line, text = error.lineno, error.msg
    else:
        text = traceback._safe_string(error, "exception")  # type: ignore[attr-defined]
    if isinstance(error, ModuleNotFoundError):
        text += ". Scripts have only the standard library, less what needs files, processes or the network."
    service.tell(raised=type(error).__name__, text=text[:2000], line=line, memory=False)
    return 1
