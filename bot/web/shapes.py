"""Routines and runs as the API writes them."""

from typing import Any

from bot.actions.backtests import Backtest
from bot.actions.estimates import Estimate
from bot.actions.finding import Shown
from bot.actions.ledger import Entry
from bot.actions.watchers import as_watcher
from bot.web.answers import rfc3339
from playbooks.work import hosts_of
from store.definition import Definition
from store.inbox import Received
from store.worktrees import Standing

READ_ONLY = frozenset(
    (
        "version",
        "paused_reason",
        "next_run",
        "next_runs",
        "when",
        "reaches",
        "webhook_url",
        "warnings",
        "last_check",
        "estimate",
        "usd_this_month",
        "file",
    )
)
SECRETS = ("webhook_secret", "delivery_secret", "data_token")
STEP_MARKS = ("differs", "local", "project_values")


def routine_json(shown: Shown) -> dict[str, Any]:
    routine, definition = shown.routine, shown.definition
    return {
        "handle": shown.handle,
        **definition.given(),
        "description": definition.summary,
        "overlap": definition.overlap_rule,
        "ticket": definition.ticketing or "none",
        "state": "active" if routine.active else "paused",
        "paused_reason": routine.paused_reason,
        "version": routine.version,
        "when": shown.when,
        "next_run": rfc3339(shown.coming[0]) if routine.active and shown.coming else None,
        "next_runs": [rfc3339(at) for at in shown.coming],
        "reaches": hosts_of(definition),
        "webhook_url": shown.webhook_url,
        "file": routine.file,
        "usd_this_month": shown.spent,
        **({"estimate": estimate_json(shown.estimate)} if shown.estimate else {}),
        **({"last_check": _check_json(shown)} if shown.standing else {}),
    }


def estimate_json(estimate: Estimate | None) -> dict[str, Any] | None:
    return _picked(estimate, "model", "usd_per_run", "runs_per_month", "usd_per_month", "words") if estimate else None


def backtest_json(backtest: Backtest) -> dict[str, Any]:
    about = ("status", "reason", "warnings", "would_have", "tokens", "usd", "real")
    items = [
        {
            "before": pair.before.result,
            "after": pair.after.result,
            "changed": pair.changed,
            "event": pair.event and _picked(pair.event, "id", "label", "created_at"),
            "before_run": _picked(pair.before, *about),
            "after_run": _picked(pair.after, *about),
        }
        for pair in backtest.pairs
    ]
    estimates = dict(zip(("before", "after"), map(estimate_json, backtest.estimates), strict=True))
    return {"items": items, "next": None, "estimate": estimates, "warnings": backtest.warnings}


def secrets_json(shown: Shown) -> dict[str, str | None]:
    assert shown.secrets, "the operator sees every secret"
    webhook = shown.secrets.webhook if shown.definition.webhook else None
    return dict(zip(SECRETS, (webhook, shown.secrets.delivery, shown.secrets.data), strict=True))


def watcher_json(shown: Shown) -> dict[str, Any]:
    known = routine_json(shown)
    return {
        "id": shown.handle,
        **as_watcher(shown.definition),
        **{name: known[name] for name in ("state", "paused_reason", "version", "when", "last_check")},
    }


def event_json(entry: Received) -> dict[str, Any]:
    return {
        **_picked(entry, "id", "source", "outcome", "reason", "label", "size", "created_at", "run_status"),
        "run": entry.run_id,
        "replayable": entry.has_body,
    }


def _check_json(shown: Shown) -> dict[str, Any] | None:
    standing = shown.standing
    return _picked(standing, "checked_at", "saw", "error", "failures") if standing and standing.checked_at else None


def without_echoes(given: dict[str, Any], current: Definition) -> dict[str, Any]:
    """A default that GET filled in goes on following the playbook or the trigger when it is sent back."""
    derived = {"description": current.summary} if current.description is None else {}
    if current.ticket is None:
        derived["ticket"] = current.ticketing or "none"
    if current.overlap is None and ("schedule" in given) == bool(current.schedule):
        derived["overlap"] = current.overlap_rule
    return {name: value for name, value in given.items() if name not in derived or derived[name] != value}


def pull_json(standing: Standing) -> dict[str, Any]:
    return {"repo": standing.slug, "number": standing.pull, "url": standing.pull_url, "merged": standing.merged}


def run_json(entry: Entry) -> dict[str, Any]:
    run = entry.run
    return {
        "id": run.id,
        "routine": entry.routine.first_handle,
        **_picked(run, "version", "trigger", "started_by", "status", "reason", "late", "model", "node", "tokens"),
        "usd": run.usd,
        **_picked(run, "due_at", "created_at", "started_at", "finished_at"),
        "ticket": run.ticket_id and f"T-{run.ticket_id}",
        "pull_requests": [pull_json(each) for each in entry.pulls],
        "result": entry.result,
        "warnings": run.warnings or [],
        "steps": [_picked(step, "kind", "summary", "started_at", "finished_at") for step in entry.steps],
        "approvals": [
            {
                "kind": approval.subject.kind,
                **_picked(approval, "id", "state", "approvers", "quorum", "votes", "decided_by", "answer"),
                **_picked(approval, "created_at", "expires_at", "decided_at"),
            }
            for approval in entry.approvals
        ],
        "deliveries": [
            _picked(each, "destination", "state", "attempts", "error", "finished_at") for each in entry.deliveries
        ],
    }


def _picked(record: object, *names: str) -> dict[str, Any]:
    return {name: rfc3339(getattr(record, name)) if name.endswith("_at") else getattr(record, name) for name in names}
