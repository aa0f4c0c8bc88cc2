"""Webhooks, each stored, run and posted to a receiver: first alone, and then from many connections at once."""

import asyncio
import itertools
import statistics
import sys
import tempfile
import time
from dataclasses import dataclass, field

from bench.installation import commands_meanwhile, installation
from bench.peers.wire import Receiver, Sender, receiving

ROUTINES, CONNECTIONS, SECONDS = 50, 32, 4
_WARM_UP, _LONE = 50, 60

Hook = tuple[str, str]


@dataclass
class Figures:
    rate: float
    lone_ms: float
    megabytes: float = 0
    command_ms: list[float] = field(default_factory=list)


async def in_watchbill(database_url: str | None) -> Figures:
    async with installation(database_url, watchbill_private_hosts="127.0.0.1") as bot, receiving() as receiver:
        megabytes, hooks = bot.megabytes(), []
        for number in range(ROUTINES):
            routine = await bot.routine(f"relay-{number}", "{{ payload.n }}", webhook={}, deliver=receiver.url)
            hooks.append((f"/hooks/{routine['handle']}", routine["webhook_secret"]))
        lone_ms = await _lone(bot.url, hooks, receiver)
        rate = await _rate(bot.url, hooks, receiver)
        async with commands_meanwhile(bot, "/routine show relay-0") as waits:  # apart, since the peer answers none
            await _rate(bot.url, hooks, receiver)
        return Figures(rate, lone_ms, megabytes, waits)


async def in_dbos(database_url: str | None) -> Figures:
    with tempfile.TemporaryDirectory() as folder:
        async with receiving() as receiver:
            arguments = (database_url or f"sqlite:///{folder}/dbos.db", receiver.url)
            peer = await asyncio.create_subprocess_exec(
                sys.executable, "-m", "bench.dbos_relay", *arguments, stdout=asyncio.subprocess.PIPE
            )
            try:
                url, hooks = (await peer.stdout.readline()).decode().strip(), [("/", "")]
                lone_ms = await _lone(url, hooks, receiver)
                return Figures(await _rate(url, hooks, receiver), lone_ms)
            finally:
                peer.kill()
                await peer.wait()


async def _lone(url: str, hooks: list[Hook], receiver: Receiver) -> float:
    sender, began = await Sender.to(url), {}
    for number in range(_WARM_UP + _LONE):
        began[str(number)] = time.perf_counter()
        await sender.send(*hooks[number % len(hooks)], number)
        await receiver.has(number + 1)
        await asyncio.sleep(0.02)
    sender.close()
    return 1000 * statistics.median([receiver.arrivals[text] - at for text, at in began.items()][_WARM_UP:])


async def _rate(url: str, hooks: list[Hook], receiver: Receiver) -> float:
    """Until the last has been delivered."""
    senders, before = [await Sender.to(url) for _ in range(CONNECTIONS)], len(receiver.arrivals)
    numbers, began = itertools.count(before), time.perf_counter()

    async def keep_sending(sender: Sender) -> None:
        while time.perf_counter() - began < SECONDS:
            await sender.send(*hooks[(number := next(numbers)) % len(hooks)], number)
        sender.close()

    await asyncio.gather(*map(keep_sending, senders))
    await receiver.has(total := next(numbers))
    return (total - before) / (max(receiver.arrivals.values()) - began)
