"""What one look leaves for the next."""

import hashlib
import json
import zlib
from dataclasses import dataclass
from typing import Literal

Form = Literal["page", "json", "feed"]

_VERSION = b"\x01"


@dataclass(frozen=True, slots=True)
class Baseline:
    kind: str
    form: Form
    holds: bool | None = None
    reason: str = ""
    """Why the model judged as it did."""
    seen: tuple[str, ...] = ()
    """Fingerprints: of matched texts, of a feed's entries, or of the content that was judged."""
    text: str = ""
    """Kept only where a diff needs it."""

    def packed(self) -> bytes:
        head = json.dumps([self.kind, self.form, self.holds, self.reason, self.seen], separators=(",", ":"))
        return _VERSION + zlib.compress(f"{head}\n{self.text}".encode(), level=1)


def unpacked(stored: bytes | None) -> Baseline | None:
    """None for a baseline in another format, so that the check starts afresh and raises no false alert."""
    if not stored or not stored.startswith(_VERSION):
        return None
    try:
        head, _, text = zlib.decompress(stored[1:]).decode().partition("\n")
        kind, form, holds, reason, seen = json.loads(head)
    except (zlib.error, ValueError):
        return None
    return Baseline(kind, form, holds, reason, tuple(seen), text)


def fingerprint(text: str) -> str:
    return hashlib.blake2b(text.encode(), digest_size=8).hexdigest()
