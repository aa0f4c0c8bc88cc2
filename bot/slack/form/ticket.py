"""The forms for a ticket, and for a project's settings."""

from bot.actions import boards, repos, tickets
from bot.actions.projects import project_for
from bot.slack.api import Json
from bot.slack.blocks import Screen, context, entry, modal, note, shown
from bot.slack.form.elements import choice, choices
from bot.slack.form.inputs import LongText, text_input, values_in
from bot.slack.visit import Visit, origin_of
from bot.slack.wording import mention

TICKET, SETTINGS = "ticket", "project"

_LONGEST_DESCRIPTION = 20_000

_DRAFTING = {"yes": "A worker can draft routines for the person who started it"}


async def open_new(visit: Visit, title: str = "", description: str = "") -> None:
    project = await project_for(visit.desk, visit.person, await visit.board(), "create tickets")
    known = {name: name for name in await repos.listed(visit.desk, visit.person, project)}
    assignee = entry("assignee", "Assignee", {"type": "users_select"}, optional=True)
    blocks = [
        *_inputs(title, description[:_LONGEST_DESCRIPTION], []),
        assignee,
        *([entry("repos", "Repos", choices(known, []), optional=True)] if known else []),
        context(f"Its card goes in {mention(project)}."),
    ]
    await visit.open_form(modal(TICKET, "New ticket", "Create", visit.origin(project=project), blocks))


async def open_to_edit(visit: Visit, reference: str | int) -> None:
    ticket = (await tickets.find_to_change(visit.desk, visit.person, reference)).ticket
    origin = visit.origin(ticket=ticket.id, seen=tickets.fingerprints(ticket))
    await visit.open_form(
        modal(TICKET, f"Edit {ticket.handle}", "Save", origin, _inputs(ticket.title, ticket.description, ticket.labels))
    )


async def submit(visit: Visit, view: Json) -> None:
    """Its card is the answer."""
    values, origin = values_in(view), origin_of(view)
    given = {"title": values["title"], "labels": [each for each in (values["labels"] or "").split(",") if each.strip()]}
    if "ticket" in origin:
        # The form's own first values are the text that it was opened with.
        boxes = [block["element"] for block in view["blocks"] if block.get("block_id", "").startswith("description")]
        before = "".join(box.get("initial_value", "") for box in boxes)
        async with visit.in_time():
            await tickets.find_to_change(visit.desk, visit.person, origin["ticket"])
        given["description"] = LongText("description", before).joined(values)
        await tickets.edit(visit.desk, visit.person, origin["ticket"], given, origin["seen"])
        return
    given["description"] = "\n".join(text for key, text in values.items() if key.startswith("description") and text)
    given |= {"project": origin["project"], "repos": values.get("repos", [])} | (
        {"assignee": values["assignee"]} if values["assignee"] else {}
    )
    async with visit.in_time():
        new = await tickets.checked(visit.desk, visit.person, given)
    await tickets.create(visit.desk, visit.person, new)


def _inputs(title: str, description: str, labels: list[str]) -> list[Json]:
    return [
        entry("title", "Title", text_input(title[:200], "Check the release email", max_length=200)),
        *({**each, "optional": True} for each in LongText("description", description).inputs("Description", {})),
        entry("labels", "Labels", text_input(", ".join(labels), "bug, billing"), optional=True),
    ]


async def open_settings(visit: Visit, channel: str) -> None:
    project = await boards.settings(visit.desk, visit.person, channel)
    names = {column.key: column.name for column in project.columns}
    blocks = [
        context(f"The board of {mention(project.channel)}. Rename a column, or empty its name to remove it."),
        *(
            entry(f"column_{key}", f"Column {number}", text_input(name, max_length=40), optional=True)
            for number, (key, name) in enumerate(names.items(), 1)
        ),
        entry("columns", "Add columns", text_input(None, "QA, Staging"), optional=True),
        entry("before", "Before", choice(names, project.finished.key)),
        entry(
            "hosts",
            "Workers may fetch from",
            text_input(" ".join(project.hosts), "docs.example.com"),
            "Besides the hosts that people type.",
            optional=True,
        ),
        entry(
            "drafting",
            "May create routines",
            choices(_DRAFTING, ["yes"] * project.may_create_routines, "checkboxes"),
            optional=True,
        ),
    ]
    origin = visit.origin(project=project.channel)
    await visit.open_form(modal(SETTINGS, "Project settings", "Save", origin, blocks))


async def submit_settings(visit: Visit, view: Json) -> Screen:
    values, channel = values_in(view), origin_of(view)["project"]
    columns: list[tuple[str | None, str]] = []
    for block in view["blocks"]:
        if (key := block.get("block_id", "")).startswith("column_"):
            if key == f"column_{values['before']}":
                columns += [(None, name) for name in (values["columns"] or "").split(",") if name.strip()]
            columns += [(key.removeprefix("column_"), values[key])] if (values[key] or "").strip() else []
    async with visit.in_time():
        await boards.settings(visit.desk, visit.person, channel)
    project = await boards.change(
        visit.desk,
        visit.person,
        channel,
        columns,
        (values["hosts"] or "").replace(",", " ").split(),
        bool(values["drafting"]),
    )
    return note(
        f"The board of {mention(channel)} is now {shown(', '.join(column.name for column in project.columns))}."
    )
