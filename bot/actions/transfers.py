"""Handing a person's routines, tickets and approvals to another. URLs, secrets, memory and state stay as they are."""

from dataclasses import dataclass, field

from bot.actions import connections, finding, saving
from bot.actions.desk import Actor, Desk, NotFound, Refusal, id_of
from bot.actions.finding import Reference
from bot.actions.references import resolve
from playbooks import access
from playbooks.access import Person, is_person
from playbooks.tickets import align_worker
from store import advisories, approvals, audit, handover, repos, routines, runs, succession, tickets
from store import connections as stored
from store.definition import Definition
from store.places import in_slack
from store.routines import Routine
from store.transaction import Tx


@dataclass(slots=True)
class Transfer:
    to: Person
    owned: list[str] = field(default_factory=list)
    """The handles of what has a new owner."""
    named: list[str] = field(default_factory=list)
    """Of other people's routines, in which the new person now approves, edits or is told."""
    tickets: list[str] = field(default_factory=list)
    followups: int = 0
    requests: int = 0
    warnings: list[str] = field(default_factory=list)


async def one(desk: Desk, actor: Actor, reference: Reference, to: str) -> Transfer:
    routine, definition = await finding.find_to_change(desk, actor, reference, admins_too=True)
    old, done = await _known(desk, definition.owner), Transfer(await _heir(desk, to))
    if not await _in_reach(desk, actor, old, routine, definition):
        raise NotFound(f"There is no routine called “{str(reference)[:100]}”.")
    if actor and not (actor.admin or actor.id == old.id):
        raise Refusal(f"Only its owner, @{old.name}, and workspace admins can transfer “{definition.name}”.")
    if old.id == done.to.id:
        raise Refusal(f"@{old.name} owns “{definition.name}” already.")
    await _hand_over(desk, actor, old, done, routine, definition, whole=old.deactivated)
    await _pass_tickets(desk, actor, old, done, routine.id)
    if old.deactivated:
        await _pass_requests(desk, actor, old, done, routine.id)
    await _tell(desk, actor, old, done)
    return done


async def everything(desk: Desk, actor: Actor, source: str, to: str) -> Transfer:
    """Anyone may give away what they own. Someone else made them an approver, so passing that on takes an admin."""
    old, done = await _known(desk, source), Transfer(await _heir(desk, to))
    whole = not actor or (actor.admin and actor.full_member)
    if not whole and not (actor and actor.id == old.id):
        raise Refusal("Only workspace admins can transfer what is someone else's.")
    if old.id == done.to.id:
        raise Refusal("That is the same person twice.")
    for routine, definition in await desk.database.read(routines.mentioning, old.id):
        if (whole or definition.owner == old.id) and await _in_reach(desk, actor, old, routine, definition):
            try:
                await _hand_over(desk, actor, old, done, routine, definition, whole=whole)
            except Refusal as refusal:
                done.warnings.append(str(refusal))
    await _pass_tickets(desk, actor, old, done, None)
    if old.deactivated:
        done.followups = await desk.database.write_first(
            succession.pass_followups, old.id, done.to.id, await desk.directory.readable_by(done.to)
        )
    if whole:
        await _pass_steps(desk, actor, old, done)
        await _pass_requests(desk, actor, old, done, None)
    await _tell(desk, actor, old, done)
    return done


async def _known(desk: Desk, reference: str) -> Person:
    """They may have been deactivated."""
    if not (
        reference := reference.strip("<>").partition("|")[0].removeprefix("@") if reference[0] == "<" else reference
    ):
        raise Refusal("Say whose they are, as @name or by member ID.")
    try:
        person = await desk.directory.person(reference, fresh=True)
    except access.AmbiguousName as doubt:
        raise Refusal(str(doubt)) from None
    name = reference.removeprefix("@").casefold()
    gone = [] if person else [each for each in await desk.directory.everyone() if each.name.casefold() == name]
    if not person and len(gone) != 1:
        raise Refusal(f"I cannot tell who {reference[:100]} is. Give their member ID, which starts with U.")
    return person or gone[0]


async def _heir(desk: Desk, reference: str) -> Person:
    (person,) = await resolve(desk.directory, "to", [reference], "person")
    if not (isinstance(person, Person) and person.full_member):
        raise Refusal("Only a full member of this workspace can take these over.")
    return person


async def _in_reach(desk: Desk, actor: Actor, old: Person, routine: Routine, definition: Definition) -> bool:
    """An admin reaches what is private only once its person has left."""
    return not actor or old.deactivated or await access.may_see(desk.directory, actor, routine, definition)


async def _hand_over(
    desk: Desk, actor: Actor, old: Person, done: Transfer, routine: Routine, definition: Definition, *, whole: bool
) -> None:
    to, handle, new = done.to, routine.first_handle, _with_another(definition, old.id, done.to.id, whole=whole)
    if new == definition:
        return
    if new.approval and len(new.approvers) < min(new.approval.quorum, len(definition.approvers)):
        raise Refusal(f"`{handle}` was left as it is: @{to.name} approves it already, and its quorum needs another.")
    places = {new.home, *new.sources, *new.destinations} if new.owner == to.id else {new.home, *new.sources}
    if await _shut_out(desk, to, places):
        raise Refusal(
            f"`{handle}` was left as it is: it belongs to or uses a private channel that @{to.name} is not in."
        )
    if new.repos and new.home != definition.home:
        done.warnings.append(f"`{handle}` will fail until @{to.name} adds its repos to their own ticket settings.")
    if new.owner != definition.owner:
        if actor and not actor.admin:
            await finding.require_access(desk, actor, definition)
        for name in await connections.barred_from(desk, to, await desk.database.read(repos.connections_of, new)):
            personal = (await desk.database.read(stored.named, [name]))[name].personal_to
            until = f"@{to.name} may use `{name}`, or it is given another"
            if personal:
                until = f"it is given another connection, since `{name}` is personal and cannot be passed on"
            done.warnings.append(f"`{handle}` will fail until {until}.")

    def change(tx: Tx) -> None:
        current = routines.lock(tx, [routine.id])[routine.id]
        if current.deleted or current.version != routine.version:
            raise Refusal(f"`{handle}` was left as it is: someone changed it at the same moment. Try again.")
        routines.revise(tx, current, new, id_of(actor), rescheduled=False)
        if old.deactivated:  # or else they would go on asking and telling someone who is not there
            for version in handover.versions_in_use(tx, routine.id):
                theirs = _with_another(routines.definition(tx, routine.id, version), old.id, to.id, whole=True)
                moved_to = (
                    version + 1
                    if version == routine.version
                    else routines.add_aside(tx, routine.id, theirs, id_of(actor))
                )
                handover.move_runs(tx, routine.id, version, moved_to)
        audit.record(tx, id_of(actor), "transferred", routine, f"from @{old.name} to @{to.name}")
        saving.announce(tx, routine, definition, new, id_of(actor), but=(old.id, to.id))

    await desk.database.write_first(change)
    (done.owned if new.owner != definition.owner else done.named).append(handle)
    if routine.file:
        done.warnings.append(f"`{handle}` comes from {routine.file}. Change the name there too, if it has one.")


def _with_another(definition: Definition, old: str, new: str, *, whole: bool) -> Definition:
    """Unless `whole`, only its owner changes, and what follows from its being in their direct messages."""

    def swapped(people: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(dict.fromkeys(new if each == old else each for each in people))

    changes: dict[str, object] = {"owner": new} if definition.owner == old else {}
    if definition.owner == old and definition.project == old:
        changes |= {"project": new, "conversation": None}
    if whole or (definition.owner == old and definition.home == old):
        changes |= {"deliver": swapped(definition.deliver), "notify": swapped(definition.notify)}
    if whole:
        rule = definition.approval
        changes["editors"] = swapped(definition.editors)
        changes["approval"] = rule and rule.model_copy(update={"approvers": swapped(rule.approvers)})
    return definition.model_copy(update=changes)


async def _shut_out(desk: Desk, person: Person, places: set[str]) -> bool:
    for place in (each for each in places if in_slack(each) and not is_person(each)):
        channel = await desk.directory.channel(place)
        if channel and channel.private and person.id not in await desk.directory.members(place):
            return True
    return False


async def _pass_tickets(desk: Desk, actor: Actor, old: Person, done: Transfer, made_by: int | None) -> None:
    def change(tx: Tx, ticket_id: int) -> None:
        ticket = tickets.lock(tx, ticket_id)
        succession.pass_ticket(tx, ticket, old.id, done.to.id)
        align_worker(tx, ticket)
        tickets.save(tx, ticket)
        audit.record(tx, id_of(actor), "transferred", ticket.routine_id, f"from @{old.name} to @{done.to.name}")

    for ticket in await desk.database.read(succession.open_tickets, old.id, made_by):
        in_reach = not actor or old.deactivated or ticket.project in await desk.directory.readable_by(actor)
        if not in_reach or is_person(ticket.project):
            continue
        if await _shut_out(desk, done.to, {ticket.project}):
            done.warnings.append(f"{ticket.handle} was left as it is: @{done.to.name} is not in its private channel.")
        else:
            await desk.database.write_first(change, ticket.id)
            done.tickets.append(ticket.handle)


async def _pass_steps(desk: Desk, actor: Actor, old: Person, done: Transfer) -> None:
    def change(tx: Tx, project: str | None) -> bool:
        if passed := succession.pass_steps(tx, project, old.id, done.to.id):
            detail = f"the steps that @{old.name} approved, to @{done.to.name}"
            audit.record_other(tx, id_of(actor), "transferred", project or "missions", project, detail)
        return passed

    for project in await desk.database.read(succession.shelves_naming, old.id):
        if project and await _shut_out(desk, done.to, {project}):
            done.warnings.append(f"The steps of a private project were left as they are: @{done.to.name} is not in it.")
        elif await desk.database.write_first(change, project):
            done.named += [] if "missions" in done.named else ["missions"]
        else:
            done.warnings.append(
                f"Some steps were left as they are: @{done.to.name} approves one already, and its quorum needs another."
            )


async def _pass_requests(desk: Desk, actor: Actor, old: Person, done: Transfer, only_of: int | None) -> None:
    for approval_id in await desk.database.read(handover.awaiting, old.id):
        routine, definition, run_id = await desk.database.read(_asker, approval_id)
        if only_of not in (None, routine.id) or not await _in_reach(desk, actor, old, routine, definition):
            continue
        left = f"The request of run {run_id} was left as it is: @{done.to.name}"
        if await _shut_out(desk, done.to, {definition.home, *definition.sources, *definition.destinations}):
            done.warnings.append(f"{left} is not in a private channel that it uses.")
            continue
        effect = await desk.database.write_first(_pass_request, approval_id, routine, id_of(actor), old, done.to)
        done.requests += effect == "passed"
        if effect == "short":
            done.warnings.append(f"{left} is asked already, and its quorum needs another.")


def _asker(tx: Tx, approval_id: int) -> tuple[Routine, Definition, int]:
    approval = approvals.get(tx, approval_id)
    run = runs.get(tx, approval.run_id) if approval else None
    assert run, "a request that was just open has not been pruned"
    return (
        routines.by_id(tx, [run.routine_id])[run.routine_id],
        routines.definition(tx, run.routine_id, run.version),
        run.id,
    )


def _pass_request(tx: Tx, approval_id: int, routine: Routine, by: str | None, old: Person, to: Person) -> str:
    if (effect := handover.pass_request(tx, approval_id, old.id, to.id)) == "passed":
        audit.record(tx, by, "transferred", routine, f"an open request, from @{old.name} to @{to.name}")
    return effect


async def _tell(desk: Desk, actor: Actor, old: Person, done: Transfer) -> None:
    """Both people, once, however many routines there were."""
    handles, by = [*done.owned, *done.tickets, *done.named], f"@{actor.name}" if actor else "The operator"
    told = [each.id for each in (done.to, old) if each.id != id_of(actor) and not each.deactivated]
    listed = ", ".join(handles[:30]) + (f" and {len(handles) - 30:,} more" if handles[30:] else "")

    def change(tx: Tx) -> None:
        if routine := routines.by_handle(tx, handles[:1])[0]:
            detail = f"{by} has transferred {listed} from @{old.name} to @{done.to.name}."
            advisories.tell(tx, routine, "transferred", detail, told)

    if handles and told:
        await desk.database.write_first(change)
