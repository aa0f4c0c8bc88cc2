"""`/routine connect`: the connections that a person can see, and the buttons that change them."""

from bot.actions import connections
from bot.slack.api import Json
from bot.slack.blocks import Screen, actions, button, confirmation, context, note, section, shown
from bot.slack.visit import Visit
from bot.slack.wording import listed, mention
from playbooks.connections.keyring import TRACKER_URLS
from store.connections import EVERYONE, Connection, ConnectionKind
from store.prose import counted

KINDS: dict[ConnectionKind, str] = {
    "secret": "secret",
    "mailbox": "mailbox",
    "model": "model account",
    "mcp": "MCP server",
    "github": "GitHub token",
    "jira": "Jira token",
    "linear": "Linear key",
}

_A_PAGE = 20


async def listing(visit: Visit, skip: int = 0, *, typed_more: bool = False) -> Screen:
    person, found = visit.person, await connections.listed(visit.desk, visit.person)
    blocks = [section("*Connections*" if found else "*Connections*\nThere are none that you may use.")]
    if typed_more:
        blocks.append(context(":lock: What followed `connect` was not read. A secret goes only in the form."))
    blocks += [block for each in found[skip : skip + _A_PAGE] for block in _row(visit, each)]
    kinds = [kind for kind in KINDS if person.full_member and (person.admin or kind in connections.PERSONAL_KINDS)]
    adding = [button(f"Add {'an' if kind == 'mcp' else 'a'} {KINDS[kind]}", f"connect:{kind}", kind) for kind in kinds]
    more = button("More", "connections", skip + _A_PAGE) if found[skip + _A_PAGE :] else None
    return Screen("Connections", [*blocks, *actions([*adding, more])])


async def remove(visit: Visit, name: str) -> Screen:
    users = await connections.remove(visit.desk, visit.person, name)
    broken = f" Until it is added again, {counted(len(users), 'routine')} will fail, and say why." if users else ""
    return note(f":wastebasket: Removed `{shown(name)}`.{broken}")


def described(connection: Connection) -> str:
    settings = connection.settings
    target = ", ".join(settings.hosts) or settings.model or settings.url or TRACKER_URLS.get(settings.kind, "a command")
    target += f", and files issues in {settings.files_in}" if settings.files_in else ""
    if connection.personal_to:
        who = f"only {mention(connection.personal_to)}"
    else:
        who = "every full member" if EVERYONE in settings.allow else listed(["admins", *map(mention, settings.allow)])
    return f"`{connection.name}`   {KINDS[settings.kind]} for {shown(target, 500)}\nMay use it: {who}"


def _row(visit: Visit, connection: Connection) -> list[Json]:
    editable, name = connections.may_edit(visit.person, connection), connection.name
    sure = confirmation(
        "Remove this connection?", f"Routines that use “{name}” fail until it is added again.", "Remove"
    )
    buttons = [
        button("Edit", "edit_connection", name) if editable else None,
        button("Remove", "disconnect", name, confirm=sure) if editable or visit.person.admin else None,
    ]
    return [section(described(connection)), *actions(buttons)]
