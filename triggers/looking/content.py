"""An answer's body as the content that checks compare. Servers mislabel, so the body has a say in what it is."""

import re
from dataclasses import dataclass, field
from typing import Any

from playbooks.connections.charsets import decoded_page
from playbooks.connections.pages import HTML_TYPES, is_text, media_type_of
from triggers.looking import feeds, markup, values
from triggers.looking.baselines import Form
from triggers.looking.results import FailedCheck
from triggers.looking.texts import flat, quoted, short, tidy

_UNLABELLED = ("", "application/octet-stream", "binary/octet-stream")
_JSON_TYPE = re.compile(r".*[/+](?:x-)?json")
_FEED_TYPE = re.compile(r".*/(?:rss|atom)\+xml")
_ROOT = re.compile(
    r"(?:\s++|<\?.*?\?>|<!--.*?-->|<!doctype[^\[>]*+(?:\[.*?\]\s*+)?>)*+(?P<tag><(?P<name>[a-z][\w:.-]*))",
    re.IGNORECASE | re.DOTALL | re.ASCII,
)
_FEED_ROOT = re.compile(r"(?:\w+:)?(?:rss|feed|RDF)")
_BETWEEN_TAGS = re.compile(r">\s*+<")
_FORM_NAMES = {"json": "JSON", "feed": "a feed"}


@dataclass(frozen=True, slots=True)
class Content:
    form: Form
    text: str = ""
    """In lines, for a diff."""
    strings: list[str] | None = None
    """What a JSONPath found, if that is only strings. They are searched without their quotes."""
    entries: list[feeds.Entry] = field(default_factory=list)

    @property
    def words(self) -> str:
        """What phrases and patterns are looked for in."""
        if self.form == "feed":
            return "\n".join(filter(None, (entry.words for entry in self.entries)))
        if self.strings is not None:
            return tidy("\n".join(self.strings).splitlines())
        return values.words(self.text) if self.form == "json" else self.text

    def essence(self, text: str) -> str:
        """Two texts of this form differ only if this does."""
        return text if self.form == "json" else flat(text)


def read(
    body: bytes, content_type: str, charset: str | None, url: str, select: str | None, was: Form | None
) -> Content:
    media_type = media_type_of(content_type)
    source = _source(body, media_type, charset)
    root = _ROOT.match(source)
    name = root["name"] if root else ""
    is_html = name.lower() == "html" or media_type in HTML_TYPES

    if root and _FEED_ROOT.fullmatch(name):
        if select:
            return _page(markup.xml_as_html(source), select, was)
        _require_same(was, "feed", "a feed")
        return Content("feed", entries=feeds.from_xml(source[root.start("tag") :], name, url))
    wants_json = was == "json" or bool(select and select.startswith("$")) or _JSON_TYPE.fullmatch(media_type)
    if source[0] in "{[" or (wants_json and source[0] != "<"):
        try:
            document = values.parsed(source)
        except FailedCheck:
            if wants_json or was == "feed":
                raise
        else:
            return _json(document, url, select, was)

    now = "an HTML page" if is_html or name else "plain text"
    _require_same(was, "page", now)
    if _JSON_TYPE.fullmatch(media_type) or _FEED_TYPE.fullmatch(media_type):
        raise FailedCheck(f"The answer is labelled {short(media_type, 60)} but is {now}, perhaps an error or a login.")
    if media_type in HTML_TYPES or (root and media_type in _UNLABELLED and not source.startswith("<?xml")):
        return _page(source, select, was)
    if root and (media_type.endswith("xml") or media_type in _UNLABELLED):
        if is_html or select:
            return _page(source if is_html else markup.xml_as_html(source), select, was)
        # In XML that is data, tags and attributes are content too.
        source = _BETWEEN_TAGS.sub(">\n<", source[root.start("tag") :])
    if select:
        raise FailedCheck(f"The page is plain text, so {quoted(select)} has nothing to select. Leave `select` out.")
    if not (text := tidy(source.splitlines())):
        raise FailedCheck("The page is empty.")
    return Content("page", text)


def _source(body: bytes, media_type: str, charset: str | None) -> str:
    unlabelled = media_type in _UNLABELLED
    source = decoded_page(body, charset, html=unlabelled or media_type in HTML_TYPES).strip()
    if not source:
        raise FailedCheck("The page is empty.")
    start = source[:1024]
    binary = "\0" in start and "\ufffd" in start
    if unlabelled:
        binary = "\0" in start or (start[0] not in "<{[" and "\ufffd" in start) or start.startswith("%PDF-")
    if binary or not (unlabelled or is_text(media_type)):
        label = short(media_type, 60) or "no type"
        raise FailedCheck(f"The answer is not text ({label}). Watch a web page, a feed, JSON or plain text instead.")
    return source


def _require_same(was: Form | None, form: Form, now: str) -> None:
    if was in _FORM_NAMES and was != form:
        raise FailedCheck(
            f"The address gave {_FORM_NAMES[was]} before and now gives {now}, perhaps an error or a login. "
            "If that is here to stay, set the check up again."
        )


def _page(source: str, select: str | None, was: Form | None) -> Content:
    _require_same(was, "page", "XML")
    if select and select.startswith("$"):
        raise FailedCheck(
            f"The page is not JSON, so the JSONPath {quoted(select)} cannot be used. Give a CSS selector."
        )
    if text := markup.visible(source, select):
        return Content("page", text)
    subject = f"What the selector {quoted(select)} finds" if select else "The page"
    raise FailedCheck(f"{subject} has no visible text. If scripts fill it in, watch the address that they load.")


def _json(document: Any, url: str, select: str | None, was: Form | None) -> Content:
    if not select and feeds.is_json_feed(document):
        _require_same(was, "feed", "a feed")
        return Content("feed", entries=feeds.from_json(document, url))
    _require_same(was, "json", "JSON that is no feed")
    if not select:
        return Content("json", values.written([document]))
    from triggers.looking import paths

    # Written and read again, its keys are in order, and so is whatever a wildcard finds.
    found = paths.selected(values.parsed(values.written([document])), select)
    strings = [value for value in found if isinstance(value, str)]
    return Content("json", values.written(found), strings if len(strings) == len(found) else None)
