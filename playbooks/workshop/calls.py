"""Calls to git, GitHub and the trackers. A failure is recorded like a result, so that a resumed run meets it again."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any

from playbooks.connections.keyring import Unusable
from playbooks.connections.trackers import ServiceError
from playbooks.repos import BadPath, RepoError
from playbooks.tools import gate
from playbooks.work import Work
from store.durations import HOUR
from store.transaction import Tx

_BACKOFF_SECONDS = (1, 4, 15)
_LONGEST_SLEEP, _LONGEST_WAIT = 30, 2 * HOUR


class Trouble(Exception):
    """With a reason that the routine's owner can act on. A `mistake` is the worker's own, and it can mend that."""

    def __init__(self, reason: str, *, mistake: bool = False) -> None:
        super().__init__(reason)
        self.mistake = mistake


async def read(
    work: Work, summary: str, do: Callable[[], Awaitable[Any]], also: Callable[[Tx], None] | None = None
) -> Any:
    """For what changes nothing outside. `also` commits with its journal row."""
    return _opened(await work.once("tool", summary, lambda: _sealed(work, do), also=also))


async def write(work: Work, summary: str, do: Callable[[], Awaitable[Any]]) -> Any:
    """`do` looks first whether it has been done, so it is called again when the outcome is unknown."""

    async def send() -> tuple[str, Any]:
        answer = await _sealed(work, do)
        return ("failed" if "trouble" in answer else "done"), answer

    return _opened(await work.write(summary, None, send, resumed=send))


async def write_once(
    work: Work, summary: str, do: Callable[[], Awaitable[Any]], look_up: Callable[[], Awaitable[Any]]
) -> Any:
    """When the outcome of `do` is unknown, `look_up` takes its place."""
    in_doubt = False

    async def either() -> Any:
        nonlocal in_doubt
        try:
            return await (look_up() if in_doubt else do())
        except ServiceError as error:
            in_doubt |= error.maybe_done
            raise

    async def send() -> tuple[str, Any]:
        answer = await _sealed(work, either, may_wait=False)
        return ("failed" if "trouble" in answer else "done"), {**answer, "in_doubt": in_doubt}

    async def resumed() -> tuple[str, Any]:
        nonlocal in_doubt
        in_doubt = True
        return await send()

    began = work.now
    while True:
        answer = await work.write(summary, None, send, resumed=resumed)
        if answer["in_doubt"] and "trouble" in answer:
            raise gate.in_doubt(answer["trouble"])
        # The wait comes between two writes, since one that is resumed counts as having been cut off.
        again_at = work.now + answer.get("retry_after", 0)
        if again_at == work.now or again_at - began > _LONGEST_WAIT:
            return _opened(answer)
        if (left := again_at - work.database.clock()) > 0:
            await wait(work, left, answer["trouble"])


async def wait(work: Work, seconds: float, reason: str) -> None:
    """As rows, unless that would have its owner asked for a password at every look."""
    if work.keys.personal:
        await asyncio.sleep(seconds)
    else:
        await work.wait_until(work.database.clock() + seconds, reason)


async def _sealed(work: Work, do: Callable[[], Awaitable[Any]], *, may_wait: bool = True) -> dict[str, Any]:
    pauses = iter(_BACKOFF_SECONDS)
    while True:
        try:
            return {"value": await do()}
        except (BadPath, Trouble, Unusable) as error:
            return {"trouble": str(error), "mistake": isinstance(error, BadPath) or getattr(error, "mistake", False)}
        except (RepoError, ServiceError) as error:
            asked = (isinstance(error, ServiceError) and error.retry_after) or 0
            trouble, is_long = {"trouble": str(error), "mistake": False}, asked > _LONGEST_SLEEP
            if not error.passing or (pause := next(pauses, None)) is None:
                return trouble
            if is_long and not may_wait:
                return {**trouble, "retry_after": asked}
            # From the last step, since a run that has waited begins this loop anew.
            if is_long and work.database.clock() + asked - work.now > _LONGEST_WAIT:
                return trouble
            await (wait(work, asked, str(error)) if is_long else asyncio.sleep(max(pause, asked)))


def _opened(answer: dict[str, Any]) -> Any:
    if "trouble" in answer:
        raise Trouble(answer["trouble"], mistake=answer["mistake"])
    return answer["value"]
