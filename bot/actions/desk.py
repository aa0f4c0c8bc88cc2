"""What every action works with, and the ways in which one is refused."""

from dataclasses import dataclass

from playbooks.access import Directory, Person
from playbooks.connections.keyring import Keyring
from playbooks.connections.models import Models
from playbooks.connections.outbound import Outbound
from playbooks.limits import Limits
from playbooks.repos import Repos
from playbooks.sandbox import Sandboxes
from store.database import Database
from store.vault import Vault
from triggers.checker import Checker

Actor = Person | None
"""None is the operator's token, which may do everything."""


def id_of(actor: Actor) -> str | None:
    return actor.id if actor else None


@dataclass(frozen=True, slots=True)
class Desk:
    database: Database
    directory: Directory
    vault: Vault
    limits: Limits
    public_url: str
    outbound: Outbound
    checker: Checker
    models: Models
    keyring: Keyring
    sandboxes: Sandboxes
    repos: Repos
    has_mail: bool

    @property
    def has_model(self) -> bool:
        return self.models.default is not None


class Refusal(Exception):
    """Nothing was changed. The message names the cause, and `field` the part of the definition that is at fault."""

    def __init__(self, message: str, field: str | None = None) -> None:
        super().__init__(message)
        self.field = field


class NotFound(Refusal):
    pass


class NeedsConfirmation(Refusal):
    """The same action goes through with `confirmed=True`."""
