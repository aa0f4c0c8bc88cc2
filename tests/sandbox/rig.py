"""Runs scripts on the real runtimes, against tools that note what they were asked."""

import asyncio

import psutil
import pytest

from playbooks.limits import MB
from playbooks.sandbox import Answer, BadCall, Sandboxes, Script, ScriptFailed

NOW = 1_700_000_000  # 2023-11-14 22:13:20 UTC
TOOLS = {"fetch": ("url", "method", "body", "headers"), "find-issue": ()}


def sandboxes(**changes):
    """They share the user's cache, so that the component is built once and not for each run of the tests."""
    return Sandboxes(**{"memory_bytes": 256 * MB, "output_bytes": MB, **changes})


class Tools:
    """Each answer echoes its arguments, a minute after the last."""

    def __init__(self):
        self.calls = []

    async def __call__(self, name, arguments):
        if arguments.get("url") == "bad":
            raise BadCall("That is no URL.")
        self.calls.append((name, arguments))
        return Answer(arguments, NOW + 60 * len(self.calls))


async def run(language, source, call=None, within=None, **fields):
    script = Script(language, source, **{"tools": TOOLS, "now": NOW, **fields})
    return await (within or sandboxes()).run(script, call or Tools())


async def failure(*arguments, **fields):
    with pytest.raises(ScriptFailed) as failed:
        await run(*arguments, **fields)
    return failed.value


def by_language(python, javascript):
    return pytest.mark.parametrize(
        ("language", "source"), [("python", python), ("javascript", javascript)], ids=["python", "javascript"]
    )


def descendants():
    return set(psutil.Process().children(recursive=True))


def is_running(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


async def until(condition):
    async with asyncio.timeout(120):
        while not (found := condition()):  # noqa: ASYNC110
            await asyncio.sleep(0.02)
    return found
