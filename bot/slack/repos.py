"""A project's repos in `/ticket settings`, and the form for one."""

from bot.actions import connections, repos
from bot.actions.desk import Refusal
from bot.slack.api import Json
from bot.slack.blocks import IN_PLACE, Screen, actions, button, confirmation, context, entry, modal, section, shown
from bot.slack.form.elements import choice
from bot.slack.form.inputs import text_input, values_in
from bot.slack.visit import Visit, origin_of
from bot.slack.wording import bold, mention
from store.repos import Repo

REPO = "repo"

_METHODS = {"squash": "Squash", "merge": "Merge commit", "rebase": "Rebase"}


async def listing(visit: Visit, project: str) -> Screen:
    known = await repos.listed(visit.desk, visit.person, project)
    blocks = [section(f"*Repos* of {mention(project)}{'' if known else ': it has none yet.'}")]
    for name, repo in known.items():
        sure = confirmation("Remove this repo?", "Routines and tickets that use it fail until it is back.", "Remove")
        blocks.append(section(_described(repo)))
        blocks += actions(
            [
                button("Edit", "edit_repo", f"{project}:{name}"),
                button("Remove", "remove_repo", f"{project}:{name}", confirm=sure),
            ]
        )
    warnings = await repos.untested(visit.desk, known.values())
    blocks += [context(f":warning: {shown(' '.join(warnings))}")] if warnings else []
    return Screen("Repos", [*blocks, *actions([button("Add a repo", "edit_repo", f"{project}:")], IN_PLACE)])


async def remove(visit: Visit, project: str, name: str) -> Screen:
    await repos.remove(visit.desk, visit.person, project, name)
    return await listing(visit, project)


async def open_form(visit: Visit, project: str, name: str) -> None:
    old = repos.find(await repos.listed(visit.desk, visit.person, project), name) if name else None
    await repos.require_use(visit.desk, visit.person, [old] if old else [])
    usable = [
        each.name for each in await connections.usable(visit.desk, visit.person) if each.settings.kind == "github"
    ]
    if not (offered := {each: each for each in usable[:100]}):
        raise Refusal(
            f"A repo needs a connection to GitHub that you may use. An admin adds one in `{visit.command} connect`."
        )
    held = old.model_dump() if old else {"connection": usable[0], "merge_method": "squash"}
    blocks = [
        section(bold(old.slug)) if old else entry("slug", "Repo", text_input(None, "acme/shop"), "Or its URL."),
        entry("connection", "Connection", choice(offered, held["connection"])),
        entry(
            "setup",
            "Set-up command",
            text_input(held.get("setup"), "npm ci", multiline=True),
            "Only this has the network. Neither has credentials.",
            optional=True,
        ),
        entry("test", "Test command", text_input(held.get("test"), "npm test", multiline=True), optional=True),
        entry("branch", "Target branch", text_input(held.get("branch"), "The repo's default"), optional=True),
        entry(
            "approver",
            "Approves as",
            choice(offered, held.get("approver")),
            "A second identity, for the step approve-pr.",
            optional=True,
        ),
        entry("merge_method", "Merges by", choice(_METHODS, held["merge_method"])),
    ]
    origin = visit.origin(project=project, slug=old and old.slug)
    await visit.open_form(modal(REPO, "Edit repo" if old else "New repo", "Save", origin, blocks))


async def submit(visit: Visit, view: Json) -> Screen:
    origin = origin_of(view)
    given = {
        name: value for name, value in {"slug": origin["slug"], **values_in(view)}.items() if value and value.strip()
    }
    async with visit.in_time():
        await repos.listed(visit.desk, visit.person, origin["project"])
    await repos.put(visit.desk, visit.person, origin["project"], given, new=not origin["slug"])
    return await listing(visit, origin["project"])


def _described(repo: Repo) -> str:
    commands = [
        f"{name}: {shown(' '.join(text.split()), 300)}"
        for name, text in (("Set-up", repo.setup), ("Tests", repo.test))
        if text
    ]
    return "\n".join([f"{bold(repo.slug)}  through `{repo.connection}`", *commands])
