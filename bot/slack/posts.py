"""A message to post, and how one with a long body is laid out over a thread."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import IntEnum

from bot.slack.api import Json
from bot.slack.blocks import clipped, context, section
from bot.slack.markup import safe_markdown
from bot.slack.splitting import split_markdown, split_plain
from store.prose import Prose


class Style(IntEnum):
    """Each is tried when Slack refuses the one before."""

    MARKDOWN = 0
    SECTIONS = 1
    FILE_ONLY = 2


@dataclass(frozen=True, slots=True)
class Post:
    text: str
    """What a notification shows. Slack takes whom to notify from here."""
    label: str
    """What it is about, under each part."""
    head: Sequence[Json] = ()
    body: Prose | None = None
    mentions: Mapping[str, str] = field(default_factory=dict)
    foot: Sequence[Json] = ()

    def pieces(self, most: int) -> tuple[list[str], bool]:
        """The body of each message, and whether more remains."""
        pieces, more = split_markdown(safe_markdown(self.body, self.mentions), most) if self.body else ([], False)
        return pieces or [""], more

    def part(self, pieces: Sequence[str], index: int, style: Style, marker: str) -> Json:
        continued = "continued in the thread" if len(pieces) > 1 or style is Style.FILE_ONLY else None
        label = context(self.label, f"part {index + 1}" if index else continued) | {"block_id": marker}
        body = _body(pieces[index], style)
        if index:
            return {"text": f"{clipped(self.label, 500)}, part {index + 1}", "blocks": [*body, label]}
        return {"text": self.text, "blocks": [*self.head, *body, label, *self.foot]}


def with_notes(prose: Prose | None, notes: Sequence[str]) -> Prose | None:
    """Notes join the body, so that however many there are, none is cut."""
    if not notes:
        return prose
    prose = prose or Prose("")
    return replace(prose, text="\n\n".join(filter(None, [prose.text, *notes])))


def warned(warnings: Sequence[str]) -> list[str]:
    return [f"⚠️ {' '.join(warning.split())}" for warning in warnings]


def _body(piece: str, style: Style) -> list[Json]:
    if not piece:
        return []
    if style is Style.MARKDOWN:
        return [{"type": "markdown", "text": piece}]
    if style is Style.SECTIONS:
        return [section(part) for part in split_plain(piece, 3000) if part.strip()]
    return [section("Slack would not show this text, so it is in the file in the thread.")]
