"""One request to a service, and what each kind of failure means to the caller."""

import json
import math
import time
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from typing import ClassVar

from yarl import URL

from playbooks.connections.outbound import Outbound, Page, Refused, TooLarge, Unreachable
from playbooks.connections.redaction import Redactor
from playbooks.connections.trackers.answers import Json
from playbooks.connections.trackers.records import Account, ServiceError
from playbooks.connections.trackers.text import one_line

MOST_PAGES = 30

# The check of each URL's origin is stricter than a list of hosts.
_ANY_HOST = ("*",)
_ADVICE = {
    403: "Check the token's permissions.",
    404: "Check the name, and that the token has access to it.",
}


@dataclass(frozen=True)
class Reply:
    status: int
    headers: Mapping[str, str]
    json: Json
    doing: str
    """What the request was for, as in "close SHOP-7"."""
    writes: bool


class Api(ABC):
    service: ClassVar[str]
    headers: ClassVar[Mapping[str, str]] = {"Accept": "application/json"}

    def __init__(self, account: Account, outbound: Outbound) -> None:
        self.account = account
        self.base = account.url.rstrip("/")
        self._outbound = outbound

    @abstractmethod
    def _authorization(self) -> str: ...

    @abstractmethod
    def _complaints(self, answer: Json) -> list[str]:
        """The service's own words for what went wrong."""

    @abstractmethod
    def _check(self, reply: Reply) -> None:
        """Raise for the failures that this service signals in a way of its own."""

    async def send(
        self,
        method: str,
        url: str,
        doing: str,
        body: object = None,
        *,
        only_reads: bool = False,
        expecting: Collection[int] = (),
    ) -> Reply:
        """`expecting` names the statuses of failure that the caller will handle."""
        writes = method != "GET" and not only_reads
        page = await self._exchange(method, url, doing, body, writes)
        answer = Json(_parsed(page.body), lambda: self._misshapen(doing, writes))
        reply = Reply(page.status, page.headers, answer, doing, writes)
        self._check(reply)
        if reply.status == 401:
            raise self._bad_token(reply)
        if reply.status == 429:
            raise self._limited(reply, retry_after(reply.headers))
        if reply.status >= 500 or reply.status == 408:
            raise self._outage(reply)
        if reply.status >= 300 and reply.status not in expecting:
            raise self.refusal(reply)
        if reply.status < 300 and reply.status != 204 and answer.value is None:
            raise self._misshapen(doing, writes)
        return reply

    def page_numbers(self, doing: str) -> Iterator[int]:
        """Raises if the caller's loop uses them all, since "not among those read" is not "none"."""
        yield from range(MOST_PAGES)
        raise ServiceError(self.reason(doing, f"There are over {MOST_PAGES} pages to read. Narrow the search."))

    def reason(self, doing: str, why: str) -> str:
        return self._redacted(f"Could not {doing} on {self.service} (connection {self.account.name}). {why}".strip())

    def said(self, reply: Reply) -> str:
        return one_line(self._redacted("; ".join(filter(None, self._complaints(reply.json)))), 400)

    def refusal(self, reply: Reply, *, passing: bool = False) -> ServiceError:
        moved = "It has moved, so use its new name or address." if 300 <= reply.status < 400 else ""
        why = f"{self._answered(reply)} {_ADVICE.get(reply.status, moved)}"
        return ServiceError(self.reason(reply.doing, why), passing=passing)

    def _answered(self, reply: Reply) -> str:
        return f"It answered {reply.status}: {self.said(reply)}".rstrip(":. ") + "."

    def _bad_token(self, reply: Reply) -> ServiceError:
        return ServiceError(self.reason(reply.doing, "The token is wrong, has expired or was revoked. Replace it."))

    def _limited(self, reply: Reply, seconds: float | None) -> ServiceError:
        return ServiceError(self.reason(reply.doing, "Its rate limit was reached."), passing=True, retry_after=seconds)

    def _outage(self, reply: Reply) -> ServiceError:
        reason = self.reason(reply.doing, self._answered(reply))
        return ServiceError(reason, passing=True, retry_after=retry_after(reply.headers), maybe_done=reply.writes)

    def _misshapen(self, doing: str, writes: bool) -> ServiceError:
        why = f"The answer was not one of {self.service}'s API. Check the connection's URL."
        return ServiceError(self.reason(doing, why), maybe_done=writes)

    def _redacted(self, text: str) -> str:
        token = self.account.token
        return str(Redactor([token, f"{self.account.user}:{token}"]).value(text))

    async def _exchange(self, method: str, url: str, doing: str, body: object, writes: bool) -> Page:
        headers = {**self.headers, **({} if body is None else {"Content-Type": "application/json"})}
        content = None if body is None else json.dumps(body).encode()
        try:
            return await self._outbound.request(
                method, url, _ANY_HOST, body=content, headers=headers, credentials=self._credentials
            )
        except Unreachable as error:
            maybe_done = writes and error.maybe_sent
            raise ServiceError(self.reason(doing, str(error)), passing=True, maybe_done=maybe_done) from error
        except TooLarge as error:
            reason = self.reason(doing, str(error))
            raise ServiceError(reason, passing=error.status >= 500, maybe_done=writes) from error
        except Refused as error:
            raise ServiceError(self.reason(doing, str(error))) from error

    def _credentials(self, url: URL) -> dict[str, str]:
        secret = {"Authorization": self._authorization()}
        own = self._outbound.check("GET", self.base, _ANY_HOST, secret)
        if (url.scheme, url.raw_host, url.port) != (own.scheme, own.raw_host, own.port):
            raise Refused(f"It pointed to another server, {url.raw_host}, where the token may not go.")
        return secret


def retry_after(headers: Mapping[str, str]) -> float | None:
    """The header holds seconds or a date."""
    written = headers.get("Retry-After", "")
    with suppress(ValueError, OverflowError):
        return max(parsedate_to_datetime(written).timestamp() - time.time(), 0)
    return _quantity(written)


def seconds_until(epoch: str | None, *, per_second: int = 1) -> float | None:
    moment = _quantity(epoch or "")
    return None if moment is None else max(moment / per_second - time.time(), 0)


def _quantity(written: str) -> float | None:
    with suppress(ValueError):
        if 0 <= float(written) < math.inf:
            return float(written)
    return None


def _parsed(body: bytes) -> object:
    try:
        return json.loads(body)
    except (ValueError, RecursionError):
        return None
