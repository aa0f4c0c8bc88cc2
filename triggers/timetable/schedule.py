"""A schedule that has been read: its runs and its read-back."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from itertools import pairwise
from zoneinfo import ZoneInfo

from triggers.timetable.cron import is_cron, read_cron
from triggers.timetable.readback import read_back
from triggers.timetable.refusal import Unreadable
from triggers.timetable.rules import SHORTEST_GAP, OnTheClock, Rule
from triggers.timetable.text import tidy
from triggers.timetable.times import DAY_MINUTES, clock
from triggers.timetable.tokens import EXAMPLES
from triggers.timetable.words import read_words
from triggers.timetable.zones import read_zone, split_zone

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_SECOND = timedelta(seconds=1)


@dataclass(frozen=True, slots=True)
class Timetable:
    """In both methods, `since` is when the schedule was last changed, and every datetime must be aware."""

    rule: Rule
    zone: ZoneInfo
    words: str

    @property
    def counts_from_its_change(self) -> bool:
        """Whether `since` can matter to the runs that follow a later one."""
        return not isinstance(self.rule, OnTheClock) or self.rule.stride is not None

    def after(self, moment: datetime, since: datetime) -> Iterator[datetime]:
        """The runs strictly after `moment`, ascending, in UTC."""
        for batch in self._batches_after(_instant(moment), _instant(since)):
            for run in batch:
                yield datetime.fromtimestamp(run, UTC)

    def between(self, first: datetime, now: datetime, since: datetime) -> tuple[int, datetime]:
        """How many runs lie from the run `first` to `now`, both included, and the latest of them."""
        # `first` counts unchecked: it stays a run that fell due even if the zone's rules have changed since.
        count, latest, end = 1, _instant(first), _instant(now)
        for batch in self._batches_after(latest, _instant(since)):
            if due := bisect_right(batch, end):
                count, latest = count + due, batch[due - 1]
            if due < len(batch):
                break
        return count, datetime.fromtimestamp(latest, UTC)

    def _batches_after(self, moment: int, since: int) -> Iterator[Sequence[int]]:
        for batch in self.rule.batches(self.zone, moment, since):
            if batch and batch[-1] > moment:
                yield batch[bisect_right(batch, moment) :]
                # A gap at the end of a day can move its last run onto the first of the next.
                moment = batch[-1]


# Room for every routine of a large workspace, since they may all fall due together.
@lru_cache(maxsize=16_384)
def read_schedule(text: str, zone: str) -> Timetable:
    """Reads words or cron. `zone` applies unless the text names its own."""
    rest, named_zone = split_zone(tidy(text))
    rule = _read_rule(rest.lower())
    found = named_zone or read_zone(zone)
    return Timetable(rule, found, read_back(rule, found.key))


def _read_rule(text: str) -> Rule:
    if not text:
        raise Unreadable(f"I don't understand an empty schedule. Try {EXAMPLES}.")
    rule = read_cron(text) if is_cron(text) else read_words(text)
    if not rule.days.ever_occur():
        raise Unreadable(f'"{text}" would never run: its months have no such day. For the last day, cron has "L".')
    if isinstance(rule, OnTheClock):
        _check_gaps(rule)
    return rule


def _check_gaps(rule: OnTheClock) -> None:
    for earlier, later in pairwise((*rule.slots, rule.slots[0] + DAY_MINUTES)):
        if later - earlier >= SHORTEST_GAP:
            continue
        skips_days = rule.stride is not None and rule.stride.unit == "day"
        if later < DAY_MINUTES or (not skips_days and rule.days.ever_adjoin()):
            raise Unreadable(
                f"That would run at {clock(earlier)} and again at {clock(later % DAY_MINUTES)}. "
                f"Runs must be at least {SHORTEST_GAP} minutes apart."
            )


def _instant(moment: datetime) -> int:
    return (moment - _EPOCH) // _SECOND
