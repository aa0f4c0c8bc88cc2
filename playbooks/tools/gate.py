"""The gate for outside calls that are not plain reads. What goes out after it is what was shown."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any

from playbooks.work import Ends, Work
from store.prose import fenced
from store.runs import Outcome
from store.subjects import Write

LONGEST_FOR_AN_AGENT = 100_000
NOT_SENT = "This run is a test, so that was not sent."

Answer = dict[str, Any]


@dataclass(frozen=True, slots=True)
class Outgoing:
    summary: str
    in_full: str
    note: str
    """What its approvers should know besides."""
    arguments: dict[str, Any]
    send: Callable[[], Awaitable[Answer]]


async def through(work: Work, call: Outgoing, *, is_read: bool) -> Answer | None:
    """None in a test, where nothing that would need approval is sent."""
    unasked = work.definition.full_access
    if work.rehearsing:
        whole = " ".join(call.in_full.split())
        await work.once("rehearsal", f"Sent {whole}" if unasked else f"Asked for approval to send {whole}")
        return None
    if not unasked:
        # Anything but approval ends the run while it waits, so there is no refusal to handle here.
        await work.ask(f"approve: {call.summary}", Write(f"{fenced(call.in_full)}\n{call.note}".rstrip()))
    if is_read:
        return dict(await work.once("tool", call.summary, call.send))

    async def send() -> tuple[str, Answer]:
        answer = await call.send()
        return f"answered {answer['status']}" if "status" in answer else answer.get("error", "done")[:300], answer

    return dict(await work.write(call.summary, call.arguments, send))


def in_doubt(trouble: str) -> Ends:
    return Ends(
        Outcome(
            "failed", reason=f"{trouble} The request may have arrived, so it was not sent again. Check that by hand."
        )
    )


def shortened(work: Work, text: str) -> str:
    """A script takes all of it."""
    left_out = len(text) - LONGEST_FOR_AN_AGENT
    if work.definition.language or left_out <= 0:
        return text
    return f"{text[:LONGEST_FOR_AN_AGENT]}\n[{left_out:,} more characters were left out]"
