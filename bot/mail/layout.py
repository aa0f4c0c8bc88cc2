"""A draft laid out twice: as plain text, and as HTML with inline styles, which every mail reader keeps."""

from html import escape

from bot.mail.body import visible, warning_html
from bot.mail.drafts import Draft

_MONO = "font-family:ui-monospace,Menlo,Consolas,monospace;font-size:13px;background:#f5f7f9"
_CELL = "padding:6px 12px;border:1px solid #e3e7ec"
_STYLES = {
    "p": "margin:0 0 12px",
    "a": "color:#1665ad",
    "h1": "margin:0 0 10px;font-size:21px",
    "h2": "margin:0 0 10px;font-size:18px",
    "h3": "margin:0 0 10px;font-size:16px",
    "ul": "margin:0 0 12px;padding-left:24px",
    "ol": "margin:0 0 12px;padding-left:24px",
    "code": f"{_MONO};padding:1px 4px;border-radius:4px",
    "pre": f"{_MONO};margin:0 0 12px;padding:12px;border-radius:6px;white-space:pre-wrap",
    "blockquote": "margin:0 0 12px;padding-left:12px;border-left:3px solid #c2c9d2;color:#5b6675",
    "table": "margin:0 0 12px;border-collapse:collapse",
    "th": f"{_CELL};background:#f5f7f9",
    "td": _CELL,
    "hr": "border:0;border-top:1px solid #e3e7ec",
}
_PAGE = (
    "max-width:640px;margin:0 auto;padding:24px 16px;background:#fff;color:#1a2029;overflow-wrap:break-word;"
    "font:15px/1.55 -apple-system,'Segoe UI',Roboto,Helvetica,Arial,sans-serif"
)
# The frame tells what is asked about from what Watchbill says, which that text could otherwise imitate.
_FRAME = "margin:0 0 16px;padding:16px 16px 4px;border:1px solid #c2c9d2;border-radius:8px"
_WARNING = "margin:0 0 12px;padding:8px 12px;border-radius:6px;background:#fdf0cb;color:#463a17"
_BUTTON = (
    "display:inline-block;padding:11px 22px;border-radius:8px;background:#1665ad;color:#fff;"
    "font-weight:600;text-decoration:none"
)
_NOTE = "margin:0 0 8px;font-size:13px;color:#5b6675"
_FOOTER = "margin:24px 0 0;padding-top:12px;border-top:1px solid #e3e7ec;font-size:12px;color:#5b6675"
_RULE = "-" * 40


def plain(draft: Draft) -> str:
    parts = list(draft.lead)
    if draft.body:
        parts.append(f"{_RULE}\n{draft.body.plain()}\n{_RULE}" if draft.button else draft.body.plain())
    parts += [f"Warning: {warning}" for warning in draft.warnings]
    if draft.button:
        parts.append(":\n".join(draft.button))
    return visible("\n\n".join([*parts, *draft.notes, f"-- \n{draft.footer}\n"]))


async def html(draft: Draft) -> str:
    parts = [_paragraph(line, _STYLES["p"]) for line in draft.lead]
    if draft.body:
        body = await draft.body.html(_STYLES)
        parts.append(f'<div dir="auto" style="{_FRAME if draft.button else ""}">{body}</div>')
    parts += [f'<p style="{_WARNING}">{warning_html(warning)}</p>' for warning in draft.warnings]
    if draft.button:
        label, link = draft.button
        parts.append(f'<p style="margin:20px 0"><a href="{escape(link)}" style="{_BUTTON}">{label}</a></p>')
    parts += [*(_paragraph(note, _NOTE) for note in draft.notes), _paragraph(draft.footer, _FOOTER)]
    head = '<head><meta charset="utf-8"><meta name="viewport" content="width=device-width"></head>'
    content = "\n".join(parts)
    return f'<!doctype html>\n<html>{head}<body style="margin:0"><div style="{_PAGE}">\n{content}\n</div></body></html>'


def _paragraph(text: str, style: str) -> str:
    lines = escape(visible(text)).replace("\n", "<br>")
    return f'<p style="{style}">{lines}</p>'
