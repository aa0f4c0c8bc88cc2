"""`markdown` playbooks: an agent follows one, headless, in a fresh conversation."""

import asyncio
import operator
from typing import TYPE_CHECKING, Any

from playbooks import prompt
from playbooks.connections.models import Model, ModelFailed, no_price
from playbooks.sandbox import BadCall
from playbooks.tools.toolbox import Toolbox
from playbooks.work import Ends, Work
from store import spending
from store.prose import Prose
from store.runs import Outcome

if TYPE_CHECKING:
    from playbooks.connections.chat import Call, Conversation, Reply

# A server that reports no usage would never reach the token cap.
MOST_TURNS = 200
_BACKOFF_SECONDS = (1, 2, 4, 8, 16, 32, 60, 60, 60, 60)
_UNFINISHED_ANSWERS = {
    "length": "The model's answer was cut off at its output limit. Ask for a shorter result.",
    "content_filter": "The model refused to answer.",
    "error": "The model's answer broke off with an error.",
}


class Agent:
    def __init__(self, work: Work, model: Model) -> None:
        self._work, self._model = work, model
        self.trouble: str | None = None
        """The outage that it is waiting out, if any."""

    async def run(self, messages: list[str], toolbox: Toolbox) -> Outcome:
        try:
            return await self._converse(messages, toolbox)
        except ModelFailed as failure:
            return Outcome("failed", reason=str(failure))

    async def _converse(self, messages: list[str], toolbox: Toolbox) -> Outcome:
        work, chat = self._work, await self._model.chat()
        conversation = chat.begin(prompt.instructions(work), messages, toolbox.own, toolbox.foreign.values())
        for _ in range(MOST_TURNS):
            reply = conversation.hear(await work.once("model", "Model turn", lambda: self._request(conversation)))
            if reply.finish_reason in _UNFINISHED_ANSWERS:
                return Outcome("failed", reason=_UNFINISHED_ANSWERS[reply.finish_reason])
            if reached := self._cap_reached(finished=not reply.calls):
                # An answer that is paid for stays in the ledger, though it is not delivered.
                answer = None if reply.calls else _final(reply).prose
                return Outcome("capped", answer, f"It reached its cap of {reached}.")
            if not reply.calls:
                return _final(reply)
            conversation.answer([(call, await _use(toolbox, call)) for call in reply.calls])
        return Outcome("capped", reason=f"It reached the cap of {MOST_TURNS} model turns a run.")

    def _cap_reached(self, *, finished: bool) -> str | None:
        caps, is_past = self._work.definition.caps, operator.gt if finished else operator.ge
        if is_past(self._work.tokens, caps.tokens):
            return f"{caps.tokens:,} tokens a run (`caps.tokens`)"
        if caps.usd and is_past(self._work.usd, caps.usd):
            return f"{spending.dollars(caps.usd)} a run (`caps.usd`)"
        return None

    async def _require_money(self) -> None:
        """Before each turn, since other runs spend from the same month."""
        work, caps = self._work, self._work.definition.caps
        if (caps.usd or caps.usd_per_month) and await self._model.cost(1, 1) is None:
            raise ModelFailed(no_price(self._model), passing=False)
        if reason := await work.database.read(spending.stopped, work.payer):
            raise Ends(Outcome("capped", reason=reason))

    async def _request(self, conversation: "Conversation") -> dict[str, Any]:
        await self._require_money()
        for pause in _BACKOFF_SECONDS:
            try:
                turn = await conversation.request()
            except ModelFailed as failure:
                if not failure.passing:
                    raise
                self.trouble = str(failure)
                await asyncio.sleep(max(pause, failure.retry_after or 0))
            else:
                self.trouble = None
                return turn
        return await conversation.request()


async def _use(toolbox: Toolbox, call: "Call") -> Any:
    try:
        return await toolbox.use(call.tool, call.arguments)
    except BadCall as fault:
        return {"error": str(fault)}


def _final(reply: "Reply") -> Outcome:
    if not reply.text.strip():
        return Outcome("failed", reason="The model gave an empty answer.")
    return Outcome("done", Prose(reply.text.strip()))
