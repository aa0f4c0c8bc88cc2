"""A model account's usage windows: the allowance set on it, and the last limit that its provider reported."""

import re
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from typing import Annotated, NamedTuple, Self

from pydantic import BeforeValidator, Field, model_validator
from sqlalchemy import delete, insert

from store.definition import Fields
from store.durations import DAY, HOUR, MINUTE, seconds, written
from store.tables import select_record, usage
from store.transaction import Tx

OPERATORS = ""
"""The name of the account that the operator set."""
NEARLY_FULL = 0.9
ALLOWANCE_FORMS = (
    "it must be tokens for a window of 1m to 31d, such as 2M/5h, 1.5M/5h or 500,000/1d. A window that divides a day, "
    "or is whole days, can have a start in UTC, as in 10M/1d from 02:00"
)

# Much of the world swaps the comma and the point, so 1,5M, 1,500k, 1.500M and 500.000 can each be read in two ways.
_TOKENS = r"[0-9][0-9_]{0,20}|[1-9][0-9]{0,2}(?:,[0-9]{3}){1,5}(?! ?[km])|[0-9]{1,9}\.[0-9]{1,2}(?= ?[km])"
_WRITTEN = re.compile(rf"({_TOKENS}) ?([km]?) ?/ ?(\w+)(?: from (\S+))?", re.IGNORECASE)
_LONGEST_WINDOW = 31 * DAY


def _window(length: object) -> str:
    if not MINUTE <= seconds(str(length)) <= _LONGEST_WINDOW:
        raise ValueError("a window lasts from 1m to 31d")
    return written(seconds(str(length)))


class Allowance(Fields):
    tokens: int = Field(ge=1, le=10**15)
    every: Annotated[str, BeforeValidator(_window)]
    start: str | None = Field(None, alias="from", pattern=r"^([01]?[0-9]|2[0-3]):[0-5][0-9]$")
    """A time in UTC that the windows are counted from. Without it, each begins with its first use."""

    @model_validator(mode="before")
    @classmethod
    def _from_text(cls, given: object) -> object:
        if not isinstance(given, str):
            return given
        if not (found := _WRITTEN.fullmatch(" ".join(given.split()))):
            raise ValueError(ALLOWANCE_FORMS)
        tokens = float(re.sub("[,_]", "", found[1])) * {"": 1, "k": 1e3, "m": 1e6}[found[2].lower()]
        return {"tokens": round(tokens), "every": found[3], "from": found[4]}

    @model_validator(mode="after")
    def _keeps_its_start(self) -> Self:
        length = seconds(self.every)
        if self.start and DAY % length and length % DAY:
            raise ValueError("`from` needs a window that divides a day or is whole days, since any other would drift")
        return self

    def __str__(self) -> str:
        return f"{self.tokens:,}/{self.every}{f' from {self.start}' if self.start else ''}"

    def end_of_window(self, now: float) -> float:
        length = seconds(self.every)
        if not self.start:
            return now + length
        hours, minutes = map(int, self.start.split(":"))
        return now + length - (now - hours * HOUR - minutes * MINUTE) % length


class Limit(NamedTuple):
    """What a provider said: how much of a limit is used, and for how many more seconds."""

    share: float
    seconds: float


class Use(NamedTuple):
    account: str
    allowance: Allowance | None
    tokens: int
    limit: Limit | None


class Window(NamedTuple):
    share: float
    resets_at: float
    reported: bool


@dataclass(slots=True)
class _Row:
    account: str
    tokens: int = 0
    resets_at: float = 0
    reported_share: float = 0
    reported_until: float = 0


def record(tx: Tx, use: Use) -> None:
    if not (use.allowance or use.limit):
        return
    row = _row(tx, use.account, use.allowance)
    if use.allowance and use.tokens:
        if row.resets_at <= tx.now:
            row.tokens, row.resets_at = 0, use.allowance.end_of_window(tx.now)
        row.tokens += use.tokens
    if use.limit:
        row.reported_share, row.reported_until = use.limit.share, tx.now + min(use.limit.seconds, _LONGEST_WINDOW)
    forget(tx, use.account)
    tx.run(insert(usage), **asdict(row))


def forget(tx: Tx, account: str) -> None:
    tx.run(delete(usage).where(usage.c.account == account))


def windows(tx: Tx, account: str, allowance: Allowance | None) -> list[Window]:
    """Those that are running now. The allowance's comes first."""
    row, found = _row(tx, account, allowance), []
    if allowance and row.resets_at > tx.now:
        found.append(Window(row.tokens / allowance.tokens, row.resets_at, reported=False))
    elif allowance and allowance.start:
        found.append(Window(0, allowance.end_of_window(tx.now), reported=False))
    if row.reported_until > tx.now:
        found.append(Window(row.reported_share, row.reported_until, reported=True))
    return found


def spent(tx: Tx, account: str, allowance: Allowance | None) -> str | None:
    """Why it may use no more, if its allowance is used up."""
    window = fullest([each for each in windows(tx, account, allowance) if not each.reported], 1) if allowance else None
    return f"{in_words(account)} has used its allowance of {allowance}. {resets(window)}" if window else None


def in_words(account: str) -> str:
    return f"The model account `{account}`" if account else "The usual model account"


def resets(window: Window) -> str:
    return f"It resets at {datetime.fromtimestamp(window.resets_at, UTC):%Y-%m-%d %H:%M} UTC."


def fullest(running: list[Window], share: float = NEARLY_FULL) -> Window | None:
    """Of those that are at least that full, the last to reset."""
    return max((each for each in running if each.share >= share), key=lambda each: each.resets_at, default=None)


def _row(tx: Tx, account: str, allowance: Allowance | None) -> _Row:
    found = tx.run(select_record(usage, _Row).where(usage.c.account == account)).first()
    row = _Row(*found) if found else _Row(account)
    if allowance and row.resets_at > allowance.end_of_window(tx.now):  # its windows have been made shorter since
        row.resets_at = 0
    return row
