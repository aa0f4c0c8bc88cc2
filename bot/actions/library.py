"""Changing the library's steps and phases. `project` is None for the organisation's own."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from bot.actions import fields
from bot.actions.desk import Actor, Desk, NotFound, Refusal, id_of
from bot.actions.projects import project_for
from bot.actions.references import resolve
from playbooks import access
from playbooks.missions.catalogue import Catalogue, Offer
from playbooks.missions.shipped import OPEN_PR, OWN_WORK, SHIPPED
from playbooks.sandbox import BadScript
from store import audit, library
from store.definition import MOST_LIBRARY_STEPS
from store.library import Step, Tuning
from store.places import is_email
from store.transaction import Tx

Changes = dict[str, Any]


async def read(desk: Desk, actor: Actor, project: str | None) -> Catalogue:
    if actor and not actor.full_member:
        raise Refusal("Only full members of this workspace can see the steps and templates.")
    if project:
        await project_for(desk, actor, project, "see its steps")
    return await desk.database.read(Catalogue.read, project)


async def manages(desk: Desk, actor: Actor, catalogue: Catalogue) -> bool:
    named = list(catalogue.organisation.managers)
    return not actor or (actor.full_member and (actor.admin or await access.may_approve(desk.directory, actor, named)))


async def to_change(desk: Desk, actor: Actor, project: str | None, *, admins_only: bool = False) -> Catalogue:
    catalogue = await read(desk, actor, project)
    if admins_only and actor and not actor.admin:
        raise Refusal("Only workspace admins can change the phases and name the managers.")
    if not await manages(desk, actor, catalogue):
        raise Refusal("Only admins, and the managers whom they name, can change steps, templates and missions.")
    return catalogue


async def change(
    desk: Desk, actor: Actor, project: str | None, what: str | None, changes: Callable[[Tx, Catalogue], Changes]
) -> None:
    """Made to the library as it is at the commit, so that two managers never undo each other's other steps."""
    await to_change(desk, actor, project)

    def write(tx: Tx) -> None:
        catalogue = Catalogue.read(tx, project)
        shelf = catalogue.project if project else catalogue.organisation
        if (changed := shelf.model_copy(update=changes(tx, catalogue))) != shelf:
            library.save(tx, project, changed)
            differing = [name for name, value in changed if value != getattr(shelf, name)]
            audit.record_other(tx, id_of(actor), "edited", project or "missions", project, what or ", ".join(differing))

    await desk.database.write_first(write)


def offer_in(catalogue: Catalogue, key: str) -> Offer:
    if (offer := catalogue.offers.get(key)) is None:
        raise NotFound(f"There is no step `{key[:100]}`.{fields.did_you_mean(key, catalogue.offers)}")
    return offer


async def put_step(
    desk: Desk, actor: Actor, project: str | None, given: Mapping[str, Any], *, new: bool = False
) -> Step:
    await to_change(desk, actor, project)
    step = fields.read(Step, given)
    step = step.model_copy(update={"approvers": await approvers(desk, step.approvers, step.quorum)})
    try:
        if step.script:
            await desk.sandboxes.check(step.language, step.script)
    except BadScript as error:
        raise Refusal(f"The script has a mistake at {str(error).rstrip('.')}.", "script") from None

    def changes(tx: Tx, catalogue: Catalogue) -> Changes:
        old = catalogue.offers.get(step.key)
        taken = (new or (project and not old.local)) if old else not project and library.projects_have(tx, step.key)
        if taken:
            raise Refusal(f"There is a step with the key `{step.key}` already. Choose another name.", "label")
        _check_fit(catalogue, step, old)
        return _with_step(catalogue, project, step)

    await change(desk, actor, project, f"the step {step.key}", changes)
    return step


async def retire(desk: Desk, actor: Actor, project: str | None, key: str, *, retired: bool) -> None:
    def changes(_: Tx, catalogue: Catalogue) -> Changes:
        offer = offer_in(catalogue, key)
        if project and not offer.local:
            raise Refusal(f"`{key}` is the organisation's. A project can only switch it off, if it is offered.")
        return _with_step(catalogue, project, offer.base.model_copy(update={"retired": retired}))

    await change(desk, actor, project, f"{'retired' if retired else 'restored'} the step {key}", changes)


async def reset(desk: Desk, actor: Actor, key: str) -> None:
    if key not in SHIPPED:
        raise Refusal(f"`{key[:100]}` did not come with Watchbill, so it has no default.")
    await change(desk, actor, None, f"reset the step {key}", lambda _, now: _with_step(now, None, SHIPPED[key]))


async def switch_off(desk: Desk, actor: Actor, project: str, key: str, *, off: bool) -> None:
    def changes(_: Tx, catalogue: Catalogue) -> Changes:
        if (step := offer_in(catalogue, key).step).required and off:
            raise Refusal(f"`{key}` is {step.rule}, so it cannot be switched off.")
        return {"off": (*(each for each in catalogue.project.off if each != key), *([key] if off else []))}

    await change(desk, actor, project, f"switched {'off' if off else 'on'} the step {key}", changes)


async def tighten(desk: Desk, actor: Actor, project: str, key: str, given: Mapping[str, Any]) -> None:
    """With nothing given, the step is the organisation's again."""
    base = offer_in(await to_change(desk, actor, project), key).base
    tuning = await checked_tuning(desk, base, given, by_a_project=True)

    def changes(_: Tx, catalogue: Catalogue) -> Changes:
        return {"tightened": with_item(catalogue.project.tightened, key, tuning if tuning != Tuning() else None)}

    await change(desk, actor, project, f"tightened the step {key}", changes)


async def checked_tuning(desk: Desk, step: Step, given: Mapping[str, Any], *, by_a_project: bool) -> Tuning:
    tuning = fields.read(Tuning, given)
    if by_a_project and step.rule == "frozen" and tuning != Tuning():
        raise Refusal(f"`{step.key}` is frozen, so no value of a project applies to it.")
    if tuning.rubric and step.kind != "worker":
        raise Refusal(f"`{step.key}` is not the worker's step, so it has no rubric.", "rubric")
    if tuning.approvers and (step.kind != "person" or step.approvers):
        raise Refusal(f"Approvers are for a person's step that names none, which `{step.key}` is not.", "approvers")
    return tuning.model_copy(update={"approvers": await approvers(desk, tuning.approvers, 1)})


async def approvers(desk: Desk, references: Sequence[str], quorum: int) -> tuple[str, ...]:
    found = tuple(
        each.id for each in await resolve(desk.directory, "approvers", references, "person", "group", "email")
    )
    if not desk.has_mail and any(map(is_email, found)):
        raise Refusal(
            "`approvers`: an address needs mail, which the operator sets with WATCHBILL_SMTP_URL.", "approvers"
        )
    if quorum > max(len(found), 1) and not any(map(access.is_group, found)):
        raise Refusal(f"`quorum` is {quorum}, which is more than it has approvers.", "quorum")
    return found


def with_item(items: Mapping[Any, Any], key: str, value: object | None) -> dict[Any, Any]:
    """Or without it, for None."""
    return {name: each for name, each in {**items, key: value}.items() if each is not None}


def _with_step(catalogue: Catalogue, project: str | None, step: Step) -> Changes:
    shelf = catalogue.project if project else catalogue.organisation
    return {"steps": with_item(shelf.steps, step.key, None if step == SHIPPED.get(step.key) else step)}


def _check_fit(catalogue: Catalogue, step: Step, old: Offer | None) -> None:
    live = [phase.key for phase in catalogue.phases]
    if step.phase not in live and not (old and old.base.phase == step.phase):
        raise Refusal(f"There is no phase `{step.phase}`. There are: {', '.join(live)}.", "phase")
    if old is None and len(catalogue.offers) >= MOST_LIBRARY_STEPS:
        raise Refusal(f"The library has {MOST_LIBRARY_STEPS} steps, which is the limit. Edit a retired one instead.")
    if OPEN_PR.key in (step.key, step.action):
        raise Refusal(f"`{OPEN_PR.key}` is no step to add: every build on a repo has it.", "label")
    if old and old.base.kind != step.kind:
        raise Refusal(f"`{step.key}` keeps its kind. Add another step instead.", "kind")
    if step.key in OWN_WORK.values() and (step.paths or step.on_a_repo or step.mode != SHIPPED[step.key].mode):
        raise Refusal(f"`{step.key}` is the ticket's own work, so it keeps its mode and always applies.", "paths")
