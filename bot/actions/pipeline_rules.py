"""Checks a routine's repos, intake and mission before it is saved."""

from typing import Any

from bot.actions import connections, repos
from bot.actions.desk import Actor, Desk, Refusal
from playbooks.access import Person
from playbooks.missions import beginning
from playbooks.missions.catalogue import Catalogue
from playbooks.missions.choosing import BadChoice
from store import connections as stored
from store.connections import TRACKER_KINDS
from store.definition import Definition, Intake
from store.missions import Mission
from store.repos import Repo


async def checked(desk: Desk, actor: Actor, owner: Person, new: Definition, warnings: list[str]) -> dict[str, Any]:
    """The fields to change."""
    if new.repos and new.kind == "template":
        raise Refusal("A template reads no files, so it takes no `repos`.", "repos")
    used = await repos.named(desk, new.home, new.repos) if new.repos else []
    for person in (actor, owner):
        await repos.require_use(desk, person, used, approvers=new.autonomy == "merge")
    if new.autonomy != "observe":
        warnings += await repos.untested(desk, used)
    mission = await _mission(desk, new) if new.mission else None
    actions = {each.step.action for each in mission.entries if each.step.kind == "bot"} if mission else set()
    warnings += mission.notes if mission else []
    if ("intake" in actions) != bool(new.intake):
        raise Refusal("`intake` and a `mission` with the step `intake` go together: give both, or neither.", "intake")
    if "merge" in actions and new.autonomy == "merge" and new.approval and new.approval.hold_result:
        raise Refusal(
            "It would merge before its result is approved. Add the step `sign-off`, and set `hold_result` to false.",
            "approval.approvers",
        )
    if "file-issue" in actions:
        await _check_filing(desk, [actor, owner])
    intake = await _intake(desk, actor, owner, new.intake, used) if new.intake else None
    return {"repos": tuple(repo.name for repo in used), "intake": intake}


async def _mission(desk: Desk, new: Definition) -> Mission:
    assert new.mission
    if new.kind != "markdown":
        raise Refusal("A mission holds an agent to its steps, so it needs a Markdown playbook.", "mission")
    catalogue = await desk.database.read(Catalogue.read, new.home)
    try:
        mission = beginning.planned(catalogue, new.mission, beginning.traits_of_routine(new))
    except BadChoice as cause:
        raise Refusal(f"`mission`: {cause}", "mission") from None
    named = [each.step for each in mission.entries if each.step.key in (new.mission.steps or ())]
    if not new.repos and (step := next((each for each in named if each.on_a_repo), None)):
        raise Refusal(f"`repos` is required, since the step `{step.key}` works on one.", "repos")
    return mission


async def _check_filing(desk: Desk, people: list[Actor]) -> None:
    if (filing := await desk.database.read(stored.filing)) is None:
        raise Refusal("The step `file-issue` needs a tracker with a board to file in. An admin sets that.", "mission")
    await _require_use(desk, people, filing.name, "mission")


async def _intake(desk: Desk, actor: Actor, owner: Person, intake: Intake, used: list[Repo]) -> Intake:
    trackers = [each for each in await connections.listed(desk, actor) if each.settings.kind in TRACKER_KINDS]
    source = (intake.source or "").lower()
    found = [each for each in trackers if each.name == source] or [
        each for each in trackers if source in ("", each.settings.kind)
    ]
    if not source:
        found = (
            [each for each in found if each.settings.files_in]
            or [each for each in found if used and each.name == used[0].connection]
            or found
        )
    if len(found) != 1:
        choices = f"Choose from: {', '.join(each.name for each in trackers)}." if trackers else "An admin connects one."
        raise Refusal(f"`intake.source` must name one tracker. {choices}", "intake.source")
    tracker = found[0]
    await _require_use(desk, [actor, owner], tracker.name, "intake.source")
    its_repo = used[0].slug if tracker.settings.kind == "github" and len(used) == 1 else None
    if not (board := intake.board or its_repo or tracker.settings.files_in):
        raise Refusal("`intake.board` is required: a repo, a Jira project's key or a Linear team's.", "intake.board")
    return intake.model_copy(update={"source": tracker.name, "board": board})


async def _require_use(desk: Desk, people: list[Actor], name: str, field: str) -> None:
    for person in filter(None, people):
        if await connections.barred_from(desk, person, (name,)):
            raise Refusal(f"@{person.name} may not use the tracker `{name}`. An admin can allow that.", field)
