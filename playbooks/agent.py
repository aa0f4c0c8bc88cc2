"""`markdown` playbooks: an agent follows one, headless, in a fresh conversation."""

import asyncio
from typing import TYPE_CHECKING, Any

from pydantic import ValidationError

from playbooks import prompt
from playbooks.connections.models import Model, ModelFailed
from playbooks.tools import TOOLS
from playbooks.work import Ends, Work
from store.prose import Prose
from store.runs import Outcome

if TYPE_CHECKING:
    from playbooks.connections.chat import Call, Conversation, Reply

# A server that reports no usage would never reach the token cap.
MOST_TURNS = 200
_MOST_WARNINGS = 20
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

    async def run(self) -> Outcome:
        try:
            outcome = await self._converse()
        except Ends as ending:
            outcome = ending.outcome
        except ModelFailed as failure:
            outcome = Outcome("failed", reason=str(failure))
        if outcome.status == "clean" and self._work.run.trigger == "ticket":  # someone is waiting for its answer
            outcome = Outcome("done", Prose(outcome.reason or ""))
        warnings = self._work.warnings
        if len(warnings) > _MOST_WARNINGS:
            warnings = [*warnings[:_MOST_WARNINGS], f"There were {len(warnings) - _MOST_WARNINGS} more warnings."]
        # Even with nothing to report, someone must hear that a call was refused.
        status = "warned" if warnings and outcome.status in ("done", "clean") else outcome.status
        return Outcome(status, outcome.prose, outcome.reason, tuple(warnings))

    async def _converse(self) -> Outcome:
        work, cap = self._work, self._work.definition.caps.tokens
        is_worker = work.run.trigger == "ticket"
        *earlier, opening = await work.once(
            "prompt", "Read the ticket" if is_worker else "Read the playbook", lambda: prompt.messages(work)
        )
        instructions = prompt.WORKER_INSTRUCTIONS if is_worker else prompt.INSTRUCTIONS
        conversation = (await self._model.chat()).begin(instructions, opening, TOOLS.items(), earlier)
        for _ in range(MOST_TURNS):
            turn = await work.once("model", "Model turn", lambda: self._request(conversation), lambda t: t["tokens"])
            reply = conversation.hear(turn)
            if reply.finish_reason in _UNFINISHED_ANSWERS:
                return Outcome("failed", reason=_UNFINISHED_ANSWERS[reply.finish_reason])
            if not reply.calls:
                return _final(reply)
            if work.tokens >= cap:
                return Outcome("capped", reason=f"It reached its cap of {cap:,} tokens a run (`caps.tokens`).")
            conversation.answer([(call, await self._use(call)) for call in reply.calls])
        return Outcome("capped", reason=f"It reached the cap of {MOST_TURNS} model turns a run.")

    async def _request(self, conversation: "Conversation") -> dict[str, Any]:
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

    async def _use(self, call: "Call") -> Any:
        if call.tool not in TOOLS:
            self._work.warn(f"The model asked for the tool `{call.tool[:80]}`, which a playbook does not have.")
            return {"error": f"There is no such tool. You have: {', '.join(TOOLS)}."}
        try:
            tool = TOOLS[call.tool].model_validate_json(call.arguments)
        except ValidationError as error:
            faults = [f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}" for fault in error.errors()]
            return {"error": f"Bad arguments, so nothing was done. {'; '.join(faults)}"}
        return await tool.use(self._work)


def _final(reply: "Reply") -> Outcome:
    if not reply.text.strip():
        return Outcome("failed", reason="The model gave an empty answer.")
    return Outcome("done", Prose(reply.text.strip()))
