"""`host.py COMPONENT MEMORY_BYTES PACKAGES ZONES` runs one Python script on wasmtime.

The guest gets standard output, the time zones to read, a clock and random bytes that repeat, and a line to the service.
"""

import hashlib
import itertools
import json
import os
import re
import sys
from collections.abc import Callable
from types import SimpleNamespace


class World:
    """Everything outside the guest. wasmtime passes its store to each function."""

    def __init__(self, job: bytes) -> None:
        fields = json.loads(job)
        self._seed, self._now, self._event_bytes = fields["seed"], float(fields["now"]), fields["event_bytes"]
        self._draws = itertools.count()

    def imports(self) -> dict[str, dict[str, Callable[..., object]]]:
        return {
            "watchbill:sandbox/service": {
                "tell": self._tell,
                "hear": self._hear,
                "read-event": self._read_event,
                "set-clock": self._set_clock,
            },
            # Replaced here and not in the guest, so that C code such as SQLite's repeats too.
            "wasi:clocks/wall-clock": {"now": lambda _: _moment(self._now), "resolution": lambda _: _moment(1e-6)},
            "wasi:random/random": {"get-random-bytes": self._random, "get-random-u64": self._random_number},
        }

    def _tell(self, _: object, message: str) -> None:
        _tell(message)

    def _hear(self, _: object) -> str:
        return sys.stdin.buffer.readline().decode()

    def _read_event(self, _: object) -> str:
        text = sys.stdin.buffer.read(self._event_bytes).decode(errors="replace")
        # One emoji would make the guest hold the whole text at four bytes a character.
        return text if text.isascii() else re.sub(r"[^\0-\x7f]+", lambda found: json.dumps(found[0])[1:-1], text)

    def _set_clock(self, _: object, now: float) -> None:
        self._now = now

    def _random_number(self, store: object) -> int:
        return int.from_bytes(self._random(store, 8))

    def _random(self, _: object, count: int) -> bytes:
        if count > 1 << 16:  # libc asks for 256 at most, and this memory is outside the guest's limit
            raise ValueError("too many random bytes")
        return hashlib.shake_256(f"{self._seed} {next(self._draws)}".encode()).digest(count)


def run(path: str, memory_bytes: int, zones: str) -> int:
    from wasmtime import Engine, Store, WasiConfig, WasmtimeError
    from wasmtime.component import Component, Linker

    engine = Engine()
    component = Component.deserialize_file(engine, path)
    job = sys.stdin.buffer.readline()
    ours = World(job).imports()

    linker = Linker(engine)
    linker.add_wasip2()  # its sockets refuse every address unless told otherwise
    linker.allow_shadowing = True
    with linker.root() as root:
        for name in component.type.imports(engine):
            if functions := ours.get(name.partition("@")[0]):
                with root.add_instance(name) as interface:
                    for each, function in functions.items():
                        interface.add_func(each, function)

    wasi, store = WasiConfig(), Store(engine)
    wasi.inherit_stdout()
    wasi.preopen_dir(zones, "/zoneinfo", fs_mutable=False)
    store.set_wasi(wasi)
    store.set_limits(memory_size=memory_bytes)
    main = linker.instantiate(store, component).get_func(store, "run")
    assert main
    _tell('{"started": true}')
    try:
        return int(main(store, job.decode()))
    except WasmtimeError as error:
        return _trapped(str(error))


def _trapped(error: str) -> int:
    if "Exited with i32 exit status" in error:  # os._exit
        return 0 if "exit status 0" in error else 1
    text = "It nested too deeply." if "call stack exhausted" in error else "The interpreter crashed."
    # Values from outside are copied in by code that has no way to raise MemoryError.
    memory = any(frame in error for frame in ("realloc", "alloc_error", "panic_on_null"))
    _tell(json.dumps({"raised": "", "text": text, "line": None, "memory": memory}))
    return 1


def _tell(message: str) -> None:
    sys.stderr.buffer.write(b"\n\x1e" + message.encode() + b"\n")
    sys.stderr.buffer.flush()


def _moment(time: float) -> SimpleNamespace:
    seconds, microseconds = divmod(round(time * 1e6), 10**6)
    return SimpleNamespace(seconds=seconds, nanoseconds=microseconds * 1000)


if __name__ == "__main__":
    sys.path.append(sys.argv[3])
    os._exit(run(sys.argv[1], int(sys.argv[2]), sys.argv[4]))  # an orderly exit only takes longer
