"""Webhooks: verify a request, then store it before it is answered."""

import hmac
import re
import secrets
from collections.abc import Mapping

from playbooks.limits import Limits
from store import routines
from store.admit import Admitted, Arrival, admit
from store.database import Database
from store.events import Event
from store.routines import Routine
from store.vault import Vault

_CREDENTIAL = re.compile("auth|cookie|token|secret|signature|password|credential|jwt|api-?key|hmac")


def new_secret() -> str:
    return secrets.token_urlsafe(32)


class Webhooks:
    def __init__(self, database: Database, vault: Vault, limits: Limits) -> None:
        self._database, self._vault, self._limits = database, vault, limits

    async def find(self, handle: str) -> Routine | None:
        routine = await self._database.read_item(routines.by_handle, handle.lower()) if handle.isprintable() else None
        return routine if routine and routine.trigger == "webhook" else None

    def secret_of(self, routine: Routine) -> str:
        assert routine.secret, "a routine with a webhook is saved with a secret"
        return self._vault.open(routine.secret)

    async def receive(self, routine: Routine, secret: str, headers: Mapping[str, str], body: bytes) -> Admitted:
        # A proxy may copy the URL, and so the token, into a header of any name.
        kept = {name: value for name, value in headers.items() if not _CREDENTIAL.search(name) and secret not in value}
        arrival = Arrival(
            routine.id,
            "webhook",
            Event(kept, body),
            delivery_id=headers.get("idempotency-key"),
            most_queued=self._limits.queued_runs,
        )
        return await self._database.write_item(admit, arrival)


def bears(secret: str, headers: Mapping[str, str], query_token: str | None = None) -> bool:
    """Whether a request carries the secret as a bearer token. Header names are lower case."""
    scheme, _, token = headers.get("authorization", "").partition(" ")
    offered = [token.strip() if scheme.lower() == "bearer" else "", query_token or ""]
    return any(hmac.compare_digest(each.encode(errors="replace"), secret.encode()) for each in offered)
