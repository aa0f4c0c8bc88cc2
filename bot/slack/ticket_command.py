"""The `/ticket` command, and the buttons on a card."""

import re
from collections.abc import Awaitable, Callable

from bot.actions import boards, tickets
from bot.actions.desk import Refusal
from bot.actions.fields import did_you_mean
from bot.actions.tickets import Reference
from bot.slack import ticket_cards
from bot.slack.blocks import Screen, button, context, note, shown
from bot.slack.form import routine as routine_form
from bot.slack.form import ticket as form
from bot.slack.missions import night, picker, shelves
from bot.slack.mistakes import mistake
from bot.slack.typed import decoded, straightened, with_names, without_labels
from bot.slack.visit import Visit
from bot.slack.wording import mention, ticket_help
from playbooks.access import DirectoryDown
from store.definition import MissionChoice

_A_COLUMN, _A_PAGE, _LONGEST_TITLE = 8, 20, 200
_TERMS = re.compile(
    r"(?: on (?P<before>\S+))?(?P<reset> (?:at|after) (?:the )?(?:next )?reset)?(?: on (?P<after>\S+))?", re.IGNORECASE
)
_EXAMPLES = {
    "start": "start T-12",
    "move": "move T-12 review",
    "assign": "assign T-12 @dana",
    "block": "block T-12 by T-7",
    "unblock": "unblock T-12 by T-7",
}


async def show(visit: Visit, reference: Reference) -> Screen:
    card = await tickets.find(visit.desk, visit.person, reference)
    post = await ticket_cards.card(visit.directory, card)
    return Screen(post.text, [*post.head, context(post.label, f"in {mention(card.ticket.project)}"), *post.foot])


async def _start(visit: Visit, reference: Reference, terms: str) -> Screen | None:
    if not (found := _TERMS.fullmatch(f" {terms}".rstrip(" ."))):
        raise Refusal(f"I don't understand “{terms}”. After the ID, `start` takes `at reset` and `on ACCOUNT`.")
    account = found["before"] or found["after"]
    if found["reset"]:
        return await night.propose(visit, reference, MissionChoice(), account)
    return await picker.start(visit, reference, account)


async def stop(visit: Visit, reference: Reference) -> Screen:
    return note(f"Stopped the worker of *{(await tickets.stop(visit.desk, visit.person, reference)).handle}*.")


async def recur(visit: Visit, reference: Reference) -> None:
    await routine_form.open_new(visit, await tickets.recurring_draft(visit.desk, visit.person, reference))


async def move(visit: Visit, reference: Reference, *, name: str = "", key: str | None = None) -> Screen:
    return note(shown(await tickets.move(visit.desk, visit.person, reference, name=name, key=key)))


async def assign(visit: Visit, reference: Reference, to: str | None) -> Screen:
    ticket = await tickets.assign(visit.desk, visit.person, reference, to)
    return note(f"*{ticket.handle}* is assigned to {mention(ticket.assignee) if ticket.assignee else 'nobody'}.")


async def board(visit: Visit) -> Screen:
    project = await visit.board()
    return ticket_cards.board(project, await boards.board(visit.desk, visit.person, project, _A_COLUMN))


async def column(visit: Visit, project: str, key: str, before: int | None) -> Screen:
    for pile in await boards.board(visit.desk, visit.person, project, _A_PAGE + 1, key, before):
        return ticket_cards.column(project, pile, _A_PAGE)
    raise Refusal("That column is no longer on the board.")


_BY_ID: dict[str, Callable[[Visit, Reference], Awaitable[Screen | None]]] = {
    "show": show,
    "stop": stop,
    "recur": recur,
    "edit": form.open_to_edit,
}
_VERBS = ("new", "board", "settings", "help", *_BY_ID, *_EXAMPLES)


def parses(_visit: Visit, text: str) -> bool:
    """Whether a message is this command, and no sentence that starts with its name."""
    verb, *rest = text.lower().split() or [""]
    if not rest:
        return verb in ("", "list", *_VERBS) or bool(tickets.TICKET_ID.fullmatch(verb))
    return verb == "new" or (verb in (*_BY_ID, *_EXAMPLES) and bool(tickets.TICKET_ID.fullmatch(rest[0])))


async def command(visit: Visit, text: str) -> Screen | None:
    verb, rest = [*decoded(text).lstrip("\u200b\ufeff").split(maxsplit=1), "", ""][:2]
    verb, name = {"list": "board"}.get(verb.lower(), verb.lower()), visit.slash("ticket")
    try:
        if tickets.TICKET_ID.fullmatch(verb) and not rest:
            return await show(visit, verb)
        return await (
            _new(visit, rest.strip()) if verb == "new" else _do(visit, verb, straightened(without_labels(rest[:500])))
        )
    except (Refusal, DirectoryDown) as refusal:
        example = _EXAMPLES.get(verb) or (f"{verb} T-12" if verb in _BY_ID else "new Check the release email")
        return mistake(str(refusal), name, text, f"{name} {example}")


async def _new(visit: Visit, typed: str) -> Screen | None:
    """Its first line is the title. One that is too long for a title is kept whole in the description."""
    if not typed:
        await form.open_new(visit)
        return None
    title, _, description = typed.partition("\n")
    if len(title := with_names(title)) > _LONGEST_TITLE:
        title, description = title[: _LONGEST_TITLE - 1] + "…", typed
    given = {"title": title, "description": description.strip(), "project": await visit.board()}
    ticket = (
        await tickets.create(visit.desk, visit.person, await tickets.checked(visit.desk, visit.person, given))
    ).ticket
    # In the channel itself, its card is the answer.
    return note(f"Made *{ticket.handle}*. Its card is in {mention(ticket.project)}.") if visit.thread_ts else None


async def _do(visit: Visit, verb: str, rest: str) -> Screen | None:
    helped = note(
        ticket_help(visit.slash("ticket")),
        *([button("New ticket", "new_ticket", style="primary")] if visit.person.full_member else []),
    )
    if verb in ("", "board", "help"):
        return helped if verb == "help" else await board(visit) if verb else (await board(visit)).then(helped)
    if verb == "settings":
        return await shelves.overview(visit, await visit.board())
    if verb not in _VERBS:
        advice = did_you_mean(verb, _VERBS) or " To make a ticket, put `new` before its title."
        raise Refusal(f"`{visit.slash('ticket')}` has no “{with_names(verb[:100])}”.{advice}")
    ticket, _, argument = " ".join(rest.split()).partition(" ")
    if not ticket:
        raise Refusal("Say which ticket, by its ID.")
    if verb == "start":
        return await _start(visit, ticket, argument)
    if verb in _BY_ID:
        if argument:
            raise Refusal(f"I don't understand “{argument}”. `{verb}` takes only the ticket's ID.")
        return await _BY_ID[verb](visit, ticket)
    argument = argument if verb == "move" else re.sub(r"^(?:to|by) ", "", argument, flags=re.IGNORECASE)
    if not argument:
        raise Refusal(f"Say {'where to' if verb == 'move' else 'to whom' if verb == 'assign' else 'by which ticket'}.")
    if verb == "move":
        return await move(visit, ticket, name=argument)
    if verb == "assign":
        return await assign(visit, ticket, {"me": visit.person.id, "nobody": None}.get(argument.lower(), argument))
    held, blocker = await tickets.block(visit.desk, visit.person, ticket, argument, blocked=verb == "block")
    return note(f"*{held.handle}* is {'blocked by' if verb == 'block' else 'no longer blocked by'} *{blocker.handle}*.")
