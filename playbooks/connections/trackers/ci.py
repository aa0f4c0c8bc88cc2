"""One verdict from a commit's statuses and check runs."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from playbooks.connections.trackers.answers import Json
from playbooks.connections.trackers.records import Ci
from playbooks.connections.trackers.text import clipped, one_line

_Outcome = Literal["failed", "pending", "passed", "skipped"]
# Any other word is a failure, so that one which GitHub adds later cannot let a merge through.
_OUTCOMES: dict[str, _Outcome] = {"success": "passed", "pending": "pending", "neutral": "skipped", "skipped": "skipped"}
_LONGEST_FAILURES = 4_000
_LONGEST_LIST = 600


@dataclass(frozen=True)
class _Result:
    name: str
    word: str
    summary: str

    @property
    def outcome(self) -> _Outcome:
        return _OUTCOMES.get(self.word, "failed")


def verdict(statuses: Sequence[Json], check_runs: Sequence[Json]) -> Ci:
    """The combined status's own state is no use: it is `pending` where there are no statuses."""
    results = [*map(_of_status, statuses), *map(_of_check_run, check_runs)]
    outcomes = {result.outcome for result in results}
    detail = _detail(results) or "No statuses or check runs."
    if "failed" in outcomes:
        return Ci("red", detail)
    if "pending" in outcomes:
        return Ci("pending", detail)
    return Ci("green" if "passed" in outcomes else "none", detail)


def _of_status(status: Json) -> _Result:
    return _Result(status["context"].text, status["state"].text, status["description"].text_or_empty)


def _of_check_run(run: Json) -> _Result:
    word = run["conclusion"].text if run["status"].text == "completed" else "pending"
    summary = " ".join(run["output"][part].text_or_empty for part in ("title", "summary"))
    return _Result(run["name"].text, word, summary)


def _detail(results: Sequence[_Result]) -> str:
    failures = [
        one_line(f"Failed: {result.name} ({result.word}) {result.summary}", _LONGEST_LIST)
        for result in results
        if result.outcome == "failed"
    ]
    lines = [clipped("\n".join(failures), _LONGEST_FAILURES)] if failures else []
    for outcome in ("pending", "passed", "skipped"):
        if names := [result.name for result in results if result.outcome == outcome]:
            lines.append(one_line(f"{outcome.capitalize()}: {', '.join(names)}", _LONGEST_LIST))
    return "\n".join(lines)
