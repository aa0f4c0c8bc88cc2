"""The messages to the bot that have been acted on. They lapse with the senders' delivery ids."""

from sqlalchemy import insert, select

from store.tables import delivery_ids
from store.transaction import Tx


def is_marked(tx: Tx, message: str) -> bool:
    return tx.run(select(delivery_ids.c.key).where(delivery_ids.c.key == f"answered:{message}")).first() is not None


def mark(tx: Tx, message: str) -> None:
    if not is_marked(tx, message):
        tx.run(insert(delivery_ids), key=f"answered:{message}", created_at=tx.now)
