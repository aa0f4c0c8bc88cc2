"""What steps, modes and receipts are called."""

from bot.slack.blocks import clipped, shown
from store.definition import MissionChoice, Mode
from store.library import Level, Step, StepKind
from store.missions import Entry
from store.projects import DONE

ORGANISATION = "-"

KINDS: dict[StepKind, str] = {
    "worker": "the worker's",
    "person": "a person's",
    "bot": "the bot's",
    "guidance": "guidance",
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
    """Whose it is, and the receipt that it can earn."""
    if step.kind == "worker":
        return f"{KINDS[step.kind]}, {step.level}"
    return KINDS[step.kind]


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
    return f"Moves the card to {shown(step.column.capitalize() if step.column == DONE else step.column)}"


def chosen(choice: MissionChoice) -> str:
    if choice.steps is not None:
        return clipped(" ".join(f"`{key}`" for key in choice.steps), 1500) or "Only the required steps"
    if choice.template:
        return f"The template “{shown(choice.template)}”"
    return f"The {choice.preset.capitalize()} preset" if choice.preset else "The project's default"
