"""Checks what a definition draws on: its connections, its model and the channels that its playbook names."""

from typing import Any

from bot.actions import connections
from bot.actions.desk import Actor, Desk, Refusal
from bot.actions.fields import did_you_mean
from playbooks import access
from playbooks.access import Person
from playbooks.connections.hosts import allows
from playbooks.connections.keyring import Locked, host_and_port
from playbooks.connections.models import no_price
from playbooks.transcripts import channels_named_in
from playbooks.work import hosts_of
from store import connections as stored
from store.connections import TRACKER_KINDS, Connection
from store.definition import Definition, NamedChannel

NO_MODEL = "needs a model, and none is set. The operator sets one with WATCHBILL_MODEL, such as `anthropic:NAME`."


async def checked(desk: Desk, actor: Actor, owner: Person, new: Definition, warnings: list[str]) -> dict[str, Any]:
    """The fields to change."""
    names, model = tuple(dict.fromkeys(name.lower() for name in new.connections)), new.model and new.model.lower()
    if names and new.kind == "template":
        raise Refusal("A template makes no requests, so it takes no `connections`.", "connections")
    found = await _usable(desk, actor, owner, "connections", names)
    account = next(iter(await _usable(desk, actor, owner, "model", (model,) if model else ())), None)
    _check_together(found, hosts_of(new), warnings)
    if new.uses_model:
        await _check_model(desk, new, account)
        if account and account.locked and new.trigger != "manual":
            warnings.append(f"Each run that its trigger starts will fail. {Locked(account)}")
    return {"connections": names, "model": model, "reads": await _reads(desk, actor, owner, new, warnings)}


async def _usable(desk: Desk, actor: Actor, owner: Person, field: str, names: tuple[str, ...]) -> list[Connection]:
    found = await desk.database.read(stored.named, names) if names else {}
    for name in names:
        if name not in found:
            advice = did_you_mean(name, (each.name for each in await connections.listed(desk, actor)))
            how = advice or (
                " Add it with the command `routine connect`." if actor else " Add it with `watchbill connect add`."
            )
            raise Refusal(f"`{field}`: there is no connection `{name[:100]}`.{how}", field)
        if actor and not await access.may_use(desk.directory, actor, found[name]):
            raise Refusal(f"`{field}`: you may not use the connection `{name}`. An admin can allow that.", field)
        if not await access.may_use(desk.directory, owner, found[name]):
            raise Refusal(f"`{field}`: the owner, @{owner.name}, may not use the connection `{name}`.", field)
        if found[name].settings.kind in TRACKER_KINDS:
            raise Refusal(f"`{field}`: `{name}` is a tracker, which a repo or an `intake` uses.", field)
        if (found[name].settings.kind == "model") != (field == "model"):
            what = "not a model account" if field == "model" else "a model account, which goes in `model`"
            raise Refusal(f"`{field}`: `{name}` is {what}.", field)
    return [found[name] for name in names]


def _check_together(found: list[Connection], reach: tuple[str, ...], warnings: list[str]) -> None:
    taken: dict[tuple[str, str], str] = {}
    for connection in found:
        settings = connection.settings
        for host in settings.hosts:
            if (
                other := taken.setdefault((host, settings.header.partition(":")[0].lower()), connection.name)
            ) != connection.name:
                raise Refusal(f"`{other}` and `{connection.name}` both set the same header for {host}.", "connections")
        bound = [host_and_port(entry)[0] for entry in settings.hosts]
        if bound and not any(allows(reach, host) or any(allows([host], each) for each in reach) for host in bound):
            warnings.append(f"`{connection.name}` is for {bound[0]}, which it may not reach. Name that in `hosts`.")


async def _check_model(desk: Desk, new: Definition, account: Connection | None) -> None:
    if (model := desk.keyring.model(account)) is None:
        if new.kind == "markdown":
            raise Refusal(
                f"A Markdown playbook {NO_MODEL} A template, which starts with `say`, needs none.", "playbook"
            )
        if new.condition and new.condition.means:
            raise Refusal(f"`means` {NO_MODEL} `contains` and `matches` need none.", "condition.means")
    elif (new.caps.usd or new.caps.usd_per_month) and await model.cost(1, 1) is None:
        raise Refusal(no_price(model), "caps.usd" if new.caps.usd else "caps.usd_per_month")


async def _reads(
    desk: Desk, actor: Actor, owner: Person, new: Definition, warnings: list[str]
) -> tuple[NamedChannel, ...]:
    if new.kind == "template" or (new.language and "read_channel" not in new.playbook):
        return ()
    reads = []
    for channel in await channels_named_in(desk.directory, new.playbook):
        members = await desk.directory.members(channel.id) if channel.joined else frozenset()
        if channel.private and owner.id not in members:
            continue  # as if there were no such channel, which is all that its owner may know
        if channel.private and actor and actor.id not in members:
            raise Refusal("The playbook names a private channel that you are not in.", "playbook")
        if owner.id not in members:
            absent = f"its owner, @{owner.name}, is" if channel.joined else "I am"
            warnings.append(f"It cannot read #{channel.name} while {absent} not in it.")
        reads.append(NamedChannel(channel.id, channel.name))
    return tuple(reads)
