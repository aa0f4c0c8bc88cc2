"""Routines and their numbered versions."""

from collections.abc import Collection
from dataclasses import dataclass
from operator import attrgetter
from typing import Literal, NamedTuple

from sqlalchemy import (
    ColumnElement,
    CompoundSelect,
    bindparam,
    delete,
    func,
    insert,
    or_,
    select,
    union_all,
    update,
)

from store import timers
from store.among import among
from store.definition import Definition, Kind, Overlap, Trigger
from store.durations import DAY
from store.handles import handle_from
from store.notices import About
from store.tables import keepers, mentions, routines, select_record, versions
from store.transaction import Tx

Sort = Literal["routine", "watcher", "ticket", "person", "chat"]
"""Every run has a routine. A ticket's worker has one of its own, and so have a person's follow-ups and their chats."""

NEARBY_ROWS = 1000
"""How far a list reads in order, before it turns to the indexes of what one person may see."""


@dataclass(slots=True)
class Routine:
    id: int
    handle: str | None
    first_handle: str
    version: int
    active: bool
    paused_reason: str | None
    secret: bytes | None
    sort: Sort
    resumed_at: float | None
    schedule_since: float
    """When its schedule, or the channel that it listens to, was last changed."""
    file: str | None
    trigger: Trigger
    overlap: Overlap
    kind: Kind
    ticketing: str | None
    budget: float | None
    unfinished: int
    held_run: int | None
    failures: int
    last_result_run: int | None
    well_at: float | None
    inbox_bytes: int
    week: int
    week_runs: int
    month: int
    month_usd: float
    created_at: float

    @property
    def deleted(self) -> bool:
        return self.handle is None

    @property
    def watcher(self) -> bool:
        return self.sort == "watcher"

    @property
    def paused_by_a_person(self) -> bool:
        """In Slack. No other reason for a pause begins with these words."""
        return not self.active and (self.paused_reason or "").startswith(("Paused by @", "Deleted by @"))

    def about(self, definition: Definition) -> About:
        ticket = int(self.first_handle.removeprefix("T-")) if self.sort == "ticket" else None
        return About(self.id, self.first_handle, definition.name, definition.owner, ticket)


@dataclass(slots=True)
class Version:
    number: int
    author: str | None
    created_at: float


class Sight(NamedTuple):
    """Which routines one person may see: their own, and those that belong to these homes."""

    person: str
    homes: Collection[str]


_ALL = select_record(routines, Routine)
_BY_ID = _ALL.where(among(routines.c.id, "ids"))
_LOCK = _BY_ID.order_by(routines.c.id).with_for_update()
_BY_HANDLE = _ALL.where(among(routines.c.handle, "handles"))
_BY_SOURCE = _ALL.where(routines.c.source == bindparam("channel"))
_COUNTERS = ("unfinished", "held_run", "failures", "last_result_run", "well_at", "inbox_bytes", "week", "week_runs")
_counted = attrgetter("id", *_COUNTERS)
_CHANGE = update(routines).where(routines.c.id == bindparam("routine_id"))
_ADD_KEEPER, _ADD_MENTION = insert(keepers), insert(mentions)
_DEFINITIONS = select(versions.c.routine_id, versions.c.definition).where(
    among(versions.c.routine_id, "ids"), versions.c.number == bindparam("number")
)


def week_of(at: float) -> int:
    """Weeks start on Monday, in UTC. The epoch was a Thursday."""
    return int((at / DAY + 3) // 7)


def by_id(tx: Tx, ids: Collection[int]) -> dict[int, Routine]:
    return {row[0]: Routine(*row) for row in tx.fetch(_BY_ID, ids=ids)}


def lock(tx: Tx, ids: Collection[int]) -> dict[int, Routine]:
    """Whoever admits or finishes a routine's runs holds its row, which keeps its counters right."""
    return {row[0]: Routine(*row) for row in tx.fetch(_LOCK, ids=ids)}


def by_handle(tx: Tx, handles: list[str]) -> list[Routine | None]:
    possible = [handle for handle in set(handles) if handle.isprintable()]  # PostgreSQL refuses even to look for a NUL
    found = {row[1]: Routine(*row) for row in tx.fetch(_BY_HANDLE, handles=possible)}
    return [found.get(handle) for handle in handles]


def called(tx: Tx, name: str) -> list[Routine]:
    """The one with that handle, and those that go by that name now."""
    key = handle_from(name)
    named = _ALL.where(routines.c.name == key, (routines.c.handle + "") != key).order_by(routines.c.id.desc()).limit(20)
    found = [*by_handle(tx, [key]), *(Routine(*row) for row in tx.run(named))]
    return [routine for routine in found if routine and routine.sort == "routine"]


def listening_to(tx: Tx, channel: str) -> list[tuple[Routine, Definition]]:
    found = [Routine(*row) for row in tx.fetch(_BY_SOURCE, channel=channel)]
    return with_definitions(tx, [routine for routine in found if not routine.deleted])


def mentioning(tx: Tx, name: str) -> list[tuple[Routine, Definition]]:
    """The routines and watchers that name that person or connection."""
    query = _ALL.where(routines.c.id.in_(select(mentions.c.routine_id).where(mentions.c.name == name)))
    found = [Routine(*row) for row in tx.run(query.order_by(routines.c.id))]
    return with_definitions(tx, [routine for routine in found if not routine.deleted])


def with_definitions(tx: Tx, found: Collection[Routine]) -> list[tuple[Routine, Definition]]:
    current = definitions(tx, [(routine.id, routine.version) for routine in found])
    return [(routine, current[routine.id, routine.version]) for routine in found]


def definitions(tx: Tx, wanted: Collection[tuple[int, int]]) -> dict[tuple[int, int], Definition]:
    """Definitions by routine and version. A version never changes, so they are cached."""
    found = {key: known for key in wanted if (known := tx.new_versions.get(key) or tx.definitions.get(key))}
    missing: dict[int, list[int]] = {}
    for routine_id, number in set(wanted) - found.keys():
        missing.setdefault(number, []).append(routine_id)
    for number, ids in missing.items():
        for routine_id, stored in tx.run(_DEFINITIONS, ids=ids, number=number).all():
            found[routine_id, number] = tx.definitions[routine_id, number] = Definition.model_validate_json(stored)
    return found


def definition(tx: Tx, routine_id: int, version: int) -> Definition:
    return definitions(tx, [(routine_id, version)])[routine_id, version]


def latest_versions(tx: Tx, routine_id: int, most: int) -> list[Version]:
    query = select_record(versions, Version).where(versions.c.routine_id == routine_id, versions.c.number > 0)
    return [Version(*row) for row in tx.run(query.order_by(versions.c.number.desc()).limit(most))]


def homes(tx: Tx) -> list[str]:
    """The homes of all routines, deleted ones too, found by hopping along the index rather than reading each."""
    hops = select(func.min(routines.c.home).label("home")).cte(recursive=True)
    following = select(func.min(routines.c.home)).where(routines.c.home > hops.c.home).scalar_subquery()
    hops = hops.union_all(select(following).where(hops.c.home.is_not(None)))
    return [home for home in tx.run(select(hops.c.home)).scalars() if home]


def seen_with(sight: Sight) -> ColumnElement[bool]:
    kept = select(keepers).where(keepers.c.routine_id == routines.c.id, keepers.c.person == sight.person).exists()
    # The concatenation keeps the planner on the order that the page needs, instead of sorting every match.
    return or_((routines.c.home + "").in_(sight.homes), kept)


def ids_seen_with(sight: Sight) -> CompoundSelect[int]:
    at_home = select(routines.c.id).where(routines.c.home.in_(sight.homes)).correlate(None)
    return union_all(at_home, select(keepers.c.routine_id).where(keepers.c.person == sight.person))


def page(tx: Tx, sight: Sight | None, before: int | None, most: int, sort: Sort = "routine") -> list[Routine]:
    """Newest first. With no `sight`, all of them."""
    of_sort = routines.c.sort == sort
    query = _ALL.where(of_sort, (routines.c.handle + "").is_not(None)).order_by(routines.c.id.desc()).limit(most)
    newest = select(func.max(routines.c.id)).where(of_sort)
    if before is not None:
        query, newest = query.where(routines.c.id < before), newest.where(routines.c.id < before)
    if sight is None:
        return [Routine(*row) for row in tx.run(query)]
    floor = (tx.run(newest).scalar() or 0) - NEARBY_ROWS
    found = tx.run(query.where(routines.c.id > floor, seen_with(sight))).all()
    if len(found) < most and floor > 0:
        found = tx.run(query.where(routines.c.id.in_(ids_seen_with(sight)))).all()
    return [Routine(*row) for row in found]


def next_watcher_handle(tx: Tx) -> str:
    """In upper case, so that no routine's handle can be the same. A stopped watcher's number is not used again."""
    newest = select(routines.c.first_handle).where(routines.c.sort == "watcher").order_by(routines.c.id.desc()).limit(1)
    return f"W-{int((tx.run(newest).scalar() or 'W-0').removeprefix('W-')) + 1}"


def create(
    tx: Tx, handle: str, new: Definition, author: str | None, secret: bytes | None, sort: Sort = "routine"
) -> int:
    """Add a paused routine under a handle that the caller has found free."""
    row = {"handle": handle, "first_handle": handle, "version": 1, "active": False, "secret": secret}
    row |= {"sort": sort, "schedule_since": tx.now, "created_at": tx.now}
    counters = {"unfinished": 0, "failures": 0, "inbox_bytes": 0, "week": 0, "week_runs": 0}
    routine_id: int = tx.run(insert(routines).returning(routines.c.id), **row, **counters, **_copied(new)).scalar_one()
    _add_version(tx, routine_id, 1, new, author, sort)
    return routine_id


def revise(tx: Tx, routine: Routine, new: Definition, author: str | None, *, rescheduled: bool) -> None:
    """The caller then aligns its timer."""
    since = tx.now if rescheduled else routine.schedule_since
    version = routine.version + 1
    tx.run(_CHANGE, routine_id=routine.id, version=version, schedule_since=since, **_copied(new))
    _add_version(tx, routine.id, version, new, author, routine.sort)


def add_aside(tx: Tx, routine_id: int, new: Definition, author: str | None) -> int:
    """A version that some runs have, such as a backtest's, and that never becomes current."""
    lowest = tx.run(select(func.min(versions.c.number)).where(versions.c.routine_id == routine_id)).scalar_one()
    number = min(int(lowest), 0) - 1
    _insert_version(tx, routine_id, number, new, author)
    return number


def set_file(tx: Tx, routine_id: int, file: str) -> None:
    tx.run(_CHANGE, routine_id=routine_id, file=file)


def set_secret(tx: Tx, routine_id: int, sealed: bytes) -> None:
    tx.run(_CHANGE, routine_id=routine_id, secret=sealed)


def resume(tx: Tx, routine_id: int) -> None:
    tx.run(_CHANGE, routine_id=routine_id, active=True, paused_reason=None, failures=0, resumed_at=tx.now)


def pause(tx: Tx, routine_id: int, reason: str) -> None:
    tx.run(_CHANGE, routine_id=routine_id, active=False, paused_reason=reason)
    timers.drop(tx, "tick", [str(routine_id)])  # so that time spent paused is not missed


def set_handle(tx: Tx, routine_id: int, handle: str | None) -> None:
    """Without a handle a routine is deleted. Its runs stay in the ledger until they are pruned."""
    tx.run(_CHANGE, routine_id=routine_id, handle=handle)


def save_counters(tx: Tx, changed: Collection[Routine]) -> None:
    tx.run_each(_CHANGE, [dict(zip(("routine_id", *_COUNTERS), _counted(each), strict=True)) for each in changed])


def _copied(new: Definition) -> dict[str, str | float | None]:
    source = new.channel.source if new.channel else None
    return {
        "name": handle_from(new.name),
        "trigger": new.trigger,
        "overlap": new.overlap_rule,
        "kind": new.kind,
        "ticketing": new.ticketing,
        "budget": new.caps.usd_per_month,
        "home": new.home,
        "source": source,
    }


def _insert_version(tx: Tx, routine_id: int, number: int, new: Definition, author: str | None) -> None:
    stored = new.model_dump_json(exclude_none=True)
    tx.new_versions[routine_id, number] = Definition.model_validate_json(stored)
    tx.run(insert(versions), routine_id=routine_id, number=number, definition=stored, author=author, created_at=tx.now)


def _add_version(tx: Tx, routine_id: int, number: int, new: Definition, author: str | None, sort: Sort) -> None:
    _insert_version(tx, routine_id, number, new, author)
    tx.run(delete(keepers).where(keepers.c.routine_id == routine_id))
    if sort != "ticket":  # which belongs to its project alone
        tx.run_each(_ADD_KEEPER, [{"routine_id": routine_id, "person": person} for person in new.keepers])
    if sort in ("routine", "watcher"):
        named = {*new.keepers, *new.approvers, *new.notify, *new.deliver}
        names = [*(each for each in named if each[0] in "UW"), *new.needs]
        tx.run(delete(mentions).where(mentions.c.routine_id == routine_id))
        tx.run_each(_ADD_MENTION, [{"routine_id": routine_id, "name": name} for name in set(names)])
