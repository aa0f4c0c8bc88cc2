"""Reads a webhook's body as JSON, a form or text."""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from email.message import Message
from email.parser import HeaderParser
from email.utils import collapse_rfc2231_value
from functools import lru_cache
from typing import Any, NamedTuple
from urllib.parse import parse_qsl

from playbooks.connections.charsets import decoded_page

_OPENS_AS_JSON = re.compile(r"\s*+[{\[]")
_IS_MEANT_AS_JSON = re.compile(r"""\s*+(?:\[\s*+)?\{\s*+["']""")
_BLANK_LINE = re.compile(rb"\r?\n\r?\n")
_LONGEST_PART_HEAD = 2048
_LONGEST_INTEGER = 4000  # Python refuses to read one of over 4,300 digits

# NaN and Infinity become text, since they could not be written as JSON again.
_JSON = json.JSONDecoder(strict=False, parse_constant=str)
_JSON_WITH_LONG_INTEGERS = json.JSONDecoder(
    strict=False, parse_constant=str, parse_int=lambda digits: digits if len(digits) > _LONGEST_INTEGER else int(digits)
)


class Payload(NamedTuple):
    value: Any
    fault: str | None = None
    """A sentence on why a body that was meant to have fields is only text."""


class _Label(NamedTuple):
    media_type: str
    charset: str | None = None
    boundary: str | None = None


def read(body: bytes, content_type: str) -> Payload:
    media_type, charset, boundary = _labelled(content_type)
    if media_type == "multipart/form-data" and boundary:
        with suppress(ValueError, TypeError):
            return Payload(_by_name(_parts(body, boundary)))
    text = decoded_page(body, charset, html=False)
    # Whatever its label: `curl -d` calls JSON a form, and some senders call it plain text.
    if "json" in media_type or _OPENS_AS_JSON.match(text):
        try:
            return Payload(_json(text))
        except (json.JSONDecodeError, RecursionError) as error:
            if text.strip() and ("json" in media_type or _IS_MEANT_AS_JSON.match(text)):
                return _only_text(text, "JSON", _in_words(error))
    if media_type == "multipart/form-data" and text.strip():
        return _only_text(text, "multipart form data", "its boundary, or the name of a part, is missing")
    if media_type == "application/x-www-form-urlencoded" and _is_a_form(form := text.strip()):
        return Payload(_by_name(parse_qsl(form, keep_blank_values=True, encoding=_charset_of_escapes(charset))))
    return Payload(text)


@lru_cache(maxsize=256)
def _labelled(content_type: str) -> _Label:
    label = Message()
    label["content-type"] = content_type
    with suppress(ValueError, TypeError):  # the parser trips on some malformed parameters
        return _Label(label.get_content_type(), label.get_content_charset(), label.get_boundary())
    return _Label(label.get_content_type())


def _json(text: str) -> Any:
    try:
        return _JSON.decode(text)
    except json.JSONDecodeError:
        raise
    except ValueError:
        return _JSON_WITH_LONG_INTEGERS.decode(text)


def _in_words(error: json.JSONDecodeError | RecursionError) -> str:
    if isinstance(error, RecursionError):
        return "it is nested too deeply"
    return f"{error.msg.removesuffix(' at')} at line {error.lineno}, column {error.colno}"


def _only_text(text: str, meant_as: str, cause: str) -> Payload:
    return Payload(text, f"The body is not valid {meant_as} ({cause}), so `payload` is text and has no fields.")


def _is_a_form(text: str) -> bool:
    """`curl -d` calls a sentence a form too, and one may well hold a `&` or a `=`."""
    pairs = [pair.partition("=") for pair in text.split("&") if pair]
    if all(sign for _, sign, _ in pairs):
        return bool(pairs)
    return "=" in text and not any(" " in name or "\n" in name for name, _, _ in pairs)


def _charset_of_escapes(charset: str | None) -> str:
    if charset in ("iso-8859-1", "latin1"):
        return "cp1252"  # which is what browsers send under those names
    with suppress(LookupError, ValueError):
        if charset and b"a=1".decode(charset, "replace") == "a=1":
            return charset
    return "utf-8"


def _parts(body: bytes, boundary: str) -> Iterator[tuple[str, Any]]:
    """Raises ValueError for a body that is cut short or malformed."""
    delimiter = rb"\r?\n--" + re.escape(boundary.encode())
    whole, _ = re.split(delimiter + b"--", b"\n" + body, maxsplit=1)
    for part in re.split(delimiter + rb"[ \t]*\r?\n", whole)[1:]:
        head, content = _BLANK_LINE.split(part, maxsplit=1)
        headers = HeaderParser().parsestr(head[:_LONGEST_PART_HEAD].decode(errors="replace"))
        if (name := headers.get_param("name", header="content-disposition")) is None:
            raise ValueError("a part has no name")
        yield collapse_rfc2231_value(name), _content(headers, content)


def _content(headers: Message, content: bytes) -> Any:
    text = decoded_page(content, headers.get_content_charset(), html=False)
    if (filename := headers.get_filename()) is None:
        return text
    about = {"filename": filename, "content_type": headers.get_content_type(), "size": len(content)}
    return {**about, "text": None if "\0" in text or "\ufffd" in text else text}


def _by_name(pairs: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    form: dict[str, list[Any]] = {}
    for name, value in pairs:
        form.setdefault(name, []).append(value)
    return {name: values[0] if len(values) == 1 else values for name, values in form.items()}
