"""What steps, modes and receipts are called."""

from bot.slack.blocks import clipped, shown
from store.definition import MissionChoice, Mode
from store.library import BotAction, Level, RepoCheck, Step, StepKind
from store.missions import Entry
from store.projects import DONE

ORGANISATION = "-"

_KINDS: dict[StepKind, str] = {
    "worker": "The worker does it",
    "person": "A person decides",
    "bot": "Watchbill does it",
    "guidance": "Guidance for the worker",
}
_CHECKED: dict[Level, str] = {
    "verified": "Watchbill checks it",
    "ai-reviewed": "a model judges it",
    "reported": "nothing checks it",
}
CHECKS: dict[RepoCheck, str] = {
    "none": "None",
    "tests-pass": "The repo's tests pass",
    "tests-fail": "The repo's tests passed before, and now fail",
    "merges": "It merges without a conflict",
    "findings": "The worker has ranked its findings",
}
ACTIONS: dict[BotAction, str] = {
    "move": "Moves the card",
    "intake": "Takes the oldest issue that matches the routine's intake",
    "file-issue": "Files the top finding, or else the ticket, as an issue",
    "mark-ready": "Marks the pull request as ready",
    "ci-green": "Waits until CI has passed",
    "approve-pr": "Approves the pull request, as the repo's second identity",
    "merge": "Merges the commit that was checked, and closes the issue",
}
MODES: dict[Mode, str] = {"planning": "Planning", "build": "Build", "both": "Both"}

_LEVELS: dict[Level, str] = {
    "verified": ":white_check_mark:",
    "ai-reviewed": ":robot_face:",
    "reported": ":speech_balloon:",
}


def project_in(scope: str) -> str | None:
    return None if scope == ORGANISATION else scope


def nature(step: Step) -> str:
    return _KINDS[step.kind] + (f", and {_CHECKED[step.level]}" if step.kind == "worker" else "")


def line(entry: Entry, *, current: bool) -> str:
    label = shown(entry.step.label)
    if entry.receipt:
        skipped = ", skipped" if entry.receipt.skipped else ""
        return f"{_LEVELS[entry.receipt.level]} {label}  `{entry.receipt.level}`{skipped}"
    if entry.step.kind == "guidance":
        return f":pushpin: {label}  _guidance_"
    if entry.state == "inapplicable":
        return f":heavy_minus_sign: {label}  _did not apply_"
    marks = ["check failed" if entry.note else "", "required" * entry.step.required, "added" * bool(entry.added_by)]
    said = f"  _{', '.join(filter(None, marks))}_" if any(marks) else ""
    return f":arrow_forward: *{label}*{said}" if current else f":white_circle: {label}{said}"


def deed(step: Step) -> str:
    column = shown(step.column.capitalize() if step.column == DONE else step.column)
    return ACTIONS[step.action] + (f" to {column}" if step.action == "move" else "")


def chosen(choice: MissionChoice) -> str:
    if choice.steps is not None:
        return clipped(" ".join(f"`{key}`" for key in choice.steps), 1500) or "Only the required steps"
    if choice.template:
        return f"The template “{shown(choice.template)}”"
    return f"The {choice.preset.capitalize()} preset" if choice.preset else "The project's default"
