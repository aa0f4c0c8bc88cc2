"""A fetched page as text that an agent can read."""

import re
from collections import Counter
from collections.abc import Iterator
from urllib.parse import urljoin

from selectolax.lexbor import LexborDocumentOptions, LexborHTMLParser, LexborNode, SelectolaxError

from playbooks.connections.charsets import decoded

HTML_TYPES = ("text/html", "application/xhtml+xml")

_TEXT_TYPE = re.compile(r"text/.*|.*[/+.-](?:(?:nd)?json[l5]?|xml|ya?ml|toml|csv|javascript|sql|graphql|urlencoded)|")
_UNSEEN = re.compile("script|style|template|noscript|noembed|noframes|svg|canvas|iframe|object|audio|video|datalist")
_HIDING_STYLE = re.compile(r"(?<![\w-])(?:display\s*:\s*none|visibility\s*:\s*hidden)", re.IGNORECASE)
_BLOCK = re.compile(
    "address|article|aside|blockquote|br|caption|d[dlt]|details|dialog|div|fieldset|figcaption|figure|footer|form"
    "|h[1-6r]|header|legend|li|main|nav|[ou]l|option|p|pre|section|summary|table|title|tr"
)
_MARKERS = {"li": "- ", **{f"h{level}": "#" * level + " " for level in range(1, 7)}}
_SPACES = re.compile(r"\s+")

_DEEPEST = 1000
_TAG = re.compile(
    r"<!--.*?(?:-->|\Z)|<(script|style)\b.*?(?:</\1|\Z)|<(?P<slash>/?)(?P<name>[a-z][^\s/<>]*+)",
    re.IGNORECASE | re.DOTALL,
)
_NEEDS_NO_END_TAG = re.compile(
    "a|area|br|col|d[dt]|embed|hr|img|input|li|link|meta|option|p|source|t[dhr]|track|wbr"
    "|circle|ellipse|line|path|polygon|polyline|rect|stop|use"
)


def readable(body: bytes, content_type: str, charset: str | None, url: str) -> str:
    """HTML as its visible text, other text as it is, and anything else as a note."""
    media_type = content_type.partition(";")[0].strip().lower()
    if body and not _TEXT_TYPE.fullmatch(media_type):
        return f"[{media_type}, {len(body):,} bytes: not text]"
    text = decoded(body, charset)
    return _visible_text(text, url) if media_type in HTML_TYPES else text


def excerpt(body: bytes, content_type: str, charset: str | None, url: str, longest: int) -> str:
    text = readable(body, content_type, charset, url)
    if len(text) > longest:
        return f"{text[:longest]}\n[Shortened: {len(text) - longest} more characters were left out.]"
    return text


def _visible_text(html: str, url: str) -> str:
    writer = _Writer(url)
    for part in _shallow_parts(html):
        try:
            page = LexborHTMLParser(part, options=LexborDocumentOptions.WO_EVENTS)
        except SelectolaxError as error:
            raise MemoryError from error  # any text is HTML, so nothing else stops the parser
        for node, entering in _walk(page.root):
            if node.is_text_node:
                writer.write(node.text_content or "")
            elif entering:
                writer.enter(node)
            else:
                writer.leave(node)
    return writer.finish()


def _shallow_parts(html: str) -> Iterator[str]:
    """The page, cut wherever it nests absurdly deep: parsing takes time in the square of the depth."""
    unclosed: Counter[str] = Counter()
    start = depth = 0
    for tag in _TAG.finditer(html):
        name = (tag["name"] or "").lower()
        if not name or _NEEDS_NO_END_TAG.fullmatch(name) or (tag["slash"] and not unclosed[name]):
            continue
        if depth >= _DEEPEST and not tag["slash"]:
            yield html[start : tag.start()]
            start, depth = tag.start(), 0
            unclosed.clear()
        step = -1 if tag["slash"] else 1
        unclosed[name] += step
        depth += step
    yield html[start:]


def _walk(root: LexborNode | None) -> Iterator[tuple[LexborNode, bool]]:
    """Each text once, and each visible element on the way in and out. No recursion: a page may nest without end."""
    parents: list[LexborNode] = []
    node = root
    while node is not None or parents:
        if node is None:
            node = parents.pop()
            yield node, False
        elif node.is_text_node:
            yield node, True
        elif node.is_element_node and _is_visible(node):
            yield node, True
            parents.append(node)
            node = node.first_child
            continue
        node = node.next


def _is_visible(element: LexborNode) -> bool:
    attributes = element.attributes
    return not (
        _UNSEEN.fullmatch(element.tag or "")
        or "hidden" in attributes
        or attributes.get("aria-hidden") == "true"
        or _HIDING_STYLE.search(attributes.get("style") or "")
    )


def _absolute(base: str, element: LexborNode) -> str | None:
    """Where an element's `href` leads, unless that is this same page, a script or nowhere."""
    href = (element.attributes.get("href") or "").strip()
    if not href or href.startswith("#"):
        return None
    try:
        target = urljoin(base, href)
    except ValueError:
        return None
    return target if target.lower().startswith(("http:", "https:", "mailto:", "tel:")) else None


class _Writer:
    """Lays elements out as lines."""

    def __init__(self, base: str) -> None:
        self._base = base
        self._parts: list[str] = []
        # What separates the last word from the next is written only once there is a next.
        self._gap = ""
        self._marker = ""
        self._open_pres = 0
        self._cells_in_open_rows: list[int] = []

    def write(self, text: str) -> None:
        if self._open_pres:
            self._add(text)
            return
        text = _SPACES.sub(" ", text)
        if text.startswith(" "):
            self._gap = self._gap or " "
        self._add(text.strip())
        if text.endswith(" "):
            self._gap = self._gap or " "

    def enter(self, element: LexborNode) -> None:
        tag = element.tag or ""
        self._separate(tag)
        if tag in _MARKERS and not self._in_later_cell():
            self._marker = _MARKERS[tag]
        elif tag == "pre":
            self._open_pres += 1
        elif tag == "tr":
            self._cells_in_open_rows.append(0)
        elif tag in ("td", "th") and self._cells_in_open_rows:
            self._cells_in_open_rows[-1] += 1
            if self._in_later_cell():
                self.write(" | ")
        elif tag == "base":
            self._base = _absolute(self._base, element) or self._base
        elif tag == "img":
            self.write(f" {element.attributes.get('alt') or ''} ")

    def leave(self, element: LexborNode) -> None:
        tag = element.tag or ""
        if tag in _MARKERS:
            self._marker = ""
        elif tag == "pre":
            self._open_pres -= 1
        elif tag == "tr":
            self._cells_in_open_rows.pop()
        elif tag == "a" and (target := _absolute(self._base, element)) and self._parts[-1:] != [target]:
            self._parts.append(f" ({target})")
        self._separate(tag)

    def finish(self) -> str:
        return "".join(self._parts).strip()

    def _in_later_cell(self) -> bool:
        return bool(self._cells_in_open_rows) and self._cells_in_open_rows[-1] > 1

    def _separate(self, tag: str) -> None:
        if not _BLOCK.fullmatch(tag):
            return
        # A row stays on one line, though its cells wrap their text in blocks.
        stays = self._cells_in_open_rows and tag in ("div", "p", "br")
        self._gap = (self._gap or " ") if stays else "\n"

    def _add(self, text: str) -> None:
        if text:
            self._parts += (self._gap + self._marker, text)
            self._gap = self._marker = ""
