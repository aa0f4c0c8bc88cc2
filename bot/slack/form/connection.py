"""The form that adds or edits a connection. It keeps the secret out of the command line and any channel."""

import json
from typing import Any

from bot.actions import connections
from bot.actions.desk import Refusal
from bot.slack.api import Json
from bot.slack.blocks import Screen, entry, modal, note, section
from bot.slack.connections import KINDS, described
from bot.slack.form.elements import choice, people
from bot.slack.form.inputs import picked, text_input, values_in
from bot.slack.visit import Visit
from playbooks.connections.accounts import read_price
from store.connections import EVERYONE, TRACKER_KINDS, Connection, Settings

CONNECTION = "connection"

_WHO = {"admins": "Admins, and the people below", EVERYONE: "Every full member", "me": "Only me"}
# Each is a label, an example, a hint, and whether it may be left empty.
_HEADER = ("Header", "Authorization: Bearer {}", "{} stands for the secret.", False)
_FILING = "Only if this is the workspace's tracker for filing."
_INPUTS: dict[str, dict[str, tuple[str, str, str, bool]]] = {
    "secret": {
        "hosts": ("Hosts", "api.example.com", "It is sent to these, and nowhere else.", False),
        "header": _HEADER,
        "read_paths": ("Paths that only read", "/graphql /v1/*/search", "A POST to these needs no approval.", True),
    },
    "mailbox": {
        "url": (
            "Mailbox",
            "imaps://olive@example.com@imap.example.com",
            "Add /FOLDER for another folder than the inbox.",
            False,
        )
    },
    "model": {
        "model": ("Model", "anthropic:NAME", "anthropic:NAME, openai:NAME, or its name at the URL below.", False),
        "url": ("URL", "https://llm.example.com/v1", "For any OpenAI-compatible endpoint.", True),
        "price": ("Price", "3/15", "Dollars for a million tokens in and out, if it is not a well-known model.", True),
        "allowance": (
            "Allowance",
            "2M/5h",
            "Tokens that it may use in a window. Night Shift waits for its reset.",
            True,
        ),
    },
    "github": {
        "url": ("API", "https://github.example.com/api/v3", "Only for GitHub Enterprise.", True),
        "files_in": ("File issues in", "acme/shop", _FILING, True),
    },
    "jira": {
        "url": ("Site", "https://example.atlassian.net", "For a scoped token, its api.atlassian.com address.", False),
        "user": ("Email", "watchbill@example.com", "Of the account that the token belongs to.", False),
        "files_in": ("File issues in", "SHOP", _FILING, True),
    },
    "linear": {"files_in": ("File issues in", "SHOP", _FILING, True)},
    "mcp": {
        "url": ("URL", "https://mcp.example.com/mcp", "Its streamable HTTP endpoint.", False),
        "header": _HEADER,
        "read_only": ("Tools that only read", "search get_issue", "Any other waits for approval.", True),
    },
}
_LISTS = ("hosts", "read_paths", "read_only")


async def open_new(visit: Visit, kind: str) -> None:
    await visit.open_form(_view(visit, Settings.model_validate({"kind": kind}), None))


async def open_to_edit(visit: Visit, name: str) -> None:
    old = await connections.to_edit(visit.desk, visit.person, name)
    await visit.open_form(_view(visit, old.settings, old))


async def submit(visit: Visit, view: Json) -> Screen:
    values, origin = values_in(view), json.loads(view["private_metadata"])
    old = await connections.to_edit(visit.desk, visit.person, origin["name"]) if origin["name"] else None
    given: dict[str, Any] = old.settings.model_dump() if old else {"kind": origin["kind"]}
    for key in _INPUTS[origin["kind"]].keys() & values.keys():
        typed = (values[key] or "").strip()
        given[key] = typed.replace(",", " ").split() if key in _LISTS else typed or None
    if typed_price := values.get("price"):
        try:
            given["price"] = read_price(typed_price).model_dump()
        except ValueError as error:
            raise Refusal(f"The price: {error}.", "price") from None
    who, groups = values.get("who", "me"), picked(old.settings.allow if old else (), "S")
    given["allow"] = [EVERYONE] if who == EVERYONE else [*(values.get("allow") or ()), *groups]
    given |= {"secret": values["secret"] or None, "password": values.get("password") or None}
    given = {key: value for key, value in given.items() if value is not None}
    name = old.name if old else values["name"]
    saved = await connections.put(visit.desk, visit.person, name, given, personal=who == "me", replace=bool(old))
    field = "*Model*" if saved.settings.kind == "model" else "*Connections*"
    where = "for a repo or an intake" if saved.settings.kind in TRACKER_KINDS else f"under {field} in a routine's form"
    return note(f":lock: Saved {described(saved)}\nChoose it {where}.")


def _view(visit: Visit, settings: Settings, old: Connection | None) -> Json:
    kind, price = settings.kind, settings.price
    held = {**settings.model_dump(), "price": price and f"{price.input:g}/{price.output:g}"}
    held["allowance"] = settings.allowance and str(settings.allowance)
    blocks = [section(f"`{old.name}`") if old else entry("name", "Name", text_input(None, "stripe", max_length=60))]
    for key, (label, example, hint, optional) in _INPUTS[kind].items():
        if not settings.command or key == "read_only":  # the rest of a command is the operator's
            value = " ".join(held[key]) if key in _LISTS else held[key]
            blocks.append(entry(key, label, text_input(value, example), hint, optional=optional))
    label = {"mailbox": "Password", "model": "API key"}.get(kind, "Secret")
    hint = "If empty, it stays as it is." if old else "It is stored encrypted, and never shown again."
    blocks.append(entry("secret", label, text_input(None), hint, optional=bool(old) or kind in ("model", "mcp")))
    if kind == "model":
        hint = "For an account that only you use. It is never stored, and is asked for at each run."
        blocks.append(entry("password", "Password", text_input(None), hint, optional=True))
    if visit.person.admin:
        offered = {key: words for key, words in _WHO.items() if key != "me" or kind in connections.PERSONAL_KINDS}
        who = "me" if old and old.personal_to else EVERYONE if EVERYONE in settings.allow else "admins"
        blocks.append(entry("who", "Who may use it", choice(offered, who, "radio_buttons")))
        blocks.append(entry("allow", "People", people(picked(settings.allow, "UW")), optional=True))
    else:
        blocks.append(section("Only you can use it. An admin can add one that is shared."))
    origin = json.dumps({"channel": visit.channel, "kind": kind, "name": old and old.name})
    return modal(CONNECTION, f"{'Edit' if old else 'New'} {KINDS[kind]}", "Save", origin, blocks)
