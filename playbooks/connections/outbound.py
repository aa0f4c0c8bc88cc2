"""The one door for outbound HTTP.

Its errors name the host and never the rest of a URL or a header's value, which may hold a secret.
"""

import asyncio
import re
import socket
from collections.abc import Callable, Mapping, Sequence
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any
from urllib.parse import quote, urljoin, urlsplit

import aiohttp
from aiohttp.abc import ResolveResult
from yarl import URL

from playbooks.connections.hosts import PrivateHosts, allows, canonical_host, is_address

MOST_REDIRECTS = 10

_READS = ("GET", "HEAD")
_REDIRECTS = (301, 302, 303, 307, 308)
# CONNECT opens a tunnel, and TRACE and TRACK echo the request with its secrets.
_METHOD = re.compile(r"(?!(?:CONNECT|TRACE|TRACK)\Z)[A-Z]{1,20}")
_HEADER_NAME = re.compile(r"[A-Za-z0-9!#$%&'*+.^_`|~-]+")
# These would make the server see another host, path, method or message than the one that was checked.
_RESERVED_HEADER = re.compile(
    "host|x-forwarded-host|x-original-url|x-rewrite-url|x-http-method|(?:x-)?(?:http-)?method-override"
    "|content-length|transfer-encoding|te|trailer|connection|keep-alive|upgrade|expect|proxy-.*"
)
_NOT_TEXT = re.compile(r"[\x00-\x08\x0a-\x1f\x7f-\x9f\ud800-\udfff]")
_URL_PUNCTUATION = "%/?:@!$&'()*+,;=[]"


Credentials = Callable[[URL], Mapping[str, str]]
"""The headers that hold the secrets for one URL. It is asked again at each redirect, and may raise Refused."""


class Refused(Exception):
    """A rule forbade the request. The message tells the routine's owner which."""


class TooLarge(Refused):
    """The request was made and answered, with `status`, but the answer is past the limit."""

    def __init__(self, message: str, status: int) -> None:
        super().__init__(message)
        self.status = status


class Unreachable(Exception):
    """No whole answer came. `maybe_sent` is False only when the request certainly never left."""

    def __init__(self, message: str, maybe_sent: bool = True) -> None:
        super().__init__(message)
        self.maybe_sent = maybe_sent


@dataclass(frozen=True)
class Page:
    url: str
    status: int
    content_type: str
    charset: str | None
    body: bytes
    headers: Mapping[str, str] = field(default_factory=dict, compare=False)
    """Their names ignore case."""


@dataclass
class _Progress:
    url: URL
    sent: bool = False


_progress: ContextVar[_Progress] = ContextVar("progress")


class _NotedRequest(aiohttp.ClientRequest):
    """Notes that it has a connection to leave on. Tracing would tell that too, and slows every request."""

    async def send(self, conn: Any) -> aiohttp.ClientResponse:
        _progress.get().sent = True
        return await super().send(conn)


class Outbound:
    """Make it inside the running loop, and close it."""

    def __init__(self, private_hosts: PrivateHosts, *, max_bytes: int, seconds: float) -> None:
        self.private_hosts = private_hosts
        self._max_bytes = max_bytes
        self.seconds = seconds
        self._session = aiohttp.ClientSession(
            # Callers bound their own work. A limit here would let one slow host hold up the others.
            connector=aiohttp.TCPConnector(resolver=_GuardedResolver(private_hosts), limit=0),
            cookie_jar=aiohttp.DummyCookieJar(),
            headers={"User-Agent": "Watchbill"},
            timeout=aiohttp.ClientTimeout(),
            request_class=_NotedRequest,
            trust_env=False,
        )

    def check(self, method: str, url: str, hosts: Sequence[str], headers: Mapping[str, str] | None = None) -> URL:
        """Raise Refused for whatever can be known without the network."""
        _check_method(method)
        _check_headers(headers or {})
        return self._permitted(url, hosts)

    async def request(
        self,
        method: str,
        url: str,
        hosts: Sequence[str],
        *,
        body: bytes | None = None,
        headers: Mapping[str, str] | None = None,
        credentials: Credentials | None = None,
    ) -> Page:
        """GET and HEAD follow redirects. Any other method is sent once, to this URL alone."""
        _check_method(method)
        _check_headers(headers or {})
        _progress.set(progress := _Progress(self._permitted(url, hosts)))
        try:
            async with asyncio.timeout(self.seconds):
                return await self._exchange(method.upper(), progress, hosts, body, headers, credentials)
        except TimeoutError as error:
            message = f"{progress.url.raw_host} did not answer in full within {self.seconds:g} seconds."
            raise Unreachable(message, progress.sent) from error
        except (aiohttp.ClientError, aiohttp.http.HttpProcessingError, OSError) as error:
            raise Unreachable(_explain(error, progress.url), progress.sent) from error

    async def close(self) -> None:
        await self._session.close()

    def _permitted(self, text: str, hosts: Sequence[str]) -> URL:
        host, url = _read_url(text)
        if not allows(hosts, host):
            raise Refused(f"{host} is not among this routine's `hosts`. Add it there to allow the request.")
        # aiohttp does not ask the resolver about an address.
        if is_address(host) and not self.private_hosts.permits(host, host):
            raise not_public(host)
        return url

    async def _exchange(
        self,
        method: str,
        progress: _Progress,
        hosts: Sequence[str],
        body: bytes | None,
        headers: Mapping[str, str] | None,
        credentials: Credentials | None,
    ) -> Page:
        for _ in range(MOST_REDIRECTS + 1):
            url = progress.url
            async with self._session.request(
                method,
                url,
                data=body,
                headers=_with_secrets(headers, credentials(url)) if credentials else headers,
                allow_redirects=False,
                middlewares=() if method in (*_READS, "POST") else (_never_retry,),
            ) as response:
                location = response.headers.get("Location")
                if not (method in _READS and response.status in _REDIRECTS and location):
                    content = await self._read(response)
                    return Page(
                        str(url), response.status, response.content_type, response.charset, content, response.headers
                    )
            progress.url = self._redirected(url, location, hosts)
            if _origin(progress.url) != _origin(url):
                body = headers = None
        raise Unreachable(f"{progress.url.raw_host} redirected more than {MOST_REDIRECTS} times.")

    def _redirected(self, url: URL, location: str, hosts: Sequence[str]) -> URL:
        try:
            return self._permitted(urljoin(str(url), location), hosts)
        except ValueError:
            raise Unreachable(f"{url.raw_host} redirected to something that is not a URL.") from None
        except Refused as refusal:
            raise Refused(f"A redirect from {url.raw_host} was not followed: {refusal}") from None

    async def _read(self, response: aiohttp.ClientResponse) -> bytes:
        content = bytearray()
        # aiohttp inflates a bounded amount at a time, and only as fast as this reads.
        async for chunk in response.content.iter_any():
            content += chunk
            if len(content) > self._max_bytes:
                response.close()
                limit = f"the limit of {self._max_bytes:,} bytes a page"
                raise TooLarge(f"The answer from {response.url.raw_host} is over {limit}.", response.status)
        return bytes(content)


class _GuardedResolver(aiohttp.ThreadedResolver):
    """The connector dials exactly the addresses returned here, so a name cannot change between check and use."""

    def __init__(self, private_hosts: PrivateHosts) -> None:
        super().__init__()
        self._private_hosts = private_hosts

    async def resolve(
        self, host: str, port: int = 0, family: socket.AddressFamily = socket.AF_INET
    ) -> list[ResolveResult]:
        found = await super().resolve(host, port, family)
        permitted = [result for result in found if self._private_hosts.permits(host, result["host"])]
        if not permitted:
            raise not_public(host)
        return permitted


async def _never_retry(request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType) -> aiohttp.ClientResponse:
    """aiohttp sends a PUT or a DELETE again after either of these errors, unless it sees another type."""
    try:
        return await send(request)
    except aiohttp.ClientConnectorError:
        raise
    except (aiohttp.ClientOSError, aiohttp.ServerDisconnectedError) as error:
        raise aiohttp.ClientConnectionError from error


@lru_cache(maxsize=1024)
def _read_url(text: str) -> tuple[str, URL]:
    """The host, and a URL rebuilt around it, so that no second parser can find another host there."""
    try:
        parts = urlsplit(text.strip())
        if parts.scheme not in ("http", "https"):
            raise Refused("Only URLs that start with http:// or https:// can be requested.")
        if "@" in parts.netloc:
            raise Refused("A URL cannot hold a user name or a password. Keep the secret in a connection.")
        if _NOT_TEXT.search(text.strip()):
            raise Refused("A URL cannot hold control characters.")
        host = canonical_host(parts.hostname or "")
        authority = (f"[{host}]" if ":" in host else host) + ("" if parts.port is None else f":{parts.port}")
        # Escapes stay as written: yarl would rewrite them, which breaks signed URLs.
        path, query = quote(parts.path, _URL_PUNCTUATION), quote(parts.query, _URL_PUNCTUATION)
        return host, URL.build(scheme=parts.scheme, authority=authority, path=path, query_string=query, encoded=True)
    except ValueError:
        raise Refused("The URL has no valid host and port. Use a name, or an address in its usual form.") from None


def _check_method(method: str) -> None:
    if not (method.isascii() and _METHOD.fullmatch(method.upper())):
        raise Refused(f"{method[:20]!r} is not a method that can be sent. Use GET, HEAD, POST, PUT, PATCH or DELETE.")


def _check_headers(headers: Mapping[str, str]) -> None:
    # Scripts and models supply these, so the types are not to be trusted.
    for name, value in headers.items():
        if not (isinstance(name, str) and _HEADER_NAME.fullmatch(name)):
            raise Refused("A header's name must be one word of letters, digits and hyphens.")
        # Many servers read an underscore as a hyphen.
        if _RESERVED_HEADER.fullmatch(name.lower().replace("_", "-")):
            raise Refused(f"The header {name} cannot be set. Leave it out.")
        if not isinstance(value, str) or _NOT_TEXT.search(value):
            raise Refused(f"The header {name} must be one line of text.")


def _with_secrets(headers: Mapping[str, str] | None, secrets: Mapping[str, str]) -> dict[str, str]:
    taken = set(map(str.lower, secrets))
    return {name: value for name, value in (headers or {}).items() if name.lower() not in taken} | dict(secrets)


def _origin(url: URL) -> tuple[str, str | None, int | None]:
    return url.scheme, url.raw_host, url.port


def not_public(host: str) -> Refused:
    return Refused(f"{host} is not on the public internet. An operator can allow it in WATCHBILL_PRIVATE_HOSTS.")


def _explain(error: Exception, url: URL) -> str:
    match error:
        case aiohttp.ClientConnectorDNSError():
            return f"No address was found for {url.raw_host}."
        case aiohttp.ClientConnectorCertificateError():
            return f"The TLS certificate of {url.raw_host} is not trusted, has expired or is for another name."
        case aiohttp.ClientSSLError():
            return f"A TLS connection to {url.raw_host} could not be set up."
        case aiohttp.ClientConnectorError():
            return f"{url.raw_host} did not accept a connection on port {url.port}."
        case aiohttp.ClientConnectionError() | OSError():
            return f"The connection to {url.raw_host} was lost before it had answered."
        case _:
            return f"The answer from {url.raw_host} was broken or cut short."
