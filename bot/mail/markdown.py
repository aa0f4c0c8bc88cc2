"""Markdown as HTML that loads nothing, runs nothing and hides no link."""

import re
from collections.abc import Iterator, Mapping, Sequence
from html import escape

from markdown_it import MarkdownIt
from markdown_it.token import Token

from bot.mail.names import with_names
from bot.slack.markup import JOINER, safe_markdown
from store.prose import Prose

# The parser drops what is nested deeper.
_DEEPEST = 40
_URL = re.compile(
    r"""(https?://[\w.-]++(?::\d++)?+(?![@:])(?:[/?#](?:[^\s<>"|()]|\([^\s<>"|()]*+\))*(?<![.,;:!?']))?)"""
)


class _Parser(MarkdownIt):
    def validateLink(self, url: str) -> bool:
        return url.lower().startswith(("http://", "https://", "mailto:"))


_PARSER = _Parser("commonmark", {"html": False, "maxNesting": _DEEPEST}).enable(["table", "strikethrough"])


def as_html(prose: Prose, names: Mapping[str, str] | None, styles: Mapping[str, str]) -> str | None:
    """None if some of it would be lost. With no `names`, Slack's tokens stay as they are written."""
    text = safe_markdown(prose, {})
    tokens = _PARSER.parse(text)
    if any(token.level >= _DEEPEST - 1 for token in tokens) or _drops_cells(tokens, text.split("\n")):
        return None
    # Once it is parsed, what kept outside text from being syntax would only spoil copying.
    return "".join(_written(tokens, names, styles)).replace(JOINER, "")


def _drops_cells(tokens: Sequence[Token], lines: Sequence[str]) -> bool:
    """A table keeps only as many cells of a row as its heading has."""
    columns = 0
    for token in tokens:
        columns = 0 if token.type == "table_open" else columns + (token.type == "th_open")
        row = lines[token.map[0]].strip(" \t>|") if token.type == "tr_open" and token.map and columns else ""
        if row and row.count("|") - row.count("\\|") >= columns:
            return True
    return False


def _written(tokens: Sequence[Token], names: Mapping[str, str] | None, styles: Mapping[str, str]) -> Iterator[str]:
    def opening(tag: str, **attributes: object) -> str:
        given = {**attributes, "style": styles.get(tag)}
        return "<" + tag + "".join(f' {name}="{escape(str(value))}"' for name, value in given.items() if value) + ">"

    def link(url: object, label: str) -> str:
        return f"{opening('a', href=url)}{escape(label)}</a>"

    in_link = False
    for token in tokens:
        match token.type:
            case "inline":
                yield from _written(token.children or (), names, styles)
            case "text":
                text = token.content if names is None else with_names(token.content, names)
                parts = [text] if in_link else _URL.split(text)
                yield from (link(part, part) if index % 2 else escape(part) for index, part in enumerate(parts))
            case "image":
                label = token.content or str(token.attrs["src"])
                yield escape(label) if in_link else link(token.attrs["src"], label)
            case "link_open" | "link_close":
                in_link = token.nesting > 0
                yield opening("a", href=token.attrs["href"]) if in_link else "</a>"
            case "code_inline":
                yield f"{opening('code')}{escape(token.content)}</code>"
            case "fence" | "code_block":
                yield f"{opening('pre')}\n{escape(token.content)}</pre>"
            case "softbreak" | "hardbreak":
                yield "<br>\n"
            case "th_open" | "td_open":
                yield opening(token.tag, align=str(token.attrs.get("style", "left")).removeprefix("text-align:"))
            case _ if not token.hidden:
                yield f"</{token.tag}>" if token.nesting < 0 else opening(token.tag, start=token.attrs.get("start"))
