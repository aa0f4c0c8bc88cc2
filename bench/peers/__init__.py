"""Watchbill beside DBOS and APScheduler. Contenders take turns, and each row is a ratio within this run."""

import statistics
from collections.abc import Iterable

from bench.peers import flood, growth, ticks
from tests.databases import throwaway_server

ROUNDS = 3


async def measure() -> None:
    print("| Work | Watchbill | Peer | Ratio | Target |\n|---|---|---|---|---|", flush=True)
    lite, lite_peer = await _floods(lambda: None)
    _row("Webhook to delivery, SQLite", "/s", _rates(lite), "DBOS", _rates(lite_peer), "10× or more")
    with throwaway_server(durable=True) as server:
        shared, shared_peer = await _floods(server.new_database)
    _row("Webhook to delivery, PostgreSQL", "/s", _rates(shared), "DBOS", _rates(shared_peer), "4× or more")
    lone, lone_peer = ([each.lone_ms for each in rounds] for rounds in (lite, lite_peer))
    _row("One event when idle", " ms", lone, "DBOS", lone_peer, "1× or less")

    burst, scheduler = await ticks.in_watchbill(), await ticks.in_apscheduler()
    print(
        f"| {ticks.SCHEDULES:,} schedules due together, until all are recorded "
        f"| {burst.seconds:.2f} s, {burst.missed} missed | APScheduler {scheduler:.1f} s "
        f"| {scheduler / burst.seconds:.1f}× as fast | 10× or more |"
    )
    for during, waits in (
        ("the flood, SQLite", [wait for each in lite for wait in each.command_ms]),
        ("the flood, PostgreSQL", [wait for each in shared for wait in each.command_ms]),
        ("that burst", burst.command_ms),
    ):
        p99 = statistics.quantiles(waits, n=100, method="inclusive")[-1]
        print(f"| A slash command during {during}, p99 of {len(waits)} | {p99:.0f} ms | | | Under 250 ms |")
    for database, rounds in (("SQLite", lite), ("PostgreSQL", shared)):
        print(f"| Idle memory, {database} | {max(each.megabytes for each in rounds):.0f} MB | | | Under 130 MB |")
    ratios = await growth.ratios()
    worst = max(ratios, key=ratios.__getitem__)
    print(f"| Ten times the data: admission | | | {ratios[growth.ADMISSION]:.2f}× | 1.5× or less |")
    print(f"| The same: the worst of {len(ratios)}, {worst} | | | {ratios[worst]:.2f}× | 1.5× or less |")


async def _floods(new_database) -> tuple[list[flood.Figures], list[flood.Figures]]:
    rounds = [(await flood.in_watchbill(new_database()), await flood.in_dbos(new_database())) for _ in range(ROUNDS)]
    return [ours for ours, _ in rounds], [theirs for _, theirs in rounds]


def _rates(rounds: Iterable[flood.Figures]) -> list[float]:
    return [each.rate for each in rounds]


def _row(work: str, unit: str, ours: list[float], peer: str, theirs: list[float], target: str) -> None:
    mine, other = statistics.median(ours), statistics.median(theirs)
    digits = 0 if unit == "/s" else 1
    figures = f"{mine:,.{digits}f}{unit} | {peer} {other:,.{digits}f}{unit} | {mine / other:.{2 - (not digits)}f}×"
    print(f"| {work} | {figures} | {target} |", flush=True)
