"""A personal account's key, under a password that is never stored. Each call takes some 100 ms: use a thread."""

import base64
import hashlib
import secrets
import unicodedata

from cryptography.exceptions import InvalidTag

from store.vault import Vault

SHORTEST = 8


def lock(secret: str, password: str) -> str:
    salt = secrets.token_hex(16)
    return f"{salt}:{base64.b64encode(_vault(password, salt).seal(secret)).decode()}"


def unlock(locked: str, password: str) -> str | None:
    """None for a wrong password."""
    salt, _, sealed = locked.partition(":")
    try:
        return _vault(password, salt).open(base64.b64decode(sealed))
    except InvalidTag:
        return None


def _vault(password: str, salt: str) -> Vault:
    typed = unicodedata.normalize("NFKC", password.strip()).encode(errors="replace")
    return Vault(hashlib.scrypt(typed, salt=salt.encode(), n=2**15, r=8, p=1, maxmem=64 << 20).hex())
