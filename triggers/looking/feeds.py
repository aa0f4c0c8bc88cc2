"""The entries of RSS, Atom and JSON Feed."""

import io
import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote, urljoin

from store.prose import well_formed
from triggers.looking.baselines import fingerprint
from triggers.looking.markup import visible
from triggers.looking.results import FailedCheck
from triggers.looking.texts import flat, short, tidy

_BROKEN = "The feed is broken or cut short, so its entries cannot be read."
_LONGEST_TITLE = 200
_LONGEST_LINK = 1000


@dataclass(frozen=True, slots=True)
class Entry:
    id: str
    title: str
    link: str
    body: str
    """HTML or plain text. Most checks never need its words, so they are made on demand."""
    body_is_html: bool

    @property
    def words(self) -> str:
        body = visible(self.body) if self.body_is_html else tidy(self.body.splitlines())
        return f"{self.title}\n{body}".strip()

    @property
    def name(self) -> str:
        return short(self.title or self.words, _LONGEST_TITLE) or "Untitled"


def is_json_feed(document: object) -> bool:
    return isinstance(document, dict) and "//jsonfeed.org/version/" in str(document.get("version"))


def from_json(document: Mapping[str, Any], url: str) -> list[Entry]:
    items = document.get("items")
    if not isinstance(items, list) or not all(isinstance(item, dict) for item in items):
        raise FailedCheck(_BROKEN)
    return [
        Entry(
            id=_field(item, "id"),
            title=flat(tidy([_field(item, "title")])),
            link=_link(_field(item, "url", "external_url"), url),
            body=_field(item, "summary") + "\n" + _field(item, "content_html", "content_text"),
            body_is_html=bool(_field(item, "content_html")),
        )
        for item in items
    ]


def from_xml(source: str, root: str, url: str) -> list[Entry]:
    """`source` starts at the root element. With no document type before it, no entity can be defined."""
    import feedparser

    # The parser forgives nearly anything, which suits a stray ampersand but would pass half a feed as the whole.
    if not re.search(rf"</{re.escape(root)}\s*>|\A<[^<>]*/>", source):
        raise FailedCheck(_BROKEN)
    try:
        # Given anything but a stream, it may open a file or a URL.
        feed = feedparser.parse(io.BytesIO(source.encode()), sanitize_html=False, resolve_relative_uris=False)
    except MemoryError:
        raise
    except Exception:  # its lenient parser fails in many ways, and documents none
        raise FailedCheck(_BROKEN) from None
    if feed.bozo and not feed.entries:
        raise FailedCheck(_BROKEN)
    return [_from_item(item, url) for item in feed.entries]


def identities(entries: list[Entry]) -> list[tuple[str, ...]]:
    """For each entry, the fingerprints by which it is known again: its id, or else its link, its title or its text."""
    sharing = Counter(entry.link for entry in entries)

    def names(entry: Entry) -> list[str]:
        if entry.id:
            return [f"id {entry.id}"]
        # Some feeds send every entry to one page, and only the titles tell them apart.
        own_link = [f"link {entry.link}"] if entry.link and sharing[entry.link] == 1 else []
        return [f"title {entry.link} {entry.title or entry.words}", *own_link]

    return [tuple(map(fingerprint, names(entry))) for entry in entries]


def _from_item(item: Any, url: str) -> Entry:
    title = _field(item, "title")
    bodies = [body for body in (item.get("summary_detail"), *item.get("content", ())) if isinstance(body, dict)]
    links = [link for link in item.get("links", ()) if link.get("rel") == "enclosure"]
    # The parser offers an id as the link, though it may be only a number.
    link = "" if item.get("guidislink") and "/" not in _field(item, "link") else _field(item, "link")
    return Entry(
        id=_field(item, "id"),
        title=flat(visible(title) if _is_html(item.get("title_detail", {})) else tidy([title])),
        link=_link(link or (_field(links[0], "href") if links else ""), url),
        body="\n".join(dict.fromkeys(_field(body, "value") for body in bodies)),
        body_is_html=any(map(_is_html, bodies)),
    )


def _is_html(detail: Mapping[str, Any]) -> bool:
    return "html" in _field(detail, "type")


def _field(item: Mapping[str, Any], *names: str) -> str:
    values = (item.get(name) for name in names)
    return next(
        (well_formed(str(value)).strip() for value in values if isinstance(value, str | int) and value != ""), ""
    )


def _link(link: str, base: str) -> str:
    """A web address that stays in one piece as a bare link, or nothing."""
    try:
        absolute = quote(urljoin(base, link), safe="%/:?#@!$&'()+,;=") if link else ""
    except ValueError:
        return ""
    return absolute if absolute.lower().startswith(("http://", "https://")) and len(absolute) <= _LONGEST_LINK else ""
