"""Takes a run through its mission. Each look at the mission is a step in the journal, since people may amend it."""

from collections import Counter
from functools import partial
from typing import Any

from playbooks.agent import Agent
from playbooks.missions import acts, conditions, issues, progress
from playbooks.missions.audiences import reachable
from playbooks.missions.checks import Checks
from playbooks.missions.finding import Finding, excerpt
from playbooks.missions.shipped import OWN_WORK
from playbooks.missions.worker import Worker
from playbooks.tools.toolbox import Toolbox
from playbooks.work import Ends, Work
from playbooks.workshop.calls import Trouble
from store import tickets
from store.approvals import Audience
from store.library import Step
from store.missions import Receipt
from store.projects import PLANNING
from store.prose import Prose
from store.runs import Outcome
from store.subjects import Checkpoint, Gate, Question, Subject
from store.transaction import Tx

UNATTENDED_RETRIES = 2

# With these the worker is called on only if there is something to mend.
_CHECKED_FIRST = ("tests-pass", "merges")
_FOR_QUESTIONS = (
    "List the questions that only a person can answer, and that you need answered before you go on. If there are "
    "none, call `nothing_to_report`."
)


class Engine:
    def __init__(self, work: Work, agent: Agent, opening: list[str], toolbox: Toolbox) -> None:
        self._work, self._workshop = work, work.workshop
        self._worker, self._checks = Worker(work, agent, opening, toolbox), Checks(work, agent)
        self._ticket: dict[str, Any] = {}
        self._last_turn: int | None = None
        self._failures = Counter[str]()
        self._to_mend: dict[str, str] = {}

    async def run(self) -> Outcome:
        try:
            return await self._follow()
        except Ends as ending:
            if ending.outcome.status == "clean":
                await self._work.commit("Nothing to do", lambda tx: progress.nothing_to_do(tx, self._work.run.id))
            raise

    async def _follow(self) -> Outcome:
        while found := await self._work.commit("Next step", self._next):
            step, self._ticket = Step.model_validate(found["step"]), found["ticket"]
            self._worker.overhear(found["turns"] if self._last_turn is not None else [])
            self._last_turn = max([self._last_turn or 0, *(number for number, *_ in found["turns"])])
            try:
                if found["blocked_by"]:
                    raise Trouble(f"It is blocked by {', '.join(found['blocked_by'])}, so its build cannot begin.")
                finding = Finding.beside_the_point(found["withheld"]) if found["withheld"] else await self._try(step)
            except Trouble as trouble:
                finding = Finding(None, excerpt(str(trouble)), mendable=trouble.mistake)
            if finding and (finding.level or not finding.applies):
                await self._settle(step, finding)
            elif finding and found["implicit"] and step.action == "ci-green" and not finding.mendable:
                self._work.warn(finding.how)  # nobody chose that step, so it cannot fail the ticket
                await self._settle(step, Finding.beside_the_point(finding.how))
            elif finding:
                await self._checkpoint(step, finding)
        return Outcome("done", Prose(self._so_far() or "The mission has finished, with all of its work skipped."))

    def _next(self, tx: Tx) -> dict[str, Any] | None:
        work, plan = self._work, self._worker.answers.get(OWN_WORK["planning"])
        # A ticket's plan is for all of its project to read.
        plan = plan if work.definition.home in work.definition.destinations else None
        mission, entry = progress.advance(tx, work.run.id, plan, self._workshop.fingerprint)
        if entry is None:
            return None
        ticket = tickets.get(tx, work.run.ticket_id or 0)
        about = ticket.brief if ticket else {"title": work.definition.name}
        if work.run.trigger != "ticket":
            about |= {"playbook": work.definition.playbook, "plan": None}
        own = ticket if work.run.trigger == "ticket" else None
        unbuilt = ticket if ticket and ticket.stage == PLANNING and entry.step.mode == "build" else None
        return {
            "turns": tickets.turns_after(tx, own.id, self._last_turn or 0, 1 if self._last_turn is None else 20)
            if own
            else [],
            "blocked_by": [each.handle for each in tickets.open_blockers(tx, unbuilt.id)] if unbuilt else [],
            "step": entry.step.model_dump(exclude_defaults=True),
            "implicit": entry.implicit,
            "withheld": conditions.withheld(mission, entry, may_merge=work.definition.autonomy == "merge"),
            "ticket": about,
        }

    async def _try(self, step: Step) -> Finding | None:
        """None when the mission must be looked at again first."""
        if step.on_a_repo and not self._workshop.trees:
            return Finding.beside_the_point("It has no repo.")
        if step.edits and not self._workshop.may_edit:
            return Finding.beside_the_point("Under `autonomy: observe` it changes no code.")
        if step.action != "intake" and any(tree.standing is None for tree in self._workshop.trees.values()):
            await self._workshop.open_all()
            return None
        if why := conditions.unmatched(step, [path for _, each in self._workshop.changed for path in each.changed]):
            return Finding.beside_the_point(why)
        match step.kind:
            case "guidance":
                self._worker.tell(f"From here on, keep to this:\n{step.instructions}")
                return Finding("reported", "Given")
            case "person":
                return await (self._settle_questions(step) if step.questions else self._gate(step))
            case "worker":
                return await self._work_and_check(step)
            case "bot" if said := self._to_mend.pop(step.key, None):
                await self._worker.work_on(step, said)
                await self._commit(step)
                return None  # the steps before it may have to pass again
            case _:
                return await acts.act(self._work, step, self._ticket, self._worker.report)

    async def _work_and_check(self, step: Step) -> Finding:
        said = f"Your step now: {step.label}\n{step.instructions}"
        said += f"\n\nIt will be judged by this rubric:\n{step.rubric}" if step.rubric else ""
        answered, mend = step.key in self._worker.answers, self._to_mend.pop(step.key, None)
        if not mend and (answered or step.check in _CHECKED_FIRST):
            finding = await self._checks.of(step, self._ticket, self._worker.answers)
            if finding.level or answered or not finding.mendable:
                return finding
            said += f"\n\n{finding.for_the_worker}"
        if step.check == "tests-fail":
            await self._checks.on_repos.before_a_failing_test()
        answer = await self._worker.work_on(step, mend if mend and answered else said)
        await self._commit(step)
        if answer.has_nothing and step.check == "tests-fail":
            return Finding("reported", "The worker concedes that it has no failing test.", excerpt(answer.text))
        return await self._checks.of(step, self._ticket, self._worker.answers)

    async def _commit(self, step: Step) -> None:
        title = self._ticket["title"]
        for tree, standing in self._workshop.changed:
            if not standing.merging:
                await self._workshop.commit(tree, title if step.key == OWN_WORK["build"] else f"{step.label}: {title}")

    async def _settle(self, step: Step, finding: Finding) -> None:
        receipt = None
        if finding.level and step.kind != "guidance":
            receipt = Receipt(finding.level, self._work.now, finding.how, finding.evidence, finding.by)
        why, fingerprint = None if finding.applies else finding.how, self._workshop.fingerprint
        summary = f"{step.label}: {finding.level or 'did not apply'}"
        await self._work.commit(
            summary, lambda tx: progress.settle(tx, self._work.run.id, step.key, receipt, why, fingerprint)
        )

    async def _checkpoint(self, step: Step, finding: Finding) -> None:
        def record(tx: Tx) -> dict[str, Any]:
            progress.failed(tx, self._work.run.id, step.key, finding.in_full)
            return {"open": progress.is_open(tx, self._work.run.id, step.key), "asked": self._attendants(tx)}

        standing = await self._work.commit(f"{step.label}: failed", record)
        self._failures[step.key] += 1
        if standing["open"] and not standing["asked"] and self._failures[step.key] > UNATTENDED_RETRIES:
            times = self._failures[step.key]
            reason = f"The step “{step.label}” failed {times} times, with nobody watching. {finding.in_full}"
            raise Ends(Outcome("failed", reason=reason))
        subject, audience = Checkpoint(finding.in_full, step.key, step.label), Audience(tuple(standing["asked"]))
        if not standing["open"] or (standing["asked"] and not await self._ask(step, subject, audience)):
            self._worker.tell(f"A person skipped the step “{step.label}”.")
        elif finding.mendable:
            self._to_mend[step.key] = (
                f"The check of “{step.label}” failed. Mend that, and answer again.\n{finding.for_the_worker}"
            )

    def _attendants(self, tx: Tx) -> list[str]:
        mission, ticket = progress.of_run(tx, self._work.run.id), tickets.get(tx, self._work.run.ticket_id or 0)
        if mission.watcher:
            return [mission.watcher]
        return list(dict.fromkeys(ticket.minders)) if ticket and (ticket.attended or mission.choice.attended) else []

    async def _gate(self, step: Step) -> Finding | None:
        shown = self._so_far() or self._ticket.get("plan") or "The worker has not begun yet."
        gate = Gate(f"{step.instructions}\n\n{shown}".strip(), step.key, step.label)
        decision = await self._ask(step, gate, await reachable(self._work, step, self._ticket.get("owner", "")))
        return Finding("reported", "Approved", by=tuple(decision["by"])) if decision else None

    async def _settle_questions(self, step: Step) -> Finding | None:
        questions = await self._worker.ask(f"{step.instructions}\n\n{_FOR_QUESTIONS}".strip(), read_only=True)
        if questions.has_nothing:
            return Finding.beside_the_point("The worker had no questions.")
        await issues.try_to_comment(self._work, f"Watchbill has put these questions to the team:\n\n{questions.text}")
        audience = await reachable(self._work, step, self._ticket.get("owner", ""))
        if not (decision := await self._ask(step, Question(questions.text, (), step.key), audience)):
            self._worker.tell("A person chose not to answer your questions. Use your own judgement.")
            return None
        self._worker.tell(f"A person answers your questions:\n{decision['answer']}")
        return Finding("reported", "Answered", excerpt(decision["answer"] or ""), by=tuple(decision["by"]))

    async def _ask(self, step: Step, subject: Subject, audience: Audience) -> dict[str, Any] | None:
        """None if it was skipped. Anything else but a yes ends the run while it waits."""
        if self._work.rehearsing:
            await self._work.once("rehearsal", f"Asked a person (taken as approved): {step.label}")
            return {"by": [], "answer": "This run is a test. Use your own judgement."}
        still_open = partial(progress.is_open, run_id=self._work.run.id, key=step.key)
        decision = await self._work.ask(f"ask: {step.label}", subject, audience, still_open)
        return decision if decision["approved"] else None

    def _so_far(self) -> str:
        pulls = [
            f"{'Merged' if each.merged else 'Pull request'}: {each.pull_url}" for _, each in self._workshop.proposed
        ]
        return "\n\n".join(filter(None, [self._worker.report, *pulls]))
