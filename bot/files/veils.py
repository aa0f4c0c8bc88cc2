"""Keeps the secret part of a URL out of exports and diffs.

That may be the path of a destination, or the query of a page that is checked. A mark stands in for it, and applying
the mark keeps the URL that the routine has, as leaving out a secret keeps the secret.
"""

import hmac
import re
from collections.abc import Mapping
from typing import Any

from bot.files.paths import changed, value_at
from store.places import is_url

_FIELDS = ("deliver", "condition.url")
_PARTS = re.compile(r"(?P<scheme>\w+://)(?P<user>[^/?#]*@)?(?P<host>[^/?#]*)(?P<path>[^?#]*)(?P<query>.*)", re.DOTALL)
_PLAIN_WORD = re.compile(r"[a-z]{1,12}(?:[._-][a-z]{1,7})?|v?[0-9]{1,3}")
_TELLING = re.compile(r"secret|token|key|pass|auth|sig|code|private")
_MARK = re.compile(r"[/?]…[0-9a-f]{0,8}$")


class Unknown(Exception):
    def __init__(self, path: str, url: str) -> None:
        advice = "Give the whole URL, as a ${VARIABLE} if it is secret, or export with --whole-urls."
        super().__init__(f"`{path}`: {url} stands for a URL that this routine does not have here. {advice}")
        self.path = path


def is_veiled(place: object) -> bool:
    return isinstance(place, str) and is_url(place) and bool(_MARK.search(place))


def veiled(fields: Mapping[str, Any], key: str) -> dict[str, Any]:
    """`key` is a secret of the routine's, so that a mark cannot be used to test guesses."""
    return _swapped(fields, {(path, url): _veil(path, url, key) for path, url in _urls(fields)})


def lifted(fields: Mapping[str, Any], standing: Mapping[str, Any], key: str) -> dict[str, Any]:
    whole = {(path, _veil(path, url, key)): url for path, url in _urls(standing)}
    for path, url in _urls(fields):
        if is_veiled(url) and (path, url) not in whole:
            raise Unknown(path, url)
    return _swapped(fields, whole)


def scrubbed(message: str, fields: Mapping[str, Any]) -> str:
    for path, url in _urls(fields):
        message = message if is_veiled(url) else message.replace(url, _veil(path, url, ""))
    return message


def _veil(path: str, url: str, key: str) -> str:
    parts = _PARTS.fullmatch(url)
    if not parts or not (parts["user"] or _may_be_secret(parts["path"] * (path == "deliver") + parts["query"])):
        return url
    mark = hmac.new(key.encode(), b"veil " + url.encode(), "sha256").hexdigest()[:8] if key else ""
    return f"{parts['scheme']}{parts['host']}{'/' if path == 'deliver' else parts['path'] + '?'}…{mark}"


def _may_be_secret(text: str) -> bool:
    """Anything but short words in lower case and small numbers, as in /v2/results?page=3."""
    words = re.findall(r"[^/?&=]+", text)
    return not all(map(_PLAIN_WORD.fullmatch, words)) or bool(_TELLING.search(text))


def _urls(fields: Mapping[str, Any]) -> list[tuple[str, str]]:
    given = [(path, value_at(fields, path)) for path in _FIELDS]
    places = [(path, each) for path, value in given for each in (value if isinstance(value, list) else [value])]
    return [(path, each) for path, each in places if isinstance(each, str) and "://" in each]


def _swapped(fields: Mapping[str, Any], urls: Mapping[tuple[str, str], str]) -> dict[str, Any]:
    def swap(path: str, value: Any) -> Any:
        if isinstance(value, list):
            return [swap(path, each) for each in value]
        return urls.get((path, value), value) if isinstance(value, str) else value

    for path in {path for path, _ in _urls(fields)}:
        fields = changed(fields, path, swap(path, value_at(fields, path)))
    return dict(fields)
