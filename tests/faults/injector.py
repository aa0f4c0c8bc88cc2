"""Draws faults from a seed. Each part of the world has a track of its own, so that their faults overlap."""

import asyncio
import time
from collections import Counter
from functools import partial
from random import Random

from store.durations import HOUR, MINUTE
from tests.faults.outside import AILMENTS
from tests.faults.stage import TAKEOVER_SECONDS
from tests.service.rig import eventually


class Injector:
    def __init__(self, stage, seed):
        self._stage, self._seed = stage, seed
        self.counts = Counter()
        self.history = []

    async def run(self, enough):
        """Until `enough` says so. Every fault has healed by the time that this returns."""
        stage = self._stage
        ends = {"kill -9": partial(self._end, "kill"), "SIGTERM": partial(self._end, "terminate")}
        freezes = {
            "SIGSTOP, shorter than the hand-over": partial(self._freeze, 0.1, TAKEOVER_SECONDS / 2),
            "SIGSTOP, longer than the hand-over": partial(self._freeze, TAKEOVER_SECONDS + 0.5, 2 * TAKEOVER_SECONDS),
        }
        storage = {"full disk": self._fill_disk}
        if stage.postgres:
            storage |= {f"database restart, {mode}": partial(self._restart, mode) for mode in ("fast", "immediate")}
        clock = {"clock forward": partial(self._jump, 2 * HOUR), "clock back": partial(self._jump, -HOUR)}
        if len(stage.nodes) > 1:
            clock["clock of one node astray"] = self._skew
        # With the mean pause after each. A node needs seconds of processor time to start and to load its model.
        tracks = [(ends, 6 if stage.postgres else 9), (freezes, 5 if stage.postgres else 8)]
        tracks += [(storage, 7 if stage.postgres else 4), (clock, 3)]
        for name, part in (("Slack", stage.slack), ("model", stage.model), ("site", stage.site)):
            tracks.append(({f"{name} {each}": partial(self._ail, part.health, each) for each in AILMENTS}, 2))
        async with asyncio.TaskGroup() as group:
            for number, (faults, pause) in enumerate(tracks):
                group.create_task(self._track(faults, pause, Random(f"{self._seed} {number}"), enough))

    async def _track(self, faults, mean_pause, chance, enough):
        """It deals from a shuffled pack, so that even a short campaign meets each kind."""
        while True:
            for name in chance.sample(list(faults), len(faults)):
                await _pause(chance.uniform(0.2, 1.8) * mean_pause, enough)
                await eventually(self._working, 120)  # a fault that no node meets proves nothing
                if enough():
                    return
                self.history.append(f"{time.strftime('%X')} {name}")
                if await faults[name](Random(chance.random())) is not False:
                    self.counts[name] += 1

    def _working(self):
        return [node for node in self._stage.nodes if node.url and not node.frozen]

    def _victim(self, chance):
        node = chance.choice(self._working())
        self.history[-1] += f" ({node.name})"
        self._stage.canary.struck(node)
        return node

    async def _end(self, how, chance):
        await getattr(self._victim(chance), how)()

    async def _freeze(self, shortest, longest, chance):
        node = self._victim(chance)
        await node.freeze(chance.uniform(shortest, longest))
        self._stage.canary.woke(node)

    async def _restart(self, mode, chance):
        await asyncio.to_thread(self._stage.postgres.restart, mode, chance.uniform(0, 1))

    async def _fill_disk(self, chance):
        seconds = chance.uniform(0.3, 1.5)
        if postgres := self._stage.postgres:
            await asyncio.to_thread(postgres.fill_disk, seconds)
        else:
            # At a limit inside SQLite's log, which is reused from its start, a commit can be cut off half written.
            await self._working()[0].limit_files(chance.choice((0, chance.randrange(1 << 20, 3 << 20))), seconds)

    async def _jump(self, furthest, chance):
        self._stage.clock.jump(furthest * chance.choice((chance.uniform(0, MINUTE / HOUR), chance.random())))

    async def _skew(self, chance):
        await chance.choice(self._working()).skew(chance.uniform(-HOUR, HOUR), chance.uniform(0.5, 3))

    async def _ail(self, health, ailment, chance):
        return await health.suffer(ailment, chance.uniform(0.2, 1), chance)


async def _pause(seconds, enough):
    until = time.monotonic() + seconds
    while time.monotonic() < until and not enough():  # noqa: ASYNC110
        await asyncio.sleep(0.1)
