"""Makes outside text safe to show in Slack: it pings nobody and hides no link.

What could be a token or a link is broken inside code as well as outside it, only by other means. So telling code from
prose decides how a text looks, and safety does not depend on Slack agreeing.
"""

import html
import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping
from itertools import islice

from playbooks.connections.hosts import hosts_named_in
from store.prose import UNSEEN, Prose

JOINER = "\u2060"
"""Invisible, and breaks whatever syntax it is put into."""

LIST_MARKER = r"(?:[-*+]|\d{1,9}[.)])[ ]"
_CLOSING_FENCE = r"\n(?(margin)[ \t>]{0,80}+|[ ]{0,3})(?P=fence)[`~]{0,20}[ \t]*+$"
FENCED_CODE = rf"""
    ^(?P<margin>(?=[^`~])[ \t]{{0,40}}+(?P<quote>>[ \t>]{{0,20}}+)?(?:{LIST_MARKER}[ ]{{0,3}}+){{0,10}})?
    (?P<fence>`{{3,100}}+(?!.*`)|~{{3,100}}+).*+
    (?:\n.*+)*?
    (?:(?P<closing>{_CLOSING_FENCE})|\Z|(?(quote)(?=\n(?![ \t]*+>))|(?!)))
"""
"""A pattern for `re.MULTILINE | re.VERBOSE`. A fence that is never closed ends with the text, or with its quote."""

_SUMMARY_LENGTH = 200
_SUMMARY_BYTES = 3000
# More than a thread of messages can show. It bounds the time spent on a hostile text, whose later links become text.
_MOST_LINKS = 2000
_LONGEST_LABEL = 500

_PICTURES = {code: 0x2400 + code for code in range(0x20) if chr(code) not in "\t\n\r"}
# Once control characters are made visible, they are free to stand in for what must come through unchanged.
_SEAM, _MENTION, _LINK_END, _BACKSLASHES, _OPEN, _CLOSE = "\x00\x01\x02\x03\x04\x05"

_CODE = re.compile(
    rf"""(
      {FENCED_CODE}
    | ^(?:\A|(?<=\n\n))(?:[ ]{{4}}|\t)(?![ \t]*+{LIST_MARKER}).*+(?:\n++(?:[ ]{{4}}|\t).*+)*
    | (?P<ticks>`(?<![\\`]`)`{{0,2}}+)(?!`)(?:[^`\n]++|\n(?=[^\W\d])|`++){{1,50}}?(?P=ticks)(?!`)
    )""",
    re.MULTILINE | re.VERBOSE,
)
_TOKEN_START = re.compile(
    rf"<(?=\\?[@#]|\\?!(?!--|\[cdata|doctype)|https?:|mailto:|[^\s<>|.:/{_MENTION}]*+[.:/{_MENTION}][^\s<>|]*+\|)",
    re.IGNORECASE,
)
_AUTOLINK = re.compile(rf"<(https?://[^\s<>|{_SEAM}{_MENTION}]++)>", re.IGNORECASE)
_QUOTE_MARKERS = re.compile(rf"^((?:[ \t]|{LIST_MARKER})*>[ \t>]*+)", re.MULTILINE)

_EVERYONE = r"(?:here|channel|everyone)"
_BROADCAST = re.compile(rf"@(?!(?<=[a-z0-9]@)[a-z]++\.[a-z])(?={_EVERYONE}(?![a-z0-9])|[a-z]{{0,7}}&\#)", re.IGNORECASE)
_AT_ENTITY = re.compile(r"&(?:\#0*+64|\#x0*+40|commat);", re.IGNORECASE)
_URL_WITH_AT = re.compile(rf"(https?://[\w.-]++(?::\d++)?[^\s<>\[\]()@:]*+(?<=[/=])@)(?={_EVERYONE})(.)", re.IGNORECASE)
_JOINED_SYNTAX = re.compile(rf"<[!@#]|@{_EVERYONE}|\][(:]", re.IGNORECASE)

_URL_AHEAD = rf"[\s<>]*+(?:[\w+.-]*+(?:[:&\\]\S|//|{_MENTION})|www\.)"
_DOMAIN_AHEAD = r"[\s<>]*+[\w-]++\.[a-z]{2}"
_LINK_IN_PROSE = re.compile(rf"\](?=\(|:{_URL_AHEAD})")
_LINK_IN_CODE = re.compile(rf"\](?=[(:](?:{_URL_AHEAD}|\s*+{_SEAM})|\({_DOMAIN_AHEAD})", re.IGNORECASE)
_DEFINITION = re.compile(rf"^([ \t>*+\d.){_MENTION}-]*+\[(?:[^\[\]\\]|\\[\s\S])*\])(?=:)", re.MULTILINE)
_WEB_DEFINITION = re.compile(r"^ {0,3}\[[^\[\]\n]++\](?=:[ \t]*+<?https?://)", re.MULTILINE)
_INLINE_LINK = re.compile(r"\[[^\[\]]*+(?:\[[^\[\]]*+\][^\[\]]*+)*\](?=\()")
_REFERENCE = re.compile(r"\[[^\[\]]*+(?:\[[^\[\]]*+\][^\[\]]*+)*\](?!\()")
_TARGET_HOST = re.compile(r"\(\s*+<?(?:https?://)?([\w.-]{1,254}+)(?::\d++)?[/?#)>\s]", re.IGNORECASE)
_NOT_SHOWN = re.compile(r"[*_~`\\\u00ad\u034f\u200b-\u200f\u202a-\u202e\u2060-\u206f\ufe00-\ufe0f\ufeff]")


def escape(text: str) -> str:
    """Outside text for a verbatim mrkdwn object, or for a message's `text`."""
    return _visible(text).replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def safe_markdown(prose: Prose, mentions: Mapping[str, str]) -> str:
    """Text for `markdown` blocks, in which only the author's mentions, swapped for `mentions`, can ping."""
    text = _visible(prose.text)
    links = _honest_links(text) if prose.links is None else (at for at in prose.links if text.startswith("](", at))
    text, inserts = _lift_mentions(_mark_links(text, links), prose, mentions)
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    parts = _CODE.split(text) if any(sign in text for sign in ("`", "~~~", "    ", "\t")) else [text]
    # Each kind is treated as one string, so that the number of code spans costs little.
    stride = _CODE.groups + 1
    woven = [""] * (2 * (len(parts) // stride) + 1)
    woven[::2] = _safe_prose(_SEAM.join(parts[::stride])).split(_SEAM)
    if len(parts) > 1:
        woven[1::2] = _safe_code(_SEAM.join(parts[1::stride])).split(_SEAM)
    return _insert(_hush("".join(woven)).replace(_LINK_END, "]"), inserts)


def summary(prose: Prose, mentions: Mapping[str, str]) -> str:
    """The message's `text`: how it begins, and every live mention, since Slack takes whom to notify from here."""
    text, inserts = _lift_mentions(_visible(prose.text), prose, mentions)
    line = " ".join(text.split(maxsplit=_SUMMARY_LENGTH)[:_SUMMARY_LENGTH])
    live = [insert for insert in dict.fromkeys(inserts) if insert.startswith("<")]
    for length in (_SUMMARY_LENGTH, _SUMMARY_LENGTH // 4):
        start = line if len(line) <= length else line[:length].rstrip() + "…"
        shown = inserts[: start.count(_MENTION)]
        opening = _insert(_hush(_MENTION.join(map(escape, start.split(_MENTION)))), shown)
        whole = " ".join([opening, *(token for token in live if token not in shown)])
        if len(whole.encode()) <= _SUMMARY_BYTES:
            return whole
    fitting = " ".join(live).encode()
    if len(fitting) > _SUMMARY_BYTES:
        fitting = fitting[: fitting.rfind(b">", 0, _SUMMARY_BYTES) + 1]
    return fitting.decode() or "…"


def _visible(text: str) -> str:
    """Control characters as their pictures, one for one, so that offsets hold."""
    return UNSEEN.sub("\ufffd", text.translate(_PICTURES)) if UNSEEN.search(text) else text


def _mark_links(text: str, offsets: Iterable[int]) -> str:
    ends = sorted({offset for offset in offsets if offset >= 0})
    return _LINK_END.join(text[last + 1 : end] for last, end in zip([-1, *ends], [*ends, len(text)], strict=True))


def _lift_mentions(text: str, prose: Prose, mentions: Mapping[str, str]) -> tuple[str, list[str]]:
    """The text with a stand-in for each mention, and what goes in their places."""
    between, inserts, position = [], [], 0
    for start, end in sorted(prose.mentions):
        if start >= position and (written := prose.text[start:end]) in mentions:
            between.append(text[position:start])
            inserts.append(mentions[written])
            position = end
    return _MENTION.join([*between, text[position:]]), inserts


def _insert(text: str, inserts: list[str]) -> str:
    """Puts the mentions back, kept apart from any neighbour with which they would spell a token or a link."""
    first, *rest = text.split(_MENTION)
    parts, tail = [first], first[-9:]
    for pair in zip(inserts, rest, strict=True):
        for part in pair:
            if any(found.start() < len(tail) < found.end() for found in _JOINED_SYNTAX.finditer(tail + part[:9])):
                part = JOINER + part
            parts.append(part)
            tail = (tail + part[-9:])[-9:]
    return "".join(parts)


def _safe_prose(text: str) -> str:
    if "]" in text:
        text = _LINK_IN_PROSE.sub("]" + JOINER, text)
    if "]:" in text:
        text = _DEFINITION.sub(lambda label: label[0] + JOINER, text)
    if _BROADCAST.search(text):
        # A joiner would spoil a URL such as https://example.com/@channel, where an escape means the same.
        text = _URL_WITH_AT.sub(lambda url: f"{url[1]}%{ord(url[2]):02X}", text)
    if "<" not in text and ">" not in text:
        return text
    # A backslash left in front of an entity would make it show literally.
    text = text.replace("\\\\", _BACKSLASHES).replace("\\<", "&lt;").replace("\\>", "&gt;")
    parts = _QUOTE_MARKERS.split(_AUTOLINK.sub(lambda link: _OPEN + link[1] + _CLOSE, text))
    parts[1::2] = [markers.replace(">", _CLOSE) for markers in parts[1::2]]
    text = "".join(parts).replace("<", "&lt;").replace(">", "&gt;")
    return text.replace(_OPEN, "<").replace(_CLOSE, ">").replace(_BACKSLASHES, "\\\\")


def _safe_code(text: str) -> str:
    """An entity would show literally here, and a joiner spoils copied code, so only what looks live gets one."""
    return _LINK_IN_CODE.sub("]" + JOINER, _TOKEN_START.sub("<" + JOINER, text))


def _hush(text: str) -> str:
    """Breaks a bare @here, @channel or @everyone, also when entities spell it."""
    return _AT_ENTITY.sub(lambda at: at[0] + JOINER, _BROADCAST.sub("@" + JOINER, text))


def _honest_links(text: str) -> Iterator[int]:
    """Where the labels end, of those links and definitions that do not pose as another host."""
    position = 0
    for link in islice(_INLINE_LINK.finditer(text), _MOST_LINKS if "](" in text else 0):
        start = link.start()
        if "`" in link[0] or text.endswith("\\", 0, start):
            # This bracket may be code or escaped, and then an earlier one opens the label.
            start = text.find("[", max(position, start - _LONGEST_LABEL))
        position = link.end()
        if position - start <= _LONGEST_LABEL and (claimed := _hosts_shown(text[start:position])) is not None:
            target = _TARGET_HOST.match(text, position) if claimed else None
            if not claimed or (target and claimed == _hosts_shown(f"https://{target[1]}")):
                yield position - 1
    definitions = list(islice(_WEB_DEFINITION.finditer(text), _MOST_LINKS if "]:" in text else 0))
    # Any reference may use any definition, so one that looks like an address turns them all into text.
    if definitions and _hosts_shown(" ".join(set(_REFERENCE.findall(text)))) == set():
        yield from (definition.end() - 1 for definition in definitions)


def _hosts_shown(label: str) -> set[str] | None:
    """The hosts that a reader sees in a label. None if it shows a URL whose host cannot be told."""
    shown = _NOT_SHOWN.sub("", unicodedata.normalize("NFKC", html.unescape(label)))
    hosts = {host.removeprefix("www.") for host in hosts_named_in(shown)}
    return None if "://" in shown and not hosts else hosts
