"""A project's repos. Whoever adds or changes one must be able to use its connections."""

from collections.abc import Iterable, Mapping
from typing import Any

from yarl import URL

from bot.actions import connections, fields
from bot.actions.desk import Actor, Desk, NotFound, Refusal, id_of
from bot.actions.projects import project_for
from playbooks.connections.keyring import TRACKER_URLS
from store import audit, repos
from store import connections as stored
from store.repos import Repo
from store.transaction import Tx

MOST_REPOS = 20


async def listed(desk: Desk, actor: Actor, project: str) -> dict[str, Repo]:
    return await desk.database.read(repos.of_project, await project_for(desk, actor, project, "see its repos"))


async def put(desk: Desk, actor: Actor, reference: str, given: Mapping[str, Any], *, new: bool = False) -> Repo:
    project, repo = await project_for(desk, actor, reference, "change its repos"), fields.read(Repo, given)
    repo = repo.model_copy(
        update={"connection": repo.connection.lower(), "approver": repo.approver and repo.approver.lower()}
    )
    known = await desk.database.read(stored.named, _connections_of(repo))
    for field, name in (("connection", repo.connection), ("approver", repo.approver)):
        if name and (name not in known or known[name].settings.kind != "github"):
            raise Refusal(f"`{field}`: there is no connection to GitHub called `{name[:100]}`.", field)
    ours = URL(known[repo.connection].settings.url or TRACKER_URLS["github"]).host or ""
    is_named = any(map(str.isalpha, ours))  # a bare address does not say which site it serves
    if is_named and (host := repos.host_in(given["slug"])) and host not in (ours, ours.removeprefix("api.")):
        raise Refusal(f"That repo is on {host[:100]}, and the connection `{repo.connection}` is to {ours}.", "slug")
    if repo.approver == repo.connection:
        raise Refusal("`approver` is a second identity, since nobody can approve their own pull request.", "approver")
    old = (await desk.database.read(repos.of_project, project)).get(repo.name)
    await require_use(desk, actor, [repo, *([old] if old else [])])

    def write(tx: Tx) -> None:
        there = repos.of_project(tx, project)
        if repo.name in there and (new or there[repo.name].slug.casefold() != repo.slug.casefold()):
            raise Refusal(f"This project has {there[repo.name].slug} already, under the name `{repo.name}`.", "slug")
        if repo.name not in there and len(there) >= MOST_REPOS:
            raise Refusal(f"This project has {MOST_REPOS} repos, which is the limit.", "slug")
        repos.put(tx, project, repo)
        audit.record_other(tx, id_of(actor), "edited", project, project, f"the repo {repo.name}")

    await desk.database.write_first(write)
    return repo


async def remove(desk: Desk, actor: Actor, reference: str, name: str) -> Repo:
    project = await project_for(desk, actor, reference, "change its repos")
    repo = find(await desk.database.read(repos.of_project, project), name)
    await require_use(desk, actor, [repo])

    def write(tx: Tx) -> None:
        repos.remove(tx, project, repo.name)
        audit.record_other(tx, id_of(actor), "edited", project, project, f"removed the repo {repo.name}")

    await desk.database.write_first(write)
    return repo


def find(known: Mapping[str, Repo], name: str) -> Repo:
    """By its name, or with its owner's before that."""
    repo = known.get(name.strip().lower().rpartition("/")[2])
    if repo is None or ("/" in name and name.strip().casefold() != repo.slug.casefold()):
        has = f"It has: {', '.join(known)}." if known else "Add one with the command `ticket settings`."
        raise NotFound(f"The project has no repo `{name[:100]}`. {has}", "repos")
    return repo


async def named(desk: Desk, project: str, names: Iterable[str]) -> list[Repo]:
    known = await desk.database.read(repos.of_project, project)
    try:
        return list(dict.fromkeys(find(known, name) for name in names))
    except NotFound as absence:
        raise Refusal(f"`repos`: {absence}", "repos") from None


async def require_use(desk: Desk, actor: Actor, used: Iterable[Repo], *, approvers: bool = True) -> None:
    for repo in used if actor else ():
        assert actor
        names = _connections_of(repo) if approvers else (repo.connection,)
        for name in await connections.barred_from(desk, actor, names):
            raise Refusal(
                f"@{actor.name} may not use `{name}`, the connection of {repo.slug}. An admin can allow that.", "repos"
            )


async def untested(desk: Desk, used: Iterable[Repo]) -> list[str]:
    """Why their tests could not be run, as warnings."""
    if not (used := list(used)):
        return []
    if fault := await desk.repos.sandbox_fault():
        return [f"Set-up and test commands do not run here, so no step that needs them is `verified`. {fault}"]
    return [
        f"{repo.slug} has no test command, so no step that needs one is `verified`." for repo in used if not repo.test
    ]


def _connections_of(repo: Repo) -> tuple[str, ...]:
    return (repo.connection, *([repo.approver] if repo.approver else []))
