"""Checks a connection's settings and its secret, by its kind."""

import re
from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit

from yarl import URL

from bot.actions.desk import Desk, Refusal
from playbooks.connections import mailboxes
from playbooks.connections.accounts import account_for
from playbooks.connections.hosts import canonical_host, read_host
from playbooks.connections.outbound import Refused
from store.connections import TRACKER_KINDS, ConnectionKind, Settings
from triggers.checker import ANY_PUBLIC_HOST

_FIELDS: dict[ConnectionKind, set[str]] = {
    "secret": {"hosts", "header", "read_paths"},
    "model": {"model", "url", "price", "allowance"},
    "mailbox": {"url"},
    "mcp": {"url", "header", "command", "variable", "read_only"},
    "github": {"url", "files_in"},
    "jira": {"url", "user", "files_in"},
    "linear": {"url", "files_in"},
}
_GITHUB_API = re.compile(r"https://api\.[^/]+/?|.+/api/v3/?")
_LONGEST_SECRET = 16_000


def checked(desk: Desk, settings: Settings, *, by_operator: bool) -> Settings:
    """`by_operator` also holds for what the operator set and an admin leaves as it is."""
    for name in sorted(settings.model_dump(exclude_defaults=True).keys() - _FIELDS[settings.kind] - {"kind", "allow"}):
        raise Refusal(f"A connection of the kind `{settings.kind}` has no `{name}`.", name)
    _check_header(desk, settings.header)
    changes: dict[str, Any] = {}
    if settings.kind == "secret":
        changes = {"hosts": _hosts(settings), "read_paths": _read_paths(settings)}
    elif settings.kind == "mailbox":
        try:
            mailboxes.check_url(settings.url or "")
        except ValueError as error:
            raise Refusal(f"`url`: {str(error).rstrip('.')}.", "url") from None
    elif settings.kind == "model" and not (settings.model and account_for(settings.model, settings.url, None, None)):
        raise Refusal("`model` must be anthropic:NAME or openai:NAME. For any other, give its `url` too.", "model")
    elif settings.kind == "jira" and not (settings.url and settings.user):
        raise Refusal("Jira needs its `url`, and the email of the token's `user`.", "user" if settings.url else "url")
    elif settings.kind == "github" and settings.url and not _GITHUB_API.fullmatch(settings.url):
        raise Refusal(
            "`url` is that of GitHub's API, such as https://github.example.com/api/v3. For github.com, leave it out.",
            "url",
        )
    elif settings.kind == "mcp":
        _check_server(settings, by_operator=by_operator)
    if settings.url and settings.kind != "mailbox":
        _check_endpoint(desk, settings.url, by_operator=by_operator)
    return settings.model_copy(update=changes)


def checked_secret(settings: Settings, given: object) -> str:
    """Space around it comes from copying it."""
    if not isinstance(given, str) or not (secret := given.strip().lstrip("\ufeff")):
        raise Refusal("The secret is empty.", "secret")
    if len(secret) > _LONGEST_SECRET:
        raise Refusal(f"The secret is past the limit of {_LONGEST_SECRET:,} characters.", "secret")
    if settings.command and not settings.variable:
        raise Refusal("Name the `variable` in which the server takes its secret.", "variable")
    in_a_header = settings.kind != "mailbox" and not settings.command
    if not (secret.replace("\n", "") if settings.command else secret).isprintable() or (
        in_a_header and not secret.isascii()
    ):
        raise Refusal("The secret has a line break or another character that cannot be sent. Copy it again.", "secret")
    return _without_its_header(settings.header, secret) if in_a_header and settings.kind != "linear" else secret


def _without_its_header(header: str, secret: str) -> str:
    """Manuals show a token in its header, and what is copied along with it would be sent twice."""
    name, _, value = header.partition(":")
    scheme = value.partition("{}")[0].strip()
    lead = rf"(?:{re.escape(name.strip())}:\s*)?" + (rf"(?:{re.escape(scheme)}(?:\s+|$))?" if scheme else "")
    if not (bare := re.sub(f"^{lead}", "", secret, flags=re.IGNORECASE)):
        raise Refusal("That is only the header. Give the token that follows it.", "secret")
    if scheme and (other := re.match(r"(bearer|basic|token) ", bare, re.IGNORECASE)):
        raise Refusal(
            f"The secret starts with `{other[1]}`, and would be sent after `{scheme}`. Give the token alone, and for "
            f"that scheme the header `{name}: {other[1]} {{}}`.",
            "secret",
        )
    return bare


def needs_secret(settings: Settings) -> bool:
    return settings.kind in ("secret", "mailbox", *TRACKER_KINDS) or bool(
        settings.variable or (settings.model and not settings.url)
    )


def _hosts(settings: Settings) -> tuple[str, ...]:
    if not settings.hosts:
        raise Refusal("A secret needs `hosts`: those that it may be sent to.", "hosts")
    bound = []
    for entry in settings.hosts:
        try:
            host = read_host(entry)
        except ValueError:
            raise Refusal("`hosts`: write each like api.example.com or *.example.com.", "hosts") from None
        if host == "*" or (host.startswith("*.") and "." not in host[2:]):
            raise Refusal(f"`hosts`: with {host}, anyone's server could be sent the secret. Name its hosts.", "hosts")
        port = None
        with suppress(ValueError):
            port = urlsplit(entry if "://" in entry else f"//{entry}").port
        bound.append(host if port is None else f"{f'[{host}]' if ':' in host else host}:{port}")
    return tuple(dict.fromkeys(bound))


def _read_paths(settings: Settings) -> tuple[str, ...]:
    for path in settings.read_paths:
        if not re.fullmatch(r"/[^\s?#\[]*", path):
            raise Refusal(f"`read_paths`: “{path[:100]}” is not a path such as /graphql or /v1/*/search.", "read_paths")
    return settings.read_paths


def _check_header(desk: Desk, header: str) -> None:
    name, colon, value = header.partition(":")
    if not colon or value.count("{}") != 1:
        # It is not repeated, since the usual mistake is to write the secret into it.
        raise Refusal("`header` needs one {} where the secret goes, as in Authorization: Bearer {}", "header")
    try:
        desk.outbound.check("GET", "https://example.com", ANY_PUBLIC_HOST, {name.strip(): value})
    except Refused as refusal:
        raise Refusal(f"`header`: {refusal}", "header") from None


def _check_server(settings: Settings, *, by_operator: bool) -> None:
    if bool(settings.url) == bool(settings.command):
        raise Refusal("An MCP server has either a `url` or a `command`.", "url")
    if settings.command and not by_operator:
        raise Refusal("Only the operator can add an MCP server that runs as a command, with `watchbill connect`.")
    if any("\0" in word for word in settings.command):
        raise Refusal("`command` has a character that no command can hold.", "command")
    if settings.variable and not (settings.command and re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", settings.variable)):
        raise Refusal("`variable` is for a `command`, and is a name such as API_TOKEN.", "variable")


def _check_endpoint(desk: Desk, url: str, *, by_operator: bool) -> None:
    if not re.fullmatch(r"https?://[^\s/@?#]+(?:/[^\s?#]*)?", url):
        raise Refusal("`url` is like https://example.com/path, with no password or query: it is no secret.", "url")
    try:
        canonical_host(URL(url).raw_host or "")
    except ValueError:
        raise Refusal("`url` has no valid host and port.", "url") from None
    if by_operator:
        return
    try:
        read = desk.outbound.check("POST", url, ANY_PUBLIC_HOST)
    except Refused as refusal:
        raise Refusal(f"`url`: {refusal}", "url") from None
    if read.scheme != "https" and not desk.outbound.private_hosts.lists(read.raw_host or ""):
        raise Refusal("`url` must start with https://, so that nothing is sent unencrypted.", "url")
