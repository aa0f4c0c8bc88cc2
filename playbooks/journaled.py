"""One go at a run that keeps a journal: from its start or its last recorded step, until it ends or waits."""

import asyncio
from contextlib import aclosing
from dataclasses import replace

from playbooks import script
from playbooks.agent import Agent
from playbooks.connections.models import NO_MODEL
from playbooks.missions.engine import Engine
from playbooks.opening import Opening, begin
from playbooks.tools.foreign import Servers
from playbooks.tools.toolbox import Toolbox
from playbooks.work import Ends, Work
from store.prose import Prose, joined
from store.runs import DELIVERED, Outcome

_ALERT_TURN_SECONDS = 60


class Attempt:
    def __init__(self, work: Work) -> None:
        self._work = work
        self._agent = Agent(work, work.keys.model) if work.keys.model else None

    @property
    def trouble(self) -> str | None:
        """The outage that it is waiting out, if any."""
        return self._agent.trouble if self._agent else None

    async def run(self) -> Outcome:
        try:
            outcome = await self._follow()
        except Ends as ending:
            outcome = ending.outcome
        if outcome.status == "clean" and self._work.run.trigger in ("ticket", "chat"):  # someone awaits its answer
            outcome = Outcome("done", Prose(outcome.reason or ""))
        return self._work.concluded(outcome)

    async def add_turn(self, alert: Outcome) -> Outcome:
        """For a watcher that was made in a chat. Its alert goes out whatever becomes of the agent's turn."""
        try:
            async with asyncio.timeout(_ALERT_TURN_SECONDS):
                turn = await self.run()
        except TimeoutError:
            turn = Outcome("failed", reason=self.trouble or "The model was too slow.")
        if alert.prose and turn.prose and turn.status in DELIVERED:
            return replace(alert, prose=joined([alert.prose, turn.prose], "\n\n"))
        return replace(alert, status="warned", warnings=(*alert.warnings, f"The agent adds nothing. {turn.reason}"))

    async def _follow(self) -> Outcome:
        work, language = self._work, self._work.definition.language
        if not (language or self._agent):
            return Outcome("failed", reason=NO_MODEL)
        async with aclosing(Servers(work.keys, work.kit.limits)) as servers:
            opening, toolbox = await begin(work, servers)
            async with aclosing(work.workshop):
                outcome = await self._play(opening, toolbox)
        if not opening.mission and not work.rehearsing:
            for tree, standing in work.workshop.edited:
                if standing.dirty or standing.pushed != standing.head:
                    work.warn(f"It changed {tree.repo.slug}, and did not propose that with `open_pr`.")
        return outcome

    async def _play(self, opening: Opening, toolbox: Toolbox) -> Outcome:
        if language := self._work.definition.language:
            return await script.run(self._work, language, opening, toolbox)
        assert self._agent
        if opening.mission:
            return await Engine(self._work, self._agent, opening.messages, toolbox).run()
        return await self._agent.run(opening.messages, toolbox)
