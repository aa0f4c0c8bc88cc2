"""A mission on its ticket's card, and under "Read the receipts"."""

from bot.actions import missions
from bot.slack.api import Json
from bot.slack.blocks import IN_PLACE, Screen, actions, button, context, fenced, section, shown
from bot.slack.missions import words
from bot.slack.visit import Visit
from bot.slack.wording import mention, mentions, moment
from store.missions import Entry, Mission

_ON_A_CARD, _A_PAGE = 12, 15
_LEGEND = "`verified`: Watchbill ran it.   `ai-reviewed`: a model judged it.   `reported`: someone said so."


def on_card(mission: Mission | None) -> list[Json]:
    """A long one shows the steps around the one that holds it."""
    if not (mission and (entries := mission.shown)):
        return []
    held = mission.held_at
    start = max(min((entries.index(held) if held else len(entries)) - _ON_A_CARD // 2, len(entries) - _ON_A_CARD), 0)
    lines = [words.line(each, current=each is held) for each in entries[start : start + _ON_A_CARD]]
    lines += [f"_and {len(entries) - _ON_A_CARD} more_"] if entries[_ON_A_CARD:] else []
    warnings = [context(f":warning: {shown(' '.join(mission.notes))}")] if mission.notes else []
    return [section("\n".join([f"*Mission*   {_standing(mission)}", *lines])), *warnings]


def buttons(mission: Mission | None) -> list[Json | None]:
    running = mission and mission.state == "running"
    return [
        button("Read the receipts", "receipts", f"{mission.run_id}:0") if mission and mission.shown else None,
        button("Skip a step", "skip_step", f"{mission.run_id}:")
        if mission and (mission.held_at if running else mission.required_open)
        else None,
        button("Add a step", "add_step", mission.run_id) if mission and running and mission.amendable else None,
    ]


async def page(visit: Visit, run_id: int, start: int) -> Screen:
    found = await missions.find(visit.desk, visit.person, run_id)
    mission, with_evidence = found.mission, await missions.may_read_evidence(visit.desk, visit.person, found)
    title = f"*Receipts* of *{found.ticket.handle}*   {_standing(mission)}"
    rows = [
        section(_in_full(each, current=each is mission.held_at, with_evidence=with_evidence))
        for each in mission.shown[start : start + _A_PAGE]
    ]
    more = button("More", "receipts", f"{run_id}:{start + _A_PAGE}") if mission.shown[start + _A_PAGE :] else None
    return Screen(title, [section(title), *rows, context(_LEGEND), *actions([more], IN_PLACE)])


def _standing(mission: Mission) -> str:
    if held := mission.held_at:
        return f"{'held' if mission.state == 'running' else 'stopped'} at {shown(held.step.label)}"
    return mission.state


def _in_full(entry: Entry, *, current: bool, with_evidence: bool) -> str:
    lines = [f"{words.line(entry, current=current)}   ·   {shown(entry.phase)}"]
    lines += [f"Added by {mention(entry.added_by)}."] if entry.added_by else []
    said = entry.note
    if receipt := entry.receipt:
        lines.append(
            f"{shown(receipt.how)}{f' by {mentions(receipt.by)}' if receipt.by else ''}  ·  {moment(receipt.at)}"
        )
        said = receipt.evidence
    if said and (with_evidence or entry.state == "inapplicable" or (receipt and receipt.skipped)):
        lines.append(shown(said) if entry.state == "inapplicable" else fenced(said, 2200))
    return "\n".join(lines)
