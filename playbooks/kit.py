"""All that runs work with. What lies in the layers above is handed in by the wiring."""

import asyncio
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol

from playbooks.access import Directory
from playbooks.connections.keyring import Keyring
from playbooks.connections.outbound import Outbound
from playbooks.limits import Limits
from playbooks.repos import Repos
from playbooks.sandbox import Sandboxes
from playbooks.transcripts import Transcripts
from store.database import Database
from store.definition import Conversation

_SNIPPETS_AT_ONCE = 4

Draftable = Literal["routine", "watcher", "followup"]


class Drafter(Protocol):
    async def vet(self, person: str, made_in: Conversation, what: Draftable, given: dict[str, Any]) -> dict[str, Any]:
        """Check a draft as its person's save would. Return an `error`, or its `content` and its `proposal`."""


@dataclass(frozen=True, slots=True)
class Kit:
    database: Database
    outbound: Outbound
    directory: Directory
    transcripts: Transcripts
    drafter: Drafter
    keyring: Keyring
    sandboxes: Sandboxes
    limits: Limits
    repos: Repos
    operators_outbound: Outbound
    """For endpoints that the operator set, which may be on any network."""
    snippets: asyncio.Semaphore = field(default_factory=lambda: asyncio.Semaphore(_SNIPPETS_AT_ONCE))
    """The places for `run_code`."""

    def door(self, *, guarded: bool) -> Outbound:
        return self.outbound if guarded else self.operators_outbound
