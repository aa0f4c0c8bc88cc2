"""The inbox in Slack: why each event did or did not fire a routine, and Replay."""

import json
from contextlib import suppress
from typing import Literal

from bot.actions import inbox
from bot.actions.finding import Reference
from bot.slack import wording
from bot.slack.api import Json
from bot.slack.blocks import IN_PLACE, Screen, actions, button, context, fenced, note, section, shown
from bot.slack.visit import Visit
from bot.slack.wording import bold, moment
from playbooks.limits import size_in_words
from store.inbox import Received
from store.prose import counted

_EVENTS_A_PAGE = 12
_BYTES_SHOWN = 6000
_EMOJI = {
    "ran": "white_check_mark",
    "filtered": "white_circle",
    "duplicate": "fast_forward",
    "debounced": "clock3",
    "paused": "double_vertical_bar",
    "capped": "octagonal_sign",
    "refused": "no_entry_sign",
}


async def page(visit: Visit, reference: Reference, before: int | None = None) -> Screen:
    found = await inbox.page(visit.desk, visit.person, reference, before, _EVENTS_A_PAGE)
    title, routine_id = f"*Inbox* of {bold(found.definition.name)}", found.routine.id
    if not found.entries:
        takes_none = found.definition.trigger in ("schedule", "manual")
        return note(
            f"{title}: {'only webhooks, channels and conditions have one' if takes_none else 'nothing has arrived'}."
        )
    blocks = [section(title)]
    for entry in found.entries:
        blocks.append(
            section(_lines(entry), button("Open", "event", entry.id) if found.may_open and entry.has_body else None)
        )
        blocks += actions([button("Replay", "replay", entry.id) if found.may_replay and entry.has_body else None])
    in_bulk = [
        replay_paused_button(routine_id, found.paused) if found.paused else None,
        button(f"Replay the {found.capped:,} capped", "replay_capped", routine_id) if found.capped else None,
        button("Replay all that failed", "replay_failed", routine_id) if found.has_failed else None,
    ]
    older = button("Older", "older_events", f"{routine_id}:{found.following}") if found.following else None
    return Screen(title, [*blocks, *actions(in_bulk if found.may_replay else ()), *actions([older], IN_PLACE)])


async def offer(visit: Visit, routine_id: int) -> list[Json]:
    """For a routine that has just been resumed."""
    found = await inbox.page(visit.desk, visit.person, routine_id, None, 1)
    if not (found.paused and found.may_replay):
        return []
    text = f"{counted(found.paused, 'event')} arrived while it was paused, and did not run."
    return [
        section(text),
        *actions([replay_paused_button(routine_id, found.paused), button("Inbox", "inbox", routine_id)]),
    ]


def replay_paused_button(routine_id: int, count: int) -> Json:
    return button(f"Replay the {count:,} from the pause", "replay_paused", routine_id, "primary")


async def event(visit: Visit, event_id: int) -> Screen:
    definition, entry, headers, body = await inbox.opened(visit.desk, visit.person, event_id, _BYTES_SHOWN)
    with suppress(ValueError, RecursionError):
        body = json.dumps(json.loads(body), indent=1, ensure_ascii=False)
    listed = "\n".join(f"{name}: {value}" for name, value in headers.items())
    blocks = [
        section(f"{bold(definition.name)}, event {entry.id}\n{_lines(entry)}"),
        *([section(fenced(listed, 1500))] if listed else ()),
        section(fenced(body.encode(errors="replace").decode(), 2900) if body.strip() else "The body is empty."),
        context(size_in_words(entry.size), "the API has more of it" if len(body) > 2900 else None),
    ]
    details = button("Details", "details", entry.run_id) if entry.run_id else None
    return Screen(f"Event {entry.id}", blocks + actions([button("Replay", "replay", entry.id), details]))


async def replay(visit: Visit, event_id: int) -> Screen:
    run_id, definition = await inbox.replay(visit.desk, visit.person, event_id)
    text = f":arrow_forward: Replaying event {event_id} as run {run_id} of {bold(definition.name)}."
    return note(text, button("Details", "details", run_id))


async def replay_all(visit: Visit, routine_id: int, which: Literal["failed", "paused", "capped"]) -> Screen:
    count, definition = await inbox.replay_all(visit.desk, visit.person, routine_id, which)
    if not count:
        return note(f"{bold(definition.name)} has none of those left to replay.")
    return note(
        f":arrow_forward: Replaying {counted(count, 'event')} of {bold(definition.name)}.",
        button("History", "history", routine_id),
    )


def _lines(entry: Received) -> str:
    parts = [f":{_EMOJI[entry.outcome]}: {entry.outcome}", moment(entry.created_at)]
    parts += [f"run {entry.run_id}: {wording.status(entry.run_status)}"] if entry.run_status else []
    return "\n".join(
        filter(
            None, ["  ·  ".join(parts), entry.label and f"> {shown(entry.label, 150)}", shown(entry.reason or "", 400)]
        )
    )
