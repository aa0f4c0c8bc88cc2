"""Makes all that can start a routine agree with its state and definition, after either has changed."""

from store import expectations
from store.transaction import Tx
from triggers import channels, conditions, schedules


def align(tx: Tx, routine_id: int) -> None:
    for part in (schedules, channels, conditions, expectations):
        part.align(tx, routine_id)
