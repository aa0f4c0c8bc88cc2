"""Webhooks: verify a request, sift it, and store it before it is answered."""

import asyncio
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial

from playbooks import expressions, worker
from playbooks.event_fields import fields_and_fault
from playbooks.limits import Limits
from store import inbox, routines
from store.admit import Admitted, Arrival, admit
from store.database import Database
from store.definition import Webhook
from store.durations import seconds
from store.events import Event
from store.inbox import Debounce, Refused
from store.queue import SMALL_EVENT_BYTES
from store.secrets import Secrets
from store.transaction import Tx
from store.vault import Vault
from triggers import senders
from triggers.filters import turned_away
from triggers.senders import SENDERS, Forged

_CREDENTIAL = re.compile(
    r"auth(?!or(?!i[sz]))|cookie|token|secret|signature|\bsig\b|pass(?:word|wd|phrase|code)|\bpwd\b|credential|jwt"
    r"|bearer|assertion|hmac|api-?key|keys?[0-9]*\b"
)
# Keys that name something, and open nothing.
_IDENTIFIER = re.compile(
    r"\b(?:idempotency|event|delivery|message|dedupe?|deduplication|partition|issue|project)-?key$"
)


@dataclass(frozen=True, slots=True)
class Hook:
    routine_id: int
    rule: Webhook
    secrets: Sequence[str]

    def screen(self, headers: Mapping[str, str], query_token: str | None) -> None:
        """Raise Forged for what can be known before the body is read."""
        if not self.secrets:
            raise Forged("The routine has no secret yet. Its owner sets one with the command `routine secret`.")
        SENDERS[self.rule.sender].screen(headers, query_token, self.secrets)


class Webhooks:
    def __init__(self, database: Database, vault: Vault, limits: Limits) -> None:
        self._database, self._vault, self._limits = database, vault, limits

    async def find(self, handle: str) -> Hook | None:
        return await self._database.read_item(self._hooks, handle.lower())

    async def receive(self, hook: Hook, headers: Mapping[str, str], query_token: str | None, body: bytes) -> Admitted:
        now = self._database.clock()
        verify = partial(SENDERS[hook.rule.sender].verify, headers, query_token, body, hook.secrets, now)
        if len(body) <= SMALL_EVENT_BYTES:
            verify()
        else:
            await asyncio.to_thread(verify)  # hashing gives up the interpreter
        # A proxy may copy the URL, and so the token, into a header of any name.
        kept = {
            name: value
            for name, value in headers.items()
            if not _is_credential(name) and not any(secret in value for secret in hook.secrets)
        }
        event = Event(kept, body)
        sift = partial(_sifted, hook.routine_id, hook.rule, event, now)
        if hook.rule == _PLAIN:
            arrival = sift(0)  # nothing reads its body, so its size does not matter
        else:
            try:
                arrival = await worker.on_event(sift, event)
            except worker.TooHeavy as error:
                arrival = Arrival(hook.routine_id, "webhook", filtered_because=f"Reading it {error}.")
        arrival.event = arrival.event or event
        arrival.most_queued, arrival.most_stored = self._limits.queued_runs, self._limits.inbox_bytes
        return await self._database.write_item(admit, arrival)

    async def refuse(self, hook: Hook, reason: str) -> None:
        await self._database.write_item(inbox.refuse, Refused(hook.routine_id, "webhook", reason))

    def _hooks(self, tx: Tx, handles: list[str]) -> list[Hook | None]:
        found = {routine.id: routine for routine in routines.by_handle(tx, handles) if routine}
        hooks = {
            routine.handle: Hook(routine.id, rule, Secrets.opened(self._vault, routine.secret).accepted(tx.now))
            for routine, definition in routines.with_definitions(tx, found.values())
            if (rule := definition.webhook)
        }
        return [hooks.get(handle) for handle in handles]


_PLAIN = Webhook()


@lru_cache(maxsize=1024)
def _is_credential(header: str) -> bool:
    return bool(_CREDENTIAL.search(_IDENTIFIER.sub("", header.lower().replace("_", "-"))))


def _sifted(routine_id: int, rule: Webhook, event: Event, now: float, fuel: int) -> Arrival:
    """It has an event only if the sender had wrapped the real one, so that a worker need not send the body back."""
    reading = senders.read(rule.sender, event.headers, event.body, now)
    arrival = Arrival(routine_id, "webhook", None, reading.ids, label=reading.label, filtered_because=reading.ignored)
    if reading.content_type:
        event = arrival.event = Event({**event.headers, "content-type": reading.content_type}, reading.body)
    fields, fault = fields_and_fault(event if rule.filter or rule.debounce_key else None)
    arrival.filtered_because = arrival.filtered_because or turned_away(rule.filter, fields, fuel, fault)
    if rule.debounce:
        # An event with no key belongs to no burst, and must not take the place of another.
        key = expressions.key_of(rule.debounce_key, fields, fuel) if rule.debounce_key else ""
        arrival.debounce = None if key is None else Debounce(key, seconds(rule.debounce))
    return arrival
