"""The ledger in Slack: a page of runs, and one run in full."""

from bot.actions.ledger import Entry
from bot.slack import wording
from bot.slack.api import Json
from bot.slack.blocks import IN_PLACE, Screen, actions, button, context, facts, fenced, note, section, shown
from bot.slack.requests import standing
from bot.slack.splitting import split_plain
from bot.slack.typed import with_names
from bot.slack.wording import bold, mention, moment
from store.outbox import Delivery
from store.prose import counted
from store.runs import Run
from store.spending import dollars

_CAUSES = {
    "schedule": "on schedule",
    "webhook": "from a webhook",
    "channel": "from a message",
    "condition": "from a check",
    "followup": "at its time",
    "chat": "in a chat",
}
_MOST_STEPS = 15
_RESULT_PIECES, _PIECE_CHARACTERS = 4, 2000


def history(entries: list[Entry], of: int | None, following: int | None, title: str) -> Screen:
    if not entries:
        return note(f"{title}: there are no runs yet.")
    older = button("Older", "older", f"{of or ''}:{following}") if following else None
    return Screen(title, [section(title), *rows(entries), *actions([older], IN_PLACE)])


def rows(entries: list[Entry]) -> list[Json]:
    blocks = []
    for entry in entries:
        run = entry.run
        lines = [_headline(entry), "  ·  ".join([moment(run.created_at), _cause(run), *_undelivered(entry)])]
        if run.reason:
            lines.append(shown(run.reason, 200))
        blocks.append(section("\n".join(lines), button("Details", "details", run.id)))
        blocks += actions([button("Cancel", "cancel", run.id) if entry.may_cancel else None])
    return blocks


def details(entry: Entry) -> Screen:
    run = entry.run
    worked = f"worked for {run.worked:,.1f} s" if run.worked else None
    blocks = [
        section(_headline(entry) + (f"\n{shown(run.reason)}" if run.reason else "")),
        facts(
            [
                ("Started", f"{moment(run.created_at)}, {_cause(run)}"),
                ("Ticket", f"T-{run.ticket_id}" if run.ticket_id else None),
                ("Pull requests", "\n".join(map(wording.pull, entry.pulls))),
                ("Due", moment(run.due_at) if run.due_at else None),
                ("Finished", moment(run.finished_at) if run.finished_at else None),
                ("Model", f"{shown(run.model)}, {counted(run.tokens, 'token')}" if run.model else None),
                ("Cost", None if run.usd is None else dollars(run.usd)),
            ]
        ),
        *_part("Warnings", [shown(warning, 300) for warning in run.warnings or ()]),
        *_part("Approvals", [standing(approval) for approval in entry.approvals[-5:]]),
        *_part("Deliveries", [_delivery(delivery) for delivery in entry.deliveries]),
        *_part("Steps", _steps(entry)),
        *_result(entry.result),
        context(f"version {run.version}", worked, run.node and f"on {shown(run.node)}"),
    ]
    failed = [delivery for delivery in entry.deliveries if delivery.state == "failed" and entry.may_change]
    buttons = [
        button("Cancel", "cancel", run.id) if entry.may_cancel else None,
        *(button("Retry", f"retry:{delivery.id}", delivery.id) for delivery in failed[:5]),
    ]
    return Screen(_headline(entry), blocks + actions(buttons))


def _headline(entry: Entry) -> str:
    late = ", late" if entry.run.late else ""
    return f"{wording.status(entry.run.status)}{late}   {bold(entry.definition.name)}, run {entry.run.id}"


def _cause(run: Run) -> str:
    if run.trigger in ("manual", "replay"):
        verb = "run" if run.trigger == "manual" else "replayed"
        return f"{verb} by {mention(run.started_by)}" if run.started_by else f"{verb} through the API"
    if run.trigger == "ticket":
        return f"started by {mention(run.started_by)}" if run.started_by else "its worker"
    return _CAUSES[run.trigger]


def _undelivered(entry: Entry) -> list[str]:
    troubled = [each for each in entry.deliveries if each.error]
    return [f":warning: not delivered to {wording.mentions(each.destination for each in troubled)}"] if troubled else []


def _delivery(delivery: Delivery) -> str:
    state = f"sent {moment(delivery.finished_at or 0)}" if delivery.state == "sent" else delivery.state
    return f"{mention(delivery.destination)}: {state}{'. ' + shown(delivery.error, 300) if delivery.error else ''}"


def _steps(entry: Entry) -> list[str]:
    lines = [f"{number}. {shown(step.summary, 150)}" for number, step in enumerate(entry.steps, 1)]
    return lines if len(lines) <= _MOST_STEPS else [*lines[:3], "…", *lines[4 - _MOST_STEPS :]]


def _part(title: str, lines: list[str]) -> list[Json]:
    return [section("\n".join([f"*{title}*", *lines]))] if lines else []


def _result(result: str | None) -> list[Json]:
    if not result:
        return []
    pieces: list[str] = []
    position = 0
    while position < len(result) and len(pieces) < _RESULT_PIECES:
        size = _PIECE_CHARACTERS
        # Escaping makes it longer, and a piece that was clipped would leave a gap.
        while len(fenced(piece := split_plain(result[position : position + size + 1], size)[0], 20_000)) > 2900:
            size //= 2
        pieces.append(piece)
        position += len(piece)
    blocks = [
        section(("" if index else "*Result*\n") + fenced(with_names(piece), 2900)) for index, piece in enumerate(pieces)
    ]
    if left := len(result) - sum(map(len, pieces)):
        blocks.append(context(f"{counted(left, 'more character')} are in the delivered result, and in the API."))
    return blocks
