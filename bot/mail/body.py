"""A routine's text, whole, as plain text and as HTML."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from html import escape

from bot.mail.names import with_names
from playbooks import worker
from store.prose import UNSEEN, Prose

_LONGEST_ON_THE_LOOP = 10_000
_RENDER_SECONDS = 20
# References and tables let a short text spell a huge page.
_MOST_GROWTH, _ALWAYS_FITS = 8, 500_000


@dataclass(frozen=True, slots=True)
class Body:
    prose: Prose
    names: Mapping[str, str] | None = None
    """For Slack's tokens. None where the text must be shown to the letter."""

    def plain(self) -> str:
        return visible(self.prose.text if self.names is None else with_names(self.prose.text, self.names))

    async def html(self, styles: Mapping[str, str]) -> str:
        """`styles` has each tag's inline style. What cannot be formatted is shown as it was written."""
        size, formatted = len(self.prose.text), None
        if size <= _LONGEST_ON_THE_LOOP:
            formatted = self._formatted(styles)
        else:
            with suppress(worker.TooHeavy):
                job = partial(self._formatted, styles)
                formatted = await worker.run(job, input_bytes=4 * size, seconds=_RENDER_SECONDS)
        if formatted is not None:
            return formatted
        style = f' style="{styles["pre"]}"' if styles else ""
        return f"<pre{style}>\n{escape(self.plain())}</pre>"

    def _formatted(self, styles: Mapping[str, str]) -> str | None:
        from bot.mail.markdown import as_html  # an installation without mail never loads the parser

        html = as_html(self.prose, self.names, styles)
        return html if html and len(html) <= max(_MOST_GROWTH * len(self.prose.text), _ALWAYS_FITS) else None


def visible(text: str) -> str:
    return UNSEEN.sub("\N{REPLACEMENT CHARACTER}", text)


def warning_html(warning: str) -> str:
    """Warnings put names between backticks, and are otherwise not Markdown."""
    return "Warning: " + re.sub(r"`([^`]+)`", r"<code>\1</code>", escape(visible(warning)))


def one_line(text: str, most: int) -> str:
    line = visible(" ".join(text[: 4 * most].split()))
    return line if len(line) <= most else line[: most - 1].rstrip() + "…"
