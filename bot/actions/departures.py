"""Tells the admins, once, when someone who owns or approves something has been deactivated."""

import asyncio
import logging
from collections import Counter
from contextlib import suppress

from bot.actions.desk import Desk
from playbooks.access import DirectoryDown, Person
from store import handover, outbox, routines, succession
from store.batcher import Unavailable
from store.durations import HOUR
from store.notices import About, Departed
from store.transaction import Tx

log = logging.getLogger(__name__)

_MOST_NAMED = 20


class Departures:
    def __init__(self, desk: Desk) -> None:
        self._desk = desk
        self._changed = asyncio.Event()

    def look_again(self) -> None:
        self._changed.set()

    async def keep_watch(self) -> None:
        """Slack tells of a change only while Watchbill is there to hear it, so it also looks by itself."""
        while True:
            self._changed.clear()
            try:
                await self._sweep()
            except (DirectoryDown, Unavailable) as outage:
                log.warning("could not look for deactivated owners: %s", outage)
            with suppress(TimeoutError):
                async with asyncio.timeout(HOUR):
                    await self._changed.wait()

    async def _sweep(self) -> None:
        database = self._desk.database
        if not await database.read(handover.is_anyone_relied_on):
            return
        everyone = await self._desk.directory.everyone()
        admins = [person.id for person in everyone if person.admin and person.full_member]
        reported = await database.read(handover.reported)
        for person in everyone:
            if person.deactivated and person.id not in reported and admins:
                await database.write(_report, person, admins)
            elif not person.deactivated and person.id in reported:
                await database.write(handover.set_reported, person.id, False)


def _report(tx: Tx, person: Person, admins: list[str]) -> None:
    if person.id in handover.reported(tx):
        return
    handover.set_reported(tx, person.id, True)
    found = routines.mentioning(tx, person.id)
    owned = [routine for routine, definition in found if definition.owner == person.id]
    sorts, requests = Counter(routine.sort for routine in owned), len(handover.awaiting(tx, person.id))
    approves = sum(definition.owner != person.id and person.id in definition.approvers for _, definition in found)
    tickets, steps = len(succession.open_tickets(tx, person.id)), bool(succession.shelves_naming(tx, person.id))
    followups = len(succession.shared_followups(tx, person.id))
    if owned or approves or requests or tickets or steps or followups:
        handles = tuple(routine.first_handle for routine in owned[:_MOST_NAMED])
        about = About(0, "-", person.name, person.id)
        notice = Departed(
            about, sorts["routine"], sorts["watcher"], approves, requests, handles, tickets, steps, followups
        )
        outbox.post(tx, outbox.to_each(admins, notice))
