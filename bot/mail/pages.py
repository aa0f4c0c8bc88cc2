"""The approval form's pages, as HTML. They need no script, and load nothing."""

import base64
import hashlib
from dataclasses import dataclass
from html import escape
from pathlib import Path

from bot.mail.body import visible, warning_html
from bot.mail.requests import Asking
from store.approvals import Approval
from store.prose import counted
from store.subjects import HeldResult, Question

_CSS = Path(__file__).with_name("pages.css").read_text(encoding="utf-8")
STYLE_SOURCE = f"'sha256-{base64.b64encode(hashlib.sha256(_CSS.encode()).digest()).decode()}'"
"""Allows the pages' one style sheet in a Content-Security-Policy."""

_MARKS = {"approved": "✓", "pending": "✓", "edited": "✎"}


@dataclass(frozen=True, slots=True)
class Case:
    """A request, as one address sees it."""

    approval: Approval
    name: str
    address: str


async def request(case: Case, asked: Asking, typed: str | None = None, refusal: str | None = None) -> str:
    subject, written, exact = case.approval.subject, asked.body.prose.text, ""
    if any(sign in written for sign in ("](", "]:", "```", "~~~")):  # formatting hides a link's target, for one
        exact = f"<details><summary>As it was written</summary><pre>\n{_text(written)}</pre></details>"
    if not isinstance(subject, Question):
        edit = '<button formmethod="get" name="edit" value="1">Edit</button>' * isinstance(subject, HeldResult)
        controls = _buttons(_button("Approve", "approve", "go"), _button("Reject", "reject", "stop"), edit)
    elif subject.choices:
        choices = (_button(choice, f"choose:{index}") for index, choice in enumerate(subject.choices))
        controls = f'<div class="buttons choices">{"".join(choices)}</div>'
    else:
        controls = _field("Your answer", typed or "", 4, "required") + _buttons(_button("Answer", "answer", "go"))
    return _form(
        case,
        asked,
        "Your answer is needed" if isinstance(subject, Question) else "Your approval is needed",
        f'{_alert(refusal)}<p>{_text(asked.lead)}</p><article dir="auto">{await asked.body.html({})}</article>{exact}',
        _warnings(asked) + controls,
    )


def editor(case: Case, asked: Asking, text: str, refusal: str | None = None) -> str:
    others = case.approval.quorum - 1
    then = f" If you change it, your words need {counted(others, 'more approval')}." if others else ""
    controls = (
        _field("Result, in Markdown", text, 12)
        + _warnings(asked)
        + f'<p class="note">What you approve here is what is sent.{then}</p>'
        + _buttons(_button("Approve", "edit", "go"), '<a class="button" href="?">Cancel</a>')
    )
    return _form(case, asked, "Edit the result", f"{_alert(refusal)}<p>{_text(asked.lead)}</p>", controls)


def standing(case: Case, title: str, detail: str, *, too_late: bool, typed: str | None) -> str:
    state = case.approval.state
    mark = f'<div class="mark {state}" aria-hidden="true">{_MARKS.get(state, "✕")}</div>'
    alert = _alert("This was decided already, so nothing was changed." if too_late else None)
    kept = _field("What you typed, which was not used", typed, 6, "readonly") if typed else ""
    done = '<p class="note">There is nothing more to do here. You can close this page.</p>'
    content = f"{alert}{mark}{_heading(case, title)}<p>{_text(detail)}</p>{kept}{done}"
    return _page(f"{title}: {case.name}", content)


def plain(title: str, detail: str) -> str:
    return _page(title, f"<h1>{_text(title)}</h1><p>{_text(detail)}</p>")


def _form(case: Case, asked: Asking, title: str, shown: str, controls: str) -> str:
    terms = f'<p class="terms">You decide as <b>{_text(case.address)}</b>. {_text(asked.terms)}</p>'
    content = f'{_heading(case, title)}{shown}<form method="post">{controls}</form>{terms}'
    return _page(f"{title}: {case.name}", content)


def _page(title: str, content: str) -> str:
    return (
        '<!doctype html>\n<html lang="en"><head><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width, initial-scale=1"><link rel="icon" href="data:,">'
        f"<title>{_text(title)}</title><style>{_CSS}</style></head>"
        f"<body><header>Watchbill</header><main>{content}</main></body></html>"
    )


def _heading(case: Case, title: str) -> str:
    return f'<h1>{_text(title)}</h1><p class="about">{_text(case.name)} · run {case.approval.run_id}</p>'


def _warnings(asked: Asking) -> str:
    return "".join(f'<p class="warning">{warning_html(warning)}</p>' for warning in asked.warnings)


def _alert(refusal: str | None) -> str:
    return f'<p class="refusal" role="alert">{_text(refusal)}</p>' if refusal else ""


def _field(label: str, text: str, rows: int, attributes: str = "") -> str:
    # A browser drops the first line break after the tag, which must not be the text's own.
    area = f'<textarea id="text" name="text" rows="{rows}" dir="auto" {attributes}>\n{escape(text)}</textarea>'
    return f'<label for="text">{label}</label>{area}'


def _buttons(*buttons: str) -> str:
    return f'<div class="buttons">{"".join(buttons)}</div>'


def _button(label: str, decision: str, look: str = "") -> str:
    return f'<button name="decision" value="{decision}" class="{look}">{_text(label)}</button>'


def _text(text: str) -> str:
    return escape(visible(text))
