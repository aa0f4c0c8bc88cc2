"""Night Shift: starting a ticket at its account's reset, stopping it at eight hours, and the morning's message."""

from datetime import datetime
from zoneinfo import ZoneInfo

from playbooks import tickets as rules
from playbooks.connections.models import Models
from store import connections, missions, outcomes, people, runs, shifts, tickets, timers, usage, waiting
from store.durations import seconds
from store.outcomes import Ending
from store.prose import Prose, counted, escaped
from store.runs import Outcome, Run
from store.shifts import Shift
from store.timers import Timer
from store.transaction import Tx
from store.usage import Window

_NEEDS_YOU = "**needs you**"


def windows_of(tx: Tx, models: Models, account: str) -> list[Window]:
    """Raises Hindered for an account that cannot work unattended."""
    if account == usage.OPERATORS:
        if models.default is None:
            raise rules.Hindered(rules.NO_MODEL)
        return usage.windows(tx, account, models.default.account.allowance)
    found = connections.named(tx, [account]).get(account)
    if found is None or found.settings.kind != "model":
        raise rules.Hindered(f"There is no model account `{account[:100]}`.")
    if found.locked:
        raise rules.Hindered(f"`{account}` is personal, and needs its password at each run. Choose a shared account.")
    return usage.windows(tx, account, found.settings.allowance)


def begin(models: Models, tx: Tx, fired: list[Timer]) -> None:
    for timer in fired:
        if not ((shift := shifts.get(tx, int(timer.key))) and shift.pending):
            continue
        if tickets.is_done(tx, tickets.lock(tx, shift.ticket_id)):
            shifts.call_off(tx, shift, None, "It is done already.")
        else:
            try:
                _begin(tx, models, shift)
            except rules.Hindered as cause:
                shift.trouble = str(cause)
            shifts.save(tx, shift)
            shifts.expect_morning(tx, shift.person, shift.zone)


def _begin(tx: Tx, models: Models, shift: Shift) -> None:
    ticket = tickets.lock(tx, shift.ticket_id)
    if full := usage.fullest(windows_of(tx, models, shift.account)):
        shift.at, shift.postponed = full.resets_at, shift.postponed + 1
        return
    shift.run_id = rules.start(tx, ticket, shift.choice, shift.person, account=shift.account, at_night=True)
    timers.put(tx, [Timer("shift_end", str(shift.run_id), tx.now + seconds(shifts.LONGEST))])


def end(tx: Tx, fired: list[Timer]) -> None:
    """One that waits for a person is theirs to decide, and goes on within its timeout."""
    stopped = Outcome("failed", reason="Night Shift stopped it at eight hours. Start it again to go on.")
    for run in runs.lock(tx, [int(timer.key) for timer in fired]).values():
        if run.status != "waiting" or waiting.is_for_a_time(tx, run.id):
            outcomes.finish(tx, [Ending(run.id, stopped)])


def tell(tx: Tx, fired: list[Timer]) -> None:
    """What is still going on is told of again the next morning."""
    for timer in fired:
        lines = []
        for shift in shifts.of_person(tx, timer.key):
            if shift.pending and not shift.postponed:
                continue
            run, ticket = runs.get(tx, shift.run_id or 0), tickets.lock(tx, shift.ticket_id)
            lines.append(f"- **{ticket.handle}** {escaped(ticket.title)}: {_how_it_went(tx, shift, run)}")
            if shift.pending or (run and run.finished_at is None and not _awaits_a_person(tx, run)):
                shifts.expect_morning(tx, shift.person, shift.zone)
            else:
                shifts.remove(tx, shift)
        if lines:
            people.tell(
                tx, timer.key, "Night Shift", Prose("\n".join(["🌅 **How the night went**", "", *lines]), (), ())
            )


def _awaits_a_person(tx: Tx, run: Run) -> bool:
    return run.status == "waiting" and not waiting.is_for_a_time(tx, run.id)


def _how_it_went(tx: Tx, shift: Shift, run: Run | None) -> str:
    if shift.trouble:
        return f"{_NEEDS_YOU}. It could not start. {escaped(shift.trouble)}"
    if shift.pending:
        when = f"{datetime.fromtimestamp(shift.at, ZoneInfo(shift.zone)):%a %H:%M}"
        return f"has not started, since its account was still nearly full. It waits for the reset on {when}."
    if run is None:
        return "ran, and its run is no longer kept."
    mission = missions.get(tx, run.id)
    held = f" at “{escaped(mission.held_at.step.label)}”" if mission and mission.held_at else ""
    if _awaits_a_person(tx, run):
        return f"{_NEEDS_YOU}. It waits for a person{held}."
    if run.finished_at is None:
        return f"is still at work{held}. {run.reason or ''}".strip()
    if run.status in runs.DELIVERED:
        passed = sum(bool(each.receipt) for each in mission.entries) if mission else 0
        warned = ", and has warnings" if run.status == "warned" else ""
        return f"finished, with {counted(passed, 'receipt')}{warned}. Its answer is in the card's thread."
    why = escaped(" ".join((run.reason or "").split())[:400])
    return f"was stopped. {why}" if run.status == "cancelled" else f"{_NEEDS_YOU}. It ended `{run.status}`{held}. {why}"
