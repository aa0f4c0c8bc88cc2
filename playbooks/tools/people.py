"""Tools that pause for a person."""

from typing import Annotated

from pydantic import Field

from playbooks.tools.tool import Tool
from playbooks.work import Work
from store.subjects import Action, Question

_Text = Annotated[str, Field(min_length=1, max_length=100_000)]


class Approve(Tool):
    """Wait for a person to approve an action. Say exactly what will be done. Returns true or false."""

    name = "approve"
    action: _Text

    async def use(self, work: Work) -> bool:
        if work.rehearsing:
            await work.once("rehearsal", f"Asked for approval (taken as given): {self.action}")
            return True
        decision = await work.ask(f"approve: {self.action}", Action(self.action))
        return bool(decision["approved"])


class Ask(Tool):
    """Wait for a person to answer a question, freely or from `choices`. Returns the answer, or null if none came."""

    name = "ask"
    question: _Text
    choices: Annotated[list[Annotated[str, Field(min_length=1, max_length=75)]], Field(max_length=20)] | None = None

    async def use(self, work: Work) -> str | None:
        choices = tuple(dict.fromkeys(self.choices or ()))
        if work.rehearsing:
            assumed = f"taken as “{choices[0]}”" if choices else "taken as unanswered"
            await work.once("rehearsal", f"Asked a question ({assumed}): {self.question}")
            return choices[0] if choices else None
        decision = await work.ask(f"ask: {self.question}", Question(self.question, choices))
        answer: str | None = decision["answer"]
        return answer
