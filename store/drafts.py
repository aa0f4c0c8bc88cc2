"""What a person typed and has not saved yet, kept so that a button can bring it back."""

import secrets
from typing import Any

from sqlalchemy import delete, insert, select

from store.tables import drafts
from store.transaction import Tx


def keep(tx: Tx, person: str, content: dict[str, Any]) -> str:
    draft_id = secrets.token_urlsafe(12)
    tx.run(insert(drafts), id=draft_id, person=person, created_at=tx.now, content=content)
    return draft_id


def get(tx: Tx, person: str, draft_id: str) -> dict[str, Any] | None:
    if not draft_id.isprintable():  # PostgreSQL refuses even to look for a NUL
        return None
    content: dict[str, Any] | None = tx.run(
        select(drafts.c.content).where(drafts.c.id == draft_id, drafts.c.person == person)
    ).scalar()
    return content


def drop(tx: Tx, draft_id: str) -> bool:
    return draft_id.isprintable() and bool(tx.run(delete(drafts).where(drafts.c.id == draft_id)).rowcount)
