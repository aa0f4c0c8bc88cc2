"""The messages to the bot that have been acted on. They lapse with the senders' delivery ids."""

from typing import Literal

from sqlalchemy import delete, insert, select

from store.tables import delivery_ids
from store.transaction import Tx

_CLAIM_SECONDS = 30


def claim(tx: Tx, message: str) -> Literal["ours", "taken", "done"]:
    """One node at a time acts on a message. A claim lapses, since its node may have died."""
    if is_marked(tx, message):
        return "done"
    since = tx.run(select(delivery_ids.c.created_at).where(delivery_ids.c.key == f"claimed:{message}")).scalar()
    if since is not None and abs(tx.now - since) < _CLAIM_SECONDS:
        return "taken"
    release(tx, message)
    tx.run(insert(delivery_ids), key=f"claimed:{message}", created_at=tx.now)
    return "ours"


def release(tx: Tx, message: str) -> None:
    tx.run(delete(delivery_ids).where(delivery_ids.c.key == f"claimed:{message}"))


def is_marked(tx: Tx, message: str) -> bool:
    return tx.run(select(delivery_ids.c.key).where(delivery_ids.c.key == f"answered:{message}")).first() is not None


def mark(tx: Tx, message: str) -> None:
    if not is_marked(tx, message):
        tx.run(insert(delivery_ids), key=f"answered:{message}", created_at=tx.now)
