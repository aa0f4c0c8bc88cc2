"""What a playbook's text suggests that its author meant otherwise: another kind, a delivery, or a connection."""

import re

from bot.actions.desk import Refusal
from store.definition import Definition

_DELIVERS_ITSELF = re.compile(
    r"\b(?:post|send|deliver|share|dm|email)\b[^.\n]{0,60}?\b(?:to|in|on|with) (?:the )?(?:<?[#@]\w|slack\b|channel\b)",
    re.IGNORECASE,
)
_TAG = re.compile(r"\{\{[^{}\n]{1,200}\}\}|\{%[^{}\n]{1,200}%\}")
_SAY = re.compile(r"\s*+say[:\s]")
_CREDENTIAL = re.compile(
    r"\b(?:[Bb]earer|Authorization\W{1,5}(?:Basic|[Tt]oken)) (?=[\w.~+/=-]{0,200}[0-9a-z][0-9_])[\w.~+/=-]{8}"
    r"|\b(?:[sr]k_(?:live|test)_|sk-ant-|sk-proj-|gh[pousr]_|github_pat_|glpat-|xox[abp]-|lin_api_)[\w-]{6}"
)


def require_a_clear_kind(draft: Definition, old: Definition | None) -> None:
    """With no `kind`, what reads as a template would be paid for as an agent's instructions."""
    if "kind" in draft.model_fields_set or (old and (old.kind, old.playbook) == (draft.kind, draft.playbook)):
        return
    text = draft.playbook.lstrip()
    if _TAG.match(text) or (_SAY.match(text) and _TAG.search(text)):
        raise Refusal(
            "The playbook reads as a template, and no `kind` is given. To post it with its fields filled in, give "
            "`kind: template`, with no `say` in front. To hand it to an agent, give `kind: markdown`.",
            "playbook",
        )


def warnings_for(draft: Definition) -> list[str]:
    text, for_an_agent, warnings = draft.playbook, draft.kind == "markdown", []
    if _CREDENTIAL.search(text):
        warnings.append(
            "The playbook seems to hold a secret, which whoever sees the routine can read. Keep it in a connection "
            "instead (the command `routine connect`), which adds it to requests unseen, and then replace that key."
        )
    if for_an_agent and _DELIVERS_ITSELF.search(text):
        warnings.append("The playbook seems to send its own result. It cannot: the result goes where `deliver` says.")
    if for_an_agent and (_TAG.search(text) or _SAY.match(text)):
        warnings.append(
            "An agent follows this playbook, so each run pays for a model. To post the words themselves, with "
            "`{{ … }}` filled in, make it a template: `say` in a command, Do in the form, `kind: template` in a file."
        )
    if draft.kind == "template" and _SAY.match(text):
        warnings.append("The template will post the word “say” too. Only the one-line command needs it.")
    return warnings
