"""`markdown` playbooks: an agent follows one, headless, in a fresh conversation."""

import asyncio
import operator
from itertools import chain, repeat
from typing import TYPE_CHECKING, Any, TypeVar

from pydantic import BaseModel

from playbooks import prompt
from playbooks.connections.models import Model, ModelFailed, no_price, use_of
from playbooks.sandbox import BadCall
from playbooks.tools.toolbox import Toolbox
from playbooks.work import Ends, Work
from store import shifts, spending, usage
from store.durations import seconds
from store.prose import Prose
from store.runs import Outcome

if TYPE_CHECKING:
    from playbooks.connections.chat import Call, Conversation, Reply

Form = TypeVar("Form", bound=BaseModel)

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
        return Outcome("done", Prose(await self.answer(await self.begin(messages, toolbox), toolbox)))

    async def begin(self, messages: list[str], toolbox: Toolbox) -> "Conversation":
        chat = await self._model.chat()
        return chat.begin(prompt.instructions(self._work), messages, toolbox.own, toolbox.foreign.values())

    async def answer(self, conversation: "Conversation", toolbox: Toolbox) -> str:
        """To what was said last, after as many tool calls as that takes."""
        for _ in range(MOST_TURNS):
            reply = await self._turn("Model turn", conversation)
            if reply.finish_reason in _UNFINISHED_ANSWERS:
                raise Ends(Outcome("failed", reason=_UNFINISHED_ANSWERS[reply.finish_reason]))
            self._keep_to_caps(reply)
            if reply.calls:
                await _carry_out(reply.calls, conversation, toolbox)
            elif reply.text.strip():
                return reply.text.strip()
            else:
                raise Ends(Outcome("failed", reason="The model gave an empty answer."))
        raise Ends(Outcome("capped", reason=f"It reached the cap of {MOST_TURNS} model turns a run."))

    async def fill_in(self, instructions: str, asked: str, form: type[Form]) -> Form | None:
        """In a conversation of its own, with no tools."""
        reply = await self._turn("Model's verdict", (await self._model.chat()).begin_form(instructions, asked, form))
        if reached := self._cap_reached(finished=True):
            raise Ends(Outcome("capped", reason=f"It reached its cap of {reached}."))
        return None if reply.finish_reason in _UNFINISHED_ANSWERS else reply.filled_in(form)

    async def _turn(self, summary: str, conversation: "Conversation") -> "Reply":
        try:
            return conversation.hear(await self._work.once("model", summary, lambda: self._request(conversation)))
        except ModelFailed as failure:
            raise Ends(Outcome("failed", reason=str(failure))) from None

    def _keep_to_caps(self, reply: "Reply") -> None:
        if reached := self._cap_reached(finished=not reply.calls):
            # An answer that is paid for stays in the ledger, though it is not delivered.
            answer = None if reply.calls or not reply.text.strip() else Prose(reply.text.strip())
            raise Ends(Outcome("capped", answer, f"It reached its cap of {reached}."))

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

    async def _require_usage(self) -> None:
        """At night it waits for the reset, and never moves to another account."""
        work, account = self._work, self._model.account
        if work.at_night and work.database.clock() < work.run.created_at + seconds(shifts.LONGEST):
            running = await work.database.read(usage.windows, account.connection, account.allowance)
            if full := usage.fullest(running, 1):
                await work.wait_until(
                    full.resets_at, f"{usage.in_words(account.connection)} is full. {usage.resets(full)}"
                )
        elif account.allowance and (
            why := await work.database.read(usage.spent, account.connection, account.allowance)
        ):
            raise Ends(Outcome("capped", reason=why))

    async def _request(self, conversation: "Conversation") -> dict[str, Any]:
        await self._require_money()
        await self._require_usage()
        pauses = iter(_BACKOFF_SECONDS)
        while True:
            try:
                turn = await conversation.request()
            except ModelFailed as failure:
                if failure.limit:
                    await self._work.database.write(usage.record, use_of(self._model, 0, failure.limit))
                    await self._require_usage()
                if not failure.passing or (pause := next(pauses, None)) is None:
                    raise
                self.trouble = str(failure)
                await asyncio.sleep(max(pause, failure.retry_after or 0))
            else:
                self.trouble = None
                return turn


async def _carry_out(calls: list["Call"], conversation: "Conversation", toolbox: Toolbox) -> None:
    """Every call gets an answer, also when one of them ends the turn, since a mission's conversation goes on."""
    results: list[Any] = []
    try:
        for call in calls:
            try:
                results.append(await toolbox.use(call.tool, call.arguments))
            except BadCall as fault:
                results.append({"error": str(fault)})
    finally:
        conversation.answer(zip(calls, chain(results, repeat("Your turn ended here.")), strict=False))
