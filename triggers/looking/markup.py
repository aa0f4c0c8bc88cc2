"""The visible text of HTML, or of the parts that a CSS selector finds.

Walking every node in Python would cost more than parsing does. So marks are put into the tree, the parser joins all of
its text in one call, and the marks say where to cut. They begin with NUL, which the parser never leaves in a page.
"""

import html
import re
from collections import Counter
from collections.abc import Iterator

from selectolax.lexbor import LexborHTMLParser, LexborNode, SelectolaxError

from playbooks.connections.pages import BLOCK_TAGS, remove_unseen, trees
from triggers.looking.results import FailedCheck
from triggers.looking.texts import quoted, tidy

_BREAK = "\0 "
_SWITCH = "\0\0"
_OPEN_PRE, _CLOSE_PRE, _OPEN_SELECTED, _CLOSE_SELECTED = "[]()"
_AROUND = {
    **dict.fromkeys(BLOCK_TAGS, (_BREAK, _BREAK)),
    **dict.fromkeys(("td", "th", "button", "textarea"), (" ", " ")),
    "pre": (_SWITCH + _OPEN_PRE, _SWITCH + _CLOSE_PRE),
}
_XML_PIECE = re.compile(r"<!\[CDATA\[(.*?)(?:\]\]>|\Z)|<([\w:.-]++)([^<>]*)/>", re.DOTALL)


def is_selector(selector: str) -> bool:
    try:
        LexborHTMLParser("").css(selector)
    except SelectolaxError:
        return False
    return True


def visible(source: str, selector: str | None = None) -> str:
    """A line for each block. It may be empty, but a selector that finds nothing fails the check."""
    lines: list[str] = []
    found = False
    for page in trees(source):
        if selector:
            # Before anything is removed, since a selector may count or name hidden elements.
            selected = _select(page, selector)
            found = found or bool(selected)
            whole = any(element.tag == "html" for element in selected)
            for element in () if whole else selected:
                _mark(element, _SWITCH + _OPEN_SELECTED, _SWITCH + _CLOSE_SELECTED)
        else:
            whole = True
            page.strip_tags(["title"])  # or a page that failed to load would not look blank
        lines += _lines(_marked_text(page), whole)
    if selector and not found:
        raise FailedCheck(
            f"The selector {quoted(selector)} finds nothing on the page. "
            "Compare it with the page's source: what scripts add later is not there."
        )
    return tidy(lines)


def xml_as_html(source: str) -> str:
    """HTML has no CDATA and no empty-element tags, and its unknown elements would run into one another."""

    def rewritten(piece: re.Match[str]) -> str:
        return f"<{piece[2]}{piece[3]}></{piece[2]}>" if piece[2] else html.escape(piece[1])

    return _XML_PIECE.sub(rewritten, source).replace("><", "> <")


def _select(page: LexborHTMLParser, selector: str) -> list[LexborNode]:
    try:
        return page.css(selector)
    except SelectolaxError:
        raise FailedCheck(f"The page is not JSON, and {quoted(selector)} is not a CSS selector.") from None


def _mark(element: LexborNode, before: str, after: str) -> None:
    try:
        element.insert_before(before)
        element.insert_after(after)
    except SelectolaxError as error:
        raise MemoryError from error  # nothing else stops a text node from being made


def _marked_text(page: LexborHTMLParser) -> str:
    remove_unseen(page)
    for element in page.css("*"):
        if marks := _AROUND.get(element.tag or ""):
            _mark(element, *marks)
    return page.root.text_lexbor() if page.root else ""


def _lines(marked: str, whole: bool) -> Iterator[str]:
    passed: Counter[str] = Counter()
    for stretch in f" {marked}".split(_SWITCH):
        passed[stretch[0]] += 1
        if whole or passed[_OPEN_SELECTED] > passed[_CLOSE_SELECTED]:
            preformatted = passed[_OPEN_PRE] > passed[_CLOSE_PRE]
            yield from (stretch[1:].replace("\n", _BREAK) if preformatted else stretch[1:]).split(_BREAK)
