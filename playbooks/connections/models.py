"""Which model to use. Its library takes seconds and 80 MB to import, so that waits for the first run that needs it."""

import asyncio
import gc
from collections.abc import Sequence
from typing import TYPE_CHECKING

from playbooks.connections import prices
from playbooks.connections.accounts import ModelAccount
from playbooks.connections.hosts import PrivateHosts
from store.usage import Limit, Use

if TYPE_CHECKING:
    from playbooks.connections.chat import Chat

NO_MODEL = "It needs a model, and none is set. Ask the operator to set WATCHBILL_MODEL."


class ModelFailed(Exception):
    """With a reason that the routine's owner can act on."""

    def __init__(self, reason: str, *, passing: bool, retry_after: float | None = None) -> None:
        super().__init__(reason)
        self.limit: Limit | None = None
        self.passing, self.retry_after = passing, retry_after


class Model:
    def __init__(self, account: ModelAccount, private_hosts: PrivateHosts) -> None:
        self.account, self._private_hosts = account, private_hosts
        self._chat: Chat | None = None
        self._loading = asyncio.Lock()

    async def chat(self) -> "Chat":
        async with self._loading:
            self._chat = self._chat or await asyncio.to_thread(self._load)
        return self._chat

    async def cost(self, tokens_in: int, tokens_out: int) -> float | None:
        """In a thread, since the first call loads the table of prices."""
        return await asyncio.to_thread(prices.of_tokens, self.account, tokens_in, tokens_out)

    async def close(self) -> None:
        if self._chat:
            await self._chat.close()

    def _load(self) -> "Chat":
        # The import makes so many objects that each collection would stop every thread for tenths of a second.
        # They last as long as the process, so later collections can pass them over too.
        gc.disable()
        try:
            from playbooks.connections.chat import Chat

            return Chat(self.account, self._private_hosts)
        finally:
            gc.freeze()
            gc.enable()


class Models:
    """The operator's model, and a client for each named account that has been used."""

    def __init__(self, default: ModelAccount | None, private_hosts: PrivateHosts) -> None:
        self._private_hosts = private_hosts
        self._by_account: dict[ModelAccount, Model] = {}
        self.default = self.of(default) if default else None

    def of(self, account: ModelAccount) -> Model:
        return self._by_account.setdefault(account, Model(account, self._private_hosts))

    async def close(self) -> None:
        for model in self._by_account.values():
            await model.close()


def no_price(model: Model) -> str:
    return (
        f"The price of the model {model.account} is not known, so a money cap cannot be kept. Use `caps.tokens`, "
        "or have the price set: in WATCHBILL_MODEL_PRICE, or on the model's connection."
    )


def use_of(model: Model, tokens: int, limit: Sequence[float] | None) -> Use:
    return Use(model.account.connection, model.account.allowance, tokens, Limit(*limit) if limit else None)
