"""A project's repos."""

import re
from typing import Annotated, Literal

from pydantic import AfterValidator, StringConstraints
from sqlalchemy import delete, insert, select

from store import connections
from store.definition import Definition, Fields, Line, Words
from store.tables import repos
from store.transaction import Tx

_SLUG = re.compile(
    r"(?:(?:https?://|ssh://git@|git@)(?P<host>[^/:]+)(?::[0-9]+/|[/:])|(?P<bare_host>[\w-]+\.[\w.-]+)/)?"
    r"(?P<slug>[\w-]{1,100}/[\w.-]{1,75}?)(?:\.git)?/?",
    re.ASCII,
)
_NOT_A_BRANCH = re.compile(r"^[-/.]|[\s~^:?*\[\\]|\.\.|@\{|//|/\.|[/.]$|\.lock$")


def _slug(text: str) -> str:
    if not (found := _SLUG.fullmatch(text)) or found["slug"].endswith(("/.", "/..")):
        raise ValueError("it must be the repo's owner and name, as in acme/shop, or its URL")
    return found["slug"]


def host_in(typed: str) -> str | None:
    """If a repo was given as its URL."""
    found = _SLUG.fullmatch(typed.strip())
    host = found and (found["host"] or found["bare_host"])
    return host.lower().removeprefix("www.") if host else None


def _branch(name: str) -> str:
    if _NOT_A_BRANCH.search(name):
        raise ValueError("it is not the name of a branch")
    return name


def _command(text: str) -> str:
    if "\0" in text:
        raise ValueError("it has a character that no command can hold")
    return text.replace("\r\n", "\n").strip()


Command = Annotated[Words, StringConstraints(max_length=3000), AfterValidator(_command)]


class Repo(Fields):
    slug: Annotated[Line, AfterValidator(_slug)]
    connection: Line
    approver: Line | None = None
    """A second identity, since GitHub lets nobody approve their own pull request."""
    branch: Annotated[Line, StringConstraints(max_length=200), AfterValidator(_branch)] | None = None
    setup: Command = ""
    test: Command = ""
    merge_method: Literal["squash", "merge", "rebase"] = "squash"

    @property
    def name(self) -> str:
        return self.slug.partition("/")[2].lower()


def of_project(tx: Tx, project: str) -> dict[str, Repo]:
    query = select(repos.c.name, repos.c.settings).where(repos.c.project == project).order_by(repos.c.name)
    return {name: Repo.model_validate_json(stored) for name, stored in tx.run(query)}


def put(tx: Tx, project: str, repo: Repo) -> None:
    remove(tx, project, repo.name)
    tx.run(insert(repos), project=project, name=repo.name, settings=repo.model_dump_json(exclude_defaults=True))


def remove(tx: Tx, project: str, name: str) -> None:
    tx.run(delete(repos).where(repos.c.project == project, repos.c.name == name))


def connections_of(tx: Tx, definition: Definition) -> tuple[str, ...]:
    """All that a routine uses, with those that its project's repos and its mission bring."""
    used = [repo for name, repo in of_project(tx, definition.home).items() if name in definition.repos]
    names = [*definition.needs, *(repo.connection for repo in used)]
    names += [repo.approver for repo in used if repo.approver and definition.autonomy == "merge"]
    if definition.mission and "file-issue" in (definition.mission.steps or ()) and (filing := connections.filing(tx)):
        names.append(filing.name)
    return tuple(dict.fromkeys(names))
