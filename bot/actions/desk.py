"""What every action works with, and the ways in which one is refused."""

from dataclasses import dataclass

from playbooks.access import Directory, Person
from playbooks.connections.outbound import Outbound
from playbooks.limits import Limits
from store.database import Database
from store.vault import Vault
from triggers.checker import Checker

Actor = Person | None
"""None is the operator's token, which may do everything."""


@dataclass(frozen=True, slots=True)
class Desk:
    database: Database
    directory: Directory
    vault: Vault
    limits: Limits
    public_url: str
    outbound: Outbound
    checker: Checker
    has_model: bool
    has_mail: bool


class Refusal(Exception):
    """Nothing was changed. The message names the cause, and `field` the part of the definition that is at fault."""

    def __init__(self, message: str, field: str | None = None) -> None:
        super().__init__(message)
        self.field = field


class NotFound(Refusal):
    pass


class NeedsConfirmation(Refusal):
    """The same action goes through with `confirmed=True`."""
