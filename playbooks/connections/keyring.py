"""Opens the connections that a run names, if its owner may use them now. Their secrets go no further than this."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase

from cachetools import TTLCache
from yarl import URL

from playbooks import access
from playbooks.access import Directory
from playbooks.connections import mcp
from playbooks.connections.accounts import ModelAccount, account_for
from playbooks.connections.hosts import PrivateHosts, allows
from playbooks.connections.mailboxes import Mailbox
from playbooks.connections.models import Model, Models
from playbooks.connections.outbound import Refused
from playbooks.connections.redaction import Redactor
from playbooks.connections.trackers import Account
from store import connections
from store.connections import TRACKER_KINDS, Connection
from store.database import Database
from store.definition import Definition
from store.vault import Vault

# A server may read such a path as another one than it seems to be.
_DOUBTFUL_PATH = re.compile(r"\.\.|//|[;\\]|%(?:2[5EF]|3B|5C|00)", re.IGNORECASE)
_PORT = re.compile(r"(?P<host>\[.*\]|[^:]*):(?P<port>[0-9]+)")
_UNLOCKED_SECONDS = 600
TRACKER_URLS = {"github": "https://api.github.com", "linear": "https://api.linear.app"}


class Unusable(Exception):
    """With a reason that the routine's owner can act on."""


class Locked(Unusable):
    """Only a run that a person asked for can go on, once they have given the password."""

    def __init__(self, account: Connection) -> None:
        super().__init__(
            f"It uses the personal account `{account.name}`, which needs its password at each run. "
            "Make it on demand, or choose a shared account."
        )
        self.account = account


@dataclass(frozen=True, slots=True)
class Keys:
    """One run's connections."""

    opened: Mapping[str, tuple[Connection, str | None]] = field(repr=False)
    private_hosts: PrivateHosts
    redactor: Redactor
    model: Model | None
    personal: bool = False

    async def aclose(self) -> None:
        """A personal account's client goes with its run, and its key with that."""
        if self.personal and self.model:
            await self.model.close()

    def bound_to(self, url: URL) -> list[Connection]:
        return [each for each, _ in self.opened.values() if any(_binds(entry, url) for entry in each.settings.hosts)]

    def headers(self, url: URL) -> dict[str, str]:
        headers: dict[str, str] = {}
        for connection in self.bound_to(url):
            if url.scheme != "https" and not self.private_hosts.lists(url.raw_host or ""):
                raise Refused(f"The secret of `{connection.name}` is not sent unencrypted. Use https://.")
            headers |= _header(*self.opened[connection.name])
        return headers

    def reads(self, url: URL) -> bool:
        """Whether a POST there is only a read. No connection can say that for another's secret."""
        listed = [
            any(fnmatchcase(url.raw_path, path) for path in connection.settings.read_paths)
            for connection in self.bound_to(url)
        ]
        return bool(listed) and all(listed) and not _DOUBTFUL_PATH.search(url.raw_path)

    def mailboxes(self) -> dict[str, Mailbox]:
        return {
            each.name: Mailbox(each.settings.url or "", secret or "", self._guard(each))
            for each, secret in self.opened.values()
            if each.settings.kind == "mailbox"
        }

    def servers(self) -> list[mcp.Server]:
        return [self._server(each, secret) for each, secret in self.opened.values() if each.settings.kind == "mcp"]

    def is_read_only(self, server: str, tool: str) -> bool:
        return tool in self.opened[server][0].settings.read_only

    def _server(self, connection: Connection, secret: str | None) -> mcp.Server:
        settings = connection.settings
        if settings.command:
            environment = {settings.variable: secret} if settings.variable and secret else {}
            return mcp.Server(connection.name, command=settings.command, environment=environment)
        headers = _header(connection, secret)
        return mcp.Server(connection.name, url=settings.url, headers=headers, private_hosts=self._guard(connection))

    def _guard(self, connection: Connection) -> PrivateHosts | None:
        """An endpoint that the operator set is exempt."""
        return self.private_hosts if connection.added_by else None


class Keyring:
    def __init__(
        self, database: Database, directory: Directory, vault: Vault, models: Models, private_hosts: PrivateHosts
    ) -> None:
        self._database, self._directory, self._vault = database, directory, vault
        self._models, self._private_hosts = models, private_hosts
        self._unlocked: TTLCache[int, str] = TTLCache(1000, _UNLOCKED_SECONDS)

    def hand_over(self, run_id: int, key: str) -> None:
        """A personal account's key, for that run's next go. It is held only in this process's memory."""
        self._unlocked[run_id] = key

    async def keys_for(self, definition: Definition, run_id: int = 0) -> Keys:
        found = await self._permitted(definition.needs, definition.owner) if definition.needs else {}
        opened = {name: (found[name], self._secret(found[name])) for name in definition.connections}
        redactor = Redactor(secret for _, secret in opened.values() if secret)
        account = found.get(definition.model or "")
        if not (account and account.locked and definition.uses_model):
            return Keys(opened, self._private_hosts, redactor, self.model(account))
        if (key := self._unlocked.pop(run_id, None)) is None:
            raise Locked(account)
        model = Model(replace(self._account(account), key=key), self._private_hosts)
        return Keys(opened, self._private_hosts, redactor, model, personal=True)

    def model(self, named: Connection | None) -> Model | None:
        """That account's, or else the operator's."""
        return self._models.of(self._account(named)) if named else self._models.default

    async def tracker(self, name: str, person: str) -> tuple[Account, bool]:
        """And whether it is kept off private networks, as any is that the operator did not set."""
        found = (await self._permitted((name,), person))[name]
        if (kind := next((each for each in TRACKER_KINDS if each == found.settings.kind), None)) is None:
            raise Unusable(f"The connection `{name}` is not one to GitHub, Jira or Linear.")
        url = (found.settings.url or TRACKER_URLS[kind]).rstrip("/")
        return Account(kind, name, url, self._secret(found) or "", found.settings.user), bool(found.added_by)

    async def _permitted(self, names: tuple[str, ...], person: str) -> dict[str, Connection]:
        found = await self._database.read(connections.named, names)
        owner = await self._directory.person(person)
        for name in names:
            if name not in found:
                raise Unusable(f"Its connection `{name}` has been removed. Add it again, or edit the routine.")
            # Until someone takes it over, what needs nothing personal goes on.
            inherited = (
                owner and owner.deactivated and not found[name].personal_to and found[name].settings.outlasts(person)
            )
            if not (inherited or (owner and await access.may_use(self._directory, owner, found[name]))):
                if found[name].personal_to:
                    raise Unusable(f"`{name}` is someone else's personal connection. Add another, and use that.")
                advice = "An admin can allow that, or transfer the routine."
                raise Unusable(
                    f"{f'@{owner.name}' if owner else 'Its owner'} may no longer use the connection `{name}`. {advice}"
                )
        return found

    def _account(self, connection: Connection) -> ModelAccount:
        settings, key = connection.settings, None if connection.locked else self._secret(connection)
        account = account_for(settings.model or "", settings.url, key, settings.price)
        if account is None:
            raise Unusable(f"The connection `{connection.name}` is not a model account.")
        return replace(
            account, guarded=bool(connection.added_by), connection=connection.name, allowance=settings.allowance
        )

    def _secret(self, connection: Connection) -> str | None:
        return self._vault.open(connection.sealed) if connection.sealed else None


def host_and_port(entry: str) -> tuple[str, int | None]:
    """Of one of a secret's hosts. With no port, it is bound to all of them."""
    found = _PORT.fullmatch(entry)
    return (found["host"].strip("[]"), int(found["port"])) if found else (entry, None)


def _binds(entry: str, url: URL) -> bool:
    host, port = host_and_port(entry)
    return allows([host], url.raw_host or "") and port in (None, url.port)


def _header(connection: Connection, secret: str | None) -> dict[str, str]:
    name, _, value = connection.settings.header.partition(":")
    return {name.strip(): value.strip().replace("{}", secret)} if secret else {}
