"""Adding, listing and removing connections. No action gives a secret back."""

import asyncio
import re
from collections.abc import Mapping
from typing import Any

from bot.actions import connection_rules, fields
from bot.actions.desk import Actor, Desk, NotFound, Refusal, id_of
from bot.actions.references import resolve
from playbooks import access
from playbooks.access import Person
from playbooks.connections import passwords
from store import audit, connections, routines, usage
from store.connections import EVERYONE, Connection, ConnectionKind, Settings
from store.transaction import Tx

PERSONAL_KINDS: tuple[ConnectionKind, ...] = ("secret", "mailbox", "model")

_NAME = re.compile(r"[a-z0-9][a-z0-9_.-]{0,59}")


async def usable(desk: Desk, person: Person) -> list[Connection]:
    found = await desk.database.read(connections.every)
    return [each for each in found if await access.may_use(desk.directory, person, each)]


async def listed(desk: Desk, actor: Actor) -> list[Connection]:
    """An admin sees personal ones too, to be able to remove them."""
    return await (desk.database.read(connections.every) if not actor or actor.admin else usable(desk, actor))


def may_edit(actor: Actor, connection: Connection) -> bool:
    if connection.personal_to:
        return bool(actor and actor.full_member and actor.id == connection.personal_to)
    return not actor or (actor.full_member and actor.admin)


async def to_edit(desk: Desk, actor: Actor, name: str) -> Connection:
    found = (await desk.database.read(connections.named, [name.lower()])).get(name.lower())
    if not (found and may_edit(actor, found)):
        raise NotFound(f"There is no connection `{name[:100]}` that is yours to change.")
    return found


async def put(
    desk: Desk, actor: Actor, name: str, given: Mapping[str, Any], *, personal: bool = False, replace: bool = True
) -> Connection:
    """A secret that is left out is kept, but only while it goes where it went before."""
    if not _NAME.fullmatch(name := name.strip().lower()):
        raise Refusal("A connection's name is one word of up to 60 letters, digits and hyphens.", "name")
    settings = fields.read(
        Settings, {key: value for key, value in given.items() if key not in ("secret", "password", "withdrawn")}
    )
    if actor and not (actor.full_member and (actor.admin or (personal and settings.kind in PERSONAL_KINDS))):
        raise Refusal(
            "Only admins can add a shared connection. A member can add a secret, mailbox or model of their own."
        )
    old = (await desk.database.read(connections.named, [name])).get(name)
    if old and not (replace and may_edit(actor, old)):
        raise Refusal(f"There is already a connection called `{name}`. Choose another name.", "name")
    operators = not actor or bool(old and not old.added_by and old.settings.target == settings.target)
    settings = connection_rules.checked(desk, settings, by_operator=operators)
    allow = () if personal else await _allowed(desk, settings.allow, old)
    sealed = old.sealed if old and old.settings.target == settings.target else None
    locking = personal and settings.kind == "model"
    if old and (old.locked != locking or "password" in given) and "secret" not in given:
        raise Refusal("To change its password or who may use it, give the key again.", "secret")
    if "secret" in given or (locking and not sealed) or "password" in given:
        secret = connection_rules.checked_secret(settings, given.get("secret"))
        sealed = desk.vault.seal(await _under_password(secret, given.get("password"), locking=locking))
    elif not sealed and (connection_rules.needs_secret(settings) or (old and old.sealed)):
        again = "Where it goes has changed, so give the secret again." if old else "The secret is missing."
        raise Refusal(again, "secret")
    withdrawn = tuple(sorted({*old.settings.withdrawn, *old.settings.allow} - set(allow))) if old else ()
    by, settings = id_of(actor), settings.model_copy(update={"allow": allow, "withdrawn": withdrawn})
    new = Connection(name, settings, sealed, by if personal else None, None if operators else by, desk.database.clock())

    def change(tx: Tx) -> None:
        if connections.named(tx, [name]).get(name) != old:
            raise Refusal(f"Someone changed `{name}` at the same moment, so this was not saved. Try again.")
        if settings.files_in and (other := connections.filing(tx)) and other.name != name:
            raise Refusal(f"Issues are filed through `{other.name}`, and a workspace has one such tracker.", "files_in")
        connections.put(tx, new)
        if not old or old.settings.target != settings.target:
            usage.forget(tx, name)
        was, now = (old.settings.model_dump() if old else {}), settings.model_dump()
        changed = [
            *(key for key in now if was.get(key) != now[key] and key != "withdrawn"),
            *(["secret"] if "secret" in given else []),
        ]
        detail = ", ".join(changed) if old else settings.kind
        audit.record_other(tx, by, "edited" if old else "connected", name, new.personal_to, detail)

    await desk.database.write_first(change)
    return new


async def remove(desk: Desk, actor: Actor, name: str) -> list[int]:
    """Return the routines that name it. They fail, and say why, until it is added again."""
    name = name.lower()

    def change(tx: Tx) -> list[int]:
        found = connections.named(tx, [name]).get(name)
        if not (found and (not actor or may_edit(actor, found) or (actor.admin and actor.full_member))):
            raise NotFound(f"There is no connection `{name[:100]}` that is yours to remove.")
        connections.remove(tx, name)
        audit.record_other(tx, id_of(actor), "disconnected", name, found.personal_to)
        return [routine.id for routine, _ in routines.mentioning(tx, name)]

    return await desk.database.write_first(change)


async def barred_from(desk: Desk, person: Person, names: tuple[str, ...]) -> list[str]:
    """Those of the named that exist, and that this person may not use."""
    found = await desk.database.read(connections.named, names) if names else {}
    return [name for name, each in found.items() if not await access.may_use(desk.directory, person, each)]


async def _under_password(secret: str, password: object, *, locking: bool) -> str:
    if not locking:
        if password:
            raise Refusal("Only a personal model account has a password.", "password")
        return secret
    if not isinstance(password, str) or len(password.strip()) < passwords.SHORTEST:
        raise Refusal(f"A personal account needs a password of {passwords.SHORTEST} characters or more.", "password")
    return await asyncio.to_thread(passwords.lock, secret, password)


async def _allowed(desk: Desk, references: tuple[str, ...], old: Connection | None) -> tuple[str, ...]:
    if any(each.lower().removeprefix("@") == EVERYONE for each in references):
        return (EVERYONE,)
    # Someone who has left since must not stand in the way of this save.
    staying = [each for each in references if old and each in old.settings.allow]
    named = [each for each in references if each not in staying and each.lower().removeprefix("@") != "admins"]
    joining = await resolve(desk.directory, "allow", named, "person", "group")
    return tuple(dict.fromkeys([*staying, *(each.id for each in joining)]))
