"""The two ways that a schedule runs: at times on the clock, or after time has elapsed.

Both give their runs as ascending batches of instants, so that a year of them can be counted without visiting each.
The first batches may hold runs at or before the moment asked about.
"""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from itertools import pairwise
from zoneinfo import ZoneInfo

from triggers.timetable.days import EVERY_DAY, FINAL_DAY, Days, Stride
from triggers.timetable.times import DAY_MINUTES, Window
from triggers.timetable.wall import DAY_SECONDS, fixed_instant, local_day, stretches

SHORTEST_GAP = 15  # minutes

_FINAL_INSTANT = int(datetime.combine(FINAL_DAY, time(), UTC).timestamp())


def keeps_to_the_clock(step: int) -> bool:
    """Whether an interval has slots on the clock: it divides the hour or, if longer, the day."""
    return (60 if step < 60 else DAY_MINUTES) % step == 0


@dataclass(frozen=True, slots=True)
class Interval:
    step: int  # minutes
    window: Window | None = None

    def slots(self) -> tuple[int, ...]:
        window = self.window or Window(0, DAY_MINUTES - 1)
        return tuple(sorted((window.start + ahead) % DAY_MINUTES for ahead in range(0, window.length + 1, self.step)))

    @classmethod
    def through(cls, slots: tuple[int, ...]) -> "Interval | None":
        """The interval with exactly these slots, if they are evenly spaced apart from one pause."""
        gaps = [later - earlier for earlier, later in pairwise((*slots, slots[0] + DAY_MINUTES))]
        step = min(gaps)
        pauses = [index for index, gap in enumerate(gaps) if gap != step]
        if len(pauses) > 1 or (len(slots) == 1 and slots[0]):
            return None
        if pauses:
            return cls(step, Window(slots[(pauses[0] + 1) % len(slots)], slots[pauses[0]]))
        return cls(step, Window(slots[0], slots[-1]) if slots[0] else None)


@dataclass(frozen=True, slots=True)
class OnTheClock:
    """Runs at the same times of day on each of its days."""

    slots: tuple[int, ...]  # minutes past midnight, ascending
    days: Days = EVERY_DAY
    stride: Stride | None = None
    # A fixed time runs once a day whatever the clocks do. Any other slot runs as often as the clock shows it.
    fixed: bool = True
    interval: Interval | None = None  # as it was written, since its window may end after the last slot

    def batches(self, zone: ZoneInfo, moment: int, since: int) -> Iterator[Sequence[int]]:
        if self.stride is None:
            for day in self.days.starting(local_day(zone, moment)):
                yield self._runs_on(zone, day)
            return
        origin = local_day(zone, since)
        if self.stride.unit != "day":
            # "Every other Monday" starts with the coming Monday, whichever week that is in.
            ahead = (day for day in self.days.starting(origin) if max(self._runs_on(zone, day), default=since) > since)
            origin = next(ahead, origin)
        for day in self.days.starting(max(origin, local_day(zone, moment))):
            if self.stride.lands_on(day, origin):
                yield [run for run in self._runs_on(zone, day) if run > since]

    def _runs_on(self, zone: ZoneInfo, day: date) -> list[int]:
        parts = stretches(zone, day)
        if len(parts) == 1:
            origin = parts[0].origin
            return [origin + slot * 60 for slot in self.slots]
        if self.fixed:
            return sorted({fixed_instant(parts, slot * 60) for slot in self.slots})
        return [origin + slot * 60 for start, stop, origin in parts for slot in self.slots if start <= slot * 60 < stop]


@dataclass(frozen=True, slots=True)
class Elapsed:
    """Runs one step after the run before, or at the next opening if that is outside its window or days."""

    interval: Interval
    days: Days = EVERY_DAY
    mark: int | None = None  # the minute past the hour that a step of whole hours starts from

    def batches(self, zone: ZoneInfo, moment: int, since: int) -> Iterator[Sequence[int]]:
        step = self.interval.step * 60
        due = since + step
        if self.mark is not None:
            changed = datetime.fromtimestamp(since, zone)
            due += (self.mark - changed.minute) * 60 - changed.second
        if self.interval.window is None and self.days == EVERY_DAY:
            yield range(due, _FINAL_INSTANT, step)
            return
        due = self._certain_run(zone, due, moment)
        for opening in self._openings(zone, local_day(zone, due)):
            if runs := range(max(due, opening.start), opening.stop, step):
                yield runs
                due = runs[-1] + step

    def _certain_run(self, zone: ZoneInfo, first_due: int, moment: int) -> int:
        """A recent place to count from, so that years of runs need not be replayed.

        No step can clear a closure longer than itself, so the opening after one is a run whatever came before.
        """
        today = local_day(zone, moment)
        for days_back in (2, 9, 70):
            if moment - days_back * DAY_SECONDS <= first_due:
                break
            openings = list(self._openings(zone, today - timedelta(days_back), today))
            del openings[bisect_left(openings, moment, key=lambda opening: opening.start) :]
            for earlier, later in reversed(list(pairwise(openings))):
                if later.start - earlier.stop >= self.interval.step * 60 - 1 and later.start >= first_due:
                    return later.start
        return first_due

    def _openings(self, zone: ZoneInfo, first: date, last: date = FINAL_DAY) -> Iterator[range]:
        """The stretches of instants at which a run is allowed, in order."""
        hours = self._open_hours()
        for day in self.days.starting(first, last):
            for start, stop, origin in stretches(zone, day):
                for opens, closes in hours:
                    if opening := range(origin + max(opens, start), origin + min(closes, stop)):
                        yield opening

    def _open_hours(self) -> list[tuple[int, int]]:
        """In seconds past midnight. A window across midnight is the two ends of each day."""
        window = self.interval.window
        if window is None:
            hours = [(0, DAY_SECONDS)]
        elif window.start < window.end:
            hours = [(window.start * 60, window.end * 60 + 1)]
        else:
            hours = [(0, window.end * 60 + 1), (window.start * 60, DAY_SECONDS)]
        if self.mark is None:
            return hours
        return [(opens + (self.mark * 60 - opens) % 3600, closes) for opens, closes in hours]


Rule = OnTheClock | Elapsed
