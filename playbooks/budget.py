"""Bytes that jobs share, so that those running at once stay within a bound."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field


@dataclass(eq=False, slots=True)
class _Claim:
    size: int
    granted: asyncio.Event = field(default_factory=asyncio.Event)
    overtook: bool = False


class Budget:
    """In order of arrival, except that a job may pass others by using room that none of them will need."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._claims: list[_Claim] = []

    @asynccontextmanager
    async def share(self, size: int) -> AsyncIterator[None]:
        """One that is larger than the whole budget runs alone."""
        self._claims.append(claim := _Claim(min(size, self._size)))
        try:
            self._grant()
            await claim.granted.wait()
            yield
        finally:
            self._claims.remove(claim)
            self._grant()

    def _grant(self) -> None:
        running = [claim for claim in self._claims if claim.granted.is_set()]
        free = self._size - sum(claim.size for claim in running)
        spare = self._size - sum(claim.size for claim in running if claim.overtook)
        largest_passed = 0
        for claim in (claim for claim in self._claims if not claim.granted.is_set()):
            if claim.size > min(free, spare - largest_passed):
                largest_passed = max(largest_passed, claim.size)
                continue
            claim.overtook = largest_passed > 0
            claim.granted.set()
            free -= claim.size
            spare -= claim.size if claim.overtook else 0
