"""Channel messages: each is one event for every routine that listens there, however often it is heard.

Slack does not promise to send what was posted while Watchbill was away, so each channel's history is read too: at
start, and every few minutes.
"""

import asyncio
import logging
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import partial
from typing import Protocol

from playbooks import worker
from playbooks.access import Directory, DirectoryDown
from playbooks.event_fields import event_of
from playbooks.limits import Limits
from store import advisories, inbox, listening, outbox, routines
from store.admit import Arrival, admit
from store.database import Database
from store.definition import ChannelTrigger, Definition
from store.durations import DAY, MINUTE
from store.inbox import Refused
from store.routines import Routine
from store.transaction import Lease, Tx
from triggers.filters import turned_away, unmatched

log = logging.getLogger(__name__)

_REREAD_SECONDS = 10 * MINUTE
_RETRY_SECONDS = 30
_MESSAGES_A_COMMIT = 100
_CHANNELS_AT_ONCE = 4


class Deaf(Exception):
    """The bot cannot read the channel. The message says what would mend that."""


@dataclass(frozen=True, slots=True)
class Heard:
    channel: str
    ts: str
    thread_ts: str | None
    text: str
    link: str
    user: str | None
    bot: tuple[str, ...]
    """For a bot's message, every ID that the bot goes by."""


class History(Protocol):
    async def since(self, channel: str, ts: str) -> tuple[list[Heard], str]:
        """What was posted after `ts`, oldest first, and how far that reaches. Raises Deaf or DirectoryDown."""


def align(tx: Tx, routine_id: int) -> None:
    routine = routines.by_id(tx, [routine_id])[routine_id]
    if (rule := routines.definition(tx, routine.id, routine.version).channel) and not routine.deleted:
        listening.start(tx, rule.source)


class Channels:
    def __init__(self, database: Database, directory: Directory, history: History, limits: Limits) -> None:
        self._database, self._directory, self._history, self._limits = database, directory, history, limits
        self._reading = asyncio.Semaphore(_CHANNELS_AT_ONCE)

    async def hear(self, message: Heard) -> None:
        """Return once it is stored."""
        if listeners := await self._database.read(routines.listening_to, message.channel):
            await self._admit(listeners, [message], from_history=False)

    async def drain(self, lease: Lease) -> None:
        channel, pause = lease.key.partition(":")[2], _REREAD_SECONDS
        listeners = await self._database.read(routines.listening_to, channel)
        read_up_to = await self._database.read(listening.read_up_to, channel)
        if not listeners or read_up_to is None:
            await self._database.write(_stop_if_unheard, channel)
            return
        try:
            async with self._reading:
                missed, reached = await self._history.since(channel, read_up_to)
            for start in range(0, len(missed), _MESSAGES_A_COMMIT):
                await self._admit(listeners, missed[start : start + _MESSAGES_A_COMMIT], from_history=True)
            if Decimal(reached) > Decimal(read_up_to):
                await self._database.write(listening.advance, lease, channel, reached)
        except Deaf as cause:
            await self._database.write(_tell_of_deafness, [routine.id for routine, _ in listeners], str(cause))
        except DirectoryDown as outage:
            log.warning("the history of %s is read again in %s s: %s", channel, _RETRY_SECONDS, outage)
            pause = _RETRY_SECONDS
        await self._database.write(outbox.come_back, lease, self._database.clock() + pause)

    async def _admit(
        self, listeners: Sequence[tuple[Routine, Definition]], messages: Sequence[Heard], *, from_history: bool
    ) -> None:
        channel = await self._directory.channel(messages[0].channel)
        members = await self._directory.members(channel.id) if channel and channel.private else None
        arrivals, shut_out = [], []
        for routine, definition in listeners:
            if members is not None and definition.owner not in members:
                shut_out.append(routine.id)
                continue
            for message in messages:
                if definition.channel and (not from_history or float(message.ts) > routine.schedule_since):
                    arrival = await self._arrival(routine, definition.channel, message)
                    arrival.found_in_history_at = float(message.ts) if from_history else None
                    arrivals.append(arrival)
        if shut_out:
            await self._database.write(
                _refuse, shut_out, "The channel is private, and the routine's owner is no longer in it."
            )
        answers = await asyncio.gather(*(self._database.write_item(admit, each) for each in arrivals))
        if full := {
            each.routine_id
            for each, answer in zip(arrivals, answers, strict=True)
            if answer.verdict in ("full", "no_room")
        }:
            await self._database.write(
                _refuse, sorted(full), "It is at its limit of unfinished runs, or of stored events."
            )

    async def _arrival(self, routine: Routine, rule: ChannelTrigger, message: Heard) -> Arrival:
        fields = {
            **{name: getattr(message, name) for name in ("text", "user", "channel", "ts", "thread_ts", "link")},
            "bot": message.bot[0] if message.bot else None,
        }
        event, why_not = event_of("channel", fields), unmatched(rule, message.text, message.bot)
        if not why_not:
            try:
                why_not = await worker.on_event(partial(turned_away, rule.filter, fields), event)
            except worker.TooHeavy as error:
                why_not = f"The filter {error}."
        return Arrival(
            routine.id,
            "channel",
            event,
            (f"message:{message.channel}:{message.ts}",),
            self._limits.queued_runs,
            self._limits.inbox_bytes,
            label=" ".join(message.text[:100].split()),
            filtered_because=why_not,
            thread=(message.channel, message.thread_ts or message.ts),
            bot_posted_at=float(message.ts) if message.bot else None,
        )


def _stop_if_unheard(tx: Tx, channel: str) -> None:
    if not routines.listening_to(tx, channel):
        listening.stop(tx, channel)


def _refuse(tx: Tx, routine_ids: list[int], cause: str) -> None:
    inbox.refuse(tx, [Refused(routine_id, "channel", cause) for routine_id in routine_ids])
    _tell_of_deafness(tx, routine_ids, cause)


def _tell_of_deafness(tx: Tx, routine_ids: list[int], cause: str) -> None:
    for routine in routines.lock(tx, routine_ids).values():
        if routine.active:
            advisories.tell_once(tx, routine, "deaf", cause, DAY)
