"""Which model to use. Its library takes seconds and 80 MB to import, so that waits for the first run that needs it."""

import asyncio
import gc
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    from playbooks.connections.chat import Chat


class ModelFailed(Exception):
    """With a reason that the routine's owner can act on."""

    def __init__(self, reason: str, *, passing: bool, retry_after: float | None = None) -> None:
        super().__init__(reason)
        self.passing, self.retry_after = passing, retry_after


@dataclass(frozen=True, slots=True)
class ModelAccount:
    provider: Literal["anthropic", "openai", "compatible"]
    name: str
    key: str | None = field(default=None, repr=False)
    url: str | None = None

    def __str__(self) -> str:
        return self.name if self.provider == "compatible" else f"{self.provider}:{self.name}"


class Model:
    def __init__(self, account: ModelAccount) -> None:
        self.account = account
        self._chat: Chat | None = None
        self._loading = asyncio.Lock()

    async def chat(self) -> "Chat":
        async with self._loading:
            self._chat = self._chat or await asyncio.to_thread(self._load)
        return self._chat

    async def close(self) -> None:
        if self._chat:
            await self._chat.close()

    def _load(self) -> "Chat":
        # The import makes so many objects that each collection would stop every thread for tenths of a second.
        # They last as long as the process, so later collections can pass them over too.
        gc.disable()
        try:
            from playbooks.connections.chat import Chat

            return Chat(self.account)
        finally:
            gc.freeze()
            gc.enable()
