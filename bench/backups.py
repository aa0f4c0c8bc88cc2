"""Backup and restore on a small installation and on a very large one, and pruning, all under webhook load."""

import asyncio
import sqlite3
import tempfile
import time
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import psutil

from bench.installation import Installation, installation, many_at_once
from store import retention
from store.admit import Arrival, admit
from store.database import Database
from store.events import Event
from tests import databases
from tests.service.process import spawn

SIZES = (100, 1_000_000)
_KEY = "a-key-for-the-benchmark"
_ROUTINES, _PRUNED, _ARRIVALS_A_SECOND = 50, 100_000, 1000
_COUNT = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < :count) "
_AT = ":start + i"  # a run a second
_FILL = (
    "INSERT INTO events (id, routine_id, source, outcome, created_at, headers, size, body) "
    f"SELECT i, 1 + i % :routines, 'webhook', 'ran', {_AT}, '{{}}', 300, randomblob(300) FROM n",
    "INSERT INTO runs (id, routine_id, version, trigger, status, event_id, late, created_at, finished_at, worked, "
    f"tokens, result) SELECT i, 1 + i % :routines, 1, 'webhook', 'done', i, 0, {_AT}, {_AT}, 0, 0, "
    "CAST('A result' AS BLOB) FROM n",
    "INSERT INTO outbox (priority, destination, routine_id, run_id, kind, state, attempts, created_at, finished_at, "
    f"notice) SELECT 2, 'COPS', 1 + i % :routines, i, 'result', 'sent', 1, {_AT}, {_AT}, hex(zeroblob(80)) FROM n",
    f"INSERT INTO delivery_ids (key, created_at) SELECT hex(randomblob(16)), {_AT} FROM n WHERE i > :count - 345600",
)


async def measure() -> None:
    with contextmanager(databases.postgresql.__wrapped__)() as server:
        print("| Runs | Command | Time | Peak memory |\n|---|---|---|---|")
        notes = [note for runs in SIZES for note in await _measure(server, runs)]
    print("", *notes, sep="\n")


async def _measure(server: databases.Server, runs: int) -> list[str]:
    with tempfile.TemporaryDirectory() as folder:
        url, start = server.new_database(), time.time() - runs

        async def row(name: str, *arguments: str, **settings: object) -> None:
            seconds, megabytes = await _command(folder, *arguments, **settings)
            print(f"| {runs:,} | {name} | {seconds:.1f} s | {megabytes:.0f} MB |", flush=True)

        async with installation(watchbill_secret_key=_KEY) as bot:
            hook = await _fill(bot, runs, start)
            usual = await _slowest_answer(bot, hook, asyncio.create_task(asyncio.sleep(3)))
            backing_up = row("`backup` from SQLite", "backup", "copy", watchbill_data_dir=bot.database.parent)
            slowest = await _slowest_answer(bot, hook, asyncio.create_task(backing_up))
        await row("`restore` into SQLite", "restore", "copy")
        await row("`restore` into PostgreSQL", "restore", "copy", database_url=url)
        await row("`backup` from PostgreSQL", "backup", "copy", database_url=url)
        size = Path(folder, "copy").stat().st_size / 1e6  # noqa: ASYNC240
        notes = [f"{runs:,} runs: {size:,.1f} MB. Slowest webhook {slowest:.0f} ms in a backup, {usual:.0f} ms before."]
        if runs > _PRUNED:
            for name, location in (("SQLite", Path(folder, "data", "watchbill.db")), ("PostgreSQL", url)):
                notes.append(f"Pruning on {name}: {await _prune(location, start + _PRUNED)}")
        return notes


async def _fill(bot: Installation, runs: int, start: float) -> dict[str, str]:
    await many_at_once(lambda number: bot.routine(f"hook-{number}", webhook={}), range(_ROUTINES))
    hook: dict[str, str] = await bot.routine("load", webhook={})
    await bot.stop()
    with closing(sqlite3.connect(bot.database)) as database, database:
        database.execute("PRAGMA cache_size = -200000")
        for statement in _FILL:
            database.execute(_COUNT + statement, {"count": runs, "routines": _ROUTINES, "start": start})
    await bot.start()
    return hook


async def _command(folder: str, *arguments: str, **settings: object) -> tuple[float, float]:
    started, peak = time.perf_counter(), 0
    process = await spawn(folder, *arguments, watchbill_secret_key=_KEY, **settings)
    ending = asyncio.create_task(process.communicate())
    while not ending.done():
        with suppress(psutil.Error):
            peak = max(peak, psutil.Process(process.pid).memory_info().rss)
        await asyncio.wait([ending], timeout=0.05)
    assert process.returncode == 0, ending.result()
    return time.perf_counter() - started, peak / 2**20


async def _slowest_answer(bot: Installation, hook: dict[str, str], meanwhile: asyncio.Task[None]) -> float:
    slowest = 0.0
    while not meanwhile.done():
        started = time.perf_counter()
        assert (await bot.hook(hook, {}))[0] == 200
        slowest = max(slowest, time.perf_counter() - started)
        await asyncio.sleep(0.02)
    await meanwhile
    return slowest * 1000


async def _prune(location: Path | str, cutoff: float) -> str:
    """The oldest runs go, with their events and messages, while new ones are admitted."""
    database = await Database.open(location, time.time)
    started, held, arrivals = time.perf_counter(), 0.0, []
    pruning = asyncio.create_task(retention.prune(database, time.time() - cutoff))
    while not pruning.done():
        before = time.perf_counter()
        while len(arrivals) < (before - started) * _ARRIVALS_A_SECOND:
            arrival = Arrival(1 + len(arrivals) % _ROUTINES, "webhook", Event({}, b"x" * 300))
            arrivals.append(database.write_item(admit, arrival))
        await asyncio.sleep(0.001)
        held = max(held, time.perf_counter() - before)
    seconds = time.perf_counter() - started
    await asyncio.gather(pruning, *arrivals)
    await database.close()
    return f"{_PRUNED / seconds:,.0f} runs a second. The event loop's longest pause was {held * 1000:.0f} ms."
