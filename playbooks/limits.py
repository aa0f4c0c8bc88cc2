"""The limits that an operator can raise."""

from dataclasses import dataclass

KB, MB, GB = 1 << 10, 1 << 20, 1 << 30

EVENT_SECONDS = 30
"""For reading a large event, or rendering a template over it. This one is fixed."""


@dataclass(frozen=True, slots=True)
class Limits:
    webhook_bytes: int = 25 * MB
    page_bytes: int = 10 * MB
    page_seconds: float = 30
    playbook_bytes: int = 100 * KB
    result_bytes: int = MB
    queued_runs: int = 100_000
    inbox_bytes: int = GB
    memory_bytes: int = MB
    sandbox_bytes: int = 256 * MB
    scripts: int = 8
    """At once, on each node."""
    command_bytes: int = 2 * GB
    command_seconds: float = 20 * 60


def size_in_words(size: int) -> str:
    for unit, name in ((GB, "GB"), (MB, "MB"), (KB, "KB")):
        if size >= unit:
            return f"{size / unit:.1f}".removesuffix(".0") + " " + name
    return f"{size} bytes"


def past_the_limit(size: int, most: int) -> str:
    """Such as "2 MB, past the limit of 1 MB". In bytes, where the two would round alike."""
    if size_in_words(size) == size_in_words(most):
        return f"{size:,} bytes, past the limit of {size_in_words(most)} ({most:,} bytes)"
    return f"{size_in_words(size)}, past the limit of {size_in_words(most)}"


def result_too_large(text: str, most: int) -> str | None:
    """Why a result cannot be kept, if it cannot."""
    if (size := len(text.encode())) <= most:
        return None
    return f"Its result is {past_the_limit(size, most)}. Make it shorter."
