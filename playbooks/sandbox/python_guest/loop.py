"""An event loop that only sleeps, so that `asyncio.run` works. The usual one needs a pair of sockets."""

import math
import time
from typing import Any


class _Sleeper:
    def select(self, timeout: float | None) -> list[Any]:
        if timeout is None:
            raise RuntimeError("Every task waits for something that can never happen.")
        if timeout:
            time.sleep(math.ceil(timeout * 1000) / 1000)  # in whole milliseconds, as a real selector does
        return []


def install() -> None:
    import asyncio  # not before the clock has been installed

    class Loop(asyncio.BaseEventLoop):
        _selector = _Sleeper()

        def _process_events(self, events: list[Any]) -> None:
            """There are none."""

        def _write_to_self(self) -> None:
            """There is no other thread to be woken by."""

    vars(asyncio.events)["_get_event_loop_policy"]()._loop_factory = Loop
