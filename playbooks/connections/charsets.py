"""Bytes from outside as text."""

import codecs
import re

from selectolax.lexbor import LexborHTMLParser

from store.prose import well_formed

# UTF-32's little-endian mark starts with UTF-16's, so it comes first.
_MARKS = (
    (codecs.BOM_UTF8, "utf-8"),
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_XML_DECLARATION = re.compile(rb"""\s*<\?xml\s[^>]*?encoding\s*=\s*["']([\w.:-]+)""")
# On the web these names stand for larger charsets, and two of them are unknown to Python.
_AS_BROWSERS_READ = {
    "ascii": "cp1252",
    "us-ascii": "cp1252",
    "euc-kr": "cp949",
    "gb2312": "gb18030",
    "gbk": "gb18030",
    "shift_jis": "cp932",
    "windows-31j": "cp932",
    "windows-874": "cp874",
}
# Pages that say Latin-1 mean Windows-1252, which has quotes, dashes and the euro in place of these controls.
_LATIN_1_CONTROL = re.compile("[\x80-\x9f]")


def decoded(body: bytes, charset: str | None) -> str:
    """In the charset that the sender named, or else UTF-8. Nothing is guessed, and bad bytes become U+FFFD."""
    text = _in_charset(body, charset)
    return body.decode("utf-8-sig", "replace") if text is None else text


def decoded_page(body: bytes, charset: str | None, *, html: bool) -> str:
    """By the first there is of a byte-order mark, the header's charset, an XML declaration and HTML's `<meta>`."""
    marked = next((name for mark, name in _MARKS if body.startswith(mark)), None)
    declaration = _XML_DECLARATION.match(body[:1024])
    declared = declaration[1].decode().lower() if declaration else ""
    # A declaration that can be read as ASCII is not in UTF-16, whatever it says.
    for name in (marked, charset, "utf-8" if declared.startswith("utf-16") else declared):
        if name and (text := _in_charset(body, _AS_BROWSERS_READ.get(name.lower(), name))) is not None:
            return text if name.lower() == "utf-8" else _as_windows_1252(text)
    utf_8 = _by_meta(body) if html else body
    return decoded(body, None) if utf_8 == body else _as_windows_1252(decoded(utf_8, None))


def _in_charset(body: bytes, charset: str | None) -> str | None:
    # Python counts punycode as a charset, and takes time in the square of the length to read it.
    if not charset or "punycode" in charset.lower():
        return None
    try:
        text = body.decode(charset, "replace")
    except (LookupError, ValueError):  # there is no such charset
        return None
    return (text if charset.lower() == "utf-8" else well_formed(text)).removeprefix("\ufeff")


def _by_meta(body: bytes) -> bytes:
    """The parser transcodes to UTF-8 before it starts. Inside `<plaintext>` it then has no tree to build."""
    try:
        return LexborHTMLParser(body, is_fragment=True, fragment_tag="plaintext", encoding=True).raw_html
    except ValueError:  # the page named one of Python's own codecs, which is no charset
        return body


def _as_windows_1252(text: str) -> str:
    if text.isascii():
        return text
    return _LATIN_1_CONTROL.sub(lambda control: control[0].encode("latin-1").decode("cp1252", "replace"), text)
