"""What a person can ask for by command or by button, and what they are shown in reply."""

from typing import Any

from bot.actions import finding, ledger, running, saving, switching, watchers
from bot.actions.desk import NeedsConfirmation, NotFound, Refusal
from bot.actions.finding import Reference
from bot.slack import cards, history, inbox
from bot.slack.blocks import IN_PLACE, Screen, actions, button, context, note, section, shown
from bot.slack.visit import Visit
from bot.slack.wording import bold, mention, mentions, moment, routine_help
from playbooks.event_fields import FIELD_NAMES
from store import drafts
from store.definition import Conversation
from store.prose import counted
from store.routines import Routine

_ROUTINES_A_PAGE = 20
_RUNS_A_PAGE = 15
_VERSIONS_LISTED = 6


async def overview(visit: Visit) -> Screen:
    return (await routine_list(visit)).then(await help_screen(visit))


async def help_screen(visit: Visit) -> Screen:
    new = [button("New routine", "new", style="primary")] if visit.person.full_member else []
    return note(routine_help(visit.command), *new)


async def routine_list(visit: Visit, before: int | None = None) -> Screen:
    found = await finding.page(visit.desk, visit.person, before, _ROUTINES_A_PAGE + 1)
    empty = f"There are no routines that you can see. `{visit.command} new` makes one."
    return cards.listing("Routines", found, _ROUTINES_A_PAGE, "list") if found else note(empty)


async def watcher_list(visit: Visit, before: int | None = None) -> Screen:
    found = await finding.page(visit.desk, visit.person, before, _ROUTINES_A_PAGE + 1, "watcher")
    empty = f"There are no watchers that you can see. `{visit.watch} URL` makes one."
    return cards.listing("Watchers", found, _ROUTINES_A_PAGE, "watchers") if found else note(empty)


async def check(visit: Visit, reference: Reference) -> Screen:
    return cards.card(await watchers.check(visit.desk, visit.person, reference))


async def show(visit: Visit, reference: Reference) -> Screen:
    return cards.card(await finding.show(visit.desk, visit.person, reference))


async def run_history(visit: Visit, reference: Reference | None = None, before: int | None = None) -> Screen:
    routine_id, title = None, "*History*"
    if reference is not None:
        routine, definition = await finding.find(visit.desk, visit.person, reference)
        routine_id, title = routine.id, f"*History* of {bold(definition.name)}"
    entries, following = await ledger.page(visit.desk, visit.person, routine_id, before, _RUNS_A_PAGE)
    return history.history(entries, routine_id, following, title)


async def details(visit: Visit, run_id: int) -> Screen:
    return history.details(await ledger.entry(visit.desk, visit.person, run_id))


async def resume(visit: Visit, reference: Reference) -> Screen:
    routine = await switching.resume(visit.desk, visit.person, reference)
    card = await show(visit, routine.id)
    return Screen(card.text, [*card.blocks, *await inbox.offer(visit, routine.id)])


async def pause(visit: Visit, reference: Reference) -> Screen:
    return await _switched(visit, await switching.pause(visit.desk, visit.person, reference), "paused")


async def delete(visit: Visit, reference: Reference) -> Screen:
    routine, cancelled = await switching.delete(visit.desk, visit.person, reference)
    runs = f", and cancelled {counted(cancelled, 'unfinished run')}" if cancelled else ""
    text = f":wastebasket: {'Stopped' if routine.watcher else 'Deleted'} `{routine.first_handle}`{runs}."
    return Screen(text, [section(text), *actions([button("Undo", "restore", routine.id)], IN_PLACE)])


async def restore(visit: Visit, routine_id: int) -> Screen:
    return await _switched(visit, await switching.restore(visit.desk, visit.person, routine_id), "back, and paused")


async def run(visit: Visit, reference: Reference) -> Screen:
    routine, _ = await finding.find(visit.desk, visit.person, reference)
    run_id, definition = await running.run(visit.desk, visit.person, routine.id)
    held = definition.approval and definition.approval.hold_result
    gate = f", once {mentions(definition.approvers, 'or')} approves" if held else ""
    text = f":arrow_forward: Started run {run_id} of {bold(definition.name)}. "
    goes = f"goes to {mentions(definition.deliver)}{gate}."
    buttons = [button("Details", "details", run_id)]
    buttons += [button("Cancel", "cancel", run_id)] if held or definition.kind != "template" else []
    if not (missing := FIELD_NAMES.get(definition.trigger)):
        return note(f"{text}Its result {goes}", *buttons)
    text += (
        f"*It runs with no event*, so a playbook that reads `{missing[0]}` will fail or leave gaps. Any result {goes}"
    )
    text += "\n*Test* tries it on its latest event, and shows only you. "
    if definition.condition:
        text += "*Check now* looks at the page."
        real = button("Check now", "check", routine.id)
    else:
        text += "*Replay*, in its inbox, runs an event again for real."
        real = button("Inbox", "inbox", routine.id)
    return note(text, *buttons, button("Test", "test", routine.id), real)


async def test(visit: Visit, reference: Reference) -> Screen | None:
    definition = await running.test(visit.desk, visit.person, reference, visit.channel)
    channel = await visit.directory.channel(visit.channel)
    here = bool(channel and channel.joined)
    if here and definition.kind == "template":
        return None  # its report is here already
    where = "Only you will see how it goes" if here else "I will tell you directly how it goes"
    return note(f":test_tube: Testing {bold(definition.name)}. {where}.")


async def cancel(visit: Visit, run_id: int) -> Screen:
    await running.cancel(visit.desk, visit.person, run_id)
    return await details(visit, run_id)


async def retry(visit: Visit, message_id: int) -> Screen:
    name, destination = await running.retry_delivery(visit.desk, visit.person, message_id)
    return note(f"Sending what failed from {bold(name)} to {mention(destination)} again.")


async def rollback(visit: Visit, reference: Reference, version: int | None) -> Screen:
    routine, _ = await finding.find_to_change(visit.desk, visit.person, reference)
    version, fields = await saving.earlier_fields(visit.desk, visit.person, routine.id, version)
    saved = await save(visit, {"fields": fields, "editing": routine.id, "done": f"Restored version {version}."})
    versions = [
        f"{each.number}: {mention(each.author) if each.author else 'the operator'}, {moment(each.created_at)}"
        for each in await finding.versions(visit.desk, visit.person, routine.id, _VERSIONS_LISTED)
    ]
    how = f"`{visit.command} rollback {routine.first_handle} VERSION` restores another"
    return Screen(saved.text, [*saved.blocks, context(how, *versions)])


async def save(visit: Visit, draft: dict[str, Any], draft_id: str | None = None, *, confirmed: bool = False) -> Screen:
    """`draft` has the `fields`, the routine that it is `editing` if any, and for a `watcher` its `conversation`."""
    try:
        arguments = (visit.desk, visit.person, draft["fields"], draft.get("editing"))
        conversation = Conversation(*draft["conversation"]) if "conversation" in draft else None
        plan = await saving.prepare(
            *arguments,
            seen_version=draft.get("version"),
            confirmed=confirmed,
            watcher=draft.get("watcher", False),
            conversation=conversation,
        )
    except NeedsConfirmation as concern:
        draft_id = draft_id or await visit.desk.database.write_first(drafts.keep, visit.person.id, draft)
        text = f":lock: {shown(str(concern))} Nothing is saved until you confirm."
        choices = [button("Confirm", "confirm", draft_id, "primary"), button("Discard", "discard", draft_id)]
        return Screen(text, [section(text), *actions(choices, IN_PLACE)])
    saved = await saving.outcome(visit.desk, plan, await saving.commit(visit.desk, plan, draft_id))
    return cards.card(saved).under(draft["done"]) if "done" in draft else cards.card(saved)


async def confirm(visit: Visit, draft_id: str) -> Screen:
    return await save(visit, await kept_draft(visit, draft_id), draft_id, confirmed=True)


async def discard(visit: Visit, draft_id: str) -> Screen:
    draft = await kept_draft(visit, draft_id)
    await visit.desk.database.write_first(drafts.drop, draft_id)
    return note(f"{bold(draft['fields']['name']) if 'fields' in draft else 'The follow-up'} was not saved.")


async def kept_draft(visit: Visit, draft_id: str) -> dict[str, Any]:
    draft = await visit.desk.database.read(drafts.get, visit.person.id, draft_id)
    if draft is None:
        raise Refusal("That draft is someone else's, has been used already, or is more than a week old.")
    return draft


async def _switched(visit: Visit, routine: Routine, state: str) -> Screen:
    try:
        return await show(visit, routine.id)
    except NotFound:  # an admin can stop what they may not read
        return note(f"`{routine.first_handle}` is {state}.")
