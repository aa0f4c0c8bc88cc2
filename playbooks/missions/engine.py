"""Takes a run through its mission. Each look at the mission is a step in the journal, since people may amend it."""

from collections.abc import Callable
from functools import partial
from itertools import count
from typing import TYPE_CHECKING, Any

from playbooks.agent import Agent
from playbooks.missions import acts, checks, progress
from playbooks.missions.audiences import audience_of
from playbooks.missions.checks import Finding
from playbooks.missions.shipped import OWN_WORK
from playbooks.tools.toolbox import Toolbox
from playbooks.work import Ends, Work
from store import tickets
from store.approvals import Audience
from store.library import Step
from store.missions import Receipt
from store.prose import Prose
from store.runs import Outcome
from store.subjects import Checkpoint, Gate, Question, Subject
from store.tickets import Turn
from store.transaction import Tx

if TYPE_CHECKING:
    from playbooks.connections.chat import Conversation

UNATTENDED_RETRIES = 2

_FOR_QUESTIONS = (
    "List the questions that only a person can answer, and that you need answered before you go on. If there are "
    "none, call `nothing_to_report`."
)


class Engine:
    def __init__(self, work: Work, agent: Agent, opening: list[str], toolbox: Toolbox) -> None:
        self._work, self._agent, self._opening, self._toolbox = work, agent, opening, toolbox
        self._conversation: Conversation | None = None
        self._to_tell: list[str] = []
        """What the worker hears with its next step."""
        self._answers: dict[str, tuple[Step, str]] = {}
        self._ticket: dict[str, Any] = {}

    async def run(self) -> Outcome:
        while found := await self._work.commit("Next step", self._next):
            step, self._ticket = Step.model_validate(found["step"]), found["ticket"]
            if step.paths:
                why = f"No changed file matches {', '.join(step.paths)}."
                await self._note(step, "did not apply", partial(progress.inapplicable, why=why))
            elif step.kind == "guidance":
                self._to_tell.append(f"From here on, keep to this:\n{step.instructions}")
                await self._note(step, "given", partial(progress.passed, receipt=None))
            elif step.kind == "person":
                await (self._settle_questions(step) if step.questions else self._gate(step))
            else:
                await self._until_it_passes(step)
        return Outcome("done", Prose(self._so_far() or "The mission has finished, with all of its work skipped."))

    def _next(self, tx: Tx) -> dict[str, Any] | None:
        plan = self._answers.get(OWN_WORK["planning"])
        if (step := progress.advance(tx, self._work.run.id, plan[1] if plan else None)) is None:
            return None
        ticket = tickets.get(tx, self._work.run.ticket_id or 0)
        about = ticket.brief if ticket else {"title": self._work.definition.name}
        if self._work.run.trigger != "ticket":
            about["description"] = self._work.definition.playbook
        return {"step": step.model_dump(exclude_defaults=True), "ticket": about}

    async def _until_it_passes(self, step: Step) -> None:
        said = f"Your step now: {step.label}\n{step.instructions}"
        said += f"\n\nIt will be judged by this rubric:\n{step.rubric}" if step.rubric else ""
        for retries in count():
            finding = await (acts.act(self._work, step) if step.kind == "bot" else self._work_on(step, said))
            if finding.level:
                receipt = Receipt(finding.level, self._work.now, finding.how, finding.evidence)
                await self._note(step, finding.level, partial(progress.passed, receipt=receipt))
                return
            if not await self._tries_again(step, finding, retries):
                self._to_tell.append(f"A person skipped the step “{step.label}”.")
                return
            said = f"The check of your step “{step.label}” failed. Mend that, and answer again.\n{finding.in_full}"

    async def _work_on(self, step: Step, said: str) -> Finding:
        try:
            answer = await self._hear(said)
        except Ends as ending:
            # A routine that finds nothing to do may end there. Once work has begun, it is held to the rest.
            if ending.outcome.status != "clean" or (self._work.run.trigger != "ticket" and not self._answers):
                raise
            answer = ending.outcome.reason or ""
        self._answers[step.key] = step, answer
        if self._work.run.trigger == "ticket":
            turn = Turn(said, answer)
            await self._work.commit("Kept its answer", lambda tx: tickets.add_turn(tx, self._ticket_id, turn))
        answers = {key: text for key, (_, text) in self._answers.items()}
        shown = {"ticket": self._ticket, "answer": answer, "answers": answers}
        return await checks.check(self._work, self._agent, step, shown)

    async def _tries_again(self, step: Step, finding: Finding, retries: int) -> bool:
        """The checkpoint. False if the step was skipped."""

        def record(tx: Tx) -> dict[str, Any]:
            progress.failed(tx, self._work.run.id, step.key, finding.in_full)
            return {"open": progress.is_open(tx, self._work.run.id, step.key), "asked": self._attendants(tx)}

        standing = await self._work.commit(f"{step.label}: failed", record)
        if not standing["open"]:
            return False
        if standing["asked"]:
            checkpoint = Checkpoint(finding.in_full, step.key, step.label)
            return bool(await self._ask(step, checkpoint, Audience(tuple(standing["asked"]))))
        if retries == UNATTENDED_RETRIES:
            reason = f"The step “{step.label}” failed {retries + 1} times, with nobody watching. {finding.in_full}"
            raise Ends(Outcome("failed", reason=reason))
        return True

    def _attendants(self, tx: Tx) -> list[str]:
        mission, ticket = progress.of_run(tx, self._work.run.id), tickets.get(tx, self._ticket_id)
        if mission.watcher:
            return [mission.watcher]
        return list(dict.fromkeys(ticket.minders)) if ticket and (ticket.attended or mission.choice.attended) else []

    async def _gate(self, step: Step) -> None:
        shown = self._so_far() or self._ticket.get("plan") or "The worker has not begun yet."
        gate = Gate(f"{step.instructions}\n\n{shown}".strip(), step.key, step.label)
        if decision := await self._ask(step, gate, self._approvers(step)):
            receipt = Receipt("reported", self._work.now, "Approved", by=tuple(decision["by"]))
            await self._note(step, "approved", partial(progress.passed, receipt=receipt))

    async def _settle_questions(self, step: Step) -> None:
        try:
            questions = await self._hear(f"{step.instructions}\n\n{_FOR_QUESTIONS}".strip())
        except Ends as ending:
            if ending.outcome.status != "clean":
                raise
            why = "The worker had no questions."
            return await self._note(step, "did not apply", partial(progress.inapplicable, why=why))
        if decision := await self._ask(step, Question(questions, (), step.key), self._approvers(step)):
            self._to_tell.append(f"A person answers your questions:\n{decision['answer']}")
            answer = checks.excerpt(decision["answer"] or "")
            receipt = Receipt("reported", self._work.now, "Answered", answer, tuple(decision["by"]))
            await self._note(step, "answered", partial(progress.passed, receipt=receipt))
        else:
            self._to_tell.append("A person chose not to answer your questions. Use your own judgement.")
        return None

    def _approvers(self, step: Step) -> Audience:
        of_routine = None if self._work.run.trigger == "ticket" else self._work.definition
        return audience_of(step, self._ticket.get("owner", ""), of_routine)

    async def _ask(self, step: Step, subject: Subject, audience: Audience) -> dict[str, Any] | None:
        """None if it was skipped. Anything else but a yes ends the run while it waits."""
        if self._work.rehearsing:
            await self._work.once("rehearsal", f"Asked a person (taken as approved): {step.label}")
            return {"by": [], "answer": "This run is a test. Use your own judgement."}
        still_open = partial(progress.is_open, run_id=self._work.run.id, key=step.key)
        decision = await self._work.ask(f"ask: {step.label}", subject, audience, still_open)
        return decision if decision["approved"] else None

    async def _hear(self, said: str) -> str:
        told, self._to_tell = "\n\n".join([*self._to_tell, said]), []
        if self._conversation:
            self._conversation.say(told)
        else:
            *earlier, now = self._opening
            self._conversation = await self._agent.begin([*earlier, f"{now}\n\n{told}"], self._toolbox)
        return await self._agent.answer(self._conversation, self._toolbox)

    async def _note(self, step: Step, what: str, change: Callable[[Tx, int, str], None]) -> None:
        await self._work.commit(f"{step.label}: {what}", lambda tx: change(tx, self._work.run.id, step.key))

    def _so_far(self) -> str:
        """The latest answer to each step."""
        parts = [
            f"**{step.label}**\n\n{text}" if len(self._answers) > 1 else text for step, text in self._answers.values()
        ]
        return "\n\n".join(parts)

    @property
    def _ticket_id(self) -> int:
        return self._work.run.ticket_id or 0
