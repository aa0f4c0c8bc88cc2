"""What a routine's model is likely to cost. It goes by its latest runs, and by a typical run until it has some."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from itertools import islice, takewhile

from bot.actions.desk import Desk
from playbooks.connections.prices import CHARACTERS_A_TOKEN
from store import connections, spending
from store.definition import Definition
from store.durations import DAY, seconds
from store.spending import dollars
from triggers.timetable import read_schedule

_MONTH = 365.25 / 12 * DAY
# A typical run takes two turns, each with the instructions, the tools and the playbook, and reads one page.
_TURNS, _TOKENS_A_TURN, _TOKENS_A_PAGE, _TOKENS_WRITTEN = 2, 2000, 5000, 600
_TOKENS_A_VERDICT = 60


@dataclass(frozen=True, slots=True)
class Estimate:
    model: str
    usd_per_run: float | None
    """None if the model's price is not known."""
    runs_per_month: float | None
    """None if events start it, and too few have come to tell."""
    basis: str
    unit: str = "run"

    @property
    def usd_per_month(self) -> float | None:
        known = self.usd_per_run is not None and self.runs_per_month is not None
        return (self.usd_per_run or 0) * (self.runs_per_month or 0) if known else None

    @property
    def words(self) -> str:
        if self.usd_per_run is None:
            return f"The monthly cost cannot be estimated, since the price of {self.model} is not known."
        each = f"{dollars(self.usd_per_run)} a {self.unit} on {self.model}, {self.basis}"
        if self.runs_per_month is None:
            return f"About {dollars(100 * self.usd_per_run)} a month for each 100 runs: {each}."
        count = f"{self.runs_per_month:,.0f}" if self.runs_per_month >= 1 else "under 1"
        return f"About {dollars(self.usd_per_month or 0)} a month: {count} × {each}."


async def of(
    desk: Desk, definition: Definition, routine_id: int | None, measured: float | None = None
) -> Estimate | None:
    """None where no model is used. `measured` is what a run cost in a backtest."""
    if not definition.uses_model:
        return None
    account = (
        (await desk.database.read(connections.named, [definition.model])).get(definition.model)
        if definition.model
        else None
    )
    if (definition.model and not (account and account.settings.model)) or not (model := desk.keyring.model(account)):
        return None
    check, now = definition.condition, desk.database.clock()
    if check and check.means and definition.kind != "markdown":
        each, basis = await model.cost(_TOKENS_A_PAGE, _TOKENS_A_VERDICT), "if the page changes every time"
        return Estimate(str(model.account), each, _MONTH / seconds(check.every), basis, "check")
    recent = await desk.database.read(spending.recent, routine_id) if routine_id else []
    if measured is not None:
        each, basis = measured, "going by this backtest"
    elif paid := [usd for _, usd in recent if usd is not None]:
        each, basis = sum(paid) / len(paid), "going by its latest runs"
    else:
        read = _TURNS * (_TOKENS_A_TURN + len(definition.playbook) // CHARACTERS_A_TOKEN) + _TOKENS_A_PAGE
        each, basis = await model.cost(read, _TOKENS_WRITTEN), "if it reads one page"
    rate = len(recent) * _MONTH / max(now - recent[-1][0], DAY) if len(recent) > 2 else None
    if definition.schedule:
        rate = _ticks_a_month(definition.schedule, definition.timezone, int(now // DAY))
    return Estimate(str(model.account), each, rate, basis)


@lru_cache(maxsize=256)
def _ticks_a_month(schedule: str, zone: str, day: int) -> float:
    timetable, start = read_schedule(schedule, zone), datetime.fromtimestamp(day * DAY, UTC)
    in_a_week = sum(1 for _ in takewhile(lambda tick: tick <= start + timedelta(7), timetable.after(start, start)))
    if in_a_week >= 14:
        return in_a_week * _MONTH / (7 * DAY)
    first, *others = islice(timetable.after(start, start), 61)
    return len(others) * _MONTH / (others[-1].timestamp() - first.timestamp())
