"""Locking and removing folders that several processes share, and that commands have written to."""

import asyncio
import fcntl
import os
import subprocess
from collections.abc import AsyncIterator, Awaitable
from contextlib import asynccontextmanager
from pathlib import Path
from typing import TypeVar

T = TypeVar("T")

# A command may have taken the owner's own rights away, as Go does in its module cache.
_UNLOCK = ("-type", "d", "!", "-perm", "-700", "-exec", "chmod", "u+rwx", "{}", ";")


def claim(folder: Path) -> int | None:
    """A descriptor that holds the folder until it is closed or the process dies. None if it is held, or gone."""
    try:
        descriptor = os.open(folder, os.O_RDONLY)
    except FileNotFoundError:
        return None
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        os.close(descriptor)
        return None
    return descriptor


@asynccontextmanager
async def locked(folder: Path) -> AsyncIterator[None]:
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)  # noqa: ASYNC240
    while (descriptor := claim(folder)) is None:  # noqa: ASYNC110
        await asyncio.sleep(0.02)
    try:
        yield
    finally:
        os.close(descriptor)


async def to_the_end(work: Awaitable[T]) -> T:
    """A cancellation waits for the work, so that it never goes on after its lock has been let go."""
    task = asyncio.ensure_future(work)
    cancelled = None
    while not task.done():
        try:
            await asyncio.wait([task])
        except asyncio.CancelledError as error:
            cancelled = error
    if cancelled:
        raise cancelled from task.exception()
    return task.result()


async def remove(*paths: Path) -> None:
    """Not by shutil, which fails on folders that are nested very deep."""
    if paths:
        await _tool("find", *paths, *_UNLOCK)
        await _tool("rm", "-rf", "--", *paths)


async def disarm(tree: Path) -> list[Path]:
    """Removes the FIFOs, on which git would hang, and returns everything named `.git`."""
    fifos = ("-type", "p", "-delete")
    found = await _tool("find", tree, *_UNLOCK, "-false", "-o", *fifos, "-o", "-name", ".git", "-print0")
    return [Path(os.fsdecode(path)) for path in found.split(b"\0")[:-1]]


async def _tool(*words: str | Path) -> bytes:
    """It does what it can. Whatever is left fails the next step, or goes with a later sweep."""
    work = asyncio.to_thread(subprocess.run, words, stdin=subprocess.DEVNULL, capture_output=True)
    return (await to_the_end(work)).stdout
