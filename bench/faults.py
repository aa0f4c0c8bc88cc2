"""The long fault campaign. `python -m bench.faults SEED…` runs it on other seeds."""

import asyncio
import statistics
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

import uvloop

from playbooks.limits import Limits
from playbooks.sandbox import Sandboxes
from tests.faults.campaign import Report, campaign
from tests.faults.invariants import KINDS, UNCONFIRMED

SEEDS = (1, 2, 3, 4)
FAULTS_A_CAMPAIGN = 150


async def measure(seeds: Sequence[int] = SEEDS) -> None:
    started, limits = time.monotonic(), Limits()
    sandboxes = Sandboxes(memory_bytes=limits.sandbox_bytes, output_bytes=limits.result_bytes)
    await sandboxes.prepare("python")  # a node would be killed before it had built it
    await sandboxes.close()
    columns = await asyncio.gather(
        _campaigns("sqlite", [(1, seed) for seed in seeds]),
        _campaigns("postgresql", [(2 + seed % 2, seed) for seed in seeds]),
    )
    print(f"\nSeeds {', '.join(map(str, seeds))}, in {(time.monotonic() - started) / 60:.0f} minutes.")
    _table("Faults", columns, lambda report: report.faults, total=True)
    _table("Work", columns, lambda report: report.work)
    _table("Violations", columns, lambda report: Counter(kind for kind, _ in report.violations), KINDS)
    _table("Duplicate deliveries", columns, lambda report: report.duplicates, ("Slack", "URL", UNCONFIRMED))
    waits = [[each for report in reports for each in report.hand_overs] for reports in columns]
    _head("Until a lost node's run goes on")
    _row("Times", map(len, waits))
    for name, pick in (("Median", statistics.median), ("Longest", max)):
        _row(name, (f"{pick(seconds):.1f} s" if seconds else "" for seconds in waits))
    if any(report.violations for reports in columns for report in reports):
        sys.exit("A guarantee was violated.")


async def _campaigns(database: str, plans: Iterable[tuple[int, int]]) -> list[Report]:
    reports = []
    for nodes, seed in plans:
        report = await campaign(database, nodes, seed, faults=FAULTS_A_CAMPAIGN, languages=("javascript", "python"))
        reports.append(report)
        print(f"{database} × {nodes}, seed {seed}: {report.faults.total()} faults", flush=True)
        if report.violations:
            report.save_logs(folder := Path(tempfile.mkdtemp(prefix="watchbill-fault-logs-")))
            print(*(f"  {kind}: {seen}" for kind, seen in report.violations), f"  Logs: {folder}", sep="\n", flush=True)
    return reports


def _table(
    title: str,
    columns: Sequence[list[Report]],
    counted: Callable[[Report], Counter[str]],
    names: Sequence[str] = (),
    *,
    total: bool = False,
) -> None:
    sums = [sum(map(counted, reports), Counter[str]()) for reports in columns]
    _head(title)
    for name in names or sorted({name for each in sums for name in each}, key=str.lower):
        _row(name, (f"{each[name]:,}" for each in sums))
    if total:
        _row("All", (f"{each.total():,}" for each in sums))


def _head(title: str) -> None:
    print(f"\n| {title} | SQLite | PostgreSQL |\n|---|---|---|")


def _row(name: str, cells: Iterable[object]) -> None:
    print(f"| {name} | {' | '.join(map(str, cells))} |")


if __name__ == "__main__":
    uvloop.run(measure([int(seed) for seed in sys.argv[1:]] or SEEDS))
