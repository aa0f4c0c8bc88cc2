"""`watchbill serve`, on a clock that is the machine's plus the offsets in the files that its arguments name."""

import ctypes
import mmap
import signal
import sys
import time
from functools import partial
from pathlib import Path

_PR_SET_PDEATHSIG = 1


def shared_offset(path):
    """One number, which every process that maps the file sees change at once."""
    with Path(path).open("r+b") as file:
        return memoryview(mmap.mmap(file.fileno(), 8)).cast("d")


if __name__ == "__main__":
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)  # it must not outlive a campaign that is killed

    from bot import cli, service

    common, own = map(shared_offset, sys.argv[1:])
    service.running = partial(service.running, now=lambda: time.time() + common[0] + own[0])
    cli.app(["serve"])
