"""Finds the running service, and calls its API.

It reads the four settings that it needs by itself: `bot.settings` is slow to load, and refuses an environment that has
only part of what serving takes.
"""

import json
from collections.abc import Iterator
from http.client import HTTPException
from typing import Any
from urllib.error import HTTPError, URLError
from urllib.parse import urlencode, urlsplit
from urllib.request import HTTPRedirectHandler, ProxyHandler, Request, build_opener

from bot.cli.terminal import load_settings, stop
from bot.environment import data_dir, setting, url_to_reach

Json = dict[str, Any]

_PATIENCE_SECONDS = 600
_PAGE = 250
_LOOPBACK = ("127.0.0.1", "::1", "localhost")
_HOW_TO_FIND = "Start it with `watchbill serve`, or say where it is with --url."


class _NoRedirects(HTTPRedirectHandler):
    """The token goes only where the operator said."""

    def redirect_request(self, *_: Any) -> None:
        return None


class Client:
    """Whatever goes wrong ends the command, with one line that says why."""

    def __init__(self, url: str | None) -> None:
        load_settings()
        self._url = _checked(url, "--url") if url else _own_url()
        direct = not url or urlsplit(url).hostname in _LOOPBACK
        self._opener = build_opener(_NoRedirects, ProxyHandler({} if direct else None))

    def call(self, method: str, path: str, body: Json | None = None) -> Json:
        """A refusal that lists `faults` is returned, for the caller to place."""
        headers = {"Authorization": f"Bearer {self._token()}", "Content-Type": "application/json"}
        data = None if body is None else json.dumps(body).encode()
        status, answer = self._send(Request(f"{self._url}/api/v1{path}", data, headers, method=method))
        if status == 401:
            stop(
                f"{self._url} refused the token. Set WATCHBILL_API_TOKEN or WATCHBILL_DATA_DIR as that service has it."
            )
        if answer is None:
            stop(f"{self._url} answered {status}, and not as Watchbill does. Check the address.")
        if status >= 300 and "faults" not in answer:
            stop(answer.get("error") or f"{self._url} answered {status}.")
        return answer

    def items(self, path: str, **query: str) -> Iterator[Json]:
        cursor = ""
        while True:
            page = self.call("GET", f"{path}?{urlencode({**query, 'limit': _PAGE, 'cursor': cursor})}")
            yield from page["items"]
            if not (cursor := page["next"]):
                return

    def _send(self, request: Request) -> tuple[int, Json | None]:
        try:
            try:
                response = self._opener.open(request, timeout=_PATIENCE_SECONDS)
            except HTTPError as refusal:
                response = refusal
            with response:
                status, data = response.status, response.read()
        except URLError as error:
            cause = getattr(error.reason, "strerror", None) or error.reason
            stop(f"Watchbill is not running at {self._url}, or cannot be reached ({cause}). {_HOW_TO_FIND}")
        except (OSError, HTTPException):
            stop(
                f"{self._url} gave no whole answer, so the change may or may not have been made. It is safe to repeat."
            )
        try:
            answer = json.loads(data)
        except ValueError:
            answer = None
        return status, answer if isinstance(answer, dict) else None

    def _token(self) -> str:
        file = data_dir() / "api-token"
        try:
            token = setting("WATCHBILL_API_TOKEN") or file.read_text(errors="replace").strip()
        except OSError as error:
            advice = "If Watchbill is not running yet, start it with `watchbill serve`"
            stop(f"WATCHBILL_API_TOKEN is not set, and {file} cannot be read ({error.strerror}). {advice}.")
        if not (token.isascii() and token.isprintable()):
            stop("The API token must be printable ASCII on one line.")
        return token


def _own_url() -> str:
    if setting("DYNO") and setting("WATCHBILL_PUBLIC_URL"):  # a one-off dyno is not the one that serves
        return _checked(setting("WATCHBILL_PUBLIC_URL"), "WATCHBILL_PUBLIC_URL")
    host, port = setting("WATCHBILL_HOST") or "127.0.0.1", setting("PORT") or "3000"
    if not (port.isdecimal() and 0 < int(port) < 65536):
        stop(f"PORT is {port}, which does not say where Watchbill is. Give its address with --url.")
    return _checked(url_to_reach(host, port), "WATCHBILL_HOST")


def _checked(url: str, source: str) -> str:
    try:
        parts = urlsplit(url)
        usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and url.isascii()
    except ValueError:
        usable = False
    if not usable or any(sign in url for sign in "@?# "):
        stop(f"{source} must give an address such as https://watchbill.example.com")
    return url.rstrip("/")
