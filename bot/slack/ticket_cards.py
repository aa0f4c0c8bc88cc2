"""A ticket's card, and a project's board."""

from bot.actions.boards import Pile
from bot.actions.tickets import Card
from bot.slack import wording
from bot.slack.api import Json
from bot.slack.blocks import IN_PLACE, Screen, actions, button, context, option, plain, section, shown
from bot.slack.followup_lists import purpose
from bot.slack.mentions import name_of
from bot.slack.missions import night, receipts
from bot.slack.posts import Post
from bot.slack.typed import with_names
from bot.slack.wording import bold, countdown, listed, mention, moment
from playbooks.access import Directory
from store.tickets import MOST_COUNTED, Ticket


async def card(directory: Directory, shown_card: Card) -> Post:
    """People are named, not mentioned, so that no card pings anyone."""
    ticket, run = shown_card.ticket, shown_card.last_run
    title = f"*{ticket.handle}*  {bold(with_names(ticket.title))}"
    facts = [
        f"*{shown(shown_card.column.name)}*",
        ":repeat: recurring" if ticket.recurring else None,
        f"assigned to {await name_of(directory, ticket.assignee)}" if ticket.assignee else "unassigned",
        " ".join(f"`{shown(label, 40)}`" for label in ticket.labels[:10]),
        f"{'run' if ticket.made_by and run.trigger != 'ticket' else 'worker'}: {wording.status(run.status)}"
        if run
        else None,
    ]
    head = [section(f"{title}\n{'  ·  '.join(filter(None, facts))}")]
    if ticket.description.strip():
        head.append(section(shown(with_names(ticket.description), 1500)))
    if shown_card.blockers:
        head.append(section(f":no_entry_sign: Blocked by {listed(each.handle for each in shown_card.blockers)}"))
    if run and run.status == "waiting" and run.reason:
        head.append(context(f":hourglass_flowing_sand: {shown(run.reason, 500)}"))
    if code := [*(f"`{shown(name)}`" for name in ticket.repos), *map(wording.pull, shown_card.pulls)]:
        head.append(context(*code))
    head += [*receipts.on_card(shown_card.mission), *await night.on_card(directory, shown_card.shift)]
    if upcoming := shown_card.upcoming:
        head.append(section(f"*Upcoming*   next {countdown(upcoming[0].at)}"))
        for each in upcoming:
            who = f"by {shown(each.made_by)}" if each.made_by else await name_of(directory, each.person)
            line = f"{purpose(each, 120)}\n{moment(each.at)}  ·  {who}  ·  {each.handle}"
            head.append(section(line, button("Cancel", "drop_followup", each.id)))
    made = f"made by `{shown_card.made_by}`" if shown_card.made_by else None
    label = "  ·  ".join(filter(None, [f"owner {await name_of(directory, ticket.owner)}", made]))
    return Post(f"{ticket.handle} {shown(with_names(ticket.title), 300)}", label, head, foot=_controls(shown_card))


def _controls(shown_card: Card) -> list[Json]:
    ticket, run = shown_card.ticket, shown_card.last_run
    others = [option(column.key, column.name) for column in shown_card.project.columns if column.key != ticket.stage]
    # With the revision in its id, a menu comes back empty after each use.
    move = {
        "type": "static_select",
        "action_id": f"move_ticket:{ticket.id}",
        "placeholder": plain("Move to"),
        "options": others,
    }
    assign = {"type": "users_select", "action_id": f"assign_ticket:{ticket.id}", "placeholder": plain("Assign")}
    own_run = shown_card.working and run and (run.trigger == "ticket" or run.id == ticket.mission)
    buttons = [
        button("Stop", "stop_ticket", ticket.id) if own_run else button("Start", "start_ticket", ticket.id, "primary"),
        *receipts.buttons(shown_card.mission),
        button("Follow up", "follow_ticket", ticket.id),
        button("Edit", "edit_ticket", ticket.id),
        None if ticket.recurring else button("Make this recurring", "recur", ticket.id),
        button("Details", "details", run.id) if run else None,
    ]
    return [*actions(buttons), *actions([move, assign], f"menus_{ticket.revision}")]


def row(ticket: Ticket) -> Json:
    who = f"  ·  {mention(ticket.assignee)}" if ticket.assignee else ""
    badge = "  :repeat:" if ticket.recurring else ""
    return section(
        f"*{ticket.handle}*  {shown(with_names(ticket.title), 200)}{badge}{who}", button("Show", "ticket", ticket.id)
    )


def board(project: str, piles: list[Pile]) -> Screen:
    blocks = [section(f"*Board* of {mention(project)}")]
    for column, total, tickets in piles:
        lines = [f"*{shown(column.name)}*  {total:,}{'+' if total == MOST_COUNTED else ''}"]
        for ticket in tickets:
            who = f"  ·  {mention(ticket.assignee)}" if ticket.assignee else ""
            lines.append(f"`{ticket.handle}`  {shown(with_names(ticket.title), 120)}{who}")
        blocks.append(
            section("\n".join(lines), button("Open", "column", f"{project}:{column.key}:") if tickets else None)
        )
    return Screen("Board", blocks)


def column(project: str, pile: Pile, most: int) -> Screen:
    title = f"{bold(pile.column.name)} in {mention(project)}"
    more = (
        button("More", "column", f"{project}:{pile.column.key}:{pile.tickets[most - 1].id}")
        if pile.tickets[most:]
        else None
    )
    rows = [row(ticket) for ticket in pile.tickets[:most]] or [context("It is empty.")]
    return Screen(title, [section(title), *rows, *actions([more], IN_PLACE)])
