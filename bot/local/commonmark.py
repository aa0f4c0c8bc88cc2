"""The text of a `markdown` block, as Slack counts it and as the page draws it."""

import re
from functools import cache
from typing import TYPE_CHECKING

from bot.local.errors import Json

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.rules_inline import StateInline
    from markdown_it.tree import SyntaxTreeNode

SLACK_TOKEN = re.compile(r"<((?:[@#!]|https?://[^\s<>|]+\|)[^<>\n]+)>")
BLOCKS_OF_THEIR_OWN = ("heading_open", "hr", "table_open")


def _slack_token(state: "StateInline", silent: bool) -> bool:
    found = SLACK_TOKEN.match(state.src, state.pos, state.posMax)
    if not found:
        return False
    if not silent:
        state.push("slack_token", "", 0).content = found[1]
    state.pos = found.end()
    return True


@cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt  # on first use, to keep start-up quick

    parser = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"])
    parser.inline.ruler.before("autolink", "slack_token", _slack_token)
    return parser


def expanded_block_count(source: str) -> int:
    """Each heading, rule and table becomes a block, and so does each run of other content between them."""
    count, in_run = 0, False
    for token in _parser().parse(source):
        if token.level == 0 and token.nesting >= 0:
            stands_alone = token.type in BLOCKS_OF_THEIR_OWN
            count += stands_alone or not in_run
            in_run = not stands_alone
    return count


def syntax_tree(source: str) -> list[Json]:
    """Data rather than HTML, so that the page never has to trust markup."""
    from markdown_it.tree import SyntaxTreeNode

    return [_branch(node) for node in SyntaxTreeNode(_parser().parse(source)).children]


def _branch(node: "SyntaxTreeNode") -> Json:
    content = {"children": [_branch(child) for child in node.children]} if node.children else {"text": node.content}
    return {"type": node.type, "tag": node.tag, **node.attrs, **content}
