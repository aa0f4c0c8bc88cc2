"""What a mirror saves, and what the size of a repo costs the agent's tools."""

import random
import statistics
import tempfile
import time
from collections.abc import Awaitable, Callable
from pathlib import Path

from playbooks.repos import Checkout
from tests.repos.rig import Rig, rig_in

SMALL, LARGE, TURNS = 500, 50_000, 9
FILE = "src/0/0/module_7.py"


async def _write(checkout: Checkout, turn: int) -> None:
    await checkout.write(FILE, f"turn = {turn}\n")
    await checkout.snapshot()


async def _command(checkout: Checkout, _turn: int) -> None:
    await checkout.run("true", network=False, keep_changes=False)
    await checkout.read(FILE, 1, 1)  # tracked files are put back before the next look at them


WORK: dict[str, Callable[[Checkout, int], Awaitable[object]]] = {
    "List the first 200": lambda checkout, _: checkout.list("", None, 200),
    "List by a glob": lambda checkout, _: checkout.list("", "*_7.py", 200),
    "Search for a common word": lambda checkout, _: checkout.search(r"def \w+", "", 100),
    "Search with no match": lambda checkout, _: checkout.search(r"class \w+", "", 100),
    "Read": lambda checkout, _: checkout.read(FILE, 1, 200),
    "Write and snapshot": _write,
    "An empty command": _command,
}


async def measure() -> None:
    with tempfile.TemporaryDirectory() as folder:
        async with rig_in(Path(folder)) as rig:
            for count in (SMALL, LARGE):
                rig.host.create(f"bench/{count}", _files(count))
            print("| Checking out | First | After one small commit | Ratio |\n|---|---|---|---|")
            checkouts = [await _twice(rig, count) for count in (SMALL, LARGE)]

            print(f"\n| Median | {SMALL} files | {LARGE:,} files | Ratio |\n|---|---|---|---|")
            for name, work in WORK.items():
                turns = [[await _milliseconds(work(each, turn)) for each in checkouts] for turn in range(TURNS)]
                small, large = map(statistics.median, zip(*turns, strict=True))
                print(f"| {name} | {small:,.1f} ms | {large:,.1f} ms | {large / small:.2f} |", flush=True)


async def _twice(rig: Rig, count: int) -> Checkout:
    slug, times, sizes = f"bench/{count}", [], []
    for turn in range(2):
        rig.host.commit(slug, "main", {FILE: f"commit = {turn}\n"})
        rig.host.bytes_sent, began = 0, time.perf_counter()
        checkout = await rig.repos.check_out(rig.remote(slug), None)
        times.append((time.perf_counter() - began) * 1000)
        sizes.append(rig.host.bytes_sent)
    print(f"| {count:,} files, time | {times[0]:,.0f} ms | {times[1]:,.0f} ms | {times[1] / times[0]:.2f} |")
    print(f"| {count:,} files, bytes | {sizes[0]:,} | {sizes[1]:,} | {sizes[1] / sizes[0]:.4f} |", flush=True)
    return checkout


async def _milliseconds(work: Awaitable[object]) -> float:
    began = time.perf_counter()
    await work
    return (time.perf_counter() - began) * 1000


def _files(count: int) -> dict[str, str | bytes]:
    chance = random.Random(0)
    return {
        f"src/{number // 1000}/{number // 50 % 20}/module_{number}.py": "".join(
            f"def step_{chance.getrandbits(32):x}(value):\n    return value + {line}\n\n" for line in range(20)
        )
        for number in range(count)
    }
