"""Encrypts what the store must be able to give back, but a copy of the database must not."""

import hashlib
import secrets

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from sqlalchemy import Connection, insert, select, update

from store.engines import CannotOpen
from store.tables import connections, facts, routines
from store.transaction import Tx

_NONCE_BYTES = 12


class Vault:
    def __init__(self, key: str) -> None:
        self._cipher = AESGCM(hashlib.sha256(key.encode()).digest())

    def seal(self, secret: str) -> bytes:
        nonce = secrets.token_bytes(_NONCE_BYTES)
        return nonce + self._cipher.encrypt(nonce, secret.encode(), None)

    def open(self, sealed: bytes) -> str:
        return self._cipher.decrypt(sealed[:_NONCE_BYTES], sealed[_NONCE_BYTES:], None).decode()


def check_key(tx: Tx, vault: Vault) -> None:
    """Bind a new database to this key, and refuse any other key after that."""
    sample = tx.run(select(facts.c.value).where(facts.c.name == "key_sample")).scalar()
    if sample is None:
        tx.run(insert(facts), name="key_sample", value=vault.seal("watchbill"))
        return
    try:
        vault.open(sample)
    except InvalidTag:
        raise CannotOpen("WATCHBILL_SECRET_KEY is not the key that this database was made with") from None


def reseal(connection: Connection, old: Vault, new: Vault) -> None:
    """All that is sealed, under another key."""
    for key, sealed, condition in (
        (routines.c.id, routines.c.secret, routines.c.secret.is_not(None)),
        (connections.c.name, connections.c.secret, connections.c.secret.is_not(None)),
        (facts.c.name, facts.c.value, facts.c.name == "key_sample"),
    ):
        for row_key, value in connection.execute(select(key, sealed).where(condition)).all():
            connection.execute(update(key.table).where(key == row_key).values({sealed: new.seal(old.open(value))}))
