"""The limits that an operator can raise."""

from dataclasses import dataclass

KB, MB = 1 << 10, 1 << 20


@dataclass(frozen=True, slots=True)
class Limits:
    webhook_bytes: int = 25 * MB
    page_bytes: int = 10 * MB
    page_seconds: float = 30
    playbook_bytes: int = 100 * KB
    result_bytes: int = MB
    queued_runs: int = 100_000


def size_in_words(size: int) -> str:
    for unit, name in ((MB, "MB"), (KB, "KB")):
        if size >= unit:
            return f"{size / unit:.1f}".removesuffix(".0") + " " + name
    return f"{size} bytes"
