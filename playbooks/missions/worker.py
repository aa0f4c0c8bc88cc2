"""The worker's side of a mission: one conversation, which goes on from step to step."""

import json
from dataclasses import asdict
from typing import TYPE_CHECKING, NamedTuple

from playbooks import prompt
from playbooks.agent import Agent
from playbooks.connections.trackers import Issue
from playbooks.tools.toolbox import Toolbox
from playbooks.work import Ends, Work
from store import tickets
from store.library import Step
from store.runs import Outcome
from store.tickets import Turn

if TYPE_CHECKING:
    from playbooks.connections.chat import Conversation


class Answer(NamedTuple):
    text: str
    has_nothing: bool
    """It called `nothing_to_report`."""


class Worker:
    def __init__(self, work: Work, agent: Agent, opening: list[str], toolbox: Toolbox) -> None:
        self._work, self._agent, self._opening, self._toolbox = work, agent, opening, toolbox
        self._conversation: Conversation | None = None
        self._to_tell: list[str] = []
        self._own_turns: set[int] = set()
        self._issue: Issue | None = None
        self._answers: dict[str, tuple[str, str]] = {}

    @property
    def answers(self) -> dict[str, str]:
        """The latest to each step."""
        return {key: text for key, (_, text) in self._answers.items()}

    @property
    def report(self) -> str:
        parts = [f"**{label}**\n\n{text}" if len(self._answers) > 1 else text for label, text in self._answers.values()]
        return "\n\n".join(parts)

    def tell(self, text: str) -> None:
        """With its next step."""
        self._to_tell.append(text)

    def overhear(self, turns: list[tuple[int, str, str]]) -> None:
        """A message that comes while the mission waits is answered in a run of its own."""
        for number, told, answered in turns:
            if number not in self._own_turns:
                self.tell(f"Meanwhile, you were told:\n{told}\n\nYou answered:\n{answered}")

    async def work_on(self, step: Step, said: str) -> Answer:
        work = self._work
        answer = await self.ask(said, read_only=step.read_only or step.mode == "planning")
        # A routine that finds nothing to do may end there. Once work has begun, it is held to the rest.
        has_begun = self._answers or work.has_written or work.tickets_made or work.workshop.edited
        if answer.has_nothing and work.run.trigger != "ticket" and not has_begun:
            raise Ends(Outcome("clean", reason=answer.text))
        ranked = work.workshop.ranked if step.check == "findings" else []
        listing = "".join(
            f"\n\n{place}. **{each.title}** {' '.join(each.body.split())}" for place, each in enumerate(ranked, 1)
        )
        self._answers[step.key] = step.label, answer.text + listing
        if work.run.trigger == "ticket":
            turn = Turn(said, answer.text)
            self._own_turns.add(
                await work.commit("Kept its answer", lambda tx: tickets.add_turn(tx, work.run.ticket_id or 0, turn))
            )
        return answer

    async def ask(self, said: str, *, read_only: bool) -> Answer:
        workshop = self._work.workshop
        if workshop.issue and workshop.issue[1] != self._issue:
            self._issue = workshop.issue[1]
            quoted = json.dumps(asdict(self._issue), ensure_ascii=False)
            self.tell(prompt.untrusted("issue", "The issue that you are to work on", quoted, False))
        workshop.read_only_because = "This step only reads. A later one changes the code." if read_only else None
        told, self._to_tell = "\n\n".join([*self._to_tell, said]), []
        if self._conversation:
            self._conversation.say(told)
        else:
            *earlier, now = self._opening
            self._conversation = await self._agent.begin([*earlier, f"{now}\n\n{told}"], self._toolbox)
        try:
            return Answer(await self._agent.answer(self._conversation, self._toolbox), has_nothing=False)
        except Ends as ending:
            if ending.outcome.status != "clean":
                raise
            return Answer(ending.outcome.reason or "", has_nothing=True)
