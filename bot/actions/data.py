"""What the holder of a routine's data token may read: its latest result, and the numbers in its past ones."""

import re
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from itertools import islice
from secrets import token_urlsafe
from typing import Any, NamedTuple, TypeVar

from pydantic_core import from_json, to_json

from bot.actions.desk import Desk, NotFound
from playbooks import worker
from playbooks.limits import EVENT_SECONDS, KB, MB
from store import results, routines, runs
from store.results import Served
from store.routines import Routine
from store.secrets import Secrets
from store.transaction import Tx
from triggers.senders import bearer_matches

Answer = TypeVar("Answer")
Path = tuple[str, ...]

MOST_RUNS = 200
MOST_SERIES = 24
MOST_BYTES = 8 * MB
MOST_SCANNED = 50_000

_BYTES_A_READ = MB
_SMALL_BYTES = 32 * KB
_NUMBERS_A_RUN = 1000
_DEEPEST = 5
_LONGEST_NAME = 120
_LARGEST = 1e100  # leaves a chart room for its arithmetic
_FENCE = re.compile(r"(```+|~~~+)[ \t]*(?:json\w*|[a-z]+(?=[ \t]*\r?\n))?", re.IGNORECASE)
_NOT_A_QUANTITY = re.compile(r"(?i:(?:^|[_ -])(?:id|at|timestamp))$|[a-z](?:Id|ID|At)$")


class Exposed(NamedTuple):
    routine: Routine
    name: str
    last: Served | None


class Latest(NamedTuple):
    result: str
    data: bytes
    """As JSON already, since bringing a large value back from a worker costs as much as parsing it."""
    finished_at: float


class History(NamedTuple):
    times: list[float]
    series: dict[Path, list[float | None]]


async def unlock(desk: Desk, handle: str, authorization: str) -> Exposed | None:
    """None for every kind of failure, and after the same steps, so that nobody learns which routines exist."""
    routine = await desk.database.read_item(routines.by_handle, handle)
    decoy = token_urlsafe()
    token = Secrets.opened(desk.vault, routine.secret).data if routine and routine.secret else decoy
    if bearer_matches(token, {"authorization": authorization}) and routine:
        return await desk.database.read(_exposed, routine)
    return None


async def latest(desk: Desk, exposed: Exposed) -> Latest:
    last = exposed.last
    text = (await _texts(desk, [last])).get(last.run_id) if last else None
    if last is None or text is None:
        raise NotFound(f"“{exposed.name}” has no result yet. Its next good run will be served here.")
    return Latest(text, await _off_the_loop(partial(as_json, text), last.size), last.finished_at)


async def history(desk: Desk, exposed: Exposed) -> History:
    """Oldest first, ending with the latest result."""
    if exposed.last is None:
        return History([], {})
    chosen, size = [exposed.last], exposed.last.size
    for each in await _before(desk, exposed.routine.id, exposed.last):
        if size + each.size > MOST_BYTES:
            break
        chosen.append(each)
        size += each.size
    texts = await _texts(desk, chosen)
    kept = [each for each in reversed(chosen) if each.run_id in texts]  # one may have been pruned meanwhile
    series = await _off_the_loop(partial(series_in, [texts[each.run_id] for each in kept]), size)
    return History([each.finished_at for each in kept], series)


def as_json(result: str) -> bytes:
    return to_json(_parsed(result), inf_nan_mode="null")


def series_in(texts: list[str]) -> dict[Path, list[float | None]]:
    """A value or a gap for each result. The last result has the first pick of the series."""
    series: dict[Path, list[float | None]] = {}
    for index in reversed(range(len(texts))):
        for path, number in islice(_numbers(_parsed(texts[index])), _NUMBERS_A_RUN):
            if path not in series and len(series) < MOST_SERIES:
                series[path] = [None] * len(texts)
            if path in series:
                series[path][index] = number
    return series


def _exposed(tx: Tx, routine: Routine) -> Exposed | None:
    definition = routines.definition(tx, routine.id, routine.version)
    return Exposed(routine, definition.name, results.latest(tx, routine)) if definition.expose else None


async def _before(desk: Desk, routine_id: int, last: Served) -> list[Served]:
    """Newest first. Each pass is a read of its own, so other work goes on between them."""
    found: list[Served] = []
    start: int | None = await desk.database.read(results.start_of_history, routine_id, last)
    for _ in range(MOST_SCANNED // results.ROWS_A_PASS):
        if start is None or len(found) >= MOST_RUNS:
            break
        some, start = await desk.database.read(results.pass_down, routine_id, start)
        found += [each for each in some if each.finished_at <= last.finished_at and each != last]
    return sorted(found, reverse=True)[: MOST_RUNS - 1]


async def _texts(desk: Desk, wanted: list[Served]) -> dict[int, str]:
    texts: dict[int, str] = {}
    ids, size = [], 0
    for each in wanted:
        ids.append(each.run_id)
        size += each.size
        if size >= _BYTES_A_READ or each is wanted[-1]:
            texts |= await desk.database.read(runs.results, ids)
            ids, size = [], 0
    return texts


async def _off_the_loop(job: Callable[[], Answer], size: int) -> Answer:
    return job() if size <= _SMALL_BYTES else await worker.run(job, input_bytes=size, seconds=EVENT_SECONDS)


def _parsed(result: str) -> Any:
    text = result.removeprefix("\ufeff").strip()
    if (fence := _FENCE.match(text)) and text.endswith(fence[1]):
        text = text[fence.end() : -len(fence[1])]
    try:
        return from_json(text)
    except ValueError:
        return None


def _numbers(data: Any) -> Iterator[tuple[Path, float]]:
    """The shallowest first, since totals tend to sit above their details."""
    waiting: deque[tuple[Path, Any]] = deque([((), data)])
    while waiting:
        path, value = waiting.popleft()
        if type(value) in (int, float) and abs(value) < _LARGEST:
            yield path or ("value",), value
        elif isinstance(value, dict | list) and len(path) < _DEEPEST:
            named = value if isinstance(value, dict) else _by_label(value)
            for name, inner in islice(named.items(), _NUMBERS_A_RUN):
                name = name[:_LONGEST_NAME]
                if isinstance(inner, dict | list) or not _NOT_A_QUANTITY.search(name):
                    waiting.append(((*path, name), inner))


def _by_label(rows: list[Any]) -> Mapping[str, Any]:
    """Rows change places between runs, so each goes by the first column of text that tells them all apart."""
    if rows and all(isinstance(row, dict) for row in rows):
        for column in rows[0]:
            if all(isinstance(row.get(column), str) for row in rows):
                labelled = {row[column]: row for row in rows}
                if len(labelled) == len(rows):
                    return labelled
    return {}
