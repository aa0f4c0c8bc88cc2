"""What is visible on a fetched page, and that as text that an agent can read."""

import re
from collections import Counter
from collections.abc import Iterator
from urllib.parse import urljoin

from selectolax.lexbor import LexborDocumentOptions, LexborHTMLParser, LexborNode, SelectolaxError

from playbooks.connections.charsets import decoded_page

HTML_TYPES = ("text/html", "application/xhtml+xml")
BLOCK_TAGS = frozenset({
    "address", "article", "aside", "blockquote", "br", "caption", "center", "dd", "details", "dialog", "div", "dl",
    "dt", "fieldset", "figcaption", "figure", "footer", "form", "h1", "h2", "h3", "h4", "h5", "h6", "header", "hgroup",
    "hr", "legend", "li", "main", "menu", "nav", "ol", "option", "p", "pre", "search", "section", "summary", "table",
    "title", "tr", "ul",
})  # fmt: skip

_TEXT_TYPE = re.compile(r"text/.*|.*[/+.-](?:(?:nd)?json[l5]?|xml|ya?ml|toml|csv|javascript|sql|graphql|urlencoded)|")
_UNSEEN_TAGS = frozenset({
    "script", "style", "template", "noscript", "noembed", "noframes", "svg", "canvas", "iframe", "object", "audio",
    "video", "datalist",
})  # fmt: skip
_HIDING_STYLE = re.compile(r"(?<![\w-])(?:display\s*:\s*none|visibility\s*:\s*hidden)", re.IGNORECASE)
_MARKERS = {"li": "- ", **{f"h{level}": "#" * level + " " for level in range(1, 7)}}
_SPACES = re.compile(r"\s+")

# Parsing takes time in the number of tags times their depth, so a page with fewer tags may nest deeper.
_MOST_PARSING_STEPS = 200_000_000
_DEPTH_ALWAYS_ALLOWED = 1000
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
    media_type = media_type_of(content_type)
    if body and not is_text(media_type):
        return f"[{media_type}, {len(body):,} bytes: not text]"
    text = decoded_page(body, charset, html=media_type in HTML_TYPES)
    return _visible_text(text, url) if media_type in HTML_TYPES else text


def excerpt(body: bytes, content_type: str, charset: str | None, url: str, longest: int) -> str:
    text = readable(body, content_type, charset, url)
    if len(text) > longest:
        return f"{text[:longest]}\n[Shortened: {len(text) - longest} more characters were left out.]"
    return text


def media_type_of(content_type: str) -> str:
    return content_type.partition(";")[0].strip().lower()


def is_text(media_type: str) -> bool:
    return _TEXT_TYPE.fullmatch(media_type) is not None


def trees(html: str) -> Iterator[LexborHTMLParser]:
    """The parsed page: one tree, unless it nests absurdly deep."""
    for part in _shallow_parts(html):
        try:
            yield LexborHTMLParser(part, options=LexborDocumentOptions.WO_EVENTS)
        except SelectolaxError as error:
            raise MemoryError from error  # any text is HTML, so nothing else stops the parser


def remove_unseen(page: LexborHTMLParser) -> None:
    unseen = [element for element in page.css("*") if element.tag in _UNSEEN_TAGS]
    unseen += page.css("[hidden], [aria-hidden=true]")
    unseen += (element for element in page.css("[style]") if _HIDING_STYLE.search(element.attrs.sget("style")))
    for element in unseen:
        # A page that hides the whole of itself does so only until its scripts have run.
        if element.tag not in ("html", "body"):
            element.decompose(recursive=False)  # its children leave with it


def _visible_text(html: str, url: str) -> str:
    writer = _Writer(url)
    for page in trees(html):
        remove_unseen(page)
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
    most_tags = html.count("<") + 1
    deepest = max(_MOST_PARSING_STEPS // most_tags, _DEPTH_ALWAYS_ALLOWED)
    unclosed: Counter[str] = Counter()
    start = depth = 0
    for tag in _TAG.finditer(html) if most_tags > deepest else ():
        name = (tag["name"] or "").lower()
        if not name or _NEEDS_NO_END_TAG.fullmatch(name) or (tag["slash"] and not unclosed[name]):
            continue
        if depth >= deepest and not tag["slash"]:
            yield html[start : tag.start()]
            start, depth = tag.start(), 0
            unclosed.clear()
        step = -1 if tag["slash"] else 1
        unclosed[name] += step
        depth += step
    yield html[start:]


def _walk(root: LexborNode | None) -> Iterator[tuple[LexborNode, bool]]:
    """Each text once, and each element on the way in and out. No recursion: a page may nest without end."""
    parents: list[LexborNode] = []
    node = root
    while node is not None or parents:
        if node is None:
            node = parents.pop()
            yield node, False
        elif node.is_text_node:
            yield node, True
        elif node.is_element_node:
            yield node, True
            parents.append(node)
            node = node.first_child
            continue
        node = node.next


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
        if tag not in BLOCK_TAGS:
            return
        # A row stays on one line, though its cells wrap their text in blocks.
        stays = self._cells_in_open_rows and tag in ("div", "p", "br")
        self._gap = (self._gap or " ") if stays else "\n"

    def _add(self, text: str) -> None:
        if text:
            self._parts += (self._gap + self._marker, text)
            self._gap = self._marker = ""
