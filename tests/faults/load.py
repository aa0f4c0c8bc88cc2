"""What senders and people do while the faults go on, and their own record of what was acknowledged."""

import asyncio
import re
import time
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass
from itertools import count
from random import Random

from bot.local.cast import APPROVALS, DANA, ENG, EVE, GENERAL, OLIVE, OPS
from bot.local.workspace import NotAcknowledged, NotPossible
from tests.faults.outside import TOKEN

TICK_SECONDS = 900

_SCRIPTS = {
    "javascript": "const token = event.payload.token;\n"
    "await bot.fetch('URL', 'POST', token);\nawait bot.remember('last', token);\nconsole.log('Wrote', token)",
    "python": "token = event['payload']['token']\n"
    "bot.fetch('URL', 'POST', token)\nbot.remember('last', token)\nprint('Wrote', token)",
}
# Past this the bot answers a click whether or not it is stored, since Slack would show an error.
_CLICK_SECONDS = 2.4


@dataclass
class Flow:
    """A routine, and the events that were acknowledged for it, in order."""

    routine: dict
    channel: str
    pause: float
    tokens: list

    @property
    def handle(self):
        return self.routine["handle"]

    @property
    def writes(self):
        return self.routine["kind"] != "template"

    @property
    def gated(self):
        return bool(self.routine.get("approval"))

    @property
    def ordered(self):
        return not self.gated and self.routine["overlap"] != "parallel"


@dataclass
class Decision:
    label: str
    first_pressed_at: float
    acknowledged: bool = False


class Load:
    def __init__(self, stage, seed):
        self._stage, self._seed, self._workspace = stage, seed, stage.slack.workspace
        self.flows, self.schedules = [], []
        self.decisions = {}
        self.going = True
        self._seen_at = defaultdict(time.monotonic)

    async def prepare(self, languages):
        url, echo = f"{self._stage.site.url}/write", "{{ payload.token }}"
        held, midway = ({"approvers": [DANA], "channel": APPROVALS, "hold_result": each} for each in (True, False))
        free, gated = {"full_access": True}, {"approval": {**midway, "expires": "180d"}}
        for number, channel in enumerate((OPS, OPS, ENG)):
            await self._flow(f"relay{number}", "template", echo, channel, 0.25)
        await self._flow("held", "template", echo, ENG, 3, approval={**held, "expires": "180d"})
        for language in languages:
            script, pause = _SCRIPTS[language].replace("URL", url), 2 * len(languages)
            await self._flow(language, language, script, OPS, pause, **free)
            await self._flow(f"gated{language}", language, script, ENG, 3 * pause, **gated)
        await self._flow("agent", "markdown", f"Write to {url}", ENG, 1, overlap="parallel", **free)
        await self._flow("gatedagent", "markdown", f"Write to {url}", OPS, 4, **gated)
        for missed, overlap in (("catch-up", "skip"), ("catch-up", "queue"), ("skip", "skip")):
            fields = {"schedule": "*/15 * * * *", "timezone": "UTC", "missed": missed, "overlap": overlap}
            routine = await self._routine(f"ticks{len(self.schedules)}", "template", "Tick", OPS, **fields)
            self.schedules.append(Flow(routine, OPS, 0, []))
        await self._routine("canary", "javascript", self._stage.canary.script, OPS, timeout="8h")
        await self._stage.api("POST", "/routines/canary/run")

    async def send(self):
        """Until `going` is false, and each event that was begun has been acknowledged."""
        await asyncio.gather(self._make_followups(), *map(self._send_events, self.flows))

    async def decide(self):
        """For ever. An approver presses again until a click is acknowledged, and from then on relies on it."""
        while True:
            for request in self._workspace.messages_in(APPROVALS):
                if "Approve" in request.buttons:
                    await self._consider(request, TOKEN.search(request.words)[0])
            await asyncio.sleep(0.3)

    def followups(self):
        """The tokens of those that the bot said it had set."""
        replies = [each.words for each in self._workspace.messages_in(GENERAL, OLIVE) if each.only_for]
        return [TOKEN.search(words)[0] for words in replies if re.search(r"F-\d", words) and ":warning:" not in words]

    async def _routine(self, name, kind, playbook, channel, **fields):
        fields |= {"name": name, "kind": kind, "playbook": playbook, "owner": OLIVE, "state": "active"}
        return await self._stage.api(
            "POST", "/routines", fields | {"deliver": [f"{self._stage.site.url}/sink", channel]}
        )

    async def _flow(self, name, kind, playbook, channel, pause, **fields):
        routine = await self._routine(name, kind, playbook, channel, webhook={}, **fields)
        self.flows.append(Flow(routine, channel, pause, []))

    async def _send_events(self, flow):
        async def until_acknowledged():
            while not await self._stage.hook(flow.routine, token):  # noqa: ASYNC110
                await asyncio.sleep(0.1)

        chance = Random(f"{self._seed} {flow.handle}")
        while self.going:
            token = f"tok-{flow.handle}-{len(flow.tokens)}"
            copies = 2 if chance.random() < 0.1 else 1  # a retry can overtake its original
            await asyncio.gather(*(until_acknowledged() for _ in range(copies)))
            flow.tokens.append(token)
            await asyncio.sleep(min(chance.expovariate(1 / flow.pause), 2 * flow.pause))

    async def _make_followups(self):
        chance, numbers = Random(f"{self._seed} followups"), count()
        while self.going:
            self._stage.aim_slack()
            with suppress(NotAcknowledged):
                line = f"/followup in {chance.randint(2, 30)} minutes: tok-followup-{next(numbers)}"
                await self._workspace.type(OLIVE, GENERAL, line)
            await asyncio.sleep(chance.uniform(0.2, 2))

    async def _consider(self, request, token):
        chance, decision = Random(f"{self._seed} {token}"), self.decisions.get(token)
        label, other = ("Approve", "Reject") if chance.random() < 0.65 else ("Reject", "Approve")
        thinks, meddled, regrets = chance.uniform(0, 3), chance.random() < 0.2, chance.random() < 0.3
        if time.monotonic() - self._seen_at[token] < thinks or (decision and decision.acknowledged):
            return
        if meddled and not decision:
            await self._press(EVE, request, "Approve")  # she is no approver
        decision = self.decisions.setdefault(token, Decision(label, time.monotonic()))
        decision.acknowledged = await self._press(DANA, request, label)
        if decision.acknowledged and regrets:
            await self._press(DANA, request, other)  # the first decision stands

    async def _press(self, person, request, label):
        """Whether it was answered in time, and with no warning."""
        self._stage.aim_slack()
        slack = self._stage.slack
        replies, started = slack.private_replies, time.monotonic()
        with suppress(NotAcknowledged, NotPossible):
            await self._workspace.press(person, request, label)
            return slack.private_replies == replies and time.monotonic() - started < _CLICK_SECONDS
        return False
