"""What a routine remembers between runs."""

import json
from typing import Any

from sqlalchemy import delete, insert, select, update

from store import routines
from store.prose import well_formed
from store.tables import memory
from store.tables import routines as routines_table
from store.transaction import Tx

# So that the limit also bounds how many keys there are.
_ROW_BYTES = 32


def recall(tx: Tx, routine_id: int, key: str) -> Any:
    stored = _stored(tx, routine_id, key)
    return None if stored is None else json.loads(stored)


def remember(tx: Tx, routine_id: int, key: str, value: Any, most_bytes: int) -> bool:
    """None forgets the key. False, and no change, if it would not fit."""
    routines.lock(tx, [routine_id])
    its_row = routines_table.c.id == routine_id
    stored = None if value is None else well_formed(json.dumps(value, separators=(",", ":"), ensure_ascii=False))
    growth = _size(key, stored) - _size(key, _stored(tx, routine_id, key))
    total = tx.run(select(routines_table.c.memory_bytes).where(its_row)).scalar_one() + growth
    if growth > 0 and total > most_bytes:
        return False
    tx.run(delete(memory).where(memory.c.routine_id == routine_id, memory.c.key == key))
    if stored is not None:
        tx.run(insert(memory), routine_id=routine_id, key=key, value=stored)
    tx.run(update(routines_table).where(its_row), memory_bytes=max(total, 0))
    return True


def _stored(tx: Tx, routine_id: int, key: str) -> str | None:
    stored: str | None = tx.run(
        select(memory.c.value).where(memory.c.routine_id == routine_id, memory.c.key == key)
    ).scalar()
    return stored


def _size(key: str, stored: str | None) -> int:
    return 0 if stored is None else _ROW_BYTES + len(key.encode()) + len(stored.encode())
