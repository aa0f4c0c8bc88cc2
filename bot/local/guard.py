"""Keeps the workspace to this machine, and its page to whoever has the link."""

import hashlib
import hmac
from ipaddress import IPv6Address, ip_address

from aiohttp import web
from aiohttp.typedefs import Handler

PROXY_HEADERS = ("Forwarded", "X-Forwarded-For", "X-Forwarded-Host", "X-Real-IP")
COOKIE_SECONDS = 30 * 24 * 3600


def _is_loopback(host: str | None) -> bool:
    try:
        address = ip_address(host or "")
    except ValueError:
        return host == "localhost"
    return ((isinstance(address, IPv6Address) and address.ipv4_mapped) or address).is_loopback


def _is_local(request: web.Request) -> bool:
    # A tunnel or proxy on this machine makes anyone a loopback peer, and a rebound DNS name makes any site one.
    try:
        named_host = request.url.host
    except ValueError:
        return False
    proxied = any(header in request.headers for header in PROXY_HEADERS)
    return _is_loopback(request.remote) and _is_loopback(named_host) and not proxied


def _is_cross_origin(request: web.Request) -> bool:
    if request.headers.get("Origin") not in (None, f"{request.scheme}://{request.host}"):
        return True
    follows_link = request.method == "GET" and request.headers.get("Sec-Fetch-Mode") == "navigate"
    return request.headers.get("Sec-Fetch-Site") in ("cross-site", "same-site") and not follows_link


@web.middleware
async def this_machine_only(request: web.Request, handler: Handler) -> web.StreamResponse:
    if not _is_local(request):
        raise web.HTTPForbidden(text="The local workspace can be opened only on the machine that runs it.")
    if _is_cross_origin(request):
        raise web.HTTPForbidden(text="The local workspace takes no requests from other sites.")
    return await handler(request)


class Door:
    """Exchanges the token in the link for a cookie."""

    def __init__(self, token: str) -> None:
        self._token = token
        # Browsers send a cookie to every port of a host, so it must not be the token itself.
        self._cookie = hmac.new(token.encode(), b"local workspace cookie", hashlib.sha256).hexdigest()

    def has_token(self, request: web.Request) -> bool:
        return _same(request.query.get("token", ""), self._token)

    def has_cookie(self, request: web.Request) -> bool:
        return _same(request.cookies.get(_cookie_name(request), ""), self._cookie)

    def give_cookie(self, request: web.Request, response: web.StreamResponse) -> None:
        response.set_cookie(
            _cookie_name(request),
            self._cookie,
            path=request.path,
            max_age=COOKIE_SECONDS,
            httponly=True,
            samesite="Strict",
        )


def _cookie_name(request: web.Request) -> str:
    return f"watchbill_local_{request.url.port}"


def _same(given: str, expected: str) -> bool:
    return bool(given) and hmac.compare_digest(given.encode(errors="replace"), expected.encode())
