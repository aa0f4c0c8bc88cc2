"""The routine's memory between runs. A test reads it, and keeps what it would change to itself."""

from functools import partial
from typing import Annotated, Any

from pydantic import Field

from playbooks.limits import size_in_words
from playbooks.tools.tool import Tool
from playbooks.work import Work
from store import memory
from store.transaction import Tx

_Key = Annotated[str, Field(min_length=1, max_length=500)]


class Remember(Tool):
    """Keep any JSON value under a key, for later runs of this routine. Null forgets the key.

    If `remembered` is false, the memory is full and the key holds what it held before.
    """

    name = "remember"
    key: _Key
    value: Any = None

    async def use(self, work: Work) -> dict[str, Any]:
        if work.rehearsing:
            await work.once("rehearsal", f"Remembered “{self.key}”")
            work.rehearsed_memory[self.key] = self.value
            return {"remembered": True}
        answer: dict[str, Any] = await work.commit(f"remember: {self.key}", lambda tx: self._keep(tx, work))
        if "error" in answer:
            work.warn(f"“{self.key[:100]}” was not remembered, so it holds what it held before. {answer['error']}")
        return answer

    def _keep(self, tx: Tx, work: Work) -> dict[str, Any]:
        most = work.kit.limits.memory_bytes
        if memory.remember(tx, work.run.routine_id, self.key, self.value, most):
            return {"remembered": True}
        reason = f"A routine's memory holds {size_in_words(most)} at most. Forget a key by remembering null."
        return {"remembered": False, "error": reason}


class Recall(Tool):
    """Return what this routine has remembered under a key, or null."""

    name = "recall"
    key: _Key

    async def use(self, work: Work) -> Any:
        read = partial(work.database.read, memory.recall, work.run.routine_id, self.key)
        stored = await work.once("tool", f"recall: {self.key}", read, {"recall": self.key})
        value = work.rehearsed_memory.get(self.key, stored)
        if value is not None:
            work.private.update(work.private_before)
        return value
