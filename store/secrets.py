"""A routine's secrets, which are sealed together beside it so that no version or export holds one."""

import json
from dataclasses import asdict, dataclass, replace
from functools import lru_cache
from typing import Self

from store.durations import DAY
from store.vault import Vault

OVERLAP_SECONDS = DAY


@dataclass(frozen=True, slots=True, repr=False)
class Secrets:
    delivery: str
    """Signs what is delivered to a URL."""
    data: str
    """Reads the data endpoint."""
    webhook: str | None = None
    previous: str | None = None
    previous_until: float = 0

    @staticmethod
    @lru_cache(maxsize=4096)  # each webhook and each delivery to a URL asks
    def opened(vault: Vault, sealed: bytes | None) -> "Secrets":
        assert sealed, "every routine is saved with its secrets"
        return Secrets(**json.loads(vault.open(sealed)))

    def sealed(self, vault: Vault) -> bytes:
        return vault.seal(json.dumps(asdict(self)))

    def accepted(self, now: float) -> list[str]:
        return [each for each in (self.webhook, self.previous if now < self.previous_until else None) if each]

    def rotated(self, new: str | None, now: float, *, overlap: bool) -> Self:
        if not overlap:
            return replace(self, webhook=new, previous=None, previous_until=0)
        if new == self.webhook:
            return self
        return replace(self, webhook=new, previous=self.webhook, previous_until=now + OVERLAP_SECONDS)
