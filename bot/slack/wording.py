"""How the same things are said everywhere: people, places, times, statuses and help. All of it is mrkdwn."""

from collections.abc import Iterable
from datetime import UTC, datetime
from urllib.parse import quote
from zoneinfo import ZoneInfo

from bot.slack.markup import escape
from playbooks.access import is_group, is_person
from store.definition import ApprovalRule
from store.places import THREAD, in_slack, shortened
from store.worktrees import Standing

_STATUS_EMOJI = {
    "queued": "clock3",
    "running": "arrow_forward",
    "waiting": "hourglass_flowing_sand",
    "done": "white_check_mark",
    "clean": "white_circle",
    "warned": "warning",
    "capped": "octagonal_sign",
    "failed": "x",
    "skipped": "fast_forward",
    "rejected": "no_entry_sign",
    "cancelled": "no_entry_sign",
}
_MOST_NAMED = 20


def status(name: str) -> str:
    return f":{_STATUS_EMOJI[name]}: {name}"


def bold(text: str) -> str:
    return f"*{escape(text)}*"


def mention(reference: str) -> str:
    if not in_slack(reference):
        return "the message's thread" if reference == THREAD else escape(shortened(reference))
    if is_group(reference):
        return f"<!subteam^{reference}>"
    return f"<@{reference}>" if is_person(reference) else f"<#{reference}>"


def listed(items: Iterable[str], last: str = "and") -> str:
    words = list(items)
    if len(words) > _MOST_NAMED:
        words[_MOST_NAMED:] = [f"{len(words) - _MOST_NAMED} more"]
    return f"{', '.join(words[:-1])} {last} {words[-1]}" if len(words) > 1 else "".join(words)


def mentions(references: Iterable[str], last: str = "and") -> str:
    return listed(map(mention, references), last)


def approval_rule(rule: ApprovalRule, approvers: Iterable[str]) -> str:
    who = mentions(approvers, "or") if rule.quorum == 1 else f"{rule.quorum} of {mentions(approvers)}"
    where = f" in {mention(rule.channel)}" if rule.channel else ""
    return f"{who}{where}, within {rule.expires}{'' if rule.hold_result else ' (results are not held)'}"


def pull(standing: Standing) -> str:
    link = quote(standing.pull_url or "", safe=":/")
    return f"<{link}|{escape(standing.slug)}#{standing.pull}>{', merged' if standing.merged else ''}"


def hosts(names: Iterable[str]) -> str:
    return listed("any public host" if name == "*" else escape(name) for name in names) or "no host"


def moment(at: float) -> str:
    """In the reader's own zone."""
    return f"<!date^{int(at)}^{{date_short}} {{time}}|{datetime.fromtimestamp(at, UTC):%Y-%m-%d %H:%M} UTC>"


def countdown(at: float) -> str:
    """Slack keeps it up to date."""
    return f"<!date^{int(at)}^{{ago}}|at {datetime.fromtimestamp(at, UTC):%Y-%m-%d %H:%M} UTC>"


def coming_runs(times: Iterable[float], zone: ZoneInfo) -> list[str]:
    """In the schedule's zone, so that they can be checked against its words."""
    return [
        f"{local:%a} {local.day} {local:%b %Y, %H:%M}" for local in (datetime.fromtimestamp(at, zone) for at in times)
    ]


def routine_example(command: str) -> str:
    return f"{command} new standup every weekday at 9am to #eng: say What did you ship yesterday?"


def watch_example(command: str) -> str:
    return f'{command} https://status.example.com lacks "All Systems Operational" every 5m to #ops'


def first_commands(prefix: str) -> list[str]:
    """Examples that work with no model."""
    command = f"/{prefix}routine"
    return [
        routine_example(command),
        f"{command} new alerts on webhook to #ops approved by @dana: say {{{{ payload.host }}}} is down",
        f'{command} new triage on message in #general matching "help" to thread: say Someone will be with you soon.',
    ]


def routine_help(command: str) -> str:
    return (
        f"`{command} new` opens the form. In one line, it is:\n"
        f"`{command} new NAME WHEN [to #channel] [approved by @person]: PLAYBOOK`\n"
        "WHEN is a schedule, `on webhook`, `on github`, `on message in #channel`, `when URL changes` or `on demand`. "
        "A playbook that starts with `say` is a template, a fenced block with a language is a script, and an agent "
        "follows any other.\n"
        f"`{command} list`   `{command} history [NAME]`   `{command} rollback NAME [VERSION]`\n"
        f"`{command} show|edit|run|test|check|pause|resume|inbox|secret|delete NAME`\n"
        f"`{command} connect`   `{command} transfer NAME to @person`   `{command} audit [NAME]`   "
        f"`{command} settings`"
    )


def watch_help(command: str) -> str:
    return (
        f'`{command} URL [CHECK] [in "SELECTOR"] [every 5m] [once] [to #channel]`\n'
        'CHECK is `changes`, `contains "…"`, `lacks "…"`, `matches "…"`, `lacks matching "…"` or `means "…"`.\n'
        f"`{command} list`   `{command} check|edit|pause|resume|stop ID`"
    )


def followup_help(command: str) -> str:
    return (
        f"`{command} tomorrow 9am: check the deploy`   `{command} check the deploy in 2 hours`\n"
        f"`{command} T-12 friday [unless done] wake: MESSAGE`   `{command} T-12 friday [unless done] move COLUMN`\n"
        f"`{command} list`   `{command} cancel F-7`   In a thread: `@watchbill followup in 2 days: recheck`"
    )


def ticket_help(command: str) -> str:
    return (
        f"`{command} new TITLE`   `{command} board`   `{command} settings`\n"
        f"`{command} show|start|stop|edit|recur T-12`   `{command} move T-12 COLUMN`\n"
        f"`{command} assign T-12 @person`   `{command} block|unblock T-12 by T-7`\n"
        f"`{command} start T-12 at reset [on ACCOUNT]`"
    )
