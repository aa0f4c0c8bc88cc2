"""`watchbill connect`: shared connections, through the running service."""

import math
import shlex
import sys
from typing import TYPE_CHECKING, Annotated, Any
from urllib.parse import quote

import typer

from bot.cli.terminal import ServiceUrl, harmless, say, stop

if TYPE_CHECKING:
    from bot.cli.client import Client

app = typer.Typer(help="Store, list and remove shared connections.", no_args_is_help=True)

_SECRET, _MODEL, _MAILBOX, _MCP = "A secret for HTTP requests", "A model account", "A mailbox", "An MCP server"
_TRACKER = "GitHub, Jira or Linear"
# The option that chooses each kind, with the kind and the other options that it takes.
_FORMS = {
    "--host": ("secret", ("--header", "--read-path")),
    "--model": ("model", ("--model-url", "--price", "--allowance")),
    "--mailbox": ("mailbox", ()),
    "--tracker": ("tracker", ("--tracker-url", "--user", "--files-in")),
    "--mcp": ("mcp", ("--header", "--read-only")),
    "--mcp-command": ("mcp", ("--variable", "--read-only")),
}
_LONGEST_SECRET_BYTES = 64 << 10

Name = Annotated[str, typer.Argument(metavar="NAME", help="What routines call it, in `connections` or `model`.")]


def _option(metavar: str, panel: str | None, words: str) -> Any:
    return typer.Option(metavar=metavar, rich_help_panel=panel, help=words, show_default=False)


@app.command()
def add(
    name: Name,
    more_people: Annotated[list[str] | None, typer.Argument(hidden=True, metavar="")] = None,
    host: Annotated[
        list[str] | None, _option("H", _SECRET, "A host that it is sent to. Repeat, or use commas.")
    ] = None,
    header: Annotated[
        str | None, _option("TEXT", _SECRET, "How it is sent, also with --mcp. Default: 'Authorization: Bearer {}'.")
    ] = None,
    read_path: Annotated[
        list[str] | None, _option("P", _SECRET, "A path where a POST only reads, and needs no approval. Repeatable.")
    ] = None,
    model: Annotated[str | None, _option("PROVIDER:NAME", _MODEL, "The secret is its API key.")] = None,
    model_url: Annotated[
        str | None, _option("URL", _MODEL, "An OpenAI-compatible endpoint. --model is then the model's name there.")
    ] = None,
    price: Annotated[str | None, _option("IN/OUT", _MODEL, "Dollars a million tokens, such as 3/15.")] = None,
    allowance: Annotated[str | None, _option("N/WINDOW", _MODEL, "Tokens that it may use, such as 2M/5h.")] = None,
    mailbox: Annotated[str | None, _option("imaps://USER@HOST", _MAILBOX, "The secret is its password.")] = None,
    mcp: Annotated[str | None, _option("URL", _MCP, "A server on HTTP. The secret, if any, goes in --header.")] = None,
    mcp_command: Annotated[str | None, _option("'CMD ARGS'", _MCP, "A server that the service starts.")] = None,
    variable: Annotated[
        str | None, _option("NAME", _MCP, "The environment variable in which that command gets the secret.")
    ] = None,
    read_only: Annotated[
        list[str] | None, _option("TOOL", _MCP, "A tool that needs no approval. Repeat, or use commas.")
    ] = None,
    tracker: Annotated[str | None, _option("github|jira|linear", _TRACKER, "The secret is its token.")] = None,
    tracker_url: Annotated[str | None, _option("URL", _TRACKER, "Jira's site, or GitHub Enterprise's API.")] = None,
    user: Annotated[str | None, _option("EMAIL", _TRACKER, "Whose Jira token it is.")] = None,
    files_in: Annotated[str | None, _option("BOARD", _TRACKER, "Where the workspace files its issues.")] = None,
    allow: Annotated[
        list[str] | None,
        _option("@WHO", None, "Who may use it besides admins: a person, a group or `everyone`. Repeat, or use commas."),
    ] = None,
    no_secret: Annotated[
        bool, typer.Option("--no-secret", help="Read no secret: keep the one that it has, if it has one.")
    ] = False,
    url: ServiceUrl = None,
) -> None:
    """Store a connection, or replace the one of that name. Its secret is read from standard input, or asked for."""
    if more_people and not (allow and all(each.startswith("@") or each.isupper() for each in more_people)):
        stop("It takes one NAME. The secret goes on standard input, never on the command line.")
    allow = [*(allow or ()), *(more_people or ())]
    options = {
        "--host": ("hosts", _listed(host)),
        "--header": ("header", header),
        "--read-path": ("read_paths", read_path),
        "--model": ("model", model),
        "--model-url": ("url", model_url),
        "--price": ("price", price and _price(price)),
        "--allowance": ("allowance", allowance),
        "--tracker": ("kind", tracker and tracker.lower()),
        "--tracker-url": ("url", tracker_url),
        "--user": ("user", user),
        "--files-in": ("files_in", files_in),
        "--mailbox": ("url", mailbox),
        "--mcp": ("url", mcp),
        "--mcp-command": ("command", mcp_command and _words(mcp_command)),
        "--variable": ("variable", variable),
        "--read-only": ("read_only", _listed(read_only)),
    }
    given = {option: setting for option, setting in options.items() if setting[1]}
    settings = {"kind": _kind(list(given)), **dict(given.values()), "allow": _listed(allow)}
    client = _client(url)
    # A command with no variable has nowhere to put a secret.
    secret = "" if no_secret or (mcp_command and not variable) else _secret(name)
    answer = client.call("PUT", _path(name), settings | ({"secret": secret} if secret else {}))
    users = "everyone" if "everyone" in answer["allow"] else ", ".join(["admins", *_listed(allow)])
    say(f"Stored the connection {answer['name']}, for {users}.")


@app.command("list")
def list_(url: ServiceUrl = None) -> None:
    """List the connections. No secret is ever shown."""
    rows = [
        (each["name"], each["kind"], _target(each), "yes" if each["has_secret"] else "no", _users(each))
        for each in _client(url).items("/connections")
    ]
    if not rows:
        say("There are no connections. Store one with `watchbill connect add`.")
        return
    table = [("NAME", "KIND", "REACHES", "SECRET", "FOR"), *(tuple(map(harmless, row)) for row in rows)]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    for row in table:
        say("  ".join(map(str.ljust, row, widths)).rstrip())


@app.command()
def remove(name: Name, url: ServiceUrl = None) -> None:
    """Remove a connection and its secret, and name the routines that still use it."""
    used_by = _client(url).call("DELETE", _path(name))["used_by"]
    still = f" These routines still name it, and cannot use it: {', '.join(used_by)}." if used_by else ""
    say(f"Removed the connection {name}.{still}")


def _client(url: str | None) -> "Client":
    from bot.cli.client import Client  # every command loads this module, and few need that one

    return Client(url)


def _path(name: str) -> str:
    return "/connections/" + quote(name, safe="", errors="replace")


def _kind(options: list[str]) -> str:
    chosen = [option for option in options if option in _FORMS]
    if len(chosen) != 1:
        stop(f"Say what kind of connection it is, with exactly one of {', '.join(_FORMS)}.")
    kind, takes = _FORMS[chosen[0]]
    if stray := [option for option in options if option not in (*chosen, *takes)]:
        stop(f"{stray[0]} does not go with {chosen[0]}.")
    return kind


def _listed(values: list[str] | None) -> list[str]:
    return [each for value in values or () for each in value.replace(",", " ").split()]


def _words(command: str) -> list[str]:
    try:
        return shlex.split(command)
    except ValueError as error:
        stop(f"--mcp-command cannot be split into words: {str(error).lower()}.")


def _price(text: str) -> dict[str, float]:
    try:
        taken, given = (float(part.strip().removeprefix("$")) for part in text.split("/"))
    except ValueError:
        taken = given = math.nan
    if not math.isfinite(taken + given):
        stop("--price takes dollars a million tokens, in and out, such as 3/15.")
    return {"input": taken, "output": given}


def _secret(name: str) -> str:
    if sys.stdin is None:  # it was closed
        return ""
    if sys.stdin.isatty():
        question = f"Secret for {name} (not shown; leave it empty to give none)"
        return str(typer.prompt(question, default="", show_default=False, hide_input=True, err=True))
    data = sys.stdin.buffer.read(_LONGEST_SECRET_BYTES + 1)
    if len(data) > _LONGEST_SECRET_BYTES:
        stop(f"The secret on standard input is over {_LONGEST_SECRET_BYTES >> 10} KB.")
    try:
        return data.decode("utf-8-sig").rstrip("\r\n")
    except UnicodeDecodeError:
        stop("The secret on standard input is not UTF-8 text.")


def _target(connection: dict[str, Any]) -> str:
    command = shlex.join(connection.get("command") or ())
    parts = (", ".join(connection.get("hosts") or ()), connection.get("model"), connection.get("url"), command)
    return " at ".join(filter(None, parts))


def _users(connection: dict[str, Any]) -> str:
    allow = connection["allow"]
    return connection["personal_to"] or ("everyone" if "everyone" in allow else ", ".join(["admins", *allow]))
