"""Cuts long text into pieces that Slack accepts."""

import re

from bot.slack.markup import FENCED_CODE, JOINER, LIST_MARKER

# Slack refuses a message at about 13,200 characters, or at 50 blocks once it has expanded the Markdown.
MOST_CHARACTERS = 10_000
MOST_BLOCKS = 40
MOST_ROWS = 100
MOST_COLUMNS = 20

_LONGEST_SHORTCODE = 42
_ROOM_TO_CLOSE_FENCE = 200
# Far enough past a full piece to see the end of whatever lies across the cut.
_WINDOW = MOST_CHARACTERS + 2_500

_EMOJI = (
    r"\u00a9\u00ae\u203c\u2049\u20e3\u2122\u2139\u2194-\u21aa\u231a-\u23ff\u24c2\u25aa-\u25fe\u2600-\u27bf"
    r"\u2934\u2935\u2b05-\u2b55\u3030\u303d\u3297\u3299\U0001f000-\U0001faff"
)
_HEAVY = re.compile(rf"(?P<emoji>[{_EMOJI}])|[\U00010000-\U0010ffff]")

_HEADING = r"[ \t>]*+\#{1,6}(?:[ \t].*+)?$"
_RULE = r"[ \t>]*+(?:[-*_][-*_ \t]*+|=++[ \t]*+)$"
_STRUCTURE = re.compile(
    rf"""
      {FENCED_CODE}
    | ^(?P<heading>{_HEADING})
    | ^{_RULE}
    | ^(?P<header>(?=.*\|).*+\n(?P<delimiter>(?=.*-)(?=.*\|)[ \t>|:-]++$))
       (?:\n(?![ \t>]*+(?:$|```|~~~|{LIST_MARKER})|{_HEADING}|{_RULE}).++)*
    """,
    re.MULTILINE | re.VERBOSE,
)
_LANGUAGE = re.compile(r"[A-Za-z0-9+#.-]{0,30}")
_BLANK_LINES = re.compile(r"\s*\n")
# What a cut should not fall inside, from the widest to the narrowest.
_UNBROKEN = (
    re.compile(r"!?\[[^\[\]]{0,500}\]\([^()\s]{0,2000}\)|`[^`]{1,500}`|\*\*[^*]{1,500}\*\*"),
    re.compile(r"<[^\s<>][^<>]{0,2000}>"),
    # Half of ops@here.com or of @heredoc would ping.
    re.compile(r"\w?@\w{1,64}(?:\.\w)?"),
    re.compile(r"&#?\w{1,32};|:[a-z0-9_+-]{1,60}:|\\[^<&]|[\ud800-\udbff][\udc00-\udfff]|[\U0001f1e6-\U0001f1ff]{2}"),
    re.compile(r"[^\x00-\x7f](?:[\ufe0f\U0001f3fb-\U0001f3ff]|\u200d[^\x00-\x7f]){1,12}"),
)


def split_markdown(markdown: str, most: int) -> tuple[list[str], bool]:
    """At most `most` pieces that each fit a message's markdown block, and whether text remains after them."""
    pieces: list[str] = []
    rest, position = "", 0
    while rest or position < len(markdown):
        fresh = markdown[position : position + max(0, _WINDOW - len(rest))]
        position += len(fresh)
        piece, rest = _first_piece(rest + fresh)
        if piece.strip():
            if len(pieces) >= most:
                return pieces, True
            pieces.append(piece)
    return pieces, False


def split_plain(text: str, size: int) -> list[str]:
    """Pieces of at most `size` characters that add up to exactly the text."""
    if size < 1:
        raise ValueError("A piece must hold at least one character.")
    pieces, start = [], 0
    while start < len(text):
        end = start + size
        if end < len(text):
            end = text.rfind("\n", start, end) + 1 or text.rfind(" ", start, end) + 1 or end
        pieces.append(text[start:end])
        start = end
    return pieces


def _first_piece(text: str) -> tuple[str, str]:
    """What fits one message, and the rest, made able to stand alone."""
    if text.isspace():
        return "", ""
    if "|" in text:
        text = _STRUCTURE.sub(_flatten_oversized_table, text)
    structures, stop = _structures_that_fit(text)
    if stop > _reach(text, MOST_CHARACTERS):
        # A cut must fall beyond a reopened fence or a repeated header, or the rest would never get shorter.
        floor = _body_start(structures[0]) if structures and structures[0].start() == 0 else 0
        reach = _reach(text, MOST_CHARACTERS - _ROOM_TO_CLOSE_FENCE)
        stop = _boundary(text, floor if floor < reach else 0, reach)
    elif stop == len(text):
        return text, ""
    for structure in reversed(structures):
        if structure.start() >= stop:
            continue
        if structure.start() and _would_dangle(structure, stop):
            stop = structure.start()
            if structure["heading"]:
                break
        elif structure["fence"] and stop <= structure.end():
            return _cut_fence(structure, stop)
        elif structure["header"] and _body_start(structure) < stop < structure.end():
            return text[:stop].rstrip(), f"{structure['header']}\n{text[stop:]}"
        else:
            break
    return _cut(text, stop)


def _flatten_oversized_table(structure: re.Match[str]) -> str:
    """A table that is too wide, or whose header is too long to repeat, is shown as lines of text."""
    header, delimiter = structure["header"], structure["delimiter"]
    if not header:
        return structure[0]
    columns = sum("-" in cell for cell in delimiter.split("|"))
    if columns <= MOST_COLUMNS and _reach(header, MOST_CHARACTERS // 2) == len(header):
        return structure[0]
    return header.removesuffix(delimiter) + delimiter.replace("-", JOINER + "-", 1) + structure[0][len(header) :]


def _structures_that_fit(text: str) -> tuple[list[re.Match[str]], int]:
    """The fences, headings, rules and table that one message can hold, and where it must stop on their account."""
    structures: list[re.Match[str]] = []
    blocks, run_start, has_table = 0, 0, False
    for structure in _STRUCTURE.finditer(text):
        if not structure["fence"]:
            # Each is a block, and so is each run of other content, of which one more may follow.
            blocks += 2 if text[run_start : structure.start()].strip() else 1
            run_start = structure.end()
            if blocks >= MOST_BLOCKS or (has_table and structure["header"]):
                return structures, structure.start()
        structures.append(structure)
        if structure["header"]:
            has_table = True
            # The delimiter is a line but not a row.
            surplus = structure[0].split("\n", MOST_ROWS + 1)[MOST_ROWS + 1 :]
            if surplus:
                return structures, structure.end() - len(surplus[0])
    return structures, len(text)


def _reach(text: str, room: int) -> int:
    """How many characters fit, when Slack counts an emoji as its shortcode and the rest in UTF-16."""
    if not text.isascii():
        for heavy in _HEAVY.finditer(text, 0, room):
            if heavy.start() >= room:
                break
            room = max(heavy.start(), room - (_LONGEST_SHORTCODE - 1 if heavy["emoji"] else 1))
    return min(room, len(text))


def _boundary(text: str, floor: int, reach: int) -> int:
    """The best place to cut, after `floor` and up to `reach`, that leaves the piece at least a quarter full."""
    earliest = floor + (reach - floor) // 4
    for separator in ("\n\n", "\n"):
        if (found := text.rfind(separator, earliest, reach)) >= 0:
            return found + len(separator)
    cut = text.rfind(" ", earliest, reach) + 1 or reach
    line_start = text.rfind("\n", 0, cut) + 1
    for pattern in _UNBROKEN:
        across = next((found for found in pattern.finditer(text, line_start) if found.end() > cut), None)
        if across and floor < across.start() < cut:
            cut = across.start()
    return cut


def _body_start(structure: re.Match[str]) -> int:
    """Where a table's rows or a fence's code begin."""
    if structure["header"]:
        return structure.end("header") + 1
    return structure.start() + len(structure[0].partition("\n")[0]) + 1 + len(structure["margin"] or "")


def _would_dangle(structure: re.Match[str], stop: int) -> bool:
    """Whether stopping here would part a heading, a table's header or an opening fence from all that it introduces."""
    if structure["heading"]:
        return not structure.string[structure.end() : stop].strip()
    return bool(structure["header"] or structure["fence"]) and stop <= min(_body_start(structure), structure.end())


def _cut(text: str, stop: int) -> tuple[str, str]:
    blank = _BLANK_LINES.match(text, stop)
    return text[:stop].rstrip(), text[blank.end() if blank else stop :]


def _cut_fence(code: re.Match[str], stop: int) -> tuple[str, str]:
    text = code.string
    if code["closing"] and stop >= code.start("closing"):
        return _cut(text, code.end())
    margin = re.sub(r"[^>\t]", " ", code["margin"] or "")
    # Four spaces in, a fence is a fence only inside a list item.
    opening_margin = margin if code["quote"] else margin.expandtabs(4).replace("    ", "-   ")
    language = _LANGUAGE.findall(text, code.end("fence"), code.end("fence") + 30)[0]
    line_margin = "" if text[stop - 1] == "\n" else margin
    opening = f"{opening_margin}{code['fence']}{language}"
    rest = f"{opening}\n{line_margin}{text[stop:]}"
    if text[:stop].strip() == opening.strip():
        return "", rest
    return text[:stop].removesuffix("\n") + f"\n{margin}{code['fence']}", rest
