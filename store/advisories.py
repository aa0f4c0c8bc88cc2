"""Telling people of a condition that may last, without telling them each time that it is met."""

from collections.abc import Iterable

from store import outbox, routines, timers
from store.notices import Advisory, Topic
from store.routines import Routine
from store.timers import Timer
from store.transaction import Tx


def tell(tx: Tx, routine: Routine, topic: Topic, detail: str, places: Iterable[str] = ()) -> None:
    """By default, those in `notify`."""
    definition = routines.definition(tx, routine.id, routine.version)
    notice = Advisory(routine.about(definition), topic, detail)
    outbox.post(tx, outbox.to_each(list(places) or definition.told, notice))


def tell_once(tx: Tx, routine: Routine, topic: Topic, detail: str, quiet_seconds: float) -> None:
    key = f"{routine.id}:{topic}"
    if not timers.get(tx, "quiet", [key]):
        tell(tx, routine, topic, detail)
        timers.put(tx, [Timer("quiet", key, tx.now + quiet_seconds)])


def end_quiet(_tx: Tx, _fired: list[Timer]) -> None:
    """A fired timer is gone, which is all that it takes."""
